// The boxes of a pass as one job.
#include "backends/cpu/stage.hpp"
#include "runtime/plan_state.hpp"
#include "small_machine.hpp"
#include "support/allocations.hpp"
#include "support/passes.hpp"

namespace restride::test {
namespace {

using testing::IsSubstring;

// Runs tasks in order, and calls `after` when each has ended.
class WatchedExecutor final : public Executor {
 public:
  int concurrency() const override { return 4; }
  void run(int count, Task task) override {
    ++jobs;
    for (int index = 0; index < count; ++index, ++tasks) {
      task(index);
      if (after) after();
    }
  }

  int jobs = 0;
  int tasks = 0;
  std::function<void()> after;
};

Tensor all_of(uint8_t value, const Dims& shape) {
  return tensor_of(shape, std::vector(product(shape), value));
}

std::vector<TensorSpec> specs_of(const std::vector<Tensor>& xs) {
  std::vector<TensorSpec> specs;
  specs.reserve(xs.size());
  for (const Tensor& x : xs) specs.push_back(x.spec());
  return specs;
}

int64_t footprint_of(const Plan& plan) { return Plan::State::of(plan).footprint(); }

}  // namespace

TEST(Pass, RunsBundles) {
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, any_bundle, 30);
}

TEST(Pass, RunsBatches) {
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, any_batch, 10);
}

TEST(Pass, RunsThinMargins) {
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, any_thin_margins, 10);
}

TEST(Pass, RunsShortRows) {
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, any_short_rows, 40);
}

TEST(Pass, RunsInterleavesBesideOtherBoxes) {
  Checker checker(host(), Kernels::Chosen);
  check_on_each_machine(checker, any_joined_interleaves, 15);
}

TEST(Pass, GathersShortRowsWithTheirMarginsToStreamThem) {
  const SmallMachine small(1, true);
  const auto gathers = [](const Plan& plan) {
    return plan.explain().find("stream from gathered") != std::string::npos;
  };
  const Margins sides{{0, 0}, {1, 1}};
  EXPECT_EQ(gathers(plan::pad({float32, {96, 140}}, sides)), can_stream());
  const TensorSpec with_gaps(float32, {96, 16}, {68, 4});
  EXPECT_FALSE(gathers(plan::pad({float32, {96, 14}}, sides, {}, {}, {.out = with_gaps})));
}

TEST(Pass, SharesImagesThatAreEachTooSmallToShare) {
  const std::vector images(64, all_of(1, {64, 64, 3}));
  WatchedExecutor executor;
  stack(images, 0, {.executor = &executor});
  EXPECT_EQ(executor.jobs, 1);
  EXPECT_GE(executor.tasks, executor.concurrency());
}

TEST(Pass, WritesThinMarginsAlongWithTheirRows) {
  const SmallMachine small(1, false);
  constexpr int64_t kRows = 1000;
  const Tensor out = all_of(0, {kRows, 304});
  const auto rows_written = [&](int64_t column) {
    const std::vector<uint8_t> bytes = values<uint8_t>(slice(out, 1, column, column + 1));
    return kRows - std::count(bytes.begin(), bytes.end(), 0);
  };
  WatchedExecutor executor;
  executor.after = [&] {
    for (const int64_t margin : {0, 303}) {
      EXPECT_LE(std::abs(rows_written(margin) - rows_written(150)), kRows / 20);
    }
  };
  pad(all_of(1, {kRows, 300}), {{0, 0}, {2, 2}}, PadMode::Constant, 7,
      {.out = out, .executor = &executor});
  EXPECT_GE(executor.tasks, 16);
}

TEST(Pass, StreamsForItsTotalSize) {
  const auto explain = [](size_t count) {
    return plan::stack(std::vector(count, TensorSpec(uint8, {64, 64, 3}))).explain();
  };
  const SmallMachine small(1, false);
  cpu::tuning().stream_bytes = 1 << 20;
  EXPECT_FALSE(streams(explain(8)));
  EXPECT_EQ(streams(explain(64)), can_stream());
}

TEST(Pass, InterleavesPlanesInOneGo) {
  const std::vector planes(3, TensorSpec(uint8, {100, 200}));
  const std::string kernel = cpu::tuning().simd != nullptr ? "cpu.interleave" : "cpu.runs";
  for (const PlanOptions& options :
       {PlanOptions{}, PlanOptions{.convert = Convert{float32, {1, 2, 3}, {}, 2}}}) {
    EXPECT_PRED_FORMAT2(IsSubstring, "3 such boxes side by side are one copy\n  kernel " + kernel,
                        plan::stack(planes, -1, options).explain());
  }
}

TEST(Pass, IsNotJoinedForAForcedKernel) {
  const std::vector planes(3, TensorSpec(uint8, {100, 200}));
  const Plan forced = plan::stack(planes, -1, {.kernel = "reference"});
  EXPECT_EQ(forced.kernels(), std::vector<std::string_view>(3, "reference"));
}

TEST(Pass, IsExplainedBriefly) {
  const std::string text = plan::stack(std::vector(5000, TensorSpec(uint8, {9, 50}))).explain();
  EXPECT_PRED_FORMAT2(IsSubstring, "5000 boxes", text);
  EXPECT_PRED_FORMAT2(IsSubstring, "4992 by cpu.runs", text);
  EXPECT_LT(std::count(text.begin(), text.end(), '\n'), 50);
}

TEST(Pass, PreparesBoxesOfOneShapeOnce) {
  const auto batch = [](int64_t row_step) {
    std::vector<TensorSpec> images;
    for (int64_t i = 0; i < 64; ++i) {
      images.emplace_back(uint8, Dims{100, 100, 3}, Dims{303 + i * row_step, 3, 1});
    }
    return plan::rearrange(images, "b h w c -> b c h w");
  };
  const auto least_for_each = static_cast<int64_t>(sizeof(cpu::Stage));
  EXPECT_LT(footprint_of(batch(0)) + 60 * least_for_each, footprint_of(batch(3)));
}

TEST(Pass, AllocatesNothingWhenItRunsAgain) {
  const std::vector planes(3, all_of(1, {90, 70}));
  for (const int64_t axis : {0, 1, 2}) {
    const SmallMachine small(1, axis != 1);
    const Plan plan = plan::stack(specs_of(planes), axis, {.convert = Convert{float32}});
    const Tensor out = Tensor::empty(float32, plan.output().shape());
    plan.run(planes, out);
    const int64_t before = allocations_on_this_thread();
    plan.run(planes, out);
    EXPECT_EQ(allocations_on_this_thread(), before);
  }
}

}  // namespace restride::test
