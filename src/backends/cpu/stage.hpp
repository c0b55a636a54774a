// A stage takes a tile from one layout to another, with one routine. The kernels make stages.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "backends/cpu/simd/simd.hpp"
#include "plan/loops.hpp"

namespace restride::cpu {

// From the outermost in the destination to the innermost.
using Loops = SmallVector<Loop, 6>;

// Returns how far that moves their start.
Offsets simplify(Loops& loops);
bool uses_table(const Loops& loops);

// Where a stage reads or writes: a box's tensors, or a part of the thread's scratch memory.
enum Place : uint8_t {
  kSource,
  kDestination,
  kScale,
  kBias,
  kScaleRow,  // The scales and the biases of a tile, as a conversion needs them.
  kBiasRow,
  kFirst,  // A tile between two stages.
  kSecond,
  kGathered,  // A tile that several boxes put together.
  kPlaceCount
};

// Each part of scratch memory holds this much, and a step of a conversion beyond it.
inline constexpr int64_t kScratchBytes = 288 << 10;

// Elements of so many bytes, in loops that are simplified.
struct Nest {
  // Folds a run that is contiguous on both sides into the element. A move has no scales.
  Nest(int64_t element_bytes, const Loops& all);

  int64_t bytes;
  Loops loops;
  Offsets start;

  // Removes the loop that has this stride on a side. A loop with -stride is reversed first.
  std::optional<Loop> take(Side side, int64_t stride);
};

// Roughly the instructions that a stage takes, where a store counts twice.
using Cost = double;

struct Stage {
  std::string_view kernel;
  Cost cost = std::numeric_limits<Cost>::infinity();
  Routine routine = nullptr;
  Place from = kSource;
  Place to = kDestination;
  bool reads_scale_rows = false;
  Offsets start;
  SmallVector<Walk, 4> outer;  // The routine is called at each of their positions.
  Job job;

  void run(const std::byte* src, std::byte* dst, Context& context) const;
};
using Stages = SmallVector<Stage, 1>;

// What a kernel would do with some loops, as far as its cost depends on it. The routine repeats in
// the two best of them, or in `inner` and the best.
struct Offer {
  std::span<const Loop> loops;
  Cost each;
  Cost per_repeat = 6;
  std::span<const int> steps = {};  // Of each loop, unless they are all 1.
  int inner = -1;

  // If it costs less than the best so far it takes that one's place, and the kernel sets the job.
  bool beats(Stage& best, Routine routine, const Offsets& start) const;
};

struct MoveKernel {
  std::string_view name;
  std::string_view accepts;
  void (*offer)(const Nest& nest, const Simd* simd, Stage& best);
};

void offer_runs(const Nest& nest, const Simd* simd, Stage& best);
void offer_fill(const Nest& nest, const Simd* simd, Stage& best);
void offer_interleave(const Nest& nest, const Simd* simd, Stage& best);
void offer_deinterleave(const Nest& nest, const Simd* simd, Stage& best);
void offer_transpose(const Nest& whole, const Simd* simd, Stage& best);
void offer_shuffle(const Nest& nest, const Simd* simd, Stage& best);

inline constexpr MoveKernel kMoveKernels[] = {
    {"cpu.runs", "any copy", offer_runs},
    {"cpu.fill", "one element, repeated for 16 bytes or more", offer_fill},
    {"cpu.interleave", "up to 8 rows that become pixels", offer_interleave},
    {"cpu.deinterleave", "pixels that become up to 8 rows", offer_deinterleave},
    {"cpu.transpose", "matrices with sides of 16 bytes or more", offer_transpose},
    {"cpu.shuffle", "short axes, and elements of odd sizes", offer_shuffle}};

// Makes `best` the stage of the cheapest kernel, or of the one with this name. False if that
// refuses.
bool choose_move(const Nest& nest, const Simd* simd, Stage& best, std::string_view kernel = {});

// The stage that streams a nest whose elements are at least a cache line long.
void choose_stream(const Nest& nest, const Simd& simd, Stage& stage);

// Adds the steps of a loop to a list of sums: each that is there, plus term(step), which is 0 at 0.
template <class List, class Term>
void add_terms(List& sums, int count, const Term& term) {
  const int inner = sums.size();
  auto* to = sums.extend((count - 1) * inner);
  const auto* first = sums.begin();
  for (int step = 1; step < count; ++step) {
    const auto added = term(step);
    for (int i = 0; i < inner; ++i) *to++ = first[i] + added;
  }
}

// The offsets on one side of all positions of some loops, the first loop changing fastest.
void list_offsets(std::span<const Loop> loops, Side side, OffsetTable& offsets);

}  // namespace restride::cpu
