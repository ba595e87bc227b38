"""KernelSVC's fit and predict over a grid of shapes (RBF, gamma = scale, C = 1, or 10 on images)"""

import gzip
import sys
from dataclasses import dataclass
from functools import cache
from statistics import geometric_mean

import numpy as np
from scipy import sparse

from tests.benchmarks.kernels_on_images import DATA, FOLDERS
from tests.benchmarks.report import print_table, print_targets, timed

PREDICTED = 1000  # rows
TIMES_FASTER = 5
LEAST_AGREEMENT = 0.995  # with SVC's predictions; a point near a boundary may fall on either side
_REPEATED = 0.5  # seconds, under which a time is the least of three
ADULT = DATA / "real" / "adult-train.csv"


@dataclass(frozen=True)
class Shape:
    data: str
    rows: int
    columns: int
    classes: int

    @property
    def name(self):
        return f"{self.data}-{self.rows}-{self.columns}-{self.classes}"

    @property
    def options(self):
        kernel = "precomputed" if self.data == "precomputed" else "rbf"
        return {"kernel": kernel, "C": 10 if self.data == "fashion" else 1, "cache_size": 256}

    def load(self):
        """The training rows, their classes, and rows to predict; None if the data is absent."""
        if not (found := SOURCES[self.data](self.rows + PREDICTED, self.columns, self.classes)):
            return None
        (X, y), n = found, self.rows
        if self.data == "precomputed":
            from sklearn.metrics.pairwise import rbf_kernel

            X = rbf_kernel(X, X[:n], gamma=1 / (X.shape[1] * X.var()))
        return X[:n], y[:n], X[n:]


def clouds(rows, columns, classes):
    """Each class is two Gaussian clouds, which overlap those of other classes."""
    random = np.random.default_rng([columns, classes])
    spread = 1.5 * classes**0.5 if columns == 2 else 3.5 / columns**0.5
    centres, y = (
        random.normal(0, spread, (classes, 2, columns)),
        random.integers(classes, size=rows),
    )
    return centres[y, random.integers(2, size=rows)] + random.normal(size=(rows, columns)), y


def text(rows, columns, classes):
    """Tf-idf of 150 words a row by Zipf's law, of which each class puts some in its own order."""
    from sklearn.feature_extraction.text import TfidfTransformer

    random, chances = np.random.default_rng(0), 1 / np.arange(10, columns + 10)
    y = random.integers(classes, size=rows)
    words = random.choice(columns, (rows, 150), p=chances / chances.sum())
    orders = np.array([random.permutation(columns) for _ in range(classes)])
    words = np.where(random.random(words.shape) < 0.06, orders[y[:, None], words], words)
    places = np.arange(rows, dtype=np.int32).repeat(150), words.ravel().astype(np.int32)
    counts = sparse.csr_matrix((np.ones(words.size), places), (rows, columns))
    return TfidfTransformer().fit_transform(counts), y


@cache
def idx(data, part):
    """The images of a set in IDX files, as rows of 0 to 255, and their classes."""
    images, labels = (
        np.frombuffer(gzip.decompress((FOLDERS[data] / name).read_bytes()), np.uint8, offset=offset)
        for name, offset in (
            (f"{part}-images-idx3-ubyte.gz", 16),
            (f"{part}-labels-idx1-ubyte.gz", 8),
        )
    )
    return images.reshape(len(labels), -1), labels.astype(int)


def fashion(rows, columns, classes):
    """Two classes are the odd ones and the even ones."""
    if not FOLDERS["Fashion-MNIST"].is_dir():
        return None
    X, y = idx("Fashion-MNIST", "train")
    return X[:rows] / 255, y[:rows] % classes


def adult(rows, columns, classes):
    if not ADULT.exists():
        return None
    import pandas as pd

    table = pd.read_csv(ADULT, header=None, skipinitialspace=True)[:rows]
    y, numbers = pd.factorize(table.pop(table.columns[-1]))[0], table.select_dtypes("number")
    table[numbers.columns] = (numbers - numbers.mean()) / numbers.std()
    return np.ascontiguousarray(pd.get_dummies(table), float), y


SOURCES = {
    "clouds": clouds,
    "precomputed": clouds,
    "text": text,
    "fashion": fashion,
    "adult": adult,
}
# Every number of columns meets every number of classes. The peers' time limits the rest.
SHAPES = (
    *(Shape("clouds", 2000, d, k) for d in (2, 20, 100) for k in (2, 10, 100)),
    Shape("fashion", 2000, 784, 2),
    Shape("fashion", 2000, 784, 10),
    Shape("clouds", 2000, 784, 100),
    *(Shape("clouds", 10_000, 100, k) for k in (2, 10, 100)),
    Shape("fashion", 10_000, 784, 2),
    *(Shape("clouds", 30_000, d, k) for d in (2, 20) for k in (2, 10, 100)),
    Shape("text", 2000, 50_000, 2),
    Shape("text", 2000, 50_000, 10),
    Shape("adult", 20_000, 108, 2),
    Shape("precomputed", 4000, 20, 2),
    Shape("precomputed", 4000, 20, 10),
)


def least(function, *arguments):
    seconds, result = timed(function, *arguments)
    if seconds < _REPEATED:
        seconds = min(seconds, *(timed(function, *arguments)[0] for _ in range(2)))
    return seconds, result


def measure(kind, shape, data):
    """The seconds to fit and to predict, and the predictions."""
    (X, y, new), model = data, kind(**shape.options)
    fit = least(model.fit, X, y)[0]
    return fit, *least(model.predict, new)


def warm_up(kind, shapes):
    """Libraries load, and loops are compiled, on the first fit of each kind."""
    for data, columns in {(shape.data, min(shape.columns, 20)) for shape in shapes}:
        small = Shape("clouds" if data in ("fashion", "adult") else data, 1100, columns, 5)
        small = Shape("text", 1100, 50_000, 5) if data == "text" else small
        X, y, new = small.load()
        for labels in y, y % 2:
            kind(**small.options).fit(X, labels).predict(new[:10])


def run(names=()):
    from sklearn.svm import SVC

    from kvis import KernelSVC
    from tests.benchmarks.intelex import accelerated_svc

    shapes = [shape for shape in SHAPES if not names or any(name in shape.name for name in names)]
    rows, gains, leads, agreements = [], [], [], []
    with accelerated_svc() as intelex:
        for kind in filter(None, (KernelSVC, intelex)):
            warm_up(kind, [s for s in shapes if kind is KernelSVC or s.data != "precomputed"])
        for shape in shapes:
            if not (data := shape.load()):
                print(f"Skipped {shape.name}: its data is absent.")
                continue
            *ours, found = measure(KernelSVC, shape, data)
            *theirs, expected = measure(SVC, shape, data)
            gains.append(np.divide(theirs, ours))
            agreements.append((found == expected).mean())
            sizes = (f"{size:,}" for size in (shape.rows, data[0].shape[1], shape.classes))
            row = [shape.data, *sizes, *(f"{seconds:.3f} s" for seconds in ours)]
            row += [f"{gain:.1f}" for gain in gains[-1]]
            if intelex and shape.data != "precomputed":  # which it leaves to scikit-learn
                leads.append(np.divide(measure(intelex, shape, data)[:2], ours))
                row += [f"{lead:.1f}" for lead in leads[-1]]
            rows.append(row + [""] * (10 - len(row)))
            print(", ".join(rows[-1]), file=sys.stderr, flush=True)
    versus = "Fit, times SVC", "Predict, times SVC", "Fit, times intelex", "Predict, times intelex"
    print_table(["Data", "Rows", "Columns", "Classes", "Fit", "Predict", *versus], rows)
    agreement = min(agreements)
    targets = {f"predicts as SVC does ({agreement:.2%} at least)": agreement >= LEAST_AGREEMENT}
    for place, work in enumerate(("fit", "predict")):
        own = [gain[place] for gain in gains]
        mean = geometric_mean(own)
        targets[f"{work} is never slower than SVC ({min(own):.1f})"] = min(own) >= 1
        targets[f"{work} has {TIMES_FASTER} times its mean speed ({mean:.1f})"] = (
            mean >= TIMES_FASTER
        )
        if leads:
            lead = geometric_mean(lead[place] for lead in leads)
            targets[f"{work} is ahead of intelex in the mean ({lead:.1f})"] = lead > 1
    return print_targets(targets)


if __name__ == "__main__":
    run(sys.argv[1:])
