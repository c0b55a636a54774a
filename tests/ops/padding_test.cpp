// pad and roll.
#include "support/helpers.hpp"

namespace restride::test {

TEST(Pad, HasNumPysModes) {
  const Tensor x = tensor_of<int32_t>({3}, {1, 2, 3});
  EXPECT_EQ(values(pad(x, {{4, 1}})), Ints({0, 0, 0, 0, 1, 2, 3, 0}));
  EXPECT_EQ(values(pad(x, {{4, 1}}, PadMode::Constant, -5)), Ints({-5, -5, -5, -5, 1, 2, 3, -5}));
  EXPECT_EQ(values(pad(x, {{4, 1}}, PadMode::Reflect)), Ints({1, 2, 3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(values(pad(x, {{4, 1}}, PadMode::Symmetric)), Ints({3, 3, 2, 1, 1, 2, 3, 3}));
  EXPECT_EQ(values(pad(x, {{4, 1}}, PadMode::Wrap)), Ints({3, 1, 2, 3, 1, 2, 3, 1}));
  EXPECT_EQ(values(pad(x, {{4, 1}}, PadMode::Edge)), Ints({1, 1, 1, 1, 1, 2, 3, 3}));
  EXPECT_EQ(values(pad(tensor_of<int32_t>({1}, {7}), {{2, 2}}, PadMode::Reflect)), Ints(5, 7));
}

TEST(Pad, ConvertsTheInputButNotTheValue) {
  const Tensor y = pad(tensor_of<uint8_t>({1}, {8}), {{1, 0}}, PadMode::Constant, 114.5,
                       {.convert = Convert{float32, {0.5F}}});
  EXPECT_EQ(values<float>(y), std::vector({114.5F, 4.0F}));
}

TEST(Pad, TakesAColour) {
  const std::vector<double> colour{7, 7, -9};
  EXPECT_EQ(values(pad(iota({1, 1, 3}), {{0, 1}, {1, 0}, {0, 0}}, PadMode::Constant, colour)),
            Ints({7, 7, -9, 0, 1, 2, 7, 7, -9, 7, 7, -9}));
  EXPECT_EQ(values(pad(iota({0, 3}), {{1, 0}, {0, 0}}, PadMode::Constant, colour)),
            Ints({7, 7, -9}));
  EXPECT_EQ(values(space_to_batch(iota({1, 1, 3}), {2}, {{0, 1}}, colour)),
            Ints({0, 1, 2, 7, 7, -9}));
  EXPECT_EQ(pad(iota({2, 0}), {{1, 0}, {0, 0}}, PadMode::Constant, std::vector<double>()).shape(),
            Dims({3, 0}));
}

TEST(Pad, RefusesAColourThatDoesNotSuit) {
  const Tensor x = iota({2, 3});
  const auto coloured = [](const Tensor& y, const Margins& margins, std::vector<double> colour) {
    return pad(y, margins, PadMode::Constant, std::move(colour));
  };
  EXPECT_REFUSED(coloured(x, {{1, 0}, {0, 0}}, {1}), "1 numbers, but the last axis has size 3");
  EXPECT_REFUSED(coloured(x, {{1, 0}, {0, 1}}, {1, 1, 1}), "which then takes no margin");
  EXPECT_REFUSED(coloured(x, {{0, 0}, {0, 0}}, {1, 2.5, 3}), "2.5 does not fit int32");
  EXPECT_REFUSED(coloured(iota({}), {}, {1}), "needs a last axis");
  EXPECT_REFUSED(take(x, {0}, 0, std::vector<double>{1, 2, 3}), "one number, not a list");
}

TEST(Pad, MakesAColouredLetterboxInOnePassOfFewBoxes) {
  const Plan letterbox = plan::fuse(TensorSpec(uint8, {360, 640, 3}), [](const Tensor& x) {
    const std::vector<double> grey{122, 116, 104};
    return rearrange(pad(x, {{140, 140}, {0, 0}, {0, 0}}, PadMode::Constant, grey),
                     "h w c -> c h w", {},
                     {.convert = Convert::normalize(float32, {1, 2, 3}, {4}, -1)});
  });
  EXPECT_EQ(count_passes(letterbox), 1U);
  EXPECT_EQ(letterbox.kernels().size(), 7U);
}

TEST(Pad, RefusesAValueThatItsModeWouldIgnore) {
  const Tensor x = iota({2});
  for (const Scalar& value :
       {Scalar(1), Scalar(std::vector<double>{0, 1}), Scalar(std::vector(4, std::byte{1}))}) {
    EXPECT_REFUSED(pad(x, {{1, 1}}, PadMode::Edge, value), "only the mode constant takes a value");
  }
  EXPECT_EQ(values(pad(x, {{1, 0}}, PadMode::Wrap, std::vector<std::byte>(4))), Ints({1, 0, 1}));
}

TEST(Pad, ExtendsAnEmptyAxisOnlyWithAConstant) {
  const Tensor x = iota({2, 0});
  EXPECT_EQ(values(pad(x, {{0, 0}, {1, 1}}, PadMode::Constant, 9)), Ints(4, 9));
  for (const PadMode mode : {PadMode::Edge, PadMode::Reflect, PadMode::Symmetric, PadMode::Wrap}) {
    EXPECT_REFUSED(pad(x, {{0, 0}, {0, 1}}, mode), "axis 1 is empty");
    EXPECT_EQ(pad(x, {{1, 2}, {0, 0}}, mode).shape(), Dims({5, 0}));
  }
}

TEST(Pad, RefusesBadArgumentsBeforeItWrites) {
  const Tensor x = iota({2, 3});
  const Tensor out = iota({2, 4});
  const Options into{.out = out};
  EXPECT_REFUSED(pad(x, {{0, 0}, {2, -1}}, PadMode::Wrap, {}, into),
                 "pad of [2, 3] by [(0, 0), (2, -1)] (wrap): margins may not be negative: [2, -1]");
  EXPECT_REFUSED(pad(x, {{0, 1}}, PadMode::Edge, {}, into), "1 pairs of margins for 2 axes");
  EXPECT_REFUSED(pad(x, {{0, 0}, {0, 1}}, PadMode::Constant, 0.5, into), "0.5 does not fit int32");
  EXPECT_REFUSED(pad(x, {{0, 0}, {1, 1}}, PadMode::Edge, {}, into), "[2, 4], not [2, 5]");
  EXPECT_EQ(values(out), values(iota({8})));
  EXPECT_REFUSED(pad(x, {{0, 0}, {INT64_MAX, 0}}), "64-bit");
  EXPECT_REFUSED(pad(x, {{0, 0}, {INT64_MAX / 4, 0}}), "pad of [2, 3]");
  EXPECT_REFUSED(pad(x, {{0, 0}, {0, 0}}, static_cast<PadMode>(5)), "unknown mode number 5");
  EXPECT_REFUSED(parse_pad_mode("mirror"), "constant, edge, reflect, symmetric, wrap");
}

// A planner that visited each period of these margins would never finish.
TEST(Pad, PlansAMarginOfAnyLengthInAFewBoxes) {
  const TensorSpec x(uint8, {5, 7});
  const Margins margins(2, {(1 << 29) + 1, (1 << 29) + 3});
  for (const PadMode mode :
       {PadMode::Constant, PadMode::Edge, PadMode::Reflect, PadMode::Symmetric, PadMode::Wrap}) {
    EXPECT_LE(plan::pad(x, margins, mode).kernels().size(), 81U) << to_string(mode);
  }
}

TEST(Pad, NamesItsLimitOnBoxes) {
  const auto mirrored = [](int rank) {
    return plan::pad({uint8, repeated(2, rank)}, Margins(rank, {1, 1}), PadMode::Reflect);
  };
  EXPECT_EQ(mirrored(8).kernels().size(), 6561U);
  EXPECT_REFUSED(mirrored(9), "the limit of 8192 boxes for each input");
  EXPECT_REFUSED(mirrored(30), "the limit of 8192 boxes for each input");
}

TEST(Roll, IsNumPys) {
  const Tensor x = iota({2, 3});
  EXPECT_EQ(values(roll(x, 1)), Ints({5, 0, 1, 2, 3, 4}));
  EXPECT_EQ(roll(x, 1).shape(), x.shape());
  EXPECT_EQ(values(roll(x, -4, 1)), Ints({1, 2, 0, 4, 5, 3}));
  EXPECT_EQ(values(roll(x, {1, 1}, {1, -1})), values(roll(x, 2, 1)));
  EXPECT_EQ(values(roll(x, 1, {0, 1})), Ints({5, 3, 4, 2, 0, 1}));
  EXPECT_EQ(values(roll(x, {1, 1}, 1)), values(roll(x, 2, 1)));
  EXPECT_EQ(roll(iota({2, 0}), 3, 1).shape(), Dims({2, 0}));
  EXPECT_EQ(values(roll(iota({}), 3)), Ints({0}));
  EXPECT_NE(roll(x, 0).data(), x.data());
  EXPECT_EQ(values(roll(x, 1, {}, {})), values(roll(x, 1)));
  EXPECT_EQ(values(roll(x, 1, std::vector<int>())), values(x));
}

TEST(Roll, TakesAnyShift) {
  const Tensor x = iota({3});
  EXPECT_EQ(values(roll(x, INT64_MAX)), Ints({2, 0, 1}));
  EXPECT_EQ(values(roll(x, INT64_MIN)), Ints({2, 0, 1}));
  EXPECT_EQ(values(roll(x, {INT64_MAX, INT64_MAX}, {0, 0})), Ints({1, 2, 0}));
}

TEST(Roll, RefusesBadArguments) {
  const Tensor x = iota({2, 3});
  EXPECT_REFUSED(roll(x, 1, 2), "roll of [2, 3] by 1, axes 2: axis 2 is out of range [-2, 1]");
  EXPECT_REFUSED(roll(x, {1, 2, 3}, {0, 1}), "there are 3 shifts for 2 axes");
  EXPECT_REFUSED(roll(x, Dims{}, {0, 1}), "there are 0 shifts");
}

TEST(Roll, NamesItsLimitOnBoxes) {
  const auto rolled = [](int rank) {
    Dims axes;
    for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
    return plan::roll({uint8, repeated(2, rank)}, 1, axes);
  };
  EXPECT_EQ(rolled(13).kernels().size(), 8192U);
  EXPECT_REFUSED(rolled(14), "the limit of 8192 boxes for each input");
}

}  // namespace restride::test
