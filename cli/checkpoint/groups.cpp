#include "checkpoint/groups.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "io/bytes.hpp"

namespace restride::cli {
namespace {

std::vector<Group> matches_of(const NamePattern& pattern, const Transform& line,
                              const Model& model) {
  std::vector<Group> matches;
  const bool is_narrowed = !line.choice.first_flag().empty();
  for (NamedTensor* tensor :
       is_narrowed ? model.chosen_by(line) : model.starting_with(pattern.prefix())) {
    if (std::optional<Fields> fields = pattern.match(tensor->name)) {
      matches.push_back({{tensor}, std::move(*fields)});
    }
  }
  return matches;
}

void leave_out_companions(std::vector<Group>& matches) {
  std::unordered_set<const NamedTensor*> weights;
  for (const Group& match : matches) {
    if (!match.members[0]->companions.empty()) weights.insert(match.members[0]);
  }
  std::erase_if(matches, [&](const Group& match) {
    const NamedTensor& tensor = *match.members[0];
    if (tensor.weight == nullptr || weights.contains(tensor.weight))
      return tensor.weight != nullptr;
    fail("{}: it follows its weight, so name that", tensor.describe());
  });
}

int64_t number_in(const Group& match, std::string_view counter) {
  const std::string_view digits = match.fields.at(counter);
  const std::optional<int64_t> number = io::parse_integer(digits);
  if (number && digits[0] != '-') return *number;
  fail("tensor {}: {{{}}} counts the parts, but is {}; --except leaves a tensor out",
       quote(match.members[0]->name), counter, quote(digits));
}

using Numbered = std::map<int64_t, NamedTensor*>;

Group whole_group(const Transform& line, std::string_view counter, const Fields& fields,
                  const Numbered& found) {
  Group group{{}, fields};
  for (const auto& [number, tensor] : found) {
    if (number != std::ssize(group.members)) break;
    group.members.push_back(tensor);
  }
  const size_t count = group.members.size();
  if (count == (counter.empty() ? line.from.size() : found.size())) return group;
  const std::string missing =
      names_of_results(line.from, fields, std::max(count + 1, line.from.size()))[count];
  fail("tensor {} is to be joined with {}, which is missing", quote(found.rbegin()->second->name),
       quote(missing));
}

}  // namespace

std::vector<Group> find_matches(const Transform& line, const Model& model) {
  return matches_of(line.from[0], line, model);
}

std::vector<Group> find_groups(const Transform& line, const Model& model) {
  const bool joins = line.operation.op().takes == Takes::List;
  const std::string_view counter = joins ? counter_of(line.from, line.into[0].field_names()) : "";
  std::map<Fields, Numbered> found;
  for (size_t i = 0; i < line.from.size(); ++i) {
    std::vector<Group> matches = matches_of(line.from[i], line, model);
    leave_out_companions(matches);
    if (!joins) return matches;
    for (Group& match : matches) {
      const int64_t number = counter.empty() ? static_cast<int64_t>(i) : number_in(match, counter);
      match.fields.erase(counter);
      const auto [other, is_new] = found[match.fields].emplace(number, match.members[0]);
      if (is_new) continue;
      fail("tensors {} and {} are both part {}", quote(other->second->name),
           quote(match.members[0]->name), number);
    }
  }
  std::vector<Group> groups;
  groups.reserve(found.size());
  for (const auto& [fields, members] : found)
    groups.push_back(whole_group(line, counter, fields, members));
  return groups;
}

}  // namespace restride::cli
