#include "operation.hpp"

#include "base/check.hpp"
#include "plan/passes.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

constexpr int64_t kUsualEntries = 1'000'000;

using Words = std::span<const std::string>;

// Joins the lists that `parse` makes of each word.
template <class List, class Parse>
List parse_each(Words words, const Parse& parse) {
  List all;
  for (const std::string& word : words) all.append(parse(word));
  return all;
}

const std::string& only_word(Words words) {
  if (words.size() > 1) fail("it takes one value, not {}", words.size());
  return words[0];
}

Argument parse_argument(const Parameter& parameter, Words words) {
  if (words.empty()) return default_argument(parameter);
  switch (parameter.type) {
    case Type::Integer:
      return Size(parse_whole(only_word(words)));
    case Type::Block:
      return parse_each<Shape>(words, [&](auto& word) { return parse_block(word, parameter); });
    case Type::Integers:
    case Type::OneOrMore:
      return parse_each<Shape>(words, parse_dims);
    case Type::AxisSizes:
      return parse_each<NamedSizes>(words,
                                    [](auto& word) { return NamedSizes{parse_axis_size(word)}; });
    case Type::BlockMargins:
    case Type::AxisMargins:
      return parse_each<MarginList>(words, parse_margins);
    case Type::Element:
      return to_argument(parse_scalar(only_word(words)));
    case Type::Name:
    case Type::Tensor:
    case Type::Pattern:
      break;
  }
  if (parameter.check_name != nullptr) parameter.check_name(only_word(words));
  return std::string_view(only_word(words));
}

}  // namespace

std::span<const Parameter> own_parameters(const Op& op) {
  return op.parameters().subspan(op.takes == Takes::Indices ? 1 : 0);
}

void Operation::give(const Parameter& parameter, std::string word) {
  std::vector<std::string>& words = words_.at(place_of(parameter));
  words.push_back(std::move(word));
  parse_argument(parameter, words);
}

const Parameter* Operation::missing() const {
  for (const Parameter& parameter : own_parameters(*op_)) {
    if (!parameter.default_text && words_[place_of(parameter)].empty()) return &parameter;
  }
  return nullptr;
}

std::vector<Argument> Operation::arguments() const {
  std::vector<Argument> all;
  for (const Parameter& parameter : own_parameters(*op_)) {
    all.push_back(parse_argument(parameter, words_[place_of(parameter)]));
  }
  return all;
}

Plan Operation::plan_dense(Inputs<TensorSpec> inputs, const PlanOptions& options) const {
  return plan_op(*op_, inputs, arguments(), options);
}

Plan Operation::plan_sparse(const TensorSpec& indices, const Dims& shape,
                            const PlanOptions& options) const {
  std::vector<Argument> all = arguments();
  all.insert(all.begin(), to_argument(shape));
  return plan_op(*op_, indices, all, options);
}

Value Operation::add_steps(Inputs<Value> inputs, const std::optional<Convert>& convert) const {
  constexpr std::string_view kPrefix = "sparse_";
  const Op& dense = is_sparse() ? find_op(op_->name.substr(kPrefix.size())) : *op_;
  return add_call(dense, inputs, arguments(), convert);
}

bool Call::is_list() const {
  return operation.op().takes == Takes::List || shapes.size() != 1 || copies;
}

std::vector<TensorSpec> Call::inputs(const Device& device) const {
  if (operation.is_sparse()) {
    if (is_list()) fail("a sparse op takes one shape, not a list");
    return {{input_dtype(), {entries.value_or(kUsualEntries), shapes[0].size()}, device}};
  }
  if (entries) fail("{} is a dense op, and has no entries", operation.op().name);
  if (std::ssize(shapes) * copies.value_or(1) > kMaxInputs) {
    fail("the number of inputs exceeds the limit of {}", kMaxInputs);
  }
  std::vector<TensorSpec> specs;
  for (const Dims& shape : shapes) {
    specs.insert(specs.end(), copies.value_or(1), {input_dtype(), shape, device});
  }
  return specs;
}

Plan Call::plan(const Device& device, std::string_view kernel) const {
  const std::vector<TensorSpec> specs = inputs(device);
  if (operation.is_sparse()) return operation.plan_sparse(specs[0], shapes[0], {.kernel = kernel});
  return operation.plan_dense({specs, is_list()}, {.kernel = kernel});
}

}  // namespace restride::cli
