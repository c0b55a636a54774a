// A pass that is ready to run. Device::prepare makes it, and is the one entry to a back end.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plan/pass.hpp"
#include "restride/device.hpp"
#include "runtime/tensor.hpp"

namespace restride {

// What one run of a pass works on.
struct PassArgs {
  std::span<const Address> sources;  // The inputs, and then the temporaries.
  std::span<const Address> destinations;
  Executor* executor = nullptr;
  void* stream = nullptr;
  std::span<const int64_t> table = {};  // In host memory.
  bool check_indices = true;
  Address device_table = {};  // See DeviceTables.

  // These two are what KernelArgs would hold for the box.
  Address src_of(const BoxCopy& box) const {
    if (box.source < 0) return {const_cast<std::byte*>(box.plan.fill.data()), 0};
    return moved_on(sources[box.source], box.plan.src_offset);
  }
  Address dst_of(const BoxCopy& box) const {
    return moved_on(destinations[box.destination], box.plan.dst_offset);
  }
  // Where index 0 of the scale (0) or the bias (1) lies. A constant is in host memory.
  Address operand_of(const BoxCopy& box, int which) const;
};

// A device that keeps the table in its own memory. There it holds the indices as int64, but
// unchecked and perhaps counted from the end, and no kernel may stray because of one.
class DeviceTables {
 public:
  // Has read the entries when it returns, and does not wait for the stream.
  virtual void put(std::span<const int64_t> entries, Address to, void* stream) const = 0;
  // Whether one lies outside [-axis_size, axis_size). Waits for the stream.
  virtual bool has_bad_index(Address indices, int64_t count, int64_t axis_size,
                             void* stream) const = 0;

 protected:
  ~DeviceTables() = default;
};

// Boxes that a kernel moves as one copy.
struct CopyReport {
  std::span<const BoxCopy> boxes;
  std::string_view kernel;
  std::function<std::string()> describe;  // Lines for Plan::explain.
};

// Words for PlanOptions::kernel that are worth timing. Each may follow those before it.
using Alternatives = std::vector<std::string>;

// Many threads may run it at once.
class PreparedPass {
 public:
  PreparedPass() = default;
  PreparedPass(const PreparedPass&) = delete;
  PreparedPass& operator=(const PreparedPass&) = delete;
  virtual ~PreparedPass() = default;

  virtual void run(const PassArgs& args) const = 0;

  // Adds its copies to the list, and returns lines that say how they run together, if need be.
  virtual std::string report(std::vector<CopyReport>& copies) const = 0;

  virtual Alternatives alternatives() const { return {}; }

  // Roughly the bytes that it keeps. It errs on the high side.
  virtual int64_t footprint() const = 0;
};

// Offers each box to the kernels that the user has registered, and the others to the device.
// `kernel` forces one by its name. Device::prepare gives null where that refuses the pass; this
// throws.
std::unique_ptr<PreparedPass> prepare_pass(Pass&& pass, const Device& device,
                                           std::string_view kernel = {});

// Kernel::prepare_copy for a row of a back end that takes whole passes.
CopyFunction prepare_as_pass(const CopyPlan& plan, const Device& device, std::string_view kernel);

int64_t footprint_of(const std::vector<BoxCopy>& boxes);

// Lines for Plan::explain: how the boxes run, and the largest of them with their kernels.
std::string describe_boxes(const PreparedPass& pass, size_t input_count);

// A line for Plan::explain, which says why a row of a table runs.
std::string describe_choice(const Kernel& kernel, bool forced);

}  // namespace restride
