#   make test-cuda-host  without a GPU: compiles with nvcc, and runs the kernels on an emulator
#   make test-cuda       on a GPU: the oracle, compute-sanitizer, Python, then the benchmarks
#   make cuda-kit        packs what test-cuda would fetch; KIT=FOLDER then runs it with no network
#   make lint-cuda       clang-tidy on the CUDA back end and its tests
#
# test-cuda has a build folder of its own. The others switch CUDA on in the usual one.
# Where there is no nvcc but a conda, they get it from conda-forge, into the user's cache folder.
# test-cuda needs a Python that has PyTorch and CuPy for CUDA: name it with CUDA_PYTHON=...

CUDA_TESTS := tests/backends/cuda
CUDA_PYTHON ?= python3
CUDA_ENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/cuda-13.0
NVCC ?= $(or $(CUDACXX),$(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc),$(CUDA_ENV)/bin/nvcc)
COMPUTE_SANITIZER ?= $(or $(shell command -v compute-sanitizer),$(dir $(NVCC))compute-sanitizer)
GPU_BUILD := $(abspath $(BUILD))/gpu
CUDA_KIT := $(abspath $(BUILD))/cuda-kit
KIT_PYTHON_PACKAGES := nanobind pytest _pytest py pluggy iniconfig packaging pygments
KIT_FOLDER = $(if $(KIT),$(abspath $(KIT)))
FROM_KIT = $(if $(KIT),-DCMAKE_PREFIX_PATH="$(KIT_FOLDER)" -DFETCHCONTENT_FULLY_DISCONNECTED=ON \
             -DRESTRIDE_googletest_DIR="$(KIT_FOLDER)/googletest" \
             -Dnanobind_DIR="$(KIT_FOLDER)/python/nanobind/cmake")
GPU_PYTHON = PYTHONPATH="$(GPU_BUILD)/site$(if $(KIT),:$(KIT_FOLDER)/python)" "$(CUDA_PYTHON)" -B

.PHONY: nvcc configure-cuda test-cuda-host build-for-gpu test-cuda cuda-kit lint-cuda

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
	  $(CTEST) --test-dir $(BUILD) -R '^cuda_|^use_by_find_package' -E '^cuda_gpu_test$$'

build-for-gpu: nvcc
	@$(if $(KIT),,scripts/need $(TOOLS) $(LIBRARIES) googletest)
	$(CONFIGURE) -B "$(GPU_BUILD)" -DRESTRIDE_TESTS=ON -DRESTRIDE_EXAMPLES=ON -DRESTRIDE_CUDA=ON \
	  -DCMAKE_CUDA_COMPILER="$(NVCC)" -DRESTRIDE_PYTHON=ON $(FROM_KIT) \
	  -DPython_EXECUTABLE="$$(command -v "$(CUDA_PYTHON)")"
	cmake --build "$(GPU_BUILD)" --parallel $(JOBS) \
	  --target restride_cli cuda_gpu_test whole_jobs restride_python
	cmake -E copy_directory bindings/python/restride "$(GPU_BUILD)/site/restride"
	cmake --install "$(GPU_BUILD)" --component python --prefix "$(GPU_BUILD)/site"

test-cuda: build-for-gpu
	@# This fails, and says why, where there is no GPU. The tests would only skip.
	"$(GPU_BUILD)/restride" explain 'h w -> w h' --shape 64,64 --dtype float32 --device cuda
	$(CTEST) --test-dir "$(GPU_BUILD)" -R '^cuda_gpu_test$$'
	scripts/sanitize-cuda "$(COMPUTE_SANITIZER)" "$(GPU_BUILD)/$(CUDA_TESTS)/cuda_gpu_test" \
	  --gtest_brief=1 '--gtest_filter=CudaOracle.*'
	$(GPU_PYTHON) -m pytest $(CUDA_TESTS)
	"$(GPU_BUILD)/restride" bench --device cuda
	"$(GPU_BUILD)/bench/whole_jobs" --device cuda
	$(GPU_PYTHON) bench/cuda_peers.py

cuda-kit:
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	rm -rf "$(CUDA_KIT)"
	$(CONFIGURE) -B $(BUILD)/packing -DRESTRIDE_TESTS=ON -DRESTRIDE_PACK_INTO="$(CUDA_KIT)"
	mkdir "$(CUDA_KIT)/python"
	for name in $(KIT_PYTHON_PACKAGES); do \
	  cp -RL "$$("$(PYTHON)" -c "import $$name as m; print(m.__file__.removesuffix('/__init__.py'))")" \
	    "$(CUDA_KIT)/python/" || exit; \
	done
	find "$(CUDA_KIT)" -name __pycache__ -prune -exec rm -r {} +

# The back end is checked as the emulator compiles it, since clang-tidy cannot stand in for nvcc.
lint-cuda: configure-cuda
	@scripts/need clang-tidy:clang-tidy
	JOBS=$(JOBS) scripts/tidy $(BUILD) '/$(CUDA_TESTS)/|/cuda_copy\.cpp$$'
