"""Lets einops make its copies with restride, in any library that uses it.

einops stays in charge. Only the large copies that it would make anyway are taken over, for NumPy's
arrays and for PyTorch's tensors on the CPU. Views, strides, gradients and errors stay as they were.
"""

import inspect
import sys
import warnings
from collections.abc import Callable
from typing import Any

import einops
import numpy as np

from .._core import Error
from .._libraries import is_compiling
from . import _numpy

__all__ = ["register", "unregister"]

# Below this, the call costs what the move saves.
_MIN_BYTES = 256 << 10

# The methods that are replaced, and the parameters that they must have.
_METHODS = {
    "reshape": ["x", "shape"],
    "tile": ["x", "repeats"],
    "concat": ["tensors", "axis"],
    "stack_on_zeroth_dimension": ["tensors"],
}

_INHERITED = object()
_replaced: list[tuple[type, str, Any]] = []  # With what each class had under that name.


def register(*, min_bytes: int = _MIN_BYTES) -> None:
    """From now on, einops' copies of at least `min_bytes` run on restride's kernels.

    Raises `Error`, and changes nothing, if this version of einops works differently inside.

    >>> import einops, restride.einops
    >>> restride.einops.register()
    >>> einops.rearrange(np.zeros((12, 270, 480)), "(c p q) h w -> c (h p) (w q)", p=2, q=2).shape
    (3, 540, 960)
    >>> restride.einops.unregister()
    """
    if not isinstance(min_bytes, int) or min_bytes < 0:
        raise Error(f"min_bytes must be a whole number from 0, but it is {min_bytes!r}")
    unregister()
    try:
        numpy_backend, torch_backend = _backend("NumpyBackend"), _backend("TorchBackend")
        _check_calls(numpy_backend)
        _replace_all(numpy_backend, _numpy.methods(numpy_backend, min_bytes))
        _when_torch_is_used(torch_backend, min_bytes)
    except BaseException:
        unregister()
        raise


def unregister() -> None:
    """Leave einops as it was before `register`. It does no harm to call this twice.

    >>> import restride.einops
    >>> restride.einops.unregister()
    """
    while _replaced:
        owner, name, old = _replaced.pop()
        if old is _INHERITED:
            delattr(owner, name)
        else:
            setattr(owner, name, old)


def _replace_all(owner: type, methods: dict[str, Any]) -> None:
    for name, method in methods.items():
        _replaced.append((owner, name, vars(owner).get(name, _INHERITED)))
        setattr(owner, name, method)


def _changed(cause: str) -> Error:
    return Error(f"restride cannot register with einops {einops.__version__}: {cause}")


def _find(module: str, name: str) -> Any:
    try:
        return getattr(__import__(module, fromlist=[name]), name)
    except (ImportError, AttributeError):
        raise _changed(f"it has no {module}.{name}") from None


def _check_method(owner: type, name: str, parameters: list[str]) -> None:
    method = getattr(owner, name, None)
    if not callable(method) or list(inspect.signature(method).parameters) != parameters:
        raise _changed(f"it has no {owner.__name__}.{name}({', '.join(parameters)})")


def _backend(name: str) -> type:
    backend = _find("einops._backends", name)
    for method, parameters in _METHODS.items():
        _check_method(backend, method, ["self", *parameters])
    return backend


def _check_calls(backend: type) -> None:
    """Whether einops still copies through these methods, and they still do what NumPy does."""
    x = np.arange(6).reshape(2, 3)
    probes: dict[str, tuple[Callable[[], Any], Callable[..., Any]]] = {
        "reshape": (lambda: einops.rearrange(x, "a b -> (b a)"), np.ndarray.reshape),
        "tile": (lambda: einops.repeat(x, "a b -> a b 2"), np.tile),
        "concat": (lambda: einops.pack([x, x], "a *"), np.concatenate),
        "stack_on_zeroth_dimension": (lambda: einops.rearrange([x, x], "n a b -> a n b"), np.stack),
    }
    for name, (probe, definition) in probes.items():
        if not _agrees(backend, name, probe, definition):
            raise _changed(f"it no longer copies through {backend.__name__}.{name}")


def _agrees(backend: type, name: str, probe: Callable[[], Any], definition: Any) -> bool:
    original, answers = getattr(backend, name), []

    def spy(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        answers.append(np.array_equal(result, definition(*args, **kwargs)))
        return result

    _replace_all(backend, {name: spy})
    try:
        probe()
    except Exception as error:
        raise _changed(f"a call that should reach {backend.__name__}.{name} failed") from error
    unregister()
    return bool(answers) and all(answers)


def _when_torch_is_used(backend: Any, min_bytes: int) -> None:
    """Importing PyTorch takes seconds. So unless the program has, this waits until einops does."""
    is_done = False

    def take_over() -> None:
        nonlocal is_done
        if is_done:
            return
        is_done = True
        try:
            from . import _torch
        except (ImportError, AttributeError) as error:
            raise Error(f"restride cannot register with this PyTorch: {error}") from error

        # The layers have a back end of their own, which TorchScript can compile.
        layers = _find("einops._torch_specific", "TorchJitBackend")
        _check_method(layers, "reshape", _METHODS["reshape"])
        _torch.min_bytes = min_bytes
        _replace_all(backend, _torch.methods(backend))
        _replace_all(layers, {"reshape": staticmethod(_torch.reshape_in_layer)})

    if sys.modules.get("torch") is not None:
        take_over()
        return

    def take_over_late() -> None:
        try:
            take_over()
        except Error as error:
            warnings.warn(f"{error}; PyTorch's tensors are left to einops", stacklevel=3)

    start_backend = backend.__init__

    def init(self: Any) -> None:
        start_backend(self)
        if not is_compiling():
            take_over_late()

    layer_base = _find("einops.layers", "RearrangeMixin")

    def init_subclass(layer: Any, /, **options: Any) -> None:
        super(layer_base, layer).__init_subclass__(**options)
        if layer.__module__ == "einops.layers.torch":
            take_over_late()

    _replace_all(backend, {"__init__": init})
    _replace_all(layer_base, {"__init_subclass__": classmethod(init_subclass)})
