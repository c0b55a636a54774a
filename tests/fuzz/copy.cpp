// The input steers the generators of dense cases. Each kernel that accepts one must match the
// oracle.
#include "any_machine.hpp"
#include "fuzz.hpp"
#include "support/checker.hpp"

namespace restride::test {

void fuzz(std::string_view input) {
  Random random(input);
  AnyMachine machine(random);
  const auto generate = random.pick({any_op, any_kernel, any_kernel, any_conversion});
  const Case c = random.one_in(2000) ? any_large_kernel(random) : generate(random);
  const std::string failure = Checker(host(), Kernels::All, {.executor = &machine}).check(c);
  require(failure.empty(), failure);
}

}  // namespace restride::test
