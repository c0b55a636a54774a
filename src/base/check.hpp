// Throwing errors that name their cause and repeat the call.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/noinline.hpp"
#include "restride/dims.hpp"
#include "restride/dtype.hpp"
#include "restride/error.hpp"

namespace restride {

// Formatting is compiled once, behind this function, and not in every file that can fail.
std::string format_arguments(fmt::string_view format, fmt::format_args arguments);

inline std::string printable(const Dims& dims) { return to_string(dims); }
inline std::string printable(const IntOrDims& dims) { return to_string(dims); }
inline std::string printable(DType dtype) { return to_string(dtype); }
template <class T>
const T& printable(const T& value) {
  return value;
}

template <class... Args>
using Format = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

// fmt::format, which also takes Dims and DType.
template <class... Args>
std::string text(Format<Args...> format, const Args&... arguments) {
  const auto format_all = [&](const auto&... values) {
    return format_arguments(format, fmt::make_format_args(values...));
  };
  return format_all(printable(arguments)...);
}

template <class Failure = Error, class... Args>
[[noreturn]] RESTRIDE_NOINLINE void fail(Format<Args...> format, const Args&... arguments) {
  throw Failure(text<Args...>(format, arguments...));
}

// A user's text with control characters and invalid UTF-8 escaped, so that it steers no terminal.
std::string escape(std::string_view user_text);

// The same in quotes, and shortened.
std::string quote(std::string_view user_text);

// Runs `work`, and puts `describe_call()` before the message of any Error. Only then is it built.
template <class Describe, class Work>
auto in_call(const Describe& describe_call, const Work& work) {
  try {
    return work();
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(describe_call() + ": " + error.what());
  } catch (const Error& error) {
    throw Error(describe_call() + ": " + error.what());
  }
}

}  // namespace restride
