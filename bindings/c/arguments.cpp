#include "arguments.hpp"

#include <span>
#include <vector>

#include "status.hpp"
#include "tensors.hpp"

namespace restride::c {
namespace {

template <class T>
std::span<const T> to_span(const T* values, int64_t count, const char* name) {
  if (count < 0) fail("{} has a negative length, {}", name, count);
  if (count == 0) return {};
  return {&required(values, name), static_cast<size_t>(count)};
}

std::vector<float> to_floats(const float* values, int64_t count, const char* name) {
  const std::span<const float> floats = to_span(values, count, name);
  return {floats.begin(), floats.end()};
}

// Later versions will give these a meaning, so no caller may leave them unset.
void check_reserved(const restride_options& options) {
  for (const void* slot : options.reserved) {
    if (slot != nullptr) fail("options->reserved is not NULL; start from all zeros");
  }
}

}  // namespace

Dims to_dims(const int64_t* values, int count, const char* name) {
  return to_span(values, count, name);
}

std::string_view to_text(const char* value, const char* name) { return &required(value, name); }

Layout to_layout(const char* layout) { return parse_layout(to_text(layout, "layout")); }

Order to_order(const char* order) { return order == nullptr ? Order::DCR : parse_order(order); }

Sizes to_sizes(const restride_size* sizes, int count) {
  Sizes result;
  for (const restride_size& size : to_span(sizes, count, "sizes")) {
    result.push_back({std::string(to_text(size.name, "the name of a size")), size.size});
  }
  return result;
}

Margins to_margins(const int64_t* margins, int count) {
  Margins result;
  if (margins == nullptr || count > kMaxRank) return result;  // The block's own check will fail.
  for (ptrdiff_t i = 0; i < count; ++i) result.push_back({margins[2 * i], margins[2 * i + 1]});
  return result;
}

Scalar to_scalar(const void* value, const DLTensor* x, const restride_options* options) {
  if (value == nullptr) return {};
  const bool converts = options != nullptr && options->convert != nullptr;
  const DLDataType dtype = converts ? options->convert->dtype : required(x, "x").dtype;
  const auto* first = static_cast<const std::byte*>(value);
  return std::vector<std::byte>(first, first + bindings::from_dlpack(to_type(dtype)).size);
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
