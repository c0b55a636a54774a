// What --dtype and the ops do to a checkpoint's integers, quantised weights and scales.
#include "io/safetensors.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

struct Stored {
  std::string name;
  std::string dtype;
  std::string shape;
  std::string data;
};

class Conversions : public ShellTest {
 protected:
  void save(const std::vector<Stored>& tensors, const std::string& file = "m.safetensors") const {
    std::string header;
    std::string data;
    for (const Stored& tensor : tensors) {
      const int64_t begin = std::ssize(data);
      data += tensor.data;
      header += (header.empty() ? "" : ",") +
                entry(tensor.name, tensor.dtype, tensor.shape, begin, std::ssize(data));
    }
    write(file, safetensors('{' + header + '}', data));
  }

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

TEST_F(Conversions, AQuantisedWeightAndItsScalesStayAsTheyAre) {
  const std::string scales = bytes_of<float>({1e-8F, 2});
  for (const std::string dtype : {"F8_E4M3", "F8_E4M3FNUZ"}) {
    save({{"up.weight", dtype, "[2,2]", "abcd"},
          {"up.weight_scale_inv", "F32", "[2,1]", scales},
          {"norm.weight", "F32", "[1]", bytes_of<float>({1})}});
    for (const std::string command :
         {"copy --floats --dtype float16", "copy --tensor '*_inv' --dtype float16",
          "copy --tensor up.weight --dtype bfloat16", "flip --tensor up.weight",
          "copy --tensor 'up.*' --flip 0", "permute --rank 2 --axes 1,0"}) {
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

}  // namespace
}  // namespace restride::cli
