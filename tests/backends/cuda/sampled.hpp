// For tensors too large to emulate whole: the real grid is launched, but few of its blocks run.
#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "emulator/emulator.hpp"
#include "restride/restride.hpp"

namespace restride::test {

class Sampled : public testing::Test {
 protected:
  void SetUp() override { emulator::state() = {.sampled_blocks = 7}; }
  void TearDown() override { emulator::state() = {}; }

  // Zeros that take up memory only where they are touched.
  static Tensor reserve(DType dtype, const Dims& shape) {
    const TensorSpec spec(dtype, shape, find_device("cuda"));
    const size_t bytes = spec.byte_count();
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw Error("the address space cannot be reserved");
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return {spec, {memory}, {memory, [bytes](void* pointer) { munmap(pointer, bytes); }}};
  }
};

}  // namespace restride::test
