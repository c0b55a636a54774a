#include "runtime/affinity.hpp"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>

namespace restride {

#if defined(__linux__) && defined(CPU_COUNT)
namespace {

using Cpus = std::set<int>;

Cpus cpus_of(pid_t thread) {
  Cpus cpus;
  cpu_set_t mask;
  if (sched_getaffinity(thread, sizeof mask, &mask) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.insert(cpu);
  }
  return cpus;
}

bool asks_for_binding() {
  const auto names = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::any_of(names.begin(), names.end(),
                     [](const char* name) { return std::getenv(name) != nullptr; });
}

// By file, since Python's packages each load a private copy, such as libgomp-a34b3233.so.1.
std::vector<std::string> loaded_openmp_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    const std::string_view path = library->dlpi_name != nullptr ? library->dlpi_name : "";
    if (path.find("omp", path.rfind('/') + 1) != std::string_view::npos) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

// Empty unless the library is an OpenMP runtime that binds its threads.
std::vector<Cpus> places_of(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  const auto binds = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_proc_bind"));
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  std::vector<Cpus> places(binds && count && size && list && binds() != 0 ? count() : 0);
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cpus(size(place));
    list(place, cpus.data());
    places[place] = {cpus.begin(), cpus.end()};
  }
  dlclose(library);
  return places;
}

// A runtime makes its places from the mask that it finds, and then overwrites that. So they are all
// that is left of what the user set. Any mask but the first place was set later, and stands.
Cpus unbound(const Cpus& main_thread) {
  Cpus all = main_thread;
  const Cpus caller = cpus_of(0);
  for (const std::string& path : loaded_openmp_libraries()) {
    const std::vector<Cpus> places = places_of(path);
    if (places.empty() || places[0] != main_thread) continue;
    for (const Cpus& place : places) all.insert(place.begin(), place.end());
  }
  // LLVM's runtime binds whoever asks it.
  if (cpus_of(0) != caller) set_thread_cpus({caller.begin(), caller.end()});
  return all;
}

}  // namespace

std::vector<int> process_cpus() {
  Cpus cpus = cpus_of(getpid());
  if (asks_for_binding()) cpus = unbound(cpus);
  cpus.merge(cpus_of(0));
  return {cpus.begin(), cpus.end()};
}

void set_thread_cpus(const std::vector<int>& cpus) {
  cpu_set_t mask{};
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}
#else
std::vector<int> process_cpus() { return {}; }
void set_thread_cpus(const std::vector<int>& /*cpus*/) {}
#endif

}  // namespace restride
