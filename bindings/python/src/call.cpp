// Programs repeat their calls, and on a small array reading a pattern and planning cost more than
// the move. So recent calls are kept, in a cache that the GIL guards.
#include "call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string>

#include "gil.hpp"
#include "ops/fuse.hpp"
#include "runtime/plan_state.hpp"

namespace restride::python {
namespace {

// A padding of six axes has thousands of boxes, so the number of plans does not bound their memory.
constexpr int64_t kMostBytes = int64_t{32} << 20;

// All that a Call depends on, as bytes. It is unusable if an argument is not made of Python's
// built-in types, whose values can be read without running any code.
class Key {
 public:
  Key(nb::handle op, Inputs<Tensor> inputs, nb::handle arguments, const Options& options) {
    PyUnicode_Check(op.ptr()) ? add_object(op.ptr()) : add(kChain, chain_of(op).serial);
    add(inputs.is_list ? std::ssize(inputs.items) : -1);
    for (const Tensor& x : inputs.items) add_spec(x.spec());
    add_object(arguments.ptr());
    add(options.copy ? int{*options.copy} : -1, options.out ? 1 : 0, options.convert ? 1 : 0);
    if (options.out) add_spec(options.out->spec());
    if (options.convert) add_convert(*options.convert);
  }

  static const TracedChain& chain_of(nb::handle op) { return nb::cast<const TracedChain&>(op); }

  bool usable() const { return usable_; }
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  // Each value follows its kind, and each list its length, so no two calls spell the same bytes.
  enum Kind { kNone, kBool, kInteger, kFloat, kText, kSequence, kDict, kChain };

  void add_bytes(const void* data, size_t size) {
    bytes_.append(static_cast<const char*>(data), static_cast<const char*>(data) + size);
  }

  // Most numbers are small, and a short key is quick to hash and compare.
  static char* put(char* at, int64_t number) {
    const bool is_small = number > INT8_MIN && number <= INT8_MAX;
    *at++ = static_cast<char>(is_small ? number : INT8_MIN);
    return is_small ? at : std::copy_n(reinterpret_cast<char*>(&number), sizeof number, at);
  }

  // Lets `write` put up to `count` numbers at the end, and return where it stopped.
  template <class Write>
  void extend(size_t count, const Write& write) {
    bytes_.reserve(bytes_.size() + count * (1 + sizeof(int64_t)));
    bytes_.resize(write(bytes_.end()) - bytes_.begin());
  }

  template <class... Numbers>
  void add(Numbers... numbers) {
    extend(sizeof...(numbers), [&](char* at) { return ((at = put(at, numbers)), ...); });
  }

  void add_spec(const TensorSpec& spec) {
    const int rank = spec.rank();
    const auto device = &spec.device() == &host() ? 0 : reinterpret_cast<intptr_t>(&spec.device());
    add(device, static_cast<int64_t>(spec.dtype().kind), spec.dtype().size, rank);
    extend(2 * static_cast<size_t>(rank), [&](char* at) {
      for (int axis = 0; axis < rank; ++axis) {
        at = put(put(at, spec.shape()[axis]), spec.byte_strides()[axis]);
      }
      return at;
    });
  }

  void add_convert(const Convert& convert) {
    add(static_cast<int64_t>(convert.dtype.kind), convert.dtype.size);
    add(convert.axis ? 1 : 0, convert.axis.value_or(0));
    for (const std::vector<double>* numbers : {&convert.double_scale, &convert.double_bias}) {
      add(std::ssize(*numbers));
      add_bytes(numbers->data(), numbers->size() * sizeof(double));
    }
  }

  void add_object(PyObject* object, int depth = 0) {
    if (PyLong_CheckExact(object)) {
      int overflow = 0;
      add(kInteger, PyLong_AsLongLongAndOverflow(object, &overflow));
      if (overflow != 0) usable_ = false;
    } else if (PyUnicode_CheckExact(object)) {
      const std::string_view text = to_text(object, "text");
      add(kText, std::ssize(text));
      add_bytes(text.data(), text.size());
    } else if (object == Py_None || PyBool_Check(object)) {
      add(object == Py_None ? kNone : kBool, object == Py_True ? 1 : 0);
    } else if (PyFloat_CheckExact(object)) {
      add(kFloat, std::bit_cast<int64_t>(PyFloat_AsDouble(object)));
    } else if (depth < 3) {  // Margins are pairs in a list in the arguments.
      add_container(object, depth + 1);
    } else {
      usable_ = false;
    }
  }

  void add_container(PyObject* object, int depth) {
    if (const bool is_tuple = PyTuple_CheckExact(object); is_tuple || PyList_CheckExact(object)) {
      add(kSequence, Py_SIZE(object));
      for (Py_ssize_t i = 0; i < Py_SIZE(object) && usable_; ++i) {
        add_object(is_tuple ? PyTuple_GetItem(object, i) : PyList_GetItem(object, i), depth);
      }
    } else if (PyDict_CheckExact(object)) {
      add(kDict, PyDict_Size(object));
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

  bool usable_ = true;
  fmt::memory_buffer bytes_;
};

struct Entry {
  std::string key;
  nb::object call;
  int64_t bytes = 0;
};

struct Cache {
  std::array<Entry, 512> entries;
  int64_t bytes = 0;
  size_t next_victim = 0;

  void replace(Entry& entry, Entry fresh) {
    bytes += fresh.bytes - entry.bytes;
    std::swap(entry, fresh);
  }

  void keep(Entry& place, Entry fresh) {
    if (fresh.bytes > kMostBytes) return;
    while (bytes + fresh.bytes > kMostBytes) replace(entries[next_victim++ % entries.size()], {});
    replace(place, std::move(fresh));
  }
};

Call prepare_chain(const Chain& traced, std::span<const Tensor> inputs, const Options& options) {
  Chain chain;
  std::vector<TensorSpec> specs;
  std::vector<Value> values;
  for (const Tensor& x : inputs) {
    specs.push_back(x.spec());
    values.push_back(chain.add_input(x.dtype(), x.shape()));
  }
  chain.set_result(chain.append(traced, values));
  return {nullptr, plan_fused(std::move(chain), std::move(specs), planning(options))};
}

Call prepare_op(const Op& op, Inputs<Tensor> inputs, const nb::tuple& values,
                const Options& options, nb::handle dtype) {
  const int rank = inputs.items.empty() ? 0 : inputs.items[0].rank();
  const auto arguments = ArgumentReader{rank, options.convert ? Py_None : dtype}.read(op, values);
  const size_t count = op.parameters().size();
  // A sparse op's check_indices follows its arguments.
  return {&op, prepare_call(op, inputs, {arguments.data(), count}, options),
          values.size() == count || values[count].is(Py_True)};
}

}  // namespace

nb::object prepare(nb::handle op, Inputs<Tensor> inputs, const nb::tuple& arguments,
                   const Options& options, nb::handle dtype) {
  // Never destroyed: at exit, the devices that plans refer to may already be gone.
  static auto& cache = *new Cache;
  const Key key(op, inputs, arguments, options);
  // A key has one place, which it takes from whatever was there.
  Entry& place = cache.entries[std::hash<std::string_view>()(key.bytes()) % cache.entries.size()];
  if (key.usable() && place.key == key.bytes()) return place.call;

  Call call = PyUnicode_Check(op.ptr())
                  ? prepare_op(to_op(op, inputs.is_list), inputs, arguments, options, dtype)
                  : prepare_chain(Key::chain_of(op).chain, inputs.items, options);
  const int64_t bytes = call.plan() ? Plan::State::of(*call.plan()).footprint() : 0;
  nb::object kept = nb::cast(std::move(call));
  if (key.usable()) {
    cache.keep(place, {std::string(key.bytes()), kept, bytes + std::ssize(key.bytes())});
  }
  return kept;
}

bool Call::has_temporaries() const {
  if (plan() == nullptr) return false;
  const std::optional<Program>& program = Plan::State::of(*plan()).program;
  return program && program->has_temporaries();
}

Tensor Call::run(std::span<const Tensor> inputs, Options& options) const {
  if (plan() == nullptr) return finish_call(*op, prepared, inputs, options);
  options.check_indices = check_indices;
  if (plan()->output().byte_count() < kLargeBytes || options.allocate_temporary) {
    return execute(*plan(), inputs, options);
  }
  const ReleasedGil released;
  return execute(*plan(), inputs, options);
}

}  // namespace restride::python
