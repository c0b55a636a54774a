#include "plan_cache.hpp"

#include <array>
#include <cstring>
#include <functional>
#include <string>

#include "runtime/plan_state.hpp"

namespace restride::python {
namespace {

// Each value follows its kind, and each list its length, so no two calls spell the same bytes.
enum Kind : char { kNone, kInteger, kText, kSequence, kDict };

// A padding of six axes has thousands of steps, so the number of plans does not bound their memory.
constexpr int64_t kMostBytes = int64_t{32} << 20;

struct Entry {
  std::string key;
  std::optional<Plan> plan;
  int64_t bytes = 0;
};

struct Cache {
  std::array<Entry, 512> entries;
  int64_t bytes = 0;
  size_t next_victim = 0;

  // A key has one place, which it takes from whatever was there.
  Entry& entry_for(const PlanKey& key) {
    return entries[std::hash<std::string_view>()(key.bytes()) % entries.size()];
  }

  void replace(Entry& entry, Entry fresh) {
    bytes += fresh.bytes - entry.bytes;
    entry = std::move(fresh);
  }
};

Cache& cache() {
  // Never destroyed: at exit, the devices that plans refer to may already be gone.
  static auto& instance = *new Cache;
  return instance;
}

}  // namespace

inline void PlanKey::add_bytes(const void* data, size_t size) {
  if (size > sizeof(bytes_) - size_) usable_ = false;
  if (!usable_ || size == 0) return;
  std::memcpy(bytes_ + size_, data, size);
  size_ += size;
}

// Most numbers are small, and a short key is quick to hash and compare.
inline void PlanKey::add_number(int64_t number) {
  const int16_t brief = number > INT16_MIN && number <= INT16_MAX ? number : INT16_MIN;
  add_bytes(&brief, sizeof(brief));
  if (brief == INT16_MIN) add_bytes(&number, sizeof(number));
}

void PlanKey::add_text(std::string_view text) {
  add_number(static_cast<int64_t>(text.size()));
  add_bytes(text.data(), text.size());
}

void PlanKey::add_spec(const TensorSpec& spec) {
  add_number(reinterpret_cast<intptr_t>(&spec.device()));
  add_number(static_cast<int64_t>(spec.dtype().kind));
  add_number(spec.dtype().size);
  add_number(spec.rank());
  for (const int64_t size : spec.shape()) add_number(size);
  for (const int64_t stride : spec.byte_strides()) add_number(stride);
}

void PlanKey::add_convert(const Convert& convert) {
  add_number(static_cast<int64_t>(convert.dtype.kind));
  add_number(convert.dtype.size);
  add_number(convert.axis ? 1 : 0);
  add_number(convert.axis.value_or(0));
  for (const std::vector<float>* numbers : {&convert.scale, &convert.bias}) {
    add_number(static_cast<int64_t>(numbers->size()));
    add_bytes(numbers->data(), numbers->size() * sizeof(float));
  }
}

void PlanKey::add_object(PyObject* object, int depth) {
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    add_number(kInteger);
    add_number(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (overflow != 0) usable_ = false;
  } else if (PyUnicode_CheckExact(object)) {
    add_number(kText);
    add_text(to_text(object, "text"));
  } else if (object == Py_None) {
    add_number(kNone);
  } else if (depth < 3) {  // Margins are pairs in a list in the arguments.
    add_container(object, depth + 1);
  } else {
    usable_ = false;
  }
}

void PlanKey::add_container(PyObject* object, int depth) {
  if (const bool is_tuple = PyTuple_CheckExact(object); is_tuple || PyList_CheckExact(object)) {
    add_number(kSequence);
    add_number(Py_SIZE(object));
    for (Py_ssize_t i = 0; i < Py_SIZE(object) && usable_; ++i) {
      add_object(is_tuple ? PyTuple_GetItem(object, i) : PyList_GetItem(object, i), depth);
    }
  } else if (PyDict_CheckExact(object)) {
    add_number(kDict);
    add_number(PyDict_Size(object));
    PyObject* name = nullptr;
    PyObject* value = nullptr;
    for (Py_ssize_t at = 0; usable_ && PyDict_Next(object, &at, &name, &value) != 0;) {
      add_object(name, depth);
      add_object(value, depth);
    }
  } else {
    usable_ = false;
  }
}

PlanKey::PlanKey(std::string_view op, const TensorSpec& x, nb::handle arguments,
                 const Options& options) {
  add_text(op);
  add_spec(x);
  add_object(arguments.ptr(), 0);
  add_number(options.copy ? static_cast<int>(*options.copy) : -1);
  add_number((options.out ? 1 : 0) + (options.convert ? 2 : 0));
  if (options.out) add_spec(options.out->spec());
  if (options.convert) add_convert(*options.convert);
}

std::optional<Plan> recall_plan(const PlanKey& key) {
  if (!key.usable()) return std::nullopt;
  const Entry& entry = cache().entry_for(key);
  return entry.key == key.bytes() ? entry.plan : std::nullopt;
}

void remember_plan(const PlanKey& key, const Plan& plan) {
  const int64_t bytes = Plan::State::footprint(plan);
  if (!key.usable() || bytes > kMostBytes) return;
  Cache& kept = cache();
  while (kept.bytes + bytes > kMostBytes) {
    kept.replace(kept.entries[kept.next_victim++ % kept.entries.size()], {});
  }
  kept.replace(kept.entry_for(key), {std::string(key.bytes()), plan, bytes});
}

}  // namespace restride::python
