"""Models from both of PyTorch's ONNX exporters, run by ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
import torch
from chains import chains, numbers
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st
from support import assert_same, shapes
from torch_cases import CASES, sample

import restride as rs

pytestmark = pytest.mark.filterwarnings("ignore")
both_exporters = pytest.mark.parametrize("dynamo", [False, True])


class Calling(torch.nn.Module):
    def __init__(self, functions):
        super().__init__()
        self.functions = functions

    def forward(self, x):
        return tuple([function(x) for function in self.functions])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """Gives a function from an array to what each of `functions` makes of it."""
    path = str(tmp_path_factory.mktemp("onnx") / "model.onnx")

    def export(functions, example, dynamo, free_axes=()):
        if dynamo:
            sizes = dict.fromkeys(free_axes, torch.export.Dim.AUTO)
            options = {"dynamic_shapes": (sizes,), "verbose": False}
        else:
            options = {"dynamic_axes": {"x": list(free_axes)}}
        model, inputs = Calling(functions).eval(), (torch.as_tensor(example),)
        torch.onnx.export(model, inputs, path, input_names=["x"], dynamo=dynamo, **options)
        session = onnxruntime.InferenceSession(path)
        return lambda x: session.run(None, {"x": x})

    return export


@both_exporters
def test_every_op_serves_other_sizes(dynamo, export):
    model = export([ours for ours, _ in CASES.values()], sample((4, 8, 6, 8)), dynamo, (2, 3))
    x = sample((4, 8, 10, 14))
    for (name, (_, reference)), y in zip(CASES.items(), model(x.numpy()), strict=True):
        torch.testing.assert_close(torch.from_numpy(y), reference(x), rtol=0, atol=0, msg=name)


@both_exporters
@pytest.mark.parametrize(("free_axes", "size"), [((), 3), ((0,), 2), ((0,), 7)])
def test_rolls_by_any_shift(dynamo, free_axes, size, export):
    shifts = range(-7, 8)
    rolls = [lambda x, shift=shift: rs.roll(x, shift, 0) for shift in shifts]
    x = np.arange(size, dtype="float32")
    results = export(rolls, torch.zeros(3), dynamo, free_axes)(x)
    for shift, y in zip(shifts, results, strict=True):
        assert_same(y, np.roll(x, shift))


@both_exporters
def test_two_slices_of_an_odd_axis(dynamo, export):
    x = np.arange(5, dtype="float32")
    halves = [lambda x: rs.slice(x, 0, 0, 2), lambda x: rs.slice(x, 0, 2, 5)]
    assert [y.tolist() for y in export(halves, x, dynamo)(x)] == [[0, 1], [2, 3, 4]]


def test_the_older_exporter_gets_no_empty_reshape(export):
    with pytest.raises(rs.Error, match="size of 0"):
        export([lambda x: rs.reshape(x, (0, 3))], torch.zeros(3, 0), dynamo=False)


@both_exporters
# Shrinking would take a second for each try.
@settings(max_examples=max(settings.default.max_examples // 20, 2), phases=[Phase.generate])
@given(shape=shapes(min_rank=1, min_side=1), is_free=st.booleans(), data=st.data())
def test_chains(dynamo, export, shape, is_free, data):
    x = numbers(shape, "float32")
    drawn = [data.draw(chains(x, least_elements=1)) for _ in range(6)]
    try:
        model = export([chain for chain, _ in drawn], x, dynamo, range(x.ndim) if is_free else ())
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented as error:
        assume("Pad" not in str(error))  # The runtime has none for int16.
        raise
    for (_, expected), y in zip(drawn, model(x), strict=True):
        assert_same(y, expected)
