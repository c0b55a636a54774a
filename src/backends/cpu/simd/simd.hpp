// The vector routines of one instruction set, and the plain data that they work from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/cpu/lookahead.hpp"
#include "restride/copy_plan.hpp"
#include "restride/index_plan.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#define RESTRIDE_SIMD_X86
#elif defined(__aarch64__) || defined(_M_ARM64) || defined(__wasm_simd128__)
#define RESTRIDE_SIMD_NATIVE
#endif

namespace restride::cpu {

// Shuffles work within 16-byte lanes on every instruction set. AVX2 has two of them.
inline constexpr int64_t kLaneBytes = 16;

template <class Job>
using Routine = void (*)(const Job& job, const std::byte* src, std::byte* dst);

// Every job ends with a loop that repeats it, so that short ones do not pay a call each.
struct RunsJob {
  int64_t bytes;
  Loop inner;
  Loop repeat;
};

// Between `width` elements of each of several rows, and as many pixels that hold one of each.
struct InterleaveJob {
  std::vector<int64_t> rows;  // Their offsets.
  int64_t width;
  // Where pixels are padded to a power of two: how a lane of them is packed or spread, and how
  // the last lane of a block is, which must not reach past the block.
  uint8_t shuffle[kLaneBytes];
  uint8_t last_shuffle[kLaneBytes];
  Loop repeat;
};

// Element j of source row i becomes element i of destination row j.
struct TransposeJob {
  std::vector<int64_t> src_rows;
  std::vector<int64_t> dst_rows;
  bool packs;  // Only if source rows are at least a cache line long.
  Loop repeat;
};

// Sixteen destination bytes, picked from a few windows of sixteen source bytes.
struct ShuffleChunk {
  static constexpr int kMaxWindows = 8;
  static constexpr uint8_t kSkip = 0x80;
  int64_t dst;
  int window_count;
  int64_t windows[kMaxWindows];
  uint8_t picks[kMaxWindows][kLaneBytes];
};

struct ShuffleJob {
  std::vector<ShuffleChunk> chunks;
  Loop repeat;
};

struct Offsets {
  int64_t src;
  int64_t dst;
};

// Runs of at least a cache line.
struct StreamJob {
  int64_t bytes = 0;
  std::vector<Offsets> runs;
};

// One scale and bias for all, one for each element, or none.
struct Scaling {
  const float* scale = nullptr;
  const float* bias = nullptr;
  bool per_element = false;
};

// The routines that work in scratch memory may run on this far past the end of their arrays.
inline constexpr int64_t kOverrunBytes = 128;

using WidenRoutine = void (*)(const std::byte* src, int64_t count, Scaling scaling, float* dst);
using NarrowRoutine = void (*)(const float* src, int64_t count, std::byte* dst);

// A block of sparse indices lies in scratch memory as one column per axis.
inline constexpr int64_t kIndexBlock = 256;
inline constexpr int64_t kColumnBytes = kIndexBlock * 8;
using IndexRoutine = bool (*)(const IndexPlan& plan, std::byte* old_columns, std::byte* new_columns,
                              Lookahead ahead);

struct Simd {
  std::string_view name;
  Routine<RunsJob> (*runs)(int64_t bytes);
  Routine<ShuffleJob> shuffle;
  Routine<InterleaveJob> (*interleave)(int64_t element_bytes, int64_t rows);
  Routine<InterleaveJob> (*deinterleave)(int64_t element_bytes, int64_t rows);
  Routine<TransposeJob> (*transpose)(int64_t element_bytes);
  void (*stream)(const StreamJob& job, const std::byte* src, std::byte* dst, Lookahead& ahead,
                 Seams& seams);
  void (*finish_streaming)();
  WidenRoutine (*widen)(DType from);
  NarrowRoutine (*narrow)(DType to);
  IndexRoutine rewrite_indices;  // False if an index is out of range.
};

extern const Simd kAvx2;
extern const Simd kSse4;
extern const Simd kNative;

}  // namespace restride::cpu
