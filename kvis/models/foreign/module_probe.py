"""Copying a module, and trying the copy on a few rows to learn what it takes and returns."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.images.arrays import channels_first
from kvis.data.images.given import GivenImages
from kvis.models.foreign.module_copy import ModuleCopy, as_rows, parts_of, shape_text
from kvis.models.foreign.tracing import Trace, Watch

_USUAL_KEYS = "logits", "logit", "out", "output", "outputs", "scores", "pred", "prediction", "probs"
_BYTES = (
    "The module takes no bytes, so it gets X as floats from 0 to 255. If it was trained on scaled "
    "pixels, give those as X."
)
_DROPOUT = "The module leaves dropout on in evaluation mode, so kvis has switched it off."
_UNSTEADY = (
    "The module's output for a row is random or depends on the other rows, even in evaluation "
    "mode. Look for a softmax over dim=0, sampling, or batch norm without running statistics."
)
_LAZY = "The module has lazy layers that have never been called, so it has no weights yet."
_SHARED = (
    "A copy of the module still uses the original's layers, as through a lambda that names self, "
    "and would change its batch norm. Call module.eval() first."
)


def copy_of(
    original: nn.Module, values: Array, images: GivenImages | None, sample: Array, classes: int
) -> ModuleCopy:
    """`values` is the user's X, and `sample` some of its rows as kvis keeps them.

    `classes` is how many outputs y leads one to expect, if the module returns several tensors.
    """
    if any(map(nn.parameter.is_lazy, original.parameters())):
        raise KvisError(_LAZY)
    module = _copied(original)
    frozen = frozenset(name for name, p in module.named_parameters() if not p.requires_grad)
    floats = [p for p in (*module.parameters(), *module.buffers()) if p.is_floating_point()]
    for parameter in (p for p in module.parameters() if p.is_floating_point()):
        parameter.requires_grad_()
    dtype = floats[0].dtype if floats else torch.get_default_dtype()
    first = ModuleCopy(module, frozen, values.shape[1:], dtype, images)
    buffers = {id(b) for part in original.modules() if part.training for b in part.buffers(False)}

    def check(constant: Tensor) -> None:
        if id(constant) in buffers:
            raise KvisError(_SHARED)

    with torch.random.fork_rng(devices=[]):  # a module that samples must not move the user's seed
        working, errors = [], []
        for way in _ways(first, values):
            try:
                with way.running():
                    x = way.tensor(sample)
                    returned = way.returned(x, trace := Trace(x, check))
                way = way.noting(_DROPOUT) if trace.has_dropout else way
                way = _with_codes(way, trace, values, sample)
                working.append(_with_key(way, returned, len(x), classes))
            except KvisError as error:
                errors.append(error)
        if not working:
            raise errors[0]
        copy = _best(working, values, sample)
        outputs = copy.outputs(sample)
        if not np.isfinite(outputs).all():
            raise KvisError("The module gives NaN or infinity for rows of X.")
        half = (len(sample) + 1) // 2
        if not are_close(copy.outputs(sample[:half]), outputs[:half], copy):
            raise KvisError(_UNSTEADY)
        _drop_idle_hooks(copy, sample, outputs)
    return copy


def are_close(found: Array, expected: Array, copy: ModuleCopy) -> bool:
    """Within the rounding of the module's type, which depends on the size of the batch."""
    dtype = copy.dtype if copy.dtype.is_floating_point else torch.float64
    rounding = 3 * torch.finfo(dtype).eps ** 0.5
    # A float64 module may pass through float32, and a GPU convolves with 10 bits of precision.
    least = 1e-3 if copy.device.type == "cpu" else 1e-2
    reach = max(rounding, least) * float(np.abs(expected).max())
    return found.shape == expected.shape and bool((np.abs(found - expected) <= reach).all())


def _copied(original: nn.Module) -> nn.Module:
    while isinstance(original, nn.DataParallel) or hasattr(original, "_orig_mod"):  # torch.compile
        original = next(original.children())
    with torch.inference_mode(False):
        # torch copies no tensor with a history, such as an activation that `forward` has kept.
        kept = [value for part in original.modules() for value in vars(part).values()]
        memo = {id(tensor): tensor.detach().clone() for tensor in _with_history(kept)}
        try:
            module = deepcopy(original, memo)
        except Exception as error:
            raise KvisError(f"The module cannot be copied by copy.deepcopy ({error}).") from error
    with suppress(NotImplementedError):  # torch.export has fixed the mode
        module.eval()
    return module


def _with_history(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor) and not value.is_leaf:
        yield value
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _with_history(part)


def _ways(first: ModuleCopy, values: Array) -> Iterator[ModuleCopy]:
    """The layouts and types to try X in, the likeliest first. None of them changes a value."""
    layouts = [first]
    if first.images and channels_first(values).shape != values.shape:
        layouts.append(replace(first, transposes=True))
    if values.ndim == 1:
        layouts.append(replace(first, shape=(1,)))
    for layout in layouts:
        yield layout
        if values.dtype.kind in "iu":
            own = torch.uint8 if values.dtype == np.uint8 else torch.int64
            axis = None if first.images else 0
            yield replace(layout, dtype=own, ends=(values.min(axis), values.max(axis)))


def _with_codes(copy: ModuleCopy, trace: Trace, values: Array, sample: Array) -> ModuleCopy:
    """A column of a table that is looked up in an embedding stays whole and within its range.

    The views ask about places between and beyond the rows, where there would be no such entry.
    """
    taps = [call.input for call in trace.calls if call.function in ("embedding", "one_hot")]
    if copy.ends or copy.images or not taps:
        return copy
    with copy.running():
        copy.returned(copy.tensor(sample), watch := Watch(taps, stops=True))
    is_code = np.zeros(sample.shape[1], bool)
    for codes in (each for each in watch.values.values() if each.shape[:1] == (len(sample),)):
        for code in as_rows(codes, len(sample)).T:
            is_code |= np.ptp(sample - code[:, None], axis=0) == 0  # it may have an offset
    is_code = is_code.reshape(copy.shape) & (values % 1 == 0).all(axis=0)
    ends = np.where(is_code, values.min(0), -np.inf), np.where(is_code, values.max(0), np.inf)
    return replace(copy, ends=ends)


def _best(working: list[ModuleCopy], values: Array, sample: Array) -> ModuleCopy:
    """X as it is, if the module takes it. But floats also serve for the places between its rows."""
    layout = working[0].transposes, working[0].shape
    first, *others = (way for way in working if (way.transposes, way.shape) == layout)
    if others:
        return (
            first
            if are_close(first.outputs(sample), others[0].outputs(sample), first)
            else others[0]
        )
    is_cast = first.images and values.dtype == np.uint8 and first.dtype.is_floating_point
    return first.noting(_BYTES) if is_cast else first


def _with_key(copy: ModuleCopy, returned: Any, rows: int, classes: int) -> ModuleCopy:
    """With the place of the output, among all that the module returns."""

    def suits(part: Any) -> bool:
        if not (isinstance(part, Tensor) and part.ndim and len(part) == rows):
            return False
        return part.is_floating_point() and part.numel() == rows * max((1, *part.shape[1:]))

    if suits(returned):
        return copy
    if isinstance(returned, Tensor):
        raise KvisError(
            f"The module returns {str(returned.dtype).removeprefix('torch.')} of shape "
            f"{shape_text(returned)} for {rows} rows. kvis needs floats: for each row one output, "
            "or one for each class."
        )
    widths = {k: part.numel() // rows for k, part in parts_of(returned).items() if suits(part)}
    if not widths:
        raise KvisError(
            f"The module returns a {type(returned).__name__} that holds no tensor with a row of "
            "outputs for each input. Wrap it in a module that returns the logits."
        )
    named = [key for usual in _USUAL_KEYS for key in widths if key == usual][:1]
    fitting = [k for width in (classes, 1) for k in widths if widths[k] == width]
    key, *others = dict.fromkeys(named or fitting or widths)
    if not others:
        return replace(copy, key=key)
    return copy.noting(f"The module returns several tensors, and kvis shows [{key!r}].", key=key)


def _drop_idle_hooks(copy: ModuleCopy, sample: Array, outputs: Array) -> None:
    """A hook that only records would fill the user's lists with all that kvis computes."""
    tables = [part._forward_hooks for part in copy.module.modules()]
    tables += [part._forward_pre_hooks for part in copy.module.modules()]
    for table in filter(None, tables):
        hooks = dict(table)
        table.clear()
        with suppress(KvisError):
            # Weight normalisation is a hook, whose last result stays behind and still serves.
            if np.array_equal(copy.outputs(sample), outputs):
                continue
        table.update(hooks)
    for part in copy.module.modules():
        part._backward_hooks.clear()
        part._backward_pre_hooks.clear()
