#include "runtime/prepared_pass.hpp"

#include <algorithm>
#include <map>

#include "base/check.hpp"
#include "plan/simplify.hpp"

namespace restride {
namespace {

constexpr size_t kMostCopiesShown = 8;

std::string describe_source(int source, size_t input_count) {
  const auto temporary = source - static_cast<int64_t>(input_count);
  if (temporary >= 0) return text("the result of pass {}: ", temporary + 1);
  return source >= 0 && input_count > 1 ? text("input {}: ", source) : "";
}

}  // namespace

// What a kernel keeps is hidden in its function: mostly tables with an entry for each element of a
// tile, which is no larger than the copy or than a first-level cache.
int64_t kernel_footprint(const CopyPlan& plan) {
  constexpr int64_t kFixedBytes = 1024;
  constexpr int64_t kEntryBytes = 8;
  constexpr int64_t kMostEntries = 4096;
  return kFixedBytes + kEntryBytes * std::min(dst_bytes(plan), kMostEntries);
}

std::string describe_choice(const Kernel& kernel, bool forced) {
  return text("\n  kernel {}, {} accepts {}\n", kernel.name,
              forced ? "forced; it" : "the first in the table to take the plan; it",
              kernel.accepts);
}

PreparedPass::PreparedPass(Pass pass, const Device& device, std::string_view forced_kernel)
    : pass_(std::move(pass)), choices_(pass_.copies.size()), forced_(!forced_kernel.empty()) {
  if (!forced_ && !choose_registered_kernels(device) && choices_.size() > 1) {
    if (const PassEntry entry = pass_entry(device)) join_boxes(entry, device);
  }
  for (size_t box = 0; box < choices_.size(); ++box) {
    if (choices_[box].kernel != nullptr) continue;
    const CopyPlan& plan = pass_.copies[box].plan;
    choices_[box] = forced_ ? choose_forced_kernel(plan, device, forced_kernel)
                            : choose_own_kernel(plan, device);
  }
}

// Returns whether a kernel that the user registered takes any box.
bool PreparedPass::choose_registered_kernels(const Device& device) {
  bool takes_any = false;
  for (size_t box = 0; box < choices_.size(); ++box) {
    choices_[box] = choose_registered_kernel(pass_.copies[box].plan, device);
    takes_any = takes_any || choices_[box].kernel != nullptr;
  }
  return takes_any;
}

void PreparedPass::join_boxes(PassEntry entry, const Device& device) {
  bundles_ = bundle_boxes(pass_.copies);
  joint_ = entry(bundles_, device);
  for (size_t i = 0; i < joint_.kernels.size(); ++i) {
    for (const BoxCopy& box : bundles_[i].boxes)
      choices_[number_of(box)].kernel = joint_.kernels[i];
  }
}

void PreparedPass::run(const PassArgs& args) const {
  if (joint_.function) joint_.function(args);
  const RunOptions& options = args.options;
  const Choice<CopyFunction>* choice = choices_.data();
  for (const BoxCopy& box : pass_.copies) {
    const CopyFunction& function = choice++->function;
    if (!function) continue;
    function({args.src_of(box), args.dst_of(box), options.executor, options.stream,
              options.check_indices});
  }
}

int64_t PreparedPass::footprint() const {
  // A box has a plan with its loops, a choice, a bundle, and a place in the back end's lists.
  constexpr int64_t kBoxBytes = 512;
  int64_t bytes = int64_t{sizeof(PreparedPass)} + joint_.footprint;
  for (const BoxCopy& box : pass_.copies) {
    const CopyPlan& plan = box.plan;
    bytes += kBoxBytes + int64_t{sizeof(Loop)} * static_cast<int64_t>(plan.loops.capacity());
    bytes += std::ssize(plan.fill) + (runs_alone(box) ? kernel_footprint(plan) : 0);
    // A bundle or a kernel may hold the scale and the bias once more.
    if (plan.conversion) bytes += 8 * int64_t{sizeof(float)} * std::ssize(plan.conversion->scale);
  }
  return bytes;
}

// The boxes in the groups that kernels get them in, from the largest to the smallest.
std::vector<PreparedPass::Boxes> PreparedPass::copies_by_size() const {
  std::vector<Boxes> copies;
  for (const BoxCopy& box : pass_.copies) {
    if (runs_alone(box)) copies.emplace_back(&box, 1);
  }
  for (const Bundle& bundle : bundles_) {
    if (!runs_alone(bundle.boxes[0])) copies.push_back(bundle.boxes);
  }
  std::stable_sort(copies.begin(), copies.end(), [](Boxes a, Boxes b) {
    return dst_bytes(a[0].plan) * std::ssize(a) > dst_bytes(b[0].plan) * std::ssize(b);
  });
  return copies;
}

std::string PreparedPass::describe_copy(Boxes boxes, size_t input_count) const {
  const std::string lines =
      describe_source(boxes[0].source, input_count) + to_string(boxes[0].plan);
  const Kernel& kernel = kernel_of(boxes[0]);
  if (runs_alone(boxes[0])) return lines + describe_choice(kernel, forced_);
  const std::string bundle =
      boxes.size() > 1 ? text(", once for a bundle of {} such boxes side by side", boxes.size())
                       : "";
  return lines + text("\n  kernel {}{}; it accepts {}\n", kernel.name, bundle, kernel.accepts);
}

std::string PreparedPass::describe_order() const {
  const auto count = std::ssize(pass_.copies);
  const auto alone = std::count_if(pass_.copies.begin(), pass_.copies.end(),
                                   [&](const BoxCopy& box) { return runs_alone(box); });
  if (alone == count) return count > 1 ? "they run one at a time\n" : "";
  if (alone == 0) return text("they run together, {}\n", joint_.describe());
  return text("{} run together, {}, and {} alone\n", count - alone, joint_.describe(), alone);
}

std::string PreparedPass::describe_boxes(size_t input_count) const {
  const std::vector<Boxes> copies = copies_by_size();
  std::string lines = describe_order();
  std::map<std::string_view, size_t> not_shown;
  for (size_t i = 0; i < copies.size(); ++i) {
    if (i < kMostCopiesShown) {
      lines += describe_copy(copies[i], input_count);
    } else {
      not_shown[kernel_of(copies[i][0]).name] += copies[i].size();
    }
  }
  if (not_shown.empty()) return lines;
  lines += "and more boxes, none of them larger";
  for (const auto& [name, count] : not_shown) lines += text("; {} by {}", count, name);
  return lines + "\n";
}

}  // namespace restride
