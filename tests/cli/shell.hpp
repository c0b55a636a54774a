#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "../io/samples.hpp"

namespace restride::cli {

struct Outcome {
  int status;  // As a shell gives it: 128 + N after signal N.
  std::string out;
  std::string err;
};

struct Stored {
  std::string name;
  std::string dtype;
  std::string shape;
  std::string data;
};

// A test that runs command lines in a folder of its own, with `restride` on the path.
class ShellTest : public testing::Test {
 protected:
  ShellTest();
  ~ShellTest() override;

  void write(const std::string& name, const std::string& bytes) const;
  std::string read(const std::string& name) const;

  void save(const std::vector<Stored>& tensors, const std::string& file = "m.safetensors",
            const std::string& metadata = "") const;
  // Each tensor's dtype, shape and bytes, as in "U8 [2] ab", by its name.
  using Tensors = std::map<std::string, std::string>;
  Tensors tensors_in(const std::string& checkpoint) const;

  // Every name under the folder, and every file's checksum.
  std::string state() const;

  // The folder's names in order, with a space after each.
  std::string listing() const;

  Outcome run(const std::string& line) const;

  // Returns what the line printed, and fails the test unless its status is 0.
  std::string output_of(const std::string& line) const;

  testing::AssertionResult fails(const std::string& line, int status,
                                 const std::string& cause) const;

  // Runs in the background, with the given standard input, output and error where they are not -1.
  pid_t start(const std::string& line, int in = -1, int out = -1, int err = -1) const;
  Outcome finish(pid_t process) const;

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path root_;
  std::filesystem::path folder_;
};

}  // namespace restride::cli
