#include "runtime/host_memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#if defined(__linux__) || defined(__APPLE__)
#include <sys/mman.h>
#endif

#include "base/check.hpp"
#include "base/once.hpp"
#include "runtime/environment.hpp"

namespace restride {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMaxKeptBlocks = 64;
constexpr size_t kMaxHeldBytes = size_t{32} << 20;

// Nothing is kept where the system cannot take it back.
size_t cache_limit() {
#ifdef MADV_FREE
  return cache_bound();
#else
  return 0;
#endif
}

// Never destroyed, so that it outlives every tensor.
BlockCache& block_cache() {
  static constinit std::atomic<BlockCache*> cache = nullptr;
  return made_once(cache, [] { return std::make_unique<BlockCache>(cache_limit()); });
}

// Aligned by hand: glibc's aligned allocations are slow, and large ones are seldom reused.
std::optional<HostBlock> try_allocate(size_t bytes, size_t alignment) {
  size_t space = bytes + alignment;
  void* const allocation = std::malloc(space);
  if (allocation == nullptr) return std::nullopt;
  void* start = allocation;
  return HostBlock{allocation, std::align(alignment, bytes, start, space), bytes};
}

std::shared_ptr<void> allocate_small(size_t bytes) {
  const std::optional<HostBlock> block = try_allocate(bytes, kCacheLine);
  if (!block) return nullptr;
  return {block->start, [allocation = block->allocation](void*) { std::free(allocation); }};
}

// Faulting in a fresh output 4 KiB at a time costs more than the move itself.
std::shared_ptr<void> allocate_large(size_t bytes) {
  std::optional<HostBlock> block = block_cache().take(bytes);
  if (!block) {
    block = try_allocate(bytes, kHugePage);
    if (!block) return nullptr;
#ifdef MADV_HUGEPAGE
    madvise(block->start, bytes, MADV_HUGEPAGE);
#endif
  }
  return {block->start, [kept = *block](void*) { block_cache().give(kept); }};
}

std::shared_ptr<void> try_allocate_host(int64_t bytes) {
  if (static_cast<uint64_t>(bytes) > PTRDIFF_MAX - kHugePage) return nullptr;
  const auto size = static_cast<size_t>(bytes);
  return size < 2 * kHugePage ? allocate_small(size) : allocate_large(size);
}

}  // namespace

size_t cache_bound() {
  constexpr int kMaxMebibytes = std::min<size_t>(1 << 20, SIZE_MAX >> 21);
  return size_t{1 << 20} * number_in("RESTRIDE_CACHE_MB", 0, kMaxMebibytes).value_or(256);
}

std::shared_ptr<void> allocate_host(int64_t bytes) {
  if (auto memory = try_allocate_host(bytes)) return memory;
  block_cache().clear();
  if (auto memory = try_allocate_host(bytes)) return memory;
  fail<OutOfMemory>("out of memory: cannot allocate {} bytes", bytes);
}

BlockCache::BlockCache(size_t limit) : limit_(limit) { blocks_.reserve(kMaxKeptBlocks); }

std::optional<HostBlock> BlockCache::take(size_t bytes) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  const auto fit = std::find_if(blocks_.rbegin(), blocks_.rend(), [&](const HostBlock& block) {
    return block.bytes >= bytes && block.bytes - bytes <= bytes / 4;
  });
  if (fit == blocks_.rend()) return std::nullopt;
  const HostBlock block = *fit;
  blocks_.erase(std::prev(fit.base()));
  bytes_ -= block.bytes;
  return block;
}

void BlockCache::give(HostBlock block) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || block.bytes > limit_) return std::free(block.allocation);
  shrink_to(limit_ - block.bytes, kMaxKeptBlocks - 1);
  blocks_.push_back({block.allocation, block.start, block.bytes});
  bytes_ += block.bytes;
  offer_old_blocks();
}

// Offering pages interrupts every thread of the process, which can take as long as moving 4 MiB. So
// the newest blocks, which a loop takes again at once, are left as they are. glibc keeps as much.
void BlockCache::offer_old_blocks() {
  size_t newer_bytes = 0;
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
    newer_bytes += block->bytes;
    if (newer_bytes <= kMaxHeldBytes || std::exchange(block->is_offered, true)) continue;
#ifdef MADV_FREE
    // Only whole huge pages: what follows the block in its last page is not ours.
    madvise(block->start, block->bytes / kHugePage * kHugePage, MADV_FREE);
#endif
  }
}

void BlockCache::clear() noexcept {
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) shrink_to(0, 0);
}

void BlockCache::shrink_to(size_t bytes, size_t count) {
  while (bytes_ > bytes || blocks_.size() > count) {
    std::free(blocks_.front().allocation);
    bytes_ -= blocks_.front().bytes;
    blocks_.erase(blocks_.begin());
  }
}

}  // namespace restride
