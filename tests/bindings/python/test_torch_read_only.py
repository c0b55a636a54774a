"""No write changes a tensor through its windows or broadcasts, and no flip of it is an `out`."""

import copy
import io

import numpy as np
import pytest
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch_cases import assert_equal, sample

import restride as rs

# Each gives the shape (3, 2) of an input of that shape.
FLIPS = {
    "flip": lambda t: rs.flip(t, 0),
    "slice": lambda t: rs.slice(t, 0, step=-1),
    "our view of a flip": lambda t: rs.permute(rs.flip(t.reshape(2, 3)), (1, 0)),
    "their view of a flip": lambda t: rs.flip(t)[None].detach()[0],
}
VIEWS = {
    "windows": lambda t: rs.windows(t.flatten()[:4], 2),
    "broadcast_to": lambda t: rs.broadcast_to(t[:1], (3, 2)),
    "our view": lambda t: rs.reshape(rs.windows(t, 1), (3, 2)),
    "their view": lambda t: rs.windows(t, 1).detach().unbind(-1)[0].T.T,
}
copied = rs.fuse(lambda x: x)


def assign(y):
    y[...] = 1


def increment(y):
    y += 1


OUTS = {
    "our out": lambda y: rs.copy(torch.ones(3, 2), out=y),
    "a fused out": lambda y: copied(torch.ones(3, 2), out=y),
    "an array's out": lambda y: rs.copy(np.ones((3, 2), "float32"), out=y),
}
WRITES = {
    **OUTS,
    "their out": lambda y: torch.add(torch.ones(3, 2), 1, out=y),
    "assignment": assign,
    "+=": increment,
    "method": lambda y: y.fill_(1),
    "function": lambda y: torch.clamp_(y, 1),
    "inplace": lambda y: functional.relu(y, inplace=True),
    "NumPy": lambda y: rs.copy(np.ones((3, 2), "float32"), out=y.numpy()),
    "data": lambda y: y.data.mul_(2),
    "init": nn.init.uniform_,
    "foreach": lambda y: torch._foreach_add_([torch.ones(3, 2), y], 1),
    "aten": lambda y: torch.ops.aten.add_.Tensor(y, 1),
    "**=": lambda y: y.__ipow__(2),
}


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(lambda x: function(x), backend=backend, **options)


def assert_refused(write, view, base, error=rs.Error):
    before = base.clone()
    with pytest.raises(error, match=r"read-only|overlaps itself"):
        write(view(base))
    assert_equal(base, before)


class Subclass(torch.Tensor):
    pass


@pytest.mark.parametrize("flip", FLIPS)
@pytest.mark.parametrize("out", OUTS)
@pytest.mark.parametrize("kind", [torch.Tensor, nn.Parameter, Subclass])
def test_a_flip_is_no_out(kind, out, flip):
    base = sample((3, 2))
    y = FLIPS[flip](nn.Parameter(base) if kind is nn.Parameter else base.as_subclass(kind))
    with torch.no_grad():
        assert_refused(OUTS[out], lambda _: y, base)
    OUTS[out](y.detach().clone().as_subclass(torch.Tensor))


@pytest.mark.parametrize("flip", FLIPS)
@pytest.mark.parametrize("out", ["our out", "a fused out"])
def test_a_flip_is_no_out_in_compiled_code(out, flip):
    base, writer = sample((3, 2)), compiled(lambda y: OUTS[out](y[:]))
    assert writer(FLIPS[flip](base).clone()).eq(1).all()  # This graph gets the next call too.
    assert_refused(writer, FLIPS[flip], base)
    both = compiled(lambda t: OUTS[out](FLIPS[flip](t)))
    assert_refused(both, lambda t: t, base, (rs.Error, RuntimeError))  # The compiler wraps it.


def test_inductor_keeps_the_check():
    writer = compiled(lambda y: rs.copy(torch.ones(2, 2), out=y[1:]), "inductor", fullgraph=True)
    assert writer(torch.zeros(3, 2)).eq(1).all()
    assert_refused(writer, FLIPS["flip"], sample((3, 2)))


@pytest.mark.parametrize("name", ["flip", "slice", "our view of a flip", "windows", "broadcast_to"])
def test_what_compiled_code_returns_is_no_out(name):
    view, base = compiled({**FLIPS, **VIEWS}[name], fullgraph=True), sample((3, 2))
    assert_refused(OUTS["our out"], view, base)
    assert_refused(compiled(OUTS["our out"]), view, base)


def test_a_view_of_a_flip_from_compiled_code_is_no_out():
    assert_refused(lambda y: OUTS["our out"](y[:]), compiled(FLIPS["flip"]), sample((3, 2)))


def test_a_flip_is_otherwise_a_plain_copy():
    base = torch.arange(3)
    flipped = rs.flip(base)
    assert type(flipped) is torch.Tensor
    assert compiled(torch.neg, fullgraph=True)(flipped).tolist() == [-2, -1, 0]
    assert (flipped.add_(1).tolist(), base.tolist()) == ([3, 2, 1], [0, 1, 2])


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
def test_a_write_is_refused(mode, write, view):
    with mode():
        assert_refused(WRITES[write], VIEWS[view], sample((3, 2)))


@pytest.mark.parametrize("write", ["our out", "assignment", "+="])
def test_compiled_code_that_is_given_one_cannot_write(write):
    writer = compiled(WRITES[write])
    writer(sample((3, 2)))
    assert_refused(writer, VIEWS["windows"], sample((3, 2)))


@pytest.mark.parametrize("transform", [torch.func.vmap, torch.func.functionalize])
@pytest.mark.parametrize("view", VIEWS)
def test_a_write_is_refused_under_a_transform(view, transform):
    write = transform(lambda t: VIEWS[view](t.reshape(3, 2)).add_(1))
    assert_refused(write, lambda t: t, sample((1, 3, 2)))


def reads(y):
    image = y[None, None]
    return [
        y.clone().add_(1),
        (y @ y.T).relu_(),
        y.double().mul_(2),
        torch.ones(3, 2).copy_(y),
        torch.cat([y, y]).zero_(),
        functional.conv2d(image, torch.ones(1, 1, 2, 2)),
        rs.copy(y).neg_(),
        rs.stack([y, y]),
        copied(y),
        y.max(0).values,
        functional.pad(y, (1, 1)),
        y.split(2)[0].norm(),
        1 - y**2,
    ]


@pytest.mark.parametrize("view", VIEWS)
def test_what_is_computed_from_one_is_plain(view):
    x = sample((3, 2))
    expected = reads(VIEWS[view](x).clone())
    for results in (
        reads(VIEWS[view](x)),
        compiled(reads)(VIEWS[view](x)),
        compiled(lambda t: reads(VIEWS[view](t)), fullgraph=True)(x),
    ):
        assert_equal(results, expected)
        assert {type(y) for y in results} == {torch.Tensor}


@pytest.mark.parametrize("alias", [copy.copy, lambda y: torch.einsum("ab->ba", y)])
def test_other_aliases_are_read_only_too(alias):
    assert_refused(increment, lambda t: alias(rs.windows(t, 2)), torch.zeros(3))


def test_the_base_stays_writable():
    base = torch.zeros(3)
    view = rs.windows(base, 1)[:, 0]
    for same in (view._base, base.type_as(view), torch.broadcast_tensors(view, base)[1]._base):
        assert same is base
    base += 1
    assert view.tolist() == [1, 1, 1]


def test_copies_are_plain_and_load_without_restride():
    view, saved = rs.broadcast_to(torch.arange(3), (3,)), io.BytesIO()
    torch.save([view, rs.flip(rs.flip(view))], saved)
    saved.seek(0)
    for twin in (*torch.load(saved, weights_only=True), copy.deepcopy(view)):
        assert rs.copy(twin + 1, out=twin).tolist() == [1, 2, 3]
    assert np.asarray(view, float).flags.writeable
    assert f"{view[2]:02}" == "02"
    assert view.to_sparse().to_dense().tolist() == [0, 1, 2]


def test_another_subclass_sees_the_call():
    assert type(rs.windows(torch.ones(2), 1) + torch.ones(2).as_subclass(Subclass)) is Subclass


def test_gradients_reach_one():
    leaf = rs.broadcast_to(torch.arange(3.0), (3,)).requires_grad_()
    leaf.square().sum().backward()
    assert leaf.grad.add_(1).tolist() == [1, 3, 5]
    jacobian = torch.func.jacrev(lambda t: rs.broadcast_to(t, (2,)))(torch.ones(1))
    assert jacobian.tolist() == [[1], [1]]


def test_a_tracer_follows_one():
    graph = make_fx(lambda t: rs.windows(t, 2)[1] * 2)(torch.zeros(3))
    assert graph(torch.arange(3.0)).tolist() == [2, 4]


def test_a_flip_is_no_out_under_vmap():
    write = torch.func.vmap(lambda t: rs.copy(t, out=rs.flip(t)))
    assert_refused(write, lambda t: t, sample((3, 2)))


def test_a_flip_of_a_batched_gradient_has_no_storage_to_mark():
    x = sample((2, 3)).double().requires_grad_()
    assert torch.autograd.gradcheck(rs.fuse(rs.flip), x, check_batched_grad=True)
