"""fit on 10,000 Fashion-MNIST images and predict 10,000 (RBF, C = 10, gamma = scale)"""

from tests.benchmarks import kernels_on_images


def run():
    return kernels_on_images.run(["svm"])
