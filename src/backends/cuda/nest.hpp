// A plan's loops in the form that launches are made from.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>

#include "base/small_vector.hpp"
#include "restride/copy_plan.hpp"

namespace restride::cuda {

inline constexpr int kWidestAccess = 16;

// The rank is no bound, since an op splits axes. But each loop at least doubles a count of bytes
// that is below 2^63.
inline constexpr int kMaxLoops = 63;

// The widest access, in bytes, that divides this size, stride or address, or several ORed together.
constexpr int alignment_of(int64_t bytes) {
  const auto bits = static_cast<int>(bytes & (kWidestAccess - 1)) | kWidestAccess;
  return bits & -bits;
}

__host__ __device__ inline int low_bits(const std::byte* address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) % kWidestAccess);
}

inline int alignment_of(const std::byte* address) { return alignment_of(low_bits(address)); }

// The addresses that one launch works on.
struct Pointers {
  const std::byte* src = nullptr;
  std::byte* dst = nullptr;
};

// Loops from the innermost outwards, none of extent 1.
class Nest {
 public:
  Nest() = default;
  // The plan's loops, around `inner`.
  explicit Nest(const CopyPlan& plan, const Loop& inner = {}) {
    add(inner);
    std::for_each(plan.loops.rbegin(), plan.loops.rend(), [&](const Loop& loop) { add(loop); });
  }

  // Each element, cut into words.
  static Nest of_words(const CopyPlan& plan, int word_bytes) {
    return Nest(plan, {plan.element_bytes / word_bytes, word_bytes, word_bytes});
  }

  void add(const Loop& outer) {
    if (outer.extent > 1) loops_.push_back(outer);
  }

  // Without the innermost loops.
  Nest from(int depth) const {
    Nest outer;
    for (; depth < size(); ++depth) outer.add(loops_[depth]);
    return outer;
  }

  int size() const { return static_cast<int>(loops_.size()); }
  const Loop* begin() const { return loops_.data(); }
  const Loop* end() const { return begin() + size(); }
  const Loop& operator[](int depth) const { return loops_[depth]; }

  int64_t count() const {
    int64_t product = 1;
    for (const Loop& loop : *this) product *= loop.extent;
    return product;
  }

  // What all the strides of one side are aligned to.
  int alignment(int64_t Loop::*stride) const {
    int64_t bits = 0;
    for (const Loop& loop : *this) bits |= loop.*stride;
    return alignment_of(bits);
  }

 private:
  SmallVector<Loop, 8> loops_;
};

// The widest word that cuts every element evenly and keeps its alignment from one to the next.
inline int widest_word(const CopyPlan& plan) {
  const Nest nest(plan);
  return std::min({alignment_of(plan.element_bytes), nest.alignment(&Loop::src_stride),
                   nest.alignment(&Loop::dst_stride)});
}

}  // namespace restride::cuda
