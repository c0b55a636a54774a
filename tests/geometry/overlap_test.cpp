#include "geometry/overlap.hpp"

#include <set>

#include "support/helpers.hpp"
#include "support/placement.hpp"

namespace restride::test {
namespace {

TensorSpec tangled_spec(Random& random) {
  Dims shape;
  Dims strides;
  for (int64_t left = random.between(0, 4); left > 0; --left) {
    shape.push_back(random.between(random.one_in(20) ? 0 : 1, 4));
    strides.push_back(random.between(-40, 40));
  }
  return {DType::opaque(random.between(1, 4)), shape, strides};
}

std::set<int64_t> bytes_held(const TensorSpec& spec, int64_t first) {
  std::set<int64_t> bytes;
  const Placement placement{spec.shape(), spec.byte_strides(), first};
  for_each_index(spec.shape(), [&](const Dims& index) {
    for (int i = 0; i < spec.dtype().size; ++i) bytes.insert(placement.offset_of(index) + i);
  });
  return bytes;
}

}  // namespace

TEST(Overlap, WithinATensorAgreesWithBruteForce) {
  for (int seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const TensorSpec spec = tangled_spec(random);
    const bool shares = std::ssize(bytes_held(spec, 0)) < spec.byte_count();
    ASSERT_EQ(overlap_within(spec), shares ? Overlap::Yes : Overlap::No) << "seed " << seed;
  }
}

TEST(Overlap, BetweenTensorsAgreesWithBruteForce) {
  for (int seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const TensorSpec a = tangled_spec(random);
    const TensorSpec b = tangled_spec(random);
    const int64_t distance = random.between(-60, 60);
    std::set<int64_t> of_a = bytes_held(a, 0);
    std::set<int64_t> left_over = bytes_held(b, distance);
    of_a.merge(left_over);  // Leaves behind what both hold.
    ASSERT_EQ(overlap_between(a, b, distance), left_over.empty() ? Overlap::No : Overlap::Yes)
        << "seed " << seed;
  }
}

TEST(Overlap, DecidesTheLayoutsOfLargeFrames) {
  const TensorSpec half(uint8, {8, 4320, 3840, 3}, {4320 * 7680 * 3, 7680 * 3, 3, 1});
  EXPECT_EQ(overlap_within(half), Overlap::No);
  EXPECT_EQ(overlap_between(half, half, 3840 * 3), Overlap::No);
  EXPECT_EQ(overlap_between(half, half, 3840 * 3 - 1), Overlap::Yes);
  const TensorSpec one_channel(float32, {8, 4320, 7680}, {4320 * 7680 * 12, 7680 * 12, 12});
  EXPECT_EQ(overlap_between(one_channel, one_channel, 4), Overlap::No);
  EXPECT_EQ(overlap_between(one_channel, one_channel, 9), Overlap::Yes);
}

TEST(Overlap, AnOutputThatIsTooHardToDecideIsRefused) {
  Random random(1);
  Dims strides;
  for (int axis = 0; axis < 30; ++axis) {
    strides.push_back(random.between(int64_t{1} << 53, int64_t{1} << 54));
  }
  const TensorSpec knapsack(uint8, repeated(2, 30), strides);
  EXPECT_REFUSED(plan::copy({uint8, knapsack.shape()}, {.out = knapsack}), "too hard to decide");
}

}  // namespace restride::test
