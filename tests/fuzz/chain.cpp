// The input steers the generator of chains of ops. Fused and unfused, a chain must match the
// oracle, which applies one op at a time.
#include "any_machine.hpp"
#include "fuzz.hpp"
#include "support/checker.hpp"

namespace restride::test {

void fuzz(std::string_view input) {
  Random random(input);
  AnyMachine machine(random);
  const ChainCase chain = random.one_in(2000) ? any_large_chain(random) : any_chain(random);
  // A forced kernel gets the boxes one at a time, which is another path, but a slow one to check.
  const Kernels kernels = random.one_in(8) ? Kernels::All : Kernels::Chosen;
  const std::string failure = Checker(host(), kernels, {.executor = &machine}).check(chain);
  require(failure.empty(), failure);
}

}  // namespace restride::test
