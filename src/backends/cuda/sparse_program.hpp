// An IndexPlan as flat data that fits a kernel's arguments, and the result of its range check.
#pragma once

#include <memory>

#include "backends/cuda/divider.hpp"
#include "restride/device.hpp"

namespace restride::cuda {

// Each old index is read once. After the last of a group, the merged number splits into the digits
// up to `digits_end`, least significant first.
struct SparseRead {
  uint64_t extent = 1;
  int axis = 0;
  int16_t digits_end = 0;
  bool ends_group = true;
};

struct SparseDigit {
  Divider<uint64_t> extent;
  uint64_t weight = 1;
  int axis = 0;
};

// An IndexMatrix whose axes are evenly spaced, which unlike that can be copied as bytes.
struct EvenMatrix {
  int rank = 0;
  int64_t index_bytes = 8;
  int64_t entry_stride = 0;
  int64_t axis_stride = 0;

  static EvenMatrix of(const IndexMatrix& m) {
    return {m.rank, m.index_bytes, m.entry_stride, m.axis_stride};
  }
};

struct SparseProgram {
  static constexpr int kMaxDigits = 2 * kMaxRank;

  int64_t entry_count = 0;
  EvenMatrix src;
  EvenMatrix dst;
  Divider<uint32_t> dst_rank;
  bool entry_major = true;  // Whether an entry's new indices lie closer together than an axis's.
  SparseRead reads[kMaxRank];
  SparseDigit digits[kMaxDigits];

  static SparseProgram of(const IndexPlan& plan);
};

// Eight bytes on the GPU that hold all ones until a kernel finds a bad entry. A thread reuses them
// from one run to the next, for as long as they stay that way.
class RangeCheck {
 public:
  RangeCheck(const Device& gpu, void* stream);

  std::byte* address() const { return static_cast<std::byte*>(word_.get()); }
  // Waits for the stream. -1 if all entries were good.
  int64_t first_bad_entry();

 private:
  const Device& gpu_;
  void* stream_;
  std::shared_ptr<void> word_;
};

}  // namespace restride::cuda
