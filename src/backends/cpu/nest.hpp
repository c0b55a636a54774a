// What the kernels share. A kernel sees one tile as a nest: a simplified CopyPlan with neither
// conversion nor fill. It takes the loops that it has a routine for, and the rest are walked.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/simd/simd.hpp"

namespace restride::cpu {

using Nest = CopyPlan;

// One number for each loop.
using Extents = std::vector<int64_t>;

// Moves one tile. Empty if the kernel does not accept the nest.
using Mover = std::function<void(const std::byte* src, std::byte* dst)>;

// Which of a loop's strides is meant: &Loop::src_stride or &Loop::dst_stride.
using Side = int64_t Loop::*;

Nest make_nest(int64_t element_bytes, std::vector<Loop> loops);

// Removes the loop that steps by `stride` on a side. One that steps by -stride is reversed first.
std::optional<Loop> take_loop(Nest& nest, Side side, int64_t stride);

// Removes the longest of the inner loops, for a routine to repeat itself over. Of extent 1 if none.
Loop take_repeat(Nest& nest);

// Extends a table of offsets by a loop that is outside those already in it.
void extend_offsets(std::vector<int64_t>& offsets, int64_t extent, int64_t stride);

// The offsets of every element.
std::vector<Offsets> all_offsets(const Nest& nest);

template <class Body>
void walk(std::span<const Loop> loops, const std::byte* src, std::byte* dst, const Body& body) {
  if (loops.empty()) return body(src, dst);
  const Loop loop = loops.front();
  for (int64_t i = 0; i < loop.extent; ++i) {
    const std::byte* from = src + i * loop.src_stride;
    std::byte* to = dst + i * loop.dst_stride;
    if (loops.size() == 1) {
      body(from, to);
    } else {
      walk(loops.subspan(1), from, to, body);
    }
  }
}

// Runs a routine over the loops that are left in the nest.
template <class Job>
Mover make_mover(Routine<Job> routine, Job job, Nest nest) {
  job.repeat = take_repeat(nest);
  return [routine, job = std::move(job), loops = std::move(nest.loops),
          start = Offsets{nest.src_offset, nest.dst_offset}](const std::byte* src, std::byte* dst) {
    walk(loops, src + start.src, dst + start.dst,
         [&](const std::byte* from, std::byte* to) { routine(job, from, to); });
  };
}

}  // namespace restride::cpu
