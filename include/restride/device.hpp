/// For those who list, force or add kernels and devices.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "restride/copy_plan.hpp"
#include "restride/executor.hpp"
#include "restride/index_plan.hpp"
#include "restride/tensor.hpp"

namespace restride {

struct Pass;
class PreparedPass;
class DeviceTables;

/// What one run of a kernel works on. The addresses need not be aligned, and include a CopyPlan's
/// offsets. For a fill, `src` points at the plan's constant in host memory.
struct KernelArgs {
  Address src;
  Address dst;
  Executor* executor = nullptr;  ///< Null stands for default_executor().
  void* stream = nullptr;
  bool check_indices = true;
};

/// Runs a CopyPlan.
using CopyFunction = std::function<void(const KernelArgs&)>;

/// Runs an IndexPlan. Returns the number of the first entry that is out of range, or -1.
using IndexFunction = std::function<int64_t(const KernelArgs&)>;

/// A row of a kernel table. Set one `prepare` function or both. Each returns an empty function for
/// a plan that the kernel does not accept. Any other result must be safe to call from many threads
/// at once and should not allocate; it may refer to the plan, which outlives it.
struct Kernel {
  std::string_view name;
  std::string_view accepts;  ///< In words, for Plan::explain and `restride info`.
  CopyFunction (*prepare_copy)(const CopyPlan&, const Device&) = nullptr;
  IndexFunction (*prepare_index)(const IndexPlan&, const Device&) = nullptr;
};

/// Memory, and the kernels that move it. A device must outlive its tensors and plans.
class RESTRIDE_API Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Such as "cpu" or "cuda:0".
  virtual std::string name() const = 0;
  /// The hardware, in a few words.
  virtual std::string description() const { return {}; }
  /// Whether handles are pointers into one address space. If not, two handles never share bytes.
  virtual bool has_pointers() const { return false; }

  /// Returns a handle, as the pointer that owns it.
  virtual std::shared_ptr<void> allocate(int64_t bytes, void* stream) const = 0;
  /// The same for memory between a plan's passes. Only work on `stream` touches it, and it is
  /// released as soon as that work is queued.
  virtual std::shared_ptr<void> allocate_temporary(int64_t bytes, void* stream) const {
    return allocate(bytes, stream);
  }
  /// Each of these two is ordered after the stream's earlier work, and waits for the transfer.
  virtual void upload(const void* from, Address to, int64_t bytes, void* stream) const = 0;
  virtual void download(Address from, void* to, int64_t bytes, void* stream) const = 0;

  /// The device's own table. The first kernel that accepts a plan runs it.
  virtual std::span<const Kernel> kernels() const = 0;

  /// Whether calls may keep their plans for the next call. The device must then live as long as the
  /// program, and its kernels' functions may be destroyed on any thread.
  virtual bool keeps_plans() const { return false; }

  /// Makes all the copies of one pass over memory ready to run. This hands them to the table one by
  /// one. Only the built-in back ends, which know these two types, override it.
  virtual std::unique_ptr<PreparedPass> prepare(Pass&& pass, std::string_view kernel) const;
  /// Null unless those passes read the indices of a take from the device's own memory.
  virtual const DeviceTables* tables() const { return nullptr; }
};

/// Puts a kernel ahead of a device's others, for plans made from now on. The text that the kernel
/// refers to must live as long as the program.
RESTRIDE_API void register_kernel(const Device& device, const Kernel& kernel);

/// A device's kernels, registered ones too, in the order in which they are tried.
RESTRIDE_API std::vector<Kernel> list_kernels(const Device& device = host());

/// Makes a device known to find_device and list_devices. It must live as long as the program.
RESTRIDE_API void register_device(const Device& device);

/// The device of that name. Throws an Error that says why, if there is none or it cannot be used.
RESTRIDE_API const Device& find_device(std::string_view name);

/// The names of the built-in back ends, usable here or not, and of the registered devices.
RESTRIDE_API std::vector<std::string> list_devices();

}  // namespace restride
