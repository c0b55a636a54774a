#pragma once

#include <optional>
#include <string>

#include "io/file_mover.hpp"
#include "io/input_file.hpp"

namespace restride::cli {

// The array in a .npy file, whose elements stay there.
struct FileArray {
  // `meant` is what the file's opaque bytes are, if the user has said.
  explicit FileArray(io::InputFile& input, std::optional<DType> meant = {});

  std::string descriptor;
  io::StoredTensor tensor;
};

// Refuses elements that can be moved but not read as numbers.
void check_is_numeric(const io::InputFile& input, const std::string& descriptor, DType dtype);

}  // namespace restride::cli
