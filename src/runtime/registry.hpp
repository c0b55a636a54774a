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
const Kernel& named_kernel(const Device& device, std::string_view words);

// The same for Options::kernel. On the CPU, settings may follow the name or stand in its place.
void check_forced(const Device& device, std::string_view words);

// Whether the user has registered a kernel of this name for the device; or any, if it is empty.
bool has_registered_kernel(const Device& device, std::string_view name);

// How many kernels have been registered in all. A plan from before the last may be outdated.
int64_t registered_kernel_count();

enum class Rows { Registered, Own };

// The first of these rows that accepts the plan, or an empty choice. If `forced` is not empty, only
// the row of that name is asked.
Choice<CopyFunction> choose_kernel(const CopyPlan& plan, const Device& device, Rows rows,
                                   std::string_view forced);

[[noreturn]] void fail_to_choose(const Device& device, std::string_view forced,
                                 const std::string& plan);

// The first kernel that accepts the plan; or, if `forced` is not empty, the kernel of that name.
Choice<IndexFunction> choose_kernel(const IndexPlan& plan, const Device& device,
                                    std::string_view forced);

std::vector<const Device*> registered_devices();

}  // namespace restride
