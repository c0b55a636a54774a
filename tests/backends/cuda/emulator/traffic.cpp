#include "emulator/traffic.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace restride::emulator {
namespace {

constexpr int kWarpThreads = 32;
constexpr int kBanks = 32;
constexpr int kBankBytes = 4;
constexpr int kSectorBytes = 32;

}  // namespace

void Traffic::note(AccessKind kind, uint32_t thread, uint64_t address, size_t bytes) {
  by_thread_[static_cast<int>(kind)][thread].push_back({address, bytes});
}

int64_t Traffic::cost_of(AccessKind kind, const std::vector<Access>& instruction) {
  const bool global = kind == AccessKind::Load || kind == AccessKind::Store;
  const uint64_t piece_bytes = global ? kSectorBytes : kBankBytes;
  std::set<uint64_t> pieces;
  for (const auto& [address, bytes] : instruction) {
    for (size_t at = 0; at < bytes; at += piece_bytes) pieces.insert((address + at) / piece_bytes);
  }
  if (global) return std::ssize(pieces);
  std::array<int, kBanks> words{};
  for (const uint64_t word : pieces) ++words[word % kBanks];
  return *std::max_element(words.begin(), words.end());
}

void Traffic::settle() {
  for (int kind = 0; kind < kKinds; ++kind) {
    std::map<std::pair<uint32_t, size_t>, std::vector<Access>> instructions;
    for (const auto& [thread, accesses] : std::exchange(by_thread_[kind], {})) {
      for (size_t n = 0; n < accesses.size(); ++n) {
        instructions[{thread / kWarpThreads, n}].push_back(accesses[n]);
        usages_[kind].bytes += static_cast<int64_t>(accesses[n].bytes);
      }
    }
    for (const auto& [key, accesses] : instructions) {
      ++usages_[kind].instructions;
      usages_[kind].cost += cost_of(static_cast<AccessKind>(kind), accesses);
    }
  }
}

}  // namespace restride::emulator
