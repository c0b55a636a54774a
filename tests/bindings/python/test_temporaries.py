"""A GPU tensor's library allocates a plan's temporaries. Here the CPU stands in for the GPU."""

import weakref

import pytest
import torch

import restride as rs
from restride._core import Buffer
from restride._dtypes import torch_core_dtype
from restride.torch import _memory


@rs.fuse
def two_passes(x):
    return rs.copy(rs.copy(x, convert="int8"), convert=rs.Convert("int32", 2))


def borrow_with(allocate):
    def borrow(x):
        dtype = torch_core_dtype(x.dtype)
        return Buffer(x.data_ptr(), dtype, x.shape, x.stride(), x.itemsize, "cpu", 0, allocate)

    return borrow


@pytest.mark.parametrize("size", [2, 2**18])
def test_they_are_the_librarys_and_go_back_to_it(size, monkeypatch):
    given = []

    def allocate(size):
        memory, address = _memory.allocate(torch.device("cpu"), size)
        given.append((size, weakref.ref(memory)))
        return memory, address

    monkeypatch.setattr(_memory, "borrow", borrow_with(allocate))
    assert two_passes(torch.full((size,), 200.0)).eq(254).all()
    assert [(length, memory()) for length, memory in given] == [(size, None)]


def test_the_librarys_lack_of_memory_leaves_out(monkeypatch):
    def allocate(size):
        raise torch.OutOfMemoryError("full")

    monkeypatch.setattr(_memory, "borrow", borrow_with(allocate))
    out = torch.zeros(2, dtype=torch.int32)
    with pytest.raises(torch.OutOfMemoryError, match="full"):
        two_passes(torch.ones(2), out=out)
    assert out.tolist() == [0, 0]
