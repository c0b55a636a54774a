// A user's own executor, and the built-in pool.
#include <type_traits>

#include "check.hpp"

namespace {

class BackwardsExecutor final : public rs::Executor {
 public:
  int concurrency() const override { return 4; }
  void run(int count, rs::Task task) override {
    tasks += count;
    for (int index = count - 1; index > 0; --index) task(index);
    if (count > 0) task.function(task.context, 0);
  }

  int tasks = 0;
};

static_assert(std::has_virtual_destructor_v<rs::Executor>);

void own_executor() {
  const rs::Tensor x = iota<int32_t>({1024, 1024});
  BackwardsExecutor executor;
  const rs::Tensor y = rs::rearrange(x, "a b -> b a", {}, {.executor = &executor});
  CHECK(executor.tasks > 1);
  for (int i = 0; i < 1024 * 1024; i += 1021)
    CHECK(y.data<int32_t>()[i] == i % 1024 * 1024 + i / 1024);
  executor.tasks = 0;
  rs::plan::rearrange(x.spec(), "a b -> b a").run(x, y, {.executor = &executor});
  CHECK(executor.tasks > 1);
}

void built_in_pool() {
  CHECK(rs::num_threads() >= 1);
  rs::set_num_threads(3);
  CHECK(rs::num_threads() == 3 && rs::default_executor().concurrency() == 3);
  std::vector<int> calls(5);
  const auto count = [](void* context, int index) { ++static_cast<int*>(context)[index]; };
  rs::default_executor().run(5, {count, calls.data()});
  rs::default_executor().run(2, rs::Task{.function = count, .context = calls.data()});
  CHECK(calls == std::vector{2, 2, 1, 1, 1});
  REFUSED(rs::set_num_threads(-1));
}

}  // namespace

int main() {
  own_executor();
  built_in_pool();
}
