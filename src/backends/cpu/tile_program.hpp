// What happens to one tile: a kernel moves it, straight to the destination or to a stage in the
// L1 cache. A staged tile may be converted there, and then drains to the destination.
#pragma once

#include <optional>

#include "backends/cpu/convert_pass.hpp"
#include "backends/cpu/kernels/kernels.hpp"

namespace restride::cpu {

// What holds for every tile of a copy.
struct TileSettings {
  int64_t element_bytes = 1;
  const Conversion* conversion = nullptr;
  bool streams = false;  // Long destination runs are written past the cache.
  bool stages = false;
};

class TileProgram {
 public:
  TileProgram(const Box& tile, const TileSettings& settings, Matcher match);

  // False if the kernel did not accept the tile.
  explicit operator bool() const { return static_cast<bool>(move_); }
  // Whether the kernel is all that there is to run.
  bool is_direct() const { return route_ == Route::Direct; }
  const Mover& mover() const { return move_; }

  void run(const std::byte* src, std::byte* dst, int64_t first_index, Workspace& workspace,
           Lookahead& ahead) const;

 private:
  enum class Route { Direct, SourceToDrain, Staged };

  void plan_drain(Nest nest, bool streams);

  Route route_ = Route::Direct;
  Mover move_;
  std::optional<ConvertPass> convert_;
  // The drain is one of these two.
  DrainJob long_runs_;
  Mover scatter_;
  DrainRoutine drain_ = nullptr;
};

}  // namespace restride::cpu
