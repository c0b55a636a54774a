#include "emulator/fiber.hpp"

namespace restride::emulator {
namespace {

constexpr size_t kStackBytes = 256 << 10;

Fiber* starting = nullptr;

// As swapcontext, which AddressSanitizer intercepts to wipe what it knows of the stack.
void switch_context(ucontext_t& from, const ucontext_t& to) {
  volatile bool back = false;
  getcontext(&from);
  if (back) return;
  back = true;
  setcontext(&to);
}

}  // namespace

void Fiber::start(const std::function<void()>& function) {
  function_ = &function;
  if (stack_.empty()) {
    stack_.resize(kStackBytes);
    getcontext(&own_);
    own_.uc_stack = {};
    own_.uc_stack.ss_sp = stack_.data();
    own_.uc_stack.ss_size = stack_.size();
    makecontext(&own_, enter, 0);
    starting = this;
  }
  resume();
}

void Fiber::resume() { switch_context(caller_, own_); }

void Fiber::pause() { switch_context(own_, caller_); }

void Fiber::enter() {
  Fiber& self = *starting;
  for (;;) {
    (*self.function_)();
    self.function_ = nullptr;
    self.pause();
  }
}

}  // namespace restride::emulator
