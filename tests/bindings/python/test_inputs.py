"""What converts to a NumPy array, an `out` of another library, and NumPy's short margins."""

import array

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
    with pytest.warns(UserWarning, match="out is a copy"):
        rs.copy(ones, out=rs.flip(torch.zeros(3)))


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
