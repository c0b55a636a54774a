// What --dtype and the ops do to integers, quantised weights, scales, and numbers that do not fit.
#include <cmath>

#include "io/safetensors.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Conversions : public ShellTest {
 protected:
  // The new file's tensors, in the order of their names.
  std::string after(const std::string& command) const {
    const Outcome outcome = run("restride " + command + " m.safetensors n.safetensors");
    EXPECT_EQ(outcome.err, "");
    return output_of("restride info n.safetensors | LC_ALL=C sort | tr '\\n' ' '");
  }

  std::string new_data() const {
    const std::string file = read("n.safetensors");
    return std::string(io::read_safetensors(file).data);
  }

  testing::AssertionResult is_refused(const std::string& command, const std::string& cause) const {
    const std::string before = output_of("ls -A; cksum *");
    auto result = fails("restride " + command + " m.safetensors m.safetensors", 1, cause);
    EXPECT_EQ(output_of("ls -A; cksum *"), before);
    return result;
  }
};

TEST_F(Conversions, AFloatDtypeLeavesIntegersAndBoolsUnlessTheyAreNamed) {
  save({{"qweight", "I32", "[1,2]", bytes_of<int32_t>({1 << 30, 7})},
        {"weight", "F8_E5M2", "[1]", "\x38"},
        {"mask", "BOOL", "[1]", "\1"}});
  for (const std::string flags : {"", "--tensor '*weight'", "--tensor '*'", "--except mask"}) {
    EXPECT_EQ(after("copy --dtype float16 " + flags),
              "mask BOOL [1] qweight I32 [1, 2] weight F16 [1] ");
    EXPECT_EQ(new_data(), bytes_of<int32_t>({1 << 30, 7}) + bytes_of<uint16_t>({0x3800}) + '\1');
  }
  EXPECT_EQ(after("flatten --dtype float32 --tensor mask --tensor '*t'"),
            "mask F32 [1] qweight I32 [2] weight F32 [1] ");
  EXPECT_EQ(new_data(), bytes_of<int32_t>({1 << 30, 7}) + bytes_of<float>({0.5, 1}));
  EXPECT_TRUE(is_refused("copy --dtype float16 --tensor 'q*'", "--dtype would convert nothing"));
}

TEST_F(Conversions, AnIntegerDtypeChangesOnlyIntegersThatTensorPicks) {
  save({{"step", "I16", "[1]", bytes_of<int16_t>({9})}, {"w", "F8_E4M3", "[1]", "\x38"}});
  EXPECT_TRUE(is_refused("copy --dtype int8", "tensor 'step' (--tensor picks some): it holds int"));
  EXPECT_EQ(after("copy --dtype int16"), "step I16 [1] w I16 [1] ");
  EXPECT_EQ(after("copy --dtype int8 --tensor '*'"), "step I8 [1] w I8 [1] ");
  EXPECT_EQ(new_data(), "\x09\1");
}

TEST_F(Conversions, FloatsSkipsNoFloat) {
  for (const std::string dtype : {"F8_E4M3FNUZ", "F8_E5M2FNUZ", "F8_E8M0"}) {
    save({{"a", "F16", "[1]", "aa"}, {"b", dtype, "[1]", "b"}});
    EXPECT_TRUE(is_refused("copy --floats --dtype bfloat16", dtype));
    EXPECT_EQ(after("expand-dims --floats --axes 0"), "a F16 [1, 1] b " + dtype + " [1, 1] ");
  }
}

TEST_F(Conversions, AnExactNameIsNoGlob) {
  save({{"a[0]", "U8", "[]", "x"}, {"a0", "U8", "[]", "y"}, {"a1", "U8", "[]", "z"}});
  EXPECT_EQ(after("expand-dims --axes 0 --tensor 'a[0]'"), "a0 U8 [] a1 U8 [] a[0] U8 [1] ");
  EXPECT_EQ(after("expand-dims --axes 0 --except 'a[0]'"), "a0 U8 [1] a1 U8 [1] a[0] U8 [] ");
  EXPECT_EQ(after("expand-dims --axes 0 --tensor '[a][01]'"), "a0 U8 [1] a1 U8 [1] a[0] U8 [] ");
}

TEST_F(Conversions, AQuantisedWeightAndItsScalesAreNotConverted) {
  const std::string scales = bytes_of<float>({1e-8F, 2});
  for (const std::string dtype : {"F8_E4M3", "F8_E4M3FNUZ"}) {
    save({{"up.weight", dtype, "[2,2]", "abcd"},
          {"up.weight_scale_inv", "F32", "[2,1]", scales},
          {"norm.weight", "F32", "[1]", bytes_of<float>({1})}});
    for (const std::string command :
         {"copy --floats --dtype float16", "copy --tensor '*_inv' --dtype float16",
          "copy --tensor up.weight --dtype bfloat16", "flip --tensor '*_inv'"}) {
      EXPECT_TRUE(is_refused(command, "'up.weight_scale_inv'"));
    }
    EXPECT_EQ(after("copy --floats --dtype float16 --except 'up.*'"),
              "norm.weight F16 [1] up.weight " + dtype + " [2, 2] up.weight_scale_inv F32 [2, 1] ");
    after("copy");
    EXPECT_EQ(new_data(), scales + bytes_of<float>({1}) + "abcd");
  }
}

TEST_F(Conversions, PackedWeightsPassBesideACast) {
  save({{"up.qweight", "I32", "[1,1]", "qqqq"},
        {"up.scales", "F16", "[1,1]", "ss"},
        {"norm.weight", "F32", "[1]", bytes_of<float>({1})}});
  EXPECT_EQ(after("copy --dtype float16"),
            "norm.weight F16 [1] up.qweight I32 [1, 1] up.scales F16 [1, 1] ");
  EXPECT_TRUE(is_refused("copy --dtype bfloat16", "tensor 'up.scales', which belongs to"));
  EXPECT_TRUE(is_refused("copy --dtype float32 --tensor up.qweight", "the scale 'up.scales'"));
  EXPECT_TRUE(is_refused("flatten --tensor up.qweight", "the scale 'up.scales'"));
}

TEST_F(Conversions, AWeightWithOneScaleForAllMayMove) {
  save({{"w", "F8_E4M3", "[2,2]", "abcd"}, {"w_scale", "F32", "[]", "ssss"}});
  after("permute --axes 1,0 --rank 2");
  EXPECT_EQ(new_data(), "ssssacbd");
  EXPECT_TRUE(is_refused("copy --dtype float32", "the scale 'w_scale'"));
}

TEST_F(Conversions, AScaleIsFoundInAnotherShard) {
  save({{"w", "F8_E4M3", "[1]", "w"}}, "a.safetensors");
  save({{"w_scale", "F32", "[]", "ssss"}}, "b.safetensors");
  write("i.json", R"({"weight_map": {"w": "a.safetensors", "w_scale": "b.safetensors"}})");
  EXPECT_TRUE(fails("restride copy i.json new/i.json --dtype float32", 1, "the scale 'w_scale'"));
  EXPECT_EQ(listing(), "a.safetensors b.safetensors i.json ");
}

TEST_F(Conversions, AValueThatOverflowsIsNamedWithItsTensor) {
  save({{"fine", "F32", "[1]", bytes_of<float>({1})},
        {"large", "BF16", "[2]", bytes_of<uint16_t>({0x3f80, 0x47c3})}});
  EXPECT_TRUE(is_refused("copy --dtype float16", "'large': the value 99840 does not fit float16"));
  EXPECT_TRUE(is_refused("copy --dtype int16", "'large': the value 99840 does not fit int16"));
  after("copy --dtype int8 --scale 2");
  EXPECT_EQ(new_data(), "\2\2\x7f");
}

class Overflow : public ShellTest {
 protected:
  template <class T>
  void save(const std::string& descriptor, const std::vector<T>& numbers) const {
    write("a.npy", npy(descriptor, '(' + std::to_string(numbers.size()) + ",)", bytes_of(numbers)));
  }

  template <class T>
  testing::AssertionResult gives(const std::string& command, const std::vector<T>& numbers) const {
    output_of("restride " + command + " a.npy b.npy");
    const std::string file = read("b.npy");
    output_of("rm b.npy");
    return testing::AssertionResult(file.substr(128) == bytes_of(numbers)) << command;
  }

  testing::AssertionResult is_refused(const std::string& command, const std::string& cause) const {
    const std::string before = listing();
    auto result = fails("restride " + command + " a.npy b.npy", 1, "'a.npy': the value " + cause);
    EXPECT_EQ(listing(), before);
    return result;
  }
};

TEST_F(Overflow, OfAFloatStartsWhereItWouldRoundToInfinity) {
  save<float>("<f4", {65519.996F, -HUGE_VALF, 1e-10F});
  EXPECT_TRUE(gives<uint16_t>("copy --dtype float16", {0x7bff, 0xfc00, 0}));
  save<float>("<f4", {NAN, HUGE_VALF, -65520});
  EXPECT_TRUE(is_refused("copy --dtype float16", "-65520 does not fit float16"));
  EXPECT_TRUE(is_refused("copy --dtype float32 --scale 1e34", "-65520 does not fit float32 once"));
  save<float>("<f4", {0x1.ffp127F});
  EXPECT_TRUE(is_refused("copy --dtype bfloat16", "3.39"));
  save<double>("<f8", {1e300});
  EXPECT_TRUE(is_refused("copy --dtype float32", "1e+300 does not fit float32"));
  save<uint16_t>("<u2", {1, 65535});
  EXPECT_TRUE(is_refused("copy --dtype float16", "65535 does not fit"));
  EXPECT_TRUE(is_refused("copy --dtype float16 --scale 1e5,1e-5 --scale-axis 0", "1 does not fit"));
}

TEST_F(Overflow, OfAnIntegerIsRefusedUnlessItIsAPixel) {
  save<float>("<f4", {-3, 300, NAN});
  EXPECT_TRUE(gives<uint8_t>("copy --dtype uint8", {0, 255, 0}));
  EXPECT_TRUE(is_refused("copy --dtype int32", "nan does not fit int32"));
  save<float>("<f4", {-0x1p31F, 0x1p31F});
  EXPECT_TRUE(is_refused("copy --dtype int32", "2147483648 does not fit int32"));
  save<int16_t>("<i2", {255, 0, 256, -1});
  EXPECT_TRUE(gives<uint8_t>("slice --axis 0 --stop 2 --dtype uint8", {255, 0}));
  EXPECT_TRUE(is_refused("copy --dtype uint8", "256 does not fit uint8"));
  EXPECT_TRUE(is_refused("copy --dtype uint16", "-1 does not fit uint16"));
  EXPECT_TRUE(gives<uint8_t>("copy --dtype uint8 --scale 1", {255, 0, 255, 0}));
  EXPECT_TRUE(is_refused("copy --dtype int32 --scale 1e7", "255 does not fit int32 once"));
}

TEST_F(Overflow, IsFoundWhereverItLiesAndOnlyInWhatIsKept) {
  std::vector<float> numbers(3 * 500 * 700);
  for (const size_t place : {size_t{0}, size_t{654'321}, numbers.size() - 1}) {
    std::fill(numbers.begin(), numbers.end(), 1);
    numbers[place] = 1e5;
    write("a.npy", npy("<f4", "(3, 500, 700)", bytes_of(numbers)));
    for (const std::string op : {"permute --axes 2,0,1 --flip 1", "broadcast-to --to 2,3,500,700",
                                 "pad --margins 0,0,0,0,1,1"}) {
      EXPECT_TRUE(is_refused(op + " --dtype float16", "100000 does not fit"));
    }
  }
  output_of("restride slice a.npy b.npy --axis 2 --stop -1 --dtype float16");
}

TEST_F(Overflow, OfAFloat8IsRefusedUnlessItIsQuantised) {
  save<float>("<f4", {448, -0.5, NAN});
  EXPECT_TRUE(gives<uint8_t>("copy --dtype float8_e4m3fn", {0x7e, 0xb0, 0x7f}));
  save<float>("<f4", {1, 500});
  EXPECT_TRUE(is_refused("copy --dtype F8_E4M3", "500 does not fit float8_e4m3fn"));
  EXPECT_TRUE(gives<uint8_t>("copy --dtype F8_E5M2", {0x3c, 0x60}));
  EXPECT_TRUE(gives<uint8_t>("quantize --scale 1 --dtype F8_E4M3", {0x38, 0x7e}));
  save<float>("<f4", {HUGE_VALF});
  EXPECT_TRUE(is_refused("copy --dtype F8_E4M3", "inf does not fit"));
}

TEST_F(Overflow, IsFoundOnlyInWhatIsTakenAndOnceItIsDequantised) {
  save<float>("<f4", {1, 1e5, 2});
  EXPECT_TRUE(
      gives<uint16_t>("take --indices 2,9,0 --fill 0 --dtype float16", {0x4000, 0, 0x3c00}));
  EXPECT_TRUE(is_refused("take --indices 2,1,0,0 --dtype float16", "100000 does not fit"));
  write("steps", "take --indices 0,5 --fill 1e6\ncopy --dtype float16");
  EXPECT_TRUE(is_refused("apply steps", "1000000 does not fit"));
  save<int8_t>("|i1", {1, 100});
  write("scales.npy", npy("<f4", "(2,)", bytes_of<float>({1000, 1000})));
  EXPECT_TRUE(is_refused("dequantize --scale scales.npy --dtype float16", "100 does not fit"));
  EXPECT_TRUE(
      is_refused("dequantize --scale 100 --zero-point 1000 --dtype float16", "1 does not fit"));
}

TEST_F(Overflow, IsFoundBetweenWideIntegers) {
  save<int64_t>("<i8", {1, int64_t{1} << 31});
  EXPECT_TRUE(is_refused("copy --dtype int32", "2147483648 does not fit int32"));
}

TEST_F(Overflow, IsFoundInAMarginAndBetweenSteps) {
  save<float>("<f4", {1e4});
  const auto steps = [&](const std::string& lines) {
    write("steps", lines);
    return "apply steps";
  };
  EXPECT_TRUE(fails("restride pad a.npy b.npy --margins 1,0 --value 1e5 --dtype float16", 1,
                    "100000 does not fit"));
  const std::string narrow = "\ncopy --dtype float16";
  EXPECT_TRUE(is_refused(steps("pad --margins 1,0 --value -1e9" + narrow), "-1000000000 does not"));
  EXPECT_TRUE(gives<uint16_t>(steps("pad --margins 1,0 --value -inf" + narrow), {0xfc00, 0x70e2}));
  EXPECT_TRUE(
      is_refused(steps("pad --margins 1,0 --value 5e4\ncopy --dtype float32 --scale 2" + narrow),
                 "100000 does not fit"));
  EXPECT_TRUE(is_refused(steps("copy --dtype float16 --scale 10\ncopy --dtype float32"),
                         "10000 does not fit float16"));
}

}  // namespace
}  // namespace restride::cli
