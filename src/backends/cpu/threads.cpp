#include "backends/cpu/threads.hpp"

#include <new>

#include "base/check.hpp"

namespace restride::cpu {
namespace {

// A plain pointer outlives the owner, so a call from a later destructor just allocates again.
thread_local Scratch* scratch = nullptr;

struct Owner {
  ~Owner() {
    delete scratch;
    scratch = nullptr;
  }
};

}  // namespace

Scratch& thread_scratch() {
  if (scratch == nullptr) {
    scratch = new (std::nothrow) Scratch;
    if (scratch == nullptr)
      fail<OutOfMemory>("out of memory: cannot allocate {} bytes", sizeof(Scratch));
    thread_local const Owner owner;
  }
  return *scratch;
}

}  // namespace restride::cpu
