#include "plan/pass_list.hpp"

#include <numeric>

#include "geometry/shape.hpp"
#include "plan/simplify.hpp"
#include "steps/conversion.hpp"

namespace restride {

int64_t byte_count(const Extents& shape, DType dtype) {
  int64_t bytes = dtype.size;
  for (const int64_t size : shape) bytes = checked_mul(bytes, size);
  return bytes;
}

int PassList::add_constant(std::vector<std::byte> element) {
  constants_.push_back(std::move(element));
  return static_cast<int>(constants_.size()) - 1;
}

int64_t PassList::add_scales(const step::Convert& convert, int64_t count) {
  if (convert.formula == Formula::Cast) return 0;
  if (!scales_) scales_ = std::make_shared<Constants>();
  for (int64_t i = 0; i < count; ++i) scales_->add(scale_at(convert, i), bias_at(convert, i));
  return scales_->size() - count;
}

int PassList::add_conversion(const step::Convert& convert, const std::array<Operand, 2>& operands) {
  const bool is_cast = convert.formula == Formula::Cast;
  conversions_.push_back({convert.dtype, {convert.formula, operands, is_cast ? nullptr : scales_}});
  return static_cast<int>(conversions_.size()) - 1;
}

void PassList::write_temporary(Mapping& mapping, DType dtype, std::string_view reason) {
  const Extents strides = contiguous_strides(mapping.shape(), dtype.size);
  const auto source = static_cast<int>(inputs_.size() + passes_.size());
  passes_.push_back({{}, byte_count(mapping.shape(), dtype), reason});
  add_copies(mapping, strides, 0, passes_.back());
  temporary_dtypes_.push_back(dtype);
  mapping = Mapping(source, mapping.shape(), strides);
}

void PassList::swap_bytes_of_temporary(int64_t size) {
  for (BoxCopy& box : passes_.back().copies) swap_bytes(box.plan, size);
}

void PassList::write_output(const Mapping& mapping, const Extents& byte_strides, int destination) {
  add_copies(mapping, byte_strides, destination, last_);
}

Passes PassList::finish() {
  passes_.push_back(std::move(last_));
  for (int reader = 1; reader < passes_.size(); ++reader) {
    for (const BoxCopy& box : passes_[reader].copies) {
      const auto& [scale, bias] = box.scaling.operands;
      for (const int source : {box.source, scale.source, bias.source}) {
        const auto temporary = source - std::ssize(inputs_);
        if (temporary >= 0) passes_[temporary].last_reader = reader;
      }
    }
  }
  return std::move(passes_);
}

void PassList::add_copies(const Mapping& mapping, const Extents& strides, int destination,
                          Pass& pass) const {
  if (pass.copies.empty()) pass.copies.reserve(mapping.boxes().size());
  for (const Box& box : mapping.boxes()) {
    pass.copies.emplace_back(copy_of(box, strides)).destination = destination;
  }
}

BoxCopy PassList::copy_of(const Box& box, const Extents& strides) const {
  BoxCopy copy{{}, box.is_constant ? -1 : box.source};
  CopyPlan& plan = copy.plan;
  if (box.is_constant) {
    plan.fill = constants_[box.source];
    plan.element_bytes = std::ssize(plan.fill);
  } else {
    const auto temporary = box.source - std::ssize(inputs_);
    const DType dtype = temporary < 0 ? inputs_[box.source].dtype() : temporary_dtypes_[temporary];
    plan.element_bytes = dtype.size;
    plan.src_offset = box.source_offset;
    if (box.conversion >= 0) {
      const auto& [to, scaling] = conversions_[box.conversion];
      plan.conversion = {dtype, to, {}, {}, box.scale_offset};
      copy.scaling = scaling;
    }
  }
  // A fill is the same at every entry that is found.
  if (!box.is_constant || box.lookup.entries != Lookup::Entries::All) copy.lookup = box.lookup;
  plan.table_offset = copy.lookup ? box.table_offset : 0;
  plan.dst_offset =
      std::inner_product(box.origin.begin(), box.origin.end(), strides.begin(), int64_t{0});
  plan.loops.resize(box.factors.size());
  for (int i = 0; i < box.factors.size(); ++i) {
    const Factor& f = box.factors[i];
    plan.loops[i] = {f.size, f.source_stride, f.stride * strides[f.axis], f.scale_stride,
                     copy.lookup ? f.table_stride : 0};
  }
  simplify(plan);
  return copy;
}

}  // namespace restride
