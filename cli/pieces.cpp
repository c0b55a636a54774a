// A kernel that cuts a plan, and gives the pieces to the host's own kernels. Its stream is the
// Progress to advance.
#include "pieces.hpp"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <memory>
#include <utility>

#include "restride/device.hpp"

namespace restride::cli {
namespace {

constexpr int64_t kMinPieceBytes = int64_t{16} << 20;
constexpr int64_t kMaxPieces = 100;

// A stretch of one loop, or of the entries of a sparse tensor.
template <class Part, class Function>
struct Piece {
  Part plan;
  Function run;  // May refer to `plan`, so pieces live in a deque, where they never move.
  int64_t first = 0;
  int64_t src_offset = 0;
  int64_t dst_offset = 0;
  int64_t bytes = 0;
};

// Cuts a loop that writes so many bytes, and has `resize(part, first, extent)` shorten each copy
// of the plan. Returns null if the work is too small, or if no kernel takes a piece.
template <class Part, class Function, class Resize>
auto cut(const Part& plan, const Loop& loop, int64_t bytes, const Device& device,
         Function (*Kernel::*prepare)(const Part&, const Device&), const Resize& resize) {
  using Pieces = std::deque<Piece<Part, Function>>;
  const int64_t count = std::min({bytes / kMinPieceBytes, loop.extent / 2, kMaxPieces});
  if (count < 2) return std::shared_ptr<Pieces>();
  auto pieces = std::make_shared<Pieces>();
  for (int64_t i = 0, first = 0; i < count; ++i) {
    const int64_t extent = (loop.extent - first) / (count - i);
    auto& piece = pieces->emplace_back(Piece<Part, Function>{plan,
                                                             {},
                                                             first,
                                                             first * loop.src_stride,
                                                             first * loop.dst_stride,
                                                             bytes / loop.extent * extent});
    resize(piece.plan, first, extent);
    for (const Kernel& kernel : device.kernels()) {
      if (!piece.run && kernel.*prepare) piece.run = (kernel.*prepare)(piece.plan, device);
    }
    if (!piece.run) return std::shared_ptr<Pieces>();
    first += extent;
  }
  return pieces;
}

// Reports the piece as it starts, and returns what it works on.
template <class AnyPiece>
KernelArgs start(const AnyPiece& piece, KernelArgs args) {
  if (void* progress = std::exchange(args.stream, nullptr)) {
    static_cast<Progress*>(progress)->advance(piece.bytes);
  }
  args.src.offset += piece.src_offset;
  args.dst.offset += piece.dst_offset;
  return args;
}

// The loop whose pieces stay longest on their worse side, so that cutting costs least.
size_t loop_to_cut(const std::vector<Loop>& loops) {
  constexpr int64_t kShortLoop = 16;
  const auto merit = [](const Loop& loop) {
    const int64_t span = loop.extent * std::min(std::abs(loop.src_stride), loop.dst_stride);
    return std::pair(loop.extent >= kShortLoop, span);
  };
  const auto is_worse = [&](const Loop& a, const Loop& b) { return merit(a) < merit(b); };
  return std::max_element(loops.begin(), loops.end(), is_worse) - loops.begin();
}

CopyFunction prepare_copy(const CopyPlan& plan, const Device& device) {
  if (!plan.fill.empty()) return {};
  int64_t bytes = plan.conversion ? plan.conversion->to.size : plan.element_bytes;
  for (const Loop& loop : plan.loops) bytes *= loop.extent;
  // A plain copy has no loop: it is one long element.
  const size_t which = loop_to_cut(plan.loops);
  const Loop loop = plan.loops.empty() ? Loop{bytes, 1, 1} : plan.loops[which];
  const auto resize = [&](CopyPlan& part, int64_t first, int64_t extent) {
    (part.loops.empty() ? part.element_bytes : part.loops[which].extent) = extent;
    if (part.conversion) part.conversion->first_index += first * loop.scale_stride;
  };
  const auto pieces = cut(plan, loop, bytes, device, &Kernel::prepare_copy, resize);
  if (!pieces) return {};
  return [pieces](const KernelArgs& args) {
    for (const auto& piece : *pieces) piece.run(start(piece, args));
  };
}

IndexFunction prepare_index(const IndexPlan& plan, const Device& device) {
  const Loop entries = {plan.entry_count, plan.src.entry_stride, plan.dst.entry_stride};
  const int64_t bytes = plan.entry_count * plan.dst.rank * plan.dst.index_bytes;
  const auto resize = [](IndexPlan& part, int64_t /*first*/, int64_t extent) {
    part.entry_count = extent;
  };
  const auto pieces = cut(plan, entries, bytes, device, &Kernel::prepare_index, resize);
  if (!pieces) return {};
  return [pieces](const KernelArgs& args) {
    for (const auto& piece : *pieces) {
      if (const int64_t bad = piece.run(start(piece, args)); bad >= 0) return piece.first + bad;
    }
    return int64_t{-1};
  };
}

}  // namespace

void cut_large_plans() {
  register_kernel(host(), {"pieces", "plans of 32 MiB or more", prepare_copy, prepare_index});
}

void run_with_progress(const Plan& plan, const Tensor& x, const Tensor& out, Progress& progress) {
  const int64_t end = progress.done() + out.spec().byte_count();
  plan.run(x, out, {.stream = &progress});
  progress.advance(end - progress.done());
}

}  // namespace restride::cli
