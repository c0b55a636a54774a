// No kernel touches a byte outside its buffers, however near to them or far apart they lie.
#include <algorithm>

#ifndef _WIN32
#include <sys/mman.h>
#endif

#include "small_machine.hpp"

namespace restride::test {
namespace {

// The same strides, with the lowest byte or else the highest against an unmapped page.
Placement flush(const Placement& placement, DType dtype, bool at_the_start) {
  return strided(placement.shape, placement.strides, dtype.size, 0, at_the_start ? 1 : 0);
}

Case flush(Case c, bool at_the_start) {
  const DType to = c.output_dtype();
  c.input = flush(c.input, c.dtype, at_the_start);
  c.output = flush(c.output.value_or(contiguous(c.definition.shape, to.size)), to, at_the_start);
  return c;
}

SparseCase flush(SparseCase c, bool at_the_start) {
  const Placement packed = contiguous({c.input.shape[0], c.new_shape.size()}, c.new_dtype.size);
  c.input = flush(c.input, c.dtype, at_the_start);
  c.output = flush(c.output.value_or(packed), c.new_dtype, at_the_start);
  return c;
}

}  // namespace

#if GTEST_HAS_DEATH_TEST
TEST(GuardPagesDeathTest, StopAReadOfOneByteTooMany) {
  for (const bool at_the_start : {true, false}) {
    const Placement placement = flush(contiguous({100}, 1), uint8, at_the_start);
    const Tensor x = upload(Bytes(placement.buffer_size), placement, uint8, host());
    const volatile uint8_t* bytes = x.data<uint8_t>();
    EXPECT_EQ(bytes[0] + bytes[99], 0);
    EXPECT_DEATH(std::_Exit(0 * bytes[at_the_start ? -1 : 100]), "");
  }
}
#endif

TEST(GuardPages, StopNoKernelAtEitherEnd) {
  for (const bool at_the_start : {true, false}) {
    Checker checker;
    const auto check = [&](const auto& generate, int seeds_each) {
      const auto flushed = [&](Random& random) { return flush(generate(random), at_the_start); };
      check_on_each_machine(checker, flushed, seeds_each);
    };
    check(any_kernel, 80);
    check(any_op, 40);
    check(any_conversion, 20);
    check(any_sparse_op, 10);
    EXPECT_EQ(checker.never_chosen(), kernels_not_here());
  }
}

#ifndef _WIN32
// Address space in which only the pages that are touched take memory.
static std::shared_ptr<void> reserve(size_t bytes) {
  constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, kFlags, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {start, [bytes](void* mapping) { munmap(mapping, bytes); }};
}

// One tile then spans more bytes than a 32-bit offset holds, with a sign or without.
TEST(FarRows, AreReadAndWritten) {
  constexpr int64_t kRows = 16;
  for (const int64_t apart : {(int64_t{3} << 26) + 8, (int64_t{5} << 26) + 8}) {
    const std::shared_ptr<void> memory = reserve(kRows * apart);
    for (const int64_t size : {1, 3, 4, 40}) {
      for (const int64_t columns : {3, 40}) {
        const DType dtype = DType::opaque(size);
        Random random(size);
        const Bytes bytes = random_bytes(random, kRows * columns * size);
        const Tensor near =
            Tensor::borrow(static_cast<const void*>(bytes.data()), {dtype, {columns, kRows}});
        const Tensor far = Tensor::borrow(memory.get(), {dtype, {columns, kRows}, {size, apart}});
        copy(near, {.out = far});
        for (const std::string_view kernel : {"", "reference"}) {
          const Tensor back = copy(far, {.kernel = kernel});
          EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), back.data<const std::byte>()))
              << plan::copy(far.spec()).explain();
        }
      }
    }
  }
}
#endif

}  // namespace restride::test
