"""Runs a model with the plugin, and tells which nodes it took."""

import json
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx_models import PROVIDER, with_plugin


def parse(text, opset=21):
    header = f'<ir_version: 10, opset_import: ["" : {opset}]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def session_for(model, options=None, **settings):
    return ort.InferenceSession(model, with_plugin(options or ort.SessionOptions(), **settings))


def profile(model, feeds, options):
    """The outputs for each feed, and each node that ran, with its provider."""
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = ort.InferenceSession(model, options)
        outputs = [session.run(None, feed) for feed in feeds]
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = {e["name"]: e["args"] for e in events if e["name"].endswith("_kernel_time")}
    return outputs, [(node["op_name"], node["provider"]) for node in nodes.values()]


def assert_same(actual, expected, story=""):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), story
    assert actual.tobytes() == expected.tobytes(), story


def run(model, feeds, **settings):
    """The outputs, the plugin's nodes and the others. A fused node is listed as "group"."""
    outputs, nodes = profile(model, feeds, with_plugin(ort.SessionOptions(), **settings))
    ours = ["group" if PROVIDER in name else name for name, who in nodes if who == PROVIDER]
    return outputs, ours, [name for name, who in nodes if who != PROVIDER]


def compare(model, *feeds, **settings):
    """Checks the outputs against the runtime's own, and returns both lists of nodes."""
    expected, _ = profile(model, feeds, ort.SessionOptions())
    outputs, ours, others = run(model, feeds, **settings)
    for actual, wanted in zip(outputs, expected, strict=True):
        for pair in zip(actual, wanted, strict=True):
            assert_same(*pair)
    return ours, others


def floats(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)
