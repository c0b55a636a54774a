// The input steers the generator of chains of ops. Fused and unfused, a chain must match the
// oracle, which applies one op at a time.
#include "any_machine.hpp"
#include "fuzz.hpp"
#include "support/checker.hpp"
#include "support/schedules.hpp"

namespace restride::test {

void fuzz(std::string_view input) {
  Random random(input);
  AnyMachine machine(random);
  const ChainCase chain = random.one_in(2000) ? any_large_chain(random) : any_chain(random);
  // Forcing each kernel in turn is slow to check.
  const Kernels kernels = random.one_in(8) ? Kernels::All : Kernels::Chosen;
  Checker checker(host(), kernels, {.executor = &machine});
  if (random.one_in(2)) checker.force(any_schedule(random));
  const std::string failure = checker.check(chain);
  require(failure.empty(), failure);
}

}  // namespace restride::test
