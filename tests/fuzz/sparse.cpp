// The input steers the generator of sparse cases. Each kernel must match the oracle, and then find
// an index that has been put out of range.
#include "any_machine.hpp"
#include "fuzz.hpp"
#include "support/checker.hpp"

namespace restride::test {

void fuzz(std::string_view input) {
  Random random(input);
  AnyMachine machine(random);
  const uint64_t damage_seed = random.bits();
  const auto merged_bits = static_cast<int>(random.between(1, 127));
  SparseCase c = sparse_case(random, random.pick({5, 300, 700}), merged_bits);
  Checker checker(host(), Kernels::All, {.executor = &machine});
  std::string failure = checker.check(c);
  require(failure.empty(), failure);
  if (c.entries.empty()) return;

  Random damage(damage_seed);
  const int64_t entry = damage.between(0, std::ssize(c.entries) - 1);
  const int64_t axis = damage.between(0, c.shape.size() - 1);
  const int64_t lowest = c.dtype == int32 ? INT32_MIN : INT64_MIN;
  const int64_t beyond = c.shape[axis] <= -(lowest + 1) ? c.shape[axis] : -1;
  c.entries[entry][axis] = damage.pick<int64_t>({beyond, beyond, -1, lowest});
  failure = checker.check(c);
  require(failure.find("entry " + std::to_string(entry) + ", ") != std::string::npos,
          "a bad index went unreported: " + failure);
}

}  // namespace restride::test
