#include "plan/index_entries.hpp"

#include <algorithm>
#include <cstring>

#include "base/uint128.hpp"

namespace restride {
namespace {

int64_t load_index(const IndexMatrix& matrix, const std::byte* data, int64_t entry, int axis) {
  const std::byte* at = data + entry * matrix.entry_stride + matrix.offset_of(axis);
  int32_t narrow = 0;
  int64_t wide = 0;
  if (matrix.index_bytes == 4) std::memcpy(&narrow, at, 4);
  if (matrix.index_bytes == 8) std::memcpy(&wide, at, 8);
  return narrow + wide;
}

void store_index(const IndexMatrix& matrix, std::byte* data, int64_t entry, int axis,
                 int64_t index) {
  std::byte* at = data + entry * matrix.entry_stride + axis * matrix.axis_stride;
  const auto narrow = static_cast<int32_t>(index);
  if (matrix.index_bytes == 4) std::memcpy(at, &narrow, 4);
  if (matrix.index_bytes == 8) std::memcpy(at, &index, 8);
}

void apply_group(const IndexGroup& group, const Dims& shape, const int64_t* old_index,
                 int64_t* new_index) {
  Uint128 merged;
  for (const int64_t axis : group.axes) merged = multiply_add(merged, shape[axis], old_index[axis]);
  for (size_t place = group.digits.size(); place-- > 0;) {
    const IndexDigit& digit = group.digits[place];
    const uint64_t value = place == 0 ? merged.low : divide(merged, digit.extent);
    new_index[digit.axis] += static_cast<int64_t>(value) * digit.weight;
  }
}

}  // namespace

int64_t rewrite_entries(const IndexPlan& plan, const std::byte* src, std::byte* dst, int64_t begin,
                        int64_t end) {
  if (plan.src.rank == 0 && plan.dst.rank == 0) return -1;
  int64_t old_index[kMaxRank] = {};
  int64_t new_index[kMaxRank] = {};
  for (int64_t entry = begin; entry < end; ++entry) {
    for (int axis = 0; axis < plan.src.rank; ++axis) {
      old_index[axis] = load_index(plan.src, src, entry, axis);
      if (old_index[axis] < 0 || old_index[axis] >= plan.shape[axis]) return entry;
    }
    std::fill_n(new_index, plan.dst.rank, 0);
    for (const IndexGroup& group : plan.groups)
      apply_group(group, plan.shape, old_index, new_index);
    for (int axis = 0; axis < plan.dst.rank; ++axis) {
      store_index(plan.dst, dst, entry, axis, new_index[axis]);
    }
  }
  return -1;
}

}  // namespace restride
