// The files that the releases wrote open whole: every element, name, shape and value's text.
#include <map>

#include "io/safetensors.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

// By name: the dtype, the shape and the bytes.
using Contents = std::map<std::string, std::tuple<std::string, std::vector<int64_t>, std::string>>;

class OldFiles : public ShellTest {
 protected:
  OldFiles() { output_of("cp -R '" ROOT "'/tests/old_files/* ."); }

  std::string array_in(const std::string& name, const std::string& flags = "") const {
    output_of("restride copy " + name + " out.npy " + flags);
    return read("out.npy");
  }

  std::string entries_in(const std::string& name) const {
    output_of("restride copy " + name + " out.tns");
    return read("out.tns");
  }

  Contents contents_of(const std::vector<std::string>& names) const {
    Contents contents;
    for (const std::string& name : names) {
      const std::string file = read(name);
      const io::Checkpoint checkpoint = io::read_safetensors(file);
      EXPECT_TRUE(contains(std::string(checkpoint.metadata), "\"pt\""));
      for (const io::CheckpointEntry& entry : checkpoint.entries) {
        contents[entry.name] = {
            entry.dtype, entry.shape,
            std::string(checkpoint.data.substr(entry.begin, entry.end - entry.begin))};
      }
    }
    return contents;
  }
};

TEST_F(OldFiles, Arrays) {
  const std::string halves = bytes_of<float>({0.5, -1, 2, 3});
  EXPECT_EQ(array_in("format1/features.npy"), npy("|u1", "(1, 8, 1, 2)", iota(16)));
  EXPECT_EQ(array_in("format1/indices.npy"),
            npy("<i8", "(2, 3)", bytes_of<int64_t>({0, 1, 0, 1, 2, 3})));
  EXPECT_EQ(array_in("format1/halves.npy", "--dtype float32"), npy("<f4", "(2, 2)", halves));
  EXPECT_EQ(array_in("format2/turned.npy"),
            npy("<i2", "(3, 2)", bytes_of<int16_t>({0, 3, 1, 4, 2, 5})));
  EXPECT_EQ(array_in("format2/halves.npy", "--dtype float32"), npy("<f4", "(4,)", halves));
}

TEST_F(OldFiles, CheckpointOfFormat1) {
  output_of("restride copy format1/model.safetensors out.safetensors");
  EXPECT_EQ(
      contents_of({"out.safetensors"}),
      Contents({{"conv.weight", {"F32", {4, 1, 2}, bytes_of<float>({0, 1, 2, 3, 4, 5, 6, 7})}},
                {"conv.bias", {"BF16", {2}, bytes_of<uint16_t>({0x3f80, 0x4000})}},
                {"table", {"U8", {4, 1, 2}, iota(8)}},
                {"step", {"I64", {}, bytes_of<int64_t>({7})}},
                {"nothing", {"F16", {0, 3}, ""}}}));
  EXPECT_TRUE(contains(read("out.safetensors"), "größe 2"));
}

TEST_F(OldFiles, CheckpointShardsAndStepsOfFormat2) {
  Contents expected = {
      {"conv.weight", {"BF16", {1, 1, 2, 2}, bytes_of<uint16_t>({0, 0x3f80, 0x3f00, 0x3fc0})}},
      {"conv.bias", {"F32", {2}, bytes_of<float>({1, 2})}},
      {"gate", {"F8_E4M3", {2}, "\xfe\x38"}},
      {"mask", {"BOOL", {4}, bytes_of<uint8_t>({0, 1, 0, 1})}},
      {"step", {"I64", {}, bytes_of<int64_t>({7})}}};
  output_of("restride copy format2/model.safetensors out.safetensors");
  EXPECT_EQ(contents_of({"out.safetensors"}), expected);
  output_of("restride copy format2/shards/*.index.json new/model.safetensors.index.json");
  EXPECT_EQ(
      contents_of({"new/model-00001-of-00002.safetensors", "new/model-00002-of-00002.safetensors"}),
      expected);

  output_of("restride apply format2/steps.txt format2/model.safetensors out.safetensors");
  expected["conv.weight"] = {"BF16", {1, 2, 2, 1}, bytes_of<uint16_t>({0, 0x3f00, 0x3e80, 0x3f40})};
  expected["gate"] = {"F8_E4M3", {2}, "\x38\xfe"};
  expected["mask"] = {"BOOL", {5}, bytes_of<uint8_t>({0, 1, 0, 1, 0})};
  EXPECT_EQ(contents_of({"out.safetensors"}), expected);
}

TEST_F(OldFiles, SparseTensors) {
  // Its last row is empty, so only the first line can give the shape.
  const std::string counts = "# shape: 2 4 6\n1 1 2 0.5\n1 2 1 7\n2 3 4 1e-3\n";
  const std::string matrix = "# shape: 9 4\n1 2 0.5\n2 3 7\n9 2 1e-3\n";
  EXPECT_EQ(entries_in("format1/counts.tns"), counts);
  EXPECT_EQ(entries_in("format2/counts.tns"), counts);
  EXPECT_EQ(entries_in("format2/counts.mtx"), matrix);
  EXPECT_EQ(entries_in("format2/skew.mtx"), "# shape: 3 3\n2 1 5\n1 2 -5\n3 2 -0.25\n2 3 0.25\n");
#ifdef RESTRIDE_WITH_ZLIB
  EXPECT_EQ(entries_in("format2/counts.tns.gz"), counts);
  EXPECT_EQ(entries_in("format2/counts.mtx.gz"), matrix);
#endif
}

}  // namespace
}  // namespace restride::cli
