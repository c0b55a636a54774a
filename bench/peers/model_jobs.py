"""Jobs around a model. Each call makes a contiguous result, and takes new indices or lengths."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from jobs import Job
from layout import Array
from ways import Ways, onednn_reorder, threads

Function = Callable[..., Any]
DRAWS = 2000  # The plans of so many batches of sequences do not fit the cache.


def noise(dtype: Any, *shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 250, shape, np.uint8).astype(dtype)


def draws(count: int, among: int) -> list[Array]:
    random = np.random.default_rng(1)
    return [random.choice(among, count, replace=False) for _ in range(DRAWS)]


def to_torch(x: Array) -> Any:
    import torch

    torch.set_num_threads(threads())
    return torch.from_numpy(x.view(np.uint8)).view(getattr(torch, x.dtype.name)).clone()


def job(
    ours: Callable[[Any], Function],
    in_numpy: Callable[[Any], Function],
    in_torch: Callable[[Any], Sequence[Function]],
    arrays: Sequence[Array],
    changing: Sequence[Array] = (),
    read_bytes: int | None = None,
) -> Job:
    """Each form takes its library. NumPy's serves XLA too. The last argument is `changing`."""

    def way(function: Function, convert: Function) -> Callable[[], Any]:
        fixed = partial(function, *map(convert, arrays))
        others = itertools.cycle([convert(x) for x in changing])
        return (lambda: fixed(next(others))) if changing else fixed

    def ways(who: str) -> Ways:
        if who == "restride":
            import restride as rs

            yield way(rs.fuse(ours(rs)), to_torch)
        elif who == "NumPy":
            yield way(in_numpy(np), np.asarray)
        elif who in ("PyTorch", "torch.compile"):
            import torch

            for form in in_torch(torch):
                yield way(
                    form if who == "PyTorch" else torch.compile(form, dynamic=False), to_torch
                )
        elif who == "XLA":
            import jax

            compiled = jax.jit(in_numpy(jax.numpy))
            yield way(lambda *xs: jax.block_until_ready(compiled(*xs)), jax.numpy.asarray)

    expected = in_numpy(np)(*arrays, *changing[:1])
    return Job(ways, expected, read_bytes)


def packed(xp: Any, x: Any) -> Any:
    return np.array(x, order="C") if xp is np else x


def split_heads(tokens: int) -> Job:
    import ml_dtypes

    sizes, pattern = [4096, 1024, 1024], "b n (h d) -> b h n d"

    def ours(rs: Any) -> Function:
        return lambda x: [rs.rearrange(y, pattern, d=128) for y in rs.split(x, sizes, -1)]

    def in_numpy(xp: Any) -> Function:
        return lambda x: [
            packed(xp, y.reshape(4, tokens, -1, 128).transpose(0, 2, 1, 3))
            for y in xp.split(x, [4096, 5120], -1)
        ]

    def in_torch(x: Any) -> Any:
        return [y.view(4, tokens, -1, 128).transpose(1, 2).contiguous() for y in x.split(sizes, -1)]

    return job(ours, in_numpy, lambda _: [in_torch], [noise(ml_dtypes.bfloat16, 4, tokens, 6144)])


def random_images() -> Job:
    mean, std = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])
    scale, bias = (v.astype(np.float32)[:, None, None] for v in (1 / std, -mean / std))

    def ours(rs: Any) -> Function:
        convert = rs.Convert.normalize("float32", mean, std, axis=-1)
        return lambda x, i: rs.rearrange(rs.take(x, i), "b h w c -> b c h w", convert=convert)

    def in_numpy(xp: Any) -> Function:
        def run(x: Any, chosen: Any) -> Any:
            y = packed(xp, x[chosen].transpose(0, 3, 1, 2)) * scale
            y += bias
            return y

        return run

    def in_torch(torch: Any) -> Iterator[Function]:
        a, b = torch.tensor(scale), torch.tensor(bias)
        for pack in (lambda y: y.contiguous().float(), lambda y: y.float().contiguous()):
            yield (
                lambda x, i, pack=pack: (
                    pack(x.index_select(0, i).permute(0, 3, 1, 2)).mul_(a).add_(b)
                )
            )

    images, chosen = noise(np.uint8, 20_000, 64, 64, 3), draws(256, 20_000)
    return job(ours, in_numpy, lambda t: [*in_torch(t)], [images], chosen, images[:256].nbytes)


def gather_pages() -> Job:
    def ours(rs: Any) -> Function:
        return lambda x, table: rs.rearrange(rs.take(x, table), "p n h d -> h (p n) d")

    def in_numpy(xp: Any) -> Function:
        return lambda x, table: packed(xp, x[table].transpose(2, 0, 1, 3)).reshape(8, -1, 128)

    forms: list[Function] = [
        lambda x, table: x.index_select(0, table).movedim(2, 0).contiguous().view(8, -1, 128),
        lambda x, table: x.permute(2, 0, 1, 3).index_select(1, table).reshape(8, -1, 128),
    ]
    cache = noise(np.float16, 4096, 16, 8, 128)
    return job(ours, in_numpy, lambda _: forms, [cache], draws(512, 4096), cache[:512].nbytes)


def dequantize_weight() -> Job:
    import ml_dtypes

    def ours(rs: Any) -> Function:
        return lambda x, scale: rs.dequantize(x, scale, "bfloat16", (128, 128))

    def in_numpy(xp: Any) -> Function:
        def run(x: Any, scale: Any) -> Any:
            y = x.reshape(56, 128, -1).astype(np.float32)
            y *= scale.repeat(128, 1)[:, None, : x.shape[1]]
            return y.astype(ml_dtypes.bfloat16).reshape(x.shape)

        return run

    blocks = [column // 128 for column in range(2112)]

    def in_torch(x: Any, scale: Any) -> Any:
        # With repeat_interleave, torch.compile 2.10 gets the short last block wrong.
        spread = scale[:, None, blocks]
        return x.view(56, 128, -1).float().mul_(spread).bfloat16().view(x.shape)

    arrays = [noise(ml_dtypes.float8_e4m3fn, 7168, 2112), (noise(np.float32, 56, 17) + 1) / 999]
    return job(ours, in_numpy, lambda _: [in_torch], arrays, read_bytes=arrays[0].nbytes)


def quantize_activations() -> Job:
    x, scale, zero = noise(np.float32, 8, 64, 112, 112) / 50 - 2.5, 0.0213, -3

    def ours(rs: Any) -> Function:
        return lambda x: rs.permute(rs.quantize(x, scale, "int8", zero_point=zero), (0, 2, 3, 1))

    def in_numpy(xp: Any) -> Function:
        def run(x: Any) -> Any:
            y = (xp.rint(x / np.float32(scale)) + zero).clip(-128, 127).astype(np.int8)
            return packed(xp, y.transpose(0, 2, 3, 1))

        return run

    def by_hand(x: Any) -> Any:
        return (x / scale).round_().add_(zero).clamp_(-128, 127).char().movedim(1, 3).contiguous()

    common = job(ours, in_numpy, lambda _: [by_hand], [x], read_bytes=x.nbytes)

    def ways(who: str) -> Ways:
        yield from common.ways(who)
        if who == "PyTorch":
            import torch

            native = partial(torch.quantize_per_tensor, to_torch(x), scale, zero, torch.qint8)
            yield lambda: native().int_repr().movedim(1, 3).contiguous()
        elif who == "oneDNN":
            out = np.empty_like(common.expected)
            run = onednn_reorder(x, out.transpose(0, 3, 1, 2), (scale, zero))
            yield lambda: run() or out

    return Job(ways, common.expected, x.nbytes)


def pad_sequences(dtype: str, longest: int, *rest: int) -> Job:
    """The compilers would compile again for each new set of lengths, so they are left out."""
    lengths = np.random.default_rng(0).integers(longest // 10, longest, 512)
    pool, chosen = [noise(dtype, n, *rest) for n in lengths], draws(64, 512)

    def way(function: Function, convert: Function) -> Callable[[], Any]:
        held = [convert(x) for x in pool]
        batches = itertools.cycle([[held[i] for i in some] for some in chosen])
        return lambda: function(next(batches))

    def in_numpy(xs: list[Array]) -> Array:
        batch = np.zeros((len(xs), max(map(len, xs)), *rest), dtype)
        for row, x in zip(batch, xs, strict=True):
            row[: len(x)] = x
        return batch

    def ways(who: str) -> Ways:
        if who == "restride":
            import restride as rs

            def ours(xs: list[Any]) -> Any:
                most = max(map(len, xs))
                return rs.stack([rs.pad(x, {0: (0, most - len(x))}) for x in xs])

            yield way(rs.fuse(ours), to_torch)
        elif who == "NumPy":
            yield way(in_numpy, np.asarray)
        elif who == "PyTorch":
            import torch

            yield way(partial(torch.nn.utils.rnn.pad_sequence, batch_first=True), to_torch)

    first = [pool[i] for i in chosen[0]]
    return Job(ways, in_numpy(first), sum(x.nbytes for x in first))


MODEL_JOBS: dict[str, Callable[[], Job]] = {
    "QKV to three tensors of heads": partial(split_heads, 2048),
    "256 random images to normalised planes": random_images,
    "512 pages of a KV cache": gather_pages,
    "a float8 weight to bfloat16": dequantize_weight,
    "activations to int8 channels-last": quantize_activations,
    "64 spectrograms, padded and stacked": partial(pad_sequences, "float32", 1000, 80),
}
# Here the call costs more than the move.
SMALL_JOBS: dict[str, Callable[[], Job]] = {
    "QKV of one token": partial(split_heads, 1),
    "64 lists of tokens, padded and stacked": partial(pad_sequences, "int64", 500),
}
