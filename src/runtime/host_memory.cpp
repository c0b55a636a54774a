#include "runtime/host_memory.hpp"

#include <cstddef>
#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "base/check.hpp"

namespace restride {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

std::shared_ptr<void> allocate_host(int64_t bytes) {
  // Faulting in a fresh output 4 KiB at a time costs more than the move itself.
  const bool huge = bytes >= static_cast<int64_t>(2 * kHugePage);
  const size_t alignment = huge ? kHugePage : kCacheLine;
  const bool addressable = static_cast<uint64_t>(bytes) <= PTRDIFF_MAX - alignment;
  const auto size = static_cast<size_t>(bytes);
  size_t space = size + alignment;
  // Aligned by hand: glibc's aligned allocations are slow, and large ones are seldom reused.
  void* block = addressable ? std::malloc(space) : nullptr;
  if (block == nullptr) fail<OutOfMemory>("out of memory: cannot allocate {} bytes", bytes);
  void* start = block;
  std::align(alignment, size, start, space);
#ifdef MADV_HUGEPAGE
  if (huge) madvise(start, size, MADV_HUGEPAGE);
#endif
  return {start, [block](void*) { std::free(block); }};
}

}  // namespace restride
