// The cache has shelves, each with a flag that is taken for the moment of a look-up. A thread that
// finds its shelf taken moves to the next for good. So threads that call at once soon share no
// cache line, nobody waits, and a shelf that a fork has left taken only stands idle in the child.
#include "runtime/plan_cache.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <list>
#include <unordered_map>

#include "base/once.hpp"
#include "runtime/environment.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/registry.hpp"

namespace restride {
namespace {

constexpr int kShelfCount = 64;

constinit std::atomic<int64_t> kept_bytes = 0;
constinit std::atomic<int64_t> byte_limit = -1;  // Until it is first needed.

// The products do not wait for each other, as those of a chained hash would.
uint64_t hash_of(std::span<const int64_t> words) {
  uint64_t hash = 0;
  for (const int64_t word : words) {
    hash = std::rotl(hash, 11) + static_cast<uint64_t>(word) * 0x9e3779b97f4a7c15;
  }
  return hash ^ (hash >> 32);
}

struct Entry {
  uint64_t hash;
  std::vector<int64_t> key;
  PreparedCall prepared;
  int64_t generation;
  int64_t bytes;
};

struct alignas(64) Shelf {
  std::atomic<bool> is_taken = false;
  std::list<Entry> entries;  // The one that was used last comes first.
  std::unordered_map<uint64_t, std::list<Entry>::iterator> places;

  void drop(std::list<Entry>::iterator entry) {
    kept_bytes -= entry->bytes;
    places.erase(entry->hash);
    entries.erase(entry);
  }

  void shrink_cache_to(int64_t bytes) {
    while (kept_bytes > bytes && !entries.empty()) drop(std::prev(entries.end()));
  }
};

constinit std::atomic<Shelf*> shelves[kShelfCount] = {};
constinit thread_local int own_shelf = 0;

struct PutBack {
  void operator()(Shelf* shelf) const { shelf->is_taken.store(false, std::memory_order_release); }
};
using TakenShelf = std::unique_ptr<Shelf, PutBack>;

TakenShelf try_to_take(Shelf* shelf) {
  const bool is_free =
      shelf != nullptr && !shelf->is_taken.exchange(true, std::memory_order_acquire);
  return TakenShelf(is_free ? shelf : nullptr);
}

// Null if every shelf is taken.
TakenShelf take_own_shelf() {
  for (int tried = 0; tried < kShelfCount; ++tried, own_shelf = (own_shelf + 1) % kShelfCount) {
    Shelf& shelf = made_once(shelves[own_shelf], std::make_unique<Shelf>);
    if (TakenShelf taken = try_to_take(&shelf)) return taken;
  }
  return nullptr;
}

void shrink_free_shelves_to(int64_t bytes) {
  for (int i = 0; i < kShelfCount && kept_bytes > bytes; ++i) {
    if (const TakenShelf shelf = try_to_take(shelves[i])) shelf->shrink_cache_to(bytes);
  }
}

}  // namespace

int64_t plan_cache_limit() {
  if (int64_t unset = -1; byte_limit.load(std::memory_order_relaxed) == unset) {
    const int64_t megabytes = number_in("RESTRIDE_PLAN_CACHE_MB", 0, 1 << 20).value_or(32);
    byte_limit.compare_exchange_strong(unset, megabytes << 20);
  }
  return byte_limit.load(std::memory_order_relaxed);
}

void PlanKey::add_bytes(std::span<const std::byte> bytes) {
  add(bytes.size());
  if (bytes.empty()) return;
  const auto count = static_cast<int>((bytes.size() + 7) / 8);
  int64_t* at = words_.extend(count);
  at[count - 1] = 0;
  std::memcpy(at, bytes.data(), bytes.size());
}

void PlanKey::add(const TensorSpec& spec) {
  is_usable_ = is_usable_ && spec.device().keeps_plans();
  const int rank = spec.rank();
  add(reinterpret_cast<intptr_t>(&spec.device()), spec.dtype().kind, spec.dtype().size, rank);
  int64_t* at = words_.extend(2 * rank);
  for (int axis = 0; axis < rank; ++axis) {
    *at++ = spec.shape()[axis];
    *at++ = spec.byte_strides()[axis];
  }
}

void PlanKey::add(const std::optional<Convert>& convert) {
  add(convert.has_value());
  if (!convert) return;
  const auto& [dtype, scale, bias, axis, double_scale, double_bias] = *convert;
  add(dtype.kind, dtype.size, axis.has_value(), axis.value_or(0));
  for (const auto* numbers : {&scale, &bias}) add_list(*numbers);
  for (const auto* numbers : {&double_scale, &double_bias}) add_list(*numbers);
}

// A node's shape stands for whatever of its step that decides.
void PlanKey::add(const Chain& chain) {
  const auto bound = [](const std::optional<Size>& size) { return size.value_or(0).value(); };
  const Visitor steps{
      [&](const step::Input& s) { add(s.index); },
      [](const step::Reshape&) {},
      [&](const step::Permute& s) { add_list(s.axes); },
      [&](const step::Slice& s) { add(s.axis, s.start.has_value(), bound(s.start), s.stride); },
      [](const step::Broadcast&) {},
      [&](const step::Window& s) { add(s.axis, s.stride.value()); },
      [&](const step::Pad& s) {
        for (const Margin& margin : s.margins) add(margin.before.value());
        add(s.mode);
        add_list(s.element);
      },
      [&](const step::Roll& s) { add(s.axis, s.shift.value()); },
      [&](const step::Concatenate& s) { add(s.axis); },
      [&](const step::Take& s) {
        add(s.axis, s.fill.has_value());
        add_list(s.indices);
        add_list(s.element);
      },
      [&](const step::Convert& s) {
        add(s.formula, s.axis, s.takes_scale, s.takes_bias);
        add_list(s.scale);
        add_list(s.bias);
      }};
  add(chain.nodes().size());
  for (const Node& node : chain.nodes()) {
    add(node.step.index(), node.dtype.kind, node.dtype.size);
    add_list(node.operands);
    add_list(node.shape);
    std::visit(steps, node.step);
  }
  add_list(chain.results());
}

std::optional<PreparedCall> find_prepared(const PlanKey& key) {
  const TakenShelf shelf = key.is_usable() && plan_cache_limit() > 0 ? take_own_shelf() : nullptr;
  if (!shelf) return std::nullopt;
  const auto place = shelf->places.find(hash_of(key.words()));
  if (place == shelf->places.end()) return std::nullopt;
  const auto entry = place->second;
  if (entry->generation != registered_kernel_count()) return std::nullopt;
  if (!std::equal(entry->key.begin(), entry->key.end(), key.words().begin(), key.words().end())) {
    return std::nullopt;
  }
  shelf->entries.splice(shelf->entries.begin(), shelf->entries, entry);
  return entry->prepared;
}

void keep_prepared(const PlanKey& key, const PreparedCall& prepared, int64_t generation) {
  if (!key.is_usable() || plan_cache_limit() == 0) return;
  const auto* plan = std::get_if<Plan>(&prepared);
  const int64_t bytes = 2 * int64_t{sizeof(Entry)} +
                        static_cast<int64_t>(key.words().size_bytes()) +
                        (plan != nullptr ? Plan::State::of(*plan).footprint() : 0);
  const int64_t others = plan_cache_limit() - bytes;
  const TakenShelf shelf = others >= 0 ? take_own_shelf() : nullptr;
  if (!shelf) return;
  const uint64_t hash = hash_of(key.words());
  if (const auto old = shelf->places.find(hash); old != shelf->places.end())
    shelf->drop(old->second);
  // Each shelf gives way in turn, so that one which is no longer used does not keep its share.
  thread_local unsigned turn = 0;
  if (kept_bytes > others) {
    if (const TakenShelf other = try_to_take(shelves[turn++ % kShelfCount])) {
      other->shrink_cache_to(others);
    }
    shelf->shrink_cache_to(others);
    shrink_free_shelves_to(others);
  }
  if (kept_bytes > others) return;
  std::list<Entry> fresh{
      {hash, {key.words().begin(), key.words().end()}, prepared, generation, bytes}};
  shelf->places[hash] = fresh.begin();
  shelf->entries.splice(shelf->entries.begin(), fresh);
  kept_bytes += bytes;
}

void clear_plan_cache() { shrink_free_shelves_to(0); }

int64_t plan_cache_bytes() { return kept_bytes; }

void set_plan_cache_limit(int64_t bytes) {
  if (bytes < 0) fail("set_plan_cache_limit({}): the limit may not be negative", bytes);
  byte_limit = bytes;
  shrink_free_shelves_to(bytes);
}

}  // namespace restride
