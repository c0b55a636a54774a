// What a GPU's memory system would be asked to do. The n-th access of a kind by each thread of a
// warp is taken to be one instruction, which is exact while the threads keep in step.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace restride::emulator {

enum class AccessKind { Load, Store, SharedRead, SharedWrite };

struct Usage {
  int64_t bytes = 0;
  int64_t instructions = 0;
  // Of global memory: 32-byte sectors, summed over instructions. Of shared memory: passes over the
  // banks, one for an instruction that moves up to 128 bytes without a conflict.
  int64_t cost = 0;
};

class Traffic {
 public:
  void note(AccessKind kind, uint32_t thread, uint64_t address, size_t bytes);
  // At a barrier and at the end of a block, where all threads are in step again.
  void settle();

  const Usage& operator[](AccessKind kind) const { return usages_[static_cast<int>(kind)]; }

 private:
  struct Access {
    uint64_t address;
    size_t bytes;
  };
  static constexpr int kKinds = 4;

  static int64_t cost_of(AccessKind kind, const std::vector<Access>& instruction);

  std::array<Usage, kKinds> usages_;
  std::array<std::map<uint32_t, std::vector<Access>>, kKinds> by_thread_;
};

}  // namespace restride::emulator
