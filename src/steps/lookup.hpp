#pragma once

#include <cstdint>

namespace restride {

// How a box uses the table of indices that is filled at each run. An entry that is not negative
// moves the source on by so many times `pitch`.
struct Lookup {
  enum class Entries : uint8_t {
    None,     // The box does not look at the table.
    All,      // No entry is negative.
    Found,    // Where an entry is negative, the box writes nothing,
    Missing,  // and this one, a fill, writes only there.
  };
  Entries entries = Entries::None;
  int64_t pitch = 0;
  int64_t axis_size = 0;  // For a device that checks the indices itself.

  explicit operator bool() const { return entries != Entries::None; }
  bool writes_at(int64_t entry) const { return (entry < 0) == (entries == Entries::Missing); }
};

}  // namespace restride
