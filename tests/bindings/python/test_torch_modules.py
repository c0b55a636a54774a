import copy
import io

import einops
import pytest
import torch
from einops.layers.torch import Rearrange as EinopsRearrange
from hypothesis import given
from hypothesis import strategies as st
from support import run_python, shapes
from torch import nn
from torch_cases import assert_equal, assert_same_with_gradients, sample

from restride.torch import PixelShuffle, PixelUnshuffle, Rearrange

FORMATS = [torch.contiguous_format, torch.channels_last]


def upscaler(shuffle, unshuffle, rearrange):
    torch.manual_seed(0)
    return nn.Sequential(
        unshuffle(2),
        nn.Conv2d(12, 16, 3, padding=1),
        rearrange("b (g c) h w -> b (c g) h w", g=4),
        nn.Conv2d(16, 48, 3, padding=1),
        shuffle(4),
        nn.ReLU(inplace=True),
    )


def output_and_gradients(network, x):
    y = network(x)
    return y, torch.autograd.grad(y, [x, *network.parameters()], sample(y.shape))


@pytest.mark.parametrize("memory_format", FORMATS, ids=str)
@pytest.mark.parametrize("compiled", [False, True])
def test_a_super_resolution_network(compiled, memory_format):
    theirs = upscaler(nn.PixelShuffle, nn.PixelUnshuffle, EinopsRearrange)
    ours = upscaler(PixelShuffle, PixelUnshuffle, Rearrange)
    ours.load_state_dict(theirs.state_dict())
    assert repr(ours) == repr(theirs)
    x = sample((2, 3, 8, 12)).contiguous(memory_format=memory_format).requires_grad_()
    if compiled:
        torch.compiler.reset()
        ours = torch.compile(ours, fullgraph=True)
    # The convolutions may add in another order when their inputs lie differently.
    torch.testing.assert_close(output_and_gradients(ours, x), output_and_gradients(theirs, x))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("batch", [0, 3])
def test_vmap_and_then_an_op_in_place(batch):
    x = sample((batch, 2, 8, 2, 3))
    y = torch.func.vmap(nn.Sequential(PixelShuffle(2), nn.ReLU(inplace=True)))(x)
    assert y.shape == (batch, 2, 2, 4, 6)
    assert_equal(
        y.flatten(), einops.rearrange(x, "v b (c p q) h w -> (v b c h p w q)", p=2, q=2).relu()
    )


@pytest.mark.filterwarnings("ignore:.*quantiz")
def test_quantized_tensors():
    x = torch.quantize_per_tensor(sample(), 0.1, 3, torch.quint8)
    for layer in (PixelShuffle(2), PixelUnshuffle(2), Rearrange("b c h w -> b (h w) c")):
        assert_equal(layer(x).dequantize(), layer(x.dequantize()))


@given(shapes(4, 4, min_side=1), st.integers(1, 2), st.sampled_from(FORMATS), st.booleans())
def test_the_shuffles_choose_pytorchs_memory_format(shape, factor, memory_format, cropped):
    for ours, theirs, growth in [
        (PixelShuffle, nn.PixelShuffle, (1, factor**2, 1, 1)),
        (PixelUnshuffle, nn.PixelUnshuffle, (1, 1, factor, factor)),
    ]:
        n, c, h, w = (size * times for size, times in zip(shape, growth, strict=True))
        x = sample((n, c, h, w + cropped)).to(memory_format=memory_format)[..., :w]
        y, expected = ours(factor)(x), theirs(factor)(x)
        assert_equal(y, expected)
        for candidate in FORMATS:
            is_in = {t.is_contiguous(memory_format=candidate) for t in (y, expected)}
            assert len(is_in) == 1


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_the_shuffles_export_as_pytorchs_own():
    network, x = nn.Sequential(PixelShuffle(2), PixelUnshuffle(4)), sample()
    for exported in (
        torch.jit.script(network),
        torch.jit.trace(network, x),
        torch.fx.symbolic_trace(network),
        torch.export.export(network, (x,)).module(),
    ):
        assert_equal(exported(x), network(x))
        graph = str(getattr(exported, "inlined_graph", exported.graph))
        assert "pixel_unshuffle" in graph
        assert "restride::" not in graph
        assert "ops.restride" not in graph


@pytest.mark.filterwarnings("ignore:.*torch.jit", "ignore::torch.jit.TracerWarning")
def test_rearrange_exports_as_pytorchs_own_ops_for_any_batch():
    layer, x = Rearrange("b c (h p) w -> b (h w) (p c)", p=2), sample()
    batch = ({0: torch.export.Dim.DYNAMIC},)
    for exported in (
        torch.jit.trace(layer, x),
        torch.export.export(layer, (x,), dynamic_shapes=batch).module(),
    ):
        assert_equal(exported(x[:3]), layer(x[:3]))
        assert "restride::" not in str(exported.graph)
        assert "ops.restride" not in str(exported.graph)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_rearrange_can_be_scripted():
    network = nn.Sequential(
        Rearrange("b c h w -> b h w c"), Rearrange("b (h p) ... -> p b h ...", p=2)
    )
    x = sample(requires_grad=True)
    assert_same_with_gradients(torch.jit.script(network), network, x)


def test_modules_can_be_copied_and_saved():
    network, saved = upscaler(PixelShuffle, PixelUnshuffle, Rearrange), io.BytesIO()
    torch.save(network, saved)
    saved.seek(0)
    x = sample((1, 3, 4, 4))
    for twin in (copy.deepcopy(network), torch.load(saved, weights_only=False)):
        assert_equal(twin(x), network(x))


def test_forked_data_loader_workers():
    code = """
import restride as rs, torch
from torch.utils.data import DataLoader

rs.set_num_threads(2)
images = [torch.full((512, 512, 3), float(i)) + torch.arange(3) for i in range(8)]
def collate(batch):
    return rs.rearrange(torch.stack(batch), "b h w c -> b c h w")
collate(images)  # The pool's threads now exist, and a fork does not copy them.
loader = DataLoader(images, 2, num_workers=2, collate_fn=collate, multiprocessing_context="fork")
print(torch.equal(torch.cat(list(loader)), torch.stack(images).permute(0, 3, 1, 2)))
"""
    assert run_python(code, timeout=300).split() == ["True"]
