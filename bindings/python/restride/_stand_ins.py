"""What a fused function gets in place of its arrays. _calls.py adds each library's methods."""

from typing import Any, NoReturn

import numpy as np

from ._core import Error
from ._dtypes import dtype_named


class _Unsupported(Error, TypeError, AttributeError):
    """Callers may expect any of these."""


_ADVICE = (
    "it takes ops, indexing and the calls that only move elements, "
    'and for x * a + b an op takes convert=rs.Convert("float32", scale=a, bias=b)'
)


def refuse(what: str, advice: str = _ADVICE) -> NoReturn:
    raise _Unsupported(
        f"inside fuse, an array is a stand-in without data, and does not support {what}; {advice}"
    )


class StandIn:
    """A node of a trace's chain, with the library and the dtype of the array that it comes from."""

    __slots__ = ("_node", "_source", "_trace")
    _node: int
    _source: tuple[Any, Any]
    _trace: Any

    @property
    def shape(self) -> tuple[int, ...]:
        return self._trace.chain.shape(self._node)

    @property
    def dtype(self) -> Any:
        return dtype_named(self._trace.chain.dtype(self._node), self._source[1])

    @property
    def ndim(self) -> int:
        return len(self._trace.chain.shape(self._node))

    def __len__(self) -> int:
        return (self._trace.chain.shape(self._node) or refuse("len() without an axis"))[0]

    def __getitem__(self, index: Any) -> Any:
        refuse("the indices of a data frame, a series or a matrix", "pass np.asarray(x) instead")

    def __repr__(self) -> str:
        return f"<stand-in for {self.dtype} {self.shape}>"

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        """np.ascontiguousarray asks nothing else of an array, so the steps so far are run."""
        return np.asarray(self._trace.read(self), dtype)

    def tolist(self) -> NoReturn:
        """What reads an array as a scale, a bias or a padding value calls this."""
        refuse("being read as numbers", "pass numbers to a fused function as a list")


def _refusal(name: str) -> Any:
    return lambda *arguments, **keywords: refuse(name)


_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OTHERS = (
    "neg pos abs invert round eq ne lt le gt ge bool int float complex index setitem array_ufunc"
)
for _name in (*_BINARY.split(), *(f"r{name}" for name in _BINARY.split()), *_OTHERS.split()):
    setattr(StandIn, f"__{_name}__", _refusal(f"__{_name}__"))
