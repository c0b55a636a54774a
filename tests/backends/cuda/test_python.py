"""PyTorch's and CuPy's GPU tensors. `make test-cuda` runs these, on a machine with a GPU."""

import cupy
import numpy as np
import pytest
import torch

import restride as rs

PATTERN = "b (c p q) h w -> b c (h p) (w q)"
SPIN_CYCLES = 200_000_000


def images(dtype=torch.float32, device="cuda"):
    seeded = torch.Generator().manual_seed(0)
    return torch.randint(100, (2, 12, 48, 64), generator=seeded).to(device, dtype)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_torch_in_and_torch_out(dtype, memory_format):
    x = images(dtype).contiguous(memory_format=memory_format)
    result = rs.pixel_shuffle(x, 2)
    assert result.device == x.device
    assert torch.equal(result.cpu(), torch.pixel_shuffle(x.cpu(), 2))


def test_cupy_in_and_cupy_out():
    x = images(device="cpu").numpy()
    result = rs.rearrange(cupy.asarray(x)[..., ::-1], PATTERN, p=2, q=2)
    assert isinstance(result, cupy.ndarray)
    np.testing.assert_array_equal(result.get(), rs.rearrange(x[..., ::-1], PATTERN, p=2, q=2))


def test_views_share_memory():
    x = cupy.arange(6).reshape(2, 3)
    view = rs.flip(rs.expand_dims(x, 0), -1)
    x[1, 2] = 9
    assert view.get().tolist() == [[[2, 1, 0], [9, 4, 3]]]


def test_results_come_from_each_librarys_allocator():
    x = images()
    before = torch.cuda.memory_allocated()
    result = rs.copy(x)
    assert torch.cuda.memory_allocated() - before >= result.nbytes
    array = cupy.from_dlpack(x)
    before = cupy.get_default_memory_pool().used_bytes()
    result = rs.copy(array)
    assert cupy.get_default_memory_pool().used_bytes() - before >= result.nbytes


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_work_waits_its_turn_on_the_current_stream(library):
    x = torch.zeros(1024, device="cuda")
    array = x if library == "torch" else cupy.from_dlpack(x)
    rs.copy(array)  # A kernel's first launch may wait for the whole GPU.
    torch.cuda.synchronize()
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(SPIN_CYCLES)
        x.fill_(1)
    with (
        torch.cuda.stream(stream)
        if library == "torch"
        else cupy.cuda.ExternalStream(stream.cuda_stream)
    ):
        result = rs.copy(array)
    torch.cuda.synchronize()
    assert bool((result == 1).all())


def test_a_graph_replays_a_conversion():
    x = torch.zeros_like(images(torch.uint8))
    convert = rs.Convert("float16", scale=np.arange(12) / 7, bias=0.5, axis=1)
    out = rs.rearrange(x, PATTERN, p=2, q=2, convert=convert)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        rs.rearrange(x, PATTERN, p=2, q=2, convert=convert, out=out)
    x.copy_(images(torch.uint8))
    graph.replay()
    assert torch.equal(out.cpu(), rs.rearrange(x.cpu(), PATTERN, p=2, q=2, convert=convert))


@rs.fuse
def two_passes(x):
    return rs.copy(rs.copy(x, convert="int8"), convert=rs.Convert("int32", 2))


def test_temporaries_come_from_each_librarys_allocator():
    x, out = images(), images(torch.int32)
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    two_passes(x, out=out)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before + 1
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        two_passes(cupy.from_dlpack(x), out=cupy.from_dlpack(out))
    torch.cuda.synchronize()
    assert pool.free_bytes() >= x.numel()


def test_a_graph_replays_two_passes():
    x = torch.zeros_like(images())
    out = two_passes(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        two_passes(x, out=out)
    x.copy_(images())
    graph.replay()
    assert torch.equal(out, 2 * images(torch.int32))


def test_gradients_stay_on_the_gpu():
    x = images().requires_grad_()
    result = rs.pixel_shuffle(x, 2)
    result.backward(result.detach())
    assert torch.equal(x.grad, x.detach())


def test_sparse_indices_are_checked():
    indices = torch.tensor([[0, 0, 1], [1, 2, 3]], device="cuda")
    result, shape = rs.sparse_reshape(indices, (2, 3, 6), (9, -1))
    assert (result.device, result.tolist(), shape) == (indices.device, [[0, 1], [8, 1]], (9, 4))
    with pytest.raises(rs.Error, match="entry 1"):
        rs.sparse_reshape(indices, (2, 2, 6), (-1,))


@pytest.mark.parametrize(("source", "target"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_devices_do_not_mix(source, target):
    with pytest.raises(rs.Error, match="cuda:0"):
        rs.copy(images(device=source), out=images(device=target))


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_work_goes_to_the_tensors_gpu():
    x = images(device="cuda:1")
    assert torch.equal(rs.pixel_shuffle(x, 2), torch.pixel_shuffle(x, 2))
    assert torch.cuda.current_device() == 0
