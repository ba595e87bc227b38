"""What a layer does to one image, in words and numbers."""

from torch import Tensor

from kvis.models.ckn.forward import Working, as_filters, patches_of
from kvis.models.ckn.layer import Bank
from kvis.models.layered import ActivationDetail, Layer, LayerStep

# For each stage: its title, its sentence, and its line in the account of one activation.
_NORMS = "patch norms", "The length ‖x‖ of the patch at each position.", "norm of the patch"
_PRODUCTS = (
    "normalised products",
    "Each filter's dot product with the patch, divided by the patch's norm.",
    "patch · filter, over the norm",
)
_TIMES = "times the norm", "Stronger patches count for more.", "times the norm"
_POOLING = (
    "pooling",
    "A Gaussian average over nearby positions, which makes small shifts matter little.",
    "pooled with its neighbours",
)
_WORDS = {
    "gradient": (
        ("gradient norms", "How steeply the brightness changes.", "length of the gradient"),
        (
            "normalised products",
            "The cosine between the gradient and each of the twelve directions.",
            "cosine with the direction",
        ),
        ("κ", "A Gaussian of the distance between the two directions.", "κ of that"),
        _TIMES,
        _POOLING,
    ),
    "gaussian": (
        _NORMS,
        _PRODUCTS,
        ("κ", "√η exp(−‖x̃ − w‖²/σ²), for the patch x̃ at unit length.", "√η exp(−‖x̃ − w‖²/σ²)"),
        _TIMES,
        _POOLING,
    ),
    "nystrom": (
        _NORMS,
        _PRODUCTS,
        ("κ", "κ(u) = exp((u − 1)/σ²) is near 1 where a patch looks like the filter.", "κ of that"),
        _TIMES,
        _POOLING,
        (
            "whitening",
            "κ(ZZᵀ)^(−1/2) mixes the channels, so that like filters do not count twice.",
            "whitened with the other channels",
        ),
    ),
}
_POOLED = 4  # the first stage with the output's rows and columns


def described(bank: Bank) -> Layer:
    layout = bank.layout
    title = {
        "gradient": f"gradients at {layout.count} angles",
        "gaussian": f"Gaussian kernel {layout.size}×{layout.size}",
        "nystrom": f"Nyström kernel {layout.size}×{layout.size}",
    }[layout.method]
    title += f", pooled by {layout.stride}" if layout.stride > 1 else ""
    return Layer(title, layout.gives, bank.parameters, bank.filters)


def stages(bank: Bank, maps: Tensor) -> tuple[LayerStep, ...]:
    """`maps` is the layer's input for one image."""
    steps = zip(_WORDS[bank.layout.method], Working(bank, "cpu").stages(maps), strict=True)
    return tuple(
        LayerStep(title, help, values[0].permute(2, 0, 1).numpy().copy())
        for (title, help, _), values in steps
    )


def account(bank: Bank, maps: Tensor, place: tuple[int, int, int]) -> ActivationDetail:
    """It follows the patch at the middle of the pooling, whose box may reach over the border."""
    layout, (channel, row, column) = bank.layout, place
    top, left = int(layout.centres(0)[row]), int(layout.centres(1)[column])
    values = [stage.values for stage in stages(bank, maps)]
    sums = [values[0][0, top, left], *(each[channel, top, left] for each in values[1:_POOLED])]
    sums += [each[place] for each in values[_POOLED:]]
    words = (line for _, _, line in _WORDS[layout.method])
    return ActivationDetail(
        patch=as_filters(patches_of(maps, layout)[:, top, left], layout)[0],
        filter=bank.filters[channel],
        box=(left - layout.padding, top - layout.padding, layout.size, layout.size),
        sums=tuple(zip(words, map(float, sums), strict=True)),
    )
