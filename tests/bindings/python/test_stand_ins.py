"""Code for NumPy, PyTorch and einops gives under `fuse` what it gives in its own library."""

import einops
import ml_dtypes
import numpy as np
import pytest
import torch
from support import assert_same
from torch.nn import functional
from torch_cases import assert_equal

import restride as rs
from restride import _calls

# By way of float32, these are rounded otherwise to float16 and to bfloat16.
TIES = (1 + 2.0**-11 + 2.0**-40, 1 + 2.0**-8 + 2.0**-40)
x = np.arange(96.0).reshape(4, 1, 4, 6) + TIES[0]
x[0, 0, 0, 1] = TIES[1]

EITHER = {
    "T": lambda x: [x[0, 0].T, x[0, 0, 0, 0].T],
    "len and iteration": lambda x: [*x[: len(x) - 1]],
    "an array as an index": lambda x: [x[[3, 0]], x[..., np.array([[1], [-1]]), ::2]],
    "einops": lambda x: [
        einops.rearrange(x, "a b (c p) d -> p (a c) (b d)", p=2),
        einops.rearrange([x, x], "n a ... -> (a n) ..."),
        einops.repeat(x, "a b c d -> (a 2) b r c d", r=3),
    ],
}
NUMPY = {
    "reshape": lambda x: [x.reshape(8, -1), x.reshape((2, 48)), np.reshape(x, shape=-1)],
    "transpose": lambda x: [
        x.transpose(),
        x.transpose(2, 0, 1, 3),
        np.transpose(x, axes=[1, 0, 3, 2]),
    ],
    "swapaxes": lambda x: [x.swapaxes(0, -1), np.swapaxes(x, axis1=2, axis2=3)],
    "moveaxis": lambda x: [np.moveaxis(x, 0, -1), np.moveaxis(x, (0, 3), (2, 1))],
    "squeeze": lambda x: [x.squeeze(), np.squeeze(x[:1], axis=1)],
    "expand_dims": lambda x: [np.expand_dims(x, 2), np.expand_dims(x, axis=(0, -1))],
    "ravel": lambda x: [x.T.ravel(), np.ravel(x)],
    "flatten": lambda x: [x.flatten(), x[:0].flatten()],
    "flip": lambda x: [np.flip(x), np.flip(x, axis=(0, -1))],
    "rot90": lambda x: [np.rot90(x), *(np.rot90(x, k, (3, 2)) for k in (-1, 0, 1, 2))],
    "roll": lambda x: [np.roll(x, 7), np.roll(x, (1, -2), axis=(0, 3))],
    "pad": lambda x: [np.pad(x, 1), np.pad(x, (1, 2), constant_values=7), np.pad(x, 2, "reflect")],
    "tile": lambda x: [np.tile(x, 2), np.tile(x, (2, 1, 3)), np.tile(x[0, 0], (2, 1, 0))],
    "repeat": lambda x: [x.repeat(2), np.repeat(x, 3, axis=-2), x.repeat(0, 0)],
    "stack": lambda x: [np.stack([x, x[::-1]]), np.stack((x, x), axis=-1)],
    "concatenate": lambda x: [np.concatenate([x, x[1:]]), np.concatenate([x, x.T], axis=None)],
    "split": lambda x: [*np.split(x, 2), *np.split(x, [1, 4, 3, 9], axis=-1)],
    "take": lambda x: [x.take([95, 0]), np.take(x, [[1], [-1]], axis=2), x.take(1, 0)],
    "broadcast_to": lambda x: [np.broadcast_to(x, (2, 4, 3, 4, 6))],
    "keywords": lambda x: [np.take(a=x, indices=[1]), x.T.reshape(-1, order="C"), np.rot90(m=x)],
    "an array as a list": lambda x: [np.concatenate(x, axis=1), np.stack(x, 1)],
    "a padding value": lambda x: [np.pad(x.astype("bfloat16"), 1, constant_values=TIES[1])],
    "ascontiguousarray": lambda x: [np.ascontiguousarray(x.T), np.ascontiguousarray(x[1]).T],
    "copy": lambda x: [x.copy(), np.copy(x.T, order="C")],
    "astype": lambda x: [x.astype(t) for t in (np.float16, ml_dtypes.bfloat16, "f4", float)],
}
TORCH = {
    "mT": lambda x: [x.mT],
    "size": lambda x: [x.reshape(x.size(-1), *x.size()[:-1])],
    "dim": lambda x: [x[: x.dim() - 1]],
    "view": lambda x: [x.view(8, -1), x.view((96,)), x.view(size=(2, 48))],
    "reshape": lambda x: [x.mT.reshape(-1), torch.reshape(x, shape=(3, 32))],
    "permute": lambda x: [x.permute(3, 0, 2, 1), torch.permute(x, dims=(1, 0, -1, 2))],
    "transpose": lambda x: [x.transpose(0, -1), torch.transpose(x, dim0=2, dim1=3)],
    "flatten": lambda x: [x.flatten(), x.flatten(2), torch.flatten(x, start_dim=1, end_dim=2)],
    "unflatten": lambda x: [x.unflatten(-1, (2, -1)), torch.unflatten(x, 0, (2, 2))],
    "squeeze": lambda x: [x.squeeze(), x.squeeze(0), torch.squeeze(x[:1], dim=(1, 2))],
    "unsqueeze": lambda x: [x.unsqueeze(-1), torch.unsqueeze(x, dim=2)],
    "flip": lambda x: [x.flip(0), x.flip(0, -1), torch.flip(x, dims=[2])],
    "roll": lambda x: [x.roll(7), torch.roll(x, shifts=(1, -2), dims=(0, 3))],
    "expand": lambda x: [x.expand(2, -1, 3, 4, -1), x[0, :, 0, 0].expand(3)],
    "repeat": lambda x: [x.repeat(2, 1, 3, 1, 2), x[0, 0, 0].repeat(2)],
    "unfold": lambda x: [x.unfold(-1, 3, 2), x.unfold(dimension=0, size=2, step=1)],
    "cat": lambda x: [torch.cat([x, x[1:]]), torch.cat((x, x), dim=-1)],
    "stack": lambda x: [torch.stack([x, x.flip(0)], dim=2)],
    "split": lambda x: [*x.split(3), *torch.split(x, [1, 5], dim=-1), *x[:0].split(2)],
    "chunk": lambda x: [*x.chunk(3), *torch.chunk(x, 4, dim=-1), *x[:0].chunk(2)],
    "unbind": lambda x: [*x.unbind(), *torch.unbind(x, dim=-1)],
    "index_select": lambda x: [
        x.index_select(-1, torch.tensor([5, 0])),
        torch.index_select(x, dim=0, index=torch.tensor(1)),
    ],
    "pad": lambda x: [
        functional.pad(x, (1, 2, -1, 0, 1, -1), value=7),
        *(functional.pad(x, (1, 2, 3, 0), mode) for mode in ("reflect", "replicate", "circular")),
    ],
    "pixel_shuffle": lambda x: [functional.pixel_shuffle(x[:, 0], upscale_factor=2)],
    "pixel_unshuffle": lambda x: [torch.pixel_unshuffle(x, 2)],
    "contiguous": lambda x: [x.mT.contiguous()],
    "to": lambda x: [x.to(torch.bfloat16), x.to(dtype=torch.float32).to(x.dtype)],
    "keywords": lambda x: [
        torch.cat([x, x], axis=1),
        torch.flatten(input=x),
        x.mT.contiguous(memory_format=torch.contiguous_format),
    ],
    "a padding value": lambda x: [functional.pad(x.half(), (1, 1), value=TIES[0])],
    "float": lambda x: [x.float()],
    "half": lambda x: [x.half()],
}


def test_every_call_has_a_case():
    assert set(_calls.NUMPY) <= set(NUMPY)
    assert set(_calls.TORCH) <= set(TORCH)


@pytest.mark.parametrize("name", [*EITHER, *NUMPY])
def test_numpy(name):
    function = {**EITHER, **NUMPY}[name]
    for y, expected in zip(rs.fuse(function)(x), function(x), strict=True):
        assert_same(y, np.asarray(expected))


@pytest.mark.filterwarnings("ignore:Tensor.T is deprecated")
@pytest.mark.parametrize("name", [*EITHER, *TORCH])
def test_pytorch(name):
    function, tensor = {**EITHER, **TORCH}[name], torch.tensor(x)
    assert_equal(rs.fuse(function)(tensor), function(tensor))


@pytest.mark.parametrize("name", ["einops", *TORCH])
def test_pytorch_in_one_compiled_graph(name):
    function, tensor = {**EITHER, **TORCH}[name], torch.tensor(x)
    torch.compiler.reset()
    compiled = torch.compile(rs.fuse(function), fullgraph=True, backend="eager")
    assert_equal(compiled(tensor), function(tensor))


def test_code_for_numpy_and_einops_is_one_pass():
    @rs.fuse
    def patches(image):
        image = np.pad(image[..., ::-1], [(0, 8), (0, 0), (0, 0)], "edge").transpose(2, 0, 1)
        return einops.rearrange(image, "c (h p) (w q) -> (h w) (c p q)", p=16, q=16).astype("f4")

    assert "pass 1 of 1" in patches.explain(np.zeros((216, 224, 3), np.uint8))


REFUSED = {
    "a cast to uint8": lambda: rs.fuse(lambda x: x.astype("uint8"))(x),
    "several constant_values": lambda: rs.fuse(np.pad)(x[0, 0, :, :2], 1, constant_values=(1, 2)),
    "a move to a device": lambda: rs.fuse(lambda x: x.to("meta"))(torch.ones(1)),
    r"einops\.reduce": lambda: rs.fuse(einops.reduce)(x, "a ... -> a", "max"),
    "being read for a plan": lambda: rs.fuse(np.ascontiguousarray).plan(x),
    "or a matrix": lambda: rs.fuse(lambda x: x[0])(np.eye(2).view(np.matrix)),
    "order": lambda: rs.fuse(lambda x: x.reshape(-1, order="F"))(x),
    r"np\.transpose of a tensor": lambda: rs.fuse(np.transpose)(torch.ones(1)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_would_mean_something_else_is_refused(message):
    with pytest.raises(TypeError, match=message):
        REFUSED[message]()


@pytest.mark.parametrize(
    "index",
    [
        torch.tensor([1, 0], dtype=torch.uint8),
        (..., np.uint8([1, 0])),
        [np.uint8(1), np.uint8(0)],
        torch.tensor(True),
        [[0, 1], [1, 0]],
        [torch.tensor(0), torch.tensor(1)],
    ],
    ids=str,
)
def test_an_index_that_pytorch_reads_otherwise_is_refused(index):
    for call in (rs.fuse(lambda x, _: x[index]), rs.fuse(lambda x, given: x[given])):
        with pytest.raises(TypeError, match=r"a (mask|nested list) as an index"):
            call(torch.ones(2, 2), index)
