// The flags that a command line and a line of steps share. CLI11 is slow to compile, so only the
// files that parse include this.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "transform.hpp"

namespace restride::cli {

using Word = const std::string&;

// An option or a positional argument. `take` gets each of its values, and may throw an Error.
CLI::Option* add(CLI::App& app, Word names, Word value_name, Word help,
                 std::function<void(Word)> take);
CLI::Option* may_repeat(CLI::Option* option);
CLI::Option* takes_the_rest(CLI::Option* option);

// The words that stand without a flag: a pattern and its sizes.
void add_pattern_words(CLI::App& app, const Op& op, std::vector<std::string>& words);

// All the flags that fill a Transform. They do not depend on the files.
void add_transform_flags(CLI::App& app, const Op& op, Transform& transform);

// Takes those words, and throws a UsageError unless the flags go together.
void finish_transform(Transform& transform, std::span<const std::string> words);

}  // namespace restride::cli
