"""The Fastfood layer of Deep Fried Convnets, for torch."""

from numbers import Integral

import numpy as np
import torch
from torch import nn

from kvis.features.hadamard import drawn, each_step, stack_shape


class FastfoodLinear(nn.Module):
    """A drop-in for `torch.nn.Linear` whose matrix is S H G Π H B (Yang et al., 2015).

    The diagonals B, G and S are `signs`, `gains` and `scales`: parameters if `adaptive`, and
    otherwise buffers. The permutation Π is the buffer `order`.
    """

    signs: torch.Tensor
    order: torch.Tensor
    gains: torch.Tensor
    scales: torch.Tensor
    bias: nn.Parameter | None

    def __init__(
        self,
        in_features: int,
        out_features: int,
        adaptive: bool = True,
        *,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        for name, size in ("in_features", in_features), ("out_features", out_features):
            if not isinstance(size, Integral) or size < 1:
                raise ValueError(f"{name} must be a positive whole number, not {size!r}.")
        self.in_features, self.out_features = int(in_features), int(out_features)
        self.adaptive = adaptive

        def empty(*shape: int) -> torch.Tensor:
            return torch.empty(shape, device=device, dtype=dtype)

        stacks, d = stack_shape(self.in_features, self.out_features)
        shapes = {"signs": (stacks, d), "gains": (stacks, d), "scales": (self.out_features,)}
        for name, shape in shapes.items():
            if adaptive:
                self.register_parameter(name, nn.Parameter(empty(*shape)))
            else:
                self.register_buffer(name, empty(*shape))
        self.register_buffer("order", torch.empty(stacks * d, device=device, dtype=torch.int64))
        self.register_parameter("bias", nn.Parameter(empty(self.out_features)) if bias else None)
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """A new draw, which `torch.manual_seed` decides."""
        random = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        for name, array in drawn(self.in_features, self.out_features, random).items():
            getattr(self, name).copy_(torch.from_numpy(array))
        if self.bias is not None:
            self.bias.zero_()

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if input.shape[-1:] != (self.in_features,):
            raise RuntimeError(  # as torch.nn.Linear does
                f"The input's last size must be {self.in_features}; "
                f"its shape is {tuple(input.shape)}."
            )
        rows = self._product(input.reshape(-1, self.in_features))
        output = rows.reshape(*input.shape[:-1], self.out_features)
        return output if self.bias is None else output + self.bias

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        padded = nn.functional.pad(rows, (0, self.signs.shape[1] - self.in_features))
        return each_step(padded, self.signs, self.order, self.gains, self.scales)[-1]

    @property
    def weight(self) -> torch.Tensor:
        """The matrix multiplied out, for reading: (out_features, in_features)."""
        return self._product(torch.diag(self.signs.new_ones(self.in_features))).T

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, adaptive={self.adaptive}, bias={self.bias is not None}"
