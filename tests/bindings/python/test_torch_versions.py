"""Another PyTorch may lack a private name. That may cost speed, and nothing else."""

from pathlib import Path

import pytest
import torch
from support import run_python
from torch_cases import assert_equal, sample

from restride.torch import PixelShuffle, PixelUnshuffle, Rearrange

# PyTorch needs these names itself, so they are hidden only while restride looks for them.
WITHOUT = """
import io, torch
from torch.autograd import forward_ad
from torch_cases import CASES, assert_equal, assert_same_with_gradients, sample

def hide(module, names):
    values = {{name: vars(module)[name] for name in names}}
    for name in names:
        delattr(module, name)
    import restride.torch
    for name in names:
        setattr(module, name, values[name])

hide({module}, {names})
x = sample(requires_grad=True)
for ours, reference in CASES.values():
    assert_equal(ours(x.detach()), reference(x.detach()))
    assert_same_with_gradients(ours, reference, x)
    assert_equal(*(torch.func.jvp(op, (x,), (x,)) for op in (ours, reference)))
torch.jit.save(torch.jit.trace(CASES["pixel_shuffle"][0], x), io.BytesIO())
"""


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("forward_ad", ["_current_level"]),
        ("torch.Tensor", ["__dlpack_c_exchange_api__"]),
        (
            "torch._C",
            ["_are_functorch_transforms_active", "_len_torch_dispatch_stack"],
        ),
    ],
)
def test_ops_without_private_names(module, names):
    run_python(
        f"import sys; sys.path.append({str(Path(__file__).parent)!r})"
        + WITHOUT.format(module=module, names=names)
    )


def test_modules_without_the_flag_of_export(monkeypatch):
    network = torch.nn.Sequential(
        PixelShuffle(2), PixelUnshuffle(4), Rearrange("b c h w -> b (h w) c")
    )
    x = sample()
    expected = network(x)
    monkeypatch.delattr(torch.compiler, "_is_exporting_flag", raising=False)
    assert_equal(network(x), expected)
