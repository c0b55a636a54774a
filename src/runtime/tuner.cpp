// Finds a faster schedule for a plan by timing some. Each alternative that gains is kept, and the
// next is tried on top of it.
#include <chrono>

#include "base/check.hpp"
#include "runtime/plan_state.hpp"

namespace restride {
namespace {

// A plan must be this much faster to count as such.
constexpr double kBeyondNoise = 0.97;

// Noise only ever adds time, so the least of a few runs is the best estimate.
template <class Run>
double least_seconds(int runs, const Run& run) {
  using Clock = std::chrono::steady_clock;
  Clock::duration least = Clock::duration::max();
  for (int i = 0; i < runs; ++i) {
    const Clock::time_point start = Clock::now();
    run();
    least = std::min(least, Clock::now() - start);
  }
  return std::chrono::duration<double>(least).count();
}

// A kernel's name can only stand first, so a new one takes the place of the old. Of two settings
// the later counts.
std::string on_top_of(std::string_view kept, std::string_view words) {
  const auto names_kernel = [](std::string_view all) {
    return all.substr(0, all.find(' ')).find('=') == std::string_view::npos;
  };
  if (kept.empty() || words.empty()) return std::string(words);
  if (!names_kernel(words)) return text("{} {}", kept, words);
  if (!names_kernel(kept)) return text("{} {}", words, kept);
  return text("{}{}", words, kept.substr(std::min(kept.find(' '), kept.size())));
}

}  // namespace

Plan replanned(const Plan& plan, std::string_view words) {
  const Plan::State& state = Plan::State::of(plan);
  try {
    return plan_chain(state.op, state.chain.value(), state.inputs,
                      {.kernel = on_top_of(state.forced, words), .outs = state.outputs},
                      PastLimit::AddPass);
  } catch (const Error&) {
    return {};
  }
}

Plan Plan::tune(Tensors xs, Tensors outs, const RunOptions& options) const {
  const auto time = [&](const Plan& plan, int runs) {
    return least_seconds(runs, [&] { plan.run(xs, outs, options); });
  };
  const State& state = State::of(*this);
  const auto alternatives_to = [](const Plan& plan) {
    return plan.state_->program ? plan.state_->program->alternatives() : Alternatives();
  };
  if (alternatives_to(*this).empty()) {
    run(xs, outs, options);
    return *this;
  }
  // The first runs fill the caches and wake the threads.
  const double own_seconds = time(*this, state.forced.empty() ? 4 : 2);
  Plan best = *this;
  double best_seconds = own_seconds;
  const auto try_words = [&](std::string_view words) {
    const Plan trial = replanned(best, words);
    const double seconds = trial ? time(trial, 2) : best_seconds;
    if (seconds >= kBeyondNoise * best_seconds) return;
    best = trial;
    best_seconds = seconds;
  };
  if (!state.forced.empty()) try_words({});
  for (const std::string& words : alternatives_to(best)) try_words(words);
  // The winner may have been lucky, or the machine busier at the start.
  if (best.state_ == state_) return best;
  const double again = time(best, 2);
  return again < kBeyondNoise * std::min(own_seconds, time(*this, 2)) ? best : *this;
}

}  // namespace restride
