// Quantised weights: which are understood, how their scales follow them, and dequantize.
#include "base/check.hpp"
#include "shell.hpp"
#include "support/random.hpp"

namespace restride::cli {
namespace {

using namespace samples;

constexpr const char* kFp8 = R"({"quant_method": "fp8", "weight_block_size": [2, 2]})";

// So many float8 ones.
std::string ones(size_t count) { return std::string(count, '\x38'); }

std::string floats(const std::vector<float>& numbers) { return bytes_of(numbers); }

class Scales : public ShellTest {
 protected:
  void save_model(const std::string& quantization, const std::vector<Stored>& tensors) const {
    output_of("rm -rf old new");
    save(tensors, "old/model.safetensors");
    if (!quantization.empty())
      write("old/config.json", R"({"quantization_config": )" + quantization + '}');
  }

  Tensors after(const std::string& lines) const {
    write("steps", lines);
    output_of("restride apply steps old new");
    return tensors_in("new");
  }

  std::string names_after(const std::string& lines) const {
    std::string names;
    for (const auto& [name, tensor] : after(lines))
      names +=
          name + ' ' + tensor.substr(tensor.find('['), tensor.find(']') - tensor.find('[') + 2);
    return names;
  }

  std::string new_config() const { return output_of("tr -d ' \\n' < new/config.json"); }

  testing::AssertionResult is_refused(const std::string& lines, const std::string& cause) const {
    write("steps", lines);
    const std::string before = state();
    auto result = fails("restride apply steps old old", 1, cause);
    EXPECT_EQ(state(), before);
    return result;
  }
};

TEST_F(Scales, Fp8IsMultipliedByTheScaleOfItsBlock) {
  const std::vector<Stored> tensors = {{"m.weight", "F8_E4M3", "[3,3]", ones(8) + '\xc0'},
                                       {"m.weight_scale_inv", "F32", "[2,2]", floats({1, 2, 3, 4})},
                                       {"m.input_scale", "F32", "[]", floats({9})}};
  const Tensors expected = {{"m.weight", "F32 [3, 3] " + floats({1, 1, 2, 1, 1, 2, 3, 3, -8})}};
  save_model(kFp8, tensors);
  write("old/hf_quant_config.json", "{}");
  EXPECT_EQ(after("dequantize --dtype float32"), expected);
  EXPECT_EQ(new_config(), R"({"dtype":"float32"})");
  EXPECT_EQ(output_of("ls new"), "config.json\nmodel.safetensors\n");
  EXPECT_EQ(output_of("restride apply steps old old; ls old"), "config.json\nmodel.safetensors\n");

  save_model("", tensors);
  EXPECT_TRUE(
      is_refused("dequantize --dtype float32",
                 "neither --block nor a config.json gives a block that makes [2, 2] numbers"));
  EXPECT_TRUE(is_refused("dequantize --dtype float32 --block 1,2", "neither --block nor"));
  EXPECT_TRUE(is_refused("flip --tensor m.weight", "give --block"));
  EXPECT_EQ(after("dequantize --dtype float32 --block 2,2"), expected);
}

TEST_F(Scales, CompressedTensorsSubtractTheirZeroPoints) {
  const std::vector<Stored> tensors = {
      {"group.weight", "I8", "[1,4]", "\1\2\3\4"},
      {"group.weight_scale", "BF16", "[1,2]", bytes_of<uint16_t>({0x3f80, 0x4000})},
      {"group.weight_zero_point", "I8", "[1,2]", "\1\xff"},
      {"row.weight", "F8_E4M3", "[2,1]", ones(2)},
      {"row.weight_scale", "F32", "[2,1]", floats({5, 6})},
      {"all.weight", "I8", "[1,2]", "\1\2"},
      {"all.weight_scale", "F32", "[1]", floats({3})}};
  const Tensors expected = {{"group.weight", "F32 [1, 4] " + floats({0, 1, 8, 10})},
                            {"row.weight", "F32 [2, 1] " + floats({5, 6})},
                            {"all.weight", "F32 [1, 2] " + floats({3, 6})}};
  save_model(R"({"quant_method": "compressed-tensors", "ignore": ["head"], "config_groups":
      {"a": {"weights": {"group_size": 2}}, "b": {"weights": {"group_size": -1, "block_structure": null}}}})",
             tensors);
  EXPECT_EQ(after("dequantize --dtype F32"), expected);
  EXPECT_EQ(after("dequantize --dtype F32 --tensor 'row.*'").size(), 6U);
  EXPECT_TRUE(contains(new_config(), R"("ignore":["head","row"])"));
  EXPECT_TRUE(is_refused("pad --margins 0,1,0,0 --tensor group.weight",
                         "what it is filled with would be scaled"));
  save_model("", tensors);
  EXPECT_EQ(after("dequantize --dtype F32 --block 1,2"), expected);
}

TEST_F(Scales, OtherKindsAreOnlyRenamedDroppedAndSharded) {
  const auto with = [](const std::string& weight, const std::string& dtype,
                       const std::string& scale, const std::string& scale_dtype) {
    return std::vector<Stored>{
        {"m." + weight, dtype, "[2,2]", std::string(dtype == "I32" ? 16 : 4, 'w')},
        {"m." + scale, scale_dtype, "[1]", scale_dtype == "F32" ? "ssss" : "s"}};
  };
  for (const auto& [config, tensors, kind] :
       std::vector<std::tuple<std::string, std::vector<Stored>, std::string>>{
           {"", with("qweight", "I32", "scales", "F32"), "GPTQ or AWQ"},
           {R"({"quant_method": "awq"})", with("qweight", "I32", "scales", "F32"), "'awq'"},
           {"", with("weight", "I8", "SCB", "F32"), "bitsandbytes"},
           {R"({"quant_method": "bitnet"})", with("weight", "I8", "weight_scale", "F32"),
            "'bitnet'"},
           {kFp8, with("weight", "F8_E4M3", "weight_scale_inv", "U8"), "MX"},
           {kFp8, with("weight", "I8", "weight_scale_inv", "F32"), "'fp8' but"},
           {R"({"quant_method": "compressed-tensors", "format": "pack-quantized"})",
            with("weight_packed", "I32", "weight_scale", "F32"),
            "'compressed-tensors' in the format 'pack-quantized'"},
           {R"({"quant_method": "compressed-tensors", "transform_config": {"a": 1}})",
            with("weight", "I8", "weight_scale", "F32"),
            "'compressed-tensors' with a transform_config"},
       }) {
    save_model(config, tensors);
    const std::string name = tensors[0].name;
    for (const std::string& line : {std::string("dequantize --dtype F16"), "flip --tensor " + name,
                                    "unstack --into 'x{i}' --from " + name}) {
      EXPECT_TRUE(is_refused(line, "its quantisation is " + kind));
    }
    EXPECT_TRUE(is_refused("drop --tensor " + tensors[1].name, "only with its weight"));
    EXPECT_EQ(names_after("rename --from " + name + " --into n" + name.substr(1)).find("m."),
              std::string::npos);
    EXPECT_EQ(after("drop --tensor " + name), Tensors());
    output_of("restride copy old new --shard-size 1");
    EXPECT_EQ(tensors_in("new"), tensors_in("old"));
  }
  save_model(kFp8, {{"m.weight", "F8_E4M3", "[1,1]", "w"}});
  EXPECT_TRUE(is_refused("copy --dtype F16", "'fp8' but has no scale"));
}

TEST_F(Scales, TheirNamesFollowTheWeights) {
  std::vector<Stored> tensors;
  for (const std::string expert : {"e.0.", "e.1."}) {
    tensors.insert(
        tensors.end(),
        {{expert + "weight", "F8_E4M3", "[4,2]", ones(8)},
         {expert + "weight_scale_inv", "F32", "[2,1]", floats({1, expert == "e.0." ? 2.F : 3.F})},
         {expert + "input_scale", "F32", "[]", floats({expert == "e.0." ? 4.F : 5.F})}});
  }
  save_model(kFp8, tensors);
  const Tensors old = tensors_in("old");
  for (const std::string from : {"'e.{i}.weight' --into down", "'e.{i}.{x}' --into 'down{x}'"}) {
    const std::string name = from.ends_with("down") ? "down" : "downweight";
    EXPECT_EQ(names_after("stack --from " + from),
              name + " [2, 4, 2] " + name + "_input_scale [2] " + name + "_scale_inv [2, 2, 1] ");
  }
  output_of(
      "restride stack old stacked --from 'e.{i}.weight' --into down; restride unstack stacked new "
      "--from down --into 'e.{i}.weight'");
  EXPECT_EQ(tensors_in("new"), old);
  EXPECT_EQ(names_after("drop --tensor e.1.weight\nrename --from 'e.0.{x}' --into 'up.{x}'\n"
                        "rename --from up.weight_scale_inv --into up.scale\nsplit --from up.weight "
                        "--into a.weight b.weight --parts 2"),
            "a.input_scale [] a.scale [1, 1] a.weight [2, 2] b.input_scale [] b.scale [1, 1] "
            "b.weight [2, 2] ");

  const std::string join = "concatenate --from e.0.weight e.1.weight --into w";
  EXPECT_TRUE(is_refused(join, "'e.0.input_scale' and 'e.1.input_scale' differ"));
  EXPECT_EQ(after("drop --tensor '*.input_scale'\n" + join)["w_scale_inv"],
            "F32 [4, 1] " + floats({1, 2, 1, 3}));
  EXPECT_TRUE(
      is_refused("drop --tensor e.1.input_scale\n" + join, "'e.1.weight' has other scales"));
  EXPECT_TRUE(
      is_refused("dequantize --dtype F16 --tensor e.1.weight\n" + join, "only one is quantised"));
  EXPECT_TRUE(is_refused("stack --from 'e.{i}.input_scale' --into s", "it follows its weight"));
  EXPECT_EQ(
      after(
          "split --from e.0.weight --into a b --parts 2\nconcatenate --from a b --into e.0.weight"),
      old);
}

TEST_F(Scales, TheRotaryPermutationReordersRowsAndLeavesBlocks) {
  const auto rotary = [](int half) {
    return text("rearrange '(h p two) i -> (h two p) i' two=2 p={} --tensor '*.weight'", half);
  };
  save_model(R"({"quant_method": "fp8", "weight_block_size": [4, 2]})",
             {{"block.weight", "F8_E4M3", "[8,1]", "abcdefgh"},
              {"block.weight_scale_inv", "F32", "[2,1]", floats({1, 2})},
              {"row.weight", "F8_E4M3", "[8,1]", "abcdefgh"},
              {"row.weight_scale", "F32", "[8]", floats({0, 1, 2, 3, 4, 5, 6, 7})}});
  Tensors tensors = after(rotary(2));
  EXPECT_EQ(tensors["block.weight"], "F8_E4M3 [8, 1] acbdegfh");
  EXPECT_EQ(tensors["block.weight_scale_inv"], "F32 [2, 1] " + floats({1, 2}));
  EXPECT_EQ(tensors["row.weight_scale"], "F32 [8] " + floats({0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_TRUE(is_refused(rotary(4), "would part the weight from its scales"));
  EXPECT_TRUE(is_refused("split --from block.weight --into a b --sizes 6,2", "a cut at 6"));
  EXPECT_TRUE(
      is_refused("slice --axis 0 --stop 6 --tensor block.weight\nconcatenate --from block.weight "
                 "block.weight --into w",
                 "joining a part of size 6"));
}

TEST_F(Scales, BlocksThatWouldBeMisreadAreRefused) {
  save_model(
      R"({"quant_method": "fp8", "weight_block_size": [2, 3]})",
      {{"w", "F8_E4M3", "[4,4]", ones(16)}, {"w_scale", "F32", "[2,2]", floats({1, 2, 3, 4})}});
  EXPECT_TRUE(is_refused("permute --axes 1,0", "line 1: tensor 'w_scale'"));
  EXPECT_EQ(after("permute --axes 1,0\npermute --axes 1,0"), tensors_in("old"));
}

TEST_F(Scales, QuantizeStoresThem) {
  save_model("", {{"w", "F32", "[2,2]", floats({1, 2, 30, 40})}});
  write("s.npy", npy("<f8", "(2, 1)", bytes_of<double>({0.5, 10})));
  EXPECT_EQ(after("quantize --scale s.npy --zero-point 1 --dtype int8"),
            Tensors({{"w", "I8 [2, 2] \3\5\4\5"},
                     {"w_scale", "F32 [2, 1] " + floats({0.5, 10})},
                     {"w_zero_point", "F32 [] " + floats({1})}}));
  output_of("restride dequantize new new --dtype float32");
  EXPECT_EQ(tensors_in("new"), tensors_in("old"));
  write("old/config.json", "{}");
  EXPECT_TRUE(
      is_refused("quantize --scale 2 --dtype int8", "could not describe what quantize writes"));
}

std::string any_move(test::Random& random) {
  const int64_t a = random.pick({1, 2, 3, 4, 6, 8});
  const int64_t b = random.pick({0, 2, 4, 5});
  const int64_t axis = random.between(-1, 0);
  const std::vector<std::string> lines = {
      "permute --axes 1,0",
      text("rearrange '(h p two) ... -> (h two p) ...' two=2 p={}", a),
      text("rearrange '(h p) ... -> h p ...' p={}", a),
      text("rearrange '... (h p) -> h ... p' p={}", a),
      "rearrange 'a b ... -> (a b) ...'",
      text("reshape --to -1,{}", a),
      text("repeat 'a ... -> {} ...'", random.pick({"(2 a)", "(a 2)", "2 a"})),
      text("flip --axes {}", axis),
      text("roll --shift {} --axes {}", a, axis),
      text("slice --axis {} --start {} --stop -{} --step {}", axis, b, a, random.pick({1, 1, 2})),
      text("pad --margins {},{},0,{} --mode {}", b, a, b, random.pick({"constant", "reflect"})),
      text("windows --size {} --step 2 --axes {}", a, axis),
      text("take --axis {} --indices {}", axis,
           random.pick({"0,1,2,3", "4,5,0,1,1", "-1,", "2", "3,2,99 --fill 0"})),
      text("split --from w --into w rest --sizes {},-1 --axis {}\ndrop --tensor rest", a, axis),
      text("split --from w --into x y --sizes {0},-1 --axis {1}\nconcatenate --from y x --into w "
           "--axis {1}",
           a, axis),
      text("stack --from w w --into w --axis {}", axis),
      text("unstack --from w --into 'w.{{i}}' --axis {}\nstack --from 'w.{{i}}' --into w", axis)};
  return lines[random.between(0, std::ssize(lines) - 1)] + '\n';
}

// Whatever is not refused must mean the same numbers as it does on the dequantised weight.
TEST_F(Scales, MovingAndDequantizingCommute) {
  int accepted = 0;
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    test::Random random(seed);
    const Dims shape = {random.pick({8, 12, 16, 18}), random.pick({6, 8, 12})};
    const Dims block = {random.pick({1, 2, 4, 99}), random.pick({1, 2, 4, 99})};
    const Dims counts = {(shape[0] - 1) / block[0] + 1, (shape[1] - 1) / block[1] + 1};
    std::vector<float> scales(counts[0] * counts[1]);
    for (float& scale : scales) scale = static_cast<float>(random.between(1, 1000));
    save({{"w", "I8", to_string(shape), iota(shape[0] * shape[1])},
          {"w_scale", "F32", to_string(counts), floats(scales)}});
    std::string moves;
    for (int64_t i = random.between(1, 3); i > 0; --i) moves += any_move(random);
    const std::string dequantize = text("dequantize --dtype F32 --block '{}'\n", block);
    write("last", moves + dequantize);
    write("first", dequantize + moves);
    if (run("restride apply last m.safetensors a.safetensors").status != 0) continue;
    output_of("restride apply first m.safetensors b.safetensors");
    EXPECT_TRUE(read("a.safetensors") == read("b.safetensors")) << shape << '\n' << read("last");
    ++accepted;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace restride::cli
