// Throwing errors that name their cause and repeat the call.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "restride/dims.hpp"
#include "restride/dtype.hpp"
#include "restride/error.hpp"

template <>
struct fmt::formatter<restride::Dims> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const restride::Dims& dims, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(dims), context);
  }
};

template <>
struct fmt::formatter<restride::DType> : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(restride::DType dtype, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(dtype), context);
  }
};

namespace restride {

// Formatting is compiled once, behind this function, and not in every file that can fail.
std::string format_arguments(fmt::string_view format, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<const Args&...> format, const Args&... arguments) {
  return format_arguments(format, fmt::make_format_args(arguments...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... arguments) {
  throw Error(text(format, arguments...));
}

// A user's text in quotes, shortened, and with control characters and invalid UTF-8 escaped.
std::string quote(std::string_view user_text);

// Runs `work`, and puts `describe_call()` before the message of any Error. Only then is it built.
template <class Describe, class Work>
auto in_call(const Describe& describe_call, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(describe_call() + ": " + error.what());
  }
}

}  // namespace restride
