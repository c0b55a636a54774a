// The entry by which a built-in back end takes a whole pass. A kernel that is registered or forced,
// and a device of the user's own, never see it: they get one CopyPlan at a time.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "plan/bundles.hpp"
#include "restride/options.hpp"
#include "runtime/registry.hpp"
#include "runtime/tensor.hpp"

namespace restride {

// What one run of a pass works on.
struct PassArgs {
  std::span<const Tensor> inputs;
  std::span<const std::shared_ptr<void>> temporaries;
  Address output;
  RunOptions options;

  // These two are what KernelArgs would hold for the box.
  Address src_of(const BoxCopy& box) const {
    if (box.source < 0) return {const_cast<std::byte*>(box.plan.fill.data()), 0};
    const auto temporary = box.source - std::ssize(inputs);
    if (temporary >= 0) return {temporaries[temporary].get(), box.plan.src_offset};
    return moved_on(inputs[box.source].address(), box.plan.src_offset);
  }
  Address dst_of(const BoxCopy& box) const { return moved_on(output, box.plan.dst_offset); }
};

// The boxes that a back end runs together.
struct JointRun {
  // Like a kernel's function, it is safe to call from many threads, and does not allocate.
  std::function<void(const PassArgs&)> function;
  // For each bundle, the row of the device's table that moves it. Null if the back end leaves the
  // bundle out, and its boxes are to go through the table one by one.
  std::vector<const Kernel*> kernels;
  std::function<std::string()> describe = {};  // For Plan::explain, as "in 3 launches".
  int64_t footprint = 0;                       // Roughly the bytes that `function` keeps.
};

// The bundles outlive the result.
using PassEntry = JointRun (*)(std::span<const Bundle> bundles, const Device& device);

// Null if the device takes only one box at a time. It is defined with the list of back ends.
PassEntry pass_entry(const Device& device);

// Roughly the bytes that a kernel keeps for a plan. It errs on the high side.
int64_t kernel_footprint(const CopyPlan& plan);

}  // namespace restride
