// Lists the routines of the instruction set that is being compiled.
#pragma once

#include "backends/cpu/simd/convert.hpp"
#include "backends/cpu/simd/index.hpp"
#include "backends/cpu/simd/interleave.hpp"
#include "backends/cpu/simd/runs.hpp"
#include "backends/cpu/simd/shuffle.hpp"
#include "backends/cpu/simd/stream.hpp"
#include "backends/cpu/simd/transpose.hpp"

namespace restride::cpu::HWY_NAMESPACE {

constexpr Simd routines(std::string_view name) {
  return {.name = name,
          .runs = runs_routine<>,
          .shuffle = shuffle,
          .interleave = interleave_routine<Interleave>,
          .deinterleave = interleave_routine<Deinterleave>,
          .transpose = transpose_routine,
          .stream = stream_runs,
          .finish_streaming = finish_streaming,
          .to_floats = to_floats_routine,
          .from_floats = from_floats_routine,
          .rewrite_indices = rewrite_indices};
}

}  // namespace restride::cpu::HWY_NAMESPACE
