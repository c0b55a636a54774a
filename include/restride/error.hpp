#pragma once

#include <stdexcept>

#include "restride/export.hpp"

namespace restride {

/// Bad input, or a device's failure. The message repeats the call and says what is wrong.
class RESTRIDE_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The host or a device had no room. The same call may succeed once memory is freed.
class RESTRIDE_API OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace restride
