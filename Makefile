# Shortcuts that also get what is missing. Plain CMake works without them.
#
#   make               the library, and the command as build/restride
#   make demo          cuts a photo into tiles, one op at a time and then fused, beside memcpy
#   make test          the tests of the library and the command
#   make test-arm      the tests of ops and kernels, cross-built for AArch64 and emulated
#   make test-old-x86  a short run on emulated processors without AVX2, and without SSE4
#   make lint          clang-format, clang-tidy, and each source file compiled alone
#   make format        applies clang-format
#
# The files in make/ describe the targets of the bindings and the GPU back ends.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WERROR := $(if $(filter true,$(CI)),ON,OFF)

TOOLS := $(if $(shell command -v $(CXX)),,g++:g++) cmake:cmake
LIBRARIES := libhwy-dev libfmt-dev libdivide-dev libdlpack-dev libcli11-dev nlohmann-json3-dev \
             zlib1g-dev
CONFIGURE = cmake -S . -DRESTRIDE_CUDA=OFF -DRESTRIDE_GLES=OFF -DRESTRIDE_ONNXRUNTIME=OFF \
            -DRESTRIDE_WERROR=$(WERROR) --no-warn-unused-cli --log-level=WARNING
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 900
CPP_FILES = git ls-files -z --cached --others --exclude-standard \
            '*.c' '*.cpp' '*.cu' '*.cuh' '*.h' '*.hpp'

MAKEFLAGS += --no-print-directory

.PHONY: all demo test test-arm test-old-x86 lint format configure configure-tests configure-arm

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target restride restride_cli

configure:
	@scripts/need $(TOOLS) $(LIBRARIES)
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_EXAMPLES=ON

demo: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target photo_to_tiles
	@echo
	@$(BUILD)/examples/photo_to_tiles

# Only CI gets OpenCV and Eigen, for their recipe.
configure-tests:
	@scripts/need $(TOOLS) git:git pkgconf:pkg-config $(LIBRARIES) googletest \
	  $(if $(filter ON,$(WERROR)),libeigen3-dev libopencv-core-dev)
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_EXAMPLES=ON -DRESTRIDE_TESTS=ON \
	  -DRESTRIDE_TEST_LIBRARIES=$(WERROR)

test: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)

configure-arm:
	@scripts/need $(TOOLS) $(LIBRARIES) googletest qemu-user:qemu-aarch64 \
	  g++-aarch64-linux-gnu:aarch64-linux-gnu-g++
	$(CONFIGURE) -B $(BUILD)/arm -DRESTRIDE_TESTS=ON -DRESTRIDE_CLI=ON \
	  --toolchain $(CURDIR)/cmake/aarch64-linux-gnu.toolchain.cmake

test-arm: configure-arm
	cmake --build $(BUILD)/arm --parallel $(JOBS) --target core_tests cpu_tests
	$(CTEST) --test-dir $(BUILD)/arm -R '^(core|cpu)_tests$$'

# The emulator faults on any instruction that the named processor lacks.
test-old-x86: configure-tests
	@scripts/need qemu-user:qemu-x86_64
	cmake --build $(BUILD) --parallel $(JOBS) --target cpu_tests
	printf '%s\n' qemu64 Nehalem | xargs -P $(JOBS) -I CPU qemu-x86_64 -cpu CPU \
	  $(BUILD)/tests/backends/cpu/cpu_tests --gtest_brief=1 \
	  --gtest_filter='Machine.*:*AllChosen:*Interleave*:*ScaleAnyAxis*'

lint: configure-tests
	@scripts/need clang-format:clang-format clang-tidy:clang-tidy python3:python3
	$(CPP_FILES) | xargs -0 clang-format --dry-run --Werror
	JOBS=$(JOBS) scripts/tidy $(BUILD)
	JOBS=$(JOBS) scripts/compile-alone $(BUILD) '^(src|cli|bindings)/'

format:
	@scripts/need clang-format:clang-format
	$(CPP_FILES) | xargs -0 clang-format -i

include $(wildcard make/*.mk)
