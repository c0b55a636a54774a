// Whatever goes wrong, the old output stays whole and no temporary file stays behind.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "files.hpp"
#include "io/descriptor.hpp"
#include "shell.hpp"
#include "spelling.hpp"
#include "support/helpers.hpp"

namespace restride::cli {
namespace {

using namespace samples;
namespace fs = std::filesystem;

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe(ends.data()), 0);
    for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
    reading.reset(ends[0]);
    writing.reset(ends[1]);
  }

  void send(const std::string& bytes) const {
    EXPECT_EQ(::write(writing.number(), bytes.data(), bytes.size()), std::ssize(bytes));
  }

  io::Descriptor reading;
  io::Descriptor writing;
};

class Faults : public ShellTest {
 protected:
  Faults() {
    write("in.npy", npy("|u1", "(100, 100)", iota(10000)));
    write("in.safetensors",
          safetensors("{" + entry("w", "U8", "[100,100]", 0, 10000) + "}", iota(10000)));
    write("in.tns", "# shape: 2 2\n1 2 " + std::string(10000, '5') + '\n');
    write("old", "old");
  }

  void TearDown() override {
    EXPECT_EQ(read("old"), "old");
    EXPECT_FALSE(contains(listing(), ".restride-"));
  }

  static std::string transpose(const std::string& files) {
    return "restride rearrange " + files + " 'a b -> b a'";
  }

  // Starts a command that writes part of its output and then waits for more input.
  pid_t start_and_stall(const Pipe& input, const std::string& output, int err = -1) const {
    const pid_t process =
        start("exec " + transpose("- " + output), input.reading.number(), -1, err);
    input.send(read("in.tns") + "1 1 a\n2 2 b\n");
    const auto is_writing = [&] {
      return std::any_of(fs::directory_iterator(folder()), {}, [&](const fs::path& file) {
        return file.extension() == ".tmp" && !read(file).empty();
      });
    };
    for (int tries = 0; tries < 6000 && !is_writing(); ++tries) ::usleep(10'000);
    EXPECT_TRUE(is_writing());
    return process;
  }
};

TEST_F(Faults, BadInput) {
  write("short.npy", read("in.npy").substr(0, 200));
  write("late.tns", read("in.tns") + "1 1 a\n1 1 a\n3 1 a\n");
  write("big.npy", npy(">i8", "(1, 1)", iota(8)));
  write("far.npy", npy("<i8", "(2, 1)", bytes_of<int64_t>({0, 4})));
  write("a.npy.gz", "\x1f\x8b\x08");
  write("a.npz", "PK\x03\x04");
  EXPECT_TRUE(fails(transpose("none.npy old"), 1, "cannot read 'none.npy'"));
  EXPECT_TRUE(fails(transpose("short.npy old"), 1, "'short.npy': the file is cut short"));
  EXPECT_TRUE(fails(transpose("late.tns old"), 1, "'late.tns': line 5"));
  EXPECT_TRUE(fails(transpose("a.npy.gz old"), 1, "zcat"));
  EXPECT_TRUE(fails(transpose("a.npz old"), 1, ".npz"));
  EXPECT_TRUE(fails(transpose("old old"), 1, "must end in"));
  EXPECT_TRUE(fails(transpose("big.npy old") + " --dtype complex64", 1, "cannot convert to"));
  EXPECT_TRUE(fails("restride sparse-reshape far.npy old --shape 4 --to 2,2", 1, "entry 1"));
  EXPECT_TRUE(fails("restride depth-to-space in.npy old --block 3 --layout CW", 1, "100 channels"));
}

// A limit on a file's size fails the same calls as a full disk.
TEST_F(Faults, FullDisk) {
  EXPECT_TRUE(fails("ulimit -f 4; " + transpose("in.npy old"), 1, "cannot reserve 10128 bytes"));
  EXPECT_TRUE(fails("ulimit -f 4; " + transpose("in.safetensors old"), 1, "cannot reserve"));
  EXPECT_TRUE(fails("ulimit -f 4; " + transpose("in.tns old"), 1, "cannot write 'old'"));
}

TEST_F(Faults, NoPlaceToWrite) {
  EXPECT_TRUE(fails(transpose("in.npy none/out.npy"), 1, "folder of 'none/out.npy'"));
  EXPECT_TRUE(fails(transpose("in.npy ."), 1, "cannot write '.'"));
  EXPECT_TRUE(fails(transpose("in.npy ''"), 1, "cannot write ''"));
  EXPECT_TRUE(fails(transpose("in.npy -"), 1, "not a regular file"));
}

TEST_F(Faults, NoPermission) {
  const std::string as_user =
      ::geteuid() == 0 ? "setpriv --bounding-set -dac_override --inh-caps -dac_override " : "";
  EXPECT_TRUE(fails("chmod 555 .; " + as_user + transpose("in.npy old"), 1, "Permission denied"));
  EXPECT_TRUE(fails("chmod 755 .; chmod 444 old; " + as_user + transpose("in.npy old"), 1,
                    "Permission denied"));
}

TEST_F(Faults, ClosedPipe) {
  for (const std::string& line :
       {transpose("in.tns -"), transpose("in.tns old"), std::string("restride info")}) {
    Pipe pipe;
    pipe.reading.reset();
    const Outcome outcome = finish(start(line, -1, pipe.writing.number()));
    EXPECT_EQ(outcome.status, 1) << line;
    EXPECT_TRUE(contains(outcome.err, "cannot write standard output"));
  }
}

TEST_F(Faults, MessagesForAClosedStreamStayOutOfTheFile) {
  write("bare.tns", "1 2 x\n");
  EXPECT_EQ(output_of(transpose("bare.tns new.tns") + " <&- 2>&-"), "2,1\n");
  EXPECT_EQ(read("new.tns"), "# shape: 2 1\n2 1 x\n");
}

TEST_F(Faults, SignalInMidWrite) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
    const Pipe input;
    const pid_t process = start_and_stall(input, "old");
    ::kill(process, number);
    EXPECT_EQ(finish(process).status, 128 + number);
    EXPECT_EQ(listing().starts_with(".restride-"), number == SIGKILL);
  }
  // The next run takes over the lock that was left.
  output_of("rm .restride-*.tmp; " + transpose("in.tns old"));
  write("old", "old");
}

TEST_F(Faults, ASecondRunOntoOneFileIsRefused) {
  const std::string before = read("in.tns");
  output_of("ln -s . here");
  Pipe input;
  const pid_t first = start_and_stall(input, "in.tns");
  for (const std::string output : {"in.tns", "here/in.tns"}) {
    EXPECT_TRUE(fails(transpose("in.tns " + output), 1, "another run of restride is writing it"));
  }
  EXPECT_TRUE(read("in.tns") == before);
  output_of(transpose("in.tns " + std::string(255, 'n')));
  input.writing.reset();
  EXPECT_EQ(finish(first).status, 0);
  EXPECT_TRUE(read("in.tns").ends_with("1 1 a\n2 2 b\n"));
}

TEST_F(Faults, AStreamThatLeadsToTheInputIsRefused) {
  for (const std::string files :
       {"in.tns - >> in.tns", "- - < in.tns >> in.tns", "in.tns /dev/fd/7 7>> in.tns",
        "in.tns - 1<> in.tns", "in.npy /dev/stdout >> in.npy",
        "in.safetensors /dev/stdout >> in.safetensors"}) {
    const std::string before = output_of("cksum in.*");
    EXPECT_TRUE(fails("ulimit -f 1000; " + transpose(files), 1, "it leads to the input"));
    EXPECT_EQ(output_of("cksum in.*"), before);
  }
}

// The system sends SIGBUS when a mapped file shrinks, or its disk fails.
TEST_F(Faults, FaultInAMapping) {
  const Pipe input;
  const pid_t process = start_and_stall(input, "old");
  ::kill(process, SIGBUS);
  const Outcome outcome = finish(process);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "a mapped file failed"));
}

// A cut within the last page raises no signal. The file changes here just after it is opened.
TEST_F(Faults, AnInputThatChangesDuringTheRun) {
  Request request;
  request.transforms.emplace_back().operation =
      read_operation(std::vector<std::string>{"a b -> b a"}, {});
  request.outputs = {folder() / "old"};
  for (const std::string name : {"in.npy", "in.safetensors", "in.tns"}) {
    const fs::path path = folder() / name;
    const std::string whole = read(name);
    request.inputs = {path};
    io::InputFile cut(path);
    fs::resize_file(path, whole.size() - 100);
    EXPECT_REFUSED(transform_input(request, cut),
                   "the file shrank from " + std::to_string(whole.size()));

    write(name, whole);
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
    io::InputFile rewritten(path);
    write(name, whole);
    EXPECT_REFUSED(transform_input(request, rewritten),
                   "the file was written to while it was read");

    // As by a run in place that ends before this one asks for the lock.
    io::InputFile replaced(path);
    output_of(transpose(name + ' ' + name));
    EXPECT_REFUSED(transform_input(request, replaced), "the file was replaced");
  }
}

TEST_F(Faults, AnOpenStreamIsWrittenWhereItStands) {
  output_of("ln -s /dev/fd/1 link");
  for (const std::string input : {"in.tns", "in.npy"}) {
    output_of(transpose(input + " expected"));
    for (const std::string stream :
         {" /dev/fd/1", " /dev//fd/./1", " link", " /dev/stderr 2>&1", " /dev/fd/7 7>&1"}) {
      const std::string line = "{ " + transpose(input + stream) + " && echo after; }";
      output_of("echo before > log; " + line + " >> log");
      EXPECT_TRUE(read("log") == "before\n" + read("expected") + "after\n") << line;
      output_of(line + " > log");
      EXPECT_TRUE(read("log") == read("expected") + "after\n") << line;
    }
    output_of("cat in.npy in.npy > long; " + transpose(input + " /dev/fd/7 7<> long"));
    EXPECT_TRUE(read("long") == read("expected"));
  }
}

// The input itself has that number.
TEST_F(Faults, AStreamThatTheCallerDidNotOpen) {
  const std::string before = read("in.tns");
  EXPECT_TRUE(fails(transpose("in.tns /dev/fd/3 3>&-"), 1, "cannot write '/dev/fd/3'"));
  EXPECT_TRUE(read("in.tns") == before);
}

TEST_F(Faults, TheOutputMayBeTheInput) {
  for (const std::string name : {"in.npy", "in.safetensors", "in.tns"}) {
    output_of(transpose(name + " expected"));
    EXPECT_NE(read(name), read("expected"));
    output_of(transpose(name + " ./" + name));
    EXPECT_EQ(read(name), read("expected"));
  }
}

TEST_F(Faults, ALinkIntoACacheIsReplacedAndNotFollowed) {
  output_of("mkdir A");
  for (const std::string name : {"in.npy", "in.safetensors", "in.tns"}) {
    const std::string shared = read(name);
    output_of(transpose(name + " expected"));
    for (const std::string& input : {"A/" + name, name}) {
      output_of("ln -sf ../" + name + " A; " + transpose(input + " A/" + name));
      EXPECT_TRUE(read("A/" + name) == read("expected"));
      EXPECT_TRUE(read(name) == shared);
    }
  }
}

TEST_F(Faults, APipeSurvivesAlsoBehindALink) {
  output_of("mkfifo fifo; ln -s fifo link; cat fifo > got & " + transpose("in.tns link") +
            "; wait");
  EXPECT_TRUE(fs::is_fifo(folder() / "fifo"));
  EXPECT_TRUE(read("got").starts_with("# shape: 2 2\n2 1 555"));
}

TEST_F(Faults, SlowWorkShowsProgressOnATerminal) {
  io::Descriptor screen;
  screen.reset(::posix_openpt(O_RDWR | O_NOCTTY));
  ASSERT_TRUE(::grantpt(screen.number()) == 0 && ::unlockpt(screen.number()) == 0);
  io::Descriptor terminal;
  terminal.reset(::open(::ptsname(screen.number()), O_RDWR | O_NOCTTY));
  Pipe input;
  const pid_t process = start_and_stall(input, "new.tns", terminal.number());
  pollfd drawn = {screen.number(), POLLIN, 0};
  for (int tries = 0; tries < 600 && ::poll(&drawn, 1, 100) == 0; ++tries) input.send("1 1 a\n");
  input.writing.reset();
  EXPECT_EQ(finish(process).status, 0);
  ASSERT_NE(drawn.revents, 0);
  std::string shown(1000, '\0');
  shown.resize(::read(screen.number(), shown.data(), shown.size()));
  EXPECT_TRUE(shown.starts_with("\r0 MB")) << shown;
}

}  // namespace
}  // namespace restride::cli
