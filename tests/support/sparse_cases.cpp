// Random calls of the sparse ops.
#include <algorithm>
#include <limits>

#include "restride/sparse.hpp"
#include "support/arrays.hpp"
#include "support/cases.hpp"

namespace restride::test {
namespace {

// Extents whose product is below 2^bits.
Dims random_extents(Random& random, int bits) {
  Dims extents;
  for (int64_t left = random.between(1, 6); left > 0 && bits > 0; --left) {
    const int64_t width = random.between(1, std::min<int64_t>({62, bits, 2 * bits / left + 1}));
    const int64_t largest = (int64_t{1} << width) - 1;
    extents.push_back(random.pick({random.between(1, largest), largest / 2 + 1, largest}));
    bits -= static_cast<int>(width);
  }
  return extents;
}

bool axes_fit(const oracle::Pattern& pattern, const std::vector<Dims>& side) {
  for (const Dims& factors : side) {
    int64_t room = std::numeric_limits<int64_t>::max();
    for (const int64_t factor : factors) room /= pattern.extents[factor];
    if (room == 0) return false;
  }
  return true;
}

oracle::Pattern sparse_pattern(Random& random, int bits) {
  while (true) {
    oracle::Pattern pattern = random_pattern(random, random_extents(random, bits));
    if (axes_fit(pattern, pattern.left) && axes_fit(pattern, pattern.right)) return pattern;
  }
}

bool fits_int32(const Dims& shape) {
  return std::all_of(shape.begin(), shape.end(),
                     [](int64_t size) { return size - 1 <= std::numeric_limits<int32_t>::max(); });
}

Dims random_entry(Random& random, const Dims& shape) {
  const bool at_a_corner = random.one_in(4);
  Dims entry;
  for (const int64_t size : shape) {
    entry.push_back(at_a_corner ? random.pick<int64_t>({0, size - 1, size - 1})
                                : random.between(0, size - 1));
  }
  return entry;
}

Call reshape_call(const Dims& shape, const Dims& asked) {
  return {"sparse_reshape",
          {shape, asked},
          [=](const auto& xs, const Options& o) {
            return restride::sparse_reshape(xs[0], shape, asked, o).indices;
          },
          [=](const auto& xs, const PlanOptions& o) {
            return plan::sparse_reshape(xs[0], shape, asked, o);
          }};
}

Call rearrange_call(const Dims& shape, const oracle::Pattern& pattern) {
  const WrittenPattern written = write(pattern);
  return {"sparse_rearrange",
          {shape, written.text, written.sizes},
          [=](const auto& xs, const Options& o) {
            return restride::sparse_rearrange(xs[0], shape, written.text, written.sizes, o).indices;
          },
          [=](const auto& xs, const PlanOptions& o) {
            return plan::sparse_rearrange(xs[0], shape, written.text, written.sizes, o);
          }};
}

}  // namespace

void store_entries(const std::vector<Dims>& entries, DType dtype, const Placement& placement,
                   Bytes& buffer) {
  for_each_index(placement.shape, [&](const Dims& at) {
    oracle::store_integer(entries[at[0]][at[1]], dtype, &buffer[placement.offset_of(at)]);
  });
}

SparseCase sparse_case(Random& random, int64_t entries, int merged_bits) {
  const oracle::Pattern pattern = sparse_pattern(random, merged_bits);
  const Dims shape = pattern.shape_of(pattern.left);
  const bool is_reshape = random.one_in(2);
  const int64_t count = random.between(0, entries);

  SparseCase result;
  result.shape = shape;
  result.new_shape = pattern.shape_of(pattern.right);
  Dims asked = result.new_shape;
  if (random.one_in(2)) asked[random.between(0, asked.size() - 1)] = -1;
  result.call = is_reshape ? reshape_call(shape, asked) : rearrange_call(shape, pattern);
  result.dtype = fits_int32(shape) && random.one_in(2) ? int32 : int64;
  result.new_dtype = fits_int32(result.new_shape) ? result.dtype : int64;
  for (int64_t i = 0; i < count; ++i) {
    const Dims& entry = result.entries.emplace_back(random_entry(random, shape));
    result.new_entries.push_back(is_reshape ? oracle::sparse_reshape(entry, shape, result.new_shape)
                                            : oracle::sparse_rearrange(entry, pattern));
  }
  // Each entry needs bytes of its own, so the input is placed as an output is.
  result.input = random_placement(random, {count, shape.size()}, result.dtype.size, Role::Output);
  if (random.one_in(2)) {
    if (random.one_in(3)) result.new_dtype = int64;
    result.output = random_placement(random, {count, result.new_shape.size()},
                                     result.new_dtype.size, Role::Output);
  }
  return result;
}

SparseCase any_sparse_op(Random& random) {
  const int merged_bits = random.pick({12, 31, 32, 33, 63, 64, 65, 127});
  return sparse_case(random, random.pick({5, 70, 700}), merged_bits);
}

}  // namespace restride::test
