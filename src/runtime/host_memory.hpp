// Memory for results on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace restride {

// Uninitialised memory, aligned to 64 bytes. Throws OutOfMemory if there is not enough.
std::shared_ptr<void> allocate_host(int64_t bytes);

// How many freed bytes a device may keep for later: RESTRIDE_CACHE_MB, or 256 MiB.
size_t cache_bound();

// What malloc gave, and the aligned part of it that is used.
struct HostBlock {
  void* allocation;
  void* start;
  size_t bytes;
  bool is_offered = false;  // Whether the system may take its pages.
};

// Large blocks that were freed, kept for the next result. malloc returns such a block to the system
// at once, and the faults of fresh pages then cost more than the move that fills them. The system
// may take the pages of all but the newest few whenever it needs them.
//
// A thread never waits for another here, since in a forked child that would be for ever.
class BlockCache {
 public:
  explicit BlockCache(size_t limit);
  BlockCache(const BlockCache&) = delete;
  BlockCache& operator=(const BlockCache&) = delete;
  ~BlockCache() { clear(); }

  // The newest block that has this many bytes, and at most a quarter more.
  std::optional<HostBlock> take(size_t bytes);
  // Keeps the block, or frees it. The oldest blocks make room.
  void give(HostBlock block) noexcept;
  void clear() noexcept;

 private:
  void shrink_to(size_t bytes, size_t count);
  void offer_old_blocks();

  const size_t limit_;
  std::mutex mutex_;
  std::vector<HostBlock> blocks_;
  size_t bytes_ = 0;
};

}  // namespace restride
