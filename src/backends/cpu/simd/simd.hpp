// The vector routines of one instruction set, and the plain data that they work from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "backends/cpu/streaming.hpp"
#include "base/numbers.hpp"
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

// The destination rows that a transposing sweep adds to. sweep.hpp describes the method.
struct MatrixSweep {
  std::byte* dst;
  const int64_t* dst_rows;
  int64_t width;       // How many there are.
  bool is_aligned;     // Whether each starts a cache line.
  int64_t prefetches;  // For every four lines that are written.
  int64_t neighbour;   // A row can only end where the one this much further on starts.
  // The first and the last line of each row, where the row has only a part of them.
  std::byte (*heads)[kLineBytes];
  std::byte (*tails)[kLineBytes];
};

// What AVX-512 takes of each source row at a time.
inline constexpr int64_t kStackBytes = 32;

// The source rows that are read side by side. A processor follows about 32 runs, but a strip must
// fill a cache line.
constexpr int64_t strip_rows(int64_t element_bytes) { return element_bytes == 1 ? 64 : 32; }

// Adds an element of each source row to each destination row, after the bytes `written` so far.
using MatrixSweepRoutine = void (*)(const MatrixSweep& job, const std::byte* src,
                                    std::span<const int64_t> src_rows, int64_t written,
                                    Prefetcher prefetcher);

// A sweep that interleaves or deinterleaves. A vector of each row gives as many vectors of pixels,
// or the reverse. The picks of each result choose within a pair of the loaded vectors, and its
// masks say which bytes each pair gives.
struct RowsSweep {
  int64_t rows[kMostBlendedRows];  // Their offsets.
  uint8_t picks[kMostBlendedRows][kLineBytes];
  uint64_t masks[kMostBlendedRows][kMostBlendedRows / 2];
};

// Moves `bytes` of each row, which are at least a line, and prefetches the source `ahead`.
using RowsSweepRoutine = void (*)(const RowsSweep& job, const std::byte* src, std::byte* dst,
                                  int64_t bytes, int64_t ahead, PartialLines& partial);

struct Sweeps {
  MatrixSweepRoutine (*matrix)(int64_t element_bytes);
  void (*finish_matrix)(const MatrixSweep& job, int64_t written);
  RowsSweepRoutine (*rows)(int64_t rows, bool interleaves);
};

inline constexpr int kMostChunkLoads = 8;

// Sixteen destination bytes, picked from a few loads of sixteen source bytes.
struct ShuffleChunk {
  static constexpr int64_t kBytes = kLaneBytes;
  static constexpr int64_t kMostGap = 0;
  static constexpr uint8_t kSkip = 0x80;

  ShuffleChunk() { std::memset(picks, kSkip, sizeof picks); }
  void pick(int place, int load, uint8_t byte) { picks[load][place] = byte; }

  int64_t dst = 0;
  int load_count = 0;
  int64_t loads[kMostChunkLoads] = {};
  uint8_t picks[kMostChunkLoads][kBytes];
};

// The same with 64 bytes. A mask says which of them each load gives, and only those are stored. So
// the destination may have gaps, such as another box's channel.
struct PermuteChunk {
  static constexpr int64_t kBytes = kLineBytes;
  static constexpr int64_t kMostGap = 12;

  void pick(int place, int load, uint8_t byte) {
    picks[place] = byte;
    masks[load] |= uint64_t{1} << place;
  }

  int64_t dst = 0;
  int load_count = 0;
  int64_t loads[kMostChunkLoads] = {};
  uint64_t masks[kMostChunkLoads] = {};
  uint8_t picks[kBytes] = {};
};

template <class Chunk>
struct ChunksJob {
  std::vector<Chunk> chunks;
  Loop repeat;
};

using StreamRoutine = void (*)(const StreamJob& job, const std::byte* src, std::byte* dst,
                               Prefetcher& prefetcher, PartialLines& partial);

// The types that have vector routines.
using VectorResults = TypeList<float, Float16, BFloat16, uint8_t, int8_t, uint16_t, int16_t, double,
                               int32_t, int64_t>;
using VectorSources = VectorResults::With<Bool, Float8E4M3FN, Float8E5M2>;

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
  // Only for the routines that have pixels on one side. `count` is then the number of pixels.
  int32_t pixel_bytes = 0;
  struct Row {
    int64_t src;
    int64_t scale;
  } rows[kMostBlendedRows] = {};  // Where each byte of a destination pixel comes from.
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
                              Prefetcher& prefetcher);

struct Simd {
  std::string_view name;
  Routine<RunsJob> (*runs)(int64_t bytes);
  Routine<ChunksJob<ShuffleChunk>> shuffle;
  Routine<ChunksJob<PermuteChunk>> permute;  // Null unless a vector holds a cache line.
  Routine<InterleaveJob> (*interleave)(int64_t element_bytes, int64_t rows);
  Routine<InterleaveJob> (*deinterleave)(int64_t element_bytes, int64_t rows);
  Routine<TransposeJob> (*transpose)(int64_t element_bytes, int64_t height, int64_t width);
  const Sweeps* sweeps;  // Null unless a vector holds a cache line.
  StreamRoutine stream;  // Null if the set cannot store past the cache.
  void (*finish_streaming)();
  ConvertRoutine (*convert)(DType from, DType to);  // Null for a pair that goes by way of float32.
  // Conversions from one channel of uint8 pixels, and from rows to such pixels. Either may be null,
  // or give null, and then a kernel does that part.
  ConvertRoutine (*from_pixels)(DType to, int64_t pixel_bytes);
  ConvertRoutine (*to_pixels)(DType from, int64_t pixel_bytes);
  IndexRoutine rewrite_indices;  // False if an index is out of range.
};

const Simd& avx512();
extern const Simd kAvx2;
extern const Simd kSse4;
extern const Simd kNative;

}  // namespace restride::cpu
