// What the generators of calls are written with.
#pragma once

#include <algorithm>

#include "restride/ops.hpp"
#include "restride/views.hpp"
#include "support/calls.hpp"
#include "support/placement.hpp"
#include "support/scalar_convert.hpp"

// Binds an op, and its twin in `plan`, to the same arguments. `input` is xs or xs[0].
#define RESTRIDE_BIND(name, input, ...)                                              \
  bound(                                                                             \
      #name, all_given(__VA_ARGS__),                                                 \
      [=](const auto& xs, const Options& o) { return name(input, __VA_ARGS__, o); }, \
      [=](const auto& xs, const PlanOptions& o) { return plan::name(input, __VA_ARGS__, o); })

#define RESTRIDE_BIND_VIEW(name, ...)  \
  bound(#name, all_given(__VA_ARGS__), \
        [=](const auto& xs, const Options&) { return name(xs[0], __VA_ARGS__); })

namespace restride::test {

using Maybe = std::optional<DenseCall>;

inline Given given(int64_t number) { return number; }
inline Given given(std::optional<int64_t> number) { return number ? Given(*number) : Given(); }
inline Given given(const Dims& numbers) { return numbers; }
inline Given given(const OptionalAxes& axes) { return axes.given ? Given(*axes.given) : Given(); }
inline Given given(const std::string& text) { return text; }
inline Given given(Layout layout) { return std::string(to_string(layout)); }
inline Given given(Order order) { return std::string(to_string(order)); }
inline Given given(PadMode mode) { return std::string(to_string(mode)); }
inline Given given(const Sizes& sizes) { return sizes; }
inline Given given(const Margins& margins) { return margins; }
inline Given given(const Scalar& value) { return Given(std::in_place_type<Scalar>, value); }

template <class... Values>
std::vector<Given> all_given(const Values&... values) {
  return {given(values)...};
}

inline Call bound(const char* name, std::vector<Given> arguments, decltype(Call::op) op,
                  decltype(Call::plan) plan = {}) {
  return {name, std::move(arguments), std::move(op), std::move(plan)};
}

// The input of a call that is being made up. If it is free, its shape changes to suit the call.
struct Draft {
  Random& random;
  DType dtype;
  Dims shape;
  bool is_free;

  int rank() const { return shape.size(); }

  // Whether the rank is `low` or more. A free input gets one up to `high`.
  bool has_rank(int low, int high) {
    if (is_free) shape = random_shape(random, random.between(low, high));
    return rank() >= low;
  }

  bool divides(int64_t axis, int64_t divisor) {
    if (is_free) shape[axis] *= divisor;
    return shape[axis] % divisor == 0;
  }

  int any_axis() { return static_cast<int>(random.between(0, rank() - 1)); }

  // From `fewest` to all of the axes, in any order.
  Dims some_axes(int fewest) {
    const Dims order = random.permutation(rank());
    return std::vector(order.begin(), order.begin() + random.between(fewest, rank()));
  }

  // Only these dtypes hold every number that the oracle can write.
  int64_t padding() {
    const bool has_numbers = std::count(oracle::kResults.begin(), oracle::kResults.end(), dtype);
    return has_numbers ? random.pick({0, 1, 77}) : 0;
  }

  // The same, or now and then a colour if the last axis has no margin.
  Scalar padding_or_colour(bool pads_last_axis) {
    if (pads_last_axis || rank() == 0 || shape[rank() - 1] > 8 || random.one_in(2))
      return padding();
    std::vector<double> colour(shape[rank() - 1]);
    for (double& number : colour) number = static_cast<double>(padding());
    return colour;
  }
};

// The axis, as often counted from the end as from the start.
inline int64_t either_way(Random& random, int64_t axis, int rank) {
  return random.one_in(2) ? axis : axis - rank;
}

// These are in operand_calls.cpp.
Maybe any_split(Draft& x);
Maybe any_unstack(Draft& x);
Maybe any_take(Draft& x);
Maybe any_quantize(Draft& x);
Maybe any_dequantize(Draft& x);

}  // namespace restride::test
