#include "backends/cpu/kernels/convert.hpp"

#include <algorithm>
#include <numeric>

namespace restride::cpu {
namespace {

// For a processor that has none of our instruction sets. It reads the job as simd/convert.hpp does.
void convert_one_by_one(const Job& job, const std::byte* src, std::byte* dst,
                        const Context& context) {
  const int64_t size = arithmetic_type(job.from, job.to).size;
  for (Position at(job); at.is_within(); at.advance()) {
    for (int64_t x = 0; x < job.count; ++x) {
      const int64_t offset = (at.scale + (job.limit > 0 ? x % job.limit : 0)) * size;
      convert_element(job.from, job.to, job.formula, src + at.src + x * job.from.size,
                      context.operands[0] + offset * job.is_indexed[0],
                      context.operands[1] + offset * job.is_indexed[1],
                      dst + at.dst + x * job.to.size);
    }
  }
}

// The types that an element has on its way, where there is no routine for the pair. The scale is
// applied on leaving the one at `scaled`.
struct Path {
  SmallVector<DType, 5> types;
  int scaled = 0;
};

Path path_of(DType from, DType to, Formula formula, const Simd* simd) {
  const auto has = [&](DType a, DType b) { return simd->convert(a, b, false) != nullptr; };
  const bool is_cast = formula == Formula::Cast;
  const bool is_short =
      is_cast ? goes_through_float32(from, to, formula) : arithmetic_type(from, to) == float32;
  if (simd == nullptr || ((is_cast || is_short) && has(from, to))) return {{from, to}};
  if (is_short && has(from, float32) && has(float32, to)) return {{from, float32, to}};
  if (is_cast && is_integer(from) && is_integer(to) && has(from, int64)) return {{from, int64, to}};
  Path path{{from}};
  if (!has(from, float64)) path.types.push_back(float32);
  if (from != float64) path.types.push_back(float64);
  path.scaled = path.types.size() - 1;
  if (!is_cast && is_wide(to)) path.types.push_back(float64);
  if (to != float64) path.types.push_back(to);
  return path;
}

Stage& add_stage(const BoxCopy& box, Place from, Place to, Stages& stages) {
  Stage& stage = stages.emplace_back();
  const Conversion& conversion = box.plan.conversion.value();
  stage.kernel = kConvertKernel;
  stage.from = from;
  stage.to = to;
  stage.job.from = conversion.from;
  stage.job.to = conversion.to;
  stage.job.formula = box.scaling.formula;
  for (const int which : {0, 1}) {
    stage.job.is_indexed[which] =
        stage.job.formula != Formula::Cast && box.scaling.operands[which].is_indexed ? 1 : 0;
  }
  return stage;
}

// Loops whose innermost make a row.
struct Rows {
  Rows(const Loops& all, int64_t src_bytes, int64_t dst_bytes)
      : loops(all), start(simplify(loops)) {
    // A row is as long as both sides are contiguous, unless one scale serves a whole step and more.
    for (first = loops.size(); first > 0; length *= loops[--first].extent) {
      const Loop& loop = loops[first - 1];
      if (loop.src_stride != length * src_bytes || loop.dst_stride != length * dst_bytes) break;
      if (loop.scale_stride == 0) continue;
      if (period == 0 && length >= kConvertStep) break;
      period = length * loop.extent;
    }
  }

  Loops loops;
  Offsets start;
  int first;  // The outermost of the row's loops.
  int64_t length = 1;
  int64_t period = 0;  // After so many elements the scales repeat, unless a row has only one.
};

// Adds stages that copy a tile's scales and biases to scratch memory, one for each element of a few
// periods. The rows then refer to those.
void lay_out_scales(const BoxCopy& box, const Simd* simd, Rows& rows, Stages& stages) {
  // A short period is repeated until it fills whole steps, so that their loads stay aligned.
  const int64_t period = rows.period;
  if (period < rows.length && period < kConvertStep) rows.period = std::lcm(period, kConvertStep);
  if (rows.period > rows.length) rows.period = round_up(kConvertStep, period);
  const int64_t repeats = period < rows.length ? ceil_div(rows.period + kConvertStep, period) : 1;
  const int64_t size = arithmetic_type(box.plan.conversion->from, box.plan.conversion->to).size;
  Loops laid{{repeats, 0, period * size}};
  int64_t count = 1;
  for (int i = rows.loops.size() - 1; i >= 0; --i) {
    Loop& loop = rows.loops[i];
    if (count == period && laid.size() == rows.loops.size() - i) count *= repeats;
    if (loop.scale_stride == 0 && count >= period) continue;
    laid.push_back({loop.extent, loop.scale_stride * size, count * size});
    loop.scale_stride = std::exchange(count, count * loop.extent);
  }
  for (const int which : {0, 1}) {
    Loops loops = laid;
    const bool is_indexed = box.scaling.operands[which].is_indexed;
    for (Loop& loop : loops) loop.src_stride *= is_indexed ? 1 : 0;
    Stage& stage = stages.emplace_back();
    choose_move(Nest(size, loops), simd, stage);
    stage.start.src += is_indexed ? rows.start.scale * size : 0;
    stage.from = which == 0 ? kScale : kBias;
    stage.to = which == 0 ? kScaleRow : kBiasRow;
  }
  rows.start.scale = 0;
}

void add_rows(const BoxCopy& box, Rows rows, Routine routine, Place from, Place to,
              const Simd* simd, Stages& stages) {
  const auto& [scale, bias] = box.scaling.operands;
  const bool lie_in_rows = scale.is_indexed && bias.is_indexed && rows.length >= kConvertStep &&
                           rows.first == rows.loops.size() - 1 &&
                           rows.loops.back().scale_stride == 1;
  const bool lays_out = rows.period > 0 && !lie_in_rows;
  if (lays_out) lay_out_scales(box, simd, rows, stages);
  Stage& stage = add_stage(box, from, to, stages);
  Offer{std::span(rows.loops).first(rows.first), 0}.beats(stage, routine, rows.start);
  stage.job.count = simd != nullptr ? std::max(rows.length, kConvertStep) : rows.length;
  stage.job.limit = rows.period;
  stage.reads_scale_rows = lays_out;
  if (lays_out) stage.job.is_indexed = {1, 1};
}

void list_rows(const Loops& rows, Job& job) {
  list_offsets(rows, &Loop::scale_stride, job.sources);
  std::copy(job.sources.begin(), job.sources.end(), job.scales.begin());
  list_offsets(rows, &Loop::src_stride, job.sources);
  list_offsets(rows, &Loop::dst_stride, job.destinations);
}

// Some channels of the source's pixels become rows.
bool add_from_pixels(Loops loops, Offsets start, const Simd& simd, Stage& stage) {
  Job& job = stage.job;
  const Loop row = loops.back();
  loops.pop_back();
  const int64_t stride = std::abs(row.src_stride);
  if (row.dst_stride != job.to.size || row.scale_stride != 0 || row.extent < kPixelStep)
    return false;
  if (stride == 0 || stride > kMaxPixelStride) return false;
  const auto lies_in_pixel = [&](const Loop& loop) {
    return std::abs(loop.src_stride) == 1 && loop.extent <= stride;
  };
  Loops rows;
  if (Loop* channels = std::find_if(loops.begin(), loops.end(), lies_in_pixel);
      channels != loops.end()) {
    if (channels->src_stride < 0) reverse(*channels, start);
    rows.push_back(*channels);
    loops.erase(static_cast<int>(channels - loops.begin()));
  }
  job.bytes = row.src_stride;
  job.count = row.extent;
  list_rows(rows, job);
  return Offer{loops, 0}.beats(stage, simd.from_pixels(job.to, job.sources.size(), job.count),
                               start);
}

// A few rows of the source become the destination's pixels.
bool add_to_pixels(Loops loops, Offsets start, const Simd& simd, Stage& stage) {
  Job& job = stage.job;
  Loops rows;
  for (int64_t count = 1;
       !loops.empty() && loops.back().dst_stride == count && count <= kMaxRows;) {
    const Loop loop = loops.back();
    loops.pop_back();
    if (loop.src_stride == job.from.size && loop.scale_stride == 0 && loop.extent >= kPixelStep) {
      job.count = loop.extent;
      list_rows(rows, job);
      return Offer{loops, 0}.beats(stage, simd.to_pixels(job.from, count, job.count), start);
    }
    rows.push_back(loop);
    count *= loop.extent;
  }
  return false;
}

}  // namespace

bool add_pixel_conversion(const BoxCopy& box, const Loops& all, const Simd* simd, Place from,
                          Place to, Stages& stages) {
  const Conversion& conversion = box.plan.conversion.value();
  const bool widens = conversion.from == uint8;
  if (simd == nullptr || box.scaling.formula > Formula::Multiply) return false;
  if (!widens && conversion.to != uint8) return false;
  Loops loops = all;
  const Offsets start = simplify(loops);
  if (loops.empty()) return false;
  Stage& stage = add_stage(box, from, to, stages);
  if (widens ? add_from_pixels(loops, start, *simd, stage)
             : add_to_pixels(loops, start, *simd, stage))
    return true;
  stages.pop_back();
  return false;
}

int64_t row_length(const Loops& loops, int64_t src_bytes, int64_t dst_bytes) {
  return Rows(loops, src_bytes, dst_bytes).length;
}

Place add_row_conversion(const BoxCopy& box, Loops loops, const Simd* simd, Place from,
                         std::optional<Place> to, Stages& stages) {
  const Conversion& conversion = box.plan.conversion.value();
  const auto [types, scaled] = path_of(conversion.from, conversion.to, box.scaling.formula, simd);
  const Offsets start = simplify(loops);
  const Loops whole = loops;
  for (int i = 0; i + 1 < types.size(); ++i) {
    const bool is_last = i + 2 == types.size();
    loops = whole;
    if (i > 0) lay_densely(loops, &Loop::src_stride, types[i].size);
    if (!is_last) lay_densely(loops, &Loop::dst_stride, types[i + 1].size);
    for (Loop& loop : loops) loop.scale_stride *= i == scaled ? 1 : 0;
    Rows rows(loops, types[i].size, types[i + 1].size);
    rows.start = {i == 0 ? start.src : 0, is_last ? start.dst : 0, i == scaled ? start.scale : 0};
    const Routine routine = simd != nullptr ? simd->convert(types[i], types[i + 1], rows.period > 0)
                                            : convert_one_by_one;
    const Place next = is_last && to ? *to : other_than(from);
    add_rows(box, std::move(rows), routine, std::exchange(from, next), next, simd, stages);
    Job& job = stages.back().job;
    if (i != scaled) job.formula = Formula::Cast;
    // A cast to float64 that goes on to a shorter float must not be rounded twice.
    job.bytes = box.scaling.formula == Formula::Cast && !is_last ? 1 : 0;
  }
  return from;
}

}  // namespace restride::cpu
