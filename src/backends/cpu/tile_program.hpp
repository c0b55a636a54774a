// What happens to one tile: a kernel moves it, straight to the destination or to a stage in the
// L1 cache. A staged tile may be converted there, and then drains to the destination.
#pragma once

#include <optional>

#include "backends/cpu/convert_pass.hpp"
#include "backends/cpu/kernels/kernels.hpp"
#include "backends/cpu/strategy.hpp"

namespace restride::cpu {

class TileProgram {
 public:
  TileProgram(const Box& tile, const Strategy& strategy, Matcher match);

  // False if the kernel did not accept the tile.
  explicit operator bool() const { return static_cast<bool>(move_); }

  void run(const std::byte* src, std::byte* dst, int64_t first_index, Workspace& workspace,
           Lookahead& ahead) const;

 private:
  Mover move_;
  std::optional<ConvertPass> convert_;
  // A staged tile has one of these two drains.
  Mover drain_;
  std::optional<StreamJob> stream_;
};

}  // namespace restride::cpu
