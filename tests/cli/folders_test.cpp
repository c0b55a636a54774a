// A model's folder as the input and the output, and new shards.
#include "io/permissions.hpp"
#include "io/safetensors.hpp"
#include "io/write_lock.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Folders : public ShellTest {
 protected:
  Folders() {
    const auto tensor = [](const std::string& name, float x) {
      return Stored{name, "F32", "[2]", bytes_of<float>({x, x})};
    };
    save({tensor("a", 1), tensor("e.1", 2)}, "old/one.safetensors", R"({"format":"pt"})");
    save({tensor("e.0", 3)}, "old/two.safetensors", R"({"format":"np","by":"me"})");
    write("old/model.safetensors.index.json", R"({"metadata": {"total_parameters": 6}, "weight_map":
        {"a": "one.safetensors", "e.1": "one.safetensors", "e.0": "two.safetensors"}})");
    write("old/config.json", R"({"torch_dtype": "float32", "limit": [0.0, Infinity]})");
    write("old/tokenizer.json", "tokens");
  }

  std::string files_in(const std::string& name) const {
    return output_of("cd " + name + "; find . ! -type d | cut -c3- | LC_ALL=C sort | tr '\\n' ' '");
  }

  std::string packed(const std::string& name) const { return output_of("tr -d ' \\n' < " + name); }

  std::string metadata_of(const std::string& name) const {
    const std::string file = read(name);
    return std::string(io::read_safetensors(file).metadata);
  }
};

TEST_F(Folders, TheNewOneGetsTheOtherFilesButNoOtherWeights) {
  output_of(
      "cd old; mkdir .git original pooling; touch .git/HEAD .gitattributes empty training_args.bin "
      "pytorch_model.bin pytorch_model.bin.index.json model.onnx.data original/last.pth; "
      "tee consolidated.safetensors weights.npz original/w.pth < one.safetensors; "
      "echo mean > ../blob; ln -s ../../blob pooling/config.json");
  const Outcome outcome = run("restride copy old old/new --dtype bfloat16");
  EXPECT_TRUE(contains(outcome.err, "does not get 'consolidated.safetensors' and 6 more"));
  const std::string files =
      ".gitattributes config.json empty model.safetensors.index.json one.safetensors "
      "pooling/config.json tokenizer.json training_args.bin two.safetensors ";
  EXPECT_EQ(files_in("old/new"), files);
  EXPECT_EQ(output_of("rm blob; cat old/new/pooling/config.json old/new/tokenizer.json"),
            "mean\ntokens");
  EXPECT_EQ(packed("old/new/config.json"), R"({"limit":[0.0,Infinity],"torch_dtype":"bfloat16"})");
  output_of("restride flip old old/new");
  EXPECT_EQ(files_in("old/new"), files);
  EXPECT_EQ(read("old/new/config.json"), read("old/config.json"));
}

TEST_F(Folders, WeightsThatAreTooFewToBeACopyAreKept) {
  output_of("mkdir old/dense");
  write("old/dense/model.safetensors", "head");
  write("old/speakers.pt", "two");
  output_of("restride copy old new");
  EXPECT_EQ(output_of("cat new/dense/model.safetensors new/speakers.pt"), "headtwo");
}

TEST_F(Folders, ATensorStaysInTheShardOfItsFirstPart) {
  output_of("restride stack old new --from 'e.{i}' --into e");
  EXPECT_EQ(
      packed("new/model.safetensors.index.json"),
      R"({"metadata":{"total_parameters":6,"total_size":24},"weight_map":{"a":"one.safetensors","e":"two.safetensors"}})");
  EXPECT_EQ(tensors_in("new")["e"], "F32 [2, 2] " + bytes_of<float>({3, 3, 2, 2}));
  output_of("restride drop new new --tensor a");
  EXPECT_EQ(files_in("new"),
            "config.json model.safetensors.index.json tokenizer.json two.safetensors ");
  EXPECT_TRUE(contains(packed("new/model.safetensors.index.json"), R"("total_parameters":4)"));
}

TEST_F(Folders, ShardsAreCutAnewAndTheOldOnesGo) {
  const Tensors tensors = tensors_in("old");
  const auto shards = [](int count) {
    std::string names;
    for (int i = 1; i <= count; ++i)
      names +=
          "model-0000" + std::to_string(i) + "-of-0000" + std::to_string(count) + ".safetensors ";
    return names + "model.safetensors.index.json ";
  };
  for (const auto& [size, files] :
       std::vector<std::pair<std::string, std::string>>{{"1", shards(3)},
                                                        {"0.016KB", shards(2)},
                                                        {"1KiB", "model.safetensors "},
                                                        {"15B", shards(3)}}) {
    output_of("restride copy old old --shard-size " + size);
    EXPECT_EQ(files_in("old"), "config.json " + files + "tokenizer.json ");
    EXPECT_EQ(tensors_in("old"), tensors);
  }
  EXPECT_EQ(metadata_of("old/model-00003-of-00003.safetensors"), R"({"by":"me","format":"pt"})");
}

TEST_F(Folders, OneFileBecomesShardsAndShardsOneFile) {
  output_of(
      "restride copy old whole.safetensors; restride copy whole.safetensors new --shard-size 16; "
      "restride copy whole.safetensors other/index.json");
  EXPECT_EQ(files_in("new"),
            "whole-00001-of-00002.safetensors whole-00002-of-00002.safetensors "
            "whole.safetensors.index.json ");
  EXPECT_EQ(files_in("other"), "index.json model-00001-of-00001.safetensors ");
  EXPECT_EQ(tensors_in("new"), tensors_in("old"));
  EXPECT_EQ(tensors_in("other/index.json"), tensors_in("old"));
  EXPECT_TRUE(fails("restride copy old one.safetensors --shard-size 1GB", 2, "needs a folder"));
}

TEST_F(Folders, MoreShardsThanCanBeOpen) {
  save({{"x", "U8", "[60]", iota(60)}});
  output_of(
      "ulimit -n 24; restride unstack m.safetensors many --from x --into 'x{i}' --shard-size 1 && "
      "restride flip many many && restride stack many n.safetensors --from 'x{i}' --into x");
  EXPECT_EQ(tensors_in("n.safetensors"), tensors_in("m.safetensors"));
}

TEST_F(Folders, OneStandsForExactlyOneCheckpoint) {
  output_of(
      "mkdir none two; cp old/*.safetensors two; cp -R old both; cp old/one.safetensors "
      "both/model.safetensors");
  EXPECT_TRUE(fails("restride info none", 1, "holds no .safetensors file"));
  EXPECT_TRUE(fails("restride info two", 1, "holds several checkpoints"));
  EXPECT_TRUE(fails("restride info both", 1, "holds several checkpoints"));
  EXPECT_EQ(output_of("rm two/one.safetensors; restride info two"), "e.0 F32 [2]\n");
  output_of("cp old/one.safetensors old/two.safetensors");
  write("old/model.safetensors.index.json",
        R"({"weight_map": {"a": "one.safetensors", "e.1": "two.safetensors"}})");
  EXPECT_TRUE(fails("restride copy old new", 1,
                    "is in both 'old/one.safetensors' and 'old/two.safetensors'"));
}

TEST_F(Folders, AFailureLeavesEveryOldFile) {
  output_of("mkdir mine; echo notes > mine/tokenizer.json");
  const std::string before = state();
  EXPECT_TRUE(fails("restride copy old mine", 1,
                    "'tokenizer.json' would replace a file that is no part of"));
  EXPECT_TRUE(fails("restride copy old ''", 1, "cannot write ''"));
  for (const std::string output : {"old", "new/deep"}) {
    EXPECT_TRUE(fails("restride copy old " + output + " --shard-size 8 --dtype F16 --scale 3e4", 1,
                      "tensor 'e.0': the value 3"));
  }
  {
    const io::WriteLock other(folder() / "old/model.checkpoint", "");
    EXPECT_TRUE(fails("restride copy old old --shard-size 1GB", 1, "another run"));
  }
  EXPECT_EQ(state(), before);
  write("old/config.json", "{");
  EXPECT_TRUE(
      fails("restride copy old new", 1, "'old/config.json': the configuration is not JSON"));
  output_of("restride copy old/model.safetensors.index.json new");
}

TEST_F(Folders, TheNewOneIsAsPrivateAsTheOld) {
  output_of(
      "umask 022; chmod 700 old; chmod 600 old/two.safetensors; chmod 640 old/tokenizer.json; "
      "restride copy old new --shard-size 1GB");
  EXPECT_EQ(output_of("ls -ld new").substr(0, 10), "drwx------");
  EXPECT_EQ(io::permissions_of(folder() / "new/model.safetensors").value().mode, 0600U);
  EXPECT_EQ(io::permissions_of(folder() / "new/tokenizer.json").value().mode, 0640U);
}

}  // namespace
}  // namespace restride::cli
