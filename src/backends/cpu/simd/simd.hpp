// The vector routines of one instruction set, and the plain data that they work from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/cpu/streaming.hpp"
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

// A job holds the arguments of a routine. Its last field is a loop in which the routine repeats
// itself, so that a short job does not cost a call each time.
struct RunsJob {
  int64_t bytes;
  Loop inner;
  Loop repeat;
};

inline constexpr int kMostBlendedRows = 8;

// One side has several rows of `width` elements. The other has `width` pixels, each of which holds
// one element of every row.
struct InterleaveJob {
  std::vector<int64_t> rows;  // Their offsets.
  int64_t width;
  // With more rows, which hold bytes, pixels are padded to 16 in registers. These shuffles
  // remove or insert the padding. The last lane has its own, so that it stays within the pixels.
  uint8_t shuffle[kLaneBytes];
  uint8_t last_shuffle[kLaneBytes];
  Loop repeat;
};

// Element j of source row i becomes element i of destination row j.
struct TransposeJob {
  std::vector<int64_t> src_rows;
  std::vector<int64_t> dst_rows;
  bool packs;  // Whether source lines are first copied side by side. Rows must be a line long.
  Loop repeat;
};

// Sixteen destination bytes, picked from a few loads of sixteen source bytes.
struct ShuffleChunk {
  static constexpr int kMaxLoads = 8;
  static constexpr uint8_t kSkip = 0x80;
  int64_t dst;
  int load_count;
  int64_t loads[kMaxLoads];
  uint8_t picks[kMaxLoads][kLaneBytes];
};

struct ShuffleJob {
  std::vector<ShuffleChunk> chunks;
  Loop repeat;
};

using StreamRoutine = void (*)(const StreamJob& job, const std::byte* src, std::byte* dst,
                               Prefetcher& prefetcher, PartialLines& partial);

// A conversion works on this many elements at a time, so no row may be shorter.
inline constexpr int64_t kConvertStep = 32;

// Rows of `count` elements, each contiguous on both sides.
struct ConvertJob {
  DType from;
  DType to;
  int64_t count;
  // If it is 0, a row has one scale and one bias. Otherwise they repeat after this many elements,
  // which are at least a step, and their arrays go on for a step more.
  int64_t period;
  Loop repeat;
};

// Both are null for a plain cast.
struct Scaling {
  const float* scale = nullptr;
  const float* bias = nullptr;
};

using ConvertRoutine = void (*)(const ConvertJob& job, const std::byte* src, std::byte* dst,
                                Scaling scaling);

// A batch of sparse indices lies in scratch memory as one column per axis.
inline constexpr int64_t kIndexBatch = 256;
inline constexpr int64_t kColumnBytes = kIndexBatch * 8;
using IndexRoutine = bool (*)(const IndexPlan& plan, std::byte* old_columns, std::byte* new_columns,
                              Prefetcher prefetcher);

struct Simd {
  std::string_view name;
  Routine<RunsJob> (*runs)(int64_t bytes);
  Routine<ShuffleJob> shuffle;
  Routine<InterleaveJob> (*interleave)(int64_t element_bytes, int64_t rows);
  Routine<InterleaveJob> (*deinterleave)(int64_t element_bytes, int64_t rows);
  Routine<TransposeJob> (*transpose)(int64_t element_bytes);
  StreamRoutine stream;  // Null if the set cannot store past the cache.
  void (*finish_streaming)();
  ConvertRoutine (*convert)(DType from, DType to);  // Null for a pair that goes by way of float32.
  IndexRoutine rewrite_indices;                     // False if an index is out of range.
};

const Simd& avx512();
extern const Simd kAvx2;
extern const Simd kSse4;
extern const Simd kNative;

}  // namespace restride::cpu
