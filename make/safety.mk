#   make test-asan   the tests under AddressSanitizer and UBSan, and a short run of each fuzzer
#   make test-tsan   the tests of threads under ThreadSanitizer
#   make fuzz        each fuzzer for FUZZ_SECONDS; FUZZERS="npy tns" picks some
#                    These three compile AVX2 alone, unless SANITIZED_ISAS lists other sets.
#   make test-large  more than 2^32 elements through each kernel; needs 9 GB of memory

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
FUZZ_SECONDS ?= 600
SANITIZED_ISAS ?= avx2
CLANG := clang:clang++ libclang-rt-dev
WITH_CLANG := -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++

.PHONY: configure-address configure-thread test-asan test-tsan fuzz test-large

# The tests ask for more memory than there is, and expect an error.
test-asan fuzz: export ASAN_OPTIONS := allocator_may_return_null=1
test-asan fuzz: export UBSAN_OPTIONS := print_stacktrace=1
test-tsan: export TSAN_OPTIONS := halt_on_error=1 die_after_fork=0

configure-address configure-thread: configure-%:
	@scripts/need $(TOOLS) $(CLANG) ninja-build:ninja $(LIBRARIES) googletest
	$(CONFIGURE) -B $(BUILD)/$* -G Ninja $(WITH_CLANG) -DCMAKE_BUILD_TYPE=None \
	  -DRESTRIDE_TESTS=ON -DRESTRIDE_SANITIZER=$* '-DRESTRIDE_X86_ISAS=$(SANITIZED_ISAS)'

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
