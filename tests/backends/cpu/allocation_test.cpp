// A plan allocates nothing after a thread's first run, nor does a call that is repeated.
#include "small_machine.hpp"
#include "support/allocations.hpp"

namespace restride::test {
namespace {

template <class AnyCase>
int64_t allocations_in_a_second_run(const AnyCase& c, const std::optional<Convert>& convert = {}) {
  const Tensor x = upload(Bytes(c.input.buffer_size), c.input, c.dtype, host());
  const Plan plan = c.call.plan({x.spec()}, {.convert = convert});
  const Tensor out = Tensor::empty(plan.output().dtype(), plan.output().shape());
  plan.run(x, out);
  const int64_t before = allocations_on_this_thread();
  plan.run(x, out);
  return allocations_on_this_thread() - before;
}

}  // namespace

TEST(Allocations, AreCounted) {
  const int64_t before = allocations_on_this_thread();
  Tensor::empty(uint8, {1});
  EXPECT_GT(allocations_on_this_thread(), before);
}

TEST(Allocations, AreNoneWhenAPlanRunsAgain) {
  for (int seed = 0; seed < 300; ++seed) {
    const SmallMachine small(1, seed % 2 == 0);
    Random random(seed);
    const Case conversion = any_conversion(random);
    ASSERT_EQ(allocations_in_a_second_run(conversion, conversion.convert), 0) << seed;
    ASSERT_EQ(allocations_in_a_second_run(any_op(random)), 0) << seed;
    ASSERT_EQ(allocations_in_a_second_run(any_kernel(random)), 0) << seed;
    ASSERT_EQ(allocations_in_a_second_run(any_sparse_op(random)), 0) << seed;
  }
}

TEST(Allocations, AreNoneWhenACallIsRepeated) {
  const std::vector<Tensor> rows(40, copy(iota({300}), {.convert = Convert{float32}}));
  const Options options{.out = Tensor::empty(float16, {300, 40}),
                        .convert = Convert{float16, std::vector<float>(300, 2), {}, 0}};
  stack(rows, 1, options);
  const int64_t before = allocations_on_this_thread();
  stack(rows, 1, options);
  EXPECT_EQ(allocations_on_this_thread(), before);
}

TEST(Allocations, AreNoneForAView) {
  const Tensor x = iota({2, 3, 4});
  flip(x);
  const int64_t before = allocations_on_this_thread();
  slice(permute(x, {2, 0, 1}), 0, 1, 3);
  EXPECT_EQ(allocations_on_this_thread(), before);
}

// The chain, the inputs, the outputs, the plan, the box, its loops and the schedule.
TEST(Allocations, AreFewToPlanOneTile) {
  const TensorSpec x(float32, {1, 8, 2, 3});
  plan::pixel_shuffle(x, 2);
  const int64_t before = allocations_on_this_thread();
  plan::pixel_shuffle(x, 2);
  EXPECT_LE(allocations_on_this_thread() - before, 7);
}

TEST(Allocations, AreNoneToHandWorkToThePool) {
  const SmallMachine small(3, false);
  const Task idle{[](void*, int) {}, nullptr};
  default_executor().run(8, idle);
  const int64_t before = allocations_on_this_thread();
  default_executor().run(8, idle);
  EXPECT_EQ(allocations_on_this_thread(), before);
}

}  // namespace restride::test
