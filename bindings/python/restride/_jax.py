"""JAX's arrays: restride's kernels on one CPU, and JAX's own ops anywhere else.

Under `jit`, XLA fuses its own ops with their neighbours, which a foreign call would prevent.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _dlpack, _ops
from ._convert import Convert
from ._core import Buffer, Error, call, with_subnormals
from ._dtypes import decoded, dtype_named
from ._hosts import along, checked, is_wide, run_steps, spread
from ._libraries import fill
from ._numpy import adopt as adopt
from ._numpy import describe as describe
from ._types import Arguments, Op, Options, each, items


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    out, _, copy, _ = options
    if out is not None:
        return fill(op, each(borrow, x), arguments, options)
    # DLPack cannot say that a type is weak, and NumPy gives it only its own types.
    inputs = [a for a in items(x) if not (isinstance(a, np.ndarray) and a.dtype.isbuiltin == 1)]
    is_plain = all(_is_in_memory(a) and not a.weak_type for a in inputs)
    if not is_plain or len({a.device for a in inputs}) > 1:
        return run_steps(_Jax(), op, x, arguments, options)

    def returned(y: Buffer) -> Any:
        if y.is_view:  # Compiled functions refuse any layout but the row-major one.
            y = call("rearrange", y, ("... -> ...", {}), (None, None, copy, True), True)
        # JAX tells DLPack that every CPU device is number 0, but heeds the number that it is told.
        return _dlpack.hand_over(op, y, inputs[0], inputs[0].device.local_hardware_id)

    return each(returned, call(op, each(_dlpack.borrow, x), arguments, options, True))


def _is_in_memory(x: Any) -> bool:
    is_concrete = isinstance(x, jax.Array) and not isinstance(x, jax.core.Tracer)
    return is_concrete and [d.platform for d in x.devices()] == ["cpu"]


def borrow(x: Any) -> Buffer:
    if not (_is_in_memory(x) or isinstance(x, np.ndarray)):
        raise Error("a JAX array that is traced, sharded or on a GPU cannot fill an out")
    return _dlpack.borrow(x)


def borrow_out(op: Op, out: Any) -> Buffer:
    # Their capsules do not say so.
    raise Error(f"{op}: out must be mutable, and JAX's arrays are not")


class _Jax:
    """Indices and scales may be NumPy's, and stay so: JAX would narrow them."""

    reshape = staticmethod(lambda x, shape: x.reshape(shape))
    permute = staticmethod(lambda x, axes: x.transpose(axes))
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

    def take(self, x: Any, indices: Any, axis: int, fills: bool) -> Any:
        size = x.shape[axis]
        if not isinstance(indices, jax.core.Tracer):
            known = np.asarray(indices) if fills else checked(np.asarray(indices), size)
            indices = _ops.copy(known, convert="int64").clip(-size, size)
        elif indices.dtype.kind == "u":
            indices = jnp.minimum(indices, min(size, jnp.iinfo(indices.dtype).max))
        places = indices.astype(int)
        if fills:
            return jnp.take(x, jnp.where(places < 0, size, places), axis, mode="clip")
        if isinstance(places, jax.core.Tracer):
            is_bad = _any((places < -size) | (places >= size))
            places = _in_kernel(is_bad, places, partial(checked, size=size), places)
        return jnp.take(x, places, axis, mode="wrap")

    def requantize(self, x: Any, op: str, dtype: str, scale: Any, zero_point: Any) -> Any:
        def formula(y: Any, scale: Any, zero_point: Any) -> Any:
            if op == "dequantize":
                return (_rounded(y) - zero_point) * scale
            y = y / jnp.where(y == y, scale, np.nan)  # XLA would multiply by a constant's inverse.
            return (jnp.round(y) if "int" in dtype else y) + zero_point

        def kernel(x: Any, *arrays: Any) -> Any:
            given = iter(arrays)
            a, b = (next(given) if isinstance(v, jax.Array) else v for v in (scale, zero_point))
            return getattr(_ops, op)(x, a, dtype, zero_point=b)

        return _convert(x, dtype, formula, kernel, scale, zero_point)

    def convert(self, x: Any, dtype: str, scale: list[float], bias: list[float], axis: int) -> Any:
        def formula(y: Any, *numbers: Any) -> Any:
            y = y * numbers[0] if scale else y
            return _rounded(y) + numbers[-1] if bias else y

        convert = Convert(dtype, scale, bias, axis if x.ndim else None)
        numbers = [np.reshape(v, spread(v, axis, x.ndim)) for v in (scale, bias) if v]
        return _convert(x, dtype, formula, partial(_ops.copy, convert=convert), *numbers)

    def copy(self, x: Any, is_fresh: bool) -> Any:
        """No array of JAX's can be written, but one can be donated."""
        return x if is_fresh or isinstance(x, jax.core.Tracer) else x.copy()


def _rounded(y: Any) -> Any:
    """The same numbers, in a way that keeps XLA from joining a product and a sum."""
    return _instead(y, jnp.where(abs(y) > 2.0**53, jnp.floor(y), y))


def _convert(
    x: Any, dtype: str, formula: Callable[..., Any], kernel: Callable[..., Any], *operands: Any
) -> Any:
    """In float32, by XLA. The kernel takes over for wider types and where XLA would flush to 0."""
    result = dtype_named(dtype)
    if (narrow := jax.dtypes.canonicalize_dtype(result)) != result:
        raise Error(f"JAX would narrow {dtype} to {narrow}; set jax_enable_x64")
    is_float = jnp.issubdtype(result, jnp.floating)
    is_exact = not is_wide(x.dtype, result) or not (
        operands or (is_wide(x.dtype) and dtype != "float32")
    )
    work = np.float32 if is_exact else float
    y = formula(x.astype(work), *[jnp.asarray(v, work) for v in operands])
    if is_float and result.itemsize == 1:
        y = y.clip(float(jnp.finfo(result).min), float(jnp.finfo(result).max))
    y = (y if is_float else jnp.round(y)).astype(result)  # That saturates, and gives 0 for NaN.
    # With these bounds, no number on the way is subnormal.
    least = 2.0**-48 if operands else 2.0**-126
    doubt = not is_exact or (is_float and _has_any_outside(x, least, np.inf))
    for operand in operands:
        doubt |= _has_any_outside(operand, least, 1 / least)
    return _in_kernel(doubt, y, kernel, x, *[v for v in operands if isinstance(v, jax.Array)])


def _has_any_outside(x: Any, least: float, most: float) -> Any:
    """Whether a number but 0 lies outside these bounds. XLA would take a subnormal one for 0."""
    if not isinstance(x, jax.Array):
        return bool(np.any((x != 0) & ((np.abs(x) < least) | (np.abs(x) > most))))
    if x.dtype.name not in ("bfloat16", "float32", "float64"):
        return False
    bits = f"uint{8 * x.dtype.itemsize}"
    # The shift drops the sign, and 0 wraps round to the top.
    below = (x.view(bits) << 1) - 1 < (np.array(least, x.dtype).view(bits) << 1) - 1
    return _any(below | (abs(x) > most))


def _in_kernel(condition: Any, y: Any, kernel: Callable[..., Any], *arrays: Any) -> Any:
    """`y`, or under the condition what the kernel gives on the host, with the gradient of `y`."""
    if condition is False:
        return y
    fixed, *inputs = map(jax.lax.stop_gradient, (y, *arrays))
    specs, shape, dtype = [(a.dtype, a.shape) for a in inputs], y.shape, y.dtype

    # All goes as bytes, since XLA's thread may not know that 64-bit types are enabled.
    def run(*data: Any) -> Any:
        given = [np.asarray(a).view(t).reshape(s) for a, (t, s) in zip(data, specs, strict=True)]
        return with_subnormals(lambda: kernel(*given)).reshape(-1).view(np.uint8)

    def on_host() -> Any:
        data = [a.ravel().view(np.uint8) for a in inputs]
        like = jax.ShapeDtypeStruct((y.nbytes,), np.uint8)
        result = jax.pure_callback(run, like, *data, vmap_method="sequential")
        return result.view(dtype).reshape(shape)

    if not isinstance(condition, jax.core.Tracer):
        return _instead(y, on_host()) if condition else y
    return _instead(y, jax.lax.cond(condition, on_host, lambda: fixed))


# Under vmap, a condition for each item would have both branches run for all.
_any = jax.custom_batching.custom_vmap(lambda flags: flags.any())
_any.def_vmap(lambda size, is_batched, flags: (_any(flags), False))
_instead = jax.custom_jvp(lambda y, exact: exact)
_instead.defjvp(lambda primals, tangents: (primals[1], tangents[0]))
