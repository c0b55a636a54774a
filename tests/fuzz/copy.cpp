// The input steers the generators of dense cases. Each kernel that accepts one must match the
// oracle.
#include "any_machine.hpp"
#include "fuzz.hpp"
#include "support/checker.hpp"
#include "support/schedules.hpp"

namespace restride::test {

void fuzz(std::string_view input) {
  Random random(input);
  AnyMachine machine(random);
  const auto generate = random.pick({any_op, any_kernel, any_kernel, any_conversion});
  const Case c = random.one_in(2000) ? any_large_kernel(random) : generate(random);
  Checker checker(host(), Kernels::All, {.executor = &machine});
  if (random.one_in(2)) checker.force(any_schedule(random));
  const std::string failure = checker.check(c);
  require(failure.empty(), failure);
}

}  // namespace restride::test
