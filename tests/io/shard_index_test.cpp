#include "io/shard_index.hpp"

#include "samples.hpp"

namespace restride::io {
namespace {

using namespace samples;

testing::AssertionResult index_is_refused(const std::string& json, const std::string& cause) {
  return refuses([&] { read_shard_index(json); }, cause);
}

TEST(ShardIndex, GroupsTensorsByShard) {
  const ShardIndex expected{{"a", {"z", "x"}}, {"d/b", {"y"}}};
  EXPECT_EQ(read_shard_index(R"({"weight_map": {"x": "a", "y": "d//b", "z": "./a"}})"), expected);
}

TEST(ShardIndex, KeepsAllButTheShardsAndTheTotals) {
  const std::string json =
      R"({"weight_map": {"x": "a"}, "z": [1], "metadata": {"total_parameters": 5}})";
  std::string updated = updated_shard_index(json, {{"y", "b"}}, 12, -2);
  std::erase_if(updated, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_EQ(
      updated,
      R"({"metadata":{"total_parameters":3,"total_size":12},"weight_map":{"y":"b"},"z":[1]})");
  EXPECT_TRUE(contains(updated_shard_index("{}", {}, 7, 1), R"("total_size": 7)"));
}

TEST(ShardIndex, NoNameLeadsOutOfTheFolder) {
  const auto with_shard = [](const std::string& name) {
    return R"({"weight_map": {"x": ")" + name + "\"}}";
  };
  for (const char* name : {"/a", "../a", "d/../../a", "d/../a", ".."}) {
    EXPECT_TRUE(index_is_refused(with_shard(name), "leads out of the index's folder")) << name;
  }
  for (const char* name : {"", ".", "d/", "a\\u0000b"}) {
    EXPECT_TRUE(index_is_refused(with_shard(name), "is not the name of a file")) << name;
  }
}

TEST(ShardIndex, RefusesOtherJson) {
  EXPECT_TRUE(
      index_is_refused("{\"weight_map\": {", "the index is not JSON: parse error at line 1"));
  EXPECT_TRUE(index_is_refused("[]", "it has no weight_map"));
  EXPECT_TRUE(index_is_refused(R"({"weight_map": {"x": 1}})", "tensor 'x' is not a string"));
  EXPECT_TRUE(index_is_refused(R"({"weight_map": {"x": "a", "x": "b"}})", "'x' appears twice"));
  EXPECT_TRUE(
      index_is_refused(R"({"weight_map": {}, "metadata": 1})", "metadata is not an object"));
  EXPECT_TRUE(index_is_refused(std::string(1'000'000, '['), "limit of 16"));
}

}  // namespace
}  // namespace restride::io
