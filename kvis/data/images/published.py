"""Where the well-known sets of images are published, and the checksums of their files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    name: str
    md5: str  # of the file as it is published
    content_md5: str = ""  # of a .gz file's contents, which stays the same if it is recompressed


@dataclass(frozen=True)
class Published:
    name: str
    title: str
    mirrors: tuple[str, ...]
    files: tuple[Download, ...]
    classes: tuple[str, ...]


def _idx_files(*sums: tuple[str, str]) -> tuple[Download, ...]:
    kinds = ("images-idx3", "labels-idx1")
    names = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in kinds]
    return tuple(Download(name, *pair) for name, pair in zip(names, sums, strict=True))


MNIST = Published(
    "mnist",
    "MNIST",
    ("https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/"),
    _idx_files(
        ("f68b3c2dcbeaaa9fbdd348bbdeb94873", "6bbc9ace898e44ae57da46a324031adb"),
        ("d53e105ee54ea40749a09fcbcd1e9432", "a25bea736e30d166cdddb491f175f624"),
        ("9fb629c4189551a2d022fa330f9573f3", "2646ac647ad5339dbf082846283269ea"),
        ("ec29112dd5afa0611ce80d1b7f02629c", "27ae3e4e09519cfbb04c329615203637"),
    ),
    tuple("0123456789"),
)
FASHION_MNIST = Published(
    "fashion-mnist",
    "Fashion-MNIST",
    ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",),
    _idx_files(
        ("8d4fb7e6c68d591d4c3dfef9ec88bf0d", "f4a8712d7a061bf5bd6d2ca38dc4d50a"),
        ("25c81989df183df01b3e8a0aad5dffbe", "9018921c3c673c538a1fc5bad174d6f9"),
        ("bef4ecab320f06d8554ea6380940ec79", "8181f5470baa50b63fa0f6fddb340f0a"),
        ("bb300cfdad3c16e7a12a480ee83cd310", "15d484375f8d13e6eb1aabb0c3f46965"),
    ),
    (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
)
CIFAR_10 = Published(
    "cifar10",
    "CIFAR-10",
    ("https://www.cs.toronto.edu/~kriz/",),
    (Download("cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530"),),
    ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
)
SETS = (MNIST, FASHION_MNIST, CIFAR_10)
