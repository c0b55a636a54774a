#include "overflow.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "base/check.hpp"
#include "plan/loops.hpp"
#include "plan/simplify.hpp"
#include "steps/conversion.hpp"

namespace restride::cli {
namespace {

using Kind = DType::Kind;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// A part is converted and then searched while it is in the cache. 16 bits can count its elements.
constexpr int64_t kPartElements = 0xff00;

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
  return below(dtype == float32 || dtype == complex64 ? 0x1.ffffffp127 : kInfinity);
}

bool is_meant_to_clip(DType from, DType to, Formula formula, Saturates saturates) {
  if (formula == Formula::Quantize || formula == Formula::Divide) return true;
  return is_integer(to) && to.size <= 2 &&
         (formula != Formula::Cast ||
          (saturates == Saturates::ScaledOrFloats && !is_integer(from)));
}

bool is_scaled(const BoxCopy& copy) { return copy.scaling.formula != Formula::Cast; }

// False if no value of the source's dtype could.
bool may_overflow(const BoxCopy& copy) {
  const Conversion& conversion = copy.plan.conversion.value();
  const Range from = range_of(conversion.from);
  const Range to = range_of(conversion.to);
  if (!is_wide_float(conversion.to) && !is_integer(conversion.from)) return true;  // A NaN does.
  if (!is_scaled(copy)) return !to.holds(from);
  const auto& [scales, biases] = copy.scaling.constants->doubles;
  const bool subtracts_first = copy.scaling.formula == Formula::Dequantize;
  for (auto [i, end] = scales_used(copy.plan); i < end; ++i) {
    // Twice the reach leaves room for any rounding.
    const double scale = std::abs(scales[i]);
    const double bias = std::abs(biases[i]) * (subtracts_first ? scale : 1);
    const double reach = 2 * (from.high * scale + bias);
    if (!to.holds(reach) || !to.holds(-reach)) return true;
  }
  return false;
}

[[noreturn]] void refuse_number(double number, bool is_scaled, DType dtype) {
  fail("the value {} does not fit {}{}", number, dtype, is_scaled ? " once it is scaled" : "");
}

// The floats whose top bits have all of `exponent` set. With no exit, and no more than 32 bits to
// compare, the loop vectorises on every processor.
template <class Bits, class Top>
uint32_t count_exponents(std::span<const Bits> floats, Top exponent) {
  Top count = 0;
  for (const Bits bits : floats) {
    const auto top = static_cast<Top>(bits >> 8 * (sizeof(Bits) - sizeof(Top)));
    count += (top & exponent) == exponent ? 1 : 0;
  }
  return count;
}

// The copy's elements as another dtype, end to end in the order of its loops.
class Converted {
 public:
  Converted(BoxCopy box, const PassArgs& reads, DType dtype, bool keeps_scales)
      : elements_(Tensor::empty(dtype, {element_count(box.plan)})) {
    CopyPlan& copy = box.plan;
    copy.conversion.value().to = dtype;
    if (!keeps_scales) {
      box.scaling = {};
      for (Loop& loop : copy.loops) loop.scale_stride = 0;
    }
    copy.dst_offset = 0;
    lay_densely(copy.loops, &Loop::dst_stride, dtype.size);
    if (copy.conversion->from == dtype && !is_scaled(box)) copy.conversion.reset();
    simplify(copy);
    // A lookup leaves out the elements that it does not find.
    if (box.lookup) std::memset(elements_.data(), 0, size() * dtype.size);
    prepare_pass({{std::move(box)}}, host())
        ->run({reads.sources, std::array{elements_.address()}, {}, {}, reads.table});
  }

  size_t size() const { return elements_.shape()[0]; }

  template <class T>
  std::span<const T> as(size_t first = 0, size_t count = std::dynamic_extent) const {
    return std::span(static_cast<const T*>(elements_.data()), size()).subspan(first, count);
  }

  // The infinities and NaNs among these floats.
  uint32_t count_specials(size_t first = 0, size_t count = std::dynamic_extent) const {
    const DType dtype = elements_.dtype();
    if (dtype == float64) return count_exponents(as<uint64_t>(first, count), 0x7ff0'0000U);
    if (dtype == float32) return count_exponents(as<uint32_t>(first, count), 0x7f80'0000U);
    const uint16_t exponent = dtype == float16 ? 0x7c00 : 0x7f80;
    return count_exponents(as<uint16_t>(first, count), exponent);
  }

 private:
  Tensor elements_;
};

// A float overflows to an infinity, so there are then more of those than before.
void check_floats(const BoxCopy& part, const PassArgs& reads) {
  const Conversion& conversion = part.plan.conversion.value();
  const Converted results(part, reads, conversion.to, true);
  const uint32_t specials = results.count_specials();
  if (specials == 0) return;
  const Converted originals(part, reads, float64, false);
  if (specials == originals.count_specials()) return;
  for (size_t i = 0; i < originals.size(); ++i) {
    if (results.count_specials(i, 1) == originals.count_specials(i, 1)) continue;
    refuse_number(originals.as<double>()[i], is_scaled(part), conversion.to);
  }
}

// Saturation leaves no trace in the result, so this looks at the numbers before they are narrowed.
void check_range(const BoxCopy& part, const PassArgs& reads) {
  const Conversion& conversion = part.plan.conversion.value();
  const Converted wide(part, reads, float64, true);
  const std::span<const double> numbers = wide.as<double>();
  const auto fits = [range = range_of(conversion.to), has_nan = !is_integer(conversion.to)](
                        double x) { return range.holds(x) || (has_nan && std::isnan(x)); };
  double misfit = 0;  // A double, and no exit, so that the loop vectorises.
  for (const double number : numbers) misfit = fits(number) ? misfit : 1;
  if (misfit == 0) return;
  const size_t i = std::find_if_not(numbers.begin(), numbers.end(), fits) - numbers.begin();
  refuse_number(Converted(part, reads, float64, false).as<double>()[i], is_scaled(part),
                conversion.to);
}

// The loops before `depth` have one step each.
void check_in_parts(const BoxCopy& copy, size_t depth, const PassArgs& reads) {
  const int64_t count = element_count(copy.plan);
  if (count <= kPartElements) {
    const bool has_infinities = is_wide_float(copy.plan.conversion.value().to);
    return has_infinities ? check_floats(copy, reads) : check_range(copy, reads);
  }
  const int64_t extent = copy.plan.loops[depth].extent;
  const int64_t steps = std::max<int64_t>(kPartElements / (count / extent), 1);
  for (int64_t first = 0; first < extent; first += steps) {
    BoxCopy part = copy;
    narrow(part.plan, depth, first, std::min(steps, extent - first));
    check_in_parts(part, depth + 1, reads);
  }
}

double exact_result(double number, const step::Convert& convert, int64_t index) {
  const std::array numbers{number, scale_at(convert, index), bias_at(convert, index)};
  const auto bytes = [&](int i) { return reinterpret_cast<const std::byte*>(&numbers[i]); };
  convert_element(float64, float64, convert.formula, bytes(0), bytes(1), bytes(2),
                  reinterpret_cast<std::byte*>(&number));
  return number;
}

// Returns the lowest and the highest that come of these numbers, and those that are not finite.
Fills convert_fills(const Fills& numbers, DType from, const step::Convert& convert,
                    Saturates saturates) {
  // With scales that are tensors, the fills are written out first, and so are read by a copy.
  if (convert.takes_scale || convert.takes_bias) return {};
  const int64_t count = std::max(std::ssize(convert.scale), std::ssize(convert.bias));
  const Range range = range_of(convert.dtype);
  const bool clips = is_meant_to_clip(from, convert.dtype, convert.formula, saturates);
  Fills results;
  Range reached{kInfinity, -kInfinity};
  for (const double number : numbers) {
    if (is_wide_float(convert.dtype) ? !std::isfinite(number)
                                     : std::isnan(number) && !is_integer(convert.dtype)) {
      results.push_back(number);
      continue;
    }
    for (int64_t i = 0; i < std::max<int64_t>(count, 1); ++i) {
      double result = exact_result(number, convert, i);
      if (clips) result = std::clamp(result, range.low + 0.5, range.high - 0.5);
      if (!clips && !range.holds(result)) refuse_number(number, count > 0, convert.dtype);
      reached = {std::min(reached.low, result), std::max(reached.high, result)};
    }
  }
  if (reached.low <= reached.high) results.insert(results.end(), {reached.low, reached.high});
  return results;
}

std::optional<double> fill_of(const Step& step) {
  const Visitor as_double{[]<class T>(const std::vector<T>& /*opaque*/) { return 0.0; },
                          [](auto number) { return static_cast<double>(number); }};
  const auto* pad = std::get_if<step::Pad>(&step);
  if (pad && pad->mode == PadMode::Constant) return std::visit(as_double, pad->value);
  const auto* take = std::get_if<step::Take>(&step);
  return take && take->fill ? std::optional(std::visit(as_double, *take->fill)) : std::nullopt;
}

// Each number once, so that joins do not multiply them.
void add_fill(double number, Fills& fills) {
  const auto is_same = [&](double x) {
    return x == number || (std::isnan(x) && std::isnan(number));
  };
  if (std::none_of(fills.begin(), fills.end(), is_same)) fills.push_back(number);
}

}  // namespace

void check_overflow(const BoxCopy& copy, const PassArgs& reads, Saturates saturates) {
  const Conversion& conversion = copy.plan.conversion.value();
  if (is_meant_to_clip(conversion.from, conversion.to, copy.scaling.formula, saturates) ||
      !may_overflow(copy)) {
    return;
  }
  // In the source's order nothing is transposed, and what is repeated is seen once.
  CopyPlan in_order = copy.plan;
  std::erase_if(in_order.loops, [](Loop loop) {
    return loop.src_stride == 0 && loop.scale_stride == 0 && loop.table_stride == 0;
  });
  for (Loop& loop : in_order.loops) {
    if (loop.src_stride < 0) reverse(loop, in_order);
  }
  const auto step_of = [&](const Loop& loop) {
    return loop.table_stride != 0 ? std::abs(copy.lookup.pitch) : loop.src_stride;
  };
  std::sort(in_order.loops.begin(), in_order.loops.end(),
            [&](const Loop& a, const Loop& b) { return step_of(a) > step_of(b); });
  check_in_parts(with_plan(copy, in_order), 0, reads);
}

std::vector<Fills> check_fills_overflow(const Chain& chain, Saturates saturates,
                                        std::span<const Fills> inputs) {
  std::vector<Fills> of_nodes(chain.nodes().size());
  for (size_t id = 0; id < of_nodes.size(); ++id) {
    const Node& node = chain.nodes()[id];
    Fills& fills = of_nodes[id];
    const auto* input = std::get_if<step::Input>(&node.step);
    if (input && input->index < std::ssize(inputs)) fills = inputs[input->index];
    for (const int operand : node.operands) {
      for (const double number : of_nodes[operand]) add_fill(number, fills);
    }
    if (const std::optional<double> number = fill_of(node.step)) add_fill(*number, fills);
    if (const auto* convert = std::get_if<step::Convert>(&node.step)) {
      fills = convert_fills(fills, chain.nodes()[node.operands[0]].dtype, *convert, saturates);
    }
  }
  std::vector<Fills> results;
  for (const int id : chain.results()) results.push_back(of_nodes[id]);
  return results;
}

}  // namespace restride::cli
