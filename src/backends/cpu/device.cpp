#include "backends/cpu/device.hpp"

#include <cstring>

#include "backends/reference/reference.hpp"
#include "runtime/host_memory.hpp"

namespace restride::cpu {
namespace {

constexpr Kernel kKernels[] = {reference::kKernel};

class HostDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  std::string description() const override { return "scalar"; }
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

const Device& device() {
  // Never destroyed, so that it outlives every tensor.
  static const auto* const instance = new HostDevice;
  return *instance;
}

}  // namespace restride::cpu
