// Whatever the schedule, the result is the same.
#include <algorithm>

#include "runtime/plan_state.hpp"
#include "small_machine.hpp"
#include "support/passes.hpp"
#include "support/schedules.hpp"

namespace restride::test {
namespace {

using testing::IsSubstring;

constexpr int64_t kKiB = 1024;

template <class Generate>
void check_forced(const Generate& generate, int seeds) {
  const SmallMachine small(3, false);
  for (int seed = 0; seed < seeds; ++seed) {
    Random random(seed);
    Checker checker(host(), Kernels::Chosen);
    checker.force(any_schedule(random));
    ASSERT_EQ(checker.check(generate(random)), "") << "seed " << seed;
  }
}

// The output starts anywhere in a cache line, and its rows touch or have a gap between them.
Case placed(Random& random, Case c) {
  const int64_t size = c.dtype.size;
  const Dims& shape = c.definition.shape;
  Dims padded = shape;
  padded[shape.size() - 1] += random.pick({0, 0, 1, 7});
  const int64_t leading = random.one_in(3) ? 0 : random.between(0, cpu::kLineBytes);
  c.output = strided(shape, contiguous(padded, size).strides, size, leading, random.between(0, 1));
  c.input = strided(c.input.shape, c.input.strides, size, 0, random.between(0, 1));
  return c;
}

Case any_long_rows(Random& random) {
  const DType dtype = DType::opaque(random.pick({1, 2, 3, 4, 6, 8, 12}));
  const auto length = [&](int64_t least_bytes, int64_t most_bytes) {
    const int64_t count = random.between(least_bytes, most_bytes) / dtype.size + 1;
    return random.one_in(3) ? (count + 63) / 64 * 64 : count;
  };
  const int64_t height = length(256, 700);
  const int64_t width = length(64, random.pick({100, 900}));
  const int64_t rows = random.between(2, 8);
  return placed(random,
                random.pick({permute_case(dtype, {height, width}, {1, 0}),
                             permute_case(dtype, {height / 3, 3, 2, width / 2}, {3, 2, 1, 0}),
                             permute_case(dtype, {rows, 3, height}, {1, 2, 0}),
                             permute_case(dtype, {3, 2, height, rows}, {1, 3, 0, 2})}));
}

std::string explain_transpose(std::string_view words) {
  return plan::rearrange(TensorSpec(float32, {512, 512}), "a b -> b a", {}, {.kernel = words})
      .explain();
}

}  // namespace

TEST(ForcedSchedules, MoveAndConvert) {
  check_forced(any_kernel, 1000);
  check_forced(any_long_rows, 300);
  check_forced(any_conversion, 600);
}

TEST(ForcedSchedules, RunManyBoxes) {
  check_forced(any_chain, 200);
  for (const auto generate : {any_bundle, any_short_rows, any_joined_interleaves}) {
    check_forced(generate, 80);
  }
  check_forced(any_thin_margins, 20);
}

TEST(ForcedSchedules, SplitTakeAndQuantize) { check_forced(any_chain_with_operands, 600); }

TEST(ForcedSchedules, AreWhatExplainShows) {
  const std::string text =
      explain_transpose("cpu.runs stream=0 pack=0 src_run=64 dst_run=128 tile=2048");
  EXPECT_PRED_FORMAT2(IsSubstring, "512 tiles of 16 x 32 x 4 bytes", text);
  EXPECT_PRED_FORMAT2(IsSubstring, "cpu.runs from source to destination", text);
  EXPECT_PRED_FORMAT2(IsSubstring, "3 tasks each", explain_transpose("tasks=3"));
  EXPECT_PRED_FORMAT2(IsSubstring, "cpu.runs from source to scratch", explain_transpose("pack=1"));
  EXPECT_EQ(streams(explain_transpose("stream=1")), can_stream());
}

TEST(ForcedSchedules, OutliveTheirWords) {
  std::string words = "cpu.convert tile=2048";
  const Plan plan = plan::rearrange(TensorSpec(uint8, {64, 64}), "a b -> b a", {},
                                    {.convert = Convert{float32}, .kernel = words});
  std::ranges::fill(words, '?');
  EXPECT_EQ(plan.kernels(), std::vector<std::string_view>{"cpu.convert"});
}

// Both cuts leave a last tile of 1.5 times the others, and each row's scales are laid out twice.
TEST(ForcedSchedules, LeaveRoomForTheScalesOfTheLargestTile) {
  const OtherMachine one_thread({cpu::tuning().simd, 32 * kKiB, 512 * kKiB, INT64_MAX, 1 << 30});
  const Tensor x = permute(copy(iota({48, 24, 2, 16}), {.convert = Convert{int16}}), {1, 0, 2, 3});
  const Tensor scale = copy(iota({24, 48, 1, 16}), {.convert = Convert{float32}});
  const auto result = [&](std::string_view words) {
    return values<float>(dequantize(x, scale, float32, {}, 0, {.kernel = words}));
  };
  EXPECT_EQ(result("tile=65536 src_run=2048 dst_run=4096"), result("reference"));
}

TEST(ForcedSchedules, RefuseUnknownWords) {
  EXPECT_REFUSED(explain_transpose("tiles=1"), "no setting 'tiles'");
  EXPECT_REFUSED(explain_transpose("stream=2"), "from 0 to 1");
  EXPECT_REFUSED(explain_transpose("tile=8k"), "tile is '8k'");
  EXPECT_REFUSED(explain_transpose("cpu.runs fast"), "'fast' is no setting");
  EXPECT_REFUSED(explain_transpose("cpu.fast tile=64"), "no kernel 'cpu.fast'");
}

TEST(Tuning, ChangesNoResult) {
  const Tensor x = iota({90, 3, 70});
  const auto framed = [](const Tensor& t) {
    return permute(pad(t, {{1, 1}, {0, 1}, {0, 0}}), {2, 0, 1});
  };
  const auto turned = [](const Tensor& t) { return permute(t, {2, 1, 0}); };
  for (const Plan& plan : {plan::fuse(x.spec(), framed), plan::fuse(x.spec(), turned)}) {
    const Tensor expected = Tensor::empty(int32, plan.output().shape());
    const Tensor out = Tensor::empty(int32, plan.output().shape());
    plan.run(x, expected);
    plan.tune(x, Tensor::empty(int32, plan.output().shape())).run(x, out);
    EXPECT_EQ(values(out), values(expected));
    EXPECT_REFUSED(static_cast<void>(plan.tune(x, x)), "out");
  }
}

TEST(Tuning, TriesAnotherKernelOnAForcedPlan) {
  const auto tried = [](std::string_view forced, std::string_view words) {
    const TensorSpec x(float32, {512, 512});
    return replanned(plan::rearrange(x, "a b -> b a", {}, {.kernel = forced}), words).explain();
  };
  EXPECT_EQ(tried("tile=2048", "cpu.runs"), explain_transpose("cpu.runs tile=2048"));
  EXPECT_EQ(tried("cpu.runs tile=2048", "tile=512"), explain_transpose("cpu.runs tile=512"));
  EXPECT_EQ(tried("cpu.runs tile=2048", ""), explain_transpose(""));
  if (cpu::tuning().simd == nullptr) return;
  EXPECT_EQ(tried("cpu.transpose", "cpu.runs"), explain_transpose("cpu.runs"));
  EXPECT_EQ(tried("cpu.runs pack=1", "cpu.transpose"), explain_transpose("cpu.transpose pack=1"));
}

TEST(Tuning, TakesAtMostThirtyRuns) {
  struct Counting final : Executor {
    int concurrency() const override { return 2; }
    void run(int count, Task task) override {
      ++runs;
      for (int i = 0; i < count; ++i) task(i);
    }
    int runs = 0;
  } executor;
  const Tensor x = iota({512, 300});
  for (const std::string_view forced : {"", "cpu.runs"}) {
    const Plan plan = plan::rearrange(x.spec(), "a b -> b a", {}, {.kernel = forced});
    executor.runs = 0;
    static_cast<void>(plan.tune(x, Tensor::empty(int32, {300, 512}), {&executor}));
    EXPECT_GT(executor.runs, 10);
    EXPECT_LE(executor.runs, 30);
  }
}

TEST(OtherMachines, HaveSchedulesThatRunHere) {
  const cpu::Simd* simd = cpu::tuning().simd;
  const cpu::Simd* narrowest = simd != nullptr ? cpu::instruction_sets().back() : nullptr;
  const cpu::Tuning xeon{simd, 48 * kKiB, 2048 * kKiB, 256 * kKiB, 128 * kKiB, 8};
  const cpu::Tuning small_arm{narrowest, 16 * kKiB, 128 * kKiB, INT64_MAX, 64 * kKiB, 4};
  const cpu::Tuning server{simd, 32 * kKiB, 1024 * kKiB, 512 * kKiB, 4 * kKiB, 64};
  int seed = 0;
  for (const cpu::Tuning& tuning : {xeon, small_arm, server}) {
    const OtherMachine other(tuning);
    Checker checker(host(), Kernels::Chosen);
    EXPECT_EQ(checker.check_random(any_large_kernel, 10, seed += 10), "");
    EXPECT_EQ(checker.check_random(any_large_chain, 3, seed), "");
  }
}

}  // namespace restride::test
