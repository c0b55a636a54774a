#include "io/model_config.hpp"

#include "samples.hpp"

namespace restride::io {
namespace {

using namespace samples;

std::string packed_update(const std::string& json, const ModelChanges& changes) {
  std::string updated = updated_config(json, changes);
  std::erase_if(updated, [](char c) { return c == ' ' || c == '\n'; });
  return updated;
}

TEST(ModelConfig, TellsTheMethodAndTheBlocksWhereverTheyStand) {
  const std::string fp8 = R"({"quant_method": "FP8", "weight_block_size": [128, 64.0]})";
  for (const std::string& json :
       {"\xef\xbb\xbf{\"quantization_config\":\r\n" + fp8 + '}',
        R"({"quantization_config": null, "text_config": {"quantization_config":)" + fp8 + "}}"}) {
    const QuantizationConfig config = read_quantization_config(json);
    EXPECT_EQ(config.method, "fp8");
    EXPECT_EQ(config.blocks, std::vector<Dims>({{128, 64}}));
  }
  EXPECT_EQ(read_quantization_config("{}").method, "");
}

TEST(ModelConfig, RefusesWhatItWouldHaveToGuess) {
  const auto is_refused = [](const std::string& json, const std::string& cause) {
    return refuses([&] { read_quantization_config(json); }, cause);
  };
  for (const std::string block : {"128", "[0]", "[1.5]", "[\"128\"]", "[NaN]"}) {
    EXPECT_TRUE(is_refused(
        R"({"quantization_config": {"quant_method": "fp8", "weight_block_size": )" + block + "}}",
        "its weight_block_size"));
  }
  EXPECT_TRUE(is_refused(R"({"quantization_config": {"quant_method": 1}})", "not a string"));
  EXPECT_TRUE(is_refused(R"({"dtype": 1, "dtype": 2})", "appears twice"));
  EXPECT_TRUE(is_refused("[]", "not a JSON object"));
}

TEST(ModelConfig, KeepsAllThatHasNotChanged) {
  const std::string json = R"({"dtype": "float32",  "a": [NaN, -Infinity, "\"NaN", 1e-05],
      "text_config": {"torch_dtype": "float32"}, "vision_config": {"dtype": "float16"}})";
  EXPECT_EQ(updated_config(json, {float32, float32, true, {}, {}}), json);
  EXPECT_EQ(packed_update(json, {float32, bfloat16, false, {}, {}}),
            R"({"a":[NaN,-Infinity,"\"NaN",1e-05],"dtype":"bfloat16",)"
            R"("text_config":{"torch_dtype":"bfloat16"},"vision_config":{"dtype":"float16"}})");
}

TEST(ModelConfig, ListsTheModulesThatAreNotQuantised) {
  const ModelChanges changes{{}, {}, false, {"head", "up"}, {"up"}};
  const std::string start = R"({"quantization_config": {"quant_method": "fp8")";
  EXPECT_TRUE(
      contains(packed_update(start + "}}", changes), R"("modules_to_not_convert":["head","up"])"));
  EXPECT_TRUE(contains(packed_update(start + R"(, "modules_to_not_convert": ["x"]}})", changes),
                       R"(["x","up"])"));
}

}  // namespace
}  // namespace restride::io
