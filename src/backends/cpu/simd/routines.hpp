// Lists the routines of the instruction set that is being compiled.
#pragma once

#include "backends/cpu/simd/index.hpp"
#include "backends/cpu/simd/interleave.hpp"
#include "backends/cpu/simd/pixels.hpp"
#include "backends/cpu/simd/runs.hpp"
#include "backends/cpu/simd/shuffle.hpp"
#include "backends/cpu/simd/stream.hpp"
#include "backends/cpu/simd/transpose.hpp"

namespace restride::cpu::HWY_NAMESPACE {

constexpr Simd routines(std::string_view name) {
  return {
    .name = name, .vector_bytes = kBytes<Bytes>, .runs = runs_routine<>,
#if HWY_TARGET == HWY_AVX3  // These would be the same code again.
    .fill = [](int64_t size) { return kAvx2.fill(size); },
    .interleave = [](int64_t size, int64_t rows) { return kAvx2.interleave(size, rows); },
    .deinterleave = [](int64_t size, int64_t rows) { return kAvx2.deinterleave(size, rows); },
#else
    .fill = fill_routine, .interleave = interleave_routine<true>,
    .deinterleave = interleave_routine<false>,
#endif
    .transpose = transpose_routine, .shuffle = shuffle_routine<>, .convert = convert_routine,
    .from_pixels = from_pixels_routine, .to_pixels = to_pixels_routine,
    .stream = kCanStream ? stream_runs : nullptr, .finish_streaming = finish_streaming,
    .rewrite_indices = rewrite_indices
  };
}

}  // namespace restride::cpu::HWY_NAMESPACE
