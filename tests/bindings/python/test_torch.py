"""PyTorch tensors in eager mode."""

import einops
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import NUMBERS, arrays, assert_same, patterns, reshapes, shapes
from torch.autograd import forward_ad
from torch_cases import CASES, assert_equal, assert_same_with_gradients, sample, shares_memory

import restride as rs

every_op = pytest.mark.parametrize("name", CASES)


def tensors(shape, dtypes=NUMBERS):
    return arrays(shape, dtypes, steps=(1, 1, 2)).map(torch.from_numpy)


@st.composite
def maybe_tracked(draw, shape):
    """A tensor for the direct way or, if it needs a gradient, for the way through autograd."""
    if draw(st.booleans()):
        return draw(tensors(shape))
    return draw(tensors(shape, ["float32"])).requires_grad_()


def assert_same_bits(actual, expected):
    assert actual.requires_grad == expected.requires_grad
    assert_same(actual.detach().numpy(), expected.detach().numpy())


@every_op
@pytest.mark.parametrize("requires_grad", [False, True])
def test_values_and_sharing(name, requires_grad):
    ours, reference = CASES[name]
    x = sample((5, 8, 4, 6), requires_grad=requires_grad)[1:]
    assert_equal(ours(x), reference(x))
    assert shares_memory(ours(x), x) == name.endswith("as a view")


@every_op
def test_gradients_of_both_orders(name):
    ours, reference = CASES[name]
    x = sample(requires_grad=True)
    assert_same_with_gradients(ours, reference, x)

    def gradient_of(op):
        return lambda x: torch.autograd.grad(op(x).square().sum(), x, create_graph=True)[0]

    assert_same_with_gradients(gradient_of(ours), gradient_of(reference), x)


@every_op
@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_forward_mode_and_transforms(name):
    x, tangent = sample(), sample().flip(0)

    def dual(op):
        with forward_ad.dual_level():
            return forward_ad.unpack_dual(op(forward_ad.make_dual(x, tangent))).tangent

    for transform in (
        dual,
        lambda op: torch.func.jvp(op, (x,), (tangent,)),
        lambda op: torch.func.grad(lambda a: op(a).square().sum())(x),
        lambda op: torch.func.vmap(op)(torch.stack([x, tangent])),
    ):
        assert_equal(*map(transform, CASES[name]))


@given(patterns(), st.data())
def test_rearrange(case, data):
    shape, pattern, sizes = case
    x = data.draw(maybe_tracked(shape))
    y, expected = rs.rearrange(x, pattern, **sizes), einops.rearrange(x, pattern, **sizes)
    assert_same_bits(y, expected)
    assert y.is_contiguous()
    if x.requires_grad:
        weights = sample(y.shape)
        assert_equal(torch.autograd.grad(y, x, weights), torch.autograd.grad(expected, x, weights))


@given(shapes(0, 2, min_side=1), shapes(3, 3, min_side=1), st.integers(1, 3), st.data())
def test_shuffles(batch, chw, factor, data):
    x = data.draw(maybe_tracked((*batch, chw[0] * factor**2, *chw[1:])))
    y = rs.pixel_shuffle(x, factor)
    assert_same_bits(y, torch.pixel_shuffle(x, factor))
    assert_same_bits(rs.pixel_unshuffle(y, factor), x)


@given(shapes(min_rank=1).flatmap(maybe_tracked), st.data())
def test_views(x, data):
    start, end = sorted(data.draw(st.integers(0, x.dim() - 1)) for _ in range(2))
    shape, cut = data.draw(reshapes(x.shape)), data.draw(st.slices(8))
    assert_same_bits(rs.flatten(x, start, end), x.flatten(start, end))
    assert_same_bits(rs.reshape(x, shape), x.reshape(shape))
    assert_same_bits(rs.flip(x), x.flip(list(range(x.dim()))))
    assert_same_bits(rs.squeeze(x), x.squeeze())
    sliced = rs.slice(x, 0, cut.start, cut.stop, cut.step or 1)
    assert_same(sliced.detach().numpy(), x.detach().numpy()[cut])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e5m2, torch.uint16, torch.cfloat])
def test_dtypes(dtype):
    y = rs.space_to_batch(torch.tensor([[1, 2, 3]]).to(dtype), [2], [(1, 0)], 4)
    assert (y.dtype, y.tolist()) == (dtype, [[4, 2], [1, 3]])


def test_lazy_bits():
    z = torch.tensor([[1 + 2j, 3 + 4j]])
    for op in (rs.copy, rs.flatten):
        assert op(z.conj()).flatten().tolist() == [1 - 2j, 3 - 4j]
        assert op(z.conj().imag).flatten().tolist() == [-2, -4]
    assert_equal(rs.copy(z, out=torch.empty_like(z).conj()).resolve_conj(), z)


def test_out_is_filled_and_autograd_is_told():
    weight, out = torch.ones(3, requires_grad=True), torch.zeros(6)[::2]
    loss = (weight * out).sum()
    assert rs.copy(torch.arange(3.0), out=out) is out
    assert out.tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def changing_calls():
    """Pairs of a call, and of what then changes its arguments."""
    pads, crops, block = [[1, 0]], np.array([[1, 0]]), [2, 1]
    size, axis = np.array(2), torch.tensor(1)
    convert = rs.Convert("float32", scale=2)
    return [
        (lambda x: rs.space_to_batch(x, [3], pads), lambda: pads[0].reverse()),
        (lambda x: rs.batch_to_space(x, [2], crops), lambda: np.copyto(crops, [[0, 1]])),
        (lambda x: rs.space_to_depth(x, block, "NCHW"), block.reverse),
        (lambda x: rs.rearrange(x, "b (c p) ... -> b p c ...", p=size), lambda: size.fill(4)),
        (lambda x: rs.channel_shuffle(x, 2, axis), lambda: axis.fill_(3)),
        (lambda x: rs.copy(x, convert=convert), lambda: setattr(convert, "scale", (5.0,))),
    ]


@pytest.mark.parametrize("case", range(len(changing_calls())))
@pytest.mark.parametrize("vjp", [torch.func.vjp, None])
def test_a_gradient_follows_the_arguments_as_they_were(case, vjp):
    def gradient(changes):
        call, change = changing_calls()[case]
        x = sample(requires_grad=True)
        y, pull = vjp(call, x) if vjp else (call(x), lambda w: torch.autograd.grad(y, x, w))
        if changes:
            change()
        return pull(sample(y.shape))

    assert_equal(gradient(changes=True), gradient(changes=False))


def test_modes_without_gradients():
    x = torch.nn.Parameter(sample())
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert_equal(rs.copy(x, out=torch.empty(x.shape)), x)
            assert rs.copy(x, convert=rs.Convert("int8")).dtype == torch.int8


def test_meta_tensors():
    y = rs.pixel_shuffle(torch.empty(4, 2, 3, device="meta"), 2)
    assert (y.shape, y.device.type) == ((1, 4, 6), "meta")


def test_a_gradient_is_never_dropped():
    plain, tracked = torch.ones(3), torch.ones(3, requires_grad=True)
    for call in (
        lambda: rs.copy(tracked, out=plain),
        lambda: rs.copy(plain, out=tracked),
        lambda: rs.copy(tracked, convert=rs.Convert("uint8")),
        lambda: rs.reshape(tracked, -1, convert=rs.Convert("uint8")),
        lambda: rs.Convert("float32", scale=tracked),
        lambda: rs.Convert("float32", bias=list(tracked)),
        lambda: rs.space_to_batch(plain[None], [1], [(1, 0)], tracked[0]),
        lambda: torch.func.jvp(lambda a: rs.copy(a, out=torch.ones(3)), (plain,), (plain,)),
        lambda: torch.func.jvp(
            lambda a: rs.copy(a, convert=rs.Convert("int8")), (plain,), (plain,)
        ),
    ):
        with pytest.raises(rs.Error, match="cannot carry a gradient"):
            call()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_both_ways_refuse_the_same(requires_grad):
    x = sample(requires_grad=requires_grad)
    for message, call in {
        "8 channels do not divide by 9": lambda: rs.pixel_shuffle(x, 3),
        "squeeze": lambda: rs.squeeze(x, 0),
        "copy": lambda: rs.reshape(x.mT, -1, copy=False),
        "rearrange.*copy": lambda: rs.rearrange(x, "b c h w -> b h w c", copy=False),
    }.items():
        with pytest.raises(rs.Error, match=message):
            call()


def test_other_refusals():
    with pytest.raises(rs.Error, match="packed"):
        rs.copy(torch.empty(2, dtype=torch.float4_e2m1fn_x2))
    with pytest.raises(rs.Error, match="out has dtype"):
        rs.copy(torch.empty(2, dtype=torch.float8_e5m2), out=torch.empty(2).to(torch.float8_e4m3fn))
    with pytest.raises(TypeError, match="out must be a dense tensor"):
        rs.copy(torch.zeros(2), out=torch.zeros(2).to_sparse())
    with pytest.raises(rs.Error, match=r"input 1 is a .*ndarray.*, but input 0 is a .*Tensor"):
        rs.stack([torch.zeros(2), np.zeros(2)])
    freed = torch.zeros(2)
    freed.untyped_storage().resize_(0)
    with pytest.raises(rs.Error, match="null pointer"):
        rs.copy(freed)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float8_e4m3fn, torch.float8_e5m2])
def test_convert_reads_other_floats_and_gives_their_gradients(dtype):
    x = torch.tensor([1.5, -3.0]).to(dtype).requires_grad_()
    y = rs.copy(x, convert=rs.Convert("float32", scale=2))
    y.sum().backward()
    assert y.tolist() == [3, -6]
    assert (x.grad.dtype, x.grad.tolist()) == (dtype, [2, 2])
    assert rs.space_to_batch(x.detach()[None], [1], [(1, 0)], 0.5).tolist() == [[0.5, 1.5, -3]]
