#include "backends/cuda/device.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "backends/cuda/kernels.hpp"
#include "backends/cuda/pass.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/cuda/sparse_program.hpp"
#include "base/check.hpp"
#include "runtime/host_memory.hpp"

namespace restride::cuda {
namespace {

// On any other GPU, `release` would start a context there.
template <class Release>
std::shared_ptr<void> owned_on(int index, void* memory, Release release) {
  return {memory, [index, release](void* pointer) noexcept {
            try {
              const DeviceScope scope(index);
              release(pointer);
            } catch (const Error&) {
              // The runtime has shut down, and taken its memory with it.
            }
          }};
}

// A GPU's default pool is the program's to tune, and gives all back whenever the host waits.
cudaMemPool_t create_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, index};
  uint64_t kept_bytes = cache_bound();
  // The first temporary may be wanted amid a capture, and a graph need not replay these calls.
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode), "relax the capture mode");
  cudaMemPool_t pool = nullptr;
  cudaError_t status = cudaMemPoolCreate(&pool, &properties);
  if (status == cudaSuccess) {
    status = cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
  }
  cudaThreadExchangeStreamCaptureMode(&mode);
  check(status, "create a memory pool");
  return pool;
}

class Gpu final : public Device, DeviceTables {
 public:
  explicit Gpu(int index) : index_(index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "describe a GPU");
    architecture_ = properties.major * 10 + properties.minor;
    has_pools_ = properties.memoryPoolsSupported != 0;
    description_ = text("{}, sm_{}, {} MiB", static_cast<const char*>(properties.name),
                        architecture_, properties.totalGlobalMem >> 20);
  }

  int index() const { return index_; }
  int architecture() const { return architecture_; }

  std::string name() const override { return text("cuda:{}", index_); }
  std::string description() const override { return description_; }
  bool has_pointers() const override { return true; }
  bool keeps_plans() const override { return true; }
  std::span<const Kernel> kernels() const override { return kernel_table(); }
  std::unique_ptr<PreparedPass> prepare(Pass&& pass, std::string_view kernel) const override {
    return prepare_on_gpu(std::move(pass), *this, kernel);
  }
  const DeviceTables* tables() const override { return this; }

  // Not from the stream's pool: a tensor may outlive the stream that made it, or move to another.
  std::shared_ptr<void> allocate(int64_t bytes, void* /*stream*/) const override {
    const DeviceScope scope(index_);
    void* memory = nullptr;
    check_allocation(cudaMalloc(&memory, std::max<int64_t>(bytes, 1)), bytes);
    return owned_on(index_, memory, [](void* pointer) { cudaFree(pointer); });
  }

  // In the stream's order, so nothing waits. In a capture, the two calls become nodes of the graph.
  std::shared_ptr<void> allocate_temporary(int64_t bytes, void* stream) const override {
    if (!has_pools_) return allocate(bytes, stream);
    const DeviceScope scope(index_);
    auto* const queue = static_cast<cudaStream_t>(stream);
    void* memory = nullptr;
    check_allocation(cudaMallocFromPoolAsync(&memory, std::max<int64_t>(bytes, 1), pool(), queue),
                     bytes);
    return owned_on(index_, memory, [queue](void* pointer) { cudaFreeAsync(pointer, queue); });
  }

  void upload(const void* from, Address to, int64_t bytes, void* stream) const override {
    transfer(to.pointer(), from, bytes, cudaMemcpyHostToDevice, stream);
  }
  void download(Address from, void* to, int64_t bytes, void* stream) const override {
    transfer(to, from.pointer(), bytes, cudaMemcpyDeviceToHost, stream);
  }

 private:
  void put(std::span<const int64_t> entries, Address to, void* stream) const override {
    launch_put(entries, to.pointer(), {index_, stream});
  }

  bool has_bad_index(Address indices, int64_t count, int64_t axis_size,
                     void* stream) const override {
    if (count == 0) return false;
    RangeCheck range(*this, stream);
    launch_check(indices.pointer(), count, axis_size, range.address(), {index_, stream});
    return range.first_bad_entry() >= 0;
  }

  void check_allocation(cudaError_t status, int64_t bytes) const {
    if (status == cudaSuccess) return;
    check(status, text("allocate {} bytes on {}", bytes, name()).c_str());
  }

  // Made at first need, since that starts a context.
  cudaMemPool_t pool() const {
    const std::lock_guard lock(pool_mutex_);
    if (pool_ == nullptr) pool_ = create_pool(index_);
    return pool_;
  }

  void transfer(void* to, const void* from, int64_t bytes, cudaMemcpyKind kind,
                void* stream) const {
    if (bytes == 0) return;
    const DeviceScope scope(index_);
    auto* const queue = static_cast<cudaStream_t>(stream);
    check(cudaMemcpyAsync(to, from, bytes, kind, queue), "copy between the host and the GPU");
    check(cudaStreamSynchronize(queue), "finish the stream's work");
  }

  int index_;
  int architecture_ = 0;
  bool has_pools_ = false;
  std::string description_;
  mutable std::mutex pool_mutex_;
  mutable cudaMemPool_t pool_ = nullptr;
};

int count_gpus() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) fail("no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver) {
    cudaGetLastError();
    fail("the NVIDIA driver supports CUDA {}.{}, and this build needs CUDA {}", driver / 1000,
         driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  check(status, "find a GPU");
  return count;
}

const std::deque<Gpu>* find_gpus() {
  auto gpus = std::make_unique<std::deque<Gpu>>();
  const int count = count_gpus();
  for (int index = 0; index < count; ++index) gpus->emplace_back(index);
  return gpus.release();
}

}  // namespace

const Device& device(int index) {
  // Never destroyed, since a tensor in static storage may outlive any other static object.
  static const std::deque<Gpu>* const gpus =
      in_call([] { return std::string("cuda is unavailable"); }, find_gpus);
  if (index < 0 || index >= std::ssize(*gpus)) {
    fail("there is no GPU number {}: CUDA sees {}", index, gpus->size());
  }
  const Gpu& gpu = (*gpus)[index];
  if (gpu.architecture() < oldest_architecture()) {
    fail("{} ({}) is older than sm_{}, the oldest that this build has code for", gpu.name(),
         gpu.description(), oldest_architecture());
  }
  return gpu;
}

int index_of(const Device& gpu) {
  const auto* ours = dynamic_cast<const Gpu*>(&gpu);
  if (ours == nullptr) fail("a CUDA kernel cannot run on {}", gpu.name());
  return ours->index();
}

}  // namespace restride::cuda
