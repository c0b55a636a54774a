#include "io/safetensors.hpp"

#include "restride/ops.hpp"
#include "samples.hpp"

namespace restride::io {
namespace {

using namespace samples;

testing::AssertionResult is_refused(const std::string& header, size_t data_bytes,
                                    const std::string& cause) {
  return refuses([&] { read_safetensors(safetensors(header, iota(data_bytes))); }, cause);
}

std::string mixed_file() {
  return safetensors(
      "{" + entry("odd", "BF16", "[1,2]", 1, 5) + "," + entry("scalar", "F8_E4M3", "[]", 0, 1) +
          "," + entry("packed", "F4", "[2,2]", 5, 7) + "," + entry("empty", "F64", "[0,3]", 5, 5) +
          "," + entry("new", "Q3", "[9]", 7, 8) + R"(,"__metadata__":{"a":"b"}}  )",
      iota(8));
}

TEST(Safetensors, ReadsUnalignedEmptyScalarAndPackedTensors) {
  const std::string file = mixed_file();
  const Checkpoint checkpoint = read_safetensors(file);
  std::string names;
  for (const CheckpointEntry& e : checkpoint.entries) names += e.name + ' ';
  ASSERT_EQ(names, "scalar odd empty packed new ");
  const auto tensor = [&](int i) {
    const CheckpointEntry& entry = checkpoint.entries[i];
    return Tensor::borrow(static_cast<const void*>(checkpoint.data.data() + entry.begin),
                          {parse_safetensors_dtype(entry.dtype), entry.shape});
  };
  EXPECT_EQ(tensor(0).rank(), 0);
  EXPECT_EQ(tensor(0).dtype(), float8_e4m3fn);
  EXPECT_EQ(tensor(1).dtype(), bfloat16);
  EXPECT_EQ(copy(tensor(1)).data<uint16_t>()[1], 0x0403);
  EXPECT_EQ(tensor(2).shape(), Dims({0, 3}));
  EXPECT_TRUE(refuses([&] { tensor(3); }, "packed"));
  EXPECT_TRUE(refuses([&] { tensor(4); }, "unknown"));
}

TEST(Safetensors, KeepsTheTextOfTheMetadata) {
  for (const std::string metadata :
       {"null", "{}", R"({ "z": "\u00e9}", "dtype": {"shape": [1.50, -2, null]} })"}) {
    const std::string file = safetensors(
        R"({"__metadata__" : )" + metadata + " ," + entry("x", "U8", "[1]", 0, 1) + "}", "x");
    const Checkpoint checkpoint = read_safetensors(file);
    EXPECT_EQ(checkpoint.metadata, metadata);
    const std::string again = safetensors_header(checkpoint.entries, checkpoint.metadata) + "x";
    EXPECT_EQ(read_safetensors(again).metadata, metadata);
  }
}

TEST(Safetensors, IgnoresUnknownFields) {
  const std::string file = safetensors(
      R"({"x":{"more":{"shape":[-1]},"dtype":"U8","shape":[1],"list":[[2]],"data_offsets":[0,1]}})",
      "x");
  EXPECT_EQ(read_safetensors(file).entries.at(0).shape, std::vector<int64_t>{1});
}

TEST(Safetensors, WritesAnyNameAsText) {
  const std::string name = "a\"},\\\n\xc3\xa9";
  const std::string header = safetensors_header({{name, "U8", {1}, 0, 1}}, "");
  EXPECT_EQ(header.size() % 64, 0U);
  EXPECT_EQ(read_safetensors(header + "x").entries.at(0).name, name);
  EXPECT_TRUE(read_safetensors(safetensors_header({}, "")).entries.empty());
}

TEST(Safetensors, RefusesBadLayouts) {
  const std::string a = "{" + entry("a", "U8", "[2]", 0, 2);
  EXPECT_TRUE(is_refused(a + "," + entry("b", "U8", "[2]", 3, 5) + "}", 5, "gap of 1 bytes"));
  EXPECT_TRUE(is_refused(a + "," + entry("b", "U8", "[2]", 1, 3) + "}", 3, "overlaps"));
  EXPECT_TRUE(
      is_refused(a + "," + entry("\\u0061", "U8", "[2]", 2, 4) + "}", 4, "'a' appears twice"));
  EXPECT_TRUE(is_refused(a + "}", 5, "3 trailing bytes"));
  EXPECT_TRUE(is_refused(a + "}", 1, "cut short"));
  EXPECT_TRUE(is_refused("{" + entry("a", "F32", "[2]", 0, 4) + "}", 4, "needs 8 bytes"));
  EXPECT_TRUE(is_refused("{" + entry("a", "F4", "[3]", 0, 1) + "}", 1, "needs 1.5 bytes"));
  EXPECT_TRUE(is_refused("{" + entry("a", "U8", "[2]", 2, 0) + "}", 2, "backwards"));
  EXPECT_TRUE(is_refused("{" + entry("a", "U8", "[4294967296,4294967296]", 0, 0) + "}", 0, "64"));
}

TEST(Safetensors, RefusesBadHeaders) {
  for (const char* shape : {"[-1]", "[1.0]", "[[1]]", "1", "null", "{}", "[9223372036854775808]"}) {
    EXPECT_TRUE(is_refused("{" + entry("a", "U8", shape, 0, 1) + "}", 1, "shape must be")) << shape;
  }
  EXPECT_TRUE(is_refused("[]", 0, "not a JSON object"));
  EXPECT_TRUE(is_refused("{\"a\":", 0, "not valid JSON"));
  EXPECT_TRUE(is_refused("{\"\xff\":{}}", 0, "not valid JSON"));
  EXPECT_TRUE(is_refused(R"({"a":3})", 0, "not a JSON object"));
  EXPECT_TRUE(is_refused(R"({"a":{"dtype":["U8"]}})", 0, "not a string"));
  EXPECT_TRUE(is_refused(R"({"a":{"dtype":"U8","shape":[]}})", 0, "two data_offsets"));
  EXPECT_TRUE(is_refused(R"({"a":{"shape":[],"shape":[]}})", 0, "'shape' twice"));
  EXPECT_TRUE(is_refused(R"({"__metadata__":{},"__metadata__":{}})", 0, "twice"));
  EXPECT_TRUE(is_refused(R"({"__metadata__":"x"})", 0, "nor null"));
  EXPECT_TRUE(refuses([] { read_safetensors("version https://git-lfs..."); }, "git lfs pull"));
  EXPECT_TRUE(refuses([] { read_safetensors("{}"); }, "cut short"));
}

TEST(Safetensors, HoldsItsLimits) {
  const auto nested = [](size_t depth) {
    return R"({"__metadata__":{"a":)" + std::string(depth - 2, '[') + std::string(depth - 2, ']') +
           "}}";
  };
  EXPECT_TRUE(read_safetensors(safetensors(nested(16), "")).entries.empty());
  EXPECT_TRUE(is_refused(nested(17), 0, "limit of 16"));

  const auto promising = [](uint64_t size) { read_safetensors(bytes_of<uint64_t>({size}) + "{}"); };
  EXPECT_TRUE(refuses([&] { promising(100'000'000); }, "cut short"));
  EXPECT_TRUE(refuses([&] { promising(100'000'001); }, "limit of 100 MB"));

  std::string shape = "[1";
  for (int axis = 1; axis < kMaxRank; ++axis) shape += ",1";
  EXPECT_EQ(read_safetensors(safetensors("{" + entry("a", "U8", shape + "]", 0, 1) + "}", "x"))
                .entries.size(),
            1U);
  EXPECT_TRUE(is_refused("{" + entry("a", "U8", shape + ",1]", 0, 1) + "}", 1, "limit of 32"));
}

TEST(Safetensors, SurvivesDamage) {
  const std::string file = mixed_file();
  EXPECT_GT(count_refused_mutations(file, read_safetensors), 3 * std::ssize(file));
}

}  // namespace
}  // namespace restride::io
