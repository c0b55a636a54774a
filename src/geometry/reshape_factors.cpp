#include "geometry/reshape_factors.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace restride {
namespace {

// Walks a tensor from its last axis in runs of evenly spaced elements. A run may span several axes,
// and is counted in steps of its innermost.
class RunCursor {
 public:
  RunCursor(const TensorSpec& spec, int apart) : spec_(spec), apart_(apart), unread_(spec.rank()) {
    start_run();
  }

  int axis() const { return axis_; }
  int64_t step() const { return step_; }
  int64_t left() const { return left_; }  // 1 at the end of the tensor.

  void take(int64_t size) {
    step_ *= size;
    left_ /= size;
    if (left_ == 1) start_run();
  }

 private:
  void start_run() {
    step_ = 1;
    while (unread_ > 0 && (left_ == 1 || extends_run(unread_ - 1))) {
      if (left_ == 1) axis_ = unread_ - 1;
      left_ *= spec_.shape()[--unread_];
    }
  }

  bool extends_run(int outer) const {
    if (spec_.shape()[outer] == 1) return true;
    const Dims& strides = spec_.byte_strides();
    return outer != apart_ && axis_ != apart_ && continues(strides[outer], strides[axis_], left_);
  }

  const TensorSpec& spec_;
  int apart_;
  int unread_;
  int axis_ = 0;
  int64_t step_ = 1;
  int64_t left_ = 1;
};

}  // namespace

std::optional<std::vector<Factor>> reshape_factors(const TensorSpec& from, const TensorSpec& to,
                                                   int apart) {
  if (from.element_count() == 0) return std::vector{Factor{.size = 0}};
  std::vector<Factor> factors;
  RunCursor source(from, apart);
  RunCursor target(to, -1);
  while (source.left() > 1) {
    const int64_t size = std::min(source.left(), target.left());
    if (source.left() % size != 0 || target.left() % size != 0) return std::nullopt;
    factors.push_back({size, source.axis(), source.step(), target.axis(), target.step()});
    source.take(size);
    target.take(size);
  }
  return factors;
}

}  // namespace restride
