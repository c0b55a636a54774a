"""Libraries that are too large for CI's environment. `make test-python-neighbours` runs this."""

import h5py
import keras
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import tensorflow as tf
import xarray as xr

import restride as rs


@pytest.mark.parametrize("make", [tf.constant, tf.Variable, keras.Variable])
def test_what_a_gradient_tape_watches_is_refused(make):
    x = make([1.0, 2.0])
    assert rs.flip(x).tolist() == [2, 1]
    with tf.GradientTape() as tape:
        assert rs.flip(tf.constant([1, 2])).tolist() == [2, 1]
        if make is tf.constant:
            tape.watch(x)
        for watched in (x, x * 2):
            for flip in (rs.flip, rs.fuse(rs.flip)):
                with pytest.raises(rs.Error, match="TensorFlow's gradients"):
                    flip(watched)


def test_forward_mode_is_refused():
    x = tf.constant([1.0, 2.0])
    with tf.autodiff.ForwardAccumulator(x, x), pytest.raises(rs.Error, match="gradients"):
        rs.copy(x)


COPIERS = {
    "HDF5": lambda path: h5py.File(path / "x.h5", "w").create_dataset("x", data=[1.0, 2.0]),
    "data frame": lambda _: pd.DataFrame({"a": [1.0], "b": [2]}),
    "chunked Arrow": lambda _: pa.chunked_array([[1.0], [2.0]]),
    "TensorFlow": lambda _: tf.Variable([1.0, 2.0]),
}


@pytest.mark.parametrize("name", COPIERS)
def test_a_hidden_copy_is_only_read(name, tmp_path):
    x = COPIERS[name](tmp_path)
    view = rs.flip(x)
    assert view.ravel().tolist() == [2, 1]
    with pytest.raises(rs.Error, match="read-only"):
        rs.copy(np.zeros_like(view), out=view)
    with pytest.raises(rs.Error, match="gives only copies"):
        rs.reshape(x, -1, copy=False)


def test_an_arrow_array_is_no_out():
    x = pa.array([1.0, 2.0])
    for out in (x, rs.flip(x)):
        with pytest.raises(rs.Error, match="read-only"):
            rs.copy(np.zeros(2), out=out)
    assert x.to_pylist() == [1, 2]


def test_fuse_takes_no_label_for_a_place():
    frame = pd.DataFrame([[1, 2], [3, 4]])
    assert rs.fuse(lambda x: rs.flip(x)[0])(frame).tolist() == [4, 3]
    for function in (lambda x: x[0], lambda x: x.take([0]), list):
        with pytest.raises(rs.Error, match="does not support"):
            rs.fuse(function)(frame)


def test_a_write_reaches_xarray():
    x = xr.DataArray(np.zeros(3, int))
    rs.copy(np.arange(3), out=rs.flip(x))
    assert x.values.tolist() == [2, 1, 0]
