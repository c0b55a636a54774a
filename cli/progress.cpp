#include "progress.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "base/check.hpp"

namespace restride::cli {
namespace {

constexpr std::chrono::milliseconds kFirstDraw(500);
constexpr std::chrono::milliseconds kBetweenDraws(100);

std::string bar(int64_t done, int64_t total) {
  constexpr int kCells = 40;
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  return text("[{:<{}}] {:3.0f}%", std::string(static_cast<size_t>(share * kCells), '#'), kCells,
              100 * share);
}

}  // namespace

Progress::Progress(std::optional<int64_t> total)
    : total_(total),
      is_shown_(::isatty(STDERR_FILENO) != 0),
      next_draw_(Clock::now() + kFirstDraw) {}

void Progress::advance(int64_t bytes) {
  done_ += bytes;
  if (!is_shown_ || Clock::now() < next_draw_) return;
  next_draw_ = Clock::now() + kBetweenDraws;
  const std::string line = total_ > 0 ? bar(done_, *total_) : text("{} MB", done_ / 1'000'000);
  drawn_width_ = static_cast<int>(line.size());
  std::fprintf(stderr, "\r%s", line.c_str());
}

void Progress::erase() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", drawn_width_, "");
  drawn_width_ = 0;
}

// Work is cut into tasks by this number, and even one thread's must be cut to be counted.
int CountingExecutor::concurrency() const { return std::max(num_threads(), 4); }

void CountingExecutor::run(int count, Task task) {
  task_ = task;
  unfinished_ = count;
  const auto run_one = [](void* self, int index) {
    static_cast<CountingExecutor*>(self)->run_and_report(index);
  };
  default_executor().run(count, {run_one, this});
}

void CountingExecutor::run_and_report(int index) {
  task_(index);
  const std::lock_guard lock(mutex_);
  const int64_t share = unreported_ / unfinished_--;
  unreported_ -= share;
  report_(share);
}

}  // namespace restride::cli
