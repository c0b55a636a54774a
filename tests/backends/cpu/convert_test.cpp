// Convert, bit for bit against the oracle's scalar definition.
#include "small_machine.hpp"
#include "support/hard_conversions.hpp"

namespace restride::test {
namespace {

Case camera_frame(const oracle::Pattern& pattern, DType target) {
  Case c = rearrange_case(uint8, pattern);
  c.input = strided(c.input.shape, {c.input.shape[1] * 3 + 13, 3, -1}, 1);
  c.convert = {target, {0.0171F, 0.0175F, 0.0174F}, {-2.118F, -2.036F, -1.804F}, -1};
  return c;
}

Case upscaled_frame(int64_t factor, int64_t pixel_bytes, Order order) {
  Case c = depth_to_space_case(float16, {3 * factor * factor, 21, 150}, {factor, factor},
                               Layout::CHW, order);
  const Dims& shape = c.definition.shape;
  c.output = strided(shape, {1, shape[2] * pixel_bytes, pixel_bytes}, 1);
  c.convert = {uint8, {0.9F}};
  return c;
}

void check_headline_jobs() {
  Checker checker;
  for (const DType target : {float32, float16}) {
    const oracle::Pattern planes{{37, 211, 3}, {{0}, {1}, {2}}, {{2}, {0}, {1}}};
    EXPECT_EQ(checker.check(camera_frame(planes, target)), "");
    for (const int64_t side : {14, 16}) {
      oracle::Pattern patches{{3, side, 7, side, 3}, {{0, 1}, {2, 3}, {4}}, {{0, 2}, {1, 3, 4}}};
      EXPECT_EQ(checker.check(camera_frame(patches, target)), "");
      patches.right[1] = {4, 1, 3};
      EXPECT_EQ(checker.check(camera_frame(patches, target)), "");
    }
  }
  for (const int64_t factor : {2, 3, 4}) {
    EXPECT_EQ(checker.check(upscaled_frame(factor, 3, Order::CRD)), "");
    EXPECT_EQ(checker.check(upscaled_frame(factor, 3, Order::DCR)), "");
    EXPECT_EQ(checker.check(upscaled_frame(factor, 4, Order::CRD)), "");
  }
}

}  // namespace

TEST(ConvertKernels, AreExactForEveryPairOfTypes) {
  Checker checker;
  EXPECT_EQ(check_every_pair_of_types(checker), "");
}

TEST(ConvertKernels, TakeScalesThatOverflowOrAreNotNumbers) {
  Checker checker;
  EXPECT_EQ(check_extreme_scales(checker), "");
}

TEST(ConvertKernels, ScaleAnyAxisOfAnyMove) {
  Checker checker;
  check_on_each_machine(checker, any_conversion, 400);
}

TEST(ConvertKernels, ScaleLongAxesAcrossTiles) {
  const auto generate = [](Random& random) {
    const Case plain = kernel_case(random, random_convertible_dtype(random), 300 << 10);
    return scattered(random, converted(random, plain));
  };
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, generate, 10);
}

TEST(ConvertKernels, TurnCameraFramesToPlanesAndPlanesToPixels) {
  check_headline_jobs();
  const SmallMachine small(3, true);
  check_headline_jobs();
}

}  // namespace restride::test
