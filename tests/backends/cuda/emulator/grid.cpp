#include "emulator/grid.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>
#include <deque>
#include <unordered_map>

#include "emulator/fiber.hpp"

namespace restride::emulator {
namespace {

constexpr int kNobody = -1;
constexpr int kSeveral = -2;
constexpr size_t kPageBytes = 4096;
// A prime. Evenly spaced samples might all be tiles at an edge, or none of them.
constexpr uint64_t kScatter = 7919;

// A byte of shared memory, and who last used it. Barriers divide a block's time into phases.
struct SharedByte {
  std::byte value{};
  int writer = kNobody;
  int write_phase = -1;
  int reader = kNobody;
  int read_phase = -1;
};

struct Run {
  std::string fault;
  std::unordered_map<uintptr_t, std::bitset<kPageBytes>> written;
  std::vector<SharedByte> shared;
  uint32_t block = 0;
  int thread = 0;
  int phase = 0;
  std::vector<int> voted_phases;
  bool copying = false;
  Fiber* fiber = nullptr;
};

Run run;

bool require(bool condition, const char* fault) {
  if (!condition && run.fault.empty()) {
    run.fault = std::string(fault) + ", in thread " + std::to_string(run.thread) + " of block " +
                std::to_string(run.block);
  }
  return condition;
}

void note(AccessKind kind, uint64_t address, size_t bytes) {
  require(address % bytes == 0, "an unaligned access");
  if (state().traffic != nullptr) state().traffic->note(kind, run.thread, address, bytes);
}

bool note_shared(AccessKind kind, int offset, size_t bytes) {
  note(kind, offset, bytes);
  return require(offset >= 0 && offset + bytes <= run.shared.size(),
                 "an access outside shared memory");
}

bool is_race(int other, int phase) { return phase == run.phase && other != run.thread; }

// Runs each thread up to its next barrier or its end. Returns whether they wait at a barrier.
bool run_phase(const Thread& thread, int threads) {
  static std::deque<Fiber> fibers;
  if (std::ssize(fibers) < threads) fibers.resize(threads);
  bool waiting = false;
  for (run.thread = 0; run.thread < threads; ++run.thread) {
    // If the first thread meets no barrier, no other may, and a plain call is much quicker.
    run.fiber = run.phase == 0 && run.thread > 0 && !waiting ? nullptr : &fibers[run.thread];
    if (run.fiber == nullptr) {
      thread();
    } else if (run.phase == 0) {
      run.fiber->start(thread);
    } else if (!run.fiber->ended()) {
      run.fiber->resume();
    }
    const bool waits = run.fiber != nullptr && !run.fiber->ended();
    require(run.thread == 0 || waits == waiting, "a barrier that not all threads reach");
    require(!run.copying, "a copy to shared memory that is not waited for");
    waiting = waiting || waits;
  }
  if (state().traffic != nullptr) state().traffic->settle();
  return waiting;
}

}  // namespace

std::string run_grid(const Thread& thread, uint32_t blocks, uint32_t threads, size_t shared_bytes) {
  run = {};
  const uint64_t limit = state().sampled_blocks;
  const uint64_t count = limit > 1 ? std::min<uint64_t>(limit, blocks) : blocks;
  const uint64_t gap = blocks / count;
  for (uint64_t i = 0; i < count && run.fault.empty(); ++i) {
    run.block = i + 1 == count ? blocks - 1 : i * gap + i * kScatter % gap;
    run.shared.assign(shared_bytes, {});
    run.phase = 0;
    run.voted_phases.clear();
    while (run_phase(thread, static_cast<int>(threads))) ++run.phase;
  }
  return run.fault;
}

uint32_t thread_index() { return run.thread; }
uint32_t block_index() { return run.block; }

void barrier() {
  if (require(run.fiber != nullptr, "a barrier that not all threads reach")) run.fiber->pause();
}

bool barrier_or(bool vote) {
  const int phase = run.phase;
  if (vote) run.voted_phases.push_back(phase);
  barrier();
  return std::ranges::find(run.voted_phases, phase) != run.voted_phases.end();
}

void note_load(const std::byte* address, size_t bytes) {
  note(AccessKind::Load, reinterpret_cast<uintptr_t>(address), bytes);
}

void note_store(std::byte* address, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  note(AccessKind::Store, first, bytes);
  auto& page = run.written[first / kPageBytes];  // An aligned access lies in one.
  for (size_t i = 0; i < bytes; ++i) {
    require(!page[(first + i) % kPageBytes], "a byte that is written twice");
    page[(first + i) % kPageBytes] = true;
    if (state().stored_bytes != nullptr) state().stored_bytes->push_back(address + i);
  }
}

void read_shared(int offset, void* value, size_t bytes) {
  if (!note_shared(AccessKind::SharedRead, offset, bytes)) return;
  for (size_t i = 0; i < bytes; ++i) {
    SharedByte& byte = run.shared[offset + i];
    require(byte.writer != kNobody, "a read of shared memory that nothing wrote");
    require(!is_race(byte.writer, byte.write_phase), "a race in shared memory");
    byte.reader = is_race(byte.reader, byte.read_phase) ? kSeveral : run.thread;
    byte.read_phase = run.phase;
    static_cast<std::byte*>(value)[i] = byte.value;
  }
}

void write_shared(int offset, const void* value, size_t bytes) {
  if (!note_shared(AccessKind::SharedWrite, offset, bytes)) return;
  for (size_t i = 0; i < bytes; ++i) {
    SharedByte& byte = run.shared[offset + i];
    require(!is_race(byte.writer, byte.write_phase) && !is_race(byte.reader, byte.read_phase),
            "a race in shared memory");
    byte.value = static_cast<const std::byte*>(value)[i];
    byte.writer = run.thread;
    byte.write_phase = run.phase;
  }
}

void note_copy_started() { run.copying = true; }
void note_copies_finished() { run.copying = false; }

}  // namespace restride::emulator
