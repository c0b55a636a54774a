"""The ways to install, each into an environment that has NumPy and nothing of the checkout."""

import os
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, python_blocks, run_python

CLEAN = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def make_environment(folder, packages):
    """The packages are linked from this environment, so that no index is needed."""
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    where = "import sysconfig; print(sysconfig.get_path('platlib'))"
    site = Path(run_python(where, python, env=CLEAN).strip())
    for package in map(metadata.distribution, packages):
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    return python


def install_and_run_the_example(python, folder, *what):
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--quiet"]
    options = {"cwd": folder, "env": CLEAN | {"CMAKE_ARGS": "-DRESTRIDE_CUDA=OFF"}}
    subprocess.run([*pip, "--no-cache-dir", *what], check=True, **options)
    example = python_blocks(ROOT / "README.md")[0]
    output = run_python(f"{example}\nimport restride; print(restride.__file__)", python, **options)
    assert Path(output.splitlines()[-1]).is_relative_to(folder)


def test_from_the_wheel(request, tmp_path):
    wheel = request.config.getoption("--wheel")
    if wheel is None:
        pytest.skip("no --wheel was given")
    python = make_environment(tmp_path, ["numpy"])
    install_and_run_the_example(python, tmp_path, Path(wheel).resolve())
    np.save(tmp_path / "a.npy", [1, 2, 3])
    subprocess.run(
        [python.with_name("restride"), "flip", "a.npy", "a.npy"], check=True, cwd=tmp_path
    )
    assert np.load(tmp_path / "a.npy").tolist() == [3, 2, 1]


def test_from_git(tmp_path):
    """This builds the last commit, not the working tree, unoptimised and without the command."""
    tools = ["numpy", "nanobind", "scikit-build-core", "packaging", "pathspec"]
    python = make_environment(tmp_path, tools)
    options = ["--no-build-isolation", "-Ccmake.build-type=None", "-Ccmake.define.RESTRIDE_CLI=OFF"]
    install_and_run_the_example(python, tmp_path, *options, f"git+{ROOT.as_uri()}")
