// A call of an op or of a chain on arrays in memory, from borrowing them to making the results.
#include "ops/call.hpp"

#include <algorithm>
#include <vector>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "gil.hpp"
#include "library.hpp"
#include "ops/fuse.hpp"
#include "runtime/plan_state.hpp"
#include "steps/gradient.hpp"

namespace restride::python {
namespace {

std::array<const Library*, 3> libraries() {
  return {&numpy_arrays(), &torch_tensors(), &buffers()};
}

// One array or a list of them. A tuple holds those, since another thread might change the list.
struct Arrays {
  explicit Arrays(nb::handle x) : is_list(PyList_Check(x.ptr()) || PyTuple_Check(x.ptr())) {
    if (is_list) held = nb::tuple(x);
    if (!x.is_none()) items = is_list ? items_in(nb::borrow<nb::tuple>(held)) : Items{x};
  }

  bool is_list;
  nb::object held;
  Items items;
};

bool is_same(const TensorSpec& a, const TensorSpec& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && a.byte_strides() == b.byte_strides() &&
         &a.device() == &b.device();
}

std::vector<TensorSpec> specs_of(std::span<const Tensor> tensors) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const Tensor& x : tensors) specs.push_back(x.spec());
  return specs;
}

RunOptions options_in(Place& place) {
  return {place.threads ? &*place.threads : nullptr, to_pointer(place.stream)};
}

// The arrays of one call.
class Call {
 public:
  Call(nb::handle x, nb::handle out) : x_(x), out_(out), is_fresh_(out.is_none()) {}

  // False unless the inputs are of one library, and all memory is at hand. A tensor may be an out
  // only if `is_checked`, since Python knows which are read-only.
  bool borrow(bool is_checked) {
    for (const Library* library : libraries()) {
      if (!borrow_inputs(*library)) continue;
      if (!is_checked) watcher_ = library->watcher(x_.items);
      return watcher_ != Watcher::Tracer && (is_fresh_ || borrow_outs(is_checked));
    }
    return false;
  }

  nb::object run_op(nb::handle name, const nb::tuple& values, const Items& given) {
    const Op& op = to_op(name, x_.is_list);
    Options options;
    options.convert = to_convert(given[1]);
    options.copy = to_copy(given[2]);
    if (out_.is_list) wrong_type(out_.held, "out", "a dense array or a buffer");
    if (!outs_.empty()) options.out = outs_[0];
    const bool has_dtype = !inputs_.empty() && !options.convert;
    const ArgumentReader reader{inputs_.empty() ? 0 : inputs_[0].rank(),
                                has_dtype ? x_.items[0] : nb::handle(Py_None)};
    const std::vector<Argument> arguments = reader.read(op, values);
    if (op.list_steps != nullptr) return views(call_list_op(op, inputs_[0], arguments));
    const Inputs<Tensor> inputs(inputs_, x_.is_list && !has_operands(op));
    const PreparedCall prepared = prepare_call(op, inputs, arguments, options);
    const Plan* plan = std::get_if<Plan>(&prepared);
    nb::object results = plan != nullptr
                             ? run_plan(*plan, given[3])
                             : views(std::array{finish_call(op, prepared, inputs_, options)});
    if (results.is(Py_NotImplemented)) return results;
    if (op.takes != Takes::Indices) return results[0];
    return nb::make_tuple(results[0], to_tuple(plan->dense_shape()));
  }

  Plan plan_of(const TracedChain& traced) const {
    if (traced.plan && suits(traced.plan)) return traced.plan;
    for (const Node& node : traced.chain.nodes()) {
      const auto* input = std::get_if<step::Input>(&node.step);
      if (input == nullptr) continue;
      const Tensor& x = inputs_.at(input->index);
      if (x.dtype() == node.dtype && Extents(x.shape()) == node.shape) continue;
      fail("fuse: array {} has changed since it was traced", input->index);
    }
    return plan_fused(traced.chain, specs_of(inputs_), {.outs = specs_of(outs_)});
  }

  nb::object run_plan(const Plan& plan, nb::handle check_indices) {
    const bool records = watcher_ == Watcher::Autograd;
    if (records && !can_record(plan)) return nb::not_implemented();
    const nb::list results = is_fresh_ ? make_outs(plan) : given_outs();
    run(plan, inputs_, outs_, *library_, x_.items[input_like(plan.output())],
        check_indices.is(Py_True), is_fresh_);
    return records ? library_->record(plan, x_.items, results) : results;
  }

  Plan tuned(const Plan& plan) {
    const nb::list kept_alive = is_fresh_ ? make_outs(plan) : given_outs();
    Place place = library_->place(x_.items[input_like(plan.output())]);
    const ReleasedGil released;
    return plan.tune(inputs_, outs_, options_in(place));
  }

 private:
  bool borrow_inputs(const Library& library) {
    library_ = &library;
    inputs_.clear();
    inputs_.reserve(x_.items.size());
    for (const nb::handle array : x_.items) {
      std::optional<Tensor> tensor = library.borrow(array);
      if (!tensor) return false;
      inputs_.push_back(std::move(*tensor));
    }
    return true;
  }

  bool borrow_outs(bool is_checked) {
    for (const nb::handle array : out_.items) {
      std::optional<Tensor> out;
      for (const Library* library : libraries()) {
        if (!out && (is_checked || library != &torch_tensors())) out = library->borrow(array);
      }
      if (!out) return false;
      outs_.push_back(in_dtype_of_input(*out, array));
    }
    return watcher_ == Watcher::Nobody;
  }

  // Equal dtypes may differ in name, as a record's and a struct's do.
  Tensor in_dtype_of_input(const Tensor& out, nb::handle array) const {
    if (!is_opaque(out.dtype()) || inputs_.empty()) return out;
    if (!array.attr("dtype").equal(x_.items[0].attr("dtype"))) return out;
    return {{inputs_[0].dtype(), out.shape(), out.byte_strides(), out.device()},
            out.address(),
            out.owner(),
            out.access()};
  }

  bool suits(const Plan& plan) const {
    const auto same = [](const TensorSpec& spec, const Tensor& x) {
      return is_same(spec, x.spec());
    };
    const auto all_same = [&](const auto& specs, const auto& xs) {
      return std::equal(specs.begin(), specs.end(), xs.begin(), xs.end(), same);
    };
    const auto& outputs = plan.outputs();
    return all_same(plan.inputs(), inputs_) &&
           (is_fresh_ ? std::all_of(outputs.begin(), outputs.end(),
                                    std::mem_fn(&TensorSpec::is_contiguous))
                      : all_same(outputs, outs_));
  }

  // Autograd must know which input each result depends on, and only it can add up a gradient.
  bool can_record(const Plan& plan) const {
    const bool is_plain = inputs_.size() == 1 || plan.outputs().size() == 1;
    return is_plain && Plan::State::of(plan).gradients_are_moves();
  }

  // Autograd must also know what a view shares.
  nb::object views(std::span<const Tensor> tensors) const {
    if (watcher_ != Watcher::Nobody) return nb::not_implemented();
    nb::list list;
    for (const Tensor& view : tensors) {
      nb::object array = library_->view(x_.items[0], view);
      if (array.is(Py_NotImplemented)) return array;
      list.append(array);
    }
    return list;
  }

  // An input on the result's device, where indices need not be. One of its dtype comes first.
  size_t input_like(const TensorSpec& result) const {
    size_t found = 0;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (&inputs_[i].device() != &result.device()) continue;
      if (inputs_[found = i].dtype() == result.dtype()) break;
    }
    return found;
  }

  nb::list given_outs() const {
    nb::list arrays;
    for (const nb::handle array : out_.items) arrays.append(array);
    return arrays;
  }

  nb::list make_outs(const Plan& plan) {
    nb::list arrays;
    outs_.reserve(plan.outputs().size());
    for (const TensorSpec& spec : plan.outputs()) {
      const size_t like = input_like(spec);
      Made made = library_->make(spec, x_.items[like], inputs_[like].dtype() == spec.dtype());
      arrays.append(made.array);
      outs_.push_back(std::move(made.tensor));
    }
    return arrays;
  }

  Arrays x_;
  Arrays out_;
  bool is_fresh_;
  const Library* library_ = nullptr;
  Watcher watcher_ = Watcher::Nobody;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outs_;
};

nb::object call(nb::handle op, nb::handle x, const nb::tuple& arguments, const nb::tuple& given,
                bool is_checked) {
  const Items options = items_in(given);
  Call arrays(x, options[0]);
  if (x.is_none() || !arrays.borrow(is_checked)) return nb::not_implemented();
  if (PyUnicode_Check(op.ptr())) return arrays.run_op(op, arguments, options);
  return arrays.run_plan(arrays.plan_of(nb::cast<const TracedChain&>(op)), options[3]);
}

TracedChain plan_ahead(const TracedChain& traced, nb::handle xs, nb::handle outs, bool tunes) {
  Call arrays(xs, outs);
  if (!arrays.borrow(true)) fail("fuse: to be planned, the arrays must be in memory");
  const Plan plan = arrays.plan_of(traced);
  return {.chain = traced.chain, .plan = tunes ? arrays.tuned(plan) : plan};
}

nb::list gradients_of(const Plan& plan, const nb::tuple& wanted) {
  std::vector<bool> flags;
  for (const nb::handle flag : wanted) flags.push_back(flag.is(Py_True));
  nb::list chains;
  Gradients found = find_gradients(Plan::State::of(plan).chain.value(), flags).value();
  for (std::optional<Chain>& chain : found) {
    chains.append(chain ? nb::cast(TracedChain{std::move(*chain)}) : nb::none());
  }
  return chains;
}

}  // namespace

std::pair<const Library*, Tensor> borrow_any(nb::handle x) {
  for (const Library* library : libraries()) {
    if (std::optional<Tensor> tensor = library->borrow(x)) return {library, *tensor};
  }
  fail("this array's memory is not at hand: it is traced, lazy or on another device");
}

void run(const Plan& plan, std::span<const Tensor> inputs, std::span<const Tensor> outs,
         const Library& library, nb::handle like, bool check_indices, bool are_fresh) {
  const Plan::State& state = Plan::State::of(plan);
  const bool has_temporaries = state.program && state.program->has_temporaries();
  int64_t bytes = 0;
  for (const Tensor& out : outs) bytes += out.spec().byte_count();
  const bool needs_nothing = bytes < kLargeBytes && !has_temporaries && &state.device() == &host();
  Place place = needs_nothing ? Place() : library.place(like);
  RunOptions options = options_in(place);
  options.check_indices = check_indices;
  std::optional<ReleasedGil> released;
  if (place.allocate && has_temporaries) {
    options.allocate_temporary = [&place](int64_t size) {
      const nb::object block = invoke(place.allocate, size);
      return std::shared_ptr<void>(to_pointer(nb::cast<uintptr_t>(block[1])), [block](void*) {});
    };
  } else if (bytes >= kLargeBytes) {
    released.emplace();
  }
  state.run(inputs, outs, options, are_fresh);
}

void bind_call(nb::module_& module) {
  nb::class_<Plan>(module, "Plan").def("gradients", gradients_of);
  module.def("call", call);
  module.def("plan_ahead", plan_ahead, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace restride::python
