import pytest
import torch
from support import run_python
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._python_dispatch import TorchDispatchMode
from torch_cases import CASES, assert_equal, assert_same_with_gradients, sample, shares_memory

import restride as rs
import restride.torch

INDICES = torch.tensor([[0, 1, 0], [1, 2, 3]], dtype=torch.int32)
SPARSE = {
    "sparse_reshape": lambda i: rs.sparse_reshape(i, (2, 3, 6), (9, -1)),
    "sparse_rearrange": lambda i: rs.sparse_rearrange(i, (2, 3, 6), "a b (c d) -> d (b a c)", d=2),
}


@pytest.fixture(autouse=True)
def _fresh_compiler():
    torch.compiler.reset()


class Recorder(TorchDispatchMode):
    """Keeps the calls of restride's operators."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        if operator.namespace == "restride":
            self.calls.append((operator, arguments))
        return operator(*arguments, **(keywords or {}))


@pytest.mark.parametrize("name", CASES)
def test_one_graph_serves_every_size(name):
    ours, reference = CASES[name]
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(lambda x: ours(x), fullgraph=True, backend=counter)
    for height, width in [(10, 14), (12, 6), (6, 18)]:
        x = sample((4, 8, height, width), requires_grad=True)
        torch._dynamo.mark_dynamic(x, (2, 3))  # It is an error if an op then fixes these sizes.
        assert_same_with_gradients(compiled, reference, x)
        assert shares_memory(compiled(x), x) == name.endswith("as a view")
    assert counter.frame_count == 1


@pytest.mark.parametrize("dynamic", [False, True])
def test_every_op_in_one_graph(dynamic):
    def every_op(x):
        return [ours(x) for ours, _ in CASES.values()]

    compiled = torch.compile(every_op, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    with torch.inference_mode():
        assert_equal(compiled(sample()), every_op(sample()))


@pytest.mark.parametrize("name", SPARSE)
def test_sparse_indices(name):
    assert_equal(torch.compile(SPARSE[name], fullgraph=True)(INDICES), SPARSE[name](INDICES))


def test_out():
    out = torch.empty(4, 2, 8, 12)
    fill = torch.compile(lambda x: rs.pixel_shuffle(x, 2, out=out), fullgraph=True, backend="eager")
    assert fill(sample()) is out
    assert_equal(out, torch.pixel_shuffle(sample(), 2))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_warnings_do_not_break_the_graph(backend):
    def doubtful(x):
        kept = rs.copy(x, out=rs.flip(torch.zeros(8)))
        return rs.reorder_channels(kept, 2, 0, "CRD", "DCR")

    with pytest.warns(UserWarning, match="out is a copy|reorder_channels") as caught:
        y = torch.compile(doubtful, fullgraph=True, backend=backend)(torch.arange(8.0))
    assert {str(warning.message).split()[0] for warning in caught} >= {"out", "reorder_channels"}
    assert y.tolist() == [0, 2, 4, 6, 1, 3, 5, 7]


def test_a_size_that_does_not_divide_is_refused_when_the_graph_runs():
    compiled = torch.compile(
        lambda x: rs.pixel_unshuffle(x, 2), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    compiled(sample((3, 4, 6)))
    with pytest.raises(rs.Error, match="does not divide"):
        compiled(sample((3, 4, 7)))


def test_the_first_call_may_come_from_compiled_code():
    code = """
import restride as rs, torch
shuffle = torch.compile(lambda x: rs.pixel_shuffle(x, 2), fullgraph=True, backend="eager")
print(*shuffle(torch.zeros(4, 2, 3)).shape)
"""
    assert run_python(code).split() == ["1", "4", "6"]


def registered_operators():
    names = torch._C._dispatch_get_all_op_names()
    return sorted(
        name.removeprefix("restride::") for name in names if name.startswith("restride::")
    )


VIEW_ARGUMENTS = {
    "expand_dims_view": ([0, -1],),
    "flatten_view": (1, 2),
    "flip_view": ([1],),
    "permute_view": ([3, 0, 2, 1],),
    "rearrange_view": ("b (c p) h w -> b c (p h w)", ["p"], [2]),
    "reshape_view": ([8, -1],),
    "slice_view": (1, 1, None, 2),
    "squeeze_view": (None,),
}


@pytest.fixture(scope="module")
def calls():
    with Recorder() as recorder:
        for ours, _ in CASES.values():
            ours(sample())
        for call in SPARSE.values():
            call(INDICES)
    views = [
        (getattr(torch.ops.restride, name).default, (sample(), *arguments, True))
        for name, arguments in VIEW_ARGUMENTS.items()
    ]
    return {
        operator.overloadpacket.__name__: (operator, a) for operator, a in recorder.calls + views
    }


@pytest.mark.parametrize("name", registered_operators())
def test_opcheck(name, calls):
    operator, (x, *others) = calls[name]
    x = x.clone().requires_grad_(x.is_floating_point())
    assert set(torch.library.opcheck(operator, (x, *others)).values()) == {"SUCCESS"}
