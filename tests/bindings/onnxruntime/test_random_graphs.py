"""Seeded graphs of moves amid arithmetic give the same bits with the plugin as without."""

import os
from typing import NamedTuple

import numpy as np
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper, printer
from sessions import assert_same, floats, session_for

GRAPHS = int(os.environ.get("RESTRIDE_EXAMPLES", 300))
SHAPE = (2, 16, 8, 4)


class Value(NamedTuple):
    name: str
    shape: tuple
    dtype: type


class Graph:
    """A step adds nodes that read x, and returns no value if x does not suit it."""

    def __init__(self, seed, dtype):
        self.random, self.nodes, self.constants = np.random.default_rng(seed), [], []
        self.values = [Value("x", SHAPE, dtype)]
        for _ in range(self.random.integers(2, 8)):
            x = self.values[-1] if self.random.random() < 0.8 else self.pick(self.values)
            step = self.pick(self.pick([MOVES, ARITHMETIC]))
            if y := step(self, x):
                self.values.append(y)

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def add(self, operator, x, *others, shape=None, dtype=None, **attributes):
        y = Value(f"v{len(self.nodes)}", tuple(shape or x.shape), dtype or x.dtype)
        inputs = [a.name if isinstance(a, Value) else self.constant(a) for a in (x, *others)]
        self.nodes.append(helper.make_node(operator, inputs, [y.name], **attributes))
        return y

    def constant(self, numbers):
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(numbers), name))
        return name

    def weights(self, x, *shape):
        return (self.random.standard_normal(shape) / 3).astype(x.dtype)

    def model(self):
        def described(value, shape=None):
            code = helper.np_dtype_to_tensor_dtype(np.dtype(value.dtype))
            return helper.make_tensor_value_info(value.name, code, shape)

        read = {name for node in self.nodes for name in node.input}
        outputs = [y for y in self.values if y.name not in read or self.random.random() < 0.1]
        x = described(self.values[0], self.pick([SHAPE, ["n", *SHAPE[1:]]]))
        graph = helper.make_graph(self.nodes, "g", [x], map(described, outputs), self.constants)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])

    def depth_to_space(self, x):
        n, c, h, w = x.shape
        shape, mode = (n, c // 4, 2 * h, 2 * w), self.pick(["DCR", "CRD"])
        return c % 4 == 0 and self.add("DepthToSpace", x, shape=shape, blocksize=2, mode=mode)

    def space_to_depth(self, x):
        n, c, h, w = x.shape
        shape = (n, 4 * c, h // 2, w // 2)
        return h % 2 == w % 2 == 0 and self.add("SpaceToDepth", x, shape=shape, blocksize=2)

    def transpose(self, x):
        usual = [(0, 2, 3, 1), (0, 3, 1, 2), (0, 1, 3, 2), (0, 2, 1, 3)]
        perm = self.pick([*usual, self.random.permutation(4).tolist()])
        return self.add("Transpose", x, shape=[x.shape[axis] for axis in perm], perm=perm)

    def reshape(self, x):
        shape = self.random.permutation(x.shape).tolist()
        return self.add("Reshape", x, shape, shape=shape)

    def shuffle(self, x):
        return self.reshape(self.transpose(self.reshape(x)))

    def roll(self, x):
        axis = self.pick(range(4))
        parts = [self.add("Slice", x, [a], [b], [axis]) for a, b in ((1, 9999), (0, 1))]
        return self.add("Concat", *parts, axis=axis)

    def unary(self, x):
        names = ["Sigmoid", "Tanh", "Relu", "Neg", "Sign", "Softmax", "Identity"]
        return self.add(self.pick(names), x)

    def round(self, x):
        return self.add("Round", self.add("Sigmoid", self.add("Mul", x, x.dtype(0.001))))

    def binary(self, x):
        alike = [y for y in self.values if y[1:] == x[1:]]
        other = self.pick([*alike, self.weights(x), self.weights(x, x.shape[-1])])
        return self.add(self.pick(["Add", "Mul", "Max"]), x, other)

    def normalise(self, x):
        return self.add("LayerNormalization", x, self.weights(x, x.shape[-1]))

    def convolve(self, x):
        n, c, h, w = x.shape
        kernel = self.weights(x, 16, c, 3, 3)
        return self.add("Conv", x, kernel, shape=(n, 16, h, w), pads=[1] * 4)

    def pool(self, x):
        operator = self.pick(["MaxPool", "AveragePool"])
        return self.add(operator, x, kernel_shape=[3, 3], pads=[1] * 4)

    def multiply(self, x):
        if x.dtype is np.float16:  # The runtime alone crashes after some Transposes.
            return None
        return self.add("MatMul", x, self.weights(x, x.shape[-1], x.shape[-1]))

    def cast(self, x):
        dtype = np.float16 if x.dtype is np.float32 else np.float32
        return self.add("Cast", x, dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def quantize(self, x):
        if x.dtype is np.float16:  # The runtime alone fails on some such graphs.
            return None
        scale, zero = x.dtype(self.pick([0.03, 0.05])), np.uint8(128)
        return self.add("DequantizeLinear", self.add("QuantizeLinear", x, scale, zero), scale, zero)


MOVES = [Graph.depth_to_space, Graph.space_to_depth, Graph.transpose, Graph.transpose]
MOVES += [Graph.reshape, Graph.shuffle, Graph.roll]
ARITHMETIC = [Graph.unary, Graph.unary, Graph.binary, Graph.normalise, Graph.convolve, Graph.pool]
ARITHMETIC += [Graph.multiply, Graph.cast, Graph.quantize, Graph.normalise, Graph.round]


def quiet():
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return options


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_the_outputs_stay_the_same(dtype):
    feed = {"x": floats(*SHAPE, dtype=dtype)}
    for seed in range(GRAPHS):
        model = Graph(seed, dtype).model()
        expected = ort.InferenceSession(model.SerializeToString(), quiet()).run(None, feed)
        actual = session_for(model.SerializeToString(), quiet(), min_bytes="0").run(None, feed)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, f"seed {seed}: {printer.to_text(model.graph)}")
