"""Conversions mean the same in the kernels and in every host's own ops."""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import torch
from support import assert_same
from test_every_op import with_dask
from test_torch_onnx import export  # noqa: F401

import restride as rs
from restride import _core

NAMES = _core.convert_results
TIES = [1 + 2.0**-bits + nudge for bits in (3, 4, 8, 11) for nudge in (0, 2.0**-40, -(2.0**-40))]
TINY = [
    2.0**-n * nudge for n in (10, 17, 25, 100, 127, 134, 149, 1030) for nudge in (1, 1 + 2**-40)
]
FLOATS = [0, 0.5, 1.5, 2.5 + 1e-10, 65519.9999, 464, 2.0**31, 2.0**63, 2.0**64, 1e30, 1e300, np.inf]
WHOLE = [0, 1, 300, 2**24 + 1, 2**30 + 2**22 + 1, 2**40, 2**60 + 2**52 + 1, 2**63 + 2**55 + 1]


@np.errstate(all="ignore")
def hard_numbers(name, has_tiny=True):
    if "int" in name:
        limits = np.iinfo(name)
        numbers = [n for whole in WHOLE for n in (whole, -whole)] + [limits.min, limits.max]
        return np.array([n for n in numbers if limits.min <= n <= limits.max], name)
    usual = np.random.default_rng(0).normal(0, 200, 200)
    numbers = np.array([*TIES, *TINY[: None if has_tiny else 6], *FLOATS, *usual])
    return np.concatenate([numbers, -numbers, [np.nan]]).astype(getattr(ml_dtypes, name, name))


def calls(results):
    """Each conversion to each of those types."""
    found = []
    for name in results:
        op = (
            rs.dequantize
            if name.startswith(("float", "bfloat")) and "8" not in name
            else rs.quantize
        )
        found += [
            lambda x, name=name: rs.copy(x, convert=name),
            lambda x, name=name: rs.copy(x, convert=rs.Convert(name, 1 / 3, 0.1)),
            lambda x, name=name, op=op: op(x, 0.3, name, zero_point=3),
        ]
    return found


def to_torch(x):
    return torch.from_numpy(x.view("u1")).view(getattr(torch, x.dtype.name))


def to_numpy(y):
    name = str(y.dtype).removeprefix("torch.")
    return y.view(torch.uint8).numpy().view(getattr(ml_dtypes, name, name))


def in_jax(functions, x):
    with jax.enable_x64():
        return [np.asarray(y) for y in jax.jit(lambda x: [f(x) for f in functions])(x)]


HOSTS = {
    "torch": lambda fs, x: [to_numpy(torch.func.vmap(f)(to_torch(x)[None])[0]) for f in fs],
    "jax": in_jax,
    "jax without tiny numbers": in_jax,
}


def assert_all_same(results, functions, x):
    for y, function in zip(results, functions, strict=True):
        expected = function(x)
        is_number = expected == expected  # A NaN's sign and payload are not defined.
        assert np.array_equal(y == y, is_number)
        assert_same(y[is_number], expected[is_number])


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("source", NAMES)
def test_a_host_converts_as_the_kernels_do(source, host):
    x, functions = hard_numbers(source, "tiny" not in host), calls(NAMES)
    assert_all_same(HOSTS[host](functions, x), functions, x)


def test_under_torch_compile():
    x, functions = hard_numbers("float64"), calls(["bfloat16", "float8_e5m2", "uint32"])
    compiled = torch.compile(lambda x: [f(x) for f in functions], fullgraph=True)
    assert_all_same(map(to_numpy, compiled(to_torch(x))), functions, x)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("source", ["float64", "int64"])
def test_in_an_exported_model(source, dynamo, export):  # noqa: F811
    x, functions = hard_numbers(source), calls(["float16", "float32", "uint8", "int32", "int64"])
    assert_all_same(export(functions, x, dynamo)(x), functions, x)


@pytest.mark.parametrize("dtype", [">u2", ">i8", ">f4"])
@pytest.mark.parametrize("run", [lambda call, x: call(x), with_dask])
def test_big_endian_input(dtype, run):
    y = run(lambda x: rs.copy(x, convert="float16"), np.array([1, 258, 3], dtype))
    assert_same(y, np.float16([1, 258, 3]))


@pytest.mark.parametrize(
    ("x", "convert", "expected"),
    [
        (1 + 2**-11 + 2**-40, rs.Convert("float16"), 1 + 2**-10),
        (2.5000000001, rs.Convert("int16"), 3),
        (2**40, rs.Convert("int32"), 2**31 - 1),
        (16777217, rs.Convert("int32"), 16777217),
        (np.uint8(1), rs.Convert("float64", 1 / 255), 1 / 255),
        (1000.0, rs.Convert("float8_e4m3fn"), 448),
        (np.uint8(7), rs.Convert.normalize("float32", 3, 2), 2),
    ],
)
def test_known_answers(x, convert, expected):
    assert rs.copy(np.array([x]), convert=convert).tolist() == [expected]


def test_normalize_along_an_axis():
    convert = rs.Convert.normalize(torch.float32, np.array([1, 2]), 4, axis=-1)
    assert convert == rs.Convert("float32", 0.25, [-0.25, -0.5], -1)


def test_xla_keeps_tiny_numbers_under_its_transforms():
    x, tiny = jnp.array([[1.0], [2.0**-120]]), rs.Convert("float32", 2.0**-10)
    assert np.asarray(jax.vmap(lambda x: rs.copy(x, convert=tiny))(x))[1] == np.float32(2.0**-130)
    gradient = jax.jit(jax.grad(lambda x: rs.copy(x, convert=tiny).sum()))(x)
    assert gradient.tolist() == [[2.0**-10]] * 2
    widened = jax.jit(lambda x: rs.copy(x, convert=rs.Convert("float32", 2.0**30)))
    assert widened(np.float32([2.0**-140])).tolist() == [2.0**-110]
    dequantized = jax.jit(lambda scale: rs.dequantize(jnp.int8([3]), scale, "float32"))
    assert_same(np.asarray(dequantized(np.float32([2.0**-140]))), np.float32([3 * 2.0**-140]))


def test_xla_needs_no_callback_for_pixels():
    pixels = jax.jit(lambda x: rs.copy(x, convert=rs.Convert("float32", 1 / 255, -0.5)))
    assert "callback" not in pixels.lower(jnp.zeros(3, "uint8")).as_text()


def test_gradients_of_a_scale():
    x, scale = torch.tensor([1, 2, 3], dtype=torch.int8), torch.ones(2, requires_grad=True)
    rs.dequantize(x, scale, "bfloat16", [2], 1).sum().backward()
    by_jax = jax.grad(lambda s: rs.dequantize(jnp.int8([1, 2, 3]), s, "float32", [2], 1).sum())
    assert scale.grad.tolist() == by_jax(jnp.ones(2)).tolist() == [1, 2]
    for data in (x, x.numpy()):
        with pytest.raises(rs.Error, match="cannot carry a gradient"):
            rs.quantize(data, scale, "int8", [2])


def test_the_gradient_passes_a_cast_that_rounds_once():
    x = torch.tensor([0.1, 1e-300], dtype=torch.float64)
    assert torch.func.grad(lambda x: rs.copy(x, convert="float16").sum())(x).tolist() == [1, 1]
