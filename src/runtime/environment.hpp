#pragma once

#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/check.hpp"

namespace restride {

// The number in an environment variable, unless that is unset or empty. Refuses anything else.
inline std::optional<int> number_in(const char* name, int least, int most) {
  const char* variable = std::getenv(name);
  const std::string_view value = variable != nullptr ? variable : "";
  if (value.empty()) return std::nullopt;
  int number = least - 1;
  const char* end = value.data() + value.size();
  if (std::from_chars(value.data(), end, number).ptr != end || number < least || number > most) {
    fail("{} is {}; it must be a number from {} to {}", name, quote(value), least, most);
  }
  return number;
}

}  // namespace restride
