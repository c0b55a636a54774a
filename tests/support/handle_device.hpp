#pragma once

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "restride/device.hpp"
#include "support/buffer.hpp"

namespace restride::test {

// A device without pointers: a handle names a Bytes object, and is not the address of its contents.
// It has no kernels until a test registers some.
class HandleDevice final : public Device {
 public:
  explicit HandleDevice(std::string name) : name_(std::move(name)) {}

  static std::byte* resolve(Address at) {
    return static_cast<Bytes*>(at.handle)->data() + at.offset;
  }

  std::string name() const override { return name_; }
  std::span<const Kernel> kernels() const override { return {}; }
  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return std::make_shared<Bytes>(bytes);
  }
  void upload(const void* from, Address to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(resolve(to), from, bytes);
  }
  void download(Address from, void* to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(to, resolve(from), bytes);
  }

 private:
  std::string name_;
};

}  // namespace restride::test
