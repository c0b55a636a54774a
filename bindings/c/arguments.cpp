#include "arguments.hpp"

#include <stdexcept>
#include <vector>

#include "status.hpp"
#include "tensors.hpp"

namespace restride::c {
namespace {

std::vector<float> to_floats(const float* values, int64_t count, std::string_view name) {
  const std::span<const float> floats = to_span(values, count, name);
  return {floats.begin(), floats.end()};
}

NamedSizes to_sizes(std::span<const restride_size> sizes) {
  NamedSizes named;
  for (const auto& [name, size] : sizes) {
    named.push_back({&required(name, "the name of a size"), size});
  }
  return named;
}

MarginList to_margins(const int64_t* numbers, int pairs, std::string_view name) {
  if (pairs > kMaxRank) fail("{} has {} pairs, which exceeds the limit of 32 axes", name, pairs);
  to_span(numbers, pairs, name);
  MarginList margins;
  for (int i = 0; i < pairs; ++i) margins.push_back({numbers[2 * i], numbers[2 * i + 1]});
  return margins;
}

// One element of the output of an op on `x`.
Scalar to_scalar(const void* value, const DLTensor& x, const restride_options* options) {
  const bool converts = options != nullptr && options->convert != nullptr;
  const DLDataType dtype = converts ? options->convert->dtype : x.dtype;
  const auto* first = static_cast<const std::byte*>(value);
  return std::vector<std::byte>(first, first + bindings::from_dlpack(to_type(dtype)).size);
}

// Later versions will give these a meaning, so no caller may leave them unset.
void check_reserved(const restride_options& options) {
  for (const void* slot : options.reserved) {
    if (slot != nullptr) fail("options->reserved is not NULL; start from all zeros");
  }
}

std::optional<Convert> to_convert(const restride_options* options) {
  if (options == nullptr) return std::nullopt;
  check_reserved(*options);
  if (options->convert == nullptr) return std::nullopt;
  const restride_convert& given = *options->convert;
  Convert convert{bindings::from_dlpack(to_type(given.dtype)),
                  to_floats(given.scale, given.scale_count, "scale"),
                  to_floats(given.bias, given.bias_count, "bias")};
  if (given.scale_count > 1 || given.bias_count > 1) convert.axis = given.axis;
  return convert;
}

[[noreturn]] void fail_on_signature(const Op& op) {
  fail<std::logic_error>("restride.h and the op table disagree on the parameters of {}", op.name);
}

}  // namespace

template <class T>
bool OpCall::is_next() const {
  return !rest_.empty() && std::holds_alternative<T>(rest_.front());
}

template <class T>
T OpCall::next() {
  if (!is_next<T>()) fail_on_signature(op);
  return std::get<T>(std::exchange(rest_, rest_.subspan(1)).front());
}

OpCall::OpCall(std::string_view op_name, Words words, const restride_options* options)
    : op(find_op(op_name)), rest_(words.begin(), words.size()) {
  x = next<const DLTensor*>();
  if (is_next<int>()) count = next<int>();
  Argument* argument = arguments_.data();
  for (const Parameter& parameter : op.parameters()) *argument++ = read(parameter, options);
  if (!rest_.empty()) fail_on_signature(op);
}

Argument OpCall::read(const Parameter& parameter, const restride_options* options) {
  const std::string_view name = parameter.name;
  const auto unless_left_out = [&](const void* pointer, const auto& convert) -> Argument {
    if (pointer == nullptr && parameter.default_text) return default_argument(parameter);
    return convert();
  };
  switch (parameter.type) {
    case Type::Integer: {
      if (parameter.default_text != "") return Size(next<int64_t>());
      const auto* number = next<const int64_t*>();
      return unless_left_out(number, [&] { return Size(*number); });
    }
    case Type::Block:
    case Type::Integers:
    case Type::OneOrMore: {
      const auto* numbers = next<const int64_t*>();
      last_count_ = next<int>();
      return unless_left_out(numbers, [&] { return Shape(to_dims(numbers, last_count_, name)); });
    }
    case Type::Name:
    case Type::Pattern: {
      const auto* word = next<const char*>();
      return unless_left_out(word, [&] { return std::string_view(&required(word, name)); });
    }
    case Type::AxisSizes: {
      const auto* sizes = next<const restride_size*>();
      return to_sizes(to_span(sizes, next<int>(), name));
    }
    case Type::BlockMargins:
    case Type::AxisMargins: {
      const auto* numbers = next<const int64_t*>();
      if (parameter.type == Type::AxisMargins) last_count_ = next<int>();
      return unless_left_out(numbers, [&] { return to_margins(numbers, last_count_, name); });
    }
    case Type::Element: {
      const auto* value = next<const void*>();
      return unless_left_out(
          value, [&] { return to_argument(to_scalar(value, required(x, "x"), options)); });
    }
    case Type::Tensor:
      break;
  }
  fail_on_signature(op);
}

PlanOptions plan_options(const DLTensor* out, const restride_options* options) {
  PlanOptions result{.convert = to_convert(options)};
  if (out != nullptr) result.out = to_spec(out, "out");
  return result;
}

RunSettings::RunSettings(const restride_options* options) {
  if (options == nullptr) return;
  check_reserved(*options);
  options_.stream = options->stream;
  options_.check_indices = options->skip_index_check == 0;
  if (options->executor == nullptr) return;
  executor_ = *options->executor;
  if (executor_.run == nullptr || executor_.concurrency < 1) {
    fail("an executor needs a run function and a concurrency of 1 or more");
  }
  options_.executor = this;
}

}  // namespace restride::c
