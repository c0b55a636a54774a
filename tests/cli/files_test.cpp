// What the file commands write.
#include <cmath>

#include "io/safetensors.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Files : public ShellTest {
 protected:
  // What `restride <command> in.npy out.npy <arguments>` makes of a file.
  std::string transformed(const std::string& file, const std::string& command,
                          const std::string& arguments) {
    write("in.npy", file);
    output_of("restride " + command + " in.npy out.npy " + arguments);
    return read("out.npy");
  }
};

TEST_F(Files, DepthToSpaceAndBack) {
  const std::string deep = npy("|S1", "(1, 8, 1, 2)", "0123456789abcdef");
  const std::string crd = npy("|S1", "(1, 2, 2, 4)", "021346578a9bcedf");
  const std::string dcr = npy("|S1", "(1, 2, 2, 4)", "04158c9d2637aebf");
  EXPECT_EQ(transformed(deep, "depth-to-space", "--block 2 --layout nchw --order crd"), crd);
  EXPECT_EQ(transformed(deep, "depth-to-space", "--block 2,2 --layout NCHW"), dcr);
  EXPECT_EQ(transformed(crd, "space-to-depth", "--block 2 --layout NCHW --order CRD"), deep);
}

TEST_F(Files, ABlockSaysHowManyAxesItHas) {
  const std::string row = npy("|S1", "(1, 4)", "abcd");
  for (const std::string block : {"2,", "'[2]'"}) {
    EXPECT_EQ(transformed(row, "space-to-batch", "--block " + block), npy("|S1", "(2, 2)", "acbd"));
  }
  const std::string advice = "write '2,2' for two, and '2,' or '[2]' for one";
  for (const std::string op : {"space-to-batch", "batch-to-space",
                               "reorder-channels --axis 1 --source CRD --target DCR"}) {
    write("steps", op + " --block 2");
    EXPECT_TRUE(fails("restride " + op + " in.npy new.npy --block 2", 2, advice));
    EXPECT_TRUE(fails("restride explain " + op + " --shape 1,4 --block 2", 2, advice));
    EXPECT_TRUE(fails("restride apply steps in.npy new.npy", 1, advice));
  }
  EXPECT_EQ(listing(), "in.npy out.npy steps ");
}

TEST_F(Files, KeepTheDescriptor) {
  for (const std::string descriptor : {">i2", "<V2", "|V2", "|S2"}) {
    EXPECT_EQ(transformed(npy(descriptor, "(4,)", "aAbBcCdD"), "rearrange", "'(h w) -> w h' h=2"),
              npy(descriptor, "(2, 2)", "aAcCbBdD"));
  }
}

TEST_F(Files, ExpandDims) {
  EXPECT_EQ(transformed(npy("<f1", "(2, 3)", "adbecf", "True"), "expand-dims", "--axis -1"),
            npy("<f1", "(2, 3, 1)", "abcdef"));
  EXPECT_EQ(transformed(npy("<f4", "()", "abcd"), "expand-dims", "--axes -1,0 --axes 1"),
            npy("<f4", "(1, 1, 1)", "abcd"));
  EXPECT_EQ(transformed(npy("<f4", "(0,)", ""), "expand-dims", "--axis 0"),
            npy("<f4", "(1, 0)", ""));
}

TEST_F(Files, MarginsAndValues) {
  const std::string one = npy("|u1", "(1, 1)", "x");
  for (const std::string margins : {"1,0,0,1", "'[(1, 0), (0, 1)]'", "1,0 --margins 0,1"}) {
    EXPECT_EQ(transformed(one, "pad", "--value 46 --margins " + margins),
              npy("|u1", "(2, 2)", "..x."));
  }
  const auto filled = [&](const std::string& descriptor, const std::string& value) {
    const std::string file =
        transformed(npy(descriptor, "(0,)", ""), "pad", "--margins 1,0 --value " + value);
    return file.substr(file.size() - 8);
  };
  EXPECT_EQ(filled("<i8", "-9007199254740993"), bytes_of<int64_t>({-9007199254740993}));
  EXPECT_EQ(filled("<u8", "18446744073709551615"), bytes_of<uint64_t>({UINT64_MAX}));
  EXPECT_EQ(filled("<f8", "1/4"), bytes_of<double>({0.25}));
  EXPECT_EQ(filled("<f8", "-inf"), bytes_of<double>({-HUGE_VAL}));
  EXPECT_EQ(filled("<f8", "-0"), bytes_of<double>({-0.0}));
  write("in.npy", one);
  EXPECT_TRUE(fails("restride pad in.npy out.npy --margins 1,0,0,0 --value 256", 1, "not fit"));
}

TEST_F(Files, TheScaleHasAnAxisOfItsOwn) {
  const std::string x = npy("|u1", "(2, 2)", "\1\2\3\4");
  EXPECT_EQ(transformed(x, "roll", "--shift 1 --axes 1 --dtype int8 --scale 1,2 --scale-axis 0"),
            npy("|i1", "(2, 2)", "\2\1\10\6"));
}

TEST_F(Files, Lists) {
  write("a.npy", npy(">i2", "(2,)", "aAbB"));
  write("a->b.npy", npy(">i2", "(2,)", "cCdD"));
  write("little.npy", npy("<i2", "(2,)", "cCdD"));
  output_of("restride rearrange a.npy 'a->b.npy' 'n (w p) -> w p n' p=1 -o out.npy --flip 0");
  EXPECT_EQ(read("out.npy"), npy(">i2", "(2, 1, 2)", "bBdDaAcC"));
  output_of("restride rearrange a.npy 'n w -> w n' -o out.npy");
  EXPECT_EQ(read("out.npy"), npy(">i2", "(2, 1)", "aAbB"));
  EXPECT_TRUE(fails("restride stack a.npy little.npy -o a.npy", 1,
                    "'a.npy' (input 0) to 'little.npy' (input 1): stack of 2 tensors on axis 0: "
                    "input 1 has dtype int16"));
  EXPECT_TRUE(fails("restride stack a.npy none.npy -o a.npy", 1, "cannot read 'none.npy'"));
  output_of("restride concatenate a.npy a.npy -o a.npy");
  EXPECT_EQ(read("a.npy"), npy(">i2", "(4,)", "aAbBaAbB"));
  output_of("ulimit -n 20; restride stack $(yes a.npy | head -n 50) -o out.npy");
  EXPECT_EQ(output_of("restride info out.npy"), ">i2 [50, 4]\n");
}

TEST_F(Files, PartsGoToAFileEach) {
  write("a.npy", npy("|S1", "(2, 3)", "abcdef"));
  EXPECT_EQ(output_of("restride split a.npy x.npy y.npy --sizes 1,-1 --axis 1 --dry-run"),
            "|S1 [2, 3] -> x.npy |S1 [2, 1]\n|S1 [2, 3] -> y.npy |S1 [2, 2]\n");
  EXPECT_TRUE(fails("restride unstack a.npy x.npy", 2, "there are 2 parts, but 1 name"));
  EXPECT_TRUE(fails("restride unstack a.npy x.npy x.npy", 2, "two parts would be written to"));
  EXPECT_TRUE(fails("restride unstack a.npy x.npy ./x.npy", 1, "cannot write './x.npy'"));
  EXPECT_TRUE(fails("restride unstack a.npy x.npy none/y.npy", 1, "folder of 'none/y.npy'"));
  EXPECT_EQ(listing(), "a.npy ");
  write("steps", "unstack --axis -1\nflip");
  output_of("restride apply steps a.npy 'column{i:02}.npy'");
  EXPECT_EQ(read("column02.npy"), npy("|S1", "(2,)", "fc"));
  output_of("restride split a.npy a.npy b.npy --parts 2");
  EXPECT_EQ(read("a.npy") + read("b.npy"),
            npy("|S1", "(1, 3)", "abc") + npy("|S1", "(1, 3)", "def"));
}

TEST_F(Files, ThereMayBeMoreThanCanBeOpen) {
  write("a.npy", npy("|u1", "(3, 60)", iota(180)));
  for (int run = 0; run < 2; ++run) {
    output_of("ulimit -n 24; restride unstack a.npy 'part{i:02}.npy' --axis 1");
  }
  output_of("ulimit -n 24; restride stack part*.npy -o b.npy --axis 1");
  EXPECT_EQ(read("b.npy"), read("a.npy"));
  EXPECT_FALSE(contains(listing(), ".restride"));
}

TEST_F(Files, IndicesAreAListOrAFile) {
  const std::string x = npy("|S1", "(3, 2)", "abcdef");
  write("i.npy", npy(">i2", "(1, 2)", std::string("\0\2\xff\xfd", 4)));
  EXPECT_EQ(transformed(x, "take", "--indices i.npy"), npy("|S1", "(1, 2, 2)", "efab"));
  EXPECT_EQ(transformed(x, "take", "--indices 1, --axis 1"), npy("|S1", "(3, 1)", "bdf"));
  EXPECT_EQ(transformed(x, "take", "--indices 1 --axis 1"), npy("|S1", "(3,)", "bdf"));
  EXPECT_EQ(transformed(x, "take", "--indices '' --axis 1"), npy("|S1", "(3, 0)", ""));
  EXPECT_EQ(transformed(npy("|u1", "(3,)", "567"), "take", "--indices 1,-1 --fill 46"),
            npy("|u1", "(2,)", "6."));
  EXPECT_TRUE(
      fails("restride take in.npy new.npy --indices 0,3 --dry-run", 1, "index 3, number 1"));
  EXPECT_TRUE(
      fails("restride take in.npy new.npy --indices none.npy", 1, "cannot read 'none.npy'"));
}

TEST_F(Files, ScalesAreANumberOrAFile) {
  const std::string halves = npy("<f4", "(4,)", bytes_of<float>({0.5, 1.5, 2.5, 3.5}));
  EXPECT_EQ(transformed(halves, "quantize", "--scale 1 --zero-point 1 --dtype int8"),
            npy("|i1", "(4,)", "\1\3\3\5"));
  write("s.npy", npy("<f8", "(2,)", bytes_of<double>({0.5, 0.25})));
  const std::string flags = " --scale s.npy --block 3, --dtype ";
  const std::string bytes = transformed(halves, "quantize", flags + "float8_e4m3fn");
  EXPECT_EQ(bytes, npy("|V1", "(4,)", "\x38\x44\x4a\x56"));
  EXPECT_EQ(transformed(bytes, "dequantize", flags + "F32 --input-dtype float8_e4m3fn"), halves);
  EXPECT_TRUE(fails("restride dequantize in.npy out.npy" + flags + "F32", 1, "--input-dtype says"));
  EXPECT_TRUE(fails("restride copy s.npy out.npy --input-dtype int64", 1, "the file says '<f8'"));
}

TEST_F(Files, APaddingValueMayBeAColour) {
  const std::string pixel = npy("|u1", "(1, 3)", "rgb");
  EXPECT_EQ(transformed(pixel, "pad", "--margins 1,1,0,0 --value 49,50,51"),
            npy("|u1", "(3, 3)", "123rgb123"));
  EXPECT_TRUE(
      fails("restride pad in.npy out.npy --margins 1,1,0,0 --value '(1, 2)'", 1, "has 2 numbers"));
}

TEST_F(Files, AnOpWithASparseFormTakesTns) {
  write("a.tns", "# shape: 2 3\n2 1 x\n");
  EXPECT_EQ(output_of("restride reshape a.tns - --to 3,2"), "# shape: 3 2\n2 2 x\n");
  EXPECT_EQ(output_of("restride sparse-rearrange a.tns - 'a b -> b a'"), "# shape: 3 2\n1 2 x\n");
}

TEST_F(Files, FlipThenConvert) {
  const std::string bgr = npy("|u1", "(2, 3)", "\1\2\4\10\20\40");
  EXPECT_EQ(
      transformed(
          bgr, "rearrange",
          "'w c -> c w' --flip -1 --dtype float32 --scale 1/4,2,-1 --bias -0.5 --scale-axis -1"),
      npy("<f4", "(3, 2)", bytes_of<float>({0.5, 7.5, 3.5, 31.5, -1.5, -8.5})));
  EXPECT_EQ(transformed(bgr, "rearrange", "--flip 0 --flip 1 'w c -> (w c)'"),
            npy("|u1", "(6,)", "\40\20\10\4\2\1"));
}

TEST_F(Files, ConvertToAndFromBfloat16) {
  const std::string narrow = npy("<V2", "(2,)", bytes_of<uint16_t>({0x3f80, 0x4396}));
  EXPECT_EQ(transformed(npy("<f4", "(2,)", bytes_of<float>({1, 300.5})), "rearrange",
                        "'a -> a' --dtype bfloat16"),
            narrow);
  EXPECT_EQ(transformed(narrow, "rearrange", "'a -> a' --dtype uint8"),
            npy("|u1", "(2,)", "\1\xff"));
}

TEST_F(Files, DtypeTakesTheNamesThatInfoPrints) {
  const std::string one = npy("<f4", "(1,)", bytes_of<float>({1}));
  EXPECT_EQ(transformed(one, "copy", "--dtype BF16"), npy("<V2", "(1,)", "\x80\x3f"));
  EXPECT_EQ(transformed(one, "copy", "--dtype U8"), npy("|u1", "(1,)", "\1"));
  for (const std::string name : {"F8_E4M3FNUZ", ">i2", "|S3"}) {
    EXPECT_TRUE(contains(output_of("restride explain copy --shape 2 --dtype '" + name + "'"),
                         name + " [2]"));
  }
}

TEST_F(Files, SparseReshapeWidensIndices) {
  write("IN.NPY", npy("<i4", "(2, 2)", bytes_of<int32_t>({69999, 0, 69999, 5}), "True"));
  EXPECT_EQ(output_of("restride sparse-reshape IN.NPY out.npy --shape 70000,70000 --to -1,1"),
            "4900000000,1\n");
  EXPECT_EQ(read("out.npy"), npy("<i8", "(2, 2)", bytes_of<int64_t>({4899999999, 0, 5, 0})));
}

TEST_F(Files, CheckpointKeepsWhatIsNotChosen) {
  const std::string metadata = R"({"z": "1", "a": "\u00e9"})";
  write("m.safetensors",
        safetensors("{" + entry("a.w", "U8", "[2,2]", 0, 4) + "," + entry("q", "F4", "[6]", 4, 7) +
                        "," + entry("w[0]", "I8", "[1,1]", 7, 8) + "," +
                        entry("n", "I32", "[]", 8, 12) + ",\"__metadata__\":" + metadata + "}",
                    "\1\2\3\4qqq\xffnnnn"));
  output_of(
      "restride rearrange m.safetensors m.safetensors --tensor '*.w' 'o i -> (i o)' --tensor "
      "'w[0]' --dtype int16");
  EXPECT_EQ(output_of("restride info m.safetensors"),
            "n I32 []\na.w I16 [4]\nw[0] I16 [1]\nq F4 [6]\n");
  const std::string file = read("m.safetensors");
  EXPECT_EQ(io::read_safetensors(file).data, "nnnn" + bytes_of<int16_t>({1, 3, 2, 4, -1}) + "qqq");
  EXPECT_EQ(io::read_safetensors(file).metadata, metadata);

  const std::string command = "restride rearrange m.safetensors m.safetensors 'a -> a' ";
  EXPECT_TRUE(fails(command + "--tensor a.w --tensor 'x*'", 1, "'x*' matches no tensor"));
  EXPECT_TRUE(fails(command + "--tensor q", 1, "tensor 'q': its dtype F4 is packed"));
  EXPECT_TRUE(fails(command, 1, "tensor 'n' (--tensor picks some)"));
}

TEST_F(Files, MessagesNameTheFilesOwnDtype) {
  write("m.safetensors", safetensors("{" + entry("w", "F8_E8M0", "[1]", 0, 1) + "}", "w"));
  write("a.npy", npy(">u2", "(1,)", "ab"));
  EXPECT_TRUE(fails("restride rearrange m.safetensors n.safetensors 'a -> a' --dtype float32", 1,
                    "F8_E8M0"));
  output_of("restride copy a.npy b.npy --dtype uint16");
  EXPECT_TRUE(read("b.npy").ends_with("ba"));
  EXPECT_TRUE(fails("restride copy a.npy b.npy --dtype uint8", 1, "24930 does not fit uint8"));
  EXPECT_EQ(output_of("restride info a.npy"), ">u2 [1]\n");
}

TEST_F(Files, ANameOfAnotherFormatIsRefused) {
  write("a.tns", "# shape: 1 2\n1 2 x\n");
  write("a.npy", npy("|u1", "(1, 1)", "x"));
  write("a.safetensors", safetensors("{}", ""));
  for (const std::string input : {"a.tns", "a.npy", "a.safetensors"}) {
    for (const std::string name : {"b.pt", "b.bin", "b.CSV", "b.txt", "b.csv.gz", "b.npz"}) {
      EXPECT_TRUE(fails("restride copy " + input + ' ' + name, 2, "but is named '" + name));
    }
    output_of("restride copy " + input + " tmp.Xq3binZ0aa");
  }
  EXPECT_TRUE(fails("restride copy a.npy b.npy.gz", 2, "would be a .npy file"));
  EXPECT_EQ(listing(), "a.npy a.safetensors a.tns tmp.Xq3binZ0aa ");
}

TEST_F(Files, NamesCannotSteerATerminal) {
  write("m.safetensors",
        safetensors("{" + entry(R"(a\u001b\u007f\u009b\u00e9)", "X\x7f", "[1]", 0, 1) + "}", "x"));
  EXPECT_EQ(output_of("restride info m.safetensors"),
            "a\\u001b\\x7f\\xc2\\x9b\xc3\xa9 X\\x7f [1]\n");
  EXPECT_TRUE(fails("restride info m.safetensors 'b\x1b'", 2, "b\\x1b"));
}

TEST_F(Files, TnsSaysWhenItFindsTheShapeItself) {
  write("in.tns", "1 1 1 a\n1 2 1 0.10\n2 3 6 c\n");
  const Outcome outcome = run("restride sparse-reshape in.tns out.tns --to 9,-1");
  EXPECT_EQ(outcome.out, "9,4\n");
  EXPECT_TRUE(contains(outcome.err, "taking 2,3,6 from its largest indices"));
  EXPECT_EQ(read("out.tns"), "# shape: 9 4\n1 1 a\n2 3 0.10\n9 4 c\n");
  EXPECT_EQ(output_of("restride sparse-reshape - - --to 9,-1 < in.tns"), read("out.tns"));
  EXPECT_TRUE(fails("cat in.tns | restride sparse-reshape - - --to 9,-1", 1, "give --shape"));
  EXPECT_EQ(output_of("cat out.tns | restride sparse-reshape - - --to 2,3,6"),
            "# shape: 2 3 6\n" + read("in.tns"));
}

TEST_F(Files, TnsRearrangesManyBatchesFromZero) {
  std::string before;
  std::string after = "# shape: 5000 6\n";
  for (int i = 0; i < 10000; ++i) {
    const std::string value = ' ' + std::to_string(i) + ".0\n";
    before += std::to_string(i % 3) + ' ' + std::to_string(i) + value;
    after += std::to_string(i / 2) + ' ' + std::to_string(i % 2 * 3 + i % 3) + value;
  }
  write("a.tns", before);
  EXPECT_EQ(output_of("restride rearrange a.tns a.tns 'c (w p) -> w (p c)' p=2 --zero-based"),
            "5000,6\n");
  EXPECT_TRUE(read("a.tns") == after);
}

TEST_F(Files, TnsMayBeEmptyOrHuge) {
  write("empty.tns", "");
  EXPECT_EQ(output_of("restride sparse-reshape empty.tns - --shape 2,3 --to -1"), "# shape: 6\n");
  EXPECT_TRUE(fails("restride sparse-reshape empty.tns - --to -1", 1, "give --shape"));
  write("huge.tns", "1605 4198 1631 4209 868131 1\n");
  EXPECT_EQ(output_of("restride sparse-reshape huge.tns - --to 6737790,-1"),
            "# shape: 6737790 5959614271149\n6737790 5959614271149 1\n");
}

TEST_F(Files, UsageErrorsGiveStatus2) {
  write("a.npy", npy("|u1", "(1, 1)", "x"));
  write("a.tns", "1 1 x\n");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "a command is needed"},
           {"transpose a.npy b.npy --axes 1,0", "unknown command 'transpose'"},
           {"depth-to-space a.npy b.npy --block 2", "--layout is required"},
           {"depth-to-space a.npy b.npy --block two --layout CW", "--block: 'two'"},
           {"depth-to-space a.npy b.npy --block 1 --layout XY", "XY"},
           {"copy a.tns b.tns --dtype int8", "--dtype does not apply to a .tns or .mtx file"},
           {"rearrange a.npy b.npy a b", "in quotes"},
           {"rearrange a.npy b.npy 'a b -> b a' --scale 2", "--dtype"},
           {"rearrange a.npy b.npy 'a b -> b a' --dtype int8 --scale 1/0", "divides by 0"},
           {"rearrange a.npy b.npy 'a b -> b a' --tensor x", "--tensor does not apply"},
           {"rearrange a.npy b.npy 'a b -> b a' --shape 1,1", "--shape does not apply"},
           {"copy a.npy b.npy --rank ''", "--rank: a number is needed"},
           {"pad a.npy b.npy --margins 1,1 --value 1e999", "'1e999' is too large"},
           {"copy a.npy b.npy --floats", "--floats does not apply"},
           {"rearrange a.npy b.tns 'a b -> b a'", "would be a .npy file"},
           {"sparse-reshape a.npy b.npy --to 1", "need --shape"},
           {"pad a.npy b.npy --margins 1,1,1", "--margins: '1,1,1' is not pairs"},
           {"pad a.npy b.npy --margins '(1),(1,1,1)'", "'1)' is not a whole number"},
           {"pad a.npy b.npy --margins 1,1 --mode mirror", "--mode: unknown mode 'mirror'"},
           {"slice a.npy b.npy --axis 0 --axis 1", "--axis: it takes one value"},
           {"flip a.npy b.npy --axis 0", "--axis"},
           {"copy a.npy b.npy --dtype int8 --scale 1 --axis 0", "--axis"},
           {"reshape a.npy b.npy --shape 1", "--to is required"},
           {"copy a.tns b.npy.gz", "would be a .tns or .mtx file"},
           {"apply steps.txt a.npy", "OUT is required"},
           {"stack a.npy a.npy b.npy", "--output is required"},
           {"rename a.npy b.npy --from a --into b", "rename does not apply to a .npy file"},
           {"stack a.npy b.npy --from 'a{i}' --into b", "--from does not apply"},
           {"dequantize a.npy b.npy --dtype F32", "dequantize without --scale does not apply"},
           {"quantize a.npy b.npy --dtype I8 --scale 1,2", "one number, or a .npy file"},
           {"copy a.npy b.npy --shard-size 1GB", "--shard-size does not apply"},
           {"copy a.npy b.npy --shard-size 1G", "'1G' is not a size such as 5GB"},
           {"copy a.npy", "OUT is required"},
           {"unstack a.tns 'b{i}.tns'", "unstack does not apply to a .tns"},
           {"stack a.npy a.tns -o b.npy", "a list of inputs does not apply to a .tns or .mtx file"},
           {"repeat a.npy a.npy -o b.npy", "pattern is required"},
           {"explain 'a -> a'", "--shape is required"},
           {"explain --shape 4,1 --block 2 --layout CW", "give an op"},
           {"explain pads --shape 2", "'pads' is neither an op nor a pattern"},
           {"explain pad --shape 2", "--margins is required"},
           {"explain copy --shape 2 --block 2", "copy takes no --block"},
           {"explain copy a=2 --shape 2", "copy takes only flags, not 'a=2'"},
       }) {
    EXPECT_TRUE(fails("restride " + arguments, 2, cause));
  }
  EXPECT_EQ(listing(), "a.npy a.tns ");
}

}  // namespace
}  // namespace restride::cli
