#   make test-asan   the tests under AddressSanitizer and UBSan, and a short run of each fuzzer
#   make test-tsan   the tests of threads under ThreadSanitizer
#   make fuzz        each fuzzer for FUZZ_SECONDS; FUZZERS="npy tns" picks some
#   make test-large  more than 2^32 elements through each kernel; needs 9 GB of memory
#   make test-all    the tests with clang and g++, static and shared, an old and a new Highway,
#                    and each public header alone. NEW_HIGHWAY=FOLDER names one that holds hwy/.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600
CLANG := clang:clang++ libclang-rt-dev
WITH_CLANG := -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
NEW_HIGHWAY_VERSION := 1.4.0
FETCHED_HIGHWAY := $(abspath $(BUILD))/highway-$(NEW_HIGHWAY_VERSION)/include
NEW_HIGHWAY ?= $(FETCHED_HIGHWAY)

.PHONY: configure-address configure-thread test-asan test-tsan fuzz test-large
.PHONY: test-all test-clang-shared test-new-highway test-headers

# The tests ask for more memory than there is, and expect an error.
test-asan fuzz: export ASAN_OPTIONS := allocator_may_return_null=1
test-asan fuzz: export UBSAN_OPTIONS := print_stacktrace=1
test-tsan: export TSAN_OPTIONS := halt_on_error=1 die_after_fork=0

configure-address configure-thread: configure-%:
	@scripts/need $(TOOLS) $(CLANG) ninja-build:ninja $(LIBRARIES) googletest
	$(CONFIGURE) -B $(BUILD)/$* -G Ninja $(WITH_CLANG) -DCMAKE_BUILD_TYPE=None \
	  -DRESTRIDE_TESTS=ON -DRESTRIDE_SANITIZER=$*

test-asan: configure-address
	cmake --build $(BUILD)/address --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)/address

test-tsan: configure-thread
	cmake --build $(BUILD)/thread --parallel $(JOBS) --target thread_tests
	$(CTEST) --test-dir $(BUILD)/thread -R '^thread_tests'

# Each run goes on from the inputs that earlier runs have kept.
fuzz: configure-address
	cmake --build $(BUILD)/address --parallel $(JOBS) --target $(addprefix fuzz_,$(FUZZERS))
	for name in $(FUZZERS); do \
	  corpus=$(BUILD)/corpus/$$name; mkdir -p $$corpus; \
	  $(BUILD)/address/tests/fuzz/fuzz_$$name -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 \
	    -len_control=0 -max_len=1000 -artifact_prefix=$$corpus- \
	    $$corpus $$(ls -d tests/fuzz/seeds/$$name 2>/dev/null) || exit; \
	done

test-large: configure-tests
	cmake --build $(BUILD) --parallel $(JOBS) --target large_tests
	$(BUILD)/tests/large/large_tests

# $(call test_build,NAME,CMAKE_OPTIONS)
define test_build
	$(CONFIGURE) -B $(BUILD)/$(1) -DRESTRIDE_EXAMPLES=ON -DRESTRIDE_TESTS=ON $(2)
	cmake --build $(BUILD)/$(1) --parallel $(JOBS)
	$(CTEST) --test-dir $(BUILD)/$(1) -E use_by_fetch_content
endef

# `make test` is the third: the default compiler, static, with the system's Highway.
test-all: test test-headers test-clang-shared test-new-highway

test-clang-shared:
	@scripts/need $(TOOLS) clang:clang++ $(LIBRARIES) googletest
	$(call test_build,clang,$(WITH_CLANG) -DBUILD_SHARED_LIBS=ON)

test-new-highway: $(NEW_HIGHWAY)
	@scripts/need $(TOOLS) $(LIBRARIES) googletest
	$(call test_build,new-highway,-DRESTRIDE_highway_DIR=$(NEW_HIGHWAY))

test-headers:
	@scripts/need $(TOOLS) clang:clang++ libdlpack-dev
	for compiler in $(CXX) clang++; do for header in include/restride/*; do \
	  echo "#include <$${header#include/}>" | $$compiler -x c++ -std=c++20 $(ALONE) || exit; \
	done; done
	for compiler in $(CC) clang; do \
	  echo "#include <restride/restride.h>" | $$compiler -x c -std=c99 $(ALONE) || exit; \
	done
test-headers: ALONE := -Iinclude -fsyntax-only -Wall -Wextra -Wpedantic -Wshadow -Werror -

$(FETCHED_HIGHWAY):
	if [ -n "$(CONDA)" ]; then \
	  "$(CONDA)" create -y -q -p $(@D) --override-channels -c conda-forge --no-deps \
	    libhwy=$(NEW_HIGHWAY_VERSION); \
	else \
	  git clone --depth 1 --branch $(NEW_HIGHWAY_VERSION) https://github.com/google/highway.git $@; \
	fi
