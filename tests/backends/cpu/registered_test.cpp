// A program of its own, since a kernel that is registered on the host stays there.
#include <algorithm>

#include "support/helpers.hpp"

namespace restride::test {

TEST(RegisteredKernel, StillTakesItsBoxOfAPass) {
  static int calls = 0;
  const auto prepare = [](const CopyPlan& plan, const Device& /*device*/) -> CopyFunction {
    if (plan.element_bytes != 12 || !plan.loops.empty()) return {};
    return [](const KernelArgs& args) {
      ++calls;
      std::copy_n(args.src.pointer(), 12, args.dst.pointer());
    };
  };
  register_kernel(host(), {"twelve", "one run of 12 bytes", prepare});
  EXPECT_EQ(values(concatenate({iota({2}), iota({3}), iota({1})})), (Ints{0, 1, 0, 1, 2, 0}));
  EXPECT_EQ(calls, 1);

  const auto explain_stack = [](int64_t length) {
    return plan::stack(std::vector(2, TensorSpec(int32, {length}))).explain();
  };
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "one at a time", explain_stack(3));
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "one at a time", explain_stack(4));
}

}  // namespace restride::test
