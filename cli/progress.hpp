#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>

#include "restride/executor.hpp"

namespace restride::cli {

// A bar on standard error, if that is a terminal and the work takes long. It leaves no trace.
class Progress {
 public:
  // In bytes. Without a total, it shows how many are done.
  explicit Progress(std::optional<int64_t> total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  bool is_shown() const { return is_shown_; }

  void advance(int64_t bytes);
  void set_total(int64_t bytes) { total_ = bytes; }
  void hide() { is_shown_ = false; }

  // Frees the line for a message.
  void erase();

 private:
  using Clock = std::chrono::steady_clock;

  std::optional<int64_t> total_;
  int64_t done_ = 0;
  bool is_shown_;
  int drawn_width_ = 0;
  Clock::time_point next_draw_;
};

// Runs the tasks of one plan on the built-in pool. As each ends it reports that task's share of
// `bytes`, from any thread but never from two at once. A plan of several passes reports all the
// bytes in its first, and one that is too small for tasks reports none.
class CountingExecutor final : public Executor {
 public:
  CountingExecutor(int64_t bytes, std::function<void(int64_t)> report)
      : unreported_(bytes), report_(std::move(report)) {}

  int64_t unreported() const { return unreported_; }

  int concurrency() const override;
  void run(int count, Task task) override;

 private:
  void run_and_report(int index);

  int64_t unreported_;
  std::function<void(int64_t)> report_;
  Task task_{};
  int unfinished_ = 0;
  std::mutex mutex_;
};

}  // namespace restride::cli
