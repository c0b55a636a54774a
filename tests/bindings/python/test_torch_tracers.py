"""Under PyTorch's tracers, exporters and transforms, a call becomes PyTorch's own ops."""

import pickle

import pytest
import torch
from torch import distributed, nn
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
from torch_cases import CASES, assert_equal, sample, shares_memory

import restride as rs

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::FutureWarning", "ignore:torch.tensor results"
)
LARGER = (4, 8, 10, 14)
READ_ONLY = ("broadcast_to as a view", "windows as a view")


class EveryOp(nn.Module):
    def forward(self, x):
        return tuple([ours(x) for ours, _ in CASES.values()])


def exported(strict):
    sizes = ({2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC},)
    traced_on = (sample((4, 8, 6, 8)),)
    return torch.export.export(EveryOp(), traced_on, dynamic_shapes=sizes, strict=strict).module()


TRACERS = {
    "jit.trace": lambda: torch.jit.trace(EveryOp(), sample()),
    "export": lambda: exported(strict=False),
    "strict export": lambda: exported(strict=True),
}


def assert_promises(results, x):
    """Each has the values, the strides and the sharing that an eager call gives."""
    for (name, (ours, reference)), y in zip(CASES.items(), results, strict=True):
        torch.testing.assert_close(y, reference(x), rtol=0, atol=0, msg=name)
        assert shares_memory(y, x) == name.endswith("as a view"), name
        if name not in ("flip", "slice"):
            assert strides_in_use(y) == strides_in_use(ours(x)), name


def strides_in_use(x):
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_serves_other_sizes_without_restride(tracer):
    traced = TRACERS[tracer]()
    graph = str(getattr(traced, "inlined_graph", traced.graph))
    assert "restride::" not in graph
    assert "ops.restride" not in graph
    x = sample(LARGER)
    assert_promises(traced(x), x)


def test_a_copy_stays_one_where_other_sizes_would_allow_a_view():
    traced = torch.jit.trace(lambda x: rs.channel_shuffle(x, 2), sample())
    x = sample((1, 2, 1, 1))
    assert not shares_memory(traced(x), x)


def test_under_fx_a_call_is_one_node():
    def layers(x):
        y = rs.rearrange([x, x], "n b c h w -> b (n c) h w", convert=rs.Convert("float16", 2))
        return rs.pad(y, {1: 1}, "edge")

    traced = torch.fx.symbolic_trace(layers)
    assert [node.op for node in traced.graph.nodes if "apply" in node.name] == ["call_function"] * 2
    assert_equal(pickle.loads(pickle.dumps(traced))(sample()), layers(sample()))


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def test_fx_takes_every_op():
    # This one unpacks a shape, which fx cannot trace.
    for name, (ours, reference) in CASES.items():
        if name != "broadcast_to as a view":
            x = sample()
            y = torch.fx.symbolic_trace(Calling(ours))(x)
            assert_equal(y, reference(x))
            assert shares_memory(y, x) == name.endswith("as a view")


@pytest.mark.filterwarnings("error")
def test_vmap_keeps_the_promises_without_a_warning():
    x = sample((1, *LARGER))
    assert_promises([y[0] for y in torch.func.vmap(EveryOp())(x)], x[0])


def test_vmap_over_an_empty_batch():
    results = torch.func.vmap(EveryOp())(sample((0, *LARGER)))
    assert [y.shape for y in results] == [(0, *y.shape) for y in EveryOp()(sample(LARGER))]


@pytest.mark.parametrize("name", [name for name in CASES if name not in READ_ONLY])
def test_under_functionalize_a_write_reaches_the_input_only_through_a_view(name):
    def write(x):
        CASES[name][0](x).zero_()

    x, expected = sample(), sample()
    torch.func.functionalize(write)(x)
    write(expected)
    assert_equal(x, expected)
    assert torch.equal(x, sample()) != name.endswith("as a view")


class Subclass(torch.Tensor):
    pass


def test_a_subclass_comes_back():
    x = sample().as_subclass(Subclass)
    results = EveryOp()(x)
    assert {type(y) for y in results} == {Subclass}
    assert_promises(results, x)


def test_a_device_without_a_back_end():
    for y, expected in zip(EveryOp()(sample().to("meta")), EveryOp()(sample()), strict=True):
        assert (y.shape, y.dtype, y.device.type) == (expected.shape, expected.dtype, "meta")


def test_distributed_tensors():
    distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
    try:
        x = distribute_tensor(sample(), init_device_mesh("cpu", (1,)), [Shard(0)])
        assert_equal([y.full_tensor() for y in EveryOp()(x)], EveryOp()(sample()))
    finally:
        distributed.destroy_process_group()


@pytest.mark.parametrize("transform", [torch.func.vmap, torch.func.functionalize])
def test_out_and_copy_keep_their_meaning(transform):
    x = sample()
    filled = transform(lambda x: rs.roll(x, 1, -1, out=torch.empty_like(x)))(x)
    assert_equal(filled, x.roll(1, -1))
    for message, call in {
        "has to move": lambda x: rs.reshape(x.mT, -1, copy=False),
        "neither out nor convert": lambda x: rs.flatten(x, out=x, copy=False),
        "out must have shape": lambda x: rs.copy(x, out=x[1:]),
        "out has dtype": lambda x: rs.copy(x, out=x.double()),
    }.items():
        with pytest.raises(rs.Error, match=message):
            transform(call)(x)
