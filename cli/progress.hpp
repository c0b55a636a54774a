#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace restride::cli {

// A bar on standard error, if that is a terminal and the work takes long. It leaves no trace.
class Progress {
 public:
  // In bytes. Without a total, it shows how many are done.
  explicit Progress(std::optional<int64_t> total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  static bool has_terminal();

  int64_t done() const { return done_; }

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

}  // namespace restride::cli
