#include "console.hpp"

#include <cstdio>

#include "io/descriptor.hpp"

namespace restride::cli {

void print(std::string_view lines) {
  if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size() ||
      std::fflush(stdout) != 0) {
    io::fail_to("write", "standard output");
  }
}

void note(std::string_view message) {
  std::fprintf(stderr, "restride: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace restride::cli
