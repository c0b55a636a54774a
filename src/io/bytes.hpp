// What the readers of all formats share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace restride::io {

uint64_t read_little_endian(std::string_view bytes);
std::string little_endian(uint64_t value, int byte_count);

// A whole text as a decimal number, if it is one and fits.
std::optional<int64_t> parse_integer(std::string_view digits);

// Throws if a file starts like something that is often mistaken for a tensor file.
void refuse_foreign_file(std::string_view start);

}  // namespace restride::io
