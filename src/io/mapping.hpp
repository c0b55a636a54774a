#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "io/descriptor.hpp"
#include "restride/tensor.hpp"

namespace restride::io {

// The first bytes of a file, as memory.
class Mapping {
 public:
  Mapping(const Descriptor& file, std::string_view name, int64_t size, Access access);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::span<char> bytes() const { return bytes_; }

 private:
  std::span<char> bytes_;
};

}  // namespace restride::io
