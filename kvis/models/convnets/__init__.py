"""Convolutional networks, plain and deep fried. torch is imported only to run one."""
