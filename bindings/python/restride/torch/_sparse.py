"""Ops on sparse tensors, and on their indices alone. Any layout goes in, and COO comes out."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._coo import Entries, Routines, move
from .._core import Error, Regrouping, Selection, call, dtype_name
from .._dtypes import dtype_named
from .._types import NO_OPTIONS, Arguments, Op, Options, Shape, each
from ._host import current
from ._memory import is_reachable
from ._watchers import needs_gradient

INDEX_OPS = ("sparse_reshape", "sparse_rearrange")


def apply(op: Op, x: Any, arguments: Arguments, options: Options) -> Any:
    def regroup(regrouping: Regrouping, indices: Tensor, count: int, _is_wide: bool) -> Tensor:
        moved = indices.new_empty(regrouping.new_rank, count)
        regrouping.into(indices.T, moved.T, options[3])
        return moved

    inputs = each(lambda tensor: _entries_of(op, tensor), x)
    return each(
        _tensor_of, move(Routines(regroup, _select, torch.cat), op, inputs, arguments, options)
    )


def _select(selection: Selection, indices: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    kept = torch.from_numpy(selection.kept(indices[selection.axis].cpu())).to(values.device)
    return indices.gather(1, kept.expand(len(indices), -1)), values.index_select(0, kept)


def _tensor_of(x: Entries) -> Tensor:
    return torch.sparse_coo_tensor(*x[:3], check_invariants=False, is_coalesced=x.is_canonical)


def _entries_of(op: Op, x: Tensor) -> Entries:
    if x.layout == torch.strided:
        raise Error(f"{op} cannot take both dense and sparse tensors")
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


def rehearse(op: Op, indices: Tensor, arguments: Arguments) -> tuple[Any, Shape]:
    """What the op makes of no entries of that type."""
    none = np.empty((0, *current(indices.shape)[1:]), dtype_named(dtype_name(indices.dtype)))
    return call(op, none, current(arguments), NO_OPTIONS, True)


def move_indices(op: Op, indices: Tensor, arguments: Arguments, checks: bool) -> tuple[Any, Shape]:
    """Run an op on indices as restride's operator, which a tracer can record."""
    _, dense_shape = rehearse(op, indices, arguments)
    flat: list[Any] = []
    for value in arguments:
        if isinstance(value, dict):
            flat += [list(value), list(value.values())]
        else:
            flat.append(
                value if isinstance(value, (str, tuple, list)) else np.ravel(value).tolist()
            )
    return getattr(torch.ops.restride, str(op))(indices, *flat, bool(checks)), dense_shape
