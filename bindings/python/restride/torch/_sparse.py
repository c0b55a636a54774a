"""Ops on sparse tensors, and on their indices alone. Any layout goes in, and COO comes out."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._coo import Entries, Routines, move
from .._core import Error, Regrouping, prepare_regrouping
from .._types import Arguments, Op, Options, Shape, items
from . import _host, _memory
from ._watchers import is_reachable, needs_gradient

INDEX_OPS = ("sparse_reshape", "sparse_rearrange")


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Tensor:
    *_, check_indices = options

    def regroup(regrouping: Regrouping, indices: Tensor, count: int, _is_wide: bool) -> Tensor:
        source = _memory.borrow(indices.T)
        moved = indices.new_empty(len(regrouping.new_shape), count)
        call = prepare_regrouping(regrouping, source, check_indices)
        call.fill_fresh(source, moved.data_ptr())
        return moved

    inputs = [_entries_of(op, tensor) for tensor in items(x)]
    moved = move(Routines(regroup, torch.cat), op, inputs, type(x) is list, arguments, options)
    return torch.sparse_coo_tensor(
        moved.indices,
        moved.values,
        moved.shape,
        check_invariants=False,
        is_coalesced=moved.is_canonical,
    )


def _entries_of(op: Op, x: Tensor) -> Entries:
    if x.layout == torch.strided:
        raise Error(f"{op} cannot join dense and sparse tensors")
    if x.layout != torch.sparse_coo:
        x = x.to_sparse_coo()
    if x.dense_dim() > 0:
        raise Error(f"{op} does not take a hybrid tensor; this one has {x.dense_dim()} dense axes")
    if not is_reachable(x):
        raise Error(f"{op} of a sparse tensor: restride has no back end for {x.device}")
    if needs_gradient(x):
        x = x.coalesce()  # Only values() carries a gradient, and it needs this.
    values = x.values() if x.is_coalesced() else x._values()
    return Entries(x._indices(), values, tuple(x.shape), x.is_coalesced())


def move_indices(op: Op, indices: Tensor, arguments: Arguments) -> tuple[Tensor, Shape | None]:
    """Run an op on indices as restride's operator, which a tracer can record."""
    dense_shape = _host.rehearse(op, indices, arguments).dense_shape
    flat: list[Any] = []
    for value in arguments:
        if isinstance(value, dict):
            flat += [list(value), list(value.values())]
        else:
            flat.append(
                value if isinstance(value, (str, bool, tuple, list)) else np.ravel(value).tolist()
            )
    return getattr(torch.ops.restride, str(op))(indices, *flat), dense_shape
