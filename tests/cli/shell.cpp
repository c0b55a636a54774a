#include "shell.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "io/safetensors.hpp"

namespace restride::cli {

namespace fs = std::filesystem;

ShellTest::ShellTest() {
  std::string name = fs::temp_directory_path() / "restride-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  root_ = name;
  folder_ = root_ / "work";
  fs::create_directory(folder_);
  fs::create_directory_symlink(COMMAND_FOLDER, root_ / "bin");
}

ShellTest::~ShellTest() { fs::remove_all(root_); }

void ShellTest::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(folder_ / name, std::ios::binary) << bytes;
}

std::string ShellTest::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(folder_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

void ShellTest::save(const std::vector<Stored>& tensors, const std::string& file,
                     const std::string& metadata) const {
  std::string header = metadata.empty() ? "" : R"("__metadata__":)" + metadata;
  std::string data;
  for (const Stored& tensor : tensors) {
    const int64_t begin = std::ssize(data);
    data += tensor.data;
    header += (header.empty() ? "" : ",") +
              samples::entry(tensor.name, tensor.dtype, tensor.shape, begin, std::ssize(data));
  }
  fs::create_directories((folder_ / file).parent_path());
  write(file, samples::safetensors('{' + header + '}', data));
}

ShellTest::Tensors ShellTest::tensors_in(const std::string& checkpoint) const {
  output_of("restride copy " + checkpoint + " ../whole.safetensors");
  const std::string file = read("../whole.safetensors");
  const io::Checkpoint content = io::read_safetensors(file);
  Tensors tensors;
  for (const io::CheckpointEntry& entry : content.entries) {
    tensors[entry.name] = entry.dtype + ' ' + to_string(Dims(entry.shape)) + ' ' +
                          std::string(content.data.substr(entry.begin, entry.end - entry.begin));
  }
  return tensors;
}

std::string ShellTest::state() const {
  return output_of("find . | sort; find . -type f | sort | xargs cksum");
}

std::string ShellTest::listing() const {
  std::set<std::string> sorted;
  for (const auto& file : fs::directory_iterator(folder_)) sorted.insert(file.path().filename());
  std::string names;
  for (const std::string& name : sorted) names += name + ' ';
  return names;
}

pid_t ShellTest::start(const std::string& line, int in, int out, int err) const {
  const std::string script = "PATH=\"${PWD%/*}/bin:$PATH\"\n" + line;
  const pid_t process = ::fork();
  if (process < 0) throw std::runtime_error("cannot fork");
  if (process > 0) return process;
  for (const int number : {SIGINT, SIGHUP, SIGPIPE}) std::signal(number, SIG_DFL);
  if (::chdir(folder_.c_str()) == 0) {
    ::dup2(in >= 0 ? in : ::open("/dev/null", O_RDONLY), STDIN_FILENO);
    ::dup2(out >= 0 ? out : ::creat("../out", 0600), STDOUT_FILENO);
    ::dup2(err >= 0 ? err : ::creat("../err", 0600), STDERR_FILENO);
    ::execl("/bin/sh", "sh", "-c", script.c_str(), nullptr);
  }
  std::_Exit(127);
}

Outcome ShellTest::finish(pid_t process) const {
  int status = 0;
  EXPECT_EQ(::waitpid(process, &status, 0), process);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read("../out"),
          read("../err")};
}

Outcome ShellTest::run(const std::string& line) const { return finish(start(line)); }

std::string ShellTest::output_of(const std::string& line) const {
  const Outcome outcome = run(line);
  EXPECT_EQ(outcome.status, 0) << line << '\n' << outcome.err;
  return outcome.out;
}

testing::AssertionResult ShellTest::fails(const std::string& line, int status,
                                          const std::string& cause) const {
  const Outcome outcome = run(line);
  if (outcome.status == status) return samples::contains(outcome.err, cause);
  return testing::AssertionFailure() << line << " gave " << outcome.status << ": " << outcome.err;
}

}  // namespace restride::cli
