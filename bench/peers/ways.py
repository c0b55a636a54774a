"""Every way that each peer has of doing a Layout. A way returns its result, or None for `out`."""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from layout import Array, Layout

Ways = Iterator[Callable[[], Any]]


def threads() -> int:
    return int(os.environ["OMP_NUM_THREADS"])


def numpy(job: Layout) -> Ways:
    yield partial(np.copyto, job.out.reshape(job.view.shape), job.view)


def torch(job: Layout) -> Ways:
    import torch

    torch.set_num_threads(threads())
    dtype = np.int16 if job.x.dtype == np.uint16 else job.x.dtype
    x, out = (torch.from_numpy(array.view(dtype)) for array in (job.x, job.out))
    view = x.view(job.sides).permute(job.axes)
    yield partial(out.view(view.shape).copy_, view)
    yield view.contiguous
    if job.op.get("order") == "CRD":
        op = torch.pixel_shuffle if job.op["name"] == "depth_to_space" else torch.pixel_unshuffle
        if job.op["layout"] == "NCHW":
            yield partial(op, x, job.op["block"])
        else:
            yield lambda: op(x.movedim(3, 1), job.op["block"]).movedim(1, 3)


def onnx_node(kind: str, x: Array, out: Array, **attributes: Any) -> Ways:
    import onnxruntime
    from onnx import helper

    element = helper.np_dtype_to_tensor_dtype(x.dtype)
    graph = helper.make_graph(
        [helper.make_node(kind, ["x"], ["out"], **attributes)],
        kind,
        [helper.make_tensor_value_info("x", element, x.shape)],
        [helper.make_tensor_value_info("out", element, out.shape)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output("out", "cpu", 0, out.dtype, out.shape, out.ctypes.data)
    yield partial(session.run_with_iobinding, binding)


def onnxruntime(job: Layout) -> Ways:
    x, out = job.x.reshape(job.sides), job.out.reshape(job.view.shape)
    yield from onnx_node("Transpose", x, out, perm=job.axes)
    if job.op.get("layout") != "NCHW":
        return
    block, order = job.op["block"], job.op["order"]
    if job.op["name"] == "depth_to_space":
        yield from onnx_node("DepthToSpace", job.x, job.out, blocksize=block, mode=order)
    elif order == "DCR":
        yield from onnx_node("SpaceToDepth", job.x, job.out, blocksize=block)


def tensorflow(job: Layout) -> Ways:
    import tensorflow as tf

    yield partial(tf.transpose, tf.constant(job.x.reshape(job.sides)), job.axes)
    if (job.op.get("layout"), job.op.get("order")) == ("NHWC", "DCR"):
        yield partial(getattr(tf.nn, job.op["name"]), tf.constant(job.x), job.op["block"])


def xla(job: Layout) -> Ways:
    import jax

    x, view = jax.numpy.asarray(job.x.reshape(job.sides)), job.view
    transpose = jax.jit(partial(jax.numpy.transpose, axes=job.axes))
    yield lambda: transpose(x).block_until_ready()
    # Taking in a strided array is a transposition too, by other code.
    yield lambda: jax.device_put(view).block_until_ready()


def onednn_library() -> ctypes.CDLL:
    return ctypes.CDLL(os.path.join(sys.prefix, "lib", "libdnnl.so"))


def onednn(job: Layout) -> Ways:
    # Not every processor has its 16-bit reorders, so those elements go as pairs of bytes.
    x = job.view[..., None].view(np.float32 if job.x.itemsize == 4 else np.uint8)
    yield onednn_reorder(x, job.out.view(x.dtype).reshape(x.shape))


def onednn_reorder(
    x: Array, out: Array, scale_and_zero: tuple[float, int] | None = None
) -> Callable[[], Any]:
    library = onednn_library()
    cpu, in_order, source, destination, scales, zeros = 1, 1, 1, 17, 4096, 8192  # dnnl_types.h
    kinds = {"float32": 3, "int32": 4, "int8": 5, "uint8": 6}

    def create(function: str, *arguments: Any) -> ctypes.c_void_p:
        made = ctypes.c_void_p()
        if status := getattr(library, function)(ctypes.byref(made), *arguments):
            raise RuntimeError(f"{function} gave status {status}")
        return made

    def describe(array: Array) -> ctypes.c_void_p:
        dims = ctypes.c_int64 * 12
        steps = dims(*(stride // array.itemsize for stride in array.strides))
        arguments = array.ndim, dims(*array.shape), kinds[array.dtype.name], steps
        return create("dnnl_memory_desc_create_with_strides", *arguments)

    class Argument(ctypes.Structure):
        _fields_ = (("role", ctypes.c_int), ("memory", ctypes.c_void_p))

    arrays, attributes = {source: x, destination: out}, create("dnnl_primitive_attr_create")
    if scale_and_zero:
        library.dnnl_primitive_attr_set_scales_mask(attributes, destination, 0)
        library.dnnl_primitive_attr_set_zero_points_mask(attributes, destination, 0)
        arrays[scales | destination] = np.array(scale_and_zero[:1], np.float32)
        arrays[zeros | destination] = np.array(scale_and_zero[1:], np.int32)
    engine = create("dnnl_engine_create", cpu, ctypes.c_size_t(0))
    stream = create("dnnl_stream_create", engine, in_order)
    sides = describe(x), engine, describe(out), engine, attributes
    reorder = create("dnnl_primitive_create", create("dnnl_reorder_primitive_desc_create", *sides))
    arguments = (Argument * len(arrays))()
    for slot, (role, array) in zip(arguments, arrays.items(), strict=True):
        address = ctypes.c_void_p(array.ctypes.data)
        slot.role, slot.memory = (
            role,
            create("dnnl_memory_create", describe(array), engine, address),
        )

    def run() -> None:
        library.dnnl_primitive_execute(reorder, stream, len(arrays), arguments)
        library.dnnl_stream_wait(stream)

    return run


def opencv(job: Layout) -> Ways:
    import cv2

    cv2.setNumThreads(threads())
    if len(job.sides) != 2:
        return
    dtype = np.uint16 if job.x.dtype == np.float16 else job.x.dtype
    x, out = job.x.view(dtype).reshape(job.sides), job.out.view(dtype).reshape(job.view.shape)

    def into_out(function: Callable[..., Any], *arguments: Any) -> None:
        function(*arguments)

    if x.shape[1] <= 4:
        yield partial(into_out, cv2.split, x[None], list(out[:, None]))
    elif x.shape[0] <= 4:
        yield partial(into_out, cv2.merge, list(x[:, None]), out[None])
    else:
        yield partial(into_out, cv2.transpose, x, out)


WAYS: dict[str, Callable[[Layout], Ways]] = {
    "NumPy": numpy,
    "PyTorch": torch,
    "ONNX Runtime": onnxruntime,
    "TensorFlow": tensorflow,
    "XLA": xla,
    "oneDNN": onednn,
    "OpenCV": opencv,
}
