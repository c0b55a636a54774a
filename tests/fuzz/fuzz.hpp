// What the fuzz targets share. Each defines fuzz(), which is given every input.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "restride/error.hpp"

namespace restride::test {

void fuzz(std::string_view input);

inline void require(bool holds, std::string_view what) {
  if (holds) return;
  std::fprintf(stderr, "Wrong: %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

// A message goes to a terminal or a log, where an input's control characters could do harm.
inline void check_message(std::string_view message) {
  const auto is_control = [](unsigned char c) { return c < ' ' || c == 0x7f; };
  require(!message.empty() && std::none_of(message.begin(), message.end(), is_control), message);
}

// The result of `work`, or nothing if it throws an Error. Any other exception is a fault.
template <class Work>
auto unless_refused(const Work& work) -> std::optional<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    check_message(error.what());
    return std::nullopt;
  }
}

// Removes the first line from the text, and returns it without its end.
inline std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

// Bytes in a block of their own size, so that the sanitizer sees a read past either end.
class ExactBytes {
 public:
  explicit ExactBytes(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}
  operator std::string_view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<char> bytes_;
};

}  // namespace restride::test

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  restride::test::fuzz({data, size});
  return 0;
}
