"""What converts to a NumPy array, an `out` of another library, and NumPy's short margins."""

import array
import sys
import types

import jax.numpy as jnp
import numpy as np
import pytest
import torch
import zarr
from PIL import Image
from support import assert_same, noise

import restride as rs

pixels = noise((4, 6, 3), "uint8")


class Converts:
    def __array__(self, dtype=None, copy=None):
        return pixels.copy()


@pytest.mark.parametrize(
    "x", [Image.fromarray(pixels), memoryview(pixels), Converts(), zarr.array(pixels)], ids=type
)
def test_what_converts_gives_a_numpy_result(x):
    assert_same(rs.rearrange(x, "h w c -> c h w"), pixels.transpose(2, 0, 1))
    assert_same(rs.stack([x, pixels, x]), np.stack([pixels] * 3))
    assert_same(rs.fuse(lambda xs: rs.stack(xs)[:, ::-1])([x, x]), np.stack([pixels[::-1]] * 2))
    out = torch.zeros(2, 4, 6, 3)
    rs.stack([x, x], out=out, convert=torch.float32)
    assert_same(out.numpy(), np.float32([pixels] * 2))


class Predates:
    """Its __array__ is older than the keyword `copy`."""

    def __init__(self, give):
        self.give = give

    def __array__(self):
        return self.give()


@pytest.mark.parametrize("x", [Converts(), Predates(pixels.copy), zarr.array(pixels)], ids=type)
def test_a_view_of_a_hidden_copy_is_read_only(x):
    for view in (rs.flip(x), rs.slice(x, 0, 1), rs.permute(x, (2, 0, 1)), rs.reshape(x, -1)):
        with pytest.raises(rs.Error, match="read-only"):
            rs.copy(np.zeros_like(view), out=view)
    assert rs.rearrange(x, "h w c -> c h w").flags.writeable


@pytest.mark.parametrize("x", [Converts(), Image.fromarray(pixels), zarr.array(pixels)], ids=type)
def test_copy_false_refuses_a_hidden_copy(x):
    with pytest.raises(rs.Error, match="gives only copies"):
        rs.reshape(x, -1, copy=False)


def test_a_store_is_read_once(monkeypatch):
    reads, read = [], zarr.Array.__getitem__
    monkeypatch.setattr(zarr.Array, "__getitem__", lambda *a: (reads.append(1), read(*a))[1])
    assert_same(rs.flip(zarr.array(pixels)), np.flip(pixels))
    assert reads == [1]


def test_parts_do_not_each_ask_for_a_copy():
    reads = []
    parts = rs.unstack(Predates(lambda: reads.append(1) or np.zeros((9, 2))))
    assert (len(reads), any(part.flags.writeable for part in parts)) == (2, False)


@pytest.mark.parametrize("lend", [memoryview, lambda a: Predates(lambda: a), np.matrix.view])
def test_a_write_reaches_what_lends_its_memory(lend):
    base = np.zeros((1, 3), int).view(np.matrix)
    rs.copy(np.arange(3), out=rs.flip(rs.reshape(lend(base), -1, copy=False)))
    assert base.tolist() == [[2, 1, 0]]


def test_a_mask_is_not_lost_in_the_conversion():
    assert rs.flip(Predates(lambda: np.ma.array([1, 2]))).tolist() == [2, 1]
    with pytest.raises(rs.Error, match="mask"):
        rs.flip(Predates(lambda: np.ma.masked_equal([1, 2], 1)))


@pytest.mark.parametrize("protocols", [["__array__"], ["__dlpack__", "__dlpack_device__"]])
def test_what_a_gradient_tape_watches_is_refused(protocols, monkeypatch):
    """On a likeness of TensorFlow. neighbours.py has the real one."""
    tensor = type("Tensor", (), {name: getattr(pixels, name) for name in protocols})
    watched, other = tensor(), tensor()
    library = types.SimpleNamespace(
        is_tensor=lambda x: isinstance(x, tensor),
        convert_to_tensor=lambda x: x,
        PossibleTapeGradientTypes=lambda xs: int(watched in xs),
    )
    for name in ("tensorflow", "tensorflow.python.ops.gradients_util"):
        monkeypatch.setitem(sys.modules, name, library)
    assert_same(rs.flip(other), np.flip(pixels))
    for call in (rs.flip, rs.fuse(rs.flip), lambda x: rs.stack([other, x])):
        with pytest.raises(rs.Error, match="TensorFlow's gradients"):
            call(watched)


def test_buffers_keep_their_format():
    assert_same(rs.flip(b"abc"), np.uint8([99, 98, 97]))
    out = array.array("h", [0, 0])
    assert rs.roll(array.array("h", [1, 2]), 1, out=out) is out
    assert out.tolist() == [2, 1]


@pytest.mark.parametrize("to_input", [np.array, torch.tensor, jnp.array])
@pytest.mark.parametrize("to_out", [np.array, torch.tensor])
def test_out_of_any_library(to_input, to_out):
    out = to_out(np.zeros((6, 3, 2, 4), "uint8"))[:, :, 1]
    assert rs.rearrange(to_input(pixels), "h w c -> w c h", out=out) is out
    assert_same(np.asarray(out), pixels.transpose(1, 2, 0))


def test_a_foreign_out_loses_nothing():
    tracked, ones = torch.ones(3, requires_grad=True), np.ones(3, "float32")
    for message, call in {
        "cannot carry a gradient": lambda: rs.copy(ones, out=tracked),
        "cannot carry a gradient into": lambda: rs.copy(tracked, out=ones),
        "not at hand": lambda: rs.copy(ones, out=torch.ones(3, device="meta")),
        "mutable": lambda: rs.copy(ones, out=jnp.ones(3)),
        "read-only": lambda: rs.copy(pixels[0, 0], out=b"abc"),
        "overlap": lambda: rs.copy(ones, out=torch.from_numpy(ones)),
    }.items():
        with pytest.raises(rs.Error, match=message):
            call()
    with pytest.raises(TypeError, match="not Converts"):
        rs.copy(pixels, out=Converts())


def test_autograd_is_told_of_a_foreign_write():
    weight, out = torch.ones(3, requires_grad=True), torch.zeros(3)
    loss = (weight * out).sum()
    rs.copy(np.ones(3, "float32"), out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    "margins",
    [
        2,
        (2,),
        (1, 2),
        ((1, 2),),
        [[1], [2], [0]],
        np.array([1, 2]),
        np.eye(3, 2, dtype=int),
        np.int8(1),
    ],
    ids=str,
)
def test_margins_in_numpys_short_forms(margins):
    assert_same(rs.pad(pixels, margins, "wrap"), np.pad(pixels, margins, "wrap"))


def test_margins_for_some_axes():
    assert_same(rs.pad(pixels, {-1: 1, 0: (2, 0)}), np.pad(pixels, [(2, 0), (0, 0), (1, 1)]))


def test_broadcasts_and_windows_are_read_only_views():
    for view in (rs.broadcast_to(pixels, (2, 4, 6, 3)), rs.windows(pixels, 2)):
        assert np.shares_memory(view, pixels)
        assert not view.flags.writeable
