#include "backends/gles/device.hpp"

#include "backends/gles/kernels.hpp"
#include "backends/gles/texture.hpp"

namespace restride::gles {
namespace {

constexpr Kernel kKernels[] = {
    {"gather", "any copy without a Convert", prepare_copy, nullptr},
    {"sparse", "sparse axes that merge to a size below 2^64", nullptr, prepare_index},
};

class GlesDevice final : public Device {
 public:
  GlesDevice() {
    const ContextLock lock;
    renderer_ = reinterpret_cast<const char*>(glGetString(GL_RENDERER));
  }

  std::string name() const override { return "gles"; }
  std::string description() const override { return renderer_; }
  bool keeps_plans() const override { return true; }
  std::span<const Kernel> kernels() const override { return kKernels; }

  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return std::make_shared<Texture>(bytes);
  }

  void upload(const void* from, Address to, int64_t bytes, void* /*stream*/) const override {
    const ContextLock lock;
    Texture::at(to).write(to.offset, static_cast<const std::byte*>(from), bytes);
  }

  void download(Address from, void* to, int64_t bytes, void* /*stream*/) const override {
    const ContextLock lock;
    Texture::at(from).read(from.offset, static_cast<std::byte*>(to), bytes);
  }

 private:
  std::string renderer_;
};

}  // namespace

const Device& device() {
  // Never destroyed, since it must outlive every tensor.
  static const auto* const instance = new GlesDevice;
  return *instance;
}

}  // namespace restride::gles
