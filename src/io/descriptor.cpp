#include "io/descriptor.hpp"

#include <unistd.h>

#include <system_error>
#include <utility>

#include "base/check.hpp"

namespace restride::io {

void fail_to(std::string_view action, std::string_view name, int error) {
  const std::string message =
      text("cannot {} {}: {}", action, name, std::generic_category().message(error));
  if (error == ENOMEM) throw OutOfMemory(message);
  throw Error(message);
}

bool Descriptor::reset(int number) {
  const int old = std::exchange(number_, number);
  return old < 0 || ::close(old) == 0;
}

}  // namespace restride::io
