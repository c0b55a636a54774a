#   make test-cuda-host  without a GPU: compiles with nvcc, and runs the kernels on an emulator
#   make test-cuda       on a GPU: the oracle, compute-sanitizer, Python, then the benchmarks
#   make lint-cuda       clang-tidy on the CUDA back end and its tests
#
# These switch CUDA on in the usual build folder; the other targets switch it off again.
# Where there is no nvcc but a conda, they get it from conda-forge, into the user's cache folder.
# test-cuda needs a Python that has PyTorch and CuPy for CUDA: name it with CUDA_PYTHON=...

CUDA_TESTS := tests/backends/cuda
CUDA_PYTHON ?= python3
CUDA_ENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/cuda-13.0
NVCC ?= $(or $(CUDACXX),$(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc),$(CUDA_ENV)/bin/nvcc)
COMPUTE_SANITIZER ?= $(or $(shell command -v compute-sanitizer),$(dir $(NVCC))compute-sanitizer)
WITH_CUDA_WHEEL = PYTHONPATH="$(abspath $(BUILD))/cuda/python/site" "$(CUDA_PYTHON)"

.PHONY: nvcc configure-cuda test-cuda-host test-cuda lint-cuda

nvcc:
	@if command -v "$(NVCC)" >/dev/null; then :; \
	elif [ "$(NVCC)" = "$(CUDA_ENV)/bin/nvcc" ] && [ -n "$(CONDA)" ] && \
	     [ -z "$(RESTRIDE_NO_INSTALL)" ]; then \
	  echo "Installing nvcc in $(CUDA_ENV)"; \
	  "$(CONDA)" create -y -q -p "$(CUDA_ENV)" --override-channels -c conda-forge \
	    cuda-nvcc-impl=13.0 cuda-cudart-static; \
	else \
	  echo "nvcc is missing: install the CUDA toolkit, 12.1 or later, or set NVCC" >&2; exit 1; \
	fi

configure-cuda: nvcc
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_TESTS=ON -DRESTRIDE_CUDA=ON -DCMAKE_CUDA_COMPILER="$(NVCC)"

test-cuda-host: configure-cuda
	cmake --build $(BUILD) --parallel $(JOBS) --target cuda_tests
	CUDAToolkit_ROOT="$(dir $(NVCC)).." \
	  $(CTEST) --test-dir $(BUILD) -R '^cuda_|^use_by_find_package$$' -E '^cuda_gpu_test$$'

test-cuda: configure-cuda
	cmake --build $(BUILD) --parallel $(JOBS) --target restride_cli cuda_gpu_test
	@# This fails, and says why, where there is no GPU. The tests would only skip.
	$(BUILD)/restride explain 'h w -> w h' --shape 64,64 --dtype float32 --device cuda
	$(CTEST) --test-dir $(BUILD) -R '^cuda_gpu_test$$'
	for tool in memcheck racecheck synccheck; do \
	  "$(COMPUTE_SANITIZER)" --tool $$tool --error-exitcode 1 \
	    $(BUILD)/$(CUDA_TESTS)/cuda_gpu_test --gtest_brief=1 '--gtest_filter=CudaOracle.*' || exit 1; \
	done
	CUDACXX="$(NVCC)" $(MAKE) python-wheel BUILD=$(BUILD)/cuda PYTHON="$(CUDA_PYTHON)" PYTHON_CUDA=ON
	$(WITH_CUDA_WHEEL) -m pytest $(CUDA_TESTS)
	$(BUILD)/restride bench --device cuda depth models hptt
	$(WITH_CUDA_WHEEL) bench/cuda_peers.py

# The back end is checked as the emulator compiles it, since clang-tidy cannot stand in for nvcc.
lint-cuda: configure-cuda
	@scripts/need clang-tidy:clang-tidy
	JOBS=$(JOBS) scripts/tidy $(BUILD) '/$(CUDA_TESTS)/|/cuda_copy\.cpp$$'
