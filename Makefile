# Shortcuts that also get what is missing. Plain CMake works without them.
#
#   make        the library, and the command as build/restride
#   make demo   a tiny depth-to-space, then a 4K frame against a plain copy
#   make test   the tests of the library and the command
#   make lint   clang-format and clang-tidy;  make format  applies the former

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WERROR := $(if $(filter true,$(CI)),ON,OFF)

TOOLS := $(if $(shell command -v $(CXX)),,g++:g++) cmake:cmake
LIBRARIES := libhwy-dev libfmt-dev libdivide-dev libdlpack-dev libcli11-dev nlohmann-json3-dev
CONFIGURE = cmake -S . -DRESTRIDE_CUDA=OFF -DRESTRIDE_GLES=OFF -DRESTRIDE_WERROR=$(WERROR) \
            --no-warn-unused-cli --log-level=WARNING

.PHONY: all test configure-tests

all:
	@scripts/need $(TOOLS) $(LIBRARIES)
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_TESTS=OFF -DRESTRIDE_EXAMPLES=OFF
	cmake --build $(BUILD) --parallel $(JOBS)

configure-tests:
	@scripts/need $(TOOLS) git:git $(LIBRARIES) googletest
	$(CONFIGURE) -B $(BUILD) -DRESTRIDE_TESTS=ON

test: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

include $(wildcard make/*.mk)
