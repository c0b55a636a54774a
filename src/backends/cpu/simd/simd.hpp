// The routines of one instruction set, and the plain data that they work from.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "base/numbers.hpp"
#include "base/small_vector.hpp"
#include "restride/copy_plan.hpp"
#include "restride/index_plan.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#define RESTRIDE_SIMD_X86
#elif defined(__aarch64__) || defined(_M_ARM64) || defined(__wasm_simd128__)
#define RESTRIDE_SIMD_NATIVE
#endif

namespace restride::cpu {

inline constexpr int64_t kLineBytes = 64;
// Every instruction set can shuffle bytes within a lane. AVX2 has two of them.
inline constexpr int64_t kLaneBytes = 16;
// The most rows that are interleaved, and the most lanes that are shuffled together.
inline constexpr int kMaxRows = 8;
inline constexpr int kMaxWays = 16;
// A conversion works on this many elements or pixels at a time, so no row may be shorter.
inline constexpr int64_t kConvertStep = 32;
inline constexpr int64_t kPixelStep = 8;
inline constexpr int64_t kMaxPixelStride = 4;  // Of bytes that are widened.

// What a transposition loads of each row at a time. AVX-512 takes two lanes, which halves its
// loads.
constexpr int64_t column_bytes(int64_t vector_bytes) {
  return std::max(kLaneBytes, vector_bytes / 2);
}

// A loop that is walked in steps. The last step overlaps the one before, if need be.
struct Walk : Loop {
  int64_t step = 1;

  int64_t after(int64_t at) const {
    return at + 2 * step <= extent || at + step == extent ? at + step : extent - step;
  }
};

using OffsetTable = SmallVector<int64_t, kMaxWays>;

// What a routine does at each call. Each says which of these it reads.
struct Job {
  Job() {}  // NOLINT(modernize-use-equals-default): the picks are set only where they are used.

  int64_t bytes = 0;
  int64_t count = 0;
  int64_t limit = 0;
  // Two loops, so that a short job does not cost a call each time.
  Walk inner;
  Walk repeat;
  OffsetTable sources;
  OffsetTable destinations;
  std::array<int64_t, kMaxRows> scales;
  std::array<std::array<uint8_t, kLineBytes>, 2> picks;
  DType from;
  DType to;
  Formula formula = Formula::Cast;
  bool streams = false;
  // Where the scale or the bias is a single number, 0. Otherwise 1.
  std::array<int64_t, 2> is_indexed = {};
};

// Goes through a job's two loops.
class Position {
 public:
  explicit Position(const Job& job) : job_(job) {}

  bool is_within() const { return repeat_ < job_.repeat.extent; }
  bool has_new_scales() const { return scale != last_scale_; }

  void advance() {
    last_scale_ = scale;
    move(job_.inner, 1);
    if (++inner_ < job_.inner.extent) return;
    move(job_.inner, -std::exchange(inner_, 0));
    move(job_.repeat, 1);
    ++repeat_;
  }

  int64_t src = 0;
  int64_t dst = 0;
  int64_t scale = 0;

 private:
  void move(const Loop& loop, int64_t steps) {
    src += steps * loop.src_stride;
    dst += steps * loop.dst_stride;
    scale += steps * loop.scale_stride;
  }

  const Job& job_;
  int64_t inner_ = 0;
  int64_t repeat_ = 0;
  int64_t last_scale_ = 1;
};

// The starts of cache lines that a stream has left unfinished, since the next tile usually goes on
// there. Each of `lines` begins with the 64 bytes before its end.
struct PartialLines {
  static constexpr int64_t kCount = 2048;
  static constexpr int64_t kRowBytes = 8 * kLineBytes;

  int64_t used = 0;
  std::byte* ends[kCount] = {};
  alignas(kLineBytes) std::byte lines[kCount][2 * kLineBytes];
  std::byte rows[2 * kLaneBytes * kRowBytes];  // That a transposition is about to stream.

  // Writes what waits with ordinary stores.
  void flush(int64_t slot);
};

// What changes from tile to tile, besides the two addresses.
struct Context {
  // How far on a tile lies that is soon to come. Unless that is 0, a routine prefetches a line of
  // it for each line of its own.
  int64_t src_ahead = 0;
  int64_t dst_ahead = 0;
  // A load may reach past the bytes that it wants, but not past this address.
  uintptr_t src_end = UINTPTR_MAX;
  std::array<const std::byte*, 2> operands = {};  // The scale and the bias, at this call's index.
  const int64_t* table = nullptr;
  PartialLines* partial = nullptr;
  int64_t slot = 0;  // The first of those that are this tile's.
};

using Routine = void (*)(const Job& job, const std::byte* src, std::byte* dst,
                         const Context& context);

// A batch of sparse indices lies in scratch memory as one column per axis.
inline constexpr int64_t kIndexBatch = 256;
inline constexpr int64_t kColumnBytes = kIndexBatch * 8;
// False if an index is out of range.
using IndexRoutine = bool (*)(const IndexPlan& plan, std::byte* old_columns,
                              std::byte* new_columns);

// Each function gives null for what the set has no routine for.
struct Simd {
  std::string_view name;
  int64_t vector_bytes;
  Routine (*runs)(int64_t bytes);
  Routine (*fill)(int64_t element_bytes);
  Routine (*interleave)(int64_t element_bytes, int64_t rows);
  Routine (*deinterleave)(int64_t element_bytes, int64_t rows);
  Routine (*transpose)(int64_t element_bytes, int64_t vector_bytes);
  Routine (*shuffle)(int64_t lane_bytes, int64_t ways);
  Routine (*convert)(DType from, DType to, bool scales_vary);
  Routine (*from_pixels)(DType to, int64_t rows, int64_t count);
  Routine (*to_pixels)(DType from, int64_t rows, int64_t count);
  Routine stream;
  void (*finish_streaming)();
  IndexRoutine rewrite_indices;
};

extern const Simd kAvx512;
extern const Simd kAvx2;
extern const Simd kSse4;
extern const Simd kNative;

}  // namespace restride::cpu
