"""What the package's names and objects offer besides their results."""

import copy
import importlib.resources
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import restride as rs
from restride import _core


def test_the_version_is_the_projects_and_the_types_are_declared():
    project = (Path(__file__).parents[3] / "CMakeLists.txt").read_text()
    assert rs.__version__ == re.search(r"restride VERSION (\S+)", project)[1]
    assert importlib.resources.files("restride").joinpath("py.typed").is_file()


@pytest.mark.parametrize("name", _core.ops)
def test_an_op_can_be_sent_to_another_process(name):
    op = getattr(rs, name)
    assert pickle.loads(pickle.dumps(op)) is op


def test_a_convert_is_a_value():
    convert = rs.Convert(np.float16, [1, 2], 3, 0)
    assert {convert: 1}[rs.Convert("float16", (1.0, 2.0), [3], 0)] == 1
    assert convert != rs.Convert("float16", [1, 2], 4, 0)
    assert copy.deepcopy(convert) == pickle.loads(pickle.dumps(convert)) == convert
