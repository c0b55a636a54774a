#include "io/sparse_text.hpp"

#include "io/gzip.hpp"
#include "samples.hpp"
#include "support/stream.hpp"

namespace restride::io {
namespace {

using namespace samples;
using test::stream_of;

// The file as the product would write it.
std::string cleaned(std::string_view file, const SparseOptions& options = {},
                    size_t step = SIZE_MAX) {
  SparseReader reader(stream_of(file, step), options);
  const Dims shape = reader.shape() ? *reader.shape()
                                    : SparseReader(stream_of(file, step), options).measure_shape();
  std::string lines = tns_shape_comment(shape);
  std::vector<char> buffer;
  for (SparseBatch batch; reader.read(batch);) {
    lines += format_entries(batch.indices, shape.size(), batch.values, 1, buffer);
  }
  return lines;
}

testing::AssertionResult is_refused(const std::string& file, const std::string& cause,
                                    const SparseOptions& options = {}) {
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
           "2\n2 3\n1 3 1.50\n2 1 -2e3\n",
           "sptensor\n2 \n2 3 \n2 \n1 3 1.50\n2 1 -2e3\n",
           "sptensor indices-start-at-zero\n2\n2 3\n2\n0 2 1.50\n1 0 -2e3\n",
           "sptensor indices-start-at-one\n2\n2 3\n2\n1 3 1.50\n2 1 -2e3\n",
           "%%MatrixMarket tensor coordinate real general\n%\n2 3 2\n1 3 1.50\n2 1 -2e3\n",
           ("%%MatrixMarket matrix coordinate real general\n % shape: 9\n\n"
            "2 3 2\n1 3 1.50 \n2 1 -2e3\n"),
           "%%matrixmarket MATRIX Coordinate double GENERAL\r\n2 3 2\r\n1 3 1.50\r\n2 1 -2e3",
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
  EXPECT_TRUE(is_refused("BZh91AY", "bzcat"));
  EXPECT_TRUE(is_refused("\xff\xfe\x31", "UTF-16"));
  EXPECT_TRUE(is_refused("tensor\n1\n2\n1.0\n2.0\n", "Tensor Toolbox's tensor, which is dense"));
}

TEST(Tns, HoldsAHeaderToItsWord) {
  EXPECT_TRUE(is_refused("2 3\n2 2\n1 1 x\n", "promises 3 entries, but there are 1"));
  EXPECT_TRUE(is_refused("sptensor\n1\n4\n2\n1 x\n", "promises 2 entries, but there are 1"));
  EXPECT_TRUE(is_refused("3\n2 2\n1 1 x\n", "line 2: it has 2 sizes, but the header's rank is 3"));
  EXPECT_TRUE(is_refused("3\n", "the file ends before its header gives the sizes"));
  EXPECT_TRUE(is_refused("sptensor\n1\n4\n1 x\n", "line 4: it has 2 fields, but should give only"));
  EXPECT_TRUE(is_refused("sptensor\nthree\n", "line 2: 'three' in the header is not a rank"));
  EXPECT_EQ(cleaned("sptensor\n1\n4\n1\n0 x\n", {.first_index = 0}), "# shape: 4\n1 x\n");
  EXPECT_EQ(cleaned("sptensor\n2\n4 5\n0\n"), "# shape: 4 5\n");
  EXPECT_EQ(cleaned("sptensor indices-start-at-one\n1\n4\n1\n1 x\n", {.first_index = 0}),
            "# shape: 4\n1 x\n");
  EXPECT_TRUE(is_refused("sptensor from-zero\n1\n4\n0\n", "line 1: only indices-start-at-zero"));
}

TEST(Tns, TakesNoLineOfSizesForAnEntry) {
  const std::string bare = "3 3 2\n1 1 5\n2 3 7\n";
  for (const SparseOptions& options :
       {SparseOptions{}, SparseOptions{.shape = Dims{3, 3}}, SparseOptions{.shape = Dims{4, 5}}}) {
    EXPECT_TRUE(is_refused(bare, "%%MatrixMarket matrix coordinate", options));
  }
  const std::string declared = "# shape: 3 3\n" + bare;
  EXPECT_EQ(cleaned(declared), declared);
  EXPECT_EQ(cleaned(declared, {.shape = Dims{3, 3}}), declared);
  EXPECT_EQ(cleaned("2 3\n3 3\n" + bare), declared);
  for (const std::string entries :
       {"3 3 1\n1 1 5\n2 3 7\n", "3 3 3\n1 1 5\n2 3 7\n", "3 2 2\n1 1 5\n2 3 7\n"}) {
    EXPECT_EQ(cleaned(entries), "# shape: 3 3\n" + entries);
  }
}

std::string matrix(const std::string& form, const std::string& lines) {
  return "%%MatrixMarket matrix coordinate " + form + '\n' + lines;
}

TEST(MatrixMarket, MirrorsEachForm) {
  const auto entries = [](const std::string& form, const std::string& lines) {
    return cleaned(matrix(form, "3 3 2\n" + lines), {.first_index = 0}).substr(13);
  };
  EXPECT_EQ(entries("pattern general", "2 1\n3 3\n"), "2 1 1\n3 3 1\n");
  EXPECT_EQ(entries("pattern symmetric", "2 1\n3 3\n"), "2 1 1\n1 2 1\n3 3 1\n");
  EXPECT_EQ(entries("real symmetric", "2 1 -.5\n3 3 inf\n"), "2 1 -.5\n1 2 -.5\n3 3 inf\n");
  EXPECT_EQ(entries("integer skew-symmetric", "2 1 -9007199254740993\n3 1 +4\n"),
            "2 1 -9007199254740993\n1 2 9007199254740993\n3 1 +4\n1 3 -4\n");
  EXPECT_EQ(entries("complex hermitian", "2 1 1 2e-1\n3 3 5 0\n"),
            "2 1 1 2e-1\n1 2 1 -2e-1\n3 3 5 0\n");
  EXPECT_EQ(entries("complex skew-symmetric", "2 1 1 -2\n3 2 3 4\n"),
            "2 1 1 -2\n1 2 -1 2\n3 2 3 4\n2 3 -3 -4\n");
}

TEST(MatrixMarket, TakesABannerWithOnePercentSign) {
  EXPECT_EQ(cleaned(matrix("real symmetric", "3 3 1\n2 1 5\n").substr(1)),
            "# shape: 3 3\n2 1 5\n1 2 5\n");
}

std::string array(const std::string& form, const std::string& lines) {
  return "%%MatrixMarket matrix array " + form + '\n' + lines;
}

TEST(MatrixMarket, ReadsAnArrayByColumns) {
  EXPECT_EQ(cleaned(array("real general", "2 3\n1\n2\n0\n4\n5\n6\n")),
            "# shape: 2 3\n1 1 1\n2 1 2\n1 2 0\n2 2 4\n1 3 5\n2 3 6\n");
  EXPECT_EQ(cleaned(array("complex hermitian", "2 2\n1 0\n2 3\n4 0\n")),
            "# shape: 2 2\n1 1 1 0\n2 1 2 3\n1 2 2 -3\n2 2 4 0\n");
  EXPECT_EQ(cleaned(array("integer skew-symmetric", "3 3\n1\n2\n3\n")),
            "# shape: 3 3\n2 1 1\n1 2 -1\n3 1 2\n1 3 -2\n3 2 3\n2 3 -3\n");
  EXPECT_EQ(cleaned(array("real general", "0 3\n")), "# shape: 0 3\n");
  EXPECT_EQ(cleaned(array("real general", "1 2\n1\n2\n"), {.shape = Dims{2, 2}}),
            "# shape: 2 2\n1 1 1\n1 2 2\n");
}

TEST(MatrixMarket, NamesWhatIsWrongWithAnArray) {
  const std::string square = array("real general", "2 2\n1\n2\n3\n4\n");
  EXPECT_TRUE(is_refused(square + "5\n", "line 7: it is past the 4 values"));
  EXPECT_TRUE(is_refused(square, "line 4: index 2 on axis 0", {.shape = Dims{1, 4}}));
  EXPECT_TRUE(is_refused(array("real symmetric", "2 2\n1\n2\n"), "promises 3 entries"));
  EXPECT_TRUE(is_refused(array("real symmetric", "1 2\n"), "[1, 2] cannot be symmetric",
                         {.shape = Dims{2, 2}}));
  EXPECT_TRUE(is_refused(array("real general", "2 2\n1 2\n3 4\n"), "line 3: it has 2 fields"));
  EXPECT_TRUE(is_refused(array("pattern general", "1 1\n"), "cannot be a pattern"));

  const std::string tensor = "%%MatrixMarket tensor array real general\n";
  EXPECT_TRUE(is_refused(square, "disagree on the order", {.name = SparseName::Ttx}));
  EXPECT_TRUE(is_refused(tensor + "2 1 2\n1\n2\n3\n4\n", "disagree on the order"));
  EXPECT_EQ(cleaned(tensor + "2\n7\n8\n"), "# shape: 2\n1 7\n2 8\n");
}

TEST(MatrixMarket, NamesWhatIsWrong) {
  EXPECT_TRUE(is_refused("%%MatrixMarket vector coordinate real general\n", "'vector coordinate'"));
  EXPECT_TRUE(is_refused("%%MatrixMarket\xc2\xa0matrix coordinate real general\n", "plain spaces"));
  EXPECT_TRUE(is_refused(matrix("quaternion general", ""), "line 1: the banner has 'quaternion'"));
  EXPECT_TRUE(is_refused(matrix("pattern skew-symmetric", ""), "no signs"));
  EXPECT_TRUE(is_refused(matrix("real general", ""), "ends before its header gives the sizes"));
  EXPECT_TRUE(is_refused(matrix("real general", "2 2\n"), "line 2: it should give the numbers"));
  EXPECT_TRUE(is_refused(matrix("real symmetric", "2 3 0\n"), "[2, 3] cannot be symmetric"));
  EXPECT_TRUE(is_refused(matrix("real symmetric", "2 2 2\n2 1 5\n"),
                         "promises 2 entries, but there are 1"));
  EXPECT_TRUE(is_refused(matrix("complex general", "2 2 1\n1 1 5\n"), "line 3: it has 3 fields"));
  EXPECT_TRUE(is_refused(matrix("real general", "2 2 1\n3 1 5\n"), "line 3: index 3 on axis 0"));
  for (const std::string value : {"x", "1e", ".", "1.5.2", "--1", "0x1p3", ".nan"}) {
    EXPECT_TRUE(is_refused(matrix("real general", "1 1 1\n1 1 " + value), "is not a number"))
        << value;
  }
}

#ifdef RESTRIDE_WITH_ZLIB
std::string packed(const std::string& bytes) {
  std::string all;
  const WriteBytes write = gzip([&](std::string_view part) { all += part; });
  write(bytes);
  write({});
  return all;
}

TEST(Gzip, IsReadInAnyPiecesAndMembers) {
  // "1 3 x\n", as the gzip program packs it.
  const std::string theirs(
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x33\x54\x30\x56\xa8\xe0\x02\x00\xe0\x51\xc5\x62\x06"
      "\x00\x00\x00",
      26);
  for (const size_t step : {1, 7, 1000}) {
    EXPECT_EQ(cleaned(theirs + packed("2 1") + packed(" y\n") + std::string(9, '\0'), {}, step),
              "# shape: 2 3\n1 3 x\n2 1 y\n");
  }
  std::string file = "# shape: 300000\n";
  for (int i = 1; i <= 300000; ++i) file += std::to_string(i) + " 7\n";
  EXPECT_TRUE(cleaned(packed(file)) == file);
}

TEST(Gzip, DamageAndLongLinesAreRefused) {
  const std::string file = packed("# shape: 2 3\n1 3 1.5\n");
  for (size_t size = 2; size < file.size(); ++size) {
    EXPECT_TRUE(is_refused(file.substr(0, size), "the gzip data is cut short")) << size;
  }
  std::string wrong_sum = file;
  wrong_sum[file.size() - 8] ^= 1;
  EXPECT_TRUE(is_refused(wrong_sum, "the gzip data is damaged"));
  EXPECT_TRUE(is_refused(file + "1 1 more\n", "the gzip data is damaged"));
  EXPECT_TRUE(is_refused(packed(std::string(1 << 20, '1')), "limit of 64 KiB"));
  EXPECT_TRUE(is_refused(packed(file), "zcat"));
}
#else
TEST(Gzip, IsRefusedWithoutZlib) { EXPECT_TRUE(is_refused("\x1f\x8b\x08", "built without zlib")); }
#endif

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
