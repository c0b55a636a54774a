#   make test-all  `make test`, then each of these:
#     test-headers       each public header alone
#     test-clang-shared  the system's clang, as a shared library, and the route that fetches headers
#     test-avx2-only     a build without the other instruction sets of x86
#     test-new-highway   NEW_HIGHWAY=FOLDER names one that holds hwy/
#     test-newest-gcc    conda-forge's g++; NEWEST_GCC=PREFIX names another
#     test-newest-clang  conda-forge's clang with libc++; NEWEST_CLANG=PREFIX names another
#     test-windows       MinGW-w64 and Wine; the command needs POSIX, and is left out
#     test-arm-all       every test on AArch64, the command's too
#     test-asan-all      the sanitizers on every instruction set
#     test-firefox, test-python-neighbours
#     test-transformers  the recipes for whole models; TRANSFORMERS_PYTHON=... names an interpreter

NEW_HIGHWAY_VERSION := 1.4.0
FETCHED_HIGHWAY := $(abspath $(BUILD))/highway-$(NEW_HIGHWAY_VERSION)/include
NEW_HIGHWAY ?= $(FETCHED_HIGHWAY)
COMPILER_ENVS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/compilers
NEWEST_GCC ?= $(COMPILER_ENVS)/gcc
NEWEST_CLANG ?= $(COMPILER_ENVS)/clang
PACKAGES_OF_gcc := gxx
PACKAGES_OF_clang := clangxx libcxx-devel fmt=12.1

OTHER_PLATFORMS := test-headers test-clang-shared test-avx2-only test-new-highway \
                   test-newest-gcc test-newest-clang test-windows test-arm-all test-asan-all
.PHONY: test-all test-transformers $(OTHER_PLATFORMS)

# $(call build_tests,NAME,CMAKE_OPTIONS), and test_build also runs them.
define build_tests
	$(CONFIGURE) -B $(BUILD)/$(1) -DRESTRIDE_EXAMPLES=ON -DRESTRIDE_TESTS=ON $(2)
	cmake --build $(BUILD)/$(1) --parallel $(JOBS)
endef

define test_build
	$(call build_tests,$(1),$(2))
	$(CTEST) --test-dir $(BUILD)/$(1) -E use_by_fetch_content
endef

# $(call with_compiler,PREFIX,C_COMPILER,CXX_COMPILER). It has libraries of its own.
with_compiler = -DCMAKE_PREFIX_PATH=$(1) -DCMAKE_C_COMPILER=$(1)/bin/$(2) \
                -DCMAKE_CXX_COMPILER=$(1)/bin/$(3)

test-all: test $(OTHER_PLATFORMS) test-firefox test-transformers test-python-neighbours

test-clang-shared:
	@scripts/need $(TOOLS) clang:clang++ $(LIBRARIES) googletest
	$(call test_build,clang,$(WITH_CLANG) -DBUILD_SHARED_LIBS=ON -DRESTRIDE_TEST_FETCHED_BUILD=ON \
	  -DRESTRIDE_UNITY_BUILD=OFF)

test-avx2-only:
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(CONFIGURE) -B $(BUILD)/avx2 -DRESTRIDE_TESTS=ON -DRESTRIDE_CLI=OFF -DRESTRIDE_X86_ISAS=avx2
	cmake --build $(BUILD)/avx2 --parallel $(JOBS) --target cpu_tests
	$(CTEST) --test-dir $(BUILD)/avx2 -R '^cpu_tests$$'

test-new-highway: $(NEW_HIGHWAY)
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(call test_build,new-highway,-DRESTRIDE_highway_DIR=$(NEW_HIGHWAY))

test-newest-gcc: | $(NEWEST_GCC)
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(call test_build,newest-gcc,$(call with_compiler,$(NEWEST_GCC),gcc,g++))

test-newest-clang: | $(NEWEST_CLANG)
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(call test_build,newest-clang,$(call with_compiler,$(NEWEST_CLANG),clang,clang++) \
	  -DCMAKE_CXX_FLAGS=-stdlib=libc++)

MINGW := x86_64-w64-mingw32-g++-posix
folder_of_dll = $$(dirname "$$($(MINGW) -print-file-name=$(1))")

# Wine's services are started first and kept, or a test would wait for those that it had started.
test-windows: export WINEPREFIX := $(abspath $(BUILD))/windows/wine
test-windows: export WINEDEBUG := -all
test-windows:
	@scripts/need $(TOOLS) $(LIBRARIES) googletest wine:wine wine64 g++-mingw-w64-x86-64-posix:$(MINGW)
	$(call build_tests,windows,--toolchain $(CURDIR)/cmake/x86_64-w64-mingw32.toolchain.cmake)
	mkdir -p "$(WINEPREFIX)" && wineserver --persistent=20
	WINEDLLOVERRIDES=mscoree,mshtml= wineboot --init >"$(WINEPREFIX).log" 2>&1
	WINEPATH="$(WINEPREFIX)/..;$(call folder_of_dll,libstdc++-6.dll);$(call folder_of_dll,libwinpthread-1.dll)" \
	  $(CTEST) --test-dir $(BUILD)/windows

test-arm-all: configure-arm
	cmake --build $(BUILD)/arm --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)/arm

test-asan-all:
	$(MAKE) test-asan 'SANITIZED_ISAS=sse4;avx2;avx512'

test-headers:
	@scripts/need $(TOOLS) clang:clang++ libdlpack-dev
	for compiler in $(CXX) clang++; do for header in include/restride/*; do \
	  echo "#include <$${header#include/}>" | $$compiler -x c++ -std=c++20 $(ALONE) || exit; \
	done; done
	for compiler in $(CC) clang; do \
	  echo "#include <restride/restride.h>" | $$compiler -x c -std=c99 $(ALONE) || exit; \
	done
test-headers: ALONE := -Iinclude -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -

TRANSFORMERS_ENV := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/restride/transformers
TRANSFORMERS_PYTHON ?= $(TRANSFORMERS_ENV)/bin/python

test-transformers: all | $(TRANSFORMERS_PYTHON)
	PATH="$(abspath $(BUILD)):$$PATH" PYTHONPATH=bench HF_HUB_OFFLINE=1 "$(TRANSFORMERS_PYTHON)" -B \
	  -m pytest tests/cli/test_transformers.py

$(TRANSFORMERS_ENV)/bin/python:
	if [ -n "$(CONDA)" ]; then \
	  "$(CONDA)" create -y -q -p $(TRANSFORMERS_ENV) --override-channels -c conda-forge python=3.12 \
	    pytorch-cpu 'transformers>=5' accelerate pytest; \
	else \
	  python3 -m venv $(TRANSFORMERS_ENV) && $@ -m pip install torch 'transformers>=5' accelerate pytest; \
	fi

$(FETCHED_HIGHWAY):
	if [ -n "$(CONDA)" ]; then \
	  "$(CONDA)" create -y -q -p $(@D) --override-channels -c conda-forge --no-deps \
	    libhwy=$(NEW_HIGHWAY_VERSION); \
	else \
	  git clone --depth 1 --branch $(NEW_HIGHWAY_VERSION) https://github.com/google/highway.git $@; \
	fi

$(COMPILER_ENVS)/%:
	@[ -n "$(CONDA)" ] || { echo 'No conda was found: set NEWEST_GCC and NEWEST_CLANG'; exit 1; }
	"$(CONDA)" create -y -q -p $@ --override-channels -c conda-forge $(PACKAGES_OF_$*) zlib
