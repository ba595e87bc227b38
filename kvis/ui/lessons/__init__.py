"""Following, presenting and writing lessons."""
