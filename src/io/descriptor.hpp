#pragma once

#include <cerrno>
#include <string_view>

namespace restride::io {

// Throws "cannot <action> <name>: <the system's reason>".
[[noreturn]] void fail_to(std::string_view action, std::string_view name, int error = errno);

// Owns an open file, or nothing if the number is negative.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int number() const { return number_; }

  // Takes another file. Returns false, with errno set, if closing the old one failed.
  bool reset(int number = -1);

 private:
  int number_ = -1;
};

}  // namespace restride::io
