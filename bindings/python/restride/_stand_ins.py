"""What a fused function gets in place of its arrays."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from ._core import Chain, Error, promise
from ._dtypes import result_dtype
from ._types import Arguments, Op, each, items


class _Unsupported(Error, TypeError, AttributeError):
    """Callers may expect any of these."""


class Trace:
    """One run of a fused function. Each op adds its steps to a chain.

    Where sizes are a tracer's symbols there is no chain: `run` gives each op to the host at once.
    """

    def __init__(self, run: Callable[..., Any] | None = None) -> None:
        self.chain, self.run, self.is_open = Chain(), run, True

    def value_of(self, op: object, x: Any) -> Any:
        if x._trace is not self or not self.is_open:
            raise Error(f"{op}: a stand-in was kept from another run of a fused function")
        return x._value


class StandIn:
    """An array inside `fuse`: it has `shape`, `ndim` and `dtype`, and takes ops and indexing."""

    __slots__ = ("_trace", "_value", "dtype", "shape")

    def __init__(self, trace: Trace, value: Any, dtype: Any, shape: tuple[Any, ...]) -> None:
        self._trace, self._value, self.dtype, self.shape = trace, value, dtype, shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return f"<stand-in for {self.dtype} {self.shape}>"

    def __getitem__(self, index: Any) -> "StandIn":
        parts = index if type(index) is tuple else (index,)
        spare = self.ndim - sum(part is not None and part is not ... for part in parts)
        if spare < 0 or sum(part is ... for part in parts) > 1:
            raise IndexError(f"too many indices or ellipses for {self!r}: {index!r}")
        x, axis = self, 0
        for part in parts:
            if part is ...:
                axis += spare
            elif part is None:
                x, axis = apply("expand_dims", x, (axis,)), axis + 1
            elif type(part) is slice:
                step = 1 if part.step is None else part.step
                x, axis = apply("slice", x, (axis, part.start, part.stop, step)), axis + 1
            else:
                x = x._pick(axis, part)
        return x

    def _pick(self, axis: int, index: Any) -> "StandIn":
        is_integer = hasattr(index, "__index__") and getattr(index, "ndim", 0) == 0
        if isinstance(index, bool) or not is_integer:
            self._refuse(f"an index of type {type(index).__name__}")
        at = operator.index(index)
        one = apply("slice", self, (axis, at, at + 1 or None, 1))
        if type(one.shape[axis]) is int and one.shape[axis] == 0:
            raise IndexError(f"index {at} is out of range for axis {axis} of {self!r}")
        return apply("squeeze", one, (axis,))

    def tolist(self) -> NoReturn:
        """What reads an array as a scale, a bias or a padding value calls this."""
        self._refuse("being read as numbers; pass numbers to a fused function as a list")

    def __getattr__(self, name: str) -> NoReturn:
        self._refuse(f".{name}")

    @classmethod
    def _refuse(cls, what: str) -> NoReturn:
        raise _Unsupported(
            f"inside fuse, an array is a stand-in without data, and does not support {what}; "
            "it has shape, ndim and dtype, and takes restride's dense ops and basic indexing"
        )


def _refusal(name: str) -> Any:
    return classmethod(lambda cls, *arguments, **keywords: cls._refuse(name))


_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OTHERS = (
    "neg pos abs invert round eq ne lt le gt ge bool int float complex index len iter setitem "
    "array array_ufunc array_function torch_function"
)
for _name in (*_BINARY.split(), *(f"r{name}" for name in _BINARY.split()), *_OTHERS.split()):
    setattr(StandIn, f"__{_name}__", _refusal(f"__{_name}__"))


def apply(
    op: Op, x: Any, arguments: Arguments, out: Any = None, convert: Any = None, copy: Any = None
) -> StandIn:
    if out is not None:
        raise Error(f"{op}: inside fuse an op takes no out; give it to the fused call")
    first = items(x)[0]
    trace = first._trace
    values = each(lambda array: trace.value_of(op, array), x)
    if copy is not None:
        promise(op, type(x) is list, False, convert is not None, copy)
    if trace.run is not None:
        array = trace.run(op, values, arguments, None, convert)
        return StandIn(trace, array, array.dtype, tuple(array.shape))
    node = trace.chain.add_op(op, values, arguments, convert, first.dtype)
    name, shape = trace.chain.describe(node)
    dtype = first.dtype if convert is None else result_dtype(name, [first.dtype])
    return StandIn(trace, node, dtype, shape)
