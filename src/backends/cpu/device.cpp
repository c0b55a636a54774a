#include "backends/cpu/device.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/convert.hpp"
#include "backends/cpu/tuning.hpp"
#include "backends/reference/reference.hpp"
#include "base/once.hpp"
#include "runtime/host_memory.hpp"

namespace restride::cpu {
namespace {

template <size_t kRow>
CopyFunction prepare_move(const CopyPlan& plan, const Device& /*device*/) {
  return prepare_as_pass(plan, host(), kMoveKernels[kRow].name);
}

CopyFunction prepare_conversion(const CopyPlan& plan, const Device& /*device*/) {
  return prepare_as_pass(plan, host(), kConvertKernel);
}

// The schedule does not go through this table, but asks the kernels for their costs.
constexpr auto kKernels = []<size_t... kRows>(std::index_sequence<kRows...>) {
  return std::array{
      Kernel{kMoveKernels[kRows].name, kMoveKernels[kRows].accepts, prepare_move<kRows>}...,
      Kernel{kConvertKernel, "any conversion", prepare_conversion},
      Kernel{"cpu.index", "any sparse indices", nullptr, prepare_index}, reference::kKernel};
}
(std::make_index_sequence<std::size(kMoveKernels)>());

class HostDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return std::string(tuning().simd != nullptr ? tuning().simd->name : "scalar");
  }
  bool has_pointers() const override { return true; }
  bool keeps_plans() const override { return true; }
  std::span<const Kernel> kernels() const override { return kKernels; }

  std::unique_ptr<PreparedPass> prepare(Pass&& pass, std::string_view kernel) const override {
    return prepare_on_cpu(std::move(pass), kernel);
  }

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

const Device& device() {
  // Never destroyed, so that it outlives every tensor.
  static constinit std::atomic<HostDevice*> instance = nullptr;
  return made_once(instance, [] { return std::make_unique<HostDevice>(); });
}

}  // namespace restride::cpu
