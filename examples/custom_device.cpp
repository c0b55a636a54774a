// A device whose memory has no address. With one kernel for CopyPlan, it runs every dense op.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <restride/restride.hpp>
#include <vector>

namespace rs = restride;

// Stands for a texture or an accelerator's buffer: no pointer reaches all of its bytes.
using Cells = std::deque<std::byte>;

Cells::iterator cell_at(rs::Address address) {
  return static_cast<Cells*>(address.handle)->begin() + address.offset;
}

void run_loops(const rs::CopyPlan& plan, size_t depth, rs::Address src, rs::Address dst) {
  if (depth == plan.loops.size()) {
    if (plan.fill.empty()) std::copy_n(cell_at(src), plan.element_bytes, cell_at(dst));
    std::copy(plan.fill.begin(), plan.fill.end(), cell_at(dst));
    return;
  }
  const rs::Loop& loop = plan.loops[depth];
  for (int64_t step = 0; step < loop.extent; ++step) {
    run_loops(plan, depth + 1, src, dst);
    src.offset += loop.src_stride;
    dst.offset += loop.dst_stride;
  }
}

rs::CopyFunction prepare_copy(const rs::CopyPlan& plan, const rs::Device& /*device*/) {
  if (plan.conversion) return nullptr;
  return [&plan](const rs::KernelArgs& args) { run_loops(plan, 0, args.src, args.dst); };
}

class CellDevice final : public rs::Device {
 public:
  std::string name() const override { return "cells"; }

  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return std::make_shared<Cells>(bytes);
  }
  void upload(const void* from, rs::Address to, int64_t bytes, void* /*stream*/) const override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, cell_at(to));
  }
  void download(rs::Address from, void* to, int64_t bytes, void* /*stream*/) const override {
    std::copy_n(cell_at(from), bytes, static_cast<std::byte*>(to));
  }

  std::span<const rs::Kernel> kernels() const override {
    static constexpr rs::Kernel kTable[] = {
        {"cells.copy", "any copy that does not convert", prepare_copy}};
    return kTable;
  }
};

int main() {
  static const CellDevice device;
  rs::register_device(device);

  const int numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
  const rs::Tensor x = rs::Tensor::borrow(numbers, {4, 1, 2}).to(rs::find_device("cells"));
  std::fputs(rs::plan::depth_to_space(x.spec(), 2, rs::Layout::CHW).explain().c_str(), stdout);

  const rs::Tensor y = rs::depth_to_space(x, 2, rs::Layout::CHW).to(rs::host());
  const std::vector<int> result(y.data<int>(), y.data<int>() + 8);
  for (const int number : result) std::printf("%d ", number);
  std::puts("");
  return result == std::vector{0, 2, 1, 3, 4, 6, 5, 7} ? 0 : 1;
}
