#include "io/tns.hpp"

#include "samples.hpp"

namespace restride::io {
namespace {

using namespace samples;

// A stream that gives at most `step` bytes at a time, as a pipe may.
ReadBytes stream_of(std::string_view file, size_t step) {
  return [file, step](std::span<char> buffer) mutable {
    const size_t count = file.copy(buffer.data(), std::min(step, buffer.size()));
    file.remove_prefix(count);
    return count;
  };
}

// The file as the product would write it.
std::string cleaned(std::string_view file, const TnsOptions& options = {}, size_t step = SIZE_MAX) {
  TnsReader reader(stream_of(file, step), options);
  const Dims shape =
      reader.shape() ? *reader.shape() : TnsReader(stream_of(file, step), options).measure_shape();
  std::string lines = tns_shape_comment(shape);
  std::vector<char> buffer;
  for (TnsBatch batch; reader.read(batch);) {
    lines += format_tns_entries(batch.indices, shape.size(), batch.values, 1, buffer);
  }
  return lines;
}

testing::AssertionResult is_refused(const std::string& file, const std::string& cause,
                                    const TnsOptions& options = {}) {
  return refuses([&] { cleaned(file, options); }, cause);
}

TEST(Tns, ReadsEveryWayToSaveAFile) {
  for (const char* file : {
           "1 3 1.50\n2 1 -2e3\n",
           "1 3 1.50\n2 1 -2e3",
           "1 3 1.50\r\n2 1 -2e3\r\n",
           "# old Mac\r1 3 1.50\r2 1 -2e3\r",
           "\xef\xbb\xbf\x31 3 1.50\n2 1 -2e3\n",
           "1\t3\t1.50\n2\t1\t-2e3\t\n",
           "1,3,1.50\n,,\n2, 1 ,-2e3,\n",
           "\n  1   3 1.50  \n \t\n2 1 -2e3\n\n",
           "% shape: rows by columns\n1 3 1.50 # first\n#, 9,,9\n2 1 -2e3\n",
           "2 2\n2 3\n1 3 1.50\n2 1 -2e3\n",
           "2,2,\n# sizes\n2,3,\n1,3,1.50\n2,1,-2e3\n",
           "# shape: 2 3\n1 3 1.50\n# shape: 2 3\n2 1 -2e3\n",
           "#shape: (2, 3)\n1 3 1.50\n2 1 -2e3\n",
           "1.000000000000000000e+00 3.0 1.50\n02 +1 -2e3\n",
       }) {
    for (const size_t step : {1, 7, 1000}) {
      EXPECT_EQ(cleaned(file, {}, step), "# shape: 2 3\n1 3 1.50\n2 1 -2e3\n") << file;
    }
  }
}

TEST(Tns, TakesTheShapeFromTheOptionThenTheFileThenTheIndices) {
  EXPECT_EQ(cleaned("# shape: 4 5\n1 2 x\n", {.shape = Dims{6, 7}}), "# shape: 6 7\n1 2 x\n");
  EXPECT_EQ(cleaned("2 1\n4 5\n1 2 x\n", {.shape = Dims{6, 7}}), "# shape: 6 7\n1 2 x\n");
  EXPECT_EQ(cleaned("# shape: 4x5\n1 2 x\n"), "# shape: 4 5\n1 2 x\n");
  EXPECT_EQ(cleaned("3 1\n4 5 6\n1 2 3 x\n"), "# shape: 4 5 6\n1 2 3 x\n");
  EXPECT_EQ(cleaned("3 0\n4 5 6\n"), "# shape: 4 5 6\n");
  EXPECT_EQ(cleaned("0 2 x\n", {.first_index = 0}), "# shape: 1 3\n1 3 x\n");
  EXPECT_EQ(cleaned("9223372036854775807 x\n"),
            "# shape: 9223372036854775807\n9223372036854775807 x\n");
}

TEST(Tns, TellsAHeaderFromTheEntriesOfAVector) {
  EXPECT_EQ(cleaned("2 1\n3 7\n1 4\n"), "# shape: 3\n2 1\n3 7\n1 4\n");
  EXPECT_EQ(cleaned("1 1\n9\n3 7\n"), "# shape: 9\n3 7\n");
  EXPECT_EQ(cleaned("# shape: 3\n2 0\n3 7\n"), "# shape: 3\n2 0\n3 7\n");
  EXPECT_EQ(cleaned("2 0\n3 7\n", {.shape = Dims{3, 7}}), "# shape: 3 7\n");
  EXPECT_TRUE(is_refused("2 0\n3 7\n", "could be a header"));
}

TEST(Tns, NamesTheBadLine) {
  EXPECT_TRUE(is_refused("# a\r\n\r\n1 1 x\r\n1 x\r\n", "line 4: it has 2 fields"));
  EXPECT_TRUE(is_refused("1 1 x\n1 1 x\n1 1 x\n1 0 x\n", "line 4: it has an index 0"));
  EXPECT_TRUE(is_refused("0 1 x\n", "--zero-based"));
  EXPECT_TRUE(is_refused("i,j,value\n1,1,x\n", "line 1: 'i' is not an index"));
  EXPECT_TRUE(is_refused("1;1;5\n", "line 1: '1;1;5' is not indices"));
  EXPECT_TRUE(is_refused("1 1 2,5\n", "line 1: it separates some fields by commas"));
  EXPECT_TRUE(is_refused("1,1,\n2,2,\n", "line 1: it ends in a comma"));
  EXPECT_TRUE(is_refused("1,,1,2\n", "line 1: it has an empty field"));
  EXPECT_TRUE(is_refused(std::string("1 1 2\0\0", 7), "line 1: it has the control character"));
  EXPECT_TRUE(is_refused("# shape: 2 2\n1 3 x\n", "line 2: index 3 on axis 1 is outside"));
  EXPECT_TRUE(is_refused("1 1 x\n", "the shape [2, 2, 2] needs 4", {.shape = Dims{2, 2, 2}}));
  EXPECT_TRUE(is_refused("# shape: 2 2\n1 1 x\n# shape: 3 3\n", "line 3: it gives the shape"));
  EXPECT_TRUE(
      is_refused("1 1 x\n1 1 x\n1 1 x\n# shape: 3 3\n", "line 4: the shape [3, 3] comes after"));
  EXPECT_TRUE(is_refused("# shape: 2 -2\n", "line 1: '-2' in the shape comment"));
  for (const std::string index : {"-1", "1.5", "1e", "0x1", "9223372036854775808", "1e16"}) {
    EXPECT_TRUE(is_refused(index + " x\n", "is not an index")) << index;
  }
}

TEST(Tns, RefusesOtherFiles) {
  EXPECT_TRUE(is_refused("\x1f\x8b\x08", "zcat"));
  EXPECT_TRUE(is_refused("\xff\xfe\x31", "UTF-16"));
  EXPECT_TRUE(
      is_refused("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 5\n", "Matrix Market"));
  EXPECT_TRUE(is_refused("2 3\n2 2\n1 1 x\n", "promises 3 entries, but there are 1"));
}

TEST(Tns, StreamsManyBatches) {
  std::string file = "# shape: 30000 7\n";
  for (int i = 1; i <= 30000; ++i)
    file += std::to_string(i) + " 7 " + std::string(1 + i % 200, 'v') + '\n';
  EXPECT_TRUE(cleaned(file) == file);
  EXPECT_TRUE(is_refused(file + "1 8 v\n", "line 30002"));
}

TEST(Tns, HoldsItsLimits) {
  const std::string longest = "1 " + std::string((64 << 10) - 2, '5');
  EXPECT_TRUE(cleaned(longest + "\r\n") == "# shape: 1\n" + longest + '\n');
  EXPECT_TRUE(is_refused(longest + "5\n", "line 1 is longer than the limit of 64 KiB"));
  EXPECT_TRUE(is_refused(std::string(1 << 20, '#'), "limit of 64 KiB"));

  std::string indices;
  for (int axis = 0; axis < kMaxRank; ++axis) indices += " 1";
  EXPECT_TRUE(cleaned(indices + " x").starts_with("# shape:" + indices + '\n'));
  EXPECT_TRUE(is_refused(indices + " 1 x", "limit of 32"));
}

TEST(Tns, SurvivesDamage) {
  const std::string file = "# shape: 2 3\n2 2\n2 3\n1 3 1.5\r\n2,1,7\n";
  EXPECT_GT(count_refused_mutations(file, [](auto bytes) { cleaned(bytes); }), std::ssize(file));
}

}  // namespace
}  // namespace restride::io
