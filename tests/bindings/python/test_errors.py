import pickle

import numpy as np
import pytest
from support import run_python

import restride as rs

x = np.zeros((1, 8, 2, 3), np.float32)

REFUSED = {
    r"depth_to_space of \[1, 8, 2, 3\].*8 channels do not divide by 9": lambda: rs.depth_to_space(
        x, 3, "NCHW"
    ),
    "block does not fit 64 bits": lambda: rs.depth_to_space(x, 2**70, "NCHW"),
    "NHCW": lambda: rs.depth_to_space(x, 2, "NHCW"),
    "32 axes": lambda: rs.copy(np.zeros((1,) * 33)),
    "dtype object holds references": lambda: rs.flip(np.array([None])),
    "'O'.*holds references": lambda: rs.flip(np.zeros(1, [("a", object)])),
    "StringDType.*holds references": lambda: rs.flip(np.array(["a"], "T")),
    "mask": lambda: rs.copy(np.ma.zeros(3)),
    "masked": lambda: rs.copy(np.zeros(3), out=np.ma.zeros(3)),
    "read-only": lambda: rs.copy(np.zeros(2, "u1"), out=np.frombuffer(b"ab", "u1")),
    "overlap": lambda: rs.copy(x, out=x),
    "int32": lambda: rs.copy(x, out=x.astype("int32")),
    "out has dtype >i4": lambda: rs.copy(x.astype(">f4"), out=x.astype(">i4")),
    "copy": lambda: rs.rearrange(x, "b c h w -> b h w c", copy=False),
    "'p' is given twice": lambda: rs.rearrange(x, "b (c p) h w -> b c p h w", sizes={"p": 2}, p=2),
    r"\(before, after\) pairs": lambda: rs.space_to_batch(x, [2], [(1, 1, 1)]),
    "value does not fit": lambda: rs.space_to_batch(x, [2], None, 2**64),
    "cannot give bool": lambda: rs.Convert(bool),
    "100000 does not fit float16": lambda: rs.pad(x.astype("float16"), 1, value=1e5),
    "1e.300 does not fit complex64": lambda: rs.pad(x.astype("complex64"), 1, value=1e300),
    "2 means for 3 deviations": lambda: rs.Convert.normalize("float32", [1, 2], [1, 2, 3]),
    "a deviation is 0": lambda: rs.Convert.normalize("float32", 1, [1, 0]),
    "more digits": lambda: rs.pad(np.zeros((1, 2), int), {0: 1}, value=[0, 2**53 + 1]),
    "cannot give >f4": lambda: rs.Convert(">f4"),
    "stack of 0 tensors.*the list is empty": lambda: rs.stack([]),
    "empty": lambda: rs.rearrange((), "a -> a", out=x),
    "stack of 3 tensors.*input 2 has dtype int8": lambda: rs.stack([x, x, x.astype("int8")]),
    r"input 1 has shape \[1, 8, 2\]": lambda: rs.concatenate([x, x[..., 0]]),
    "3 pairs of margins for 4 axes": lambda: rs.pad(x, [(1, 1)] * 3),
    "may not be negative": lambda: rs.pad(x, (1, -1)),
    "'mirror'": lambda: rs.pad(x, 1, "mirror"),
    "has to be stacked": lambda: rs.rearrange([x], "... -> ...", copy=False),
    "thread": lambda: rs.set_num_threads(0),
}

MISTYPED = {
    "but it is a list": lambda: rs.flip([1, 2]),
    "block must be an integer or a sequence": lambda: rs.depth_to_space(x, 2.0, "NCHW"),
    "shape must be an integer, not float": lambda: rs.reshape(x, (4.0, -1)),
    "layout must be a string": lambda: rs.depth_to_space(x, 2, None),
    "out must be a dense array or a buffer": lambda: rs.copy(x, out=[]),
    "Cannot interpret '1.5' as a data type": lambda: rs.copy(x, convert=1.5),
    "stack must be a list or a tuple": lambda: rs.stack(x),
    "flip must be an array, but it is a list": lambda: rs.flip([x, x]),
    "it is a list with a str": lambda: rs.stack([x, "y"]),
    "margins must be an integer, a pair": lambda: rs.pad(x, 1.5),
    "value must be a real number": lambda: rs.pad(x, 1, value="one"),
    "copy must be True, False or None": lambda: rs.flatten(x, copy="no"),
    "scale must be a number or a flat": lambda: rs.Convert("float32", np.ones((3, 1, 1))),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_values(message):
    with pytest.raises(rs.Error, match=message):
        REFUSED[message]()


@pytest.mark.parametrize("message", MISTYPED)
def test_bad_types(message):
    with pytest.raises(TypeError, match=message):
        MISTYPED[message]()


def test_an_error_is_a_value_error_that_can_cross_processes():
    error = pickle.loads(pickle.dumps(rs.Error("why")))
    assert isinstance(error, rs.Error)
    assert isinstance(error, ValueError)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rs.copy(np.broadcast_to(np.uint8(0), 2**60)),
        lambda: rs.space_to_batch(np.zeros((1, 1), np.uint8), [1], [(2**55, 0)]),
    ],
)
def test_a_lack_of_memory_is_a_memory_error_too(call):
    with pytest.raises(MemoryError) as caught:
        call()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, rs.Error)
        assert isinstance(error, MemoryError)
    assert not issubclass(rs.Error, MemoryError)


def test_a_lack_of_memory_while_planning():
    code = """
import resource, numpy as np, psutil, restride as rs
room = psutil.Process().memory_info().vms + 2**28
resource.setrlimit(resource.RLIMIT_AS, (room, room))
try:
    rs.space_to_batch(np.empty((0, 1), f"V{2**30}"), [1])  # A plan holds one element of padding.
except MemoryError as error:
    print(isinstance(error, rs.Error))
"""
    assert run_python(code).split() == ["True"]


@pytest.mark.parametrize("block", [2, np.int64(2), np.array(2)])
def test_a_bare_block_is_refused(block):
    x = np.zeros((8, 4, 4))
    for call in (
        lambda: rs.reorder_channels(x, block, 0, "CRD", "DCR"),
        lambda: rs.space_to_batch(x, block),
        lambda: rs.batch_to_space(x, block),
    ):
        with pytest.raises(rs.Error, match=r"write \[2\] for one, \[2, 2\] for two"):
            call()


def test_an_empty_list_names_no_axis():
    x = np.arange(6).reshape(2, 3)
    assert rs.roll(x, 1, ()).tolist() == np.roll(x, 1, ()).tolist() == x.tolist()
    assert rs.windows(x, 2, axes=()).shape == x.shape


def test_axes_may_be_named_as_parameters_are():
    y = rs.rearrange(np.arange(8), "(x out pattern) -> pattern out x", x=2, sizes={"out": 2})
    assert y.ravel().tolist() == [0, 4, 2, 6, 1, 5, 3, 7]


@pytest.mark.parametrize("block", [np.int8(2), np.array(2), np.array([2, 2]), range(2, 3), [2, 2]])
def test_numbers_of_any_kind(block):
    assert rs.depth_to_space(x, block, "nchw", "crd").shape == (1, 2, 4, 6)
