#include "operation.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "files.hpp"
#include "io/bytes.hpp"
#include "io/npy.hpp"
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

bool names_file(const std::string& word) { return io::lower_case(word).ends_with(".npy"); }

bool is_indices(const Parameter& parameter) { return parameter.name == "indices"; }

// As in NumPy, a bare number takes the axis away.
Tensor parse_indices(const std::string& word) {
  const std::vector<int64_t> numbers = parse_wholes(word);
  Tensor indices = Tensor::empty(int64, io::parse_integer(word) ? Dims{} : Dims{numbers.size()});
  std::copy(numbers.begin(), numbers.end(), indices.data<int64_t>());
  return indices;
}

Tensor read_indices(io::InputFile& input) {
  const std::string_view bytes = input.map();
  return in_file(input, [&] { return io::read_npy(bytes).tensor; });
}

// A file and indices are put in later.
TensorArgument parse_tensor(const Parameter& parameter, const std::string& word) {
  if (names_file(word)) return {};
  if (is_indices(parameter)) {
    parse_wholes(word);
    return {};
  }
  const std::vector<double> numbers = parse_reals(word);
  if (numbers.size() > 1) fail("it takes one number, or a .npy file with more");
  return {.number = numbers[0]};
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
    case Type::Tensor:
      return parse_tensor(parameter, only_word(words));
    case Type::Name:
    case Type::Pattern:
      break;
  }
  if (parameter.check_name != nullptr) parameter.check_name(only_word(words));
  return std::string_view(only_word(words));
}

Value unchanged(Values inputs, Arguments /*none*/) { return inputs[0]; }

}  // namespace

constinit const Op kRename{.name = "rename",
                           .summary = "Give a checkpoint's tensors new names",
                           .slots = {},
                           .call = "",
                           .steps = unchanged};
constinit const Op kDrop{.name = "drop",
                         .summary = "Leave tensors out of a checkpoint",
                         .slots = {},
                         .call = "",
                         .steps = unchanged};

bool converts_by_itself(const Op& op) {
  return std::any_of(op.slots.begin(), op.slots.end(),
                     [](const Parameter& parameter) { return parameter.name == "dtype"; });
}

std::span<const Parameter> own_parameters(const Op& op) {
  return op.parameters().subspan(op.takes == Takes::Indices ? 1 : 0);
}

void Operation::give(const Parameter& parameter, std::string word) {
  std::vector<std::string>& words = words_.at(place_of(parameter));
  words.push_back(parameter.name == "dtype" ? to_string(parse_any_dtype(word)) : std::move(word));
  parse_argument(parameter, words);
}

std::string_view Operation::word_of(std::string_view parameter) const {
  for (size_t i = 0; i < words_.size(); ++i) {
    if (op_->slots[i].name == parameter && !words_[i].empty()) return words_[i].back();
  }
  return {};
}

bool Operation::needs(const Parameter& parameter) const {
  return !parameter.default_text && !(parameter.name == "scale" && needs_own_scales());
}

const Parameter* Operation::missing() const {
  for (const Parameter& parameter : own_parameters(*op_)) {
    if (needs(parameter) && words_[place_of(parameter)].empty()) return &parameter;
  }
  return nullptr;
}

const Operation::Files& Operation::files() const {
  static const Files kNone;
  if (files_) return *files_;
  std::shared_ptr<Files> files;
  for (const Parameter& parameter : own_parameters(*op_)) {
    if (parameter.type != Type::Tensor || words_[place_of(parameter)].empty()) continue;
    if (!files) files = std::make_shared<Files>();
    const std::string& word = words_[place_of(parameter)][0];
    if (is_indices(parameter)) {
      files->indices =
          names_file(word) ? read_indices(files->inputs.emplace_back(word)) : parse_indices(word);
    } else if (names_file(word)) {
      files->operands.emplace_back(files->inputs.emplace_back(word));
    }
  }
  files_ = files;
  return files ? *files : kNone;
}

std::vector<Argument> Operation::arguments() const {
  std::vector<Argument> all;
  int inputs = 1;
  for (const Parameter& parameter : own_parameters(*op_)) {
    const std::vector<std::string>& words = words_[place_of(parameter)];
    auto* tensor = std::get_if<TensorArgument>(&all.emplace_back(parse_argument(parameter, words)));
    if (tensor && is_indices(parameter)) {
      tensor->constant = &files().indices.value();
    } else if (tensor && names_file(words[0])) {
      tensor->input = inputs++;
    }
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

std::vector<Value> Operation::add_all_steps(Inputs<Value> inputs,
                                            const std::optional<Convert>& convert) const {
  if (op_->list_steps == nullptr) return {add_steps(inputs, convert)};
  const Value x = inputs.items[0];
  return add_list_call(*op_, convert ? x.convert(*convert) : x, arguments());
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
  for (const FileArray& operand : operation.operands()) {
    specs.emplace_back(operand.tensor.spec.dtype(), operand.tensor.spec.shape(), device);
  }
  return specs;
}

Plan Call::plan(const Device& device, std::string_view kernel) const {
  const std::vector<TensorSpec> specs = inputs(device);
  if (operation.is_sparse()) return operation.plan_sparse(specs[0], shapes[0], {.kernel = kernel});
  return operation.plan_dense({specs, is_list()}, {.kernel = kernel});
}

}  // namespace restride::cli
