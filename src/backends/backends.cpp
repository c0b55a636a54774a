// The one file that lists the back ends.
#include <charconv>

#include "backends/cpu/device.hpp"
#include "backends/cuda/device.hpp"
#include "base/check.hpp"
#include "runtime/registry.hpp"

#ifdef RESTRIDE_WITH_GLES
#include "backends/gles/device.hpp"
#endif

namespace restride {
namespace {

const Device& open_gles() {
#ifdef RESTRIDE_WITH_GLES
  return gles::device();
#else
  fail("gles is unavailable: restride was built without RESTRIDE_GLES");
#endif
}

// The N of "cuda:N", or -1.
int cuda_index(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
  if (!name.starts_with(kPrefix)) return -1;
  int index = -1;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data() + kPrefix.size(), end, index).ptr == end ? index : -1;
}

}  // namespace

const Device& host() { return cpu::device(); }

const Device& find_device(std::string_view name) {
  if (name == "cpu") return host();
  if (name == "gles") return open_gles();
  if (const int index = cuda_index(name); index >= 0) return cuda::device(index);
  for (const Device* device : registered_devices()) {
    if (device->name() == name) return *device;
  }
  std::string names;
  for (const std::string& known : list_devices()) names += " " + known;
  fail("there is no device {}; there are:{}", quote(name), names);
}

std::vector<std::string> list_devices() {
  std::vector<std::string> names{"cpu", "cuda", "gles"};
  for (const Device* device : registered_devices()) names.push_back(device->name());
  return names;
}

}  // namespace restride
