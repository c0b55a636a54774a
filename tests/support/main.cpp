// The main() of every test program that has none of its own.
#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();

  const char* ci = std::getenv("CI");
  const bool strict = ci != nullptr && std::string_view(ci) == "true";
  const bool may_skip = argc > 1 && std::string_view(argv[1]) == "--may-skip";
  if (strict && !may_skip && testing::UnitTest::GetInstance()->skipped_test_count() > 0) {
    std::puts("With CI=true, a skipped test is a failure.");
    return 1;
  }
  return status;
}
