// Choosing a kernel for a plan, and finding the devices that users have registered.
#pragma once

#include "restride/device.hpp"

namespace restride {

template <class Function>
struct Choice {
  const Kernel* kernel = nullptr;
  Function function;
};

// Refuses a name that none of the device's kernels has.
const Kernel& named_kernel(const Device& device, std::string_view name);

// The first kernel that the user has registered and that accepts the plan, or an empty choice.
Choice<CopyFunction> choose_registered_kernel(const CopyPlan& plan, const Device& device);

// The first kernel of the device's own table that accepts the plan.
Choice<CopyFunction> choose_own_kernel(const CopyPlan& plan, const Device& device);

Choice<CopyFunction> choose_forced_kernel(const CopyPlan& plan, const Device& device,
                                          std::string_view name);

// The first kernel that accepts the plan; or, if `forced` is not empty, the kernel of that name.
Choice<IndexFunction> choose_kernel(const IndexPlan& plan, const Device& device,
                                    std::string_view forced);

// The choice that going through the device's own table would give, if its back end has a quicker
// way to find it. Otherwise an empty choice. It is defined with the list of back ends.
Choice<CopyFunction> choose_kernel_quickly(const CopyPlan& plan, const Device& device);

std::vector<const Device*> registered_devices();

}  // namespace restride
