#pragma once

#include "request.hpp"

namespace restride::cli {

// Applies the op to the input file or files, and writes the output file.
void transform_file(const Request& request);

void explain(const Request& request);
void info(const Request& request);
void bench(const Request& request);

}  // namespace restride::cli
