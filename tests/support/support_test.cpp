// The other tests are only as good as the checker and the generators.
#include <algorithm>
#include <set>

#include "support/checker.hpp"
#include "support/handle_device.hpp"
#include "support/helpers.hpp"

namespace restride::test {

TEST(Checker, TellsAKernelThatThrowsFromOneThatDeclines) {
  static const HandleDevice device("checked");
  static bool throws = false;
  const auto moody = [](const CopyPlan&, const Device&) -> CopyFunction {
    if (throws) throw Error("a fault while preparing");
    return {};
  };
  const auto plain = [](const CopyPlan& plan, const Device&) -> CopyFunction {
    return [&plan](const KernelArgs& args) {
      std::memcpy(HandleDevice::resolve(args.dst), HandleDevice::resolve(args.src),
                  plan.element_bytes);
    };
  };
  register_kernel(device, {"moody", "nothing", moody});
  register_kernel(device, {"plain", "one run", plain});
  EXPECT_EQ(Checker(device).check(copy_case(uint8, {5})), "");
  throws = true;
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "a fault while preparing",
                      Checker(device).check(copy_case(uint8, {5})));
}

TEST(Generators, MakeInputsOfOverlappingWindows) {
  int windows = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Placement input = any_op(random).input;
    if (std::count(input.strides.begin(), input.strides.end(), 0) > 0) continue;
    std::set<int64_t> offsets;
    for_each_index(input.shape, [&](const Dims& at) { offsets.insert(input.offset_of(at)); });
    windows += std::ssize(offsets) < product(input.shape) ? 1 : 0;
  }
  EXPECT_GE(windows, 10);
}

}  // namespace restride::test
