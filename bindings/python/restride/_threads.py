"""The size of the thread pool."""

from . import _core


def set_num_threads(count: int) -> None:
    """Set how many threads large CPU ops use, the caller's among them.

    >>> before = rs.num_threads()
    >>> rs.set_num_threads(1)
    >>> rs.num_threads()
    1
    >>> rs.set_num_threads(before)
    """
    _core.set_num_threads(count)


def num_threads() -> int:
    """Return how many threads large CPU ops use.

    Until `set_num_threads` is called, that is `RESTRIDE_THREADS`, or else the number of CPUs that
    the process may run on.
    """
    return _core.num_threads()
