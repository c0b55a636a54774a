#pragma once

#include <atomic>
#include <memory>

namespace restride {

// The object in `slot`, which the first call makes and nothing destroys. A local static would do
// the same under a lock, and a child that is forked while another thread holds it waits for ever.
// Threads that come at once may each call `make`; one result is kept.
template <class T, class Make>
T& made_once(std::atomic<T*>& slot, const Make& make) {
  T* existing = slot.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  std::unique_ptr<T> fresh = make();
  return slot.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace restride
