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
      float value = 0;
      convert_element(job.from, float32, Formula::Cast,
                      src + row * job.repeat.src_stride + x * job.from.size, nullptr, nullptr,
                      reinterpret_cast<std::byte*>(&value));
      const int64_t at = job.period > 0 ? x % job.period : row * job.repeat.scale_stride;
      if (scaling.scale != nullptr) value = value * scaling.scale[at] + scaling.bias[at];
      store_number(job.to, value, dst + row * job.repeat.dst_stride + x * job.to.size);
    }
  }
}

// Repeats the indices until there are `count` of them.
void repeat_until(std::vector<int64_t>& indices, int64_t count) {
  const size_t period = indices.size();
  indices.resize(count);
  for (size_t i = period; i < indices.size(); ++i) indices[i] = indices[i - period];
}

// A long row of one channel of the source's pixels.
ConvertRoutine take_channel(Loops& loops, ConvertJob& job) {
  const Loop row = loops.back();
  if (row.dst_stride != job.to.size || row.scale_stride != 0 || row.extent < kConvertStep)
    return {};
  const ConvertRoutine routine = machine().simd->from_pixels(job.to, row.src_stride);
  if (routine == nullptr) return {};
  job.pixel_bytes = static_cast<int32_t>(row.src_stride);
  job.count = row.extent;
  loops.pop_back();
  return routine;
}

// A few long rows of the source, which become the destination's pixels.
ConvertRoutine take_rows_of_pixels(Loops& loops, ConvertJob& job) {
  int64_t bytes = 1;
  for (auto loop = loops.rbegin(); loop != loops.rend() && loop->dst_stride == bytes; ++loop) {
    if (loop->src_stride == job.from.size && loop->scale_stride == 0 &&
        loop->extent >= kConvertStep) {
      const ConvertRoutine routine = machine().simd->to_pixels(job.from, bytes);
      if (routine == nullptr) return {};
      job.count = loop->extent;
      loops.erase(loop.base() - 1, loops.end());
      return routine;
    }
    if (loop->extent > std::ssize(job.rows) / bytes) return {};
    for (int64_t i = bytes; i < bytes * loop->extent; ++i) {
      const ConvertJob::Row before = job.rows[i - bytes];
      job.rows[i] = {before.src + loop->src_stride, before.scale + loop->scale_stride};
    }
    bytes *= loop->extent;
  }
  return {};
}

// Leaves the loops as they are, unless a routine with pixels on one side takes some.
ConvertRoutine take_pixels(Loops& loops, ConvertJob& job) {
  const Simd* simd = machine().simd;
  if (simd == nullptr || simd->from_pixels == nullptr || loops.empty()) return {};
  if (job.from == uint8) return take_channel(loops, job);
  return job.to == uint8 ? take_rows_of_pixels(loops, job) : nullptr;
}

}  // namespace

bool converts_pixels(const Conversion& conversion, Loops loops) {
  std::erase_if(loops, [](const Loop& loop) { return loop.extent == 1; });
  ConvertJob job{conversion.from, conversion.to, 1, 0, {}};
  return take_pixels(loops, job) != nullptr;
}

Converter::Converter(const Conversion& conversion, Loops loops)
    : conversion_(&conversion),
      loops_(std::move(loops)),
      job_{conversion.from, conversion.to, 1, 0, {}},
      routine_(convert_without_vectors) {
  std::erase_if(loops_, [](const Loop& loop) { return loop.extent == 1; });
  if (const ConvertRoutine routine = take_pixels(loops_, job_)) {
    routine_ = routine;
  } else {
    choose_routines();
    take_row();
  }
  if (loops_.empty() || from_floats_ != nullptr) return;
  if (job_.period > 0 && loops_.back().scale_stride != 0) return;
  job_.repeat = loops_.back();
  loops_.pop_back();
}

void Converter::choose_routines() {
  const Simd* simd = machine().simd;
  if (simd == nullptr) return;
  routine_ = simd->convert(job_.from, job_.to);
  if (routine_ != nullptr) return;
  routine_ = simd->convert(job_.from, float32);
  from_floats_ = simd->convert(float32, job_.to);
}

// A row is as long as both sides are contiguous, unless one scale serves a whole step and more.
void Converter::take_row() {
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
  // A short period is repeated until it fills many whole steps, so that their loads stay aligned.
  const int64_t period = std::ssize(indices_);
  const int64_t wanted = std::min(job_.count / 4, 8 * kConvertStep);
  job_.period = period < kConvertStep ? round_up(wanted, std::lcm(period, kConvertStep)) : period;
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
