"""What `fuse` takes, what it keeps, and what it refuses. test_every_op.py checks its results."""

import collections
import concurrent.futures
import pickle
import re

import dask.array as da
import jax
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from support import assert_same, noise, run_python, shapes

import restride as rs

x = noise((4, 6, 3), "uint8")


@rs.fuse
def letterbox(photo, margin=1, value=114):
    """Adds bars."""
    padded = rs.pad(photo[..., ::-1], {0: margin}, value=value)
    return rs.rearrange(padded, "h w c -> c h w", convert=rs.Convert("float32", 0.5))


def counted(function):
    """The fused function, and a list that grows whenever it is traced."""
    traces = []
    return rs.fuse(lambda *a, **k: traces.append(a) or function(*a, **k)), traces


def test_padding_before_a_conversion_is_converted():
    assert letterbox(np.zeros((1, 1, 1), "uint8")).ravel().tolist() == [57, 0, 57]


def test_it_stays_a_function():
    assert (letterbox.__name__, letterbox.__doc__) == ("letterbox", "Adds bars.")
    assert pickle.loads(pickle.dumps(letterbox)) is letterbox


def test_out_may_be_strided_and_of_another_library():
    batch = torch.zeros(3, 2, 6, 6)
    for out in (batch[:, 0], batch.numpy()[:, 1]):
        assert letterbox(x, out=out) is out
        assert_same(np.asarray(out), letterbox(x))
    with pytest.raises(rs.Error, match=r"fuse.*out has shape \[2, 6, 6\]"):
        letterbox(x, out=batch[0])


def test_explain_counts_the_passes():
    assert "pass 2" not in letterbox.explain(x)
    assert "float32 [3, 6, 6]" in letterbox.explain(torch.from_numpy(x), out=torch.zeros(3, 6, 6))
    twice = rs.fuse(lambda x: rs.copy(rs.copy(x, convert="float16"), convert="int8"))
    assert re.search(r"pass 2", twice.explain(x))
    assert "conver" in twice.explain(x)
    with pytest.raises(rs.Error, match="in memory"):
        letterbox.explain(da.from_array(x))


def test_it_is_traced_once_for_each_description():
    flip, traces = counted(rs.flip)
    for array in (x, x + 1, x[::-1], x.copy("F")):
        assert_same(flip(array), np.flip(array))
    assert len(traces) == 1
    for array in (x[1:], x.view("int8"), torch.from_numpy(x)):
        flip(array)
    assert len(traces) == 4


def test_values_that_are_equal_but_not_the_same_get_their_own_traces():
    pad = rs.fuse(lambda x, value: rs.pad(x, (1, 0), value=value))
    for value in (0, 0.0, -0.0, np.float32(-0.0), 1, True, np.nan):
        assert_same(pad(np.ones(1), value), np.array([value, 1.0]))
    convert, scaled = rs.Convert("float32", 2), rs.fuse(lambda x, c: rs.copy(x, convert=c))
    assert scaled(np.ones(1), convert) == 2
    convert.scale = (3.0,)
    assert scaled(np.ones(1), convert) == 3


def test_arguments_may_be_nested():
    Crop = collections.namedtuple("Crop", ["image", "rows"])

    @rs.fuse
    def joined(crops, *, more):
        return rs.concatenate([crop.image[crop.rows] for crop in crops] + [more["last"]])

    y = joined([Crop(x, slice(1, 3)), Crop(x + 1, slice(3))], more={"last": x})
    assert_same(y, np.concatenate([x[1:3], x[:3] + 1, x]))


def test_a_result_has_the_dtype_of_the_input_that_it_comes_from():
    second = rs.fuse(lambda a, b: rs.flip(b))
    records = np.zeros(2, [("a", "u1"), ("b", ">f2")])
    assert second(x, records).dtype == records.dtype
    assert second(torch.ones(1), torch.ones(1, dtype=torch.int8)).dtype == torch.int8


def test_a_fused_function_may_call_another():
    outer = rs.fuse(lambda x: rs.flip(letterbox(x, 2), 0))
    assert_same(outer(x), letterbox(x, 2)[::-1])
    assert "pass 2" not in outer.explain(x)


@given(shapes(), st.data())
def test_basic_indexing(shape, data):
    array, index = noise(shape, "int16"), data.draw(basic_indices(shape, allow_newaxis=True))
    assert_same(rs.fuse(lambda x: x[index])(array), np.asarray(array[index]))


@pytest.mark.parametrize("index", [4, -5, (0, 0, 0, 0), (..., ...)])
def test_an_index_out_of_range(index):
    with pytest.raises(IndexError):
        rs.fuse(lambda x: x[index])(x)


@pytest.mark.parametrize(
    "run",
    [
        lambda f: f(x),
        lambda f: f(da.from_array(x)),
        lambda f: jax.jit(f)(x),
        lambda f: torch.func.vmap(f)(torch.from_numpy(x)[None]),
        lambda f: torch.fx.experimental.proxy_tensor.make_fx(
            lambda x: f(x), tracing_mode="symbolic"
        )(torch.from_numpy(x)),
    ],
)
def test_the_function_gets_stand_ins_everywhere(run):
    seen = []

    def look(x):
        y = rs.copy(x, convert="float16")
        seen.append((type(x).__name__, x.ndim, x.shape == (4, 6, 3), str(y.dtype).split(".")[-1]))
        return y

    run(rs.fuse(look))
    assert seen == [("StandIn", 3, True, "float16")]


MISUSES = {
    "__add__": lambda x: x + 1,
    "__rmul__": lambda x: 2 * x,
    "__eq__": lambda x: x == 0,
    "__bool__": lambda x: x or x,
    "__iter__": lambda x: [*x],
    "__array__": np.asarray,
    "__array_ufunc__": np.sqrt,
    "__array_function__": np.flip,
    "__torch_function__": torch.neg,
    r"\.T": lambda x: x.T,
    "an index of type list": lambda x: x[[0, 1]],
    "an index of type bool": lambda x: x[True],
    "an index of type StandIn": lambda x: x[x],
    "input 1 does not come from an argument": lambda a: rs.stack([a, x]),
    "input 0 does not come from an argument": lambda a: rs.stack([x, a]),
    "comes from its arguments, but it returned a ndarray": lambda _: rs.flip(x),
    "returned a tuple": lambda x: (x, x),
    "being read as numbers": lambda a: rs.copy(a, convert=rs.Convert("float32", a[0, 0], axis=-1)),
    "takes no out": lambda a: rs.copy(a, out=x),
    "no dense op": lambda x: rs.sparse_reshape(x, (2, 3), -1),
    r"pad of \[4, 6, 3\].*negative": lambda x: rs.pad(x, -1),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_inside(message):
    with pytest.raises(rs.Error, match=message):
        rs.fuse(MISUSES[message])(x)


def test_misuse_outside():
    flip, traces = counted(rs.flip)
    flip(x)
    (kept,) = traces[0]
    for call in (lambda: rs.flip(kept), lambda: rs.fuse(lambda x: rs.stack([x, kept]))(x)):
        with pytest.raises(rs.Error, match="was kept from another run"):
            call()
    with pytest.raises(rs.Error, match="no argument is an array"):
        flip(3)
    with pytest.raises(rs.Error, match=r"input 1 is a .*Tensor"):
        flip(x, torch.ones(1))
    with pytest.raises(TypeError, match="but one is a object"):
        flip(x, object())
    with pytest.raises(TypeError, match="takes a function"):
        rs.fuse(x)


def test_each_of_many_tensors_gets_its_gradient():
    a, b, unused, fixed = (torch.ones(2, 3, requires_grad=i < 3) for i in range(4))
    scale = rs.Convert("float32", [1, 2, 3], axis=0)
    rs.fuse(lambda a, b, _, c: rs.stack([a[0], c[0], b[1, ::-1]], convert=scale))(
        a, b, unused, fixed
    ).backward(torch.arange(9.0).view(3, 3))
    assert a.grad.tolist() == [[0, 1, 2], [0, 0, 0]]
    assert b.grad.tolist() == [[0, 0, 0], [24, 21, 18]]
    assert unused.grad is None


def test_threads_may_share_it():
    def right(margin):
        return letterbox(x, margin % 7).shape == (3, 4 + margin % 7 * 2, 6)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(right, range(400)))


def test_traces_and_plans_do_not_pile_up():
    code = """
import numpy as np, psutil, restride as rs
crop = rs.fuse(lambda images, at: rs.stack([x[at + i :][:2, ::-1] for i, x in enumerate(images)]))
images = [np.zeros((4000, 2), np.uint8)] * 64
def memory_after(places):
    for at in places:
        crop(images, at)
    return psutil.Process().memory_info().rss >> 20
print(-memory_after(range(600)) + memory_after(range(600, 1500)))
"""
    assert int(run_python(code)) < 20  # MiB. Without a bound, these take over 100.
