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
    write("steps.txt", "copy --dtype bfloat16\n");
    save({{"model.layers.0.qkv.weight", "U8", "[16,1]", iota(16)}}, "llm/model.safetensors");
    save({{"0.qkv_proj.weight", "U8", "[288,1]", iota(288)},
          {"0.gate_up_proj.weight", "U8", "[2,1]", "gu"}},
         "phi3/model.safetensors");
    std::vector<Stored> experts;
    for (const std::string kind : {"gate", "up", "down"}) {
      for (const std::string e : {"0", "1"}) {
        experts.push_back(
            {"0.experts." + e + '.' + kind + "_proj.weight", "U8", "[1,2]", kind[0] + e});
      }
    }
    save(experts, "moe/model.safetensors");
    save({{"w", "F8_E4M3", "[129,1]", std::string(129, '\x38')},
          {"w_scale_inv", "F32", "[2,1]", bytes_of<float>({1, 2})}},
         "fp8/model.safetensors");
    write("fp8/config.json",
          R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": [128, 128]}})");
  }

  size_t run_examples_in(const std::string& markdown) const;
};

TEST_F(Examples, OfTheHelp) {
  std::vector<std::string> commands = {"apply", "explain", "info", "bench"};
  for (const Op* op : command_ops()) commands.push_back(command_name(*op));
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
    if (line.starts_with("  restride ")) output_of("rm -rf out; " + line);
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

// A last line "..." stands for output that depends on the machine. A file of steps is what is
// shown.
size_t Examples::run_examples_in(const std::string& markdown) const {
  const std::vector<Example> examples = examples_in(markdown);
  for (const auto& [command, printed] : examples) {
    if (command.starts_with("cat ") && command.ends_with(".txt")) write(command.substr(4), printed);
    const std::string actual = output_of(command);
    const size_t length = printed.ends_with("...\n") ? printed.size() - 4 : std::string::npos;
    EXPECT_EQ(actual.substr(0, length), printed.substr(0, length)) << command;
  }
  return examples.size();
}

TEST_F(Examples, OfTheManual) {
  EXPECT_GT(run_examples_in(read(ROOT "/README.md") + read(ROOT "/docs/command.md")), 10U);
}

TEST_F(Examples, OfThePageOnTuning) {
  EXPECT_GT(run_examples_in(read(ROOT "/docs/tuning.md")), 0U);
}

TEST_F(Examples, OfTheRecipes) {
  run_examples_in(read(ROOT "/docs/recipes.md"));
  Tensors split = tensors_in("ernie");
  EXPECT_TRUE(split["0.k_proj.weight"].starts_with("U8 [96, 1] \x60\x90\x61\x91"));
  EXPECT_EQ(split["0.v_proj.weight"], "U8 [96, 1] " + iota(288).substr(192));
  EXPECT_EQ(split["0.up_proj.weight"], "U8 [1, 1] u");
  EXPECT_EQ(tensors_in("stacked"), Tensors({{"0.experts.gate_up_proj", "U8 [2, 2, 2] g0u0g1u1"},
                                            {"0.experts.down_proj", "U8 [2, 1, 2] d0d1"}}));
  EXPECT_EQ(tensors_in("unstacked"), tensors_in("moe"));
  std::vector<uint16_t> numbers(128, 0x3f80);
  numbers.push_back(0x4000);
  EXPECT_EQ(tensors_in("bf16"), Tensors({{"w", "BF16 [129, 1] " + bytes_of(numbers)}}));
  EXPECT_EQ(read("bf16/config.json"), "{\n  \"dtype\": \"bfloat16\"\n}\n");
}

}  // namespace
}  // namespace restride::cli
