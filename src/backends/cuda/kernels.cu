// The one file that nvcc compiles, since it parses the standard headers anew for each architecture.
#include "backends/cuda/kernels.hpp"

#include "backends/cuda/boxes.cuh"
#include "backends/cuda/byte_matrix.cuh"
#include "backends/cuda/exact.cuh"
#include "backends/cuda/fill.cuh"
#include "backends/cuda/general.cuh"
#include "backends/cuda/interleave.cuh"
#include "backends/cuda/runs.cuh"
#include "backends/cuda/sparse.cuh"
#include "backends/cuda/tile.cuh"

namespace restride::cuda {

std::span<const Kernel> kernel_table() {
  static constexpr Kernel kTable[] = {
      {"fill", "padding, with a constant of up to 1 KiB or of one repeated byte", prepare_fill},
      {"runs", "runs of 256 bytes or more, or of 128 if they are aligned", prepare_runs},
      {"interleave", "2 or 4 aligned rows into one", prepare_interleave<true>},
      {"deinterleave", "one aligned row into 2 or 4", prepare_interleave<false>},
      {"byte_matrix", "transposes of bytes with unaligned rows of 64 or more", prepare_byte_matrix},
      {"tile", "transposes, small permutations, short runs and conversions, but no zero stride",
       prepare_tile},
      {"general", "any copy or conversion", prepare_general},
      {"boxes", "the small boxes of a pass, many in one launch", prepare_boxes},
      {"sparse", "any sparse op", nullptr, prepare_sparse},
  };
  return kTable;
}

int oldest_architecture() { return kArchitectures[0] / 10; }

}  // namespace restride::cuda
