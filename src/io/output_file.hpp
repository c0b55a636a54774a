#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "io/descriptor.hpp"
#include "io/mapping.hpp"
#include "io/temporary_path.hpp"

namespace restride::io {

// A file that appears whole or not at all: until commit(), an older one stays untouched.
// Open streams ("-", /dev/fd/N), pipes and devices cannot be replaced, and are written as they are.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);

  bool is_standard_output() const;

  // Reserves the space of the whole file, so that a full disk is an error here, and maps it.
  std::span<char> map(int64_t size);

  // Appends. For a file that is not mapped.
  void write(std::string_view bytes);

  void commit();

 private:
  void open_temporary(unsigned mode);
  void reserve(int64_t size);

  std::string name_;
  std::string target_;
  std::optional<int> stream_;  // The caller's descriptor.
  bool replaces_file_ = false;
  std::optional<TemporaryPath> temporary_;
  Descriptor file_;
  std::optional<Mapping> mapping_;
};

}  // namespace restride::io
