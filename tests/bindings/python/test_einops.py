"""einops with restride registered, against einops without."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import einops
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from einops import _backends
from einops._torch_specific import TorchJitBackend
from einops.layers.torch import Rearrange
from hypothesis import given
from hypothesis import strategies as st
from support import arrays, assert_same, noise, patterns, run_python, shapes
from torch.fx.experimental.proxy_tensor import make_fx

import restride as rs
import restride.einops
from restride.einops import _numpy, _torch

SHUFFLE = "(c p q) h w -> c (h p) (w q)"
CLASSES = [_backends.NumpyBackend, _backends.TorchBackend, TorchJitBackend]
CALLS = {
    "rearrange": lambda x: einops.rearrange(x, SHUFFLE, p=2, q=2),
    "repeat": lambda x: einops.repeat(x, "c h w -> c h (w 3)"),
    "list": lambda x: einops.rearrange([x, x], "n c h w -> n c h w"),
    "pack": lambda x: einops.pack([x, x[0]], "* h w")[0],
}


@contextmanager
def registered(min_bytes=0):
    restride.einops.register(min_bytes=min_bytes)
    try:
        yield
    finally:
        restride.einops.unregister()


@pytest.fixture
def copies(monkeypatch):
    """Grows by one for each copy that restride makes."""
    made = []

    def count(module):
        def counted(*arguments, call=module.call):
            result = call(*arguments)
            made.extend([1] * (result is not NotImplemented))
            return result

        monkeypatch.setattr(module, "call", counted)

    count(_numpy)
    count(_torch)
    return made


def state():
    return [dict(vars(owner)) for owner in CLASSES]


def check_numpy(call, *xs):
    expected = call(*xs)
    with registered():
        actual = call(*xs)
    assert_same(actual, expected)
    assert (actual.strides, actual.flags.writeable) == (expected.strides, expected.flags.writeable)
    assert np.shares_memory(actual, xs[0]) == np.shares_memory(expected, xs[0])


def check_torch(call, *xs):
    def run():
        leaves = [torch.from_numpy(x).requires_grad_(x.dtype.kind == "f") for x in xs]
        y = call(*leaves)
        shares = y.untyped_storage().data_ptr() == leaves[0].untyped_storage().data_ptr()
        weights = torch.arange(y.numel()).reshape(y.shape).to(y.dtype)
        return shares, [y, *(torch.autograd.grad(y, leaves, weights) if y.requires_grad else ())]

    expected = run()
    with registered():
        actual = run()
    assert actual[0] == expected[0]
    for ours, theirs in zip(actual[1], expected[1], strict=True):
        assert ours.stride() == theirs.stride()
        assert_same(ours.detach().numpy(), theirs.detach().numpy())


def inputs(library, shape, dtypes=("uint8", "float32")):
    return arrays(shape, dtypes, (1, 1, 2, -1) if library is check_numpy else (1, 1, 2))


@pytest.mark.parametrize("check", [check_numpy, check_torch])
@given(data=st.data(), case=patterns(min_factors=1), extra=st.sampled_from(["", " 3", " (1 2)"]))
def test_results_views_and_gradients_are_unchanged(check, data, case, extra):
    shape, pattern, sizes = case
    check(lambda x: einops.repeat(x, pattern + extra, **sizes), data.draw(inputs(check, shape)))


@pytest.mark.parametrize("check", [check_numpy, check_torch])
@given(data=st.data(), shape=shapes(1, 4))
def test_joins_are_unchanged(check, data, shape):
    dtypes = data.draw(st.sampled_from([["float32"], ["uint8"], ["uint8", "int16"]]))
    xs = [data.draw(inputs(check, shape, dtypes)) for _ in range(2)]
    check(lambda *xs: einops.rearrange(list(xs), "n ... -> n ..."), *xs)
    axes = [f"a{axis}" for axis in range(len(shape))]
    axes[data.draw(st.integers(0, len(shape) - 1))] = "*"
    if 0 not in shape:
        check(lambda *xs: einops.pack(xs, " ".join(axes))[0], *xs)


@pytest.mark.parametrize("make", [np.ones, torch.ones])
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_only_large_copies_are_taken_over(call, make, copies):
    restride.einops.register()
    try:
        copies.clear()
        call(make((4, 8, 8)))
        assert not copies
        call(make((4, 1400, 1400)))
        assert len(copies) == 1
    finally:
        restride.einops.unregister()
    call(make((4, 1400, 1400)))
    assert len(copies) == 1


@pytest.mark.parametrize("make", [np.zeros, torch.zeros])
def test_a_write_through_a_view_reaches_the_input(make):
    x = make((4, 6, 8))
    with registered():
        einops.rearrange(x, "a (b c) d -> d (a b) c", b=2)[...] = 1
    assert x.sum() == 4 * 6 * 8


def test_other_arrays_are_left_to_einops(copies):
    x = noise((4, 3, 5), "int32")
    others = [jnp.asarray(x), np.ma.masked_less(x, 0), x.astype(object), x.astype(">i4")]
    others += [torch.ones(4, 3, 5, device="meta"), torch.ones(4, 3, 5, dtype=torch.cfloat).conj()]
    expected = [call(other) for other in others for call in CALLS.values()]
    with registered():
        actual = [call(other) for other in others for call in CALLS.values()]
    assert [(type(y), y.dtype) for y in actual] == [(type(y), y.dtype) for y in expected]
    assert not copies


@pytest.mark.parametrize("make", [np.ones, torch.ones])
@pytest.mark.parametrize(
    "call",
    [
        lambda make: einops.rearrange(make((5, 2, 2)), SHUFFLE, p=2, q=2),
        lambda make: einops.rearrange([make((2, 3)), make((3, 2))], "n a b -> (a b n)"),
        lambda make: einops.pack([make((2, 3)), make((3, 2))], "a *"),
        lambda make: einops.pack([make((2, 3)), None], "a *"),
    ],
)
def test_errors_are_unchanged(call, make):
    with pytest.raises(Exception, match=r".") as expected:
        call(make)
    with registered(), pytest.raises(expected.type, match=re.escape(str(expected.value))):
        call(make)


def test_second_gradients_and_transforms():
    x = torch.rand(4, 2, 3, dtype=torch.float64, requires_grad=True)
    with registered():
        for call in CALLS.values():
            assert torch.autograd.gradgradcheck(call, x, check_fwd_over_rev=True)
            assert torch.equal(torch.vmap(call)(x[None])[0], call(x))


@pytest.mark.parametrize("call", [*CALLS.values(), lambda x: rs.pixel_shuffle(x, 2)])
def test_no_gradient_stays_none(call):
    class Stop(torch.autograd.Function):
        forward = staticmethod(lambda ctx, y: y.sum())
        backward = staticmethod(lambda ctx, gradient: None)

    x = torch.rand(4, 2, 3, requires_grad=True)
    with registered():
        Stop.apply(call(x)).backward()
    assert x.grad is None


def test_transforms_are_traced_with_symbolic_sizes():
    def program(x):
        return Rearrange("a b -> (b a)")(x).sum() + einops.pack([x, x], "a *")[0].sum()

    def graph():
        return make_fx(torch.func.grad(program), tracing_mode="symbolic")(torch.ones(3, 4)).code

    expected = graph()
    with registered():
        assert graph() == expected


def test_a_result_can_be_frozen_and_thawed():
    with registered():
        y = CALLS["rearrange"](np.ones((4, 2, 3)))
    y.setflags(write=False)
    y.setflags(write=True)
    assert y.flags.writeable


@pytest.mark.parametrize("module", [None, ModuleType("torch")])
def test_a_pytorch_that_is_barred_or_half_imported_is_no_matter(module, copies, monkeypatch):
    with registered(), monkeypatch.context() as patch:
        copies.clear()
        patch.setitem(sys.modules, "torch", module)
        CALLS["rearrange"](np.ones((4, 2, 3)))
    assert len(copies) == 1


def test_layers_are_taken_over_and_can_be_scripted(copies):
    layer, x = Rearrange(SHUFFLE, p=2, q=2), torch.rand(8, 3, 5)
    expected = layer(x)
    with registered():
        assert torch.equal(layer(x), expected)
        assert len(copies) == 1
        assert torch.equal(torch.jit.script(layer)(x), expected)
    assert len(copies) == 1


def test_tracers_record_the_same_graphs():
    layer, x = Rearrange(SHUFFLE, p=2, q=2), torch.rand(8, 3, 5)

    def program(x):
        return [layer(x), *(call(x) for call in CALLS.values())]

    def graphs():
        found = []

        def keep(module, inputs):
            found.append([node.target for node in module.graph.nodes])
            return module

        torch._dynamo.reset()
        torch.compile(program, backend=keep, fullgraph=True)(x)
        torch.compile(lambda x: CALLS["rearrange"](x.numpy()), backend=keep)(x)
        traced = torch.jit.trace(lambda x: tuple(program(x)), x, check_trace=False)
        return found, [node.kind() for node in traced.graph.nodes()]

    expected = graphs()
    with registered():
        assert graphs() == expected


def test_unregister_restores_all():
    before = state()
    restride.einops.register()
    restride.einops.register()
    assert state() != before
    restride.einops.unregister()
    restride.einops.unregister()
    assert state() == before


@pytest.mark.parametrize(
    ("owner", "name", "changed", "cause"),
    [
        (_backends.TorchBackend, "concat", lambda self, xs, dim: 0, r"no TorchBackend.concat\("),
        (TorchJitBackend, "reshape", None, r"no TorchJitBackend.reshape\("),
        (_backends.NumpyBackend, "add_axes", lambda self, x, **_: x, "NumpyBackend.tile"),
        (_backends.NumpyBackend, "reshape", lambda self, x, shape: x.T.reshape(shape), "reshape"),
    ],
)
def test_a_changed_einops_is_refused_and_untouched(owner, name, changed, cause, monkeypatch):
    monkeypatch.setattr(owner, name, changed)
    before = state()
    with pytest.raises(rs.Error, match=f"cannot register with einops .*{cause}"):
        restride.einops.register()
    assert state() == before


def test_a_bad_threshold_is_refused():
    with pytest.raises(rs.Error, match="min_bytes must be a whole number from 0, but it is -1"):
        restride.einops.register(min_bytes=-1)


@pytest.mark.parametrize(
    "call",
    [
        "import einops; einops.rearrange(x, 'a b -> (b a)')",
        "from einops.layers.torch import Rearrange; Rearrange('a b -> (b a)')(x)",
    ],
)
def test_pytorch_may_be_imported_later(call):
    run_python(f"""
import sys, restride.einops
restride.einops.register(min_bytes=0)
assert "torch" not in sys.modules
import torch
from restride.einops import _torch
x, made, call = torch.ones(3, 4), [], _torch.call
_torch.call = lambda *args: made.append(1) or call(*args)
{call}
assert made == [1]
""")


def test_einops_own_tests_give_the_same_results(tmp_path):
    folder = Path(einops.__file__).parent / "tests"
    environment = os.environ | {"EINOPS_TEST_BACKENDS": "numpy,torch"}

    def start(setup):
        code = f"import sys, pytest, restride.einops; {setup}; pytest.main(sys.argv[1:])"
        options = ["-rA", "-q", "--tb=no", "-p", "no:cacheprovider", "--rootdir", folder, folder]
        command = [sys.executable, "-B", "-c", code, *options]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        )

    def outcomes(process):
        return re.findall(r"^(PASSED|FAILED|ERROR) (\S+)", process.communicate()[0], re.MULTILINE)

    setups = ["pass", "restride.einops.register()", "restride.einops.register(min_bytes=0)"]
    plain, *others = map(outcomes, [start(setup) for setup in setups])
    assert sum(outcome == "PASSED" for outcome, _ in plain) > 40
    assert others == [plain, plain]
