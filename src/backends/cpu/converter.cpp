#include "backends/cpu/converter.hpp"

#include <algorithm>
#include <numeric>

#include "backends/cpu/machine.hpp"
#include "base/arithmetic.hpp"
#include "base/numbers.hpp"

namespace restride::cpu {
namespace {

// For a processor that has none of our instruction sets.
void convert_without_vectors(const ConvertJob& job, const std::byte* src, std::byte* dst,
                             Scaling scaling) {
  for (int64_t row = 0; row < job.repeat.extent; ++row) {
    for (int64_t x = 0; x < job.count; ++x) {
      float value = load_as_float(job.from, src + row * job.repeat.src_stride + x * job.from.size);
      const int64_t at = job.period > 0 ? x % job.period : row * job.repeat.scale_stride;
      if (scaling.scale != nullptr) value = value * scaling.scale[at] + scaling.bias[at];
      store_float_as(job.to, value, dst + row * job.repeat.dst_stride + x * job.to.size);
    }
  }
}

// Repeats the indices until there are `count` of them.
void repeat_until(std::vector<int64_t>& indices, int64_t count) {
  const size_t period = indices.size();
  indices.resize(count);
  for (size_t i = period; i < indices.size(); ++i) indices[i] = indices[i - period];
}

}  // namespace

Converter::Converter(const Conversion& conversion, Loops loops)
    : conversion_(&conversion),
      loops_(std::move(loops)),
      job_{conversion.from, conversion.to, 1, 0, {}},
      routine_(convert_without_vectors) {
  if (const Simd* simd = machine().simd) {
    routine_ = simd->convert(conversion.from, conversion.to);
    if (routine_ == nullptr) {
      routine_ = simd->convert(conversion.from, float32);
      from_floats_ = simd->convert(float32, conversion.to);
    }
  }
  take_row();
  if (loops_.empty() || from_floats_ != nullptr) return;
  if (job_.period > 0 && loops_.back().scale_stride != 0) return;
  job_.repeat = loops_.back();
  loops_.pop_back();
}

// A row is as long as both sides are contiguous, unless one scale serves a whole step and more.
void Converter::take_row() {
  std::erase_if(loops_, [](const Loop& loop) { return loop.extent == 1; });
  for (Loop& loop : loops_) {
    if (loop.dst_stride > 0) continue;
    start_.src += (loop.extent - 1) * loop.src_stride;
    start_.dst += (loop.extent - 1) * loop.dst_stride;
    start_index_ += (loop.extent - 1) * loop.scale_stride;
    loop = {loop.extent, -loop.src_stride, -loop.dst_stride, -loop.scale_stride};
  }
  std::sort(loops_.begin(), loops_.end(),
            [](const Loop& a, const Loop& b) { return a.dst_stride > b.dst_stride; });
  for (; !loops_.empty(); loops_.pop_back()) {
    const Loop& loop = loops_.back();
    if (loop.src_stride != job_.count * job_.from.size) break;
    if (loop.dst_stride != job_.count * job_.to.size) break;
    if (loop.scale_stride != 0) {
      if (indices_.empty() && job_.count >= kConvertStep) break;
      extend_period(loop);
    }
    job_.count *= loop.extent;
  }
  job_.count = std::max(job_.count, kConvertStep);
  if (indices_.empty()) return;
  // A short period is repeated until it fills whole steps, so that their loads stay aligned.
  const int64_t period = std::ssize(indices_);
  job_.period = period < kConvertStep ? std::lcm(period, kConvertStep) : period;
  repeat_until(indices_, job_.period + kConvertStep);
}

void Converter::extend_period(const Loop& loop) {
  if (indices_.empty()) indices_ = {0};
  repeat_until(indices_, job_.count);
  extend_offsets(indices_, loop.extent, loop.scale_stride);
}

Scaling Converter::scaling_at(int64_t index, Workspace& workspace) const {
  const Conversion& conversion = *conversion_;
  if (conversion.scale.empty()) return {};
  if (indices_.empty()) return {&conversion.scale[index], &conversion.bias[index]};
  Scratch& scratch = *workspace.scratch;
  if (const std::pair wanted(this, index); std::exchange(workspace.laid_out, wanted) != wanted) {
    for (size_t i = 0; i < indices_.size(); ++i) {
      scratch.scales[i] = conversion.scale[index + indices_[i]];
      scratch.biases[i] = conversion.bias[index + indices_[i]];
    }
  }
  return {scratch.scales, scratch.biases};
}

void Converter::run_loops(size_t depth, const std::byte* src, std::byte* dst, int64_t index,
                          Workspace& workspace) const {
  if (depth < loops_.size()) {
    const Loop& loop = loops_[depth];
    for (int64_t i = 0; i < loop.extent; ++i) {
      run_loops(depth + 1, src + i * loop.src_stride, dst + i * loop.dst_stride,
                index + i * loop.scale_stride, workspace);
    }
  } else if (from_floats_ == nullptr) {
    routine_(job_, src, dst, scaling_at(index, workspace));
  } else {
    auto* floats = reinterpret_cast<std::byte*>(workspace.scratch->floats);
    routine_(job_, src, floats, scaling_at(index, workspace));
    from_floats_(job_, floats, dst, {});
  }
}

void Converter::run(const std::byte* src, std::byte* dst, int64_t first_index,
                    Workspace& workspace) const {
  run_loops(0, src + start_.src, dst + start_.dst, first_index + start_index_, workspace);
}

}  // namespace restride::cpu
