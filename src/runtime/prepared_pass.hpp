// A pass whose kernels are chosen.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/whole_pass.hpp"

namespace restride {

// The kernels refer to the boxes, which stay where they are when this is moved.
class PreparedPass {
 public:
  PreparedPass(Pass pass, const Device& device, std::string_view forced_kernel);

  const Pass& pass() const { return pass_; }
  const Kernel& kernel_of(const BoxCopy& box) const { return *choices_[number_of(box)].kernel; }

  void run(const PassArgs& args) const;

  int64_t footprint() const;

  // Lines for Plan::explain: how the boxes run, and the largest of them with their kernels.
  std::string describe_boxes(size_t input_count) const;

 private:
  using Boxes = std::span<const BoxCopy>;

  bool choose_registered_kernels(const Device& device);
  void join_boxes(PassEntry entry, const Device& device);
  bool runs_alone(const BoxCopy& box) const { return choices_[number_of(box)].function != nullptr; }
  size_t number_of(const BoxCopy& box) const { return &box - pass_.copies.data(); }
  std::vector<Boxes> copies_by_size() const;
  std::string describe_copy(Boxes boxes, size_t input_count) const;
  std::string describe_order() const;

  Pass pass_;
  // One for each box. It has no function if the box is a part of the joint run.
  std::vector<Choice<CopyFunction>> choices_;
  std::vector<Bundle> bundles_;
  JointRun joint_;
  bool forced_;
};

// A line for Plan::explain, which says why the kernel runs.
std::string describe_choice(const Kernel& kernel, bool forced);

}  // namespace restride
