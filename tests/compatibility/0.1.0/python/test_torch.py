"""The ops on PyTorch's tensors, and the modules of restride.torch."""

import copy
import io
import pickle
from pathlib import Path

import pytest
import torch
from known_answers import ALL, COPIES, CRD, DEEP, RESHAPES, REVERSALS, VIEWS, WIDE, each, iota
from torch import nn

import restride as rs
import restride.torch
from restride.torch import PixelShuffle, PixelUnshuffle, Rearrange

FILES = Path(__file__).parent.parent / "files"


def tensor(*shape):
    return torch.from_numpy(iota(*shape))


def shares_memory(a, b):
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


with_and_without_gradient = pytest.mark.parametrize("gradient", [False, True])


@each(ALL)
@with_and_without_gradient
def test_result_and_its_memory(case, gradient):
    x = tensor(*case.input_shape).requires_grad_(gradient)
    y = case(x)
    assert (type(y), y.dtype, y.requires_grad) == (torch.Tensor, torch.float32, gradient)
    case.check(y)
    assert shares_memory(x, y) == (case in [*VIEWS, *RESHAPES[2:]])
    assert y.is_contiguous() or case in [*VIEWS, *REVERSALS]


@each([*COPIES, *RESHAPES])
def test_out_and_convert(case):
    out = torch.zeros(*case.shape, 2, dtype=torch.bfloat16)[..., 0]
    assert case(tensor(*case.input_shape), out=out, convert=rs.Convert(torch.bfloat16)) is out
    case.check(out)


@with_and_without_gradient
def test_copy_keyword(gradient):
    x = tensor(2, 3).requires_grad_(gradient)
    assert shares_memory(rs.flatten(x, copy=False), x)
    assert not shares_memory(rs.reshape(x, (6,), copy=True), x)
    assert not shares_memory(rs.rearrange(x, "a b -> a b", copy=True), x)
    with pytest.raises(rs.Error):
        rs.rearrange(x, "a b -> b a", copy=False)
    with pytest.raises(rs.Error):
        rs.reshape(x, (4,))


@pytest.mark.filterwarnings("ignore")
def test_a_flipped_copy_may_be_written_and_read():
    flipped = rs.flip(torch.zeros(3), 0)
    rs.copy(tensor(3), out=flipped)
    assert flipped.tolist() == [0, 1, 2]


@each(ALL)
def test_gradients(case):
    x = tensor(*case.input_shape).requires_grad_()
    # Each result names the element that it came from, and so serves as its own gradient.
    y = case(x)
    y.backward(y.detach() + 1)
    assert x.grad.flatten().tolist() == [i + 1 if i in case.values else 0 for i in range(x.numel())]

    x = x.detach().double().requires_grad_()
    assert torch.autograd.gradcheck(case, x, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(case, x, fast_mode=True)


@each(ALL)
@pytest.mark.filterwarnings("ignore")
def test_function_transforms(case):
    x = tensor(*case.input_shape)
    case.check(torch.func.vmap(case)(torch.stack([x + 1, x]))[1])
    gradient = torch.func.grad(lambda x: case(x).sum())(x)
    assert gradient.flatten().tolist() == [i in case.values for i in range(x.numel())]
    _, tangent = torch.func.jvp(case, (x,), (x,))
    assert tangent.flatten().tolist() == [max(value, 0) for value in case.values]


def test_gradient_of_a_convert():
    x = tensor(2, 2).requires_grad_()
    convert = rs.Convert(torch.float16, torch.tensor([2, 3]), 1, axis=1)
    rs.rearrange(x, "a b -> b a", convert=convert).sum().backward()
    assert x.grad.tolist() == [[2, 3], [2, 3]]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rs.copy(x, out=torch.zeros(1, 2)),
        lambda x: rs.copy(torch.zeros(1, 2), out=x),
        lambda x: rs.copy(x, convert=rs.Convert("uint8")),
        lambda x: rs.Convert("float32", scale=x[0]),
        lambda x: rs.Convert("float32", bias=x[0]),
        lambda x: rs.space_to_batch(torch.zeros(1, 1), [1], [(1, 0)], x[0, 0]),
    ],
)
def test_no_gradient_is_lost_silently(call):
    with pytest.raises(rs.Error):
        call(tensor(1, 2).requires_grad_())


def test_compile_in_one_graph():
    def program(x, indices):
        y = rs.depth_to_space(x, 2, "NCHW", "CRD", convert=rs.Convert("float32", 2))
        y = rs.rearrange(rs.flip(y, -1), "b c (h p) w -> b (c h) p w", p=2)
        return rs.flatten(rs.flip(y, -1), 1), rs.sparse_reshape(indices, (2, 3, 6), (9, -1))

    compiled = torch.compile(program, fullgraph=True, backend="aot_eager")
    x = tensor(*DEEP).requires_grad_()
    y, (moved, shape) = compiled(x, torch.tensor([[1, 2, 3]]))
    y.sum().backward()
    assert y.tolist() == [[2 * value for value in CRD]]
    assert x.grad.unique().tolist() == [2]
    assert (moved.tolist(), shape) == ([[8, 1]], (9, 4))


def test_sparse_tensors():
    x = torch.sparse_coo_tensor([[1, 0, 1], [4, 1, 4]], [5.0, 6, 7], (2, 6), check_invariants=True)
    y = rs.rearrange(x, "a (b c) -> c (a b)", c=3)
    assert (y.layout, y.shape) == (torch.sparse_coo, (3, 4))
    assert y._indices().tolist() == [[1, 1, 1], [3, 0, 3]]
    assert shares_memory(y._values(), x._values())
    y = rs.reshape(x.coalesce(), (4, 3), copy=True)
    assert (y.indices().tolist(), y.values().tolist()) == ([[0, 3], [1, 1]], [6, 12])


def test_sparse_indices():
    out = torch.zeros(1, 2, dtype=torch.int64)
    moved, shape = rs.sparse_rearrange(
        torch.tensor([[1, 4]]), torch.Size([2, 6]), "a (b c) -> c (a b)", c=3, out=out
    )
    assert moved is out
    assert (out.tolist(), shape) == ([[1, 3]], (3, 4))


def network():
    return nn.Sequential(
        PixelShuffle(2),
        Rearrange("b c h (w q) -> b c w (h q)", q=2),
        PixelUnshuffle(2),
        Rearrange("b c h w -> b (c h w)"),
    )


def check_network(model):
    assert model(tensor(*DEEP)).tolist() == [[0, 4, 2, 6, 1, 5, 3, 7, 8, 12, 10, 14, 9, 13, 11, 15]]


def test_modules():
    assert {"PixelShuffle", "PixelUnshuffle", "Rearrange"} <= set(restride.torch.__all__)
    shuffle, unshuffle = PixelShuffle(upscale_factor=2), PixelUnshuffle(downscale_factor=2)
    assert isinstance(shuffle, nn.PixelShuffle)
    assert isinstance(unshuffle, nn.PixelUnshuffle)
    assert shuffle.upscale_factor == unshuffle.downscale_factor == 2
    assert shuffle(input=tensor(*DEEP)).flatten().tolist() == CRD
    assert unshuffle(input=tensor(*WIDE)).flatten().tolist() == CRD

    layer = Rearrange(pattern="(out b) -> b out", out=2)
    assert (layer.pattern, layer.axes_lengths) == ("(out b) -> b out", {"out": 2})
    assert layer(input=tensor(6)).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert layer(tensor(6)).is_contiguous()
    assert not network().state_dict()
    check_network(network())


@pytest.mark.parametrize("kind", [PixelShuffle, PixelUnshuffle])
def test_channels_last_stays(kind):
    x = tensor(2, 8, 4, 4)
    y = kind(2)(x.contiguous(memory_format=torch.channels_last))
    assert y.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(y, getattr(nn, kind.__name__)(2)(x))


def test_modules_are_copied_and_pickled():
    check_network(copy.deepcopy(network()))
    check_network(pickle.loads(pickle.dumps(network())))


@pytest.mark.filterwarnings("ignore")
def test_script():
    saved = io.BytesIO()
    torch.jit.save(torch.jit.script(network()), saved)
    saved.seek(0)
    check_network(torch.jit.load(saved))


@pytest.mark.filterwarnings("ignore")
def test_traced_and_exported_modules_run_without_restride():
    traced = torch.jit.trace(network(), tensor(*DEEP) * 0)
    check_network(traced)
    assert "restride::" not in str(traced.inlined_graph)
    exported = torch.export.export(network(), (tensor(*DEEP) * 0,))
    check_network(exported.module())
    assert not any("restride" in str(node.target) for node in exported.graph.nodes)


@pytest.mark.filterwarnings("ignore")
def test_modules_that_the_release_pickled():
    model = torch.load(FILES / "modules.pt", weights_only=False)
    assert [type(layer) for layer in model] == [type(layer) for layer in network()]
    check_network(model)
    check_network(torch.jit.script(model))


@pytest.mark.filterwarnings("ignore")
def test_modules_that_the_release_scripted():
    check_network(torch.jit.load(FILES / "scripted.pt"))
