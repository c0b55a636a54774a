#pragma once

#include <memory>
#include <utility>

namespace restride {

// A T that this thread has used before, if it has one to spare, so that a run need not allocate.
// It goes back when this does, and ends with the thread.
template <class T>
class ThreadSpare {
 public:
  ThreadSpare() : value_(std::exchange(spare_, nullptr)) {
    if (!value_) value_.reset(new T);  // NOLINT(modernize-make-unique): that would zero it.
  }
  ThreadSpare(const ThreadSpare&) = delete;
  ThreadSpare& operator=(const ThreadSpare&) = delete;
  ~ThreadSpare() {
    thread_local const Owner owner;
    if (spare_ == nullptr && !has_ended_) spare_ = value_.release();
  }

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  // The plain variables outlive it, so a call from a later destructor still works.
  struct Owner {
    ~Owner() {
      delete std::exchange(spare_, nullptr);
      has_ended_ = true;
    }
  };

  static inline thread_local T* spare_ = nullptr;
  static inline thread_local bool has_ended_ = false;
  std::unique_ptr<T> value_;
};

}  // namespace restride
