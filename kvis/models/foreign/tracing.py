"""Watching the torch functions that a module's `forward` calls, without hooks on the module.

It sees `F.relu(x)` and `x + h` as well as layers, and only the calls of its own thread.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor
from torch.overrides import TorchFunctionMode

from kvis.core.steps import check_cancelled


class Tap(NamedTuple):
    """A value inside a forward pass: the result of one call, or its first argument."""

    function: str
    number: int  # of the call, among those of this function
    is_input: bool = False


@dataclass(eq=False)
class Call:
    """A call whose arguments depend on the module's input. The input is one too, of no function."""

    tap: Tap
    shape: tuple[int, ...]  # of its result
    sources: tuple["Call", ...] = ()  # that made those arguments
    arguments: dict[int | str, Any] = field(default_factory=dict)  # the others, by place or name

    @property
    def function(self) -> str:
        return self.tap.function

    @property
    def input(self) -> Tap:
        return self.tap._replace(is_input=True)

    def argument(self, place: int, name: str, default: Any = None) -> Any:
        return self.arguments.get(place, self.arguments.get(name, default))


class Enough(BaseException):
    """Ends a pass once all that is wanted of it has been seen."""


class Watch(TorchFunctionMode):
    """Keeps the values at some taps. It also switches off dropout that `eval()` leaves on."""

    def __init__(self, taps: Collection[Tap] = (), *, stops: bool = False) -> None:
        super().__init__()
        self.taps, self.stops = set(taps), stops
        self.values: dict[Tap, Tensor] = {}
        self.has_dropout = False  # that was left on, as by F.dropout(x, 0.5)
        self._counts = Counter[str]()

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        check_cancelled()
        # `relu_`, `__add__` and `linear.default` are named relu, add and linear.
        name, kwargs = getattr(func, "__name__", "").partition(".")[0].strip("_"), kwargs or {}
        first = args[0] if args else kwargs.get("input")
        if "dropout" in name:
            self.has_dropout |= bool(kwargs.get("training"))
            return first
        tap = Tap(name, self._counts[name])
        self._counts[name] += 1
        if (before := tap._replace(is_input=True)) in self.taps:
            self._keep(before, first.clone())
        result = self._result(tap, func, args, kwargs)
        if tap not in self.taps:
            return result
        # What follows may work in place. Gradients are taken by the value that is kept.
        kept, passed = (result.clone(), result) if result is first else (result, result.clone())
        self._keep(tap, kept)
        return passed

    def _result(self, tap: Tap, func: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        return func(*args, **kwargs)

    def _keep(self, tap: Tap, value: Tensor) -> None:
        self.values[tap] = value
        if self.stops and len(self.values) == len(self.taps):
            raise Enough


class Trace(Watch):
    """Records the calls that lead from the input to the output."""

    def __init__(self, x: Tensor, check: Callable[[Tensor], None]) -> None:
        """`check` is shown each tensor that does not come from x, before it is used."""
        super().__init__()
        self.calls, self._check = [Call(Tap("", 0), tuple(x.shape))], check
        self._makers = {id(x): (x, self.calls[0])}  # holding the tensors keeps their ids in use

    def maker(self, value: Any) -> Call | None:
        return self._makers.get(id(value), (None, None))[1]

    def _result(self, tap: Tap, func: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        tensors = [*_tensors([args, [*kwargs.values()]])]
        for constant in (tensor for tensor in tensors if not self.maker(tensor)):
            self._check(constant)
        sources = tuple(filter(None, map(self.maker, tensors)))
        result = func(*args, **kwargs)
        made = [*_tensors(args[0] if tap.function == "setitem" else result)]
        if sources and made:
            named = dict(enumerate(args)) | kwargs
            others = {k: v for k, v in named.items() if not any(map(self.maker, _tensors(v)))}
            self.calls.append(Call(tap, tuple(made[0].shape), sources, others))
            self._makers |= {id(tensor): (tensor, self.calls[-1]) for tensor in made}
        return result


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _tensors(part)


def leading_to(last: Call, calls: list[Call]) -> list[Call]:
    """It and the calls that it depends on, in their order."""
    needed = {last}
    for call in reversed(calls):
        if call in needed:
            needed.update(call.sources)
    return [call for call in calls if call in needed]
