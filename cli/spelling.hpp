// How the ops of the table and their parameters are spelled on a command line.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "operation.hpp"

namespace restride::cli {

// Those of the table, and those that only checkpoints have.
std::vector<const Op*> command_ops();

// "depth-to-space"
std::string command_name(const Op& op);

// The flag that gives a parameter. It is empty for a pattern and its sizes, which have none.
std::string flag_of(const Parameter& parameter);

// What --help shows for its value: "N,..."
std::string value_name(const Parameter& parameter);

bool is_pattern(const std::string& word);

// Gives the words that stand without a flag: a pattern and its sizes. Throws a UsageError if they
// are wrong, or if a parameter is then still missing.
void finish_operation(Operation& operation, std::span<const std::string> words);

// Takes the op's name off the words. A pattern alone needs none.
const Op& take_op(std::span<const std::string>& words);

// The operation of explain and bench, from flags with their values and the other words. The first
// of those names the op. Throws a UsageError.
using FlagValues = std::vector<std::pair<std::string, std::string>>;
Operation read_operation(std::span<const std::string> words, const FlagValues& flags);

}  // namespace restride::cli
