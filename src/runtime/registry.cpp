#include "runtime/registry.hpp"

#include <atomic>

#include "base/check.hpp"
#include "runtime/plan_cache.hpp"
#include "runtime/prepared_pass.hpp"

namespace restride {
namespace {

// Lists only grow, newest first, so reading takes no lock and fork() can catch none held.
template <class T>
class GrowingList {
 public:
  struct Node {
    T value;
    const Node* next;
  };

  const Node* first() const { return first_.load(); }

  void add(const T& value) {
    auto* node = new Node{value, first()};
    while (!first_.compare_exchange_weak(node->next, node)) {
    }
  }

 private:
  std::atomic<const Node*> first_ = nullptr;
};

struct AddedKernel {
  const Device* device;
  Kernel kernel;
};

constinit GrowingList<AddedKernel> added_kernels;
constinit std::atomic<int64_t> added_kernel_count = 0;
constinit GrowingList<const Device*> added_devices;

// These three visit kernels in order until `found` returns true.
template <class Predicate>
const Kernel* find_added_kernel(const Device& device, const Predicate& found) {
  for (const auto* node = added_kernels.first(); node != nullptr; node = node->next) {
    if (node->value.device == &device && found(node->value.kernel)) return &node->value.kernel;
  }
  return nullptr;
}

template <class Predicate>
const Kernel* find_own_kernel(const Device& device, const Predicate& found) {
  for (const Kernel& kernel : device.kernels()) {
    if (found(kernel)) return &kernel;
  }
  return nullptr;
}

template <class Predicate>
const Kernel* find_kernel(const Device& device, const Predicate& found) {
  const Kernel* added = find_added_kernel(device, found);
  return added != nullptr ? added : find_own_kernel(device, found);
}

const Kernel* find_named(const Device& device, std::string_view name) {
  return find_kernel(device, [&](const Kernel& kernel) { return kernel.name == name; });
}

// A predicate for the functions above. It keeps the function of the kernel that accepts the plan.
template <class Function, class AnyPlan>
auto accepting(Function (*Kernel::*prepare)(const AnyPlan&, const Device&), const AnyPlan& plan,
               const Device& device, std::string_view forced, Function& function) {
  return [prepare, &plan, &device, forced, &function](const Kernel& kernel) {
    if (kernel.*prepare == nullptr || (!forced.empty() && kernel.name != forced)) return false;
    function = (kernel.*prepare)(plan, device);
    return static_cast<bool>(function);
  };
}

}  // namespace

const Kernel& named_kernel(const Device& device, std::string_view words) {
  const std::string_view name = &device == &host() ? words.substr(0, words.find(' ')) : words;
  if (const Kernel* kernel = find_named(device, name)) return *kernel;
  std::string names;
  for (const Kernel& kernel : list_kernels(device)) names += text(" {}", kernel.name);
  fail("{} has no kernel {}; it has:{}", device.name(), quote(name), names);
}

void check_forced(const Device& device, std::string_view words) {
  if (&device == &host() && words.find_first_of(" =") != std::string_view::npos) {
    device.prepare({}, words);  // Only the back end knows its settings.
  } else if (!words.empty()) {
    named_kernel(device, words);
  }
}

void fail_to_choose(const Device& device, std::string_view forced, const std::string& plan) {
  if (forced.empty()) fail("no kernel on {} accepts this plan: {}", device.name(), plan);
  fail("kernel {} accepts {}, and not this plan: {}", named_kernel(device, forced).name,
       named_kernel(device, forced).accepts, plan);
}

bool has_registered_kernel(const Device& device, std::string_view name) {
  const auto is_named = [&](const Kernel& kernel) { return name.empty() || kernel.name == name; };
  return find_added_kernel(device, is_named) != nullptr;
}

int64_t registered_kernel_count() { return added_kernel_count.load(std::memory_order_acquire); }

Choice<CopyFunction> choose_kernel(const CopyPlan& plan, const Device& device, Rows rows,
                                   std::string_view forced) {
  Choice<CopyFunction> choice;
  const auto accepts = accepting(&Kernel::prepare_copy, plan, device, forced, choice.function);
  choice.kernel =
      rows == Rows::Own ? find_own_kernel(device, accepts) : find_added_kernel(device, accepts);
  return choice;
}

Choice<IndexFunction> choose_kernel(const IndexPlan& plan, const Device& device,
                                    std::string_view forced) {
  Choice<IndexFunction> choice;
  choice.kernel =
      find_kernel(device, accepting(&Kernel::prepare_index, plan, device, forced, choice.function));
  if (choice.kernel == nullptr) fail_to_choose(device, forced, to_string(plan));
  return choice;
}

void register_kernel(const Device& device, const Kernel& kernel) {
  if (kernel.name.empty()) fail("register_kernel: the kernel has no name");
  if (kernel.prepare_copy == nullptr && kernel.prepare_index == nullptr) {
    fail("register_kernel: {} has no prepare function", quote(kernel.name));
  }
  if (find_named(device, kernel.name) != nullptr) {
    fail("register_kernel: {} already has a kernel {}", device.name(), quote(kernel.name));
  }
  added_kernels.add({&device, kernel});
  ++added_kernel_count;
  clear_plan_cache();
}

std::vector<Kernel> list_kernels(const Device& device) {
  std::vector<Kernel> kernels;
  find_kernel(device, [&](const Kernel& kernel) {
    kernels.push_back(kernel);
    return false;
  });
  return kernels;
}

void register_device(const Device& device) {
  for (const std::string& name : list_devices()) {
    if (name == device.name()) fail("register_device: there is already a device {}", quote(name));
  }
  added_devices.add(&device);
}

std::vector<const Device*> registered_devices() {
  std::vector<const Device*> devices;
  for (const auto* node = added_devices.first(); node != nullptr; node = node->next) {
    devices.insert(devices.begin(), node->value);
  }
  return devices;
}

}  // namespace restride
