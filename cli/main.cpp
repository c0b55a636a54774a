#include <fcntl.h>
#include <unistd.h>

#include <new>

#include "commands.hpp"
#include "console.hpp"
#include "io/temporary_path.hpp"

namespace restride::cli {
namespace {

enum ExitStatus { kDone = 0, kFailure = 1, kUsage = 2 };

// If a standard stream is closed, a file would get its number, and messages would land in the file.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0)
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void run(const Request& request) {
  if (request.threads) set_num_threads(*request.threads);
  switch (request.command) {
    case Request::Command::Transform:
      return transform_file(request);
    case Request::Command::Explain:
      return explain(request);
    case Request::Command::Info:
      return info(request);
    case Request::Command::Bench:
      return bench(request);
  }
}

ExitStatus run_command_line(int count, const char* const* words) {
  try {
    if (const std::optional<Request> request = parse_command_line(count, words)) run(*request);
    return kDone;
  } catch (const UsageError& error) {
    note(std::string(error.what()) + "\nRun with --help for the arguments and examples.");
    return kUsage;
  } catch (const std::bad_alloc&) {
    note("out of memory");
  } catch (const std::exception& error) {
    note(error.what());
  }
  return kFailure;
}

}  // namespace
}  // namespace restride::cli

int main(int count, char** words) {
  restride::cli::occupy_closed_streams();
  restride::io::handle_signals();
  return restride::cli::run_command_line(count, words);
}
