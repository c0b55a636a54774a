// A chain's stages take each entry of a sparse tensor where the dense chain takes that element.
#include "plan/index_stages.hpp"

#include <numeric>

#include "ops/fuse.hpp"
#include "ops/sparse.hpp"
#include "support/helpers.hpp"
#include "support/placement.hpp"

namespace restride::test {
namespace {

// The same prime factors, in another order and grouped anew.
Shape any_shape_like(Random& random, const Extents& shape) {
  Dims primes;
  int64_t rest = product(Dims(shape));
  for (int64_t prime = 2; rest > 1; ++prime) {
    for (; rest % prime == 0; rest /= prime) primes.push_back(prime);
  }
  Dims sizes{1};
  for (const int64_t i : random.permutation(primes.size())) {
    if (sizes.size() < 6 && random.one_in(2)) sizes.push_back(1);
    sizes[sizes.size() - 1] *= primes[i];
  }
  return sizes;
}

Value any_step(Random& random, Value x) {
  const auto axis = static_cast<int>(random.between(0, x.rank() - 1));
  const int64_t kind = random.between(0, 11);
  if (kind == 0) return x.slice(axis, {}, {}, -1);
  if (kind == 1) return x.roll(axis, random.between(-9, 9));
  if (kind == 2) return concatenate(std::vector{x, x}, axis);
  if (kind < 5) {
    const int64_t start = random.between(0, x.extents()[axis] - 1);
    return x.slice(axis, start, {}, random.pick({1, 1, -1, 2, -3}));
  }
  if (kind < 9) return x.reshape(any_shape_like(random, x.extents()));
  Axes order;
  for (const int64_t i : random.permutation(x.rank())) order.push_back(static_cast<int>(i));
  return x.permute(order);
}

// From an N x rank matrix of indices, and their values, to others.
Tensor run_stages(const SparsePart& part, Tensor indices, Tensor& values) {
  const Visitor cases{
      [&](const Regrouping& regrouping) {
        const Plan plan = plan_regrouping("test", regrouping, indices.spec());
        const Tensor moved = Tensor::empty(int64, plan.output().shape());
        plan.run(std::exchange(indices, moved), moved);
      },
      [&](const IndexShift& shift) {
        for (int64_t i = shift.axis; i < indices.spec().element_count(); i += indices.shape()[1]) {
          indices.data<int64_t>()[i] = shift(indices.data<int64_t>()[i]);
        }
      },
      [&](const IndexSelection& selection) {
        const Tensor kept = select_entries(selection, unstack(indices, 1)[selection.axis]);
        indices = take(indices, kept);
        values = take(values, kept);
      }};
  for (const IndexStage& stage : part.stages) std::visit(cases, stage);
  return indices;
}

}  // namespace

TEST(IndexStages, AgreeWithTheDenseChain) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    const Dims shape{random.pick({1, 4, 6}), random.pick({2, 9, 10}), random.pick({1, 3, 12})};
    Chain chain;
    Value x = chain.add_input(int64, shape);
    for (int64_t i = random.between(1, 6); i > 0; --i) x = any_step(random, x);
    chain.set_result(x);
    const SparseMove move = plan_sparse_move(chain);

    std::vector<int64_t> numbers(product(shape));
    std::iota(numbers.begin(), numbers.end(), 0);
    const Tensor dense = Tensor::empty(int64, move.shape);
    plan_fused(std::move(chain), {{int64, shape}}, {}).run(tensor_of(shape, numbers), dense);
    std::vector<int64_t> indices;
    for_each_index(shape, [&](const Dims& index) {
      indices.insert(indices.end(), index.begin(), index.end());
    });

    std::vector<int64_t> places;
    for (const SparsePart& part : move.parts) {
      Tensor values = tensor_of({std::ssize(numbers)}, numbers);
      const Tensor moved = run_stages(part, tensor_of({std::ssize(numbers), 3}, indices), values);
      const auto* index = moved.data<const int64_t>();
      for (const int64_t number : std::span(values.data<int64_t>(), values.shape()[0])) {
        int64_t& place = places.emplace_back();
        for (const int64_t size : move.shape) place = place * size + *index++;
        ASSERT_EQ(dense.data<int64_t>()[place], number) << "seed " << seed;
      }
    }
    EXPECT_EQ(std::ssize(places), product(move.shape));
    EXPECT_TRUE(!move.keeps_order || std::is_sorted(places.begin(), places.end()))
        << "seed " << seed;
  }
}

TEST(IndexStages, ASelectionKeepsBadIndicesForTheRegroupingToRefuse) {
  const IndexSelection selection{.size = 9, .lowest = 2, .length = 4, .stride = 3};
  const std::vector<int32_t> column{-1, 0, 2, 3, 5, 8, 9};
  const Tensor kept = select_entries(selection, Tensor::borrow(column, {7}));
  EXPECT_EQ(Dims(std::span(kept.data<int64_t>(), kept.shape()[0])), Dims({0, 2, 4, 6}));
}

}  // namespace restride::test
