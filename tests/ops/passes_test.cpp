// Which chains take one pass, which take more, and why.
#include "support/helpers.hpp"

namespace restride::test {
namespace {

using Function = std::function<Tensor(const Tensor&)>;
using ListFunction = std::function<Tensor(const std::vector<Tensor>&)>;

Options to_float32() { return {.convert = Convert{float32, {1 / 255.0F}}}; }

size_t passes_of(const TensorSpec& x, const Function& function) {
  return count_passes(plan::fuse(x, function));
}

// Checks the result against the ops one by one, and returns the explanation.
std::string explain_checked(const std::vector<Tensor>& xs, const ListFunction& function) {
  std::vector<TensorSpec> specs;
  specs.reserve(xs.size());
  for (const Tensor& x : xs) specs.push_back(x.spec());
  const Plan plan = plan::fuse(specs, function);
  EXPECT_TRUE(values(run_plan(plan, xs)) == values(function(xs)));
  return plan.explain();
}

std::string explain_checked(const Tensor& x, const Function& function) {
  return explain_checked(std::vector{x}, [&](const auto& xs) { return function(xs[0]); });
}

#define EXPECT_SAYS(text, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, text)

Tensor overlapping_tiles(const Tensor& photo) {
  const Tensor padded = pad(flip(photo, -1), {{16, 216}, {16, 144}, {0, 0}}, PadMode::Reflect);
  return rearrange(windows(padded, 288, 256, {0, 1}), "y x c h w -> (y x) c h w", {}, to_float32());
}

Tensor stitched_tiles(const Tensor& tiles) {
  Tensor x = rearrange(tiles, "n (c p q) h w -> n c (h p) (w q)", {{"p", 2}, {"q", 2}});
  x = slice(slice(x, 2, 32, -32), 3, 32, -32);
  x = rearrange(x, "(y x) c h w -> (y h) (x w) c", {{"y", 5}});
  x = flip(slice(slice(x, 0, 0, 2160), 1, 0, 3840), -1);
  return copy(x, {.convert = Convert{uint8, {255}}});
}

Tensor letterboxed(const Tensor& frames) {
  const Tensor x = pad(flip(frames, -1), {{0, 0}, {140, 140}, {0, 0}, {0, 0}}, {}, 114);
  return rearrange(x, "b h w c -> b c h w", {}, to_float32());
}

Tensor shifted_windows(const Tensor& features) {
  const Tensor x = roll(pad(features, {{0, 0}, {0, 6}, {0, 1}, {0, 0}}), -3, {1, 2});
  return rearrange(x, "b (h p) (w q) c -> (b h w) (p q) c", {{"p", 7}, {"q", 7}});
}

Tensor columns(const Tensor& features) {
  const Tensor x = windows(pad(features, {{0, 0}, {0, 0}, {1, 1}, {1, 1}}), {3, 3});
  return rearrange(x, "b c h w p q -> b (c p q) (h w)");
}

Tensor audio_frames(const Tensor& sound) {
  return copy(windows(pad(sound, {{0, 0}, {200, 200}}, PadMode::Reflect), 400, 160), to_float32());
}

Tensor batch_of_crops(const std::vector<Tensor>& images) {
  std::vector<Tensor> crops;
  for (int64_t i = 0; i < std::ssize(images); ++i) {
    const Tensor crop = slice(slice(images[i], 0, i % 32, i % 32 + 224), 1, i % 48, i % 48 + 224);
    crops.push_back(i % 2 == 1 ? flip(crop, 1) : crop);
  }
  return rearrange(stack(crops), "b h w c -> b c h w", {},
                   {.convert = Convert{float32, {1, 2, 3}, {4, 5, 6}, -1}});
}

Tensor transposed_twice(const Tensor& x) {
  return permute(reshape(permute(x, {1, 0}), x.shape()), {1, 0});
}

}  // namespace

TEST(Passes, AreOneForAJobOnOneInput) {
  EXPECT_EQ(passes_of({uint8, {1080, 1920, 3}}, overlapping_tiles), 1U);
  EXPECT_EQ(passes_of({float16, {40, 12, 288, 288}}, stitched_tiles), 1U);
  EXPECT_EQ(passes_of({uint8, {16, 360, 640, 3}}, letterboxed), 1U);
  EXPECT_EQ(passes_of({float32, {4, 120, 160, 96}}, shifted_windows), 1U);
  EXPECT_EQ(passes_of({float32, {4, 64, 56, 56}}, columns), 1U);
  EXPECT_EQ(passes_of({int16, {8, 480000}}, audio_frames), 1U);
  const auto heads = [](const Tensor& x) { return repeat(x, "b n h d -> b (h 4) n d"); };
  EXPECT_EQ(passes_of({float16, {1, 4096, 8, 128}}, heads), 1U);
  const auto upscaled = [](const Tensor& x) { return repeat(x, "h w c -> (h 2) (w 2) c"); };
  EXPECT_EQ(passes_of({uint8, {1080, 1920, 3}}, upscaled), 1U);
  const auto bytes = [](const Tensor& x) {
    return rearrange(x, "c h w -> h w c", {}, {.convert = Convert{uint8, {255}}});
  };
  EXPECT_EQ(passes_of({float64, {3, 1080, 1920}}, bytes), 1U);
}

TEST(Passes, AreOneForAJobOnAList) {
  std::vector<TensorSpec> images;
  images.reserve(64);
  for (int i = 0; i < 64; ++i) images.emplace_back(uint8, Dims{256 + i, 340 - i, 3});
  EXPECT_EQ(count_passes(plan::fuse(images, batch_of_crops)), 1U);
  const auto skip = [](const std::vector<Tensor>& xs) {
    return concatenate({repeat(xs[0], "b c h w -> b c (h 2) (w 2)"), xs[1]}, 1);
  };
  const std::vector<TensorSpec> maps{{float32, {2, 128, 64, 64}}, {float32, {2, 128, 128, 128}}};
  EXPECT_EQ(count_passes(plan::fuse(maps, skip)), 1U);
  const auto pixels = [](const std::vector<Tensor>& xs) { return stack(xs, -1); };
  EXPECT_EQ(count_passes(plan::fuse(std::vector(3, TensorSpec(uint8, {2160, 3840})), pixels)), 1U);
  const auto bordered = [](const std::vector<Tensor>& xs) {
    return pad(stack(xs), {{0, 0}, {4, 4}, {4, 4}, {0, 0}}, PadMode::Reflect);
  };
  EXPECT_EQ(count_passes(plan::fuse(std::vector(128, TensorSpec(uint8, {32, 32, 3})), bordered)),
            1U);
}

// A planner whose time grew with the elements would never finish these.
TEST(Passes, AndTheirBoxesDoNotGrowWithTheElements) {
  const auto boxes_of = [](const TensorSpec& x, const Function& function) {
    return plan::fuse(x, function).kernels().size();
  };
  constexpr int64_t kMany = int64_t{1} << 20;
  EXPECT_EQ(
      boxes_of({uint8, {1080 + 256 * kMany / 4, 1920 + 256 * kMany / 4, 3}}, overlapping_tiles),
      boxes_of({uint8, {1080, 1920, 3}}, overlapping_tiles));
  EXPECT_EQ(boxes_of({float32, {4, 120 + 7 * kMany, 160 + 7 * kMany, 96}}, shifted_windows),
            boxes_of({float32, {4, 120, 160, 96}}, shifted_windows));
  EXPECT_EQ(boxes_of({int16, {8, 480000 * kMany * kMany / 64}}, audio_frames),
            boxes_of({int16, {8, 480000}}, audio_frames));
  EXPECT_EQ(passes_of({uint8, {1024 * kMany - 1, 1024 * kMany}}, transposed_twice), 2U);
  const auto slid = [](const Tensor& x) { return windows(flatten(flip(x, 0)), 1024 * kMany); };
  EXPECT_EQ(passes_of({uint8, {4 * kMany, 1021}}, slid), 2U);
}

TEST(Passes, AreTwoWhereAReshapeCutsAcrossAxes) {
  EXPECT_EQ(passes_of({int32, {6, 35}}, transposed_twice), 1U);
  const std::string text = explain_checked(iota({400, 401}), transposed_twice);
  EXPECT_SAYS(text, "fuse: int32 [400, 401] -> int32 [401, 400] on cpu");
  EXPECT_SAYS(text,
              "pass 1 of 2: 1 box into a temporary of 641600 bytes, because a reshape cuts across");
  EXPECT_SAYS(text, "\nthe result of pass 1: ");
}

TEST(Passes, AreTwoWhereTheGapsInOutCutAcrossAxes) {
  const Tensor x = permute(iota({400, 401}), {1, 0});
  const Tensor out = slice(iota({400, 402}), 1, 0, 401);
  const Plan plan = plan::reshape(x.spec(), out.shape(), {.out = out.spec()});
  EXPECT_SAYS(plan.explain(), "because the gaps in out cut across");
  plan.run(x, out);
  EXPECT_TRUE(values(out) == values(x));
}

TEST(Passes, AreTwoOnlyIfTheSameElementIsConvertedTwice) {
  const Options narrow{.convert = Convert{int16, {0.5F}}};
  const Options widen{.convert = Convert{int32, {3}}};
  EXPECT_SAYS(
      explain_checked(iota({5}), [&](const Tensor& x) { return copy(copy(x, narrow), widen); }),
      "temporary of 10 bytes, because its elements are converted a second time");
  const auto each_once = [&](const Tensor& x) {
    return stack({copy(x, widen), copy(x, {.convert = Convert{int32, {5}}})});
  };
  EXPECT_EQ(passes_of({int16, {5}}, each_once), 1U);
}

TEST(Passes, AreAddedWhereASingleOpIsRefusedForItsBoxes) {
  const Tensor x = iota(repeated(2, 14));
  const Plan plan = plan::fuse(x.spec(), [](const Tensor& y) {
    return roll(y, 1, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13});
  });
  EXPECT_TRUE(values(run_plan(plan, {x})) == values(flip(x)));
  EXPECT_SAYS(plan.explain(), "pass 1 of 2: 256 boxes into a temporary");
  EXPECT_SAYS(plan.explain(), "because the next step would leave too many boxes, or too thin");
  EXPECT_SAYS(plan.explain(), "and more boxes, none of them larger");

  const auto mirrored = [](const Tensor& y) {
    return pad(y, Margins(12, {1, 1}), PadMode::Reflect);
  };
  const Plan thick = plan::fuse({uint8, repeated(30, 12)}, mirrored);
  EXPECT_EQ(count_passes(thick), 2U);
  EXPECT_SAYS(thick.explain(), "pass 1 of 2: 6561 boxes");
}

TEST(Passes, AreNotAddedToSaveASmallSliceAFewBoxes) {
  const auto diagonal = [](const Tensor& x) { return slice(flatten(flip(x, 0)), 0, {}, {}, 5001); };
  EXPECT_EQ(passes_of({int32, {1000, 5000}}, diagonal), 1U);
}

TEST(Passes, CutAMarginWhereAConversionChangesItsValue) {
  const auto scaled = [](const std::vector<float>& scale) {
    return [=](const Tensor& x) {
      return copy(pad(x, {{1, 0}, {0, 0}}, {}, 1), {.convert = Convert{int32, scale, {}, 1}});
    };
  };
  EXPECT_EQ(plan::fuse({uint8, {2, 4}}, scaled({2, 2, 3, 3})).kernels().size(), 3U);
  std::vector<float> scale(1000);
  std::iota(scale.begin(), scale.end(), 0.0F);
  EXPECT_SAYS(explain_checked(tensor_of({1, 1000}, std::vector<uint8_t>(1000, 2)), scaled(scale)),
              "pass 2 of 2");
}

// Each of these would take minutes to plan if every step went through every box.
TEST(Passes, KeepLongChainsOnManyBoxesQuickToPlan) {
  constexpr int kCount = 20000;
  const std::vector<TensorSpec> rows(kCount, {uint8, {1, 2}});
  const auto one_by_one = [](const std::vector<Tensor>& xs) {
    Tensor all = xs[0];
    for (const Tensor& x : xs) all = concatenate({x, all});
    return all;
  };
  EXPECT_SAYS(plan::fuse(rows, one_by_one).explain(), "because too many steps would each go");
  const auto each_scaled = [](const std::vector<Tensor>& xs) {
    std::vector<Tensor> padded;
    std::vector<float> scale;
    for (const Tensor& x : xs) {
      padded.push_back(pad(x, {{0, 0}, {0, 1}}, {}, 1));
      scale.push_back(static_cast<float>(scale.size()));
    }
    return concatenate(padded, 0, {.convert = Convert{int32, scale, {}, 0}});
  };
  EXPECT_EQ(count_passes(plan::fuse(rows, each_scaled)), 1U);
}

TEST(Passes, AreTwoIfManyStepsReadTheSameManyBoxes) {
  std::vector<Tensor> xs;
  const Tensor all = iota({1500});
  for (int64_t i = 0; i < 1500; ++i) xs.push_back(slice(all, 0, i, i + 1));
  const auto reversed = [](const std::vector<Tensor>& ys) {
    const Tensor whole = concatenate(ys);
    std::vector<Tensor> parts;
    for (int64_t i = std::ssize(ys); i > 0; --i) parts.push_back(slice(whole, 0, i - 1, i));
    return concatenate(parts);
  };
  EXPECT_SAYS(explain_checked(xs, reversed), "pass 1 of 2: 1500 boxes into a temporary");
}

TEST(Passes, AreOneForALongChainThatCutsNothing) {
  const auto flipped = [](Tensor x) {
    for (int i = 0; i < 30001; ++i) x = flip(x);
    return x;
  };
  const Plan plan = plan::fuse({int32, {3}}, flipped);
  EXPECT_EQ(count_passes(plan), 1U);
  EXPECT_EQ(values(run_plan(plan, {iota({3})})), Ints({2, 1, 0}));
}

}  // namespace restride::test
