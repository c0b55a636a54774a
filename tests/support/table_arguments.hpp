// A generated call's arguments as the op table takes them. This is only a header, because the rest
// of tests/support sees none of the library's private headers.
#pragma once

#include <vector>

#include "ops/call.hpp"
#include "support/calls.hpp"

namespace restride::test {

// Their text points into `given`.
inline std::vector<Argument> table_arguments(const std::vector<Given>& given) {
  const Visitor cases{[](std::monostate /*none*/) { return Argument(); },
                      [](const std::string& text) { return Argument(std::string_view(text)); },
                      [](GivenTensor x) {
                        return Argument(TensorArgument{x.input, x.number});
                      },
                      [](const auto& value) { return to_argument(value); }};
  std::vector<Argument> arguments;
  arguments.reserve(given.size());
  for (const Given& argument : given) arguments.push_back(std::visit(cases, argument));
  return arguments;
}

}  // namespace restride::test
