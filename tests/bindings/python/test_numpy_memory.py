"""Who owns what, which arrays are taken, and what other threads may do meanwhile."""

import gc
import sys
import threading
import weakref

import numpy as np
import pytest
from support import assert_same, noise, run_python

import restride as rs


def test_a_view_keeps_its_base_alive_and_no_longer():
    x = np.arange(6)
    base = weakref.ref(x)
    view = rs.flip(x)
    del x
    gc.collect()
    assert view.tolist() == [5, 4, 3, 2, 1, 0]
    assert base() is not None
    del view
    assert base() is None


def test_calls_leak_no_references():
    x, out = noise((4, 2, 2), [("a", "u1"), ("b", "<f4")]), np.empty((1, 4, 4), "V5")
    before = [sys.getrefcount(held) for held in (x, x.dtype, out)]
    for _ in range(100):
        assert rs.pixel_shuffle(x, 2).dtype == x.dtype
        rs.flip(x)
        with pytest.raises(rs.Error):
            rs.pixel_shuffle(x, 2, out=out)
    gc.collect()
    assert [sys.getrefcount(held) for held in (x, x.dtype, out)] == before


def test_a_view_of_read_only_memory_stays_read_only():
    x = np.frombuffer(bytes(6), np.uint8)
    for view in (rs.flip(x), rs.reshape(x, (2, 3)), rs.rearrange(x, "a -> a 1")):
        assert not view.flags.writeable
        with pytest.raises(ValueError, match="WRITEABLE"):
            view.flags.writeable = True
    assert rs.copy(x).flags.writeable


def test_writes_to_a_view_reach_the_base():
    x = np.zeros(3)
    rs.flip(x)[0] = 1
    assert x.tolist() == [0, 0, 1]


@pytest.mark.parametrize("size", [1, 100, 5_000_000])
def test_results_are_aligned(size):
    assert rs.copy(np.zeros(size, np.uint8)).ctypes.data % 64 == 0


def test_unaligned_and_broadcast_inputs():
    x = np.broadcast_to(noise((25,), "u1")[1:].view("f8"), (4, 3))
    assert not x.flags.aligned
    assert_same(rs.rearrange(x, "a b -> b a"), x.T)


def test_subclasses_and_scalars(tmp_path):
    mapped = np.memmap(tmp_path / "file", np.int32, "w+", shape=(3, 2))
    assert rs.rearrange(np.arange(6, dtype=np.int32), "(a b) -> b a", a=2, out=mapped) is mapped
    assert_same(rs.flatten(mapped), np.array([0, 3, 1, 4, 2, 5], np.int32))
    assert_same(rs.expand_dims(np.float32(2), 0), np.array([2], np.float32))


def test_large_work_lets_other_threads_run():
    x = np.zeros((2048, 2048), np.uint8)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now only a thread that gives up the GIL loses it.
    try:
        other.start()
        go.set()
        for _ in range(1000):
            if not ran:
                rs.rearrange(x, "a b -> b a")
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_package_imports_numpy_alone():
    code = """
import sys, numpy
before = {name.partition(".")[0] for name in sys.modules}
import restride
restride.copy(numpy.zeros(3))
print(*{name.partition(".")[0] for name in sys.modules} - before - sys.stdlib_module_names)
"""
    assert run_python(code).split() == ["restride"]


def test_a_reshape_into_gaps_that_cut_across_the_inputs_axes():
    x, frame = np.arange(6).reshape(3, 2).T, np.full((3, 3), -1)
    rs.reshape(x, (3, 2), out=frame[:, :2])
    assert frame.tolist() == [[0, 2, -1], [4, 1, -1], [3, 5, -1]]


@pytest.mark.parametrize(
    "call",
    [
        "rs.rearrange(large, 'a b -> b a')",
        "rs.copy(large.T)",
        "rs.set_num_threads(2)",
        "rs.copy(np.zeros(1, 'u1,f4'))",  # NumPy names this dtype in Python.
        "rs.channel_shuffle(large[:2, :2], Sleepy())",
    ],
)
def test_a_daemon_thread_may_be_inside_an_op_at_exit(call):
    code = f"""
import sys, threading, time, numpy as np, restride as rs
large, running = np.zeros((2048, 2048), np.uint8), threading.Event()
class Sleepy:
    def __index__(self):
        time.sleep(0.01)
        return 1
    def __del__(self, sleep=time.sleep, is_finalizing=sys.is_finalizing):
        if is_finalizing():
            sleep(0.1)  # The thread wants the GIL before the process ends.
sys.modules["last"] = Sleepy()
def work():
    while True:
        {call}
        running.set()
threading.Thread(target=work, daemon=True).start()
running.wait()
"""
    run_python(code, timeout=60)
