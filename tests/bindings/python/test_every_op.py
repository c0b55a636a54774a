"""Every op of the table, and chains of them, on every library, against NumPy and einops."""

import dask.array as da
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from chains import DRAWERS, RESULTS, calls, chains, numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import NUMBERS, arrays, assert_same, shapes
from torch_cases import CASES, assert_equal, whole_weights

import restride as rs
from restride import _core

DENSE_OPS = [op for op in _core.ops if not op.startswith("sparse_")]


class Producer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def with_torch_ops(call, x):
    return torch.func.vmap(call)(torch.from_numpy(x)[None])[0].numpy()


def with_dask(call, x):
    lazy = call(da.from_array(x, 2))
    y = np.asarray(lazy.compute(scheduler="sync"))
    assert (lazy.shape, lazy.dtype) == (y.shape, y.dtype)
    return y


LIBRARIES = {
    "numpy": lambda call, x: call(x),
    "dlpack": lambda call, x: call(Producer(x)),
    "torch": lambda call, x: call(torch.from_numpy(x)).numpy(),
    "torch's ops": with_torch_ops,
    "jax": lambda call, x: np.asarray(call(jnp.asarray(x))),
    "jax's ops": lambda call, x: np.asarray(jax.jit(call)(x)),
    "dask": with_dask,
}
SLOW = ("jax's ops", "dask")


def examples(share):
    return settings(max_examples=max(settings.default.max_examples // share, 2))


def test_every_op_has_a_function_and_cases():
    assert set(_core.ops) <= set(rs.__all__)
    assert set(DRAWERS) == {*DENSE_OPS, "pad_with_a_colour"}
    assert set(DENSE_OPS) <= {name.split()[0] for name in CASES}


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("op", DRAWERS)
def test_an_op(op, library):
    @examples(30 if library in SLOW else 10)
    @given(calls(op))
    def check(case):
        x, call, expected = case
        assert_same(LIBRARIES[library](call, x), expected)

    check()


@pytest.mark.parametrize("library", LIBRARIES)
def test_chains_fused_and_unfused(library):
    @examples(3 if library in SLOW else 1)
    @given(shapes(), st.sampled_from(RESULTS), st.data())
    def check(shape, dtype, data):
        x = numbers(shape, dtype)
        chain, expected = data.draw(chains(x))
        assert_same(LIBRARIES[library](rs.fuse(chain), x), expected)
        assert_same(LIBRARIES[library](lambda x: rs.copy(chain(x)), x), expected)

    check()


@given(
    shapes().flatmap(lambda shape: arrays(shape, [*set(NUMBERS) - {*RESULTS}, ">f4"])), st.data()
)
def test_chains_on_any_bits_and_strides(x, data):
    chain, expected = data.draw(chains(x))
    y = rs.fuse(chain)(x)
    assert_same(y, expected.astype(x.dtype))  # NumPy's joins change the byte order.
    assert y.flags.c_contiguous
    assert not np.shares_memory(y, x)


@given(shapes(), st.data())
def test_the_gradient_of_a_chain_counts_where_each_element_went(shape, data):
    places = np.arange(2, 2 + np.prod(shape), dtype="float64").reshape(shape)
    chain, went = data.draw(chains(places))
    weights = whole_weights(torch.tensor(went.copy())).double()
    # Padding holds 1, and belongs to no element.
    sums = np.bincount(went.ravel().astype(int), weights.flatten(), 2 + places.size)[2:]
    x = torch.tensor(places, requires_grad=True)
    for function in (chain, rs.fuse(chain)):
        (gradient,) = torch.autograd.grad(function(x), x, weights)
        assert_equal(gradient.flatten(), torch.from_numpy(sums).double())


@pytest.mark.parametrize("op", DENSE_OPS)
def test_jax_grad_and_vmap(op):
    @examples(50)
    @given(calls(op, ["float32"]))
    def check(case):
        x, call, expected = case
        assert_same(np.asarray(jax.vmap(call)(np.stack([x + 1, x]))[1]), expected)
        if expected.dtype == x.dtype:
            tracked = torch.tensor(x, requires_grad=True)
            call(tracked).sum().backward()
            assert_same(np.asarray(jax.grad(lambda a: call(a).sum())(x)), tracked.grad.numpy())

    check()


@pytest.mark.parametrize("library", LIBRARIES)
def test_several_results(library):
    @examples(10)
    @given(shapes(), st.data())
    def check(shape, data):
        x = numbers(shape, "int16")
        drawn = [data.draw(chains(x)) for _ in range(3)]
        fused = rs.fuse(lambda x: {i: chain(x) for i, (chain, _) in enumerate(drawn)})
        for i, (_, expected) in enumerate(drawn):
            assert_same(LIBRARIES[library](lambda x, i=i: fused(x)[i], x), expected)

    check()
