// A call that is repeated, and a run, allocate nothing.
#include "dl_tensor.hpp"
#include "support/allocations.hpp"

namespace restride::test {
namespace {

template <class Work>
int64_t allocations_of(const Work& work) {
  const int64_t before = allocations_on_this_thread();
  const restride_status status = work();
  const int64_t count = allocations_on_this_thread() - before;
  EXPECT_OK(status);
  return count;
}

// The first time shows that the library's allocations are counted at all.
#define EXPECT_ALLOCATES_ONLY_ONCE(call)              \
  EXPECT_GT(allocations_of([&] { return call; }), 0); \
  EXPECT_EQ(allocations_of([&] { return call; }), 0)

TEST(CAllocates, NothingInARepeatedCall) {
  const Dl x(iota({5, 300}));
  const Dl turned(Tensor::empty(float32, {300, 5}));
  const std::vector<float> scale(300, 2);
  const restride_convert convert{turned.dtype, scale.data(), 300, scale.data(), 300, 1};
  restride_options options{};
  options.convert = &convert;
  const restride_size size{"c", 300};
  EXPECT_ALLOCATES_ONLY_ONCE(restride_rearrange(&x, "r c -> c r", &size, 1, &turned, &options));

  const Dl deep(iota({1, 1, 1, 2, 3}));
  const Dl padded(iota({1, 1, 1, 3, 3}));
  const int64_t margins[] = {0, 0, 0, 0, 0, 0, 1, 0, 0, 0};
  const int32_t value = 9;
  const double colour[] = {1, 2, 3};
  EXPECT_ALLOCATES_ONLY_ONCE(restride_pad(&deep, margins, 5, nullptr, &value, &padded, nullptr));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_pad_colour(&deep, margins, 5, colour, 3, &padded, nullptr));

  const std::vector<DLTensor> xs(40, x);
  const Dl stacked(iota({5, 40, 300}));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_stack(xs.data(), 40, 1, &stacked, nullptr));

  const Dl indices(iota({2}));
  const Dl rows(iota({2, 300}));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_take(&x, &indices, 0, nullptr, &rows, nullptr));

  const Dl scales(tensor_of<float>({5, 1}, {1, 2, 3, 4, 5}));
  const Dl floats(Tensor::empty(float32, {5, 300}));
  const Dl bytes(copy(x.tensor, {.convert = Convert{int8}}));
  EXPECT_ALLOCATES_ONLY_ONCE(
      restride_dequantize(&bytes, {&scales, 0}, "float32", nullptr, 0, {}, &floats, nullptr));
}

TEST(CAllocates, NothingInTheRunOfAPlan) {
  const Dl x(iota({2, 7}));
  const Dl same(iota({2, 7}));
  const Dl stacked(iota({30, 2, 7}));
  const std::vector<DLTensor> xs(30, x);
  const Dl rows[] = {Dl(iota({7})), Dl(iota({7}))};
  const DLTensor outs[] = {rows[0], rows[1]};
  restride_plan* plans[4] = {};
  EXPECT_OK(restride_plan_flip(&x, nullptr, 0, nullptr, nullptr, &plans[0]));
  EXPECT_OK(restride_plan_stack(xs.data(), 30, 0, nullptr, nullptr, &plans[1]));
  EXPECT_OK(restride_plan_unstack(&x, 0, nullptr, 2, nullptr, &plans[2]));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_plan_run(plans[0], &x, &same, nullptr));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_plan_run_list(plans[1], xs.data(), 30, &stacked, nullptr));
  EXPECT_ALLOCATES_ONLY_ONCE(restride_plan_run_parts(plans[2], &x, outs, 2, nullptr));
  // With its output named, a plan is complete before its first run.
  EXPECT_OK(restride_plan_flip(&x, nullptr, 0, &same, nullptr, &plans[3]));
  EXPECT_EQ(allocations_of([&] { return restride_plan_run(plans[3], &x, &same, nullptr); }), 0);
  for (restride_plan* plan : plans) restride_plan_destroy(plan);
}

}  // namespace
}  // namespace restride::test
