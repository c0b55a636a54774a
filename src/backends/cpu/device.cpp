#include "backends/cpu/device.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/index.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/pass.hpp"
#include "backends/reference/reference.hpp"
#include "base/once.hpp"
#include "runtime/host_memory.hpp"

namespace restride::cpu {
namespace {

constexpr TileKernel kTileKernels[] = {
    {"cpu.tiny", "up to 64 elements of up to 32 bytes", match_tiny, Access::Sequential},
    {"cpu.runs", "contiguous runs of more than 32 bytes", match_runs, Access::Sequential},
    {"cpu.fill", "one element, repeated for 16 bytes or more", match_fill, Access::Sequential},
    {"cpu.two_steps", "short axes on both sides, where two moves cost less than one",
     match_two_steps, Access::Scattered, true},
    {"cpu.permute", "short axes, with 64 bytes or more on both sides (AVX-512)", match_permute,
     Access::Sequential, true},
    {"cpu.interleave", "a few rows that become pixels", match_interleave, Access::Sequential},
    {"cpu.deinterleave", "pixels that become a few rows", match_deinterleave, Access::Sequential},
    {"cpu.transpose", "matrices with sides of 16 bytes or more", match_transpose,
     Access::Scattered},
    {"cpu.shuffle", "a small permutation, repeated", match_shuffle, Access::Scattered},
    {"cpu.gather", "odd short runs that are packed end to end", match_gather, Access::Sequential},
    {"cpu.short_runs", "any strides, with runs of up to 32 bytes", match_short_runs,
     Access::Scattered}};

bool has_routines(const Conversion& conversion) {
  return VectorSources::index_of(conversion.from) >= 0 &&
         VectorResults::index_of(conversion.to) >= 0;
}

template <size_t kRow>
CopyFunction prepare_row(const CopyPlan& plan, const Device& /*device*/) {
  if (plan.conversion && !has_routines(*plan.conversion)) return {};
  return prepare_tiled_copy(plan, {&kTileKernels[kRow], 1}).function;
}

// The device's table starts with the tile kernels, in the same order.
constexpr auto kKernels = []<size_t... kRows>(std::index_sequence<kRows...>) {
  return std::array{
      Kernel{kTileKernels[kRows].name, kTileKernels[kRows].accepts, prepare_row<kRows>}...,
      Kernel{"cpu.index", "any sparse indices", nullptr, prepare_index}, reference::kKernel};
}
(std::make_index_sequence<std::size(kTileKernels)>());

class HostDevice final : public Device {
 public:
  std::string name() const override { return "cpu"; }
  std::string description() const override {
    return std::string(machine().simd != nullptr ? machine().simd->name : "scalar");
  }
  bool has_pointers() const override { return true; }
  bool keeps_plans() const override { return true; }
  std::span<const Kernel> kernels() const override { return kKernels; }

  std::unique_ptr<PreparedPass> prepare(Pass&& pass, std::string_view kernel) const override {
    const auto is_known = [](const BoxCopy& box) {
      const auto& conversion = box.plan.conversion;
      return suits_a_kernel_table(box) && (!conversion || has_routines(*conversion));
    };
    const bool are_known = std::all_of(pass.copies.begin(), pass.copies.end(), is_known);
    if (kernel == reference::kKernel.name || (kernel.empty() && !are_known)) {
      return reference::prepare(std::move(pass));
    }
    if (kernel.empty() && pass.copies.size() > 1 && pass.copies.back().destination == 0) {
      if (auto together = prepare_together(pass)) return together;
    }
    return Device::prepare(std::move(pass), kernel);
  }

  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    return allocate_host(bytes);
  }
  void upload(const void* from, Address to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(to.pointer(), from, bytes);
  }
  void download(Address from, void* to, int64_t bytes, void* /*stream*/) const override {
    std::memcpy(to, from.pointer(), bytes);
  }
};

TileFunction first_match(const CopyPlan& tile, bool may_take_two_steps) {
  TileFunction function;
  CopyPlan offered;
  // Between them, `runs` and `short_runs` accept every tile.
  for (const TileKernel* kernel = kTileKernels; !function; ++kernel) {
    if (kernel->match == match_two_steps && !may_take_two_steps) continue;
    offered = tile;
    function = kernel->match(offered);
  }
  return function;
}

}  // namespace

TileFunction best_tile_function(const CopyPlan& tile) { return first_match(tile, true); }
TileFunction one_step_function(const CopyPlan& tile) { return first_match(tile, false); }

std::span<const TileKernel> tile_kernels() { return kTileKernels; }

const Device& device() {
  // Never destroyed, so that it outlives every tensor.
  static constinit std::atomic<HostDevice*> instance = nullptr;
  return made_once(instance, [] { return std::make_unique<HostDevice>(); });
}

}  // namespace restride::cpu
