#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "io/descriptor.hpp"
#include "io/mapping.hpp"
#include "io/permissions.hpp"

namespace restride::io {

// A file to map or to stream. The path "-" is standard input.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  const std::string& path() const { return path_; }
  // For messages.
  const std::string& name() const { return name_; }

  const FileId& id() const { return id_; }
  const std::optional<Permissions>& permissions() const { return permissions_; }

  // Known for a regular file. Anything else, such as a pipe, can be neither mapped nor rewound.
  std::optional<int64_t> size() const { return size_; }

  // All the bytes, until release().
  std::string_view map();

  // For when its header has been read. Ends the mapping, closes the file if too many are open, and
  // returns where a byte of map() lies in it.
  FilePlace release(const void* mapped);

  // Returns how many bytes it read: 0 only at the end, where it also calls check_unchanged().
  size_t read(std::span<char> buffer);
  void rewind();

  // Throws if a regular file was cut, written to or replaced since it was opened. Nothing else
  // tells: a read just ends early, and the last page of a mapping shows zeros.
  void check_unchanged() const;

 private:
  std::string path_;
  std::string name_;
  Descriptor file_;
  std::optional<ClosedFile> closed_;
  FileId id_;
  std::optional<Permissions> permissions_;
  std::optional<int64_t> size_;
  int64_t start_ = 0;  // Standard input may begin in the middle of a file.
  std::pair<int64_t, int64_t> modified_;
  std::optional<Mapping> mapping_;
};

}  // namespace restride::io
