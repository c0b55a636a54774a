#include "tensor_choice.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/check.hpp"

namespace restride::cli {
namespace {

bool matches(const char* glob, const std::string& name) {
  return ::fnmatch(glob, name.c_str(), 0) == 0;
}

// Also those that cannot be converted: to pass over them would leave a job half done.
bool is_float_name(std::string_view dtype) { return dtype.starts_with('F') || dtype == "BF16"; }

}  // namespace

std::string_view TensorChoice::first_flag() const {
  if (!globs.empty()) return "--tensor";
  if (!excepted.empty()) return "--except";
  if (!ranks.empty()) return "--rank";
  return only_floats ? "--floats" : "";
}

ChosenTensors::Words::Words(std::string_view flag, const std::vector<std::string>& words,
                            const Names& all) {
  for (const std::string& word : words) {
    const auto is_match = [&](std::string_view name) {
      return matches(word.c_str(), std::string(name));
    };
    if (all.contains(word)) {
      names.insert(word);
    } else if (std::any_of(all.begin(), all.end(), is_match)) {
      globs.push_back(word.c_str());
    } else {
      fail("{} {} matches no tensor; `restride info FILE` lists them", flag, quote(word));
    }
  }
}

bool ChosenTensors::Words::match(const std::string& name) const {
  return names.contains(name) ||
         std::any_of(globs.begin(), globs.end(), [&](auto* glob) { return matches(glob, name); });
}

ChosenTensors::ChosenTensors(const TensorChoice& choice, const Names& names)
    : choice_(choice),
      wanted_("--tensor", choice.globs, names),
      excepted_("--except", choice.excepted, names) {}

bool ChosenTensors::picks(const io::CheckpointEntry& entry) const {
  const Dims& ranks = choice_.ranks;
  return (!choice_.only_floats || is_float_name(entry.dtype)) &&
         (ranks.empty() || std::count(ranks.begin(), ranks.end(), std::ssize(entry.shape)) > 0) &&
         (choice_.globs.empty() || wanted_.match(entry.name)) && !excepted_.match(entry.name);
}

}  // namespace restride::cli
