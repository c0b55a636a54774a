"""JAX's arrays: restride's kernels on one CPU, and JAX's own ops anywhere else.

Under `jit`, XLA fuses its own ops with their neighbours, which a foreign call would prevent.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _dlpack
from ._core import Buffer, Error, prepare, promise
from ._dtypes import decoded, result_dtype
from ._hosts import along, chain_of, spread
from ._libraries import fill
from ._numpy import describe as describe
from ._types import Arguments, Op, Options, each, items


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, convert, copy, _ = options
    if out is not None:
        return fill(op, each(borrow, x), arguments, options)
    inputs = items(x)
    # DLPack cannot say that a type is weak.
    is_plain = all(_is_in_memory(a) and not a.weak_type for a in inputs)
    if is_plain and len({a.device for a in inputs}) == 1:
        return _run_kernels(op, x, arguments, convert, copy)
    copies = promise(op, type(x) is list, False, convert is not None, copy) == "copy"
    result = chain_of(op, x, arguments, convert).interpret(_Jax(), inputs, False)
    # No array of JAX's can be written, but one can be donated.
    return result.copy() if copies and any(result is a for a in inputs) else result


def _run_kernels(op: Op, x: Any, arguments: Arguments, convert: Any, copy: Any) -> Any:
    sources = each(_dlpack.borrow, x)
    call = prepare(op, sources, arguments, None, convert, copy)
    result = call.run(sources, None)
    if call.view:  # Compiled functions refuse any layout but the row-major one.
        pack = prepare("rearrange", result, ("... -> ...", {}), None, None, copy)
        result = pack.run(result, None)
    # JAX tells DLPack that every CPU device is number 0, but heeds the number that it is told.
    return _dlpack.hand_over(op, call, result, x, sources, items(x)[0].device.local_hardware_id)


def _is_in_memory(x: Any) -> bool:
    return not isinstance(x, jax.core.Tracer) and [d.platform for d in x.devices()] == ["cpu"]


def borrow(x: Any) -> Buffer:
    if not _is_in_memory(x):
        raise Error("a JAX array that is traced, sharded or on a GPU cannot fill an out")
    return _dlpack.borrow(x)


def borrow_out(op: Op, out: Any) -> Buffer:
    # Their capsules do not say so.
    raise Error(f"{op}: out must be mutable, and JAX's arrays are not")


class _Jax:
    reshape = staticmethod(jnp.reshape)
    permute = staticmethod(jnp.transpose)
    broadcast = staticmethod(jnp.broadcast_to)
    concatenate = staticmethod(jnp.concatenate)

    def slice(self, x: Any, axis: int, start: Any, stop: Any, stride: int) -> Any:
        return x[along(axis, start, stop, stride)]

    def window(self, x: Any, axis: int, size: int, stride: int) -> Any:
        places = np.arange(0, x.shape[axis] - size + 1, stride)[:, None] + np.arange(size)
        return jnp.moveaxis(jnp.take(x, places, axis, mode="clip"), axis + 1, -1)

    def pad(self, x: Any, margins: list[tuple[Any, Any]], mode: str, value: Any) -> Any:
        if mode != "constant":
            return jnp.pad(x, margins, mode)
        one = jax.lax.full_like(x, np.array(decoded(value, x.dtype), x.dtype), shape=())
        return jax.lax.pad(x, one, [(*pair, 0) for pair in margins])

    def roll(self, x: Any, axis: int, shift: int) -> Any:
        return jnp.roll(x, shift % max(x.shape[axis], 1), axis)

    def convert(self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int) -> Any:
        result = result_dtype(dtype, ())
        if (narrow := jax.dtypes.canonicalize_dtype(result)) != result:
            raise Error(f"JAX would narrow {dtype} to {narrow}; set jax_enable_x64")
        y = x.astype(np.float32)
        if scale:
            y = y * np.array(scale, np.float32).reshape(spread(scale, axis, x.ndim))
        if bias:
            # The select keeps XLA from joining the two roundings into one.
            y = jnp.where(y == y, y, np.float32("nan"))
            y = y + np.array(bias, np.float32).reshape(spread(bias, axis, x.ndim))
        # XLA's cast to an integer saturates, and gives 0 for NaN.
        return (jnp.round(y) if result.kind in "iu" else y).astype(result)

    def copy(self, x: Any, is_fresh: bool) -> Any:
        return x
