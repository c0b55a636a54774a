// The lines that go by names: rename, drop, split, concatenate, stack and unstack.
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Names : public ShellTest {
 protected:
  Tensors after(const std::string& lines) const {
    write("steps", lines);
    output_of("restride apply steps m.safetensors n.safetensors");
    return tensors_in("n.safetensors");
  }

  testing::AssertionResult is_refused(const std::string& lines, const std::string& cause) const {
    write("steps", lines);
    const std::string before = state();
    auto result = fails("restride apply steps m.safetensors m.safetensors", 1, cause);
    EXPECT_EQ(state(), before);
    return result;
  }

  void save_letters(const std::vector<std::string>& names) const {
    std::vector<Stored> tensors;
    tensors.reserve(names.size());
    for (const std::string& name : names) {
      tensors.push_back(
          {name, "U8", "[1]", std::string(1, static_cast<char>('a' + tensors.size()))});
    }
    save(tensors);
  }
};

TEST_F(Names, AFieldMatchesDotsOnlyIfItSaysSo) {
  save_letters({"l.0.up.w", "l.1.w", "l..w", "{l}"});
  EXPECT_EQ(
      after("rename --from 'l.{n}.{x}' --into '{x}{n:03}'\nrename --from '{{l}}' --into '}}'"),
      Tensors({{"l.0.up.w", "U8 [1] a"},
               {"w001", "U8 [1] b"},
               {"l..w", "U8 [1] c"},
               {"}", "U8 [1] d"}}));
  EXPECT_EQ(after("rename --from 'l.{n}.{rest...}' --into '{rest...}.{n}' --except l.1.w")
                .count("up.w.0"),
            1U);
  EXPECT_TRUE(is_refused("rename --from '{a...}.{b...}' --into '{b}'",
                         "line 1: '{a...}.{b...}' matches tensor 'l..w' in two ways"));
}

TEST_F(Names, AFieldStandsForTheSameTextEachTime) {
  save_letters({"a.a", "a.b"});
  EXPECT_EQ(after("rename --from '{x}.{x}' --into '{x}'"),
            Tensors({{"a", "U8 [1] a"}, {"a.b", "U8 [1] b"}}));
}

TEST_F(Names, ALineRenamesAllAtOnce) {
  save_letters({"x.y", "y.x"});
  EXPECT_EQ(after("rename --from '{a}.{b}' --into '{b}.{a}'"),
            Tensors({{"y.x", "U8 [1] a"}, {"x.y", "U8 [1] b"}}));
  EXPECT_TRUE(is_refused("copy\nrename --from x.y --into y.x",
                         "line 2: tensor 'x.y': two tensors would be named 'y.x'"));
  EXPECT_TRUE(is_refused("rename --from x.y --into __metadata__", "no tensor can be named"));
  EXPECT_TRUE(is_refused("rename --from x.y --into \xff", "is not UTF-8"));
}

TEST_F(Names, ALineThatMatchesNothingIsAnErrorUnlessItIsOptional) {
  save_letters({"a", "b"});
  for (const std::string line :
       {"rename --from c --into d", "drop --tensor 'c*'", "drop --rank 2", "flip --tensor c",
        "stack --from 'c.{i}' --into c", "split --from c --into 'c{i}' --parts 2"}) {
    EXPECT_TRUE(is_refused(line, "matches no tensor"));
    EXPECT_EQ(after(line + " --optional"), tensors_in("m.safetensors"));
  }
  EXPECT_EQ(after("drop --tensor a --tensor c --optional"), Tensors({{"b", "U8 [1] b"}}));
  EXPECT_TRUE(
      is_refused("rename --from a --into c\nflip --tensor a", "line 2: --tensor 'a' matches no"));
}

TEST_F(Names, AStackIsInTheOrderOfItsNumbers) {
  std::vector<std::string> names;
  names.reserve(12);
  for (int i = 0; i < 12; ++i) names.push_back("e." + std::to_string(i) + ".w");
  save_letters(names);
  const std::string stack = "stack --from '{p}.{i}.w' --into '{p}'";
  EXPECT_EQ(after(stack), Tensors({{"e", "U8 [12, 1] abcdefghijkl"}}));
  EXPECT_EQ(after(stack + " --axis 1\nunstack --axis 1 --from '{p}' --into '{p}.{i}.w'"),
            tensors_in("m.safetensors"));
  EXPECT_EQ(after("concatenate --from 'e.{i}.w' --into e"),
            Tensors({{"e", "U8 [12] abcdefghijkl"}}));
  EXPECT_TRUE(is_refused("drop --tensor e.3.w\n" + stack,
                         "line 2: tensor 'e.11.w' is to be joined with 'e.3.w', which is missing"));
  EXPECT_TRUE(is_refused("drop --tensor e.0.w\n" + stack, "with 'e.0.w', which is missing"));
  EXPECT_TRUE(is_refused("rename --from e.11.w --into e.01.w\n" + stack, "are both part 1"));
  const std::string shared = "rename --from e.11.w --into e.shared.w\n";
  EXPECT_TRUE(
      is_refused(shared + stack, "tensor 'e.shared.w': {i} counts the parts, but is 'shared'"));
  EXPECT_EQ(after(shared + stack + " --except '*shared*'").size(), 2U);
}

TEST_F(Names, AGroupNeedsEveryMember) {
  save_letters({"0.gate", "0.up", "1.up", "1.gate"});
  const std::string join = "concatenate --from '{n}.gate' '{n}.up' --into '{n}.up'";
  EXPECT_EQ(after(join), Tensors({{"0.up", "U8 [2] ab"}, {"1.up", "U8 [2] dc"}}));
  EXPECT_TRUE(is_refused("drop --tensor 1.gate\n" + join, "'1.up' is to be joined with '1.gate'"));
  EXPECT_TRUE(is_refused("drop --tensor 1.up\n" + join, "'1.gate' is to be joined with '1.up'"));
  EXPECT_TRUE(is_refused("expand-dims --axes 0 --tensor 1.up\n" + join,
                         "line 2: tensor '1.gate', joined with '1.up' (input 1): concatenate of"));
}

TEST_F(Names, LinesAroundACutAreFusedWithIt) {
  save({{"qkv", "U8", "[2,4]", "abcdefgh"}, {"other", "F4", "[2]", "o"}});
  const std::string lines =
      "permute --axes 1,0 --tensor qkv\n"
      "split --from qkv --into q k v --sizes 2,1,-1\n"
      "flip --axes 0 --tensor q\n"
      "drop --tensor k\n"
      "concatenate --from v q --into vq --axis 0\n";
  EXPECT_EQ(after(lines), Tensors({{"vq", "U8 [3, 2] dhbfae"}, {"other", "F4 [2] o"}}));
  EXPECT_EQ(
      output_of("restride apply steps m.safetensors --dry-run"),
      "qkv U8 [2, 4] -> vq U8 [3, 2]\nqkv U8 [2, 4] -> k U8 [1, 2] -> dropped\n1 unchanged\n");
  EXPECT_TRUE(is_refused("split --from qkv --into q k v --parts 2",
                         "tensor 'qkv': there are 2 parts, but 3 names"));
  EXPECT_TRUE(is_refused("split --from qkv --into q other --parts 2",
                         "two tensors would be named 'other'"));
}

TEST_F(Names, ADryRunTellsWhereEachTensorComesFrom) {
  save_letters({"e.0", "e.1", "e.2", "e.3", "e.4", "a", "b", "c", "d", "same"});
  write("steps",
        "stack --from 'e.{i}' --into e\nconcatenate --from b a --into ba\nrename --from c --into "
        "see\ndrop --tensor d");
  EXPECT_EQ(output_of("restride apply steps m.safetensors --dry-run"),
            "e.0 U8 [1], 3 more, e.4 U8 [1] -> e U8 [5, 1]\n"
            "b U8 [1], a U8 [1] -> ba U8 [2]\n"
            "c U8 [1] -> see U8 [1]\n"
            "d U8 [1] -> dropped\n"
            "1 unchanged\n");
}

TEST_F(Names, EachLineIsACommand) {
  save_letters({"a.0", "a.1", "b"});
  for (const std::string line :
       {"stack --from 'a.{i}' --into a", "rename --from a --into c",
        "concatenate --from c c --into cc --axis 1", "split --from cc --into x y --parts 2",
        "unstack --from y --into 'y{i}' --axis 1", "drop --tensor b --tensor y1"}) {
    const size_t space = line.find(' ');
    output_of("restride " + line.substr(0, space) + " m.safetensors m.safetensors" +
              line.substr(space));
  }
  EXPECT_EQ(tensors_in("m.safetensors"), Tensors({{"x", "U8 [1, 2] aa"}, {"y0", "U8 [1] b"}}));
  EXPECT_TRUE(fails("restride unstack m.safetensors n.safetensors", 2, "needs --from and --into"));
}

TEST_F(Names, AnOverflowIsNamedByItsLineAndItsTensor) {
  const auto number = [](const std::string& name, float x) {
    return Stored{name, "F32", "[1]", bytes_of<float>({x})};
  };
  save({number("a", 1), number("b", 1e5)});
  const std::string join = "concatenate --from a b --into ab";
  EXPECT_TRUE(is_refused("copy --tensor a --dtype F16\ncopy --tensor b --dtype F16\n" + join,
                         "line 2: tensor 'b': the value 100000"));
  EXPECT_TRUE(is_refused("drop --tensor b\npad --margins 1,0 --value 1e6\ncopy --dtype F16",
                         "line 3: tensor 'a'"));
  // One part's margin is not converted with the other.
  after(
      "pad --tensor b --margins 1,0 --value 1e6\ncopy --tensor a --dtype F16\ncopy --tensor a "
      "--dtype F32\n" +
      join);
}

}  // namespace
}  // namespace restride::cli
