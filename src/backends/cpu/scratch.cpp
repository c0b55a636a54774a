#include "backends/cpu/scratch.hpp"

#include <cstdlib>

#include "backends/cpu/simd/simd.hpp"
#include "base/check.hpp"

namespace restride::cpu {
namespace {

// A plain pointer outlives the owner, so a call from a later destructor just allocates again.
thread_local void* block = nullptr;

struct Owner {
  ~Owner() {
    std::free(block);
    block = nullptr;
  }
};

}  // namespace

std::byte* thread_scratch() {
  if (block == nullptr) {
    block = std::calloc(kScratchBytes + kLineBytes, 1);
    if (block == nullptr) fail("out of memory: cannot allocate {} bytes", kScratchBytes);
    thread_local const Owner owner;
  }
  return static_cast<std::byte*>(block) + -reinterpret_cast<uintptr_t>(block) % kLineBytes;
}

}  // namespace restride::cpu
