import numpy as np
import pytest
import torch
from support import run_python
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.testing import CompileCounterWithBackend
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


@pytest.mark.parametrize("fullgraph", [False, True])
def test_a_later_size_that_does_not_divide_is_refused(fullgraph):
    compiled = torch.compile(
        lambda x: rs.pixel_unshuffle(x, 2), fullgraph=fullgraph, dynamic=True, backend="aot_eager"
    )
    compiled(sample((3, 4, 6)))
    with pytest.raises(rs.Error, match="does not divide"):
        compiled(sample((3, 4, 7)))


def traced_ops(function, x):
    graphs = []
    backend = aot_autograd(fw_compiler=lambda graph, inputs: graphs.append(graph) or graph)
    torch.compile(function, fullgraph=True, backend=backend)(x)
    return {str(node.target) for node in graphs[0].graph.nodes}


def test_the_compiler_gets_every_step_but_a_conversion():
    def ours_among(function):
        return {name for name in traced_ops(function, sample()) if "restride" in name}

    converting = ("convert", "quantize", "dequantize")
    assert not ours_among(lambda x: [CASES[name][0](x) for name in CASES if name not in converting])
    for name in converting:
        assert ours_among(CASES[name][0]) == {"restride.copy.default"}


def test_a_compiled_conversion_keeps_every_rounding():
    def widened(x):
        return rs.flip(rs.copy(x, convert=rs.Convert("bfloat16", 1 / 3, 0.1))).float()

    assert_equal(torch.compile(widened, fullgraph=True)(sample()), widened(sample()))


@pytest.mark.parametrize("name", ["pixel_shuffle", "convert", "pad"])
def test_a_compiled_gradient(name):
    ours, reference = (torch.func.grad(lambda x, f=f: f(x).square().sum()) for f in CASES[name])
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    assert_equal(compiled(sample()), reference(sample()))


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)
def test_a_batch_that_depends_on_data():
    def chosen(x, mask):
        x = x[mask]
        padded = rs.pad(rs.stack([x, x], 1), {2: 1}, "reflect")
        return rs.rearrange(rs.pixel_shuffle(x, 2), "b c h w -> (b h) w c"), rs.reshape(padded, -1)

    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(chosen, fullgraph=True, backend=counter)
    for mask in ([1, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]):
        mask = torch.tensor(mask, dtype=torch.bool)
        assert_equal(compiled(sample(), mask), chosen(sample(), mask))
    assert counter.frame_count == 1


def test_arguments_that_are_arrays():
    factor, margins = np.int64(2), np.array([[1, 0]])

    def shuffled(x):
        return rs.space_to_batch(rs.pixel_shuffle(x, factor), [3], margins, torch.tensor(7.0))

    assert_equal(torch.compile(shuffled, backend="aot_eager")(sample()), shuffled(sample()))


@pytest.mark.parametrize("dtype", [torch.complex64, torch.float8_e4m3fn])
def test_padding_of_dtypes_whose_values_are_bytes(dtype):
    pad = torch.compile(lambda x: rs.pad(x, (1, 0), value=3), fullgraph=True, backend="aot_eager")
    assert pad(torch.ones(2).to(dtype)).tolist() == [3, 1, 1]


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


OPERATOR_ARGUMENTS = {
    "check_out": ("copy",),
    "copy": (torch.float32, [2.0], [0.5], None),
    "rearrange_view": ("b (c p) h w -> b c (p h w)", ["p"], [2], True),
    "sparse_reshape": ([2, 3, 6], [9, -1], True),
    "sparse_rearrange": ([2, 3, 6], "a b (c d) -> d (b a c)", ["d"], [2], True),
}


@pytest.mark.parametrize("name", registered_operators())
def test_opcheck(name):
    x = INDICES if name in SPARSE else sample(requires_grad=name != "check_out")
    outcomes = torch.library.opcheck(
        getattr(torch.ops.restride, name).default, (x, *OPERATOR_ARGUMENTS[name])
    )
    assert set(outcomes.values()) == {"SUCCESS"}
