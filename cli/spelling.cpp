#include "spelling.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "console.hpp"

namespace restride::cli {
namespace {

std::string with_hyphens(std::string_view name) {
  std::string word(name);
  std::replace(word.begin(), word.end(), '_', '-');
  return word;
}

// How messages name a parameter.
std::string shown_name(const Parameter& parameter) {
  const std::string flag = flag_of(parameter);
  return flag.empty() ? std::string(parameter.name) : flag;
}

const Parameter& parameter_of(const Op& op, const std::string& flag) {
  for (const Parameter& parameter : own_parameters(op)) {
    if (flag_of(parameter) == flag) return parameter;
  }
  throw UsageError(text("{} takes no {}", command_name(op), flag));
}

void give(Operation& operation, const Parameter& parameter, const std::string& word) {
  as_usage(shown_name(parameter), [&] { operation.give(parameter, word); });
}

}  // namespace

std::vector<const Op*> command_ops() {
  std::vector<const Op*> ops = all_ops();
  ops.insert(ops.end(), {&kRename, &kDrop});
  return ops;
}

std::string command_name(const Op& op) { return with_hyphens(op.name); }

std::string flag_of(const Parameter& parameter) {
  if (parameter.type == Type::Pattern || parameter.type == Type::AxisSizes) return {};
  // In every command, --shape is the input's.
  if (parameter.name == "shape" || parameter.name == "new_shape") return "--to";
  return "--" + with_hyphens(parameter.name);
}

std::string value_name(const Parameter& parameter) {
  switch (parameter.type) {
    case Type::Integer:
      return "N";
    case Type::Block:
    case Type::Integers:
    case Type::OneOrMore:
      return "N,...";
    case Type::Name:
      return "NAME";
    case Type::AxisSizes:
      return "NAME=N";
    case Type::BlockMargins:
    case Type::AxisMargins:
      return "N,N,...";
    case Type::Element:
      return "X";
    case Type::Tensor:
      return parameter.name == "indices" ? "N,...|FILE" : "X|FILE";
    case Type::Pattern:
      break;
  }
  return "TEXT";
}

bool is_pattern(const std::string& word) { return word.find("->") != std::string::npos; }

void finish_operation(Operation& operation, std::span<const std::string> words) {
  auto word = words.begin();
  for (const Parameter& parameter : own_parameters(operation.op())) {
    if (parameter.type == Type::Pattern && word != words.end()) give(operation, parameter, *word++);
    while (parameter.type == Type::AxisSizes && word != words.end()) {
      give(operation, parameter, *word++);
    }
  }
  if (word != words.end()) {
    throw UsageError(
        text("{} takes only flags, not {}", command_name(operation.op()), quote(*word)));
  }
  if (const Parameter* missing = operation.missing()) {
    throw UsageError(shown_name(*missing) + " is required");
  }
}

const Op& take_op(std::span<const std::string>& words) {
  if (words.empty()) throw UsageError("give an op and its arguments, or a pattern");
  const std::string& first = words[0];
  if (first.find_first_not_of("abcdefghijklmnopqrstuvwxyz_-") != std::string::npos) {
    return find_op("rearrange");
  }
  words = words.subspan(1);
  for (const Op* op : all_ops()) {
    if (command_name(*op) == with_hyphens(first)) return *op;
  }
  throw UsageError(text("{} is neither an op nor a pattern", quote(first)));
}

Operation read_operation(std::span<const std::string> words, const FlagValues& flags) {
  Operation operation(take_op(words));
  for (const auto& [flag, value] : flags)
    give(operation, parameter_of(operation.op(), flag), value);
  finish_operation(operation, words);
  return operation;
}

}  // namespace restride::cli
