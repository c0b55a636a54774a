#include "options.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

namespace restride::c {
namespace {

// Later versions will give these a meaning, so no caller may leave them unset.
void check_reserved(const restride_options& options) {
  for (const void* slot : options.reserved) {
    if (slot != nullptr) fail("options->reserved is not NULL; start from all zeros");
  }
}

// A restride_convert whose pointers have been checked.
struct GivenConvert {
  explicit GivenConvert(const restride_convert& given)
      : dtype(to_dtype(given.dtype)),
        scale(to_span(given.scale, given.scale_count, "scale")),
        bias(to_span(given.bias, given.bias_count, "bias")) {
    if (scale.size() > 1 || bias.size() > 1) axis = given.axis;
  }

  DType dtype;
  std::span<const float> scale;
  std::span<const float> bias;
  std::optional<int64_t> axis;
};

}  // namespace

PlanOptions plan_options(DlTensors outs, const restride_options* options) {
  PlanOptions result;
  if (outs.first != nullptr && outs.count) result.outs = outs.as(to_spec);
  if (outs.first != nullptr && !outs.count) result.out = to_spec(*outs.first, outs.name);
  if (options == nullptr) return result;
  check_reserved(*options);
  if (options->convert == nullptr) return result;
  const auto [dtype, scale, bias, axis] = GivenConvert(*options->convert);
  result.convert = {dtype, {scale.begin(), scale.end()}, {bias.begin(), bias.end()}, axis};
  return result;
}

void add_convert_to(PlanKey& key, const restride_options* options) {
  if (convert_in(options) == nullptr) return;
  const auto [dtype, scale, bias, axis] = GivenConvert(*options->convert);
  key.add(dtype.kind, dtype.size, axis.value_or(0));
  key.add_list(scale);
  key.add_list(bias);
}

bool is_among(const restride_convert& convert, std::span<const Convert> converts) {
  const GivenConvert given(convert);
  const auto same = [](std::span<const float> a, std::span<const float> b) {
    return a.size() == b.size() &&
           (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0);
  };
  return std::any_of(converts.begin(), converts.end(), [&](const Convert& other) {
    return given.dtype == other.dtype && given.axis == other.axis &&
           same(given.scale, other.scale) && same(given.bias, other.bias);
  });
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

restride_status restride_normalize(const double* mean, const double* deviation, int64_t count,
                                   float* scale, float* bias) {
  using namespace restride::c;
  return guarded([&] {
    const std::span means = to_span(mean, count, "mean");
    const std::span deviations = to_span(deviation, count, "deviation");
    const auto convert = restride::Convert::normalize(
        restride::float32, {means.begin(), means.end()}, {deviations.begin(), deviations.end()});
    required(scale, "scale");
    std::copy_n(convert.double_bias.begin(), count, &required(bias, "bias"));
    std::copy_n(convert.double_scale.begin(), count, scale);
  });
}
