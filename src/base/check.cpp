// The one file of the library that compiles fmt itself.
#define FMT_HEADER_ONLY
#include "base/check.hpp"

#include <fmt/format.h>

namespace restride {
namespace {

// The length of the printable UTF-8 character at the start of `rest`, or 0 if there is none.
size_t printable_length(std::string_view rest) {
  const auto byte = [&](size_t i) { return i < rest.size() ? static_cast<uint8_t>(rest[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  // The second byte's range rules out control characters, overlong forms and surrogates.
  const int low = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

// Takes characters off the front of `rest` until what shows them has `limit` bytes.
std::string take_escaped(std::string_view& rest, size_t limit) {
  std::string shown;
  while (!rest.empty() && shown.size() < limit) {
    const size_t length = printable_length(rest);
    if (length > 0) {
      shown += rest.substr(0, length);
    } else {
      shown += text("\\x{:02x}", static_cast<uint8_t>(rest[0]));
    }
    rest.remove_prefix(length > 0 ? length : 1);
  }
  return shown;
}

}  // namespace

std::string format_arguments(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

std::string escape(std::string_view user_text) { return take_escaped(user_text, SIZE_MAX); }

std::string quote(std::string_view user_text) {
  constexpr size_t kMaxQuoted = 160;
  const std::string shown = take_escaped(user_text, kMaxQuoted);
  return text("'{}'{}", shown, user_text.empty() ? "" : " (shortened)");
}

}  // namespace restride
