// An output is open to no one whom its input, or the file that it replaces, was closed to.
#include <sys/stat.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "io/permissions.hpp"
#include "shell.hpp"

namespace restride::cli {
namespace {

using namespace samples;

class Permissions : public ShellTest {
 protected:
  Permissions() {
    write("a.npy", npy("|u1", "(1,)", "x"));
    write("a.tns", "# shape: 1\n1 x\n");
    write("a.safetensors", safetensors("{" + entry("w", "U8", "[1]", 0, 1) + "}", "x"));
    write("a.json", R"({"weight_map": {"w": "a.safetensors"}})");
  }

  io::Permissions of(const std::string& name) const {
    return io::permissions_of(folder() / name).value();
  }

  mode_t mode_after(const std::string& line) const {
    output_of("umask 022; rm -f out; " + line);
    return of("out").mode;
  }
};

TEST_F(Permissions, ANewFileIsAsPrivateAsItsInputs) {
  for (const std::string name : {"a.npy", "a.tns", "a.safetensors"}) {
    const std::string copy = ' ' + name + "; restride copy " + name + " out";
    EXPECT_EQ(mode_after("chmod 600" + copy), 0600U);
    EXPECT_EQ(mode_after("chmod 440" + copy), 0640U);
    EXPECT_EQ(mode_after("chmod 777" + copy), 0644U);
  }
  EXPECT_EQ(mode_after("cp a.npy b.npy; chmod 600 b.npy; restride stack a.npy b.npy -o out"),
            0600U);
  EXPECT_EQ(mode_after("cat a.tns | restride copy - out"), 0644U);
  EXPECT_EQ(mode_after("ln -s b.npy out; restride copy a.npy out"), 0600U);
  output_of(
      "umask 022; chmod 600 a.safetensors; chmod 640 a.json; restride copy a.json new/a.json");
  EXPECT_EQ(of("new/a.safetensors").mode, 0600U);
  EXPECT_EQ(of("new/a.json").mode, 0640U);
}

TEST_F(Permissions, AFileKeepsTheModeOfTheOneThatItReplaces) {
  EXPECT_EQ(mode_after("touch out; chmod 660 out; restride copy a.npy out"), 0660U);
}

TEST_F(Permissions, AnotherGroupGetsOnlyWhatEveryoneHad) {
  EXPECT_EQ(io::widest_mode({0, 1, 0, ""}, {0, 1, 0664, ""}), 0664U);
  EXPECT_EQ(io::widest_mode({0, 2, 0, ""}, {0, 1, 0664, ""}), 0644U);
  EXPECT_EQ(io::widest_mode({0, 2, 0, ""}, {0, 1, 0604, ""}), 0600U);
}

#ifdef __linux__
// The owner reads and writes. The others get these rights, under a mask of reading and writing.
std::string acl(uint16_t own_user, uint16_t group, uint16_t others) {
  const auto line = [](uint16_t tag, uint16_t rights, uint32_t id = UINT32_MAX) {
    return bytes_of<uint16_t>({tag, rights}) + bytes_of<uint32_t>({id});
  };
  return bytes_of<uint32_t>({2}) + line(1, 6) + line(2, own_user, ::getuid()) + line(4, group) +
         line(16, 6) + line(32, others);
}

class Acls : public Permissions {
 protected:
  bool set(const std::string& name, const std::string& list, const std::string& kind = "access") {
    const std::string attribute = "system.posix_acl_" + kind;
    return ::setxattr((folder() / name).c_str(), attribute.c_str(), list.data(), list.size(), 0) ==
           0;
  }

  void SetUp() override {
    if (!set("a.npy", acl(6, 0, 0))) GTEST_SKIP() << "the temporary folder has no ACLs";
  }
};

TEST_F(Acls, AreKeptAndNotGained) {
  output_of("restride copy a.npy a.npy");
  EXPECT_EQ(of("a.npy").acl, acl(6, 0, 0));
  ASSERT_TRUE(set(".", acl(6, 6, 0), "default"));
  output_of("chmod 640 a.tns; restride copy a.tns a.tns");
  EXPECT_EQ(of("a.tns").acl, "");
  EXPECT_EQ(of("a.tns").mode, 0640U);
}

TEST_F(Acls, GiveTheirMaskToNoGroup) {
  const std::string copy = "restride copy a.npy out";
  EXPECT_EQ(mode_after(copy), 0600U);
  ASSERT_TRUE(set("a.npy", acl(0, 4, 4)));
  EXPECT_EQ(mode_after(copy), 0600U);
  ASSERT_TRUE(set("a.npy", acl(6, 4, 4)));
  EXPECT_EQ(mode_after(copy), 0644U);
}

TEST_F(Acls, OfATeamsFolderHoldForItsOwnFiles) {
  ASSERT_TRUE(set(".", acl(6, 0, 0), "default"));
  EXPECT_EQ(mode_after("restride copy a.npy out"), 0660U);
  EXPECT_EQ(of("out").acl, acl(6, 0, 0));
  EXPECT_EQ(mode_after("chmod 640 a.tns; restride copy a.tns out"), 0600U);
}
#endif

}  // namespace
}  // namespace restride::cli
