"""What `fuse` takes, what it keeps, and what it refuses. test_every_op.py checks its results."""

import collections
import concurrent.futures
import gc
import pickle
import re
import weakref

import cloudpickle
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


class Cropper(torch.nn.Module):
    top = 0

    @rs.fuse
    def forward(self, x):
        return x[self.top :][:2, ::-1]

    @classmethod
    @rs.fuse
    def rest(cls, x):
        return x[cls.top + 1 :]

    last = rs.fuse(lambda _, x: x[-1])


class Holder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.backwards = rs.fuse(lambda x: x[::-1])
        self.token = torch.nn.Parameter(torch.ones(1))


Holder.forward = rs.fuse(lambda self, x: torch.cat([self.token, self.backwards(x)]))


def test_padding_before_a_conversion_is_converted():
    assert letterbox(np.zeros((1, 1, 1), "uint8")).ravel().tolist() == [57, 0, 57]


def test_it_stays_a_function():
    assert (letterbox.__name__, letterbox.__doc__) == ("letterbox", "Adds bars.")
    assert Cropper().forward.__name__ == "forward"
    assert_same(Cropper().last(x), x[-1])


@pytest.mark.parametrize("module", [pickle, cloudpickle])
def test_it_pickles(module):
    cropper = Cropper()
    cropper.top = 1
    for fused in (letterbox, letterbox, rs.fuse(rs.flip), cropper.forward, Cropper.rest):
        assert_same(module.loads(module.dumps(fused))(x), fused(x))


def test_one_of_the_main_program_reaches_a_worker_by_value():
    code = """
import cloudpickle, pickle, restride as rs
@rs.fuse
def backwards(x):
    return x[::-1]
pickle.loads(pickle.dumps(backwards))
print(cloudpickle.dumps(backwards).hex())
"""
    assert_same(pickle.loads(bytes.fromhex(run_python(code)))(x), x[::-1])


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


@pytest.mark.parametrize("compiles", [False, True])
def test_a_method_sees_its_attributes_as_they_are_now(compiles):
    cropper, tensor = Cropper(), torch.from_numpy(x)
    run = torch.compile(cropper, fullgraph=True, backend="aot_eager") if compiles else cropper
    for cropper.top in (0, 1, 2, 0):
        assert_same(run(tensor).numpy(), x[cropper.top :][:2, ::-1])
    assert "pass 2" not in cropper.forward.explain(x)


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: torch.compile(f, backend="aot_eager")])
def test_each_call_draws_its_own_random_numbers(wrap):
    def crop(x):
        return x[np.random.randint(30) :][:2]

    def crops(function):
        np.random.seed(0)
        return [function(torch.arange(32)).tolist() for _ in range(6)]

    assert crops(wrap(rs.fuse(crop))) == crops(crop)


def test_other_indices_are_read_when_the_op_is_called():
    def twice(x, order):
        first = rs.take(x, order[0])
        order[0][:] = 0
        return rs.concatenate([first, rs.take(x, order[0])])

    assert_same(rs.fuse(lambda x: twice(x, [np.array([3, 1])]))(x), twice(x, [np.array([3, 1])]))


@pytest.mark.parametrize("compiles", [False, True])
def test_a_module_may_hold_one_and_join_its_own_tensors(compiles):
    holder = Holder()
    run = torch.compile(holder, fullgraph=True, backend="aot_eager") if compiles else holder
    y = run(torch.arange(2.0))
    assert (y.tolist(), torch.autograd.grad(y.sum(), holder.token)[0]) == ([1, 1, 0], 1)


def test_other_arrays_are_read_when_they_are_joined():
    def framed(x):
        frame = np.zeros((1, 6, 3), "uint8")
        y = np.concatenate([frame, x])
        frame += 1
        return np.concatenate([y, frame])

    assert_same(rs.fuse(framed)(x), framed(x))


def test_compiled_code_writes_all_outs_or_none():
    both = torch.compile(rs.fuse(lambda x: (x[::-1], x)), backend="aot_eager")
    given, out = torch.arange(3.0), torch.zeros(3)
    for outs in [(out, out), (out, out[1:]), (out, out.int())]:
        with pytest.raises(rs.Error, match="out"):
            both(given, out=outs)
    assert not out.any()
    torch.compiler.reset()
    assert [y.tolist() for y in both(given, out=(given, out))] == [[2, 1, 0], [0, 1, 2]]


def test_a_container_without_arrays_stays_the_callers():
    starts, crop = [1, 2], rs.fuse(lambda x, starts: x[starts.pop() :])
    assert [len(crop(x, starts)), len(crop(x, starts))] == [2, 3]


def test_it_keeps_no_array():
    array = x.copy()
    alive, plan = weakref.ref(array), letterbox.plan(array)
    gc.disable()
    try:
        assert_same(letterbox(array), plan(array))
        del array
        assert alive() is None
    finally:
        gc.enable()


def test_a_child_that_is_forked_during_a_trace_can_trace():
    code = """
import os, signal, threading, numpy as np, restride as rs
crop, x = rs.fuse(lambda x, at: x[at:][::-1]), np.arange(999)
threading.Thread(target=lambda: [crop(x, i % 999) for i in range(10**9)], daemon=True).start()
for i in range(40):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(int(len(crop(x, i)) != 999 - i))
    assert os.waitpid(child, 0)[1] == 0
"""
    run_python(code)


@rs.fuse
def planes(image):
    red, *others = rs.unstack(image, -1)
    return {"red": red, "others": (others[0].T, rs.copy(others[1], convert="float16"))}


@pytest.mark.parametrize("library", [np, torch])
@pytest.mark.parametrize("is_planned", [False, True])
def test_results_and_out_have_the_functions_form(is_planned, library):
    image = library.asarray(x)
    run = planes.plan(image) if is_planned else planes
    fresh = run(image)
    out = {
        "others": [library.zeros_like(y) for y in fresh["others"]],
        "red": np.zeros((4, 6), "u1"),
    }
    assert run(image, out=out) is out
    assert (list(fresh), type(fresh["others"])) == (["red", "others"], tuple)
    for result in (fresh, out):
        assert_same(np.asarray(result["red"]), x[..., 0])
        assert_same(np.asarray(result["others"][0]), x[..., 1].T)
        assert_same(np.asarray(result["others"][1]), x[..., 2].astype("float16"))


def test_outputs_that_do_not_suit_are_refused_before_any_is_written():
    twice, out = rs.fuse(lambda x: (x, x[::-1])), np.zeros_like(x)
    for message, outs in {
        "out must have a tuple": [out],
        "out 1 has shape": (out, out[1:].copy()),
        "out . overlaps out": (out, out),
    }.items():
        with pytest.raises(rs.Error, match=message):
            twice(x, out=outs)
    assert not out.any()
    assert not np.shares_memory(*rs.fuse(lambda x: (x, x))(x))


def test_a_plan_is_traced_once_and_takes_new_data():
    cropper = Cropper()
    plan = cropper.forward.plan(x)
    cropper.top = 2
    for array in (x + 1, x.copy("F"), x[::-1]):
        assert_same(plan(array), array[:2, ::-1])
    tracked = torch.ones(4, 3, requires_grad=True)
    plan = cropper.forward.plan(tracked)
    for run in (plan, torch.compile(plan, backend="aot_eager")):
        assert torch.autograd.grad(run(tracked).sum(), tracked)[0][:, 0].tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_a_tuned_plan_gives_the_same_bits(wrap):
    turn = rs.fuse(lambda x, axes: rs.permute(x, axes))
    large = noise((64, 96, 40), "uint8")
    given, expected = (wrap(large), (2, 1, 0)), large.T
    plan, out = turn.plan(*given), wrap(np.zeros(expected.shape, "uint8"))
    for tuned in (plan.tune(*given), plan.tune(*given, out), turn.plan(*given, tune=True)):
        assert tuned is not plan
        assert_same(np.asarray(tuned(wrap(~large), (2, 1, 0))), ~expected)
    assert_same(np.asarray(out), expected)
    with pytest.raises(rs.Error, match="read-only"):
        turn.plan(*given, out=rs.broadcast_to(out, out.shape), tune=True)


def test_a_plan_refuses_other_arguments():
    plan = letterbox.plan(x, 2)
    for message, call in {
        "made for the value 2, not 3; only the elements of arrays": lambda: plan(x, 3),
        "the arguments must have": lambda: plan(x),
        r"made for uint8 \(4, 6, 3\), not uint8 \(3, 6, 3\)": lambda: plan(x[1:], 2),
    }.items():
        with pytest.raises(rs.Error, match=message):
            call()


def test_values_that_are_equal_but_not_the_same_get_their_own_plans():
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
    ],
)
def test_the_function_gets_stand_ins(run):
    seen = []

    def look(x):
        y = rs.copy(x, convert="float16")
        seen.append(
            (type(x).__name__[-7:], x.ndim, x.shape == (4, 6, 3), str(y.dtype).split(".")[-1])
        )
        return y

    run(rs.fuse(look))
    assert seen == [("StandIn", 3, True, "float16")]


MISUSES = {
    "__add__": lambda x: x + 1,
    "__rmul__": lambda x: 2 * x,
    "__eq__": lambda x: x == 0,
    "__bool__": lambda x: x or x,
    "__array_ufunc__": np.sqrt,
    r"np\.sum": np.sum,
    r"torch\.neg": lambda _: rs.fuse(torch.neg)(torch.ones(1)),
    r"__truediv__.*rs\.Convert\(": lambda x: x / 255,
    r"\.mean": lambda x: x.mean(),
    "beside an integer": lambda x: x[0, :, [0, 1]],
    "indices must be integers": lambda x: x[[True] * 4],
    "an index of type bool": lambda x: x[True],
    "must come from an argument": lambda a: rs.take(x, a),
    "input 1 is a": lambda a: rs.stack([a, torch.from_numpy(x)]),
    "one is a NoneType": lambda x: None,
    "returned no array": lambda x: (),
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
    flip, traces = rs.fuse(rs.flip), []
    rs.fuse(lambda x: traces.append(x) or x)(x)
    (kept,) = traces
    for call in (lambda: rs.flip(kept), lambda: rs.fuse(lambda x: rs.stack([x, kept]))(x)):
        with pytest.raises(rs.Error, match="was kept from another run"):
            call()
    with pytest.raises(rs.Error, match="no argument is an array"):
        flip(3)
    for mixing in (lambda *xs: rs.stack(xs), lambda *xs: xs):
        with pytest.raises(rs.Error, match="input 1 is a"):
            rs.fuse(mixing)(x, torch.from_numpy(x))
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


def test_a_result_that_is_not_used_gives_no_gradient():
    a, b = (torch.ones(4, requires_grad=True) for _ in range(2))
    rs.fuse(lambda a, b: (a[::-1], b[1:]))(a, b)[0].sum().backward()
    rs.fuse(lambda a: rs.split(a, parts=2))(a)[1].sum().backward()
    assert (a.grad.tolist(), b.grad) == ([1, 1, 2, 2], None)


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
