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
  if (kept.empty()) return std::string(words);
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
  const auto alternatives = state.program ? state.program->alternatives() : Alternatives();
  // The first runs fill the caches and wake the threads.
  const double own_seconds = time(*this, alternatives.empty() ? 1 : 4);
  Plan best = *this;
  double best_seconds = own_seconds;
  for (const std::string& words : alternatives) {
    const Plan trial = replanned(best, words);
    const double seconds = trial ? time(trial, 2) : best_seconds;
    if (seconds >= kBeyondNoise * best_seconds) continue;
    best = trial;
    best_seconds = seconds;
  }
  // The winner may have been lucky, or the machine busier at the start.
  if (best.state_ == state_) return best;
  const double again = time(best, 2);
  return again < kBeyondNoise * std::min(own_seconds, time(*this, 2)) ? best : *this;
}

}  // namespace restride
