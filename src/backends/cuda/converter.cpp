#include "backends/cuda/converter.hpp"

#include "backends/cuda/nest.hpp"

namespace restride::cuda {
namespace {

int number_bytes(const Conversion& conversion) {
  return static_cast<int>(arithmetic_type(conversion.from, conversion.to).size);
}

// The part of an operand that the box uses, in bytes from its index 0.
struct Used {
  int64_t begin = 0;
  int64_t bytes = 0;
  int64_t first = 0;  // That of the box's first element.
};

Used part_used(const BoxCopy& box, const Operand& operand) {
  const Conversion& conversion = box.plan.conversion.value();
  const int64_t size = number_bytes(conversion);
  if (!operand.is_indexed) return {0, size, 0};
  const auto [begin, end] = scales_used(box.plan);
  return {begin * size, (end - begin) * size, conversion.first_index * size};
}

}  // namespace

Converter Converter::of(const BoxCopy& box, const PassArgs& args, Arena& arena) {
  const Conversion& conversion = box.plan.conversion.value();
  Converter converter;
  converter.from = SourceTypes::index_of(conversion.from);
  converter.to = ResultTypes::index_of(conversion.to);
  converter.formula = box.scaling.formula;
  const int size = number_bytes(conversion);
  for (int which = 0; which < 2 && converter.formula != Formula::Cast; ++which) {
    const restride::Operand& given = box.scaling.operands[which];
    const Used used = part_used(box, given);
    const std::byte* numbers = args.operand_of(box, which).pointer();
    Operand& operand = converter.operands[which];
    operand.step = given.is_indexed ? size : 0;
    if (given.source >= 0) {
      operand.tensor = numbers + used.first;
      converter.has_aligned_operands &= alignment_of(numbers) >= size;
    } else {
      operand.offset =
          arena.add(numbers + used.begin, used.bytes) + static_cast<int>(used.first - used.begin);
    }
  }
  return converter;
}

int64_t operand_bytes(const BoxCopy& box) {
  if (!box.plan.conversion || box.scaling.formula == Formula::Cast) return 0;
  int64_t bytes = 0;
  for (const Operand& operand : box.scaling.operands) {
    if (operand.source < 0) bytes += round_up(part_used(box, operand).bytes, 8);
  }
  return bytes;
}

bool needs_doubles(const BoxCopy& box) {
  if (!box.plan.conversion) return false;
  const DType from = box.plan.conversion->from;
  const DType to = box.plan.conversion->to;
  if (box.scaling.formula != Formula::Cast) return arithmetic_type(from, to) == float64;
  return from.size == 8 || to.size == 8 || !goes_through_float32(from, to, Formula::Cast);
}

}  // namespace restride::cuda
