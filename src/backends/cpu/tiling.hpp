// How a copy is cut into blocks that suit the L2 cache, and each block into tiles that suit L1.
#pragma once

#include <vector>

#include "backends/cpu/kernels/kernels.hpp"
#include "plan/bundles.hpp"

namespace restride::cpu {

// A bundle's plan sees its boxes' sources as parts of one address space, `stride()` bytes apart.
struct SourceSpace {
  int bits = 0;  // 0 for a single source.

  constexpr bool has_several() const { return bits > 0; }
  constexpr int64_t stride() const { return int64_t{1} << bits; }
  constexpr int64_t box_at(int64_t offset) const {
    return has_several() ? (offset + stride() / 2) >> bits : 0;
  }
};

// Each thread should get many blocks. Otherwise the threads would wait long for the last one.
inline constexpr int64_t kLeastBlocks = 16;

// The size of a block or a tile, in elements. It grows until it has both runs and the least size,
// but it never grows beyond the most.
struct PartLimits {
  int64_t src_run;
  int64_t dst_run;
  int64_t least;
  int64_t most;
};

// A block of a copy, or a tile of a block: where it starts, and which shape it has.
struct Part {
  int64_t src = 0;
  int64_t dst = 0;
  int64_t scale = 0;
  size_t shape = 0;
};

// Cuts loops into parts that have long runs on both sides. The parts are in destination order.
//
// At most two loops are cut midway. The last part along each of them is between 0.5 and 1.5 times
// as long as the others. So there are at most four shapes, and none is too thin for a vector.
class Partition {
 public:
  // A part has less than this many times `PartLimits::most` elements, since 1.5 * 1.5 < 3.
  static constexpr int64_t kMaxGrowth = 3;
  static constexpr size_t kMostShapes = 4;

  Partition(Loops whole, const PartLimits& limits);

  int64_t size() const { return size_; }
  Part operator[](int64_t index) const;

  size_t shape_count() const { return shape_count_; }
  // Shape 0 is the main one: that of the first part, and of most others.
  Loops shape(size_t number) const;

 private:
  // One of the loops that is cut.
  struct Cut {
    Loop parts;  // It goes from one part to the next.
    size_t loop;
    int64_t last_extent;
    size_t shape_bit;  // Set in the last part's shape. It is 0 if that part is like the others.
  };

  Loops main_shape_;
  std::vector<Cut> cuts_;  // From the innermost to the outermost.
  int64_t size_ = 1;
  size_t shape_count_ = 1;
};

// What a copy has to know of the pass that it is a part of, or the whole of.
struct Surroundings {
  int64_t read_bytes = 0;  // By the whole pass.
  int64_t written_bytes = 0;
  int64_t most_block_bytes = INT64_MAX;  // Small blocks keep a thin box in step with the others.
  SourceSpace space = {};

  // Counts one of the pass's copies.
  void add(const CopyPlan& plan);

  // A part of a slab goes to scratch memory, so no bytes are counted for it.
  bool is_in_slab() const { return written_bytes == 0; }
  // Whether the pass is too large to stay in the cache, for a kernel with this kind of access.
  bool outgrows_cache(Access access) const;
  // Null unless it is, and the processor can store past the cache.
  const Simd* streamer(Access access) const;
};

// Whether a kernel should simply run on the whole copy.
bool is_one_tile(const CopyPlan& plan, const Surroundings& around);

// How a copy is cut and written. It refers to the plan.
struct Strategy {
  // Without a conversion the elements are bytes, so that a long run can be cut like any loop.
  int64_t src_element_bytes = 1;
  int64_t dst_element_bytes = 1;
  const Conversion* conversion = nullptr;
  const Simd* streamer = nullptr;  // Null unless long destination runs are streamed.
  SourceSpace space = {};
  PartLimits block{};
  PartLimits tile{};

  bool uses_scratch() const {
    return streamer != nullptr || conversion != nullptr || space.has_several();
  }
};

Strategy choose_strategy(const CopyPlan& plan, const Surroundings& around, bool is_large);

Partition cut_into_blocks(const CopyPlan& plan, const Strategy& strategy);

}  // namespace restride::cpu
