// Whole checkpoints: shards, the choice of tensors, and files of steps.
#ifdef __linux__
#include <sys/inotify.h>
#endif

#include <algorithm>
#include <array>
#include <csignal>

#include "io/output_file.hpp"
#include "io/safetensors.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Checkpoints : public ShellTest {
 protected:
  Checkpoints() {
    output_of("mkdir -p old/sub");
    write("old/a.safetensors", safetensors("{" + entry("body.weight", "F32", "[2,2]", 0, 16) + "," +
                                               entry("step", "I16", "[1]", 16, 18) + "}",
                                           bytes_of<float>({1, 2, 3, 4}) + "ss"));
    write("old/sub/b.safetensors",
          safetensors("{" + entry("head.weight", "F32", "[1,2]", 0, 8) + "," +
                          entry("head.bias", "F32", "[1]", 8, 12) + "}",
                      bytes_of<float>({5, 6, 7})));
    write("old/index.json",
          R"({"metadata": {"total_size": 30, "total_parameters": 8}, "weight_map": {
        "body.weight": "a.safetensors", "step": "a.safetensors",
        "head.weight": "sub/b.safetensors", "head.bias": "sub/b.safetensors"}})");
  }

  std::string data_of(const std::string& name) const {
    const std::string file = read(name);
    return std::string(io::read_safetensors(file).data);
  }

  std::string picked(const std::string& flags) const {
    return output_of("restride expand-dims old/index.json new/index.json --axes 0 --dry-run " +
                     flags + " | sed -n 's/ .* -> .*/ /p' | tr -d '\\n'");
  }
};

TEST_F(Checkpoints, AnIndexStandsForItsShards) {
  output_of("restride copy old/index.json new/deep/model.json --floats --dtype int8");
  EXPECT_EQ(output_of("restride info new/deep/model.json"),
            "step I16 [1]\nbody.weight I8 [2, 2]\nhead.weight I8 [1, 2]\nhead.bias I8 [1]\n");
  EXPECT_EQ(data_of("new/deep/a.safetensors"), "ss\1\2\3\4");
  EXPECT_EQ(data_of("new/deep/sub/b.safetensors"), "\5\6\7");
  EXPECT_TRUE(contains(read("new/deep/model.json"), R"("total_size": 9)"));
  output_of("cd old; restride pad index.json ./index.json --tensor head.bias --margins 2,0");
  EXPECT_EQ(data_of("old/sub/b.safetensors"), bytes_of<float>({5, 6, 0, 0, 7}));
  EXPECT_TRUE(
      contains(read("old/index.json"), "\"total_parameters\": 10,\n    \"total_size\": 38"));
  EXPECT_FALSE(contains(state(), ".restride-"));
}

TEST_F(Checkpoints, FlagsNarrowTheChoice) {
  EXPECT_EQ(picked("--floats"), "body.weight head.weight head.bias ");
  EXPECT_EQ(picked("--rank 1"), "step head.bias ");
  EXPECT_EQ(picked("--rank 0,2 --except 'head.*'"), "body.weight ");
  EXPECT_EQ(picked("--tensor 'head.*' --tensor step --floats --except '*.weight'"), "head.bias ");
  const std::string copy = "restride copy old/index.json new/index.json ";
  EXPECT_TRUE(fails(copy + "--floats --tensor step", 1, "the choice of tensors matches no tensor"));
  EXPECT_TRUE(fails(copy + "--rank 4", 1, "matches no tensor"));
  EXPECT_TRUE(fails(copy + "--except haed", 1, "--except 'haed' matches no tensor"));
}

TEST_F(Checkpoints, StepsPickByWhatEarlierStepsHaveLeft) {
  write("steps",
        "rearrange 'o i -> i o' --rank 2  # Both weights.\n"
        "flatten --tensor 'body.*' --dtype float16 --scale 100\n\n"
        "copy --rank 1 --floats \\\n  --dtype uint8 --scale 1\n");
  const std::string before = state();
  EXPECT_EQ(output_of("restride apply steps old/index.json new/index.json --dry-run"),
            "body.weight F32 [2, 2] -> U8 [4]\n"
            "head.weight F32 [1, 2] -> F32 [2, 1]\nhead.bias F32 [1] -> U8 [1]\n1 unchanged\n");
  EXPECT_EQ(state(), before);
  output_of("restride apply steps old/index.json new/index.json");
  EXPECT_EQ(data_of("new/a.safetensors"), "ss\x64\xff\xc8\xff");
  EXPECT_EQ(data_of("new/sub/b.safetensors"), bytes_of<float>({5, 6}) + '\7');
}

TEST_F(Checkpoints, StepsServeAnArrayToo) {
  write("steps", "permute --axes 1,0\npad --margins 0,0,0,1 --value 46\n");
  write("a.npy", npy("|u1", "(2, 2)", "abcd"));
  EXPECT_EQ(output_of("restride apply - a.npy --dry-run < steps"),
            "uint8 [2, 2] -> uint8 [2, 3]\n");
  output_of("restride apply steps a.npy a.npy");
  EXPECT_EQ(read("a.npy"), npy("|u1", "(2, 3)", "ac.bd."));
}

TEST_F(Checkpoints, ABadStepIsNamedByItsLine) {
  for (const auto& [step, cause] : std::vector<std::pair<std::string, std::string>>{
           {"restride copy", "'restride' is not an op"},
           {"rename --from a", "--from requires --into"},
           {"rename --from 'a.{n' --into b", "--from: 'a.{n' has a { alone"},
           {"rename --from '{a.b}' --into b", "--from: '{a.b}' is no field"},
           {"rename --from '{a}' --into '{b}'", "--from and --into: '{a}' has no field {b}"},
           {"stack --from '{a}.{b}' --into c",
            "--from and --into: {b} in '{a}.{b}' stands for nothing"},
           {"split --parts 2 --from a --into 'b{i}' 'c{i}'",
            "--from and --into: {i} in 'b{i}' stands"},
           {"drop", "drop needs --tensor"},
           {"dequantize --dtype F16 --zero-point 1", "--zero-point and --flip need --scale"},
           {"dequantize --dtype F16", "there is no quantised weight"},
           {"copy --dtyp int8", "The following argument"},
           {"copy --help", "The following argument"},
           {"copy --dtype int7", "--dtype: "},
           {"pad", "--margins is required"},
           {"rearrange 'a b", "a ' is not closed"},
           {"copy --tensor x", "--tensor 'x' matches no tensor"},
           {"copy --rank 3", "the choice of tensors matches no tensor"},
           {"squeeze --axes 1 --tensor head.weight", "tensor 'head.weight': squeeze of [1, 2]"},
       }) {
    write("steps", "copy\n# Then:\n" + step);
    const std::string before = state();
    EXPECT_TRUE(fails("restride apply steps old/index.json new/index.json", 1,
                      "'steps': line 3: " + cause));
    EXPECT_EQ(state(), before);
  }
}

TEST_F(Checkpoints, AFailureLeavesEveryOldFile) {
  output_of("mkdir -p blocked/sub/b.safetensors linked elsewhere; ln -s ../elsewhere linked/sub");
  const std::string before = state();
  const std::string grow = "restride pad --tensor head.bias --margins 0,5000 old/index.json ";
  EXPECT_TRUE(fails("ulimit -f 4; " + grow + "old/index.json", 1, "cannot reserve"));
  EXPECT_TRUE(fails("ulimit -f 4; " + grow + "new/deep/index.json", 1, "cannot reserve"));
  EXPECT_TRUE(fails(grow + "blocked/index.json", 1, "it is not a regular file"));
  EXPECT_TRUE(fails(grow + "linked/index.json", 1, "leads out of its folder, by a link"));
  EXPECT_TRUE(fails(grow + "old/other.json", 1, "would replace one that the old checkpoint needs"));
  EXPECT_TRUE(
      fails(grow + "old/a.safetensors", 1, "would replace one that the old checkpoint needs"));
  EXPECT_TRUE(fails(grow + "one.npy", 2, "would be an index.json"));
  EXPECT_EQ(state(), before);
}

TEST_F(Checkpoints, AShardIsReplacedOnlyAlongWithItsIndex) {
  output_of("cp -R old other");
  write("other/part.json", R"({"weight_map": {"step": "a.safetensors"}})");
  const std::string before = state();
  const std::string cast = "restride copy --floats --dtype int8 old/index.json other/";
  EXPECT_TRUE(fails(cast + "int8.json", 1, "'a.safetensors' would replace a file that is no part"));
  EXPECT_TRUE(fails(cast + "part.json", 1, "'sub/b.safetensors' would replace a file"));
  EXPECT_EQ(state(), before);
  output_of(cast + "index.json");
  EXPECT_EQ(data_of("other/sub/b.safetensors"), "\5\6\7");
}

TEST_F(Checkpoints, AnIndexMustAgreeWithItsShards) {
  const auto with = [&](const std::string& shard) {
    write("old/index.json", R"({"weight_map": {"lost": ")" + shard + "\"}}");
    return "restride info old/index.json";
  };
  output_of("mkfifo old/pipe");
  EXPECT_TRUE(fails(with("a.safetensors"), 1, "puts tensor 'lost' in 'old/a.safetensors'"));
  EXPECT_TRUE(fails(with("c.safetensors"), 1, "cannot read 'old/c.safetensors'"));
  EXPECT_TRUE(fails(with("../old/a.safetensors"), 1, "leads out of the index's folder"));
  EXPECT_TRUE(fails(with("pipe"), 1, "not a regular file"));
}

TEST_F(Checkpoints, ALinkIsReadButNotWrittenThrough) {
  output_of("mv old/a.safetensors blob; ln -s ../blob old/a.safetensors; chmod 640 blob");
  const std::string blob = read("blob");
  output_of("restride copy old/index.json old/index.json --floats --dtype int8");
  EXPECT_EQ(data_of("old/a.safetensors"), "ss\1\2\3\4");
  EXPECT_EQ(read("blob"), blob);
  EXPECT_EQ(output_of("ls -l old/a.safetensors").substr(0, 10), "-rw-r-----");
}

// The last shard grows to 800 MB, which takes long enough for the signal to come first.
TEST_F(Checkpoints, CtrlCLeavesEveryOldFile) {
  const std::string before = state();
  for (const std::string folder : {"old", "new"}) {
    const pid_t process = start("exec restride pad old/index.json " + folder +
                                "/index.json --tensor head.bias --margins 0,200000000");
    const auto has_started = [&] {
      std::error_code absent;
      for (const auto& file :
           std::filesystem::directory_iterator(this->folder() / folder / "sub", absent)) {
        if (file.path().extension() == ".tmp") return true;
      }
      return false;
    };
    for (int tries = 0; tries < 60'000 && !has_started(); ++tries) ::usleep(1000);
    ::kill(process, SIGINT);
    EXPECT_EQ(finish(process).status, 128 + SIGINT);
    EXPECT_EQ(state(), before);
  }
}

TEST_F(Checkpoints, ASecondRunOntoOneIndexOrShardIsRefused) {
  output_of("cp -R old new");
  const std::string before = state();
  for (const char* name : {"new/index.json", "new/sub/b.safetensors"}) {
    const io::OutputFile first(folder() / name);
    EXPECT_TRUE(fails("restride flip old/index.json new/index.json", 1, "another run"));
  }
  EXPECT_EQ(state(), before);
}

#ifdef __linux__
// A kill can leave the folder as it is after any of the renames, which the system reports in order.
TEST_F(Checkpoints, NoRenameLeavesAMixture) {
  io::Descriptor watcher;
  watcher.reset(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (const char* name : {"old", "old/sub"}) {
    ASSERT_GE(::inotify_add_watch(watcher.number(), (folder() / name).c_str(), IN_MOVE), 0);
  }
  output_of("restride flip old/index.json old/index.json");
  alignas(inotify_event) std::array<char, 4096> events{};
  const ssize_t size = ::read(watcher.number(), events.data(), events.size());
  const std::vector<std::string> names = {"index.json", "a.safetensors", "b.safetensors"};
  std::string ages = "ooo";  // Each of them is old, new or missing.
  std::string history;
  for (ssize_t at = 0; at < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(events.data() + at);
    at += sizeof event + event.len;
    const auto name = std::find(names.begin(), names.end(), event.name);
    if (name == names.end()) continue;
    ages[name - names.begin()] = (event.mask & IN_MOVED_TO) != 0 ? 'n' : '-';
    history += ages + ' ';
  }
  EXPECT_EQ(history, "-oo --o --- -n- -nn nnn ");
}
#endif

TEST_F(Checkpoints, RenamesAreTakenBackIfALaterOneFails) {
  const std::string before = state();
  {
    std::deque<io::OutputFile> files;
    for (const char* name : {"old/a.safetensors", "old/fresh", "old/sub/b.safetensors"}) {
      files.emplace_back(folder() / name).write("new");
    }
    files.emplace_back(folder() / "old/index.json");
    output_of("rm old/sub/.restride-*.tmp");
    EXPECT_TRUE(refuses([&] { io::OutputFile::commit(files); }, "b.safetensors"));
  }
  EXPECT_EQ(state(), before);
}

}  // namespace
}  // namespace restride::cli
