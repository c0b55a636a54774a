#include "overflow.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/check.hpp"
#include "plan/simplify.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride::cli {
namespace {

using Kind = DType::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A part is converted and then searched while it is in the cache.
constexpr int64_t kPartElements = 64 << 10;

bool is_integer(DType dtype) { return dtype.kind == Kind::Int || dtype.kind == Kind::UInt; }
bool is_wide_float(DType dtype) { return dtype.kind == Kind::Float || dtype.kind == Kind::BFloat; }

// The numbers that round to one of a dtype's finite values. Ties go to the even neighbour, which
// lies outside at the top.
struct Range {
  double low;
  double high;

  bool holds(double number) const { return number >= low && number < high; }
  bool holds(Range other) const { return other.low >= low && other.high <= high; }
};

Range range_of(DType dtype) {
  const auto below = [](double limit) { return Range{std::nextafter(-limit, 0), limit}; };
  const double count = std::ldexp(1, static_cast<int>(8 * dtype.size));
  if (dtype.kind == Kind::Int) return {-count / 2 - 0.5, count / 2 - 0.5};
  if (dtype.kind == Kind::UInt) return {-0.5, count - 0.5};
  if (dtype == bool8) return {-0.5, 1.5};
  if (dtype == float8_e4m3fn) return below(464);
  if (dtype == float8_e5m2) return below(61440);
  if (dtype == float16) return below(65520);
  if (dtype == bfloat16) return below(0x1.ffp127);
  return below(dtype == float32 ? 0x1.ffffffp127 : kInfinity);
}

bool is_meant_to_clip(DType from, DType to, bool is_scaled, Saturates saturates) {
  return is_integer(to) && to.size <= 2 &&
         (is_scaled || (saturates == Saturates::ScaledOrFloats && !is_integer(from)));
}

// False if no value of the source's dtype could.
bool may_overflow(const Conversion& conversion) {
  const Range from = range_of(conversion.from);
  const Range to = range_of(conversion.to);
  if (!is_wide_float(conversion.to) && !is_integer(conversion.from)) return true;  // A NaN does.
  if (conversion.scale.empty()) return !to.holds(from);
  for (size_t i = 0; i < conversion.scale.size(); ++i) {
    // Twice the reach leaves room for any rounding.
    const double reach =
        2 * (from.high * std::abs(conversion.scale[i]) + std::abs(conversion.bias[i]));
    if (!to.holds(reach) || !to.holds(-reach)) return true;
  }
  return false;
}

[[noreturn]] void refuse_number(double number, bool is_scaled, DType dtype) {
  fail("the value {} does not fit {}{}", number, dtype, is_scaled ? " once it is scaled" : "");
}

// The copy's elements as another dtype, end to end in the order of its loops.
class Converted {
 public:
  Converted(CopyPlan copy, const Tensor& source, DType dtype, bool is_scaled)
      : elements_(Tensor::empty(dtype, {element_count(copy)})) {
    Conversion& conversion = copy.conversion.value();
    conversion.to = dtype;
    if (!is_scaled) {
      conversion.scale.clear();
      conversion.bias.clear();
      conversion.first_index = 0;
    }
    copy.dst_offset = 0;
    int64_t stride = dtype.size;
    for (auto loop = copy.loops.rbegin(); loop != copy.loops.rend(); ++loop) {
      loop->dst_stride = std::exchange(stride, stride * loop->extent);
      if (!is_scaled) loop->scale_stride = 0;
    }
    if (conversion.from == dtype && conversion.scale.empty()) copy.conversion.reset();
    simplify(copy);
    PreparedPass(Pass{{{std::move(copy), 0}}}, host(), {})
        .run({{&source, 1}, {}, elements_.address(), {}});
  }

  template <class T>
  std::span<const T> as() const {
    return {static_cast<const T*>(elements_.data()), static_cast<size_t>(elements_.shape()[0])};
  }

 private:
  Tensor elements_;
};

// The place of the first that is wrong. Mostly none is, so the first loop has no exit and
// vectorises.
template <class Count, class IsWrong>
std::optional<size_t> find_wrong(size_t size, const IsWrong& is_wrong) {
  Count any = 0;
  for (size_t i = 0; i < size; ++i) any = is_wrong(i) ? 1 : any;
  for (size_t i = 0; any != 0 && i < size; ++i) {
    if (is_wrong(i)) return i;
  }
  return std::nullopt;
}

// A float overflows to an infinity, whose exponent has all its bits set, as a NaN's has.
template <class Bits>
void check_floats(const CopyPlan& part, const Tensor& source, Bits exponent) {
  const Conversion& conversion = part.conversion.value();
  const Converted results(part, source, conversion.to, true);
  const std::span<const Bits> bits = results.as<Bits>();
  const auto is_special = [&](size_t i) { return (bits[i] & exponent) == exponent; };
  if (!find_wrong<Bits>(bits.size(), is_special)) return;
  const Converted originals(part, source, float64, false);
  const std::span<const double> numbers = originals.as<double>();
  for (size_t i = 0; i < bits.size(); ++i) {
    if (!is_special(i) || !std::isfinite(numbers[i])) continue;
    refuse_number(numbers[i], !conversion.scale.empty(), conversion.to);
  }
}

// Saturation leaves no trace in the result, so this looks at the numbers before they are narrowed.
void check_range(const CopyPlan& part, const Tensor& source) {
  const Conversion& conversion = part.conversion.value();
  const Converted wide(part, source, float64, true);
  const std::span<const double> numbers = wide.as<double>();
  const Range range = range_of(conversion.to);
  const auto is_outside = [&](size_t i) { return !range.holds(numbers[i]); };
  if (const std::optional<size_t> i = find_wrong<double>(numbers.size(), is_outside)) {
    refuse_number(Converted(part, source, float64, false).as<double>()[*i],
                  !conversion.scale.empty(), conversion.to);
  }
}

// The loops before `depth` have one step each.
void check_in_parts(const CopyPlan& copy, size_t depth, const Tensor& source) {
  const DType to = copy.conversion.value().to;
  if (element_count(copy) > kPartElements) {
    const int64_t extent = copy.loops[depth].extent;
    const int64_t steps = std::max<int64_t>(kPartElements / (element_count(copy) / extent), 1);
    for (int64_t first = 0; first < extent; first += steps) {
      CopyPlan part = copy;
      narrow(part, depth, first, std::min(steps, extent - first));
      check_in_parts(part, depth + 1, source);
    }
  } else if (!is_wide_float(to)) {
    check_range(copy, source);
  } else if (to.size == 2) {
    check_floats<uint16_t>(copy, source, to == float16 ? 0x7c00 : 0x7f80);
  } else if (to.size == 4) {
    check_floats<uint32_t>(copy, source, 0x7f80'0000);
  } else {
    check_floats<uint64_t>(copy, source, uint64_t{0x7ff} << 52);
  }
}

// Returns the lowest and the highest that come of these numbers, and those that are not finite.
std::vector<double> convert_margins(const std::vector<double>& numbers, DType from,
                                    const step::Convert& convert, Saturates saturates) {
  const auto at = [](const auto& list, size_t i, double absent) -> double {
    return list.empty() ? absent : list[std::min(i, list.size() - 1)];
  };
  const size_t count = std::max(convert.scale.size(), convert.bias.size());
  const Range range = range_of(convert.dtype);
  const bool clips = is_meant_to_clip(from, convert.dtype, count > 0, saturates);
  std::vector<double> results;
  Range reached{kInfinity, -kInfinity};
  for (const double number : numbers) {
    if (!std::isfinite(number) && is_wide_float(convert.dtype)) {
      results.push_back(number);
      continue;
    }
    for (size_t i = 0; i < std::max<size_t>(count, 1); ++i) {
      double result = number * at(convert.scale, i, 1) + at(convert.bias, i, 0);
      if (clips) result = std::clamp(result, range.low + 0.5, range.high - 0.5);
      if (!clips && !range.holds(result)) refuse_number(number, count > 0, convert.dtype);
      reached = {std::min(reached.low, result), std::max(reached.high, result)};
    }
  }
  if (reached.low <= reached.high) results.insert(results.end(), {reached.low, reached.high});
  return results;
}

}  // namespace

void check_overflow(const CopyPlan& copy, const Tensor& source, Saturates saturates) {
  const Conversion& conversion = copy.conversion.value();
  if (is_meant_to_clip(conversion.from, conversion.to, !conversion.scale.empty(), saturates) ||
      !may_overflow(conversion)) {
    return;
  }
  // In the source's order nothing is transposed, and what is repeated is seen once.
  CopyPlan in_order = copy;
  std::erase_if(in_order.loops,
                [](Loop loop) { return loop.src_stride == 0 && loop.scale_stride == 0; });
  for (Loop& loop : in_order.loops) {
    if (loop.src_stride < 0) reverse(loop, in_order);
  }
  std::sort(in_order.loops.begin(), in_order.loops.end(),
            [](Loop a, Loop b) { return a.src_stride > b.src_stride; });
  check_in_parts(in_order, 0, source);
}

void check_margins_overflow(const Chain& chain, Saturates saturates) {
  const Visitor as_double{[](const std::vector<std::byte>& /*opaque*/) { return 0.0; },
                          [](auto number) { return static_cast<double>(number); }};
  std::vector<double> numbers;
  for (const Node& node : chain.nodes()) {
    const auto* pad = std::get_if<step::Pad>(&node.step);
    if (pad && pad->mode == PadMode::Constant) numbers.push_back(std::visit(as_double, pad->value));
    if (const auto* convert = std::get_if<step::Convert>(&node.step)) {
      numbers =
          convert_margins(numbers, chain.nodes()[node.operands[0]].dtype, *convert, saturates);
    }
  }
}

}  // namespace restride::cli
