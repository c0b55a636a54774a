// The input is a pattern, and then one line for each axis ("12") or given size ("p=2").
#include <charconv>
#include <numeric>

#include "fuzz.hpp"
#include "restride/restride.hpp"
#include "support/placement.hpp"

namespace restride::test {
namespace {

struct Arguments {
  ExactBytes pattern;
  Dims shape = {};
  Sizes sizes = {};
};

Arguments read_arguments(std::string_view input) {
  Arguments arguments{ExactBytes(take_line(input))};
  while (!input.empty()) {
    const std::string_view line = take_line(input);
    const size_t number_start = line.find('=') + 1;
    int64_t size = 1;
    std::from_chars(line.data() + number_start, line.data() + line.size(), size);
    if (number_start > 0) {
      arguments.sizes.push_back({std::string(line.substr(0, number_start - 1)), size});
    } else if (arguments.shape.size() < kMaxRank) {
      arguments.shape.push_back(size);
    }
  }
  return arguments;
}

// The dense and the sparse op get from the pattern to the elements by different plans.
void check_dense_against_sparse(const Arguments& a) {
  std::vector<int64_t> numbers(product(a.shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor dense = rearrange(Tensor::borrow(numbers.data(), a.shape), a.pattern, a.sizes);

  std::vector<int64_t> entries;
  for_each_index(a.shape,
                 [&](const Dims& at) { entries.insert(entries.end(), at.begin(), at.end()); });
  const Tensor indices = Tensor::borrow(entries.data(), {std::ssize(numbers), a.shape.size()});
  const SparseResult sparse = sparse_rearrange(indices, a.shape, a.pattern, a.sizes);
  require(sparse.shape == dense.shape(), "the two shapes differ");

  const auto* index = sparse.indices.data<const int64_t>();
  for (const int64_t number : numbers) {
    int64_t place = 0;
    for (const int64_t size : sparse.shape) place = place * size + *index++;
    require(dense.data<const int64_t>()[place] == number, "an element is in two places");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Arguments a = read_arguments(input);
  unless_refused([&] {
    return plan::sparse_rearrange({int32, {9, a.shape.size()}}, a.shape, a.pattern, a.sizes);
  });
  const auto plan = unless_refused([&] {
    return plan::rearrange({int64, a.shape}, a.pattern, a.sizes);
  });
  if (!plan) return;
  const int64_t count = plan->inputs()[0].element_count();
  require(plan->output().element_count() == count, "the number of elements changed");
  if (count <= 256) check_dense_against_sparse(a);
}

}  // namespace restride::test
