#   make test-python   builds the wheel, and tests it beside PyTorch, JAX, Dask and the rest
#   make test-python-neighbours  the same wheel beside TensorFlow and others too large for CI
#   make lint-python   ruff, mypy, and clang-tidy on the extension module
#   make bench-python  what a call costs, and restride inside a data loader, a model and Dask
#
# The first of these makes an environment in the user's cache folder: from conda-forge if there is
# a conda, else with pip. PYTHON=... names an interpreter that already has the packages.

PYTHON_TESTS := tests/bindings/python
PYTHON_ENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/python
PYTHON_BUILD := $(abspath $(BUILD))/python
PYTHON_SOURCES := bindings/python $(PYTHON_TESTS) bench tests/backends/cuda tests/bindings/onnxruntime \
                  tests/cli
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

ifeq ($(origin PYTHON),undefined)
PYTHON := $(PYTHON_ENV)/bin/python
python-wheel test-onnxruntime bench-onnxruntime cuda-kit: python-env
endif

.PHONY: python-env python-wheel test-python test-python-neighbours lint-python bench-python

python-env:
	@cmp -s $(PYTHON_TESTS)/environment.txt "$(PYTHON_ENV)/environment.txt" || { \
	  echo "Making the Python environment in $(PYTHON_ENV)"; \
	  if [ -n "$(CONDA)" ]; then \
	    "$(CONDA)" create -y -q -p "$(PYTHON_ENV)" --override-channels -c conda-forge \
	      --file $(PYTHON_TESTS)/environment.txt; \
	  else \
	    python3 -m venv "$(PYTHON_ENV)" && "$(PYTHON)" -m pip install --upgrade pip && \
	      "$(PYTHON)" -m pip install --group test; \
	  fi && cp $(PYTHON_TESTS)/environment.txt "$(PYTHON_ENV)/"; }

python-wheel:
	@scripts/need $(TOOLS) git:git ninja-build:ninja $(LIBRARIES)
	rm -rf "$(PYTHON_BUILD)/wheel" "$(PYTHON_BUILD)/site"
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) "$(PYTHON)" -m pip wheel . --quiet --no-deps \
	  --no-build-isolation --wheel-dir "$(PYTHON_BUILD)/wheel" -C build-dir="$(PYTHON_BUILD)/cmake" \
	  -C cmake.define.RESTRIDE_CUDA=OFF -C cmake.define.RESTRIDE_WERROR=$(WERROR)
	"$(PYTHON)" -m pip install --quiet --root-user-action=ignore --no-deps --no-index \
	  --target "$(PYTHON_BUILD)/site" "$(PYTHON_BUILD)"/wheel/*.whl

test-python: python-wheel
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(PYTHON)" -m pytest $(PYTHON_TESTS) \
	  --wheel "$(PYTHON_BUILD)"/wheel/*.whl $(PYTEST_FLAGS)

NEIGHBOURS := h5py hypothesis pandas pyarrow pytest tensorflow-cpu xarray
NEIGHBOURS_ENV ?= $(PYTHON_ENV)-neighbours

$(NEIGHBOURS_ENV)/bin/pytest:
ifeq ($(CONDA),)
	python3 -m venv "$(NEIGHBOURS_ENV)" && "$(NEIGHBOURS_ENV)/bin/pip" install $(NEIGHBOURS)
else
	"$(CONDA)" create -y -q -p "$(NEIGHBOURS_ENV)" --override-channels -c conda-forge python=3.12 $(NEIGHBOURS)
endif

test-python-neighbours: python-wheel $(NEIGHBOURS_ENV)/bin/pytest
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(NEIGHBOURS_ENV)/bin/pytest" $(PYTHON_TESTS)/neighbours.py

lint-python: python-wheel
	@scripts/need clang-tidy:clang-tidy
	"$(PYTHON)" -m ruff format --check $(PYTHON_SOURCES)
	"$(PYTHON)" -m ruff check $(PYTHON_SOURCES)
	"$(PYTHON)" -m mypy --cache-dir "$(PYTHON_BUILD)/mypy"
	JOBS=$(JOBS) scripts/tidy "$(PYTHON_BUILD)/cmake" /bindings/python/src/
	JOBS=$(JOBS) scripts/compile-alone "$(PYTHON_BUILD)/cmake" ^bindings/python/src/

bench-python: python-wheel
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(PYTHON)" bench/python_calls.py
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(PYTHON)" bench/python_programs.py
	PYTHONPATH="$(PYTHON_BUILD)/site" "$(PYTHON)" -B bench/sparse_objects.py
