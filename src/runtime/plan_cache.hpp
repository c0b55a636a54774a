// Programs repeat their calls, and on a small tensor planning costs more than the move. So the
// calls of every interface keep their recent plans here.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "base/small_vector.hpp"
#include "restride/plan.hpp"
#include "runtime/registry.hpp"
#include "steps/view.hpp"

namespace restride {

// All of a call that does not depend on where its tensors lie.
using PreparedCall = std::variant<View, Plan>;

// All that a prepared call depends on. Each list follows its length, so no two calls spell one key.
class PlanKey {
 public:
  template <class... Numbers>
  void add(Numbers... numbers) {
    int64_t* at = words_.extend(sizeof...(numbers));
    ((*at++ = static_cast<int64_t>(numbers)), ...);
  }
  void add(const TensorSpec& spec);
  void add(const std::optional<Convert>& convert);
  void add(const Chain& chain);

  template <class List>
  void add_list(const List& list) {
    add_bytes(std::as_bytes(std::span(list.begin(), list.end())));
  }

  void clear() {
    words_.clear();
    is_usable_ = true;
  }

  // False once it names a device that does not keep plans.
  bool is_usable() const { return is_usable_; }
  std::span<const int64_t> words() const { return {words_.begin(), words_.end()}; }

 private:
  void add_bytes(std::span<const std::byte> bytes);

  SmallVector<int64_t, 128> words_;
  bool is_usable_ = true;
};

std::optional<PreparedCall> find_prepared(const PlanKey& key);

// `generation` is registered_kernel_count() from before the planning.
void keep_prepared(const PlanKey& key, const PreparedCall& prepared, int64_t generation);

// The call with this key, which `prepare` makes unless it is kept.
template <class Prepare>
PreparedCall find_or_prepare(const PlanKey& key, const Prepare& prepare) {
  if (std::optional<PreparedCall> kept = find_prepared(key)) return *kept;
  const int64_t generation = registered_kernel_count();
  PreparedCall prepared = prepare();
  keep_prepared(key, prepared, generation);
  return prepared;
}

void clear_plan_cache();

// Roughly the bytes that the kept plans hold, and the most that they may.
int64_t plan_cache_bytes();
int64_t plan_cache_limit();

}  // namespace restride
