// Ops on .tns and .mtx files, and conversions between them.
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

std::string matrix(const std::string& form, const std::string& lines) {
  return "%%MatrixMarket matrix coordinate " + form + '\n' + lines;
}

class SparseFiles : public ShellTest {
 protected:
  SparseFiles() { write("a.tns", "# shape: 4 3\n1 3 0.50\n4 2 -7\n"); }

  std::string written(const std::string& command, const std::string& name) {
    output_of("restride " + command);
    return read(name);
  }
};

TEST_F(SparseFiles, TakeEveryOpThatRepeatsNothing) {
  const auto result = [&](const std::string& op) {
    return output_of("restride " + op + " a.tns -");
  };
  EXPECT_EQ(result("permute --axes 1,0"), "# shape: 3 4\n3 1 0.50\n2 4 -7\n");
  EXPECT_EQ(result("flip --axes 0"), "# shape: 4 3\n4 3 0.50\n1 2 -7\n");
  EXPECT_EQ(result("roll --shift 2"), "# shape: 4 3\n2 2 0.50\n1 1 -7\n");
  EXPECT_EQ(result("pad --margins 1,0,0,2"), "# shape: 5 5\n2 3 0.50\n5 2 -7\n");
  EXPECT_EQ(result("flatten --flip 1"), "# shape: 12\n1 0.50\n11 -7\n");
  EXPECT_EQ(result("depth-to-space --block 2 --layout CW"), "# shape: 2 6\n1 5 0.50\n2 4 -7\n");
  EXPECT_EQ(result("slice --axis 0 --start 1"), "# shape: 3 3\n3 2 -7\n");
  EXPECT_EQ(result("slice --axis 1 --step -2"), "# shape: 4 2\n1 1 0.50\n");
  EXPECT_EQ(result("slice --axis 1 --stop 1"), "# shape: 4 1\n");
  EXPECT_EQ(result("batch-to-space --block 2, --crops 0,2"), "# shape: 2 4\n2 4 -7\n");
  EXPECT_TRUE(fails("restride pad a.tns - --margins 1,0,0,0 --value 1", 1, "only with zeros"));
  EXPECT_TRUE(fails("restride repeat a.tns - 'a b -> a b 2'", 1, "it repeats elements"));
  EXPECT_TRUE(fails("restride rearrange a.tns - 'a -> a'", 1, "by 'a -> a': the pattern needs"));
}

// The reshape cuts across the transposition, so the indices take two stages.
TEST_F(SparseFiles, TakeSteps) {
  write("steps", "permute --axes 1,0\nsparse-reshape --to 4,3\n");
  EXPECT_EQ(output_of("restride apply steps a.tns -"), "# shape: 4 3\n3 3 0.50\n3 2 -7\n");
  EXPECT_EQ(output_of("restride apply steps a.tns --dry-run"), "[4, 3] -> [4, 3]\n");
}

TEST_F(SparseFiles, ConvertByTheOutputsExtension) {
  const std::string mtx = matrix("real general", "4 3 2\n1 3 0.50\n4 2 -7\n");
  EXPECT_EQ(written("copy a.tns b.MTX", "b.MTX"), mtx);
  EXPECT_EQ(written("copy b.MTX c.tns", "c.tns"), read("a.tns"));
  EXPECT_EQ(output_of("cat b.MTX | restride copy - -"), mtx);
  EXPECT_EQ(written("copy b.MTX c.tns --zero-based", "c.tns"), "# shape: 4 3\n0 2 0.50\n3 1 -7\n");
  EXPECT_EQ(written("copy c.tns c.mtx --zero-based", "c.mtx"), mtx);
  EXPECT_EQ(listing(), "a.tns b.MTX c.mtx c.tns ");
}

TEST_F(SparseFiles, GoByMatrixMarketsOtherNames) {
  const std::string mtx = written("copy a.tns a.mtx", "a.mtx");
  EXPECT_EQ(written("copy a.mtx b.mm", "b.mm"), mtx);
  EXPECT_EQ(written("copy b.mm b.ttx", "b.ttx"), mtx);
  const std::string ttx =
      "%%MatrixMarket tensor coordinate real general\n2 2 3 2\n1 1 3 0.50\n2 2 2 -7\n";
  EXPECT_EQ(written("reshape b.ttx b.ttx --to 2,2,3", "b.ttx"), ttx);
  EXPECT_EQ(output_of("cat b.ttx | restride copy - -"), ttx);
  EXPECT_EQ(written("reshape b.ttx c.tns --to 4,3", "c.tns"), read("a.tns"));
  EXPECT_TRUE(fails("restride copy b.ttx c.mm", 1, "write a .tns or .ttx file"));
}

TEST_F(SparseFiles, TakeADenseArrayAsEntries) {
  write("d.mtx", "%%MatrixMarket matrix array integer general\n%\n2 1\n0\n7\n");
  EXPECT_EQ(output_of("restride permute d.mtx - --axes 1,0"),
            matrix("integer general", "1 2 2\n1 1 0\n1 2 7\n"));
}

TEST_F(SparseFiles, RefuseAMatrixWithoutItsBannerUnderAnyName) {
  for (const std::string name : {"b.mtx", "b.mm", "b.ttx", "b.tns"}) {
    write(name, "3 3 2\n1 1 5\n2 3 7\n");
    EXPECT_TRUE(fails("restride copy " + name + " out", 1, "start it with a line such as '%%Mat"));
  }
  EXPECT_EQ(listing(), "a.tns b.mm b.mtx b.tns b.ttx ");
}

TEST_F(SparseFiles, SpellNumbersAsEveryReaderOfMatricesTakesThem) {
  write("f.tns", "# shape: 1 3\n1 1 +4\n1 2 1D3\n1 3 +2.5d+01\n");
  EXPECT_EQ(written("copy f.tns f.mtx", "f.mtx"),
            matrix("real general", "1 3 3\n1 1 4\n1 2 1e3\n1 3 2.5e+01\n"));
  EXPECT_EQ(output_of("restride copy f.tns -"), read("f.tns"));
}

TEST_F(SparseFiles, KeepTheirSymmetryWhileNothingMoves) {
  const std::string hermitian = matrix("complex hermitian", "2 2 2\n1 1 5 0\n2 1 1 2\n");
  write("h.mtx", hermitian);
  EXPECT_EQ(output_of("restride info h.mtx"), "3 entries in [2, 2]\n");
  EXPECT_EQ(output_of("restride copy h.mtx -"), hermitian);
  EXPECT_EQ(output_of("restride reshape h.mtx - --to 1,4"),
            matrix("complex general", "1 4 3\n1 1 5 0\n1 3 1 2\n1 2 1 -2\n"));
  write("p.mtx", matrix("pattern symmetric", "2 2 1\n2 1\n"));
  EXPECT_EQ(output_of("restride flip p.mtx - --axes 0"),
            matrix("pattern general", "2 2 2\n1 1\n2 2\n"));
  EXPECT_EQ(written("copy p.mtx p.tns", "p.tns"), "# shape: 2 2\n2 1 1\n1 2 1\n");
}

TEST_F(SparseFiles, RefuseWhatAFormCannotHold) {
  write("complex.mtx", matrix("complex general", "1 1 1\n1 1 2 3\n"));
  write("words.tns", "1 1 x\n");
  write("bare.mtx", "2 2 1\n1 1 5\n");
  EXPECT_TRUE(fails("restride flatten a.tns b.mtx", 1, "the result [12] has rank 1"));
  EXPECT_TRUE(fails("restride copy complex.mtx b.tns", 1, "the values are complex"));
  EXPECT_TRUE(fails("restride copy words.tns b.mtx", 1, "line 1: the value 'x' is not a number"));
  EXPECT_TRUE(fails("restride info bare.mtx", 1, "start it with a line such as '%%MatrixMarket"));
  EXPECT_TRUE(fails("restride copy complex.mtx b.mtx --zero-based", 2, "does not apply"));
  EXPECT_EQ(listing(), "a.tns bare.mtx complex.mtx words.tns ");
}

#ifdef RESTRIDE_WITH_ZLIB
TEST_F(SparseFiles, ComeAndGoInGzip) {
  output_of("tail -n 2 a.tns | gzip > bare.tns.gz; restride copy bare.tns.gz b.mtx.gz");
  EXPECT_EQ(output_of("zcat b.mtx.gz"), matrix("real general", "4 3 2\n1 3 0.50\n4 2 -7\n"));
  output_of("cat b.mtx.gz | restride copy - c.tns.gz");
  EXPECT_EQ(output_of("zcat c.tns.gz"), read("a.tns"));
}
#endif

}  // namespace
}  // namespace restride::cli
