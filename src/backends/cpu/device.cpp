#include "backends/cpu/device.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/index.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/reference/reference.hpp"
#include "base/once.hpp"
#include "runtime/host_memory.hpp"

namespace restride::cpu {
namespace {

template <Matcher kMatch, Gait kGait>
CopyFunction tiled(const CopyPlan& plan, const Device& /*device*/) {
  return prepare_tiled_copy(plan, kMatch, kGait);
}

template <Matcher kMatch, Gait kGait = Gait::InOrder>
constexpr std::pair<Kernel, Matcher> copy_kernel(std::string_view name, std::string_view accepts) {
  return {{name, accepts, tiled<kMatch, kGait>}, kMatch};
}

constexpr std::pair<Kernel, Matcher> kCopyKernels[] = {
    copy_kernel<match_tiny>("cpu.tiny", "up to 64 elements of up to 32 bytes"),
    copy_kernel<match_runs>("cpu.runs", "contiguous runs of more than 32 bytes"),
    copy_kernel<match_fill>("cpu.fill", "one element, repeated for 16 bytes or more"),
    copy_kernel<match_interleave>("cpu.interleave", "a few rows that become pixels"),
    copy_kernel<match_deinterleave>("cpu.deinterleave", "pixels that become a few rows"),
    copy_kernel<match_transpose, Gait::Hopping>("cpu.transpose",
                                                "matrices with sides of 16 bytes or more"),
    copy_kernel<match_shuffle, Gait::Hopping>("cpu.shuffle", "a small permutation, repeated"),
    copy_kernel<match_gather>("cpu.gather", "odd short runs that are packed end to end"),
    copy_kernel<match_short_runs, Gait::Hopping>("cpu.short_runs",
                                                 "any strides, with runs of up to 32 bytes")};

constexpr auto kKernels = [] {
  std::array<Kernel, std::size(kCopyKernels) + 2> table;
  size_t row = 0;
  for (const auto& [kernel, match] : kCopyKernels) table[row++] = kernel;
  table[row++] = {"cpu.index", "any sparse indices", nullptr, prepare_index};
  table[row] = reference::kKernel;
  return table;
}();

class HostDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return std::string(machine().simd != nullptr ? machine().simd->name : "scalar");
  }
  bool has_pointers() const override { return true; }
  std::span<const Kernel> kernels() const override { return kKernels; }

  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return allocate_host(bytes);
  }
  void upload(const void* from, Address to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(to.pointer(), from, bytes);
  }
  void download(Address from, void* to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(to, from.pointer(), bytes);
  }
};

}  // namespace

Mover best_mover(Nest nest) {
  const std::span rows = kCopyKernels;
  for (const auto& [kernel, match] : rows.first(rows.size() - 1)) {
    if (Mover mover = match(nest)) return mover;
  }
  return rows.back().second(std::move(nest));  // It takes whatever `runs` does not.
}

const Device& device() {
  // Never destroyed, so that it outlives every tensor.
  static constinit std::atomic<HostDevice*> instance = nullptr;
  return made_once(instance, [] { return std::make_unique<HostDevice>(); });
}

}  // namespace restride::cpu
