"""Dtypes that restride only moves keep the names that their users know."""

import dask.array as da
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from support import assert_same, noise

import restride as rs

TO_FLOAT = rs.Convert("float32")


@pytest.mark.parametrize(
    "dtype", [">c8", "float8_e4m3fnuz", "S3", "U2", "V7", "M8[s]", "longdouble", [("a", "u1")]]
)
@pytest.mark.parametrize("library", [np, da])
def test_numpy_and_dask(library, dtype):
    x = library.asarray(noise((2,), dtype))
    with pytest.raises(rs.Error) as refusal:
        rs.rearrange(x, "a -> a", convert=TO_FLOAT)
    assert str(x.dtype) in str(refusal.value)


@pytest.mark.parametrize(
    "x",
    [
        jnp.zeros((1, 1), "float8_e4m3fnuz"),
        torch.zeros(1, 1, dtype=torch.float8_e4m3fnuz),
        torch.zeros(1, 1, dtype=torch.float8_e4m3fnuz, device="meta"),
    ],
)
def test_jax_and_pytorch(x):
    with pytest.raises(rs.Error, match="float8_e4m3fnuz"):
        rs.copy(x, convert=TO_FLOAT)
    with pytest.raises(rs.Error, match="int32 or int64, not float8_e4m3fnuz"):
        rs.sparse_reshape(x, (2,), (2,))


@pytest.mark.parametrize("given", ["uint16", ">i2", "S2"])
def test_an_out_of_another_dtype_is_refused(given):
    x, out = np.zeros(2, ">u2"), np.zeros(2, given)
    rs.copy(x, out=x.copy())  # Its plan must not serve the next call.
    with pytest.raises(rs.Error, match=f"out has dtype .?{given}, not >u2"):
        rs.copy(x, out=out)
    with pytest.raises(rs.Error, match="out has dtype >u2"):
        rs.copy(out, out=x)


@pytest.mark.parametrize(
    ("dtype", "equal"),
    [
        ([("a", "u1")], (np.record, [("a", "u1")])),
        (
            np.dtype("u1,f4", align=True),
            {"names": ["f0", "f1"], "formats": ["u1", "f4"], "offsets": [0, 4]},
        ),
    ],
)
def test_an_out_of_an_equal_dtype_with_another_name_is_filled(dtype, equal):
    x, out = np.ones(2, dtype), np.zeros(2, equal)
    assert str(x.dtype) != str(out.dtype)
    assert_same(rs.copy(x, out=out)[x.dtype.names[0]], np.ones(2, "u1"))


@pytest.mark.parametrize(
    ("dtype", "fits", "does_not"),
    [
        (">i2", -7, 70000),
        (">i2", np.int64(7), np.int64(70000)),
        (">i2", 7.0, 1.5),
        (">u8", 2**64 - 1, np.int64(-1)),
        (">f4", 0.1, None),
        (">f4", np.nan, None),
        (">f2", np.inf, 1e5),
        ("float8_e5m2", -np.inf, 1e6),
        ("int4", -8, 9),
        ("float8_e4m3fn", 0.1, 1000),
        ("float8_e4m3fn", np.nan, -np.inf),
        ("S3", "ab", "abcd"),
        (">U2", 12, 123),
        ("V2", b"ab", b"abc"),
        ("M8[D]", "2020-01-01", "2020-01-01T05"),
        ("m8[s]", 5, np.timedelta64(1500, "ms")),
        ("m8[s]", np.timedelta64("NaT", "s"), np.timedelta64(1, "ns")),
        ("u1,f4", 3, np.int64(300)),
        ("2u1,S1", ((1, 2), "a"), ((1, 2.5), "a")),
    ],
    ids=str,
)
@pytest.mark.parametrize("library", [np, da])
def test_a_padding_value_must_fit(library, dtype, fits, does_not):
    x = library.asarray(np.zeros(1, dtype))
    padded = np.asarray(rs.pad(x, (1, 0), value=fits))
    assert padded[:1].astype(dtype).tobytes() == np.array(fits, dtype).tobytes()
    with pytest.raises(rs.Error, match="does not fit"):
        rs.pad(x, (1, 0), value=does_not)


def test_a_padding_value_does_not_become_nan_in_pytorch():
    with pytest.raises(rs.Error, match="does not fit"):
        rs.pad(torch.zeros(1, dtype=torch.float8_e4m3fn), 1, value=-np.inf)
