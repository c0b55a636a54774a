// Runs the examples of --help and of the manual.
#include <sstream>

#include "help.hpp"
#include "restride/version.hpp"
#include "shell.hpp"
#include "spelling.hpp"

namespace restride::cli {
namespace {

using namespace samples;

std::vector<std::string> lines_of(const std::string& whole) {
  std::vector<std::string> lines;
  std::istringstream stream(whole);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

// The files that the examples speak of.
class Examples : public ShellTest {
 protected:
  Examples() {
    write("features.npy", npy("<f2", "(1, 12, 4, 6)", std::string(576, '\x38')));
    write("frame.npy", npy("|u1", "(32, 48, 3)", iota(4608)));
    write("next.npy", read("frame.npy"));
    write("indices.npy", npy("<i8", "(2, 3)", bytes_of<int64_t>({0, 1, 0, 1, 2, 3})));
    write("counts.tns", "# shape: 2 3 6\n1 1 2 0.5\n1 2 1 7\n2 3 4 1e-3\n");
    write("model.safetensors",
          safetensors("{" + entry("up.conv1.weight", "F32", "[12,4,3,3]", 0, 1728) + "," +
                          entry("up.conv1.bias", "F32", "[12]", 1728, 1776) + "}",
                      std::string(1776, '\x3f')));
    output_of("mkdir old; cp model.safetensors old/model-00001-of-00001.safetensors");
    write("old/model.safetensors.index.json",
          R"({"weight_map": {"up.conv1.weight": "model-00001-of-00001.safetensors"}})");
    write("steps.txt",
          "# Convolutions for an engine that wants their channels last.\n"
          "rearrange 'o i h w -> o h w i' --tensor '*.weight' --rank 4\n"
          "copy --floats --except '*.bias' --dtype bfloat16\n");
  }
};

TEST_F(Examples, OfTheHelp) {
  std::vector<std::string> commands = {"apply", "explain", "info", "bench"};
  for (const Op* op : all_ops()) commands.push_back(command_name(*op));
  const std::string overview = output_of("restride --help");
  std::string pages = overview;
  for (const std::string& command : commands) {
    EXPECT_TRUE(contains(overview, "\n  " + command + ' '));
    pages += output_of("restride " + command + " --help");
  }
  for (const std::string_view example : help::kExamples) {
    EXPECT_TRUE(contains(pages, "\n  restride " + std::string(example) + '\n'));
  }
  for (const std::string& line : lines_of(pages)) {
    if (line.starts_with("  restride ")) output_of(line);
  }
}

TEST_F(Examples, TheVersionAndTheInstructionSetAreTold) {
  EXPECT_EQ(output_of("restride --version"), "restride " + std::string(version()) + '\n');
  EXPECT_TRUE(contains(output_of("RESTRIDE_ISA=scalar restride info"), "scalar"));
}

struct Example {
  std::string command;
  std::string printed;
};

// In a `console` block, "$ " starts a command, and what it prints follows.
std::vector<Example> examples_in(const std::string& markdown) {
  std::vector<Example> examples;
  bool in_block = false;
  for (const std::string& line : lines_of(markdown)) {
    if (line.starts_with("```")) {
      in_block = line == "```console";
    } else if (in_block && line.starts_with("$ ")) {
      examples.push_back({line.substr(2), ""});
    } else if (in_block) {
      Example& last = examples.at(examples.size() - 1);
      last.command.ends_with('\\') ? last.command += '\n' + line : last.printed += line + '\n';
    }
  }
  return examples;
}

// A last line "..." stands for output that depends on the machine.
TEST_F(Examples, OfTheManual) {
  const std::vector<Example> examples =
      examples_in(read(ROOT "/README.md") + read(ROOT "/docs/command.md"));
  EXPECT_GT(examples.size(), 10U);
  for (const auto& [command, printed] : examples) {
    const std::string actual = output_of(command);
    const size_t length = printed.ends_with("...\n") ? printed.size() - 4 : std::string::npos;
    EXPECT_EQ(actual.substr(0, length), printed.substr(0, length)) << command;
  }
}

}  // namespace
}  // namespace restride::cli
