#include "bench/cuda_copy.hpp"

#ifdef RESTRIDE_WITH_CUDA
#include <cuda_runtime_api.h>

#include <string>

#include "restride/device.hpp"
#include "restride/error.hpp"
#endif

namespace restride::cli {

#ifdef RESTRIDE_WITH_CUDA

std::function<void()> cuda_copy(const Tensor& from, const Tensor& to) {
  constexpr std::string_view kPrefix = "cuda:";
  const std::string name = from.device().name();
  if (!name.starts_with(kPrefix)) return {};
  const auto check = [](cudaError_t status) {
    if (status == cudaSuccess) return;
    throw Error(std::string("CUDA's own copy failed: ") + cudaGetErrorString(status));
  };
  check(cudaSetDevice(std::stoi(name.substr(kPrefix.size()))));
  return [from, to, check] {
    check(cudaMemcpyAsync(to.data(), from.data<const void>(), from.spec().byte_count(),
                          cudaMemcpyDeviceToDevice, nullptr));
  };
}

#else

std::function<void()> cuda_copy(const Tensor& /*from*/, const Tensor& /*to*/) { return {}; }

#endif

}  // namespace restride::cli
