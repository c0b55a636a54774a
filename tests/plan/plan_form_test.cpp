// What kernels may assume of the plans that they receive.
#include "support/cases.hpp"
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {
namespace {

std::vector<CopyPlan> copy_plans_seen;
IndexPlan index_plan_seen;

// A device whose one kernel only records what it is asked to prepare.
const Device& recorder() {
  static const Device* const device = [] {
    static const HandleDevice fresh("recorder");
    register_kernel(fresh, {"record", "anything",
                            [](const CopyPlan& plan, const Device&) -> CopyFunction {
                              copy_plans_seen.push_back(plan);
                              return [](const KernelArgs&) {};
                            },
                            [](const IndexPlan& plan, const Device&) -> IndexFunction {
                              index_plan_seen = plan;
                              return [](const KernelArgs&) { return -1; };
                            }});
    return &fresh;
  }();
  return *device;
}

std::vector<CopyPlan> plans_for(const Case& c) {
  copy_plans_seen.clear();
  PlanOptions options{.convert = c.convert};
  if (c.output) {
    options.out.emplace(c.output_dtype(), c.output->shape, c.output->strides, recorder());
  }
  c.call.plan({TensorSpec(c.dtype, c.input.shape, c.input.strides, recorder())}, options);
  return copy_plans_seen;
}

bool could_merge(const Loop& outer, const Loop& inner) {
  return outer.src_stride == inner.src_stride * inner.extent &&
         outer.dst_stride == inner.dst_stride * inner.extent &&
         outer.scale_stride == inner.scale_stride * inner.extent;
}

bool is_simplified(const CopyPlan& plan) {
  const Loop* outer = nullptr;
  for (const Loop& loop : plan.loops) {
    if (loop.extent < 2 || loop.dst_stride <= 0) return false;
    if (outer && (outer->dst_stride <= loop.dst_stride || could_merge(*outer, loop))) return false;
    outer = &loop;
  }
  return !outer || plan.conversion || outer->src_stride != plan.element_bytes ||
         outer->dst_stride != plan.element_bytes;
}

template <class Word, class Wide>
Word quotient(Word n, Word magic, int shift) {
  const auto t = static_cast<Word>(static_cast<Wide>(n) * magic >> (8 * sizeof(Word)));
  return (t + ((n - t) >> 1)) >> shift;
}

}  // namespace

TEST(CopyPlan, IsAlwaysSimplified) {
  for (int seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    for (const CopyPlan& plan :
         plans_for(seed % 2 ? any_op(random) : any_float32_conversion(random))) {
      ASSERT_TRUE(is_simplified(plan)) << to_string(plan);
    }
  }
}

TEST(CopyPlan, APixelIsOneElement) {
  const CopyPlan plan = plans_for(permute_case(uint8, {4, 5, 3}, {1, 0, 2})).at(0);
  EXPECT_EQ(plan.element_bytes, 3);
  EXPECT_EQ(plan.loops.size(), 2U);
}

TEST(CopyPlan, APlainCopyHasNoLoop) {
  const CopyPlan plan = plans_for(copy_case(float32, {4, 1, 5, 3})).at(0);
  EXPECT_EQ(plan.element_bytes, 240);
  EXPECT_TRUE(plan.loops.empty());
}

TEST(CopyPlan, AnEmptyTensorReachesNoKernel) {
  EXPECT_TRUE(plans_for(copy_case(float32, {4, 0})).empty());
}

TEST(IndexPlan, AnAxisThatDoesNotChangeIsNotDivided) {
  plan::sparse_reshape({int64, {1, 3}, recorder()}, {7, 4, 6}, {7, 8, 3});
  ASSERT_EQ(index_plan_seen.groups.size(), 2U);
  EXPECT_EQ(index_plan_seen.groups[0].digits.size(), 1U);
  EXPECT_EQ(index_plan_seen.groups[1].axes, Dims({1, 2}));
}

TEST(IndexPlan, DivisorsWorkAsDocumented) {
  Random random(0);
  for (int trial = 0; trial < 2000; ++trial) {
    const int64_t d = (int64_t{4} << random.between(0, 59)) + random.pick({-2, -1, 0, 1, 12345});
    plan::sparse_reshape({int64, {1, 2}, recorder()}, {d, d + 1}, {d + 1, d});
    const Divisor by = index_plan_seen.groups.at(0).digits.at(1).divisor;
    const auto n = random.pick<uint64_t>({random.bits(), UINT64_MAX, d * 3ULL, d * 3ULL - 1});
    ASSERT_EQ((quotient<uint64_t, __uint128_t>(n, by.magic, by.shift)), n / d) << d;
    if (d > UINT32_MAX) continue;
    const auto low = static_cast<uint32_t>(n);
    ASSERT_EQ((quotient<uint32_t, uint64_t>(low, by.magic32, by.shift)), low / d) << d;
  }
}

}  // namespace restride::test
