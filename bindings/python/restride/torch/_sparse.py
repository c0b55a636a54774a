"""Ops on sparse COO tensors, and on their indices alone."""

import functools
import operator
from typing import Any

import torch
from torch import Tensor

from .._convert import Convert
from .._coo import index_call
from .._core import Error
from .._types import Arguments, Shape
from . import _direct, _schemas, _shapes
from ._watchers import needs_gradient

INDEX_OPS = ("sparse_reshape", "sparse_rearrange")


def apply(
    op: str, x: Tensor, arguments: Arguments, out: Any, convert: Convert | None, copy: bool | None
) -> Tensor:
    index_op, arguments = index_call(op, x.shape, arguments, out, convert, copy)
    if x.layout != torch.sparse_coo:
        raise Error(f"{op} takes the COO layout, not {x.layout}; call to_sparse_coo() first")
    if x.dense_dim() > 0:
        raise Error(f"{op} does not take a hybrid tensor; this one has {x.dense_dim()} dense axes")
    if needs_gradient(x):
        x = x.coalesce()  # Only values() carries a gradient, and it needs this.
    values = x.values() if x.is_coalesced() else x._values()
    indices = x._indices().T
    _, _, shape = _shapes.dry_run(index_op, indices, arguments)
    moved = indices.new_empty((len(shape), len(indices)))
    _direct.run(index_op, indices, arguments, out=moved.T)
    return torch.sparse_coo_tensor(
        moved,
        values.clone() if copy else values,
        shape,
        check_invariants=False,
        # A reshape keeps the entries in row-major order.
        is_coalesced=op == "reshape" and x.is_coalesced(),
    )


def move_indices(op: str, indices: Tensor, arguments: Arguments) -> tuple[Tensor, Shape]:
    """Run an op on indices so that the compiler sees it."""
    flat = _schemas.encode(op, arguments)
    moved = getattr(torch.ops.restride, op).default(indices, *flat)
    if not torch.compiler.is_dynamo_compiling():
        return moved, _shapes.dry_run(op, indices, arguments)[2]
    import restride.torch._constants as constants

    return moved, constants.dense_shape(op, *(_as_constant(value) for value in flat))


def _as_constant(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return tuple(item if isinstance(item, str) else operator.index(item) for item in value)


def _kernel(op: str, indices: Tensor, *flat: Any) -> Tensor:
    return _direct.run(op, indices, _schemas.decode(op, flat))[0]


def _fake(op: str, indices: Tensor, *flat: Any) -> Tensor:
    (_, rank), dtype, _ = _shapes.dry_run(op, indices, _schemas.decode(op, flat))
    return indices.new_empty((indices.shape[0], rank), dtype=_direct.DTYPES[dtype])


for _op in INDEX_OPS:
    _schemas.define(_op, _op)
    _schemas.LIBRARY.impl(_op, functools.partial(_kernel, _op), "CompositeExplicitAutograd")
    torch.library.register_fake(
        f"restride::{_op}", functools.partial(_fake, _op), lib=_schemas.LIBRARY
    )
