#pragma once

#include <gtest/gtest.h>

#include "restride/device.hpp"

namespace restride::test {

// For tests that run on a real GPU, where there is one, as well as on the emulator.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu_ = &find_device("cuda");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const Device& gpu() const { return *gpu_; }

 private:
  const Device* gpu_ = nullptr;
};

// The message of the Error that `call` throws.
template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace restride::test

#define EXPECT_ERROR(statement, part) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, part, restride::test::error_of([&] { statement; }))
