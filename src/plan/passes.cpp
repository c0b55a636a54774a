#include "plan/passes.hpp"

#include <algorithm>
#include <numeric>

#include "geometry/shape.hpp"
#include "plan/loops.hpp"
#include "plan/pass_list.hpp"
#include "plan/simplify.hpp"
#include "steps/conversion.hpp"
#include "steps/mapping.hpp"
#include "steps/view.hpp"

namespace restride {
namespace {

constexpr std::string_view kReshapeCuts = "a reshape cuts across the axes before it";
constexpr std::string_view kGapsCut = "the gaps in out cut across the axes before a reshape";
constexpr std::string_view kManyBoxes = "the next step would leave too many boxes, or too thin";
constexpr std::string_view kManySteps = "too many steps would each go through all of its boxes";
constexpr std::string_view kSecondConversion = "its elements are converted a second time";
constexpr std::string_view kByteOrder = "its bytes are put in the machine's order";
constexpr std::string_view kUnevenAxis = "take needs an axis whose elements lie evenly spaced";
constexpr std::string_view kOperandForm = "a scale or a zero point needs another dtype or layout";
constexpr std::string_view kScaledPadding = "its padding is converted by scales that may change";

// Starting a box costs about as much as moving this many bytes once more.
constexpr int64_t kThinBoxBytes = 2048;
// So few boxes cost less than a temporary, however thin they are.
constexpr size_t kFewBoxes = 256;
// A step goes through every box of its operands. So that planning stays linear in a chain's length,
// the steps together may visit only so many boxes, and so many more for each step.
constexpr int64_t kFreeVisits = 1 << 20;
constexpr int64_t kVisitsPerStep = 16;

using Bytes = std::vector<std::byte>;

// The shape and the strides of a tensor, with the axes that continue each other merged.
std::pair<Extents, Extents> merged_axes(const TensorSpec& spec) {
  Extents shape;
  Extents strides;
  for (int axis = 0; axis < spec.rank(); ++axis) {
    const int64_t size = spec.shape()[axis];
    const int64_t stride = spec.byte_strides()[axis];
    if (size == 1) continue;
    if (shape.empty() || !continues(strides.back(), stride, size)) {
      shape.push_back(1);
      strides.push_back(0);
    }
    shape.back() *= size;
    strides.back() = stride;
  }
  return {shape, strides};
}

// Whether the boxes read runs of only a few pages, on average.
bool reads_short_runs(const Mapping& mapping, DType dtype) {
  constexpr int64_t kShortReadBytes = 16 << 10;
  int64_t runs = 0;
  for (const Box& box : mapping.boxes()) {
    SmallVector<Factor> factors = box.factors;
    std::sort(factors.begin(), factors.end(), [](const Factor& a, const Factor& b) {
      return std::abs(a.source_stride) < std::abs(b.source_stride);
    });
    int64_t run = float64.size;  // The source's own dtype may be wider.
    int64_t count = 1;
    for (const Factor& f : factors) {
      if (std::abs(f.source_stride) > run) count *= f.size;
      if (count == 1) run += (f.size - 1) * std::abs(f.source_stride);
    }
    runs += count;
  }
  return runs > byte_count(mapping.shape(), dtype) / kShortReadBytes;
}

// A scale or a bias that is a tensor.
struct PlacedOperand {
  Operand operand;
  Extents strides;  // In elements, for each axis.
};

// Follows the chain with one Mapping for each value. A reshape may cut boxes, so it is put off
// until a later step needs the new axes. A contiguous output never needs them.
class Composer {
 public:
  Composer(const Chain& chain, const NodeIds& results, std::span<const TensorSpec> inputs,
           PastLimit past_limit)
      : chain_(chain),
        results_(results),
        inputs_(inputs),
        past_limit_(past_limit),
        limit_(kMaxBoxesPerInput * inputs.size()),
        uses_(chain.use_counts(results, Chain::Operands::NoIndices)),
        visits_left_(kFreeVisits + kVisitsPerStep * uses_.size()),
        passes_(inputs) {}

  Passes compose(std::span<const TensorSpec> outputs) {
    mappings_.reserve(uses_.size());
    for (int id = 0; id < uses_.size(); ++id) {
      mappings_.push_back(uses_[id] > 0 ? map_node(chain_.nodes()[id]) : Mapping());
    }
    for (int i = 0; i < results_.size(); ++i) write_output(results_[i], outputs[i], i);
    return passes_.finish();
  }

 private:
  Mapping map_node(const Node& node) {
    const auto* taking = std::get_if<step::Take>(&node.step);
    if (taking != nullptr) table_size_ += node.shape[taking->axis];
    if (has_zero(node.shape)) return Mapping(node.shape);
    byte_count(node.shape, node.dtype);  // No offset within the result can then overflow.
    const std::span operands(node.operands.begin(), taking != nullptr ? 1 : node.operands.size());
    for (const int operand : operands) count_visits(operand);
    Mapping result = std::visit([&](const auto& step) { return map(step, node); }, node.step);
    for (const int operand : operands) {
      if (--uses_[operand] == 0) mappings_[operand].boxes() = std::vector<Box>();
    }
    return result;
  }

  void count_visits(int id) {
    const size_t count = mappings_[id].boxes().size();
    if (count <= kFewBoxes) return;
    visits_left_ -= static_cast<int64_t>(count);
    if (visits_left_ < 0)
      passes_.write_temporary(mappings_[id], chain_.nodes()[id].dtype, kManySteps);
  }

  Mapping map(const step::Input& input, const Node& node) const {
    return {input.index, node.shape, inputs_[input.index].byte_strides()};
  }

  Mapping map(const step::Reshape& /*reshape*/, const Node& node) { return take(node.operands[0]); }

  Mapping map(const step::Permute& permute, const Node& node) {
    Mapping mapping = take_in_shape(node.operands[0]);
    mapping.permute(permute.axes);
    return mapping;
  }

  Mapping map(const step::Broadcast& /*broadcast*/, const Node& node) {
    Mapping mapping = take_in_shape(node.operands[0]);
    mapping.broadcast(node.shape);
    return mapping;
  }

  Mapping map(const step::Slice& slice, const Node& node) {
    return cut_operand(node, [&](Mapping& mapping, size_t limit) {
      mapping.slice(slice.axis, range_of(slice, mapping.shape()[slice.axis]), slice.stride, limit);
    });
  }

  Mapping map(const step::Window& window, const Node& node) {
    return cut_operand(node, [&](Mapping& mapping, size_t limit) {
      mapping.window(window.axis, window.size.value(), window.stride.value(), limit);
    });
  }

  Mapping map(const step::Roll& roll, const Node& node) {
    return cut_operand(
        node, [&](Mapping& mapping, size_t) { mapping.roll(roll.axis, roll.shift.value()); });
  }

  // From the last axis to the first, so that the margins of the first are whole planes.
  Mapping map(const step::Pad& pad, const Node& node) {
    Mapping result = take_in_shape(node.operands[0]);
    const int constant = passes_.add_constant(pad.element);
    for (int axis = node.shape.size() - 1; axis >= 0; --axis) {
      const int64_t before = pad.margins[axis].before.value();
      const int64_t after = pad.margins[axis].after.value();
      if (before == 0 && after == 0) continue;
      result = cut(result, node.dtype, node, kManyBoxes, [&](Mapping& mapping, size_t) {
        if (pad.mode == PadMode::Constant) return mapping.pad_with(constant, axis, before, after);
        mapping.pad(pad.mode, axis, before, after);
      });
    }
    return result;
  }

  Mapping map(const step::Concatenate& join, const Node& node) {
    size_t count = 0;
    for (const int operand : node.operands) count += in_shape(operand).boxes().size();
    Extents none = node.shape;
    none[join.axis] = 0;
    Mapping result(none);
    for (const int operand : node.operands) {
      Mapping& part = mappings_[operand];
      if (count > limit_ && part.boxes().size() > 1)
        passes_.write_temporary(part, node.dtype, kManyBoxes);
      result.append(take(operand), join.axis);
    }
    return result;
  }

  Mapping map(const step::Take& taking, const Node& node) {
    Mapping& before = in_shape(node.operands[0]);
    if (!before.can_take(taking.axis)) passes_.write_temporary(before, node.dtype, kUnevenAxis);
    Mapping mapping = take(node.operands[0]);
    const int64_t count = node.shape[taking.axis];
    mapping.take(taking.axis, table_size_ - count, count,
                 taking.fill ? std::optional(passes_.add_constant(taking.element)) : std::nullopt);
    return mapping;
  }

  Mapping map(const step::Convert& convert, const Node& node) {
    const int id = node.operands[0];
    const bool has_operands = node.operands.size() > 1;
    DType from = chain_.nodes()[id].dtype;
    if (convert.axis >= 0 || has_operands) in_shape(id);
    Mapping before = unconverted(id, from);
    if (convert.formula == Formula::Cast && from == convert.dtype) return before;
    if (has_operands) return convert_by_operands(std::move(before), convert, node, from);
    const int64_t first =
        passes_.add_scales(convert, convert.axis < 0 ? 1 : node.shape[convert.axis]);
    const int number = passes_.add_conversion(convert);
    Extents strides(before.shape().size(), 0);
    if (convert.axis >= 0) strides[convert.axis] = 1;
    return cut(before, from, node, kManyBoxes, [&](Mapping& mapping, size_t limit) {
      std::vector<Box>& boxes = mapping.boxes();
      for (Box& box : std::exchange(boxes, {})) {
        if (box.is_constant) {
          convert_fill(std::move(box), convert, from, limit, boxes);
        } else {
          convert_box(boxes.emplace_back(std::move(box)), number, first, strides);
        }
      }
    });
  }

  // A value's mapping, with boxes that can still be converted. `dtype` becomes the one they read.
  Mapping unconverted(int id, DType& dtype) {
    Mapping& mapping = mappings_[id];
    const auto is_converted = [](const Box& box) { return box.conversion >= 0; };
    if (std::any_of(mapping.boxes().begin(), mapping.boxes().end(), is_converted)) {
      passes_.write_temporary(mapping, dtype, kSecondConversion);
    }
    Mapping result = take(id);
    if (const std::optional<DType> native = in_native_order(dtype)) {
      passes_.write_temporary(result, dtype = *native, kByteOrder);
      passes_.swap_bytes_of_temporary(dtype.size);
    }
    return result;
  }

  static void convert_box(Box& box, int conversion, int64_t first, const Extents& strides) {
    box.conversion = conversion;
    box.scale_offset =
        std::inner_product(box.origin.begin(), box.origin.end(), strides.begin(), first);
    for (Factor& f : box.factors) f.scale_stride = f.stride * strides[f.axis];
  }

  // The scale and the bias share one index, so where both have many numbers they must lie alike.
  Mapping convert_by_operands(Mapping mapping, const step::Convert& convert, const Node& node,
                              DType from) {
    const auto is_fill = [](const Box& box) { return box.is_constant; };
    if (std::any_of(mapping.boxes().begin(), mapping.boxes().end(), is_fill)) {
      passes_.write_temporary(mapping, from, kScaledPadding);
    }
    const DType type = arithmetic_type(from, convert.dtype);
    const PlacedOperand number{{-1, passes_.add_scales(convert, 1), false},
                               Extents(node.shape.size(), 0)};
    const auto place = [&](bool is_tensor, int id, bool repacks) {
      return is_tensor ? place_operand(id, type, repacks) : number;
    };
    PlacedOperand scale = place(convert.takes_scale, node.operands[1], false);
    PlacedOperand bias = place(convert.takes_bias, node.operands.back(), false);
    if (scale.operand.is_indexed && bias.operand.is_indexed && scale.strides != bias.strides) {
      scale = place(true, node.operands[1], true);
      bias = place(true, node.operands[2], true);
    }
    const int conversion = passes_.add_conversion(convert, {scale.operand, bias.operand});
    for (Box& box : mapping.boxes()) {
      convert_box(box, conversion, 0, scale.operand.is_indexed ? scale.strides : bias.strides);
    }
    return mapping;
  }

  // Reads a value where it lies if that is a strided array of this type, and else writes it as one.
  PlacedOperand place_operand(int id, DType type, bool repacks) {
    Mapping mapping = in_shape(id);
    if (repacks || chain_.nodes()[id].dtype != type || !is_array(mapping, type.size)) {
      ++uses_[id];  // It may be placed again.
      mapping = cast(id, type);
      --uses_[id];
      passes_.write_temporary(mapping, type, kOperandForm);
    }
    const Box& box = mapping.boxes()[0];
    PlacedOperand placed{{box.source, box.source_offset / type.size, !box.factors.empty()},
                         Extents(mapping.shape().size(), 0)};
    for (const Factor& f : box.factors) placed.strides[f.axis] = f.source_stride / type.size;
    return placed;
  }

  static bool is_array(const Mapping& mapping, int64_t element_bytes) {
    const Box& box = mapping.boxes()[0];
    const auto is_axis = [&](const Factor& f) {
      return f.size == mapping.shape()[f.axis] && f.source_stride % element_bytes == 0;
    };
    return mapping.boxes().size() == 1 && !box.is_constant && box.conversion < 0 && !box.lookup &&
           box.source_offset % element_bytes == 0 &&
           std::all_of(box.factors.begin(), box.factors.end(), is_axis);
  }

  Mapping cast(int id, DType to) {
    const Node& node = chain_.nodes()[id];
    if (node.dtype == to) return take(id);
    const step::Convert convert{to, Formula::Cast, {}, {}, -1};
    return map(convert, Node({id}, to, Extents(node.shape)));
  }

  // No kernel converts a fill, so its constant is converted here. The box is cut wherever the scale
  // and the bias make the result change.
  void convert_fill(Box box, const step::Convert& convert, DType from, size_t limit,
                    std::vector<Box>& pieces) {
    const Bytes element = passes_.constant(box.source);
    const auto converted_at = [&](int64_t i) {
      return convert_constant(convert, from, i, element);
    };
    if (convert.axis < 0) {
      box.source = passes_.add_constant(converted_at(0));
      return pieces.push_back(std::move(box));
    }
    const int64_t end = box.origin[convert.axis] + reach(box, convert.axis) + 1;
    for (int64_t begin = box.origin[convert.axis], next = 0; begin < end; begin = next) {
      box.source = passes_.add_constant(converted_at(begin));
      next = begin + 1;
      while (next < end && converted_at(next) == passes_.constant(box.source)) ++next;
      crop_box(box, convert.axis, begin, next, pieces);
      if (pieces.size() > limit) throw TooManyBoxes{};
    }
  }

  // A value's mapping, which is moved from if this is its last use.
  Mapping take(int id) { return uses_[id] > 1 ? mappings_[id] : std::move(mappings_[id]); }

  Mapping take_in_shape(int id) {
    in_shape(id);
    return take(id);
  }

  // A value's mapping, once any reshape that was put off has been made.
  Mapping& in_shape(int id) {
    const Node& node = chain_.nodes()[id];
    Mapping& mapping = mappings_[id];
    if (mapping.shape() == node.shape) return mapping;
    mapping = cut(mapping, node.dtype, node, kReshapeCuts, [&](Mapping& m, size_t limit) {
      const size_t count = m.boxes().size();
      m.reshape(node.shape, limit);
      if (past_limit_ == PastLimit::AddPassBetweenFiles && m.boxes().size() > 4 * count &&
          reads_short_runs(m, node.dtype)) {
        throw TooManyBoxes{};
      }
    });
    return mapping;
  }

  template <class Change>
  Mapping cut_operand(const Node& node, const Change& change) {
    const int id = node.operands[0];
    if (past_limit_ == PastLimit::Refuse) return cut_or_refuse(take_in_shape(id), change);
    return cut(in_shape(id), node.dtype, node, kManyBoxes, change);
  }

  // Makes a change that may cut boxes, on the way to the result of `node`.
  template <class Change>
  Mapping cut(Mapping& mapping, DType dtype, const Node& node, std::string_view reason,
              const Change& change) {
    if (past_limit_ == PastLimit::Refuse) return cut_or_refuse(std::move(mapping), change);
    return cut_or_add_pass(mapping, dtype, byte_count(node.shape, node.dtype), reason, change);
  }

  // The limit applies to copies and to fills separately.
  template <class Change>
  Mapping cut_or_refuse(Mapping mapping, const Change& change) const {
    try {
      change(mapping, 2 * limit_);
      const std::vector<Box>& boxes = mapping.boxes();
      const size_t fills =
          std::count_if(boxes.begin(), boxes.end(), [](const Box& b) { return b.is_constant; });
      if (fills > limit_ || boxes.size() - fills > limit_) throw TooManyBoxes{};
      return mapping;
    } catch (const TooManyBoxes&) {
      fail("the move is cut into more than the limit of {} boxes for each input",
           kMaxBoxesPerInput);
    }
  }

  // If the change leaves too many boxes, `mapping` is first written out, and so becomes one box.
  template <class Change>
  Mapping cut_or_add_pass(Mapping& mapping, DType dtype, int64_t result_bytes,
                          std::string_view reason, const Change& change) {
    const size_t count = mapping.boxes().size();
    // A slice's result may be tiny beside the temporary, and that of windows may be far larger.
    const int64_t bytes = std::max(result_bytes, byte_count(mapping.shape(), dtype));
    const auto thick = static_cast<size_t>(std::min<int64_t>(bytes / kThinBoxBytes, INT32_MAX));
    // Thin boxes may multiply only while there are few for each input.
    const size_t thin = std::clamp(4 * count, kFewBoxes, kFewBoxes * inputs_.size());
    const size_t limit = std::max(count, std::min(std::max(thick, thin), limit_));
    Mapping changed = mapping;
    try {
      change(changed, limit);
      if (changed.boxes().size() > limit) throw TooManyBoxes{};
    } catch (const TooManyBoxes&) {
      passes_.write_temporary(mapping, dtype, reason);
      changed = mapping;
      change(changed, SIZE_MAX);
    }
    return changed;
  }

  void write_output(int id, const TensorSpec& output, int number) {
    if (output.element_count() == 0) return;
    Mapping mapping = cast(id, output.dtype());
    if (output.is_contiguous()) {
      return passes_.write_output(mapping, contiguous_strides(mapping.shape(), output.dtype().size),
                                  number);
    }
    if (mapping.shape() == Extents(output.shape())) {
      return passes_.write_output(mapping, output.byte_strides(), number);
    }
    const auto merged = merged_axes(output);
    const Mapping reshaped =
        cut_or_add_pass(mapping, output.dtype(), output.byte_count(), kGapsCut,
                        [&](Mapping& m, size_t limit) { m.reshape(merged.first, limit); });
    passes_.write_output(reshaped, merged.second, number);
  }

  const Chain& chain_;
  const NodeIds& results_;
  std::span<const TensorSpec> inputs_;
  PastLimit past_limit_;
  size_t limit_;
  SmallVector<int> uses_;  // How often each value is still to be read.
  int64_t visits_left_;
  std::vector<Mapping> mappings_;
  int64_t table_size_ = 0;
  PassList passes_;
};

// Most single ops are a view of the input, read in order. On a small tensor, making a Mapping to
// find their one box would cost more than the move.
bool add_copy_of_view(const Chain& chain, int result, const TensorSpec& input,
                      const TensorSpec& output, Pass& pass) {
  if (!output.is_contiguous() || output.dtype() != input.dtype()) return false;
  const std::optional<View> view = find_view(chain, chain.before_last_reshapes(result), input);
  if (!view) return false;
  CopyPlan& plan = pass.copies.emplace_back().plan;
  plan.element_bytes = input.dtype().size;
  plan.src_offset = view->offset;
  plan.loops.resize(view->shape.size());
  for (int axis = 0; axis < view->shape.size(); ++axis)
    plan.loops[axis] = {view->shape[axis], view->byte_strides[axis]};
  lay_densely(plan.loops, &Loop::dst_stride, plan.element_bytes);
  simplify(plan);
  return true;
}

}  // namespace

std::vector<int> find_takes(const Chain& chain, const NodeIds& results) {
  std::vector<int> takes;
  const auto is_take = [](const Node& node) {
    return std::holds_alternative<step::Take>(node.step);
  };
  if (std::none_of(chain.nodes().begin(), chain.nodes().end(), is_take)) return takes;
  const SmallVector<int> uses = chain.use_counts(results, Chain::Operands::NoIndices);
  for (int id = 0; id < uses.size(); ++id) {
    if (uses[id] > 0 && is_take(chain.nodes()[id])) takes.push_back(id);
  }
  return takes;
}

Passes plan_passes(const Chain& chain, const NodeIds& results, std::span<const TensorSpec> inputs,
                   std::span<const TensorSpec> outputs, PastLimit past_limit) {
  const auto is_empty = [](const TensorSpec& spec) { return spec.element_count() == 0; };
  Passes passes;
  Pass& only = passes.emplace_back();
  if (std::all_of(outputs.begin(), outputs.end(), is_empty)) return passes;
  if (inputs.size() != 1 || outputs.size() != 1 ||
      !add_copy_of_view(chain, results[0], inputs[0], outputs[0], only))
    passes = Composer(chain, results, inputs, past_limit).compose(outputs);
  return passes;
}

}  // namespace restride
