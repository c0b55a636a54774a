#pragma once

#include <ucontext.h>

#include <cstddef>
#include <functional>
#include <vector>

namespace restride::emulator {

// A function on a stack of its own, which can pause.
class Fiber {
 public:
  // Each of these two returns when the function pauses or ends.
  void start(const std::function<void()>& function);
  void resume();
  bool ended() const { return function_ == nullptr; }

  // Called from the function.
  void pause();

 private:
  static void enter();

  std::vector<std::byte> stack_;
  const std::function<void()>* function_ = nullptr;
  ucontext_t own_{};
  ucontext_t caller_{};
};

}  // namespace restride::emulator
