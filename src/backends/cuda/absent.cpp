// The whole back end, in a build without CUDA. Since the linker makes the choice and no macro does,
// switching RESTRIDE_CUDA compiles nothing else again.
#include "backends/cuda/device.hpp"
#include "base/check.hpp"

namespace restride::cuda {

const Device& device(int /*index*/) {
  fail("cuda is unavailable: restride was built without RESTRIDE_CUDA");
}

}  // namespace restride::cuda
