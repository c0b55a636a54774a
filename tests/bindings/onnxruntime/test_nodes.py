"""Single nodes and small graphs: what is taken, what is left, and what goes wrong."""

import importlib
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx.backend.test.case import node as node_cases
from onnx_models import with_plugin
from sessions import assert_same, compare, floats, parse, run, session_for

KERNELS = ["DepthToSpace", "SpaceToDepth", "Transpose"]
for operator in [*KERNELS, "Reshape", "Slice"]:  # Importing its module registers the cases.
    importlib.import_module(f"{node_cases.__name__}.{operator.lower()}")
CASES = node_cases._NodeTestCases
SHUFFLE = parse("g (float[n,c,h,w] x) => (float[] y) { y = DepthToSpace<blocksize=2>(x) }")
UNSHUFFLE = parse("""g (float[n,c,h,w] x, int64[6] split) => (float[] y)
    <int64[4] merge = {0, -1, 2, 3}> {
    a = Reshape(x, split)
    b = Transpose<perm=[0,1,3,5,2,4]>(a)
    y = Reshape(b, merge) }""")


def test_every_case_was_found():
    assert len(CASES) == 29


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_onnx_node_case(case):
    """Reshape and Slice are taken only in a group, so each gets a Transpose on both sides."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    (node,), ((inputs, (expected,)),) = model.graph.node, case.data_sets
    operator = node.op_type
    if operator not in KERNELS:
        surround(model)
        inputs = [np.ascontiguousarray(inputs[0].T), *inputs[1:]]
    model.ir_version = 10
    feed = {value.name: x for value, x in zip(model.graph.input, inputs, strict=True)}
    ((actual,),), ours, others = run(model.SerializeToString(), [feed], min_bytes="0")
    assert (ours, others) == ([operator if operator in KERNELS else "group"], [])
    assert_same(actual if operator in KERNELS else actual.T, expected)


def surround(model):
    graph = model.graph
    (node,) = graph.node
    first, last = node.input[0], node.output[0]
    node.input[0], node.output[0] = "turned", "moved"
    graph.node.insert(0, onnx.helper.make_node("Transpose", [first], ["turned"]))
    graph.node.append(onnx.helper.make_node("Transpose", ["moved"], [last]))
    for value in graph.input[0], graph.output[0]:
        value.type.tensor_type.ClearField("shape")


TYPES = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float16",
    "float",
    "double",
]


@pytest.mark.parametrize("opset", [9, 13, 21, 25])
@pytest.mark.parametrize("name", TYPES)
def test_every_type_and_opset(name, opset):
    model = parse(
        f"g ({name}[a,b,c] x) => ({name}[] y) {{ y = Transpose<perm=[2,0,1]>(x) }}", opset
    )
    x = (np.abs(floats(5, 6, 7)) * 2 // 1).astype({"float": "float32"}.get(name, name))
    assert compare(model, {"x": x}, {"x": x[:0]}) == (["Transpose"], [])


def test_slices_follow_the_runtime_at_every_edge():
    model = parse("""g (float[a,b] x, int64[1] start, int64[1] end, int64[1] step) => (float[] y)
        <int64[1] axis = {0}> {
        a = Slice(x, start, end, axis, step)
        b = Slice(x, end, start, , step)
        y = Concat<axis=0>(a, b) }""")
    places = [-(2**63), -9, -4, -1, 0, 2, 4, 9, 2**31 - 1, 2**63 - 1]
    feeds = [
        {"x": floats(4, 3), "start": [start], "end": [end], "step": [step]}
        for start in places
        for end in places
        for step in (1, 3, -1, -2)
    ]
    assert compare(model, *feeds) == (["group"], [])


LEFT_ALONE = {
    "small": "g (float[8,8] x) => (float[] y) { y = Transpose(x) }",
    "strings": "g (string[a,b] x) => (string[] y) { y = Transpose(x) }",
    "a plain Concat": "g (float[a,b] x) => (float[] y) { y = Concat<axis=1>(x, x) }",
    "a Slice and a Reshape": """g (float[a,b] x) => (float[] y)
        <int64[1] i = {1}, int64[1] j = {-1}> {
        s = Slice(x, i, j)
        y = Reshape(s, j) }""",
    "into a product": """g (float[a,b] x) => (float[] y) {
        t = Transpose(x)
        y = MatMul(x, t) }""",
    "around a convolution": """g (float[1,h,w,1] x) => (float[] y) <float[1,1,1,1] k = {2}> {
        a = Transpose<perm=[0,3,1,2]>(x)
        b = Conv(a, k)
        c = Relu(b)
        y = Transpose<perm=[0,2,3,1]>(c) }""",
    "quantized": """g (uint8[a,b] x) => (uint8[] y) <float s = {0.5}, uint8 z = {3}> {
        a = DequantizeLinear(x, s, z)
        b = Transpose(a)
        y = QuantizeLinear(b, s, z) }""",
    "between float16 nodes": """g (float16[1,4,h,w] x) => (float16[] y) {
        a = Exp(x)
        b = DepthToSpace<blocksize=2>(a)
        y = Sqrt(b) }""",
    "after float16 nodes": """g (float16[1,4,h,w] x) => (float16[] y) <float16 k = {5120}> {
        small = Mul(x, k)
        a = Sigmoid(small)
        b = Round(a)
        y = DepthToSpace<blocksize=2>(b) }""",
    "before float16 nodes": """g (float16[1,4,h,w] x) => (float16[] y) <float16[1] k = {15360}> {
        a = DepthToSpace<blocksize=2>(x)
        b = LayerNormalization(a, k)
        y = Tanh(b) }""",
    "off from between float16 nodes": """g (float16[1,4,h,w] x) => (float16[] y, float16[] z)
        <int64[4] same = {1, 4, -1, 3}> {
        a = Sin(x)
        b = Reshape(a, same)
        y = Sin(b)
        z = DepthToSpace<blocksize=2>(b) }""",
}


@pytest.mark.parametrize("text", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_what_would_not_gain_is_left_alone(text):
    model = parse(text)
    (x,) = ort.InferenceSession(model).get_inputs()
    dtype = {"tensor(float)": "float32", "tensor(string)": "str"}.get(x.type, x.type[7:-1])
    feed = {"x": np.abs(floats(*[n if isinstance(n, int) else 9 for n in x.shape])).astype(dtype)}
    if dtype == "str":
        assert run(model, [feed])[1] == []
    else:
        assert compare(model, feed)[0] == []


def test_a_group_ends_where_a_result_is_also_used_elsewhere():
    model = parse("""g (float[1,4,h,w] x) => (float[] y, float[] z) {
        a = DepthToSpace<blocksize=2>(x)
        b = Transpose<perm=[0,1,3,2]>(a)
        y = SpaceToDepth<blocksize=2>(b)
        z = Neg(a) }""")
    ours, others = compare(model, {"x": floats(1, 4, 5, 6)})
    assert (sorted(ours), others) == (["DepthToSpace", "group"], ["Neg"])


def test_nodes_in_a_branch_are_taken_one_by_one():
    def chain(x, y):
        return f"{y}1 = Reshape({x}, wide) {y}2 = Transpose({y}1) {y} = Reshape({y}2, flat)"

    model = parse(f"""g (float[a,b] x, bool turn) => (float[] y)
        <int64[1] flat = {{-1}}, int64[2] wide = {{2, -1}}> {{
        {chain("x", "m")}
        y = If(turn) <then_branch = g1 () => (float[] t) {{ {chain("m", "t")} }},
                      else_branch = g2 () => (float[] e) {{ {chain("x", "e")} }}> }}""")
    feeds = [{"x": floats(4, 3), "turn": np.array(turn)} for turn in (True, False)]
    assert set(compare(model, *feeds, min_bytes="0")[0]) == {"Transpose", "group"}


def test_a_chain_whose_result_is_unused_is_not_fused():
    model = parse("""g (float[a,b] x) => (float[] y) <int64[2] column = {-1, 1}> {
        a = Reshape(x, column)
        b = Transpose(a)
        unused = Reshape(b, column)
        y = Neg(x) }""")
    assert "group" not in compare(model, {"x": floats(4, 6)})[0]


def test_a_concat_passes_over_empty_inputs():
    model = parse("""g (float[a,b] x, float[c,d] z) => (float[] y)
        <int64[1] i = {0}, int64[1] j = {2}> {
        p = Slice(x, i, j)
        q = Slice(z, i, j)
        y = Concat<axis=0>(p, q) }""")
    pairs = [((0, 0), (4, 5)), ((4, 5), (0, 3)), ((3, 0), (1, 0))]
    assert compare(model, *({"x": floats(*x), "z": floats(*z)} for x, z in pairs))[0] == ["group"]


@pytest.mark.parametrize(
    ("model", "feed", "cause"),
    [
        (SHUFFLE, {"x": floats(1, 7, 2, 2)}, "7"),
        (UNSHUFFLE, {"x": floats(1, 3, 4, 7), "split": [1, 3, 2, 2, 3, 2]}, r"\[1, 3, 4, 7\]"),
        (UNSHUFFLE, {"x": floats(1, 3, 4, 6), "split": [1, 3, 2, 2, 0, 2]}, "the 0 in"),
    ],
)
def test_a_bad_shape_is_the_runtimes_error(model, feed, cause):
    session = session_for(model)
    for _ in range(2):
        with pytest.raises(ort.capi.onnxruntime_pybind11_state.Fail, match=f"restride: .*{cause}"):
            session.run(None, feed)
    assert session.run(None, feed | good_inputs(model))[0].size == 96


def good_inputs(model):
    return {"x": floats(1, 4, 4, 6)} | ({"split": [1, 4, 2, 2, 3, 2]} if model is UNSHUFFLE else {})


def test_a_bad_option_is_refused():
    options = with_plugin(ort.SessionOptions(), min_bytes="1k")
    with pytest.raises(Exception, match="min_bytes is '1k'"):
        ort.InferenceSession(SHUFFLE, options, enable_fallback=False)


@pytest.mark.parametrize("threads", [1, 3])
def test_many_callers_with_many_shapes(threads):
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    ours, theirs = session_for(SHUFFLE, options), ort.InferenceSession(SHUFFLE)

    def check(call):
        feed = {"x": floats(1, 12, 100 + call % 23, 150)}
        assert_same(ours.run(None, feed)[0], theirs.run(None, feed)[0])

    with ThreadPoolExecutor(4) as callers:
        list(callers.map(check, range(100)))


def run_program(code, plugin, folder):
    (folder / "build").symlink_to(Path(plugin).parent)
    (folder / "model.onnx").write_bytes(SHUFFLE)
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)


def test_the_example_in_the_docs(plugin, tmp_path):
    page = Path(__file__).resolve().parents[3] / "docs/onnxruntime.md"
    blocks = re.findall(r"^```py\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    assert len(blocks) == 2
    work = """
import os, numpy as np
assert session.get_providers()[0] == "RestrideExecutionProvider"
threads = len(os.listdir("/proc/self/task"))
session.run(None, {"x": np.ones((1, 12, 500, 500), np.float32)})
assert len(os.listdir("/proc/self/task")) == threads, "restride started threads of its own"
"""
    run_program(blocks[0] + work + blocks[1], plugin, tmp_path)
