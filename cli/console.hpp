#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "restride/error.hpp"

namespace restride::cli {

// A mistake in the command line, which gives exit status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs `work`, which reads the value of an argument, and makes any Error a UsageError.
template <class Work>
void as_usage(const std::string& argument, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    throw UsageError(argument + ": " + error.what());
  }
}

// To standard output, at once. Throws if that fails, as it does on a closed pipe.
void print(std::string_view lines);

// One line to standard error, after the program's name.
void note(std::string_view message);

}  // namespace restride::cli
