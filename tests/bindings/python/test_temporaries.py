"""A GPU array's library allocates results and temporaries. Here the CPU stands in for the GPU."""

import weakref

import numpy as np
import pytest

from restride import Convert
from restride._core import Buffer, Chain, call
from restride._types import NO_OPTIONS


def in_two_passes(x, allocate, out=None):
    def borrow(array):
        return Buffer(
            array.ctypes.data, array.dtype, array.shape, array.strides, "cpu", 0, allocate
        )

    chain = Chain()
    node = chain.add_input(x.dtype, x.shape)
    for convert in (Convert("int8"), Convert("int32", 2)):
        node = chain.add_op("copy", node, (), (None, convert, None, True), x)
    chain.set_results(node)
    outs = None if out is None else [borrow(out)]
    return call(chain, [borrow(x)], (), (outs, *NO_OPTIONS[1:]), False)[0]


@pytest.mark.parametrize("size", [2, 2**18])
def test_they_are_the_librarys_and_go_back_to_it(size):
    given = []

    def allocate(size):
        memory = np.empty(size, np.uint8)
        given.append((size, weakref.ref(memory)))
        return memory, memory.ctypes.data

    result = in_two_passes(np.full(size, 200.0), allocate)
    assert (result.owner.view(np.int32) == 254).all()
    assert [(length, kept() is None) for length, kept in given] == [(4 * size, False), (size, True)]


def test_the_librarys_lack_of_memory_leaves_out():
    def allocate(size):
        raise MemoryError("full")

    out = np.zeros(2, np.int32)
    with pytest.raises(MemoryError, match="full"):
        in_two_passes(np.ones(2), allocate, out)
    assert out.tolist() == [0, 0]
