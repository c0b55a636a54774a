#include "runtime/prepared_pass.hpp"

#include <algorithm>
#include <deque>
#include <map>

#include "base/check.hpp"
#include "plan/simplify.hpp"
#include "runtime/registry.hpp"
#include "runtime/resolved_pass.hpp"

namespace restride {
namespace {

// Boxes that each go to a row of a kernel table.
class BoxByBox final : public PreparedPass {
 public:
  // Takes the boxes out of the pass for which one of these rows is chosen.
  BoxByBox(Pass& pass, const Device& device, Rows rows, std::string_view forced)
      : forced_(!forced.empty()) {
    std::erase_if(pass.copies, [&](const BoxCopy& box) {
      if (!suits_a_kernel_table(box)) return false;
      Call& call = calls_.emplace_back(Call{box, for_a_kernel_table(box)});
      call.choice = choose_kernel(call.plan, device, rows, forced);
      if (call.choice.kernel != nullptr) return true;
      calls_.pop_back();
      return false;
    });
  }

  bool is_empty() const { return calls_.empty(); }

  void run(const PassArgs& args) const override {
    for (const Call& call : calls_) {
      call.choice.function({args.src_of(call.box), args.dst_of(call.box), args.executor,
                            args.stream, args.check_indices});
    }
  }

  std::string report(std::vector<CopyReport>& copies) const override {
    for (const Call& call : calls_) {
      const Kernel& kernel = *call.choice.kernel;
      copies.push_back(
          {{&call.box, 1}, kernel.name, [&] { return describe_choice(kernel, forced_); }});
    }
    return calls_.size() > 1 ? text("{} run one at a time\n", calls_.size()) : "";
  }

  // What a kernel keeps is hidden in its function.
  int64_t footprint() const override {
    constexpr int64_t kCallBytes = 2048;
    int64_t bytes = kCallBytes * std::ssize(calls_);
    for (const Call& call : calls_) {
      bytes += 2 * std::ssize(call.plan.fill);
      if (call.plan.conversion) bytes += 32 * std::ssize(call.plan.conversion->scale);
    }
    return bytes;
  }

 private:
  struct Call {
    BoxCopy box;
    CopyPlan plan;  // The function may refer to it.
    Choice<CopyFunction> choice = {};
  };

  std::deque<Call> calls_;
  bool forced_;
};

class InTurn final : public PreparedPass {
 public:
  InTurn(std::unique_ptr<PreparedPass> first, std::unique_ptr<PreparedPass> second)
      : first_(std::move(first)), second_(std::move(second)) {}

  void run(const PassArgs& args) const override {
    first_->run(args);
    second_->run(args);
  }
  std::string report(std::vector<CopyReport>& copies) const override {
    const std::string lines = first_->report(copies);
    return lines + second_->report(copies);
  }
  int64_t footprint() const override { return first_->footprint() + second_->footprint(); }

 private:
  std::unique_ptr<PreparedPass> first_;
  std::unique_ptr<PreparedPass> second_;
};

[[noreturn]] void refuse_box(const BoxCopy& box, const Device& device, std::string_view forced) {
  fail_to_choose(device, forced, to_string(box));
}

// A kernel that takes a box for one index is likely to want it for each run of indices.
bool has_taker_of_runs(const Pass& pass, const Device& device) {
  return std::any_of(pass.copies.begin(), pass.copies.end(), [&](BoxCopy box) {
    if (!std::exchange(box.lookup, {})) return false;
    std::erase_if(box.plan.loops, [](const Loop& loop) { return loop.table_stride != 0; });
    simplify(box.plan);
    return suits_a_kernel_table(box) &&
           choose_kernel(for_a_kernel_table(box), device, Rows::Registered, {}).kernel != nullptr;
  });
}

std::unique_ptr<PreparedPass> prepare_on_device(Pass&& pass, const Device& device,
                                                std::string_view kernel) {
  if (kernel.empty()) return device.prepare(std::move(pass), {});
  std::unique_ptr<PreparedPass> prepared = device.prepare(Pass(pass), kernel);
  if (prepared) return prepared;
  const auto is_refused = [&](const BoxCopy& box) { return !device.prepare({{box}}, kernel); };
  refuse_box(*std::find_if(pass.copies.begin(), pass.copies.end() - 1, is_refused), device, kernel);
}

std::string describe_source(int source, size_t input_count) {
  const auto temporary = source - static_cast<int64_t>(input_count);
  if (temporary >= 0) return text("the result of pass {}: ", temporary + 1);
  return source >= 0 && input_count > 1 ? text("input {}: ", source) : "";
}

}  // namespace

Address PassArgs::operand_of(const BoxCopy& box, int which) const {
  const Operand& operand = box.scaling.operands[which];
  const Conversion& conversion = box.plan.conversion.value();
  const DType type = arithmetic_type(conversion.from, conversion.to);
  if (operand.source >= 0) return moved_on(sources[operand.source], operand.first * type.size);
  const Constants& constants = *box.scaling.constants;
  const void* numbers = constants.floats[which].data();
  if (type == float64) numbers = constants.doubles[which].data();
  return {const_cast<void*>(numbers), operand.first * type.size};
}

std::unique_ptr<PreparedPass> Device::prepare(Pass&& pass, std::string_view kernel) const {
  if (needs_resolving(pass)) return resolved_at_each_run(std::move(pass), *this, kernel);
  auto prepared = std::make_unique<BoxByBox>(pass, *this, Rows::Own, kernel);
  if (pass.copies.empty()) return prepared;
  if (kernel.empty()) refuse_box(pass.copies[0], *this, {});
  return nullptr;
}

std::unique_ptr<PreparedPass> prepare_pass(Pass&& pass, const Device& device,
                                           std::string_view kernel) {
  if (!has_registered_kernel(device, kernel)) {
    return prepare_on_device(std::move(pass), device, kernel);
  }
  if (needs_resolving(pass) && (!kernel.empty() || has_taker_of_runs(pass, device))) {
    return resolved_at_each_run(std::move(pass), device, kernel);
  }
  auto registered = std::make_unique<BoxByBox>(pass, device, Rows::Registered, kernel);
  if (pass.copies.empty()) return registered;
  if (!kernel.empty()) refuse_box(pass.copies[0], device, kernel);
  std::unique_ptr<PreparedPass> rest = prepare_on_device(std::move(pass), device, {});
  if (registered->is_empty()) return rest;
  return std::make_unique<InTurn>(std::move(registered), std::move(rest));
}

CopyFunction prepare_as_pass(const CopyPlan& plan, const Device& device, std::string_view kernel) {
  BoxCopy box = from_a_kernel_table(plan);
  box.plan.src_offset = box.plan.dst_offset = 0;  // A kernel's addresses include them.
  std::shared_ptr<const PreparedPass> prepared = device.prepare({{std::move(box)}}, kernel);
  if (!prepared) return {};
  return [prepared = std::move(prepared)](const KernelArgs& args) {
    prepared->run({{&args.src, 1}, {&args.dst, 1}, args.executor, args.stream});
  };
}

int64_t footprint_of(const std::vector<BoxCopy>& boxes) {
  size_t bytes = boxes.capacity() * sizeof(BoxCopy);
  for (const BoxCopy& box : boxes) {
    bytes += (box.plan.loops.capacity() + 1) * sizeof(Loop) + box.plan.fill.size();
  }
  return static_cast<int64_t>(bytes);
}

std::string describe_boxes(const PreparedPass& pass, size_t input_count) {
  constexpr size_t kMaxShown = 8;
  std::vector<CopyReport> copies;
  std::string lines = pass.report(copies);
  const auto bytes = [](const CopyReport& c) {
    return dst_bytes(c.boxes[0].plan) * std::ssize(c.boxes);
  };
  std::stable_sort(copies.begin(), copies.end(),
                   [&](const CopyReport& a, const CopyReport& b) { return bytes(a) > bytes(b); });
  std::map<std::string_view, size_t> not_shown;
  for (size_t i = 0; i < copies.size(); ++i) {
    const auto& [boxes, kernel, describe] = copies[i];
    if (i >= kMaxShown) {
      not_shown[kernel] += boxes.size();
      continue;
    }
    lines += describe_source(boxes[0].source, input_count) + to_string(boxes[0]);
    if (boxes.size() > 1)
      lines += text("\n  {} such boxes side by side are one copy", boxes.size());
    lines += describe();
  }
  if (not_shown.empty()) return lines;
  lines += "and more boxes, none of them larger";
  for (const auto& [name, count] : not_shown) lines += text("; {} by {}", count, name);
  return lines + "\n";
}

std::string describe_choice(const Kernel& kernel, bool forced) {
  return text("\n  kernel {}, {} accepts {}\n", kernel.name,
              forced ? "forced; it" : "the first in the table to take the plan; it",
              kernel.accepts);
}

}  // namespace restride
