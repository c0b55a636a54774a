"""Every name and argument of the package, on NumPy arrays."""

import copy
import dataclasses
import importlib.resources
import os
import pickle
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from known_answers import ALL, COPIES, RESHAPES, REVERSALS, VIEWS, each, iota

import restride as rs

FILES = Path(__file__).parent.parent / "files"


def test_star_import_gives_every_name():
    others = {"Convert", "Error", "num_threads", "set_num_threads"}
    ops = {"sparse_reshape", "sparse_rearrange", *(case.op for case in ALL)}
    assert ops | others <= set(rs.__all__)
    assert all(callable(getattr(rs, name)) for name in ops | others)
    assert rs.__version__.count(".") >= 2
    assert importlib.resources.files("restride").joinpath("py.typed").is_file()


@each(ALL)
def test_arguments_by_position(case):
    y = case(case.input())
    assert type(y) is np.ndarray
    assert y.dtype == np.float32
    case.check(y)


@each([case for case in ALL if case.op != "rearrange"])
def test_arguments_by_name(case):
    name = "w" if case.op == "reorder_channels" else "x"
    case.check(getattr(rs, case.op)(**{name: case.input()}, **case.arguments))


@each(ALL)
def test_integers_may_be_numpys(case):
    def of_numpy(value):
        return value if value is None or isinstance(value, str) else np.array(value)[()]

    arguments = {name: of_numpy(value) for name, value in case.arguments.items()}
    case.check(case._replace(arguments=arguments)(case.input()))


def test_any_name_may_be_an_axis():
    x = iota(6)
    for name in ("x", "pattern", "axis", "self"):
        assert rs.rearrange(x, f"({name} b) -> b {name}", **{name: 2}).shape == (3, 2)
    for name in ("out", "copy", "convert", "sizes"):
        assert rs.rearrange(x, f"({name} b) -> b {name}", sizes={name: 2}, b=3).shape == (3, 2)


@pytest.mark.filterwarnings("ignore")
def test_one_number_is_one_axis_to_reorder_channels():
    assert rs.reorder_channels(iota(8), 2, 0, "CRD", "DCR").tolist() == [0, 2, 4, 6, 1, 3, 5, 7]


@each([*COPIES, *RESHAPES])
def test_out(case):
    canvas = np.full((*case.shape, 2), 99, np.float32)
    out = canvas[..., 0]
    assert case(case.input(), out=out) is out
    case.check(out)
    assert (canvas[..., 1] == 99).all()
    case.check(case(case.input(), out=None, convert=None))


@each([*COPIES, *RESHAPES])
def test_convert(case):
    y = case(case.input(), convert=rs.Convert("int16", 2, 1))
    assert y.dtype == np.int16
    assert y.ravel().tolist() == [-1 if value == -1 else value * 2 + 1 for value in case.values]


@each(COPIES)
def test_a_copy_is_fresh(case):
    x = case.input()
    x.flags.writeable = False
    y = case(x)
    assert not np.shares_memory(x, y)
    assert y.flags.c_contiguous
    assert y.flags.writeable
    assert y.ctypes.data % 64 == 0


@each([*VIEWS, *REVERSALS, *RESHAPES[2:]])
def test_a_view_shares_memory(case):
    x = case.input()
    assert np.shares_memory(case(x), x)
    assert case(x).flags.writeable
    x.flags.writeable = False
    assert not case(x).flags.writeable


@pytest.mark.parametrize(
    "merge",
    [
        lambda x, **options: rs.rearrange(x, "a b -> (a b)", **options),
        lambda x, **options: rs.reshape(x, [6], **options),
        rs.flatten,
    ],
)
def test_copy_keyword(merge):
    x = iota(2, 3)
    assert np.shares_memory(merge(x, copy=None), x)
    assert np.shares_memory(merge(x, copy=False), x)
    assert not np.shares_memory(merge(x, copy=True), x)
    assert merge(x.T).tolist() == [0, 3, 1, 4, 2, 5]
    with pytest.raises(rs.Error):
        merge(x.T, copy=False)


def test_rearrange_is_contiguous_and_reshape_need_not_be():
    x = iota(2, 4).T
    assert rs.rearrange(x, "a b -> a b").flags.c_contiguous
    assert np.shares_memory(rs.reshape(x, (2, 2, 2)), x)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u8", ">u2", "f2", "f8", "c16", "S3", "U2", "M8[s]", "u1,<i4"]
)
def test_any_fixed_size_dtype(dtype):
    x = iota(2, 3, dtype="i8").astype(dtype)
    y = rs.rearrange(x, "a b -> b a")
    assert y.dtype == x.dtype
    assert y.tobytes() == x.T.tobytes()


def test_unusual_inputs():
    assert rs.copy(iota(2, dtype=ml_dtypes.float8_e4m3fn)).dtype == ml_dtypes.float8_e4m3fn
    assert rs.copy(np.broadcast_to(iota(2)[::-1], (2, 2))).tolist() == [[1, 0], [1, 0]]
    assert rs.expand_dims(np.float32(3), 0).tolist() == [3]
    assert rs.rearrange(iota(0, 3), "a b -> b a").shape == (3, 0)
    assert type(rs.copy(iota(2).view(np.recarray))) is np.ndarray
    assert rs.space_to_batch(np.array([["a"]]), [1], [(1, 0)], "z").tolist() == [["z", "a"]]
    assert rs.space_to_batch(np.array([[1j]]), [1], [(1, 0)], 2j).tolist() == [[2j, 1j]]
    assert rs.space_to_batch(iota(1, 1), [1], [(0, 1)], np.float32(0.5)).tolist() == [[0, 0.5]]


def test_convert_along_an_axis():
    for convert in (
        rs.Convert("float32", [2, 3], 0.5, -1),
        rs.Convert(dtype=np.float32, scale=np.array([2, 3]), bias=(0.5,), axis=1),
    ):
        y = rs.rearrange(iota(2, 2, dtype="u1"), "a b -> b a", convert=convert)
        assert y.tolist() == [[0.5, 4.5], [3.5, 9.5]]


def test_convert_rounds_and_saturates():
    x = np.array([0.5, 1.5, 300, -1, np.nan], np.float32)
    assert rs.copy(x, convert=rs.Convert(np.dtype("u1"))).tolist() == [0, 2, 255, 0, 0]


@pytest.mark.parametrize(
    "name", ["uint8", "int8", "uint16", "int16", "float16", "bfloat16", "float32"]
)
def test_convert_dtypes(name):
    there = rs.copy(iota(3), convert=rs.Convert(name, scale=None, bias=None, axis=None))
    assert there.dtype.name == name
    assert rs.copy(there, convert=rs.Convert("float32")).tolist() == [0, 1, 2]


def test_convert_is_a_value():
    convert = rs.Convert(np.float16, [1, 2], 3, 0)
    assert (convert.dtype, convert.scale, convert.bias, convert.axis) == (
        "float16",
        (1, 2),
        (3,),
        0,
    )
    assert rs.Convert("uint8").scale == ()
    assert {convert: 1}[rs.Convert("float16", (1.0, 2.0), [3], 0)] == 1
    assert dataclasses.replace(convert, bias=4) == rs.Convert("float16", [1, 2], 4, 0) != convert
    assert copy.deepcopy(convert) == pickle.loads(pickle.dumps(convert)) == convert
    assert rs.copy(iota(2), convert=convert).tolist() == [3, 5]
    convert.scale = (1.0, 4.0)
    assert rs.copy(iota(2), convert=convert).tolist() == [3, 7]


def test_a_convert_that_the_release_pickled():
    convert = pickle.loads((FILES / "convert.pickle").read_bytes())
    assert convert == rs.Convert("float32", [2, 3], 0.5, -1)
    assert rs.copy(iota(2, 2), convert=convert).tolist() == [[0.5, 3.5], [4.5, 9.5]]


@each(ALL)
def test_an_op_can_be_sent_to_another_process(case):
    op = getattr(rs, case.op)
    assert op.__name__ == case.op
    assert pickle.loads(pickle.dumps(op)) is op


def test_sparse_indices():
    indices = np.array([[0, 1, 0], [1, 2, 3]], np.int32)
    moved, shape = rs.sparse_reshape(indices, (2, 3, 6), (9, -1))
    assert (moved.tolist(), moved.dtype, shape) == ([[1, 2], [8, 1]], np.int32, (9, 4))

    out = np.empty((2, 2), np.int32)
    moved, shape = rs.sparse_reshape(
        indices=indices, shape=[2, 3, 6], new_shape=[6, 6], out=out, check_indices=False
    )
    assert moved is out
    assert (out.tolist(), shape) == ([[1, 0], [5, 3]], (6, 6))

    pattern = "a b (shape out) -> (out a) (b shape)"
    moved, shape = rs.sparse_rearrange(
        indices, (2, 3, 6), pattern, sizes={"out": 2}, out=out, check_indices=True, shape=3
    )
    assert moved is out
    assert (out.tolist(), shape) == ([[0, 3], [3, 7]], (4, 9))


def test_sparse_indices_widen_and_may_describe_a_huge_tensor():
    moved, shape = rs.sparse_reshape(np.array([[70000, 1]], np.int32), (10**5, 10**5), -1)
    assert (moved.tolist(), moved.dtype, shape) == ([[7000000001]], np.int64, (10**10,))
    moved, shape = rs.sparse_rearrange(np.array([[1, 2]]), (2**62, 2**62), "a b -> b a")
    assert (moved.tolist(), shape) == ([[2, 1]], (2**62, 2**62))


def test_threads():
    before = rs.num_threads()
    rs.set_num_threads(count=before + 1)
    assert rs.num_threads() == before + 1
    rs.set_num_threads(before)
    assert rs.num_threads() == before
    program = [sys.executable, "-c", "import restride; print(restride.num_threads())"]
    assert int(subprocess.check_output(program, env={**os.environ, "RESTRIDE_THREADS": "3"})) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rs.depth_to_space(x, 3, "CW"),
        lambda x: rs.depth_to_space(x, 2, "NNNN"),
        lambda x: rs.depth_to_space(x, 2, "CW", "DDD"),
        lambda x: rs.space_to_depth(x, 2, "CW"),
        lambda x: rs.channel_shuffle(x, 2),
        lambda x: rs.space_to_batch(x, [2]),
        lambda x: rs.space_to_batch(x.astype("u1"), [2], [(1, 0)], 256),
        lambda x: rs.rearrange(x, "a b -> a"),
        lambda x: rs.rearrange(x, "a b -> a b c", c=2),
        lambda x: rs.rearrange(x, "a b -> (a b"),
        lambda x: rs.rearrange(x, "a b -> b a", a=3),
        lambda x: rs.rearrange(x, "a b -> b a", sizes={"a": 2}, a=2),
        lambda x: rs.reshape(x, (4,)),
        lambda x: rs.expand_dims(x, 3),
        lambda x: rs.squeeze(x, 0),
        lambda x: rs.permute(x, (0, 0)),
        lambda x: rs.flip(x, 2),
        lambda x: rs.slice(x, 0, step=0),
        lambda x: rs.copy(x, out=iota(3, 2)),
        lambda x: rs.copy(x, out=iota(2, 3, dtype="i4")),
        lambda x: rs.copy(x, out=x[::-1]),
        lambda x: rs.copy(x, out=np.frombuffer(bytes(24), "f4").reshape(2, 3)),
        lambda x: rs.copy(x, convert=rs.Convert("float32", [1, 2], axis=1)),
        lambda x: rs.copy(x.astype(object)),
        lambda x: rs.copy(np.ma.masked_less(x, 2)),
        lambda x: rs.sparse_reshape(x.astype("i8"), (2, 2, 2), (8,)),
        lambda x: rs.sparse_reshape(x, (9, 9, 9), (-1,)),
    ],
)
def test_a_bad_value_raises_error(call):
    x = iota(2, 3)
    with pytest.raises(rs.Error, match=r"\w") as caught:
        call(x)
    assert isinstance(caught.value, ValueError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)
    assert x.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rs.copy(object()),
        lambda x: rs.copy(x, out=object()),
        lambda x: rs.copy(x, convert=1.5),
        lambda x: rs.depth_to_space(x, 2),
        lambda x: rs.depth_to_space(x, 2.5, "CW"),
        lambda x: rs.depth_to_space(x, 2, 4),
        lambda x: rs.rearrange(x, 5),
        lambda x: rs.rearrange(x, "a b -> b a", a="two"),
        lambda x: rs.Convert("float32", scale="two"),
    ],
)
def test_a_bad_type_raises_type_error(call):
    with pytest.raises(TypeError):
        call(iota(2, 3))
