#include "io/temporary_path.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <random>
#include <string_view>

#include "base/check.hpp"

namespace restride::io {
namespace {

std::atomic<const char*> pending_path = nullptr;

void remove_pending_file() {
  if (const char* path = pending_path.load()) ::unlink(path);
}

void end_by_signal(int number) {
  remove_pending_file();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void end_by_mapping_fault(int /*number*/) {
  static std::atomic_flag reported;
  while (reported.test_and_set()) ::pause();  // Another thread is ending the process.
  remove_pending_file();
  constexpr std::string_view kMessage =
      "restride: a mapped file failed: the input shrank, or the disk is full or faulty\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

TemporaryPath::TemporaryPath(const std::string& neighbour) {
  std::random_device random;
  const std::string folder = neighbour.substr(0, neighbour.rfind('/') + 1);
  path_ = text("{}.restride-{:08x}{:08x}.tmp", folder, random(), random());
  pending_path = path_.c_str();
}

TemporaryPath::~TemporaryPath() {
  remove_pending_file();
  pending_path = nullptr;
}

void handle_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU}) {
    // What the caller ignores, as nohup does, stays ignored.
    if (std::signal(number, end_by_signal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGBUS, end_by_mapping_fault);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace restride::io
