"""Ops on sparse COO tensors, and on their indices alone."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._coo import index_call
from .._core import Error
from .._types import Arguments, Op, Shape
from . import _host, _memory
from ._watchers import is_reachable, needs_gradient

INDEX_OPS = ("sparse_reshape", "sparse_rearrange")


def apply(op: Op, x: Any, arguments: Arguments, out: Any, convert: Any, copy: Any) -> Tensor:
    index_op, arguments = index_call(op, x, arguments, out, convert, copy)
    if x.layout != torch.sparse_coo:
        raise Error(f"{op} takes the COO layout, not {x.layout}; call to_sparse_coo() first")
    if x.dense_dim() > 0:
        raise Error(f"{op} does not take a hybrid tensor; this one has {x.dense_dim()} dense axes")
    if not is_reachable(x):
        raise Error(f"{op} of a sparse tensor: restride has no back end for {x.device}")
    if needs_gradient(x):
        x = x.coalesce()  # Only values() carries a gradient, and it needs this.
    values = x.values() if x.is_coalesced() else x._values()
    indices = x._indices().T
    moved = indices.new_empty(_host.rehearse(index_op, indices, arguments).shape[::-1])
    _, shape = _memory.run(index_op, indices, arguments, moved.T, None, None)
    return torch.sparse_coo_tensor(
        moved,
        values.clone() if copy else values,
        shape,
        check_invariants=False,
        # A reshape keeps the entries in row-major order.
        is_coalesced=op == "reshape" and x.is_coalesced(),
    )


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
