// The one file that nvcc compiles, since it parses the standard headers anew for each architecture.
#include "backends/cuda/kernels.hpp"

#include "backends/cuda/boxes.cuh"
#include "backends/cuda/byte_matrix.cuh"
#include "backends/cuda/fill.cuh"
#include "backends/cuda/general.cuh"
#include "backends/cuda/interleave.cuh"
#include "backends/cuda/runs.cuh"
#include "backends/cuda/sparse.cuh"
#include "backends/cuda/tile.cuh"

namespace restride::cuda {
namespace {

template <class Number>
AnyConversion<Number> conversion_of(const BoxCopy& box, const PassArgs& args) {
  const Conversion& conversion = box.plan.conversion.value();
  const auto [begin, end] = scales_used(box.plan);
  AnyConversion<Number> result{};
  result.from = SourceTypes::index_of(conversion.from);
  result.to = ResultTypes::index_of(conversion.to);
  result.formula = box.scaling.formula;
  result.first_index = static_cast<int>(conversion.first_index - begin);
  for (int which = 0; which < 2 && result.formula != Formula::Cast; ++which) {
    const Operand& operand = box.scaling.operands[which];
    const std::byte* numbers =
        args.operand_of(box, which).pointer() + (operand.is_indexed ? begin * sizeof(Number) : 0);
    result.is_indexed[which] = operand.is_indexed;
    result.is_aligned[which] = low_bits(numbers) % sizeof(Number) == 0;
    if (operand.source >= 0) {
      result.tensors[which] = numbers;
    } else {
      memcpy(result.constants[which], numbers,
             (operand.is_indexed ? end - begin : 1) * sizeof(Number));
    }
  }
  return result;
}

bool is_in_float32(const Conversion& conversion, Formula formula) {
  return formula == Formula::Cast ? goes_through_float32(conversion.from, conversion.to, formula)
                                  : arithmetic_type(conversion.from, conversion.to) == float32;
}

}  // namespace

void launch_any_box(const BoxCopy& box, const PassArgs& args, const Queue& queue) {
  const CopyPlan& plan = box.plan;
  const Pointers pointers{args.src_of(box).pointer(), args.dst_of(box).pointer()};
  const IndexTable table{args.device_table.pointer() + plan.table_offset * 8, box.lookup};
  if (!plan.fill.empty()) return launch_fill(plan, pointers.dst, queue, table);
  if (!plan.conversion) return launch_words(plan, pointers, queue, table);
  if (is_in_float32(*plan.conversion, box.scaling.formula)) {
    return launch_elements(plan, conversion_of<float>(box, args), pointers, queue, table);
  }
  launch_elements(plan, conversion_of<double>(box, args), pointers, queue, table);
}

// Large arguments slow a launch.
void launch_put(std::span<const int64_t> entries, std::byte* to, const Queue& queue) {
  constexpr int kFew = 128;
  constexpr int kMany = 4000;
  (entries.size() <= kFew ? launch_entries<kFew> : launch_entries<kMany>)(entries, to, queue);
}

void launch_check(const std::byte* indices, int64_t count, int64_t axis_size, std::byte* first_bad,
                  const Queue& queue) {
  launch(check_entries<kIndexThreads>, {divide_up(count, kIndexThreads), kIndexThreads}, queue,
         indices, count, axis_size, first_bad);
}

std::span<const Kernel> kernel_table() {
  static constexpr Kernel kTable[] = {
      {"fill", "padding, with a constant of up to 1 KiB or of one repeated byte", prepare_fill},
      {"runs", "runs of 256 bytes or more, or of 128 if they are aligned", prepare_runs},
      {"interleave", "2 or 4 aligned rows into one", prepare_interleave<true>},
      {"deinterleave", "one aligned row into 2 or 4", prepare_interleave<false>},
      {"byte_matrix", "transposes of bytes with unaligned rows of 64 or more", prepare_byte_matrix},
      {"tile", "transposes, small permutations, short runs and conversions, but no zero stride",
       prepare_tile},
      {"general", "any copy or conversion", prepare_general},
      {"boxes", "the small boxes of a pass, many in one launch", prepare_boxes},
      {"sparse", "any sparse op", nullptr, prepare_sparse},
  };
  return kTable;
}

int oldest_architecture() { return kArchitectures[0] / 10; }

}  // namespace restride::cuda
