import ctypes
import gc
import os
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from chains import DRAWERS
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same, noise, run_python

import restride as rs

CALLS = {
    "copying": lambda x: rs.depth_to_space(x, 2, "CHW"),
    "contiguous view": lambda x: rs.expand_dims(x, 1),
    "permuted": lambda x: rs.permute(x, (2, 0, 1)),
    "permuted unit": lambda x: rs.permute(rs.expand_dims(x, 0), (1, 2, 3, 0)),
    "flipped": lambda x: rs.flip(x, 1),
    "gapped": lambda x: rs.slice(x, 2, 1, None, 2),
    "offset": lambda x: rs.slice(x, 0, 1),
    "empty": lambda x: rs.slice(x, 0, 0, 0),
}


class Producer:
    """An array of a library that has nothing but DLPack. Its results are NumPy's."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


class OffsetProducer(Producer):
    """It predates DLPack 1, and gives the place of its first element as a byte offset."""

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )
        words = (ctypes.c_uint64 * 6).from_address(get_pointer(capsule, b"dltensor"))
        words[0] -= 24  # DLTensor.data
        words[5] += 24  # DLTensor.byte_offset
        return capsule


class CopyingProducer(Producer):
    """It cannot share its memory."""

    def __dlpack__(self, copy=None, **options):
        if copy is False:
            raise BufferError("no sharing")
        return self.array.__dlpack__(copy=True, **options)


class DeafProducer(Producer):
    """It hands over a copy whatever it is asked, and its capsule says so."""

    def __dlpack__(self, max_version):
        return self.array.__dlpack__(max_version=max_version, copy=True)


class LyingProducer(Producer):
    """It hands over a copy, and its capsule does not say so."""

    def __dlpack__(self, **options):
        return self.array.copy().__dlpack__(**options)


class CautiousProducer(Producer):
    """It shares its memory only when it must."""

    def __dlpack__(self, copy=None, **options):
        return self.array.__dlpack__(copy=copy is not False, **options)


class LibraryArray(Producer):
    """A mutable array of a library that has its own from_dlpack."""

    def __array_namespace__(self):
        return types.SimpleNamespace(from_dlpack=lambda x: LibraryArray(np.from_dlpack(x)))


class ForgetfulArray(Producer):
    """The same, but its library takes read-only memory to be writable."""

    def __array_namespace__(self):
        def from_dlpack(x):
            frozen = np.from_dlpack(x)
            fields = {**frozen.__array_interface__, "data": (frozen.ctypes.data, False)}
            thawed = types.SimpleNamespace(__array_interface__=fields, base=frozen)
            return ForgetfulArray(np.asarray(thawed))

        return types.SimpleNamespace(from_dlpack=from_dlpack)


@pytest.mark.parametrize("dtype", ["bool", "float32", "bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize("call", CALLS)
def test_jax_in_and_out(call, dtype):
    x = noise((4, 3, 5), dtype)
    y = CALLS[call](jnp.asarray(x))
    assert isinstance(y, jax.Array)
    assert_same(np.asarray(y), CALLS[call](x))
    compiled = jax.jit(jnp.ravel).lower(jax.ShapeDtypeStruct(y.shape, y.dtype)).compile()
    assert_same(np.asarray(compiled(y)), CALLS[call](x).ravel())


@pytest.mark.parametrize("op", DRAWERS)
@settings(max_examples=3)
@given(data=st.data())
def test_a_weak_type_stays_weak(op, data):
    x = jnp.full((4, 2, 6), 2.0)
    call, expected = DRAWERS[op](data.draw, np.asarray(x))
    y = call(x)
    assert_same(np.asarray(y), expected)
    assert y.weak_type or (op in ("copy", "quantize", "dequantize") and call is not rs.copy)


def test_a_jax_view_shares_memory_and_outlives_its_base():
    x = jnp.arange(64.0)
    view = rs.reshape(x, (8, 8))
    assert view.unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
    del x
    gc.collect()
    assert view[7, 7] == 63


def test_jax_conversion():
    y = rs.copy(jnp.arange(3, dtype="uint8"), convert=rs.Convert(jnp.bfloat16, scale=0.5))
    assert (y.dtype, y.tolist()) == (jnp.bfloat16, [0, 0.5, 1])


def test_jax_refusals():
    x = jnp.ones(3)
    with pytest.raises(rs.Error, match="mutable"):
        rs.copy(x, out=jnp.zeros(3))
    with pytest.raises(rs.Error, match="narrow to int32"):
        rs.sparse_reshape(jnp.array([[69999, 69999]]), (70000, 70000), (-1, 1))
    with pytest.raises(rs.Error, match="traced"):
        jax.jit(lambda a: rs.copy(a, out=np.zeros(3, "float32")))(x)
    for run in (lambda f: f, jax.jit):
        with pytest.raises(rs.Error, match="narrow"):
            run(lambda a: rs.copy(a, convert="float64"))(x)


@pytest.mark.parametrize("kind", [Producer, OffsetProducer])
@pytest.mark.parametrize("call", CALLS)
def test_any_producer(call, kind):
    x = noise((4, 3, 5), "int16")[::-1]
    y, expected = CALLS[call](kind(x)), CALLS[call](x)
    assert_same(y, expected)
    assert np.shares_memory(y, x) == np.shares_memory(expected, x)


@pytest.mark.parametrize("kind", [Producer, CautiousProducer])
def test_a_producer_as_out(kind):
    out = kind(np.zeros(3, int))
    assert rs.copy(kind(np.arange(3)), out=out) is out
    assert out.array.tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", [CopyingProducer, DeafProducer, LyingProducer])
def test_a_producer_of_copies_is_only_read(kind):
    x = kind(np.arange(3))
    assert rs.flip(x).tolist() == [2, 1, 0]
    assert rs.copy(x).flags.writeable
    for message, call in {
        "out does not offer its own memory": lambda: rs.copy(np.arange(3), out=x),
        "read-only": lambda: rs.copy(np.arange(2), out=rs.flip(x)[1:]),
        "gives only copies": lambda: rs.reshape(x, -1, copy=False),
    }.items():
        with pytest.raises(rs.Error, match=message):
            call()


@pytest.mark.parametrize("kind", [LibraryArray, ForgetfulArray])
def test_a_view_that_was_copied_is_no_out(kind):
    x, base = kind(np.arange(2)), kind(np.zeros(3, int))
    flipped = rs.flip(base)
    with pytest.raises(rs.Error, match="read-only"):
        rs.copy(x, out=rs.slice(flipped, 0, 1))
    assert flipped.array.tolist() == [0, 0, 0]
    rs.copy(x, out=rs.slice(base, 0, 1))
    assert base.array.tolist() == [0, 0, 1]
    del flipped
    for _ in range(10):  # These may take the copy's place in memory.
        rs.copy(base, out=rs.copy(base))


def test_a_capsule_without_a_version_is_read_only():
    x = OffsetProducer(np.arange(4))
    with pytest.raises(rs.Error, match="read-only"):
        rs.copy(np.zeros(4, int), out=x)
    for view in (rs.flip(x), rs.reshape(x, (2, 2)), rs.rearrange(x, "a -> a 1")):
        assert not view.flags.writeable
    assert rs.copy(x).flags.writeable
    assert rs.flip(Producer(x.array)).flags.writeable


def test_a_jax_array_stays_on_its_device():
    code = """
import jax, restride as rs
x = jax.device_put(jax.numpy.arange(64.0), jax.devices()[1])
view = rs.reshape(x, (8, 8))
assert view.unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
print(*(y.device.id for y in (view, rs.copy(x), rs.flip(x), rs.slice(x, 0, 1), rs.copy(x) + x)))
"""
    two_devices = {**os.environ, "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    assert run_python(code, env=two_devices).split() == ["1"] * 5


def test_a_read_only_producer():
    frozen = Producer(np.frombuffer(b"abc", np.uint8))
    assert not rs.flip(frozen).flags.writeable
    with pytest.raises(rs.Error, match="read-only"):
        rs.copy(Producer(np.zeros(3, np.uint8)), out=frozen)


def test_other_devices_are_refused():
    with pytest.raises(rs.Error, match="device type 8"):
        rs.copy(Producer(np.zeros(3), device=(8, 0)))
