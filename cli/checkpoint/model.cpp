#include "checkpoint/model.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "io/safetensors_json.hpp"

namespace restride::cli {
namespace {

// Also those that cannot be converted: to pass over them would leave a job half done.
bool is_float_name(std::string_view dtype) { return dtype.starts_with('F') || dtype == "BF16"; }

// Some text that every name has that a glob matches. To look for it is quicker than fnmatch.
std::string_view longest_literal(std::string_view glob) {
  glob = glob.substr(0, glob.find_first_of("[\\"));
  std::string_view longest;
  while (!glob.empty()) {
    const std::string_view literal = glob.substr(0, glob.find_first_of("*?"));
    if (literal.size() > longest.size()) longest = literal;
    glob.remove_prefix(std::min(literal.size() + 1, glob.size()));
  }
  return longest;
}

}  // namespace

std::string NamedTensor::describe() const {
  std::string words = "tensor " + quote(name);
  if (weight != nullptr) words += ", which belongs to the quantised weight " + quote(weight->name);
  if (!companions.empty())
    words += ", which is quantised with the scale " + quote(companions[0]->name);
  return words;
}

NamedTensor& Model::add(std::unique_ptr<NamedTensor> tensor) {
  const std::string& name = tensor->name;
  if (name == "__metadata__") fail("no tensor can be named '__metadata__'");
  if (std::any_of(name.begin(), name.end(), [](char c) { return (c & 0x80) != 0; })) {
    io::json_string(name);  // It must be UTF-8.
  }
  const auto [place, is_new] = tensors_.try_emplace(name);
  if (!is_new) fail("two tensors would be named {}", quote(name));
  return *(place->second = std::move(tensor));
}

std::unique_ptr<NamedTensor> Model::take_out(const NamedTensor& tensor) {
  return std::move(tensors_.extract(tensor.name).mapped());
}

std::vector<NamedTensor*> Model::starting_with(std::string_view prefix) const {
  std::vector<NamedTensor*> found;
  for (auto next = tensors_.lower_bound(prefix);
       next != tensors_.end() && (prefix.empty() || next->first.starts_with(prefix)); ++next) {
    found.push_back(next->second.get());
  }
  return found;
}

std::vector<NamedTensor*> Model::matching(const std::string& word) const {
  if (const auto exact = tensors_.find(word); exact != tensors_.end()) return {exact->second.get()};
  std::vector<NamedTensor*> found = starting_with(word.substr(0, word.find_first_of("*?[\\")));
  std::erase_if(found, [&, literal = longest_literal(word)](const NamedTensor* tensor) {
    return tensor->name.find(literal) == std::string::npos ||
           ::fnmatch(word.c_str(), tensor->name.c_str(), 0) != 0;
  });
  return found;
}

std::vector<NamedTensor*> Model::chosen_by(const Transform& line) const {
  const TensorChoice& choice = line.choice;
  const auto matching_any = [&](std::string_view flag, const std::vector<std::string>& words) {
    std::vector<NamedTensor*> all;
    for (const std::string& word : words) {
      const std::vector<NamedTensor*> found = matching(word);
      if (found.empty() && !line.is_optional) {
        fail("{} {} matches no tensor; `restride info FILE` lists them", flag, quote(word));
      }
      all.insert(all.end(), found.begin(), found.end());
    }
    if (words.size() > 1) {
      std::sort(all.begin(), all.end(), [](auto* a, auto* b) { return a->name < b->name; });
      all.erase(std::unique(all.begin(), all.end()), all.end());
    }
    return all;
  };
  std::vector<NamedTensor*> chosen =
      choice.globs.empty() ? starting_with("") : matching_any("--tensor", choice.globs);
  std::vector<NamedTensor*> excepted = matching_any("--except", choice.excepted);
  std::sort(excepted.begin(), excepted.end(), std::less());
  std::erase_if(chosen, [&](NamedTensor* tensor) {
    const std::vector<int64_t>& ranks = choice.ranks;
    return (choice.only_floats && !is_float_name(tensor->content->dtype)) ||
           (!ranks.empty() &&
            std::count(ranks.begin(), ranks.end(), tensor->content->rank()) == 0) ||
           std::binary_search(excepted.begin(), excepted.end(), tensor, std::less());
  });
  return chosen;
}

}  // namespace restride::cli
