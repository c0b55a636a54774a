#include "ops/call.hpp"

#include <bit>

#include "base/check.hpp"
#include "base/thread_spare.hpp"
#include "geometry/shape.hpp"
#include "ops/fuse.hpp"
#include "ops/joining.hpp"
#include "restride/device.hpp"
#include "runtime/plan_state.hpp"
#include "runtime/tensor.hpp"

namespace restride {
namespace {

const Dims& shape_of(const TensorSpec& spec) { return spec.shape(); }
const Dims& shape_of(const Tensor& tensor) { return tensor.shape(); }
Dims shape_of(const Value& value) { return value.extents(); }

// Runs `work`, and repeats the call in the message of any Error.
template <class T, class Work>
auto in_op(const Op& op, Inputs<T> inputs, Arguments arguments, const Work& work) {
  const auto describe = [&] {
    const size_t count = inputs.items.size();
    const std::string subject = inputs.is_list ? text("{} tensor{}", count, count == 1 ? "" : "s")
                                               : to_string(shape_of(inputs.items[0]));
    return describe_call(op, subject, arguments);
  };
  return in_call(describe, work);
}

Value with_rank_checked(Value result) {
  if (result.rank() > kMaxRank) fail("rank {} exceeds the limit of 32 axes", result.rank());
  return result;
}

Value add_steps(const Op& op, Inputs<Value> inputs, Arguments arguments,
                const std::optional<Convert>& convert) {
  if (op.takes == Takes::Indices) fail("it rewrites indices, and is no dense op");
  if (op.steps == nullptr) fail("it gives a list of tensors, not one");
  if (op.takes == Takes::One && inputs.is_list) fail("it takes one tensor, not a list");
  check_input_count(inputs.items.size());
  const auto converted = [&](Value x) { return convert ? x.convert(*convert) : x; };
  if (op.takes == Takes::List) return converted(op.steps(inputs.items, arguments));
  SmallVector<Value, 3> xs{
      converted(inputs.is_list ? stack_steps(inputs.items, 0) : inputs.items[0])};
  if (!inputs.is_list) xs.append(inputs.items.subspan(1));
  return with_rank_checked(op.steps({xs.begin(), xs.end()}, arguments));
}

template <class T>
Chain chain_of(const Op& op, Inputs<T> inputs, Arguments arguments,
               const std::optional<Convert>& convert) {
  Chain chain;
  SmallVector<Value, 1> values;
  for (const T& x : inputs.items) values.push_back(chain.add_input(x.dtype(), x.shape()));
  const Values all(values.begin(), values.end());
  if (op.list_steps == nullptr || inputs.is_list) {
    chain.set_result(add_steps(op, {all, inputs.is_list}, arguments, convert));
    return chain;
  }
  const Value x = convert ? all[0].convert(*convert) : all[0];
  chain.set_results(op.list_steps({&x, 1}, arguments));
  if (chain.results().empty()) fail("it has no result");
  return chain;
}

std::optional<View> promised_view(const Op& op, const Chain& chain, const TensorSpec& x) {
  std::optional<View> view = find_view(chain, chain.result(), x);
  // Such a view repeats elements, and so may have more bytes than a size can count.
  if (view && op.promise == Promise::ReadOnlyView) {
    checked_mul(element_count(view->shape), x.dtype().size);
  }
  if (!view || op.promise != Promise::ContiguousViewOrCopy) return view;
  if (TensorSpec(x.dtype(), view->shape, view->byte_strides).is_contiguous()) {
    view->byte_strides = contiguous_strides(view->shape, x.dtype().size);
  } else {
    view.reset();
  }
  return view;
}

PreparedCall prepare(const Op& op, Inputs<Tensor> inputs, Arguments arguments,
                     const Options& options) {
  const bool writes = must_copy(op, inputs.is_list, options.out.has_value(),
                                options.convert.has_value(), options.copy);
  if (op.takes == Takes::Indices && !inputs.is_list) {
    return op.plan_indices(inputs.items[0].spec(), arguments, planning(options));
  }
  Chain chain = chain_of(op, inputs, arguments, options.convert);
  if (!writes) {
    if (std::optional<View> view = promised_view(op, chain, inputs.items[0].spec())) return *view;
    if (options.copy == false) fail("copy = false, but the data has to move");
  }
  std::vector<TensorSpec> specs;
  specs.reserve(inputs.items.size());
  for (const Tensor& x : inputs.items) specs.push_back(x.spec());
  return plan_chain(op.name, std::move(chain), std::move(specs), planning(options),
                    PastLimit::Refuse);
}

void add_argument(PlanKey& key, const Argument& argument) {
  const Visitor number_or_bytes{[&]<class T>(const std::vector<T>& list) { key.add_list(list); },
                                [&](auto number) { key.add(std::bit_cast<int64_t>(number)); }};
  const Visitor cases{[](std::monostate /*none*/) {},
                      [&](Size size) { key.add(size.value()); },
                      [&](const Shape& sizes) {
                        key.add(sizes.size());
                        for (const Size size : sizes) key.add(size.value());
                      },
                      [&](std::string_view word) { key.add_list(word); },
                      [&](const NamedSizes& sizes) {
                        key.add(sizes.size());
                        for (const NamedSize& given : sizes) key.add_list(given.name);
                        for (const NamedSize& given : sizes) key.add(given.size.value());
                      },
                      [&](const MarginList& margins) {
                        key.add(margins.size());
                        for (const auto& [before, after] : margins)
                          key.add(before.value(), after.value());
                      },
                      [&](const Scalar& value) {
                        key.add(value.index());
                        std::visit(number_or_bytes, value);
                      },
                      [&](const TensorArgument& given) {
                        key.add(given.input, std::bit_cast<int64_t>(given.number));
                      }};
  key.add(argument.index());
  std::visit(cases, argument);
}

// Its values are a part of the plan, and of no key.
bool is_constant_tensor(const Argument& argument) {
  const auto* given = std::get_if<TensorArgument>(&argument);
  return given != nullptr && given->constant != nullptr;
}

// The key is the call's and not its chain's, which would take longer to build than to look up.
PreparedCall prepare_once(const Op& op, Inputs<Tensor> inputs, Arguments arguments,
                          const Options& options) {
  if (plan_cache_limit() == 0 ||
      std::any_of(arguments.begin(), arguments.end(), is_constant_tensor)) {
    return prepare(op, inputs, arguments, options);
  }
  const ThreadSpare<PlanKey> spare;  // A long key would allocate.
  PlanKey& key = *spare;
  key.clear();
  key.add(reinterpret_cast<intptr_t>(&op), inputs.is_list ? std::ssize(inputs.items) : -1,
          options.copy ? int{*options.copy} : -1, options.out.has_value());
  for (const Argument& argument : arguments) add_argument(key, argument);
  for (const Tensor& x : inputs.items) key.add(x.spec());
  if (options.out) key.add(options.out->spec());
  key.add(options.convert);
  key.add_list(options.kernel);
  return find_or_prepare(key, [&] { return prepare(op, inputs, arguments, options); });
}

Tensor view_of(const Op& op, const Tensor& x, const View& view) {
  return {TensorSpec(x.dtype(), view.shape, view.byte_strides, x.device()),
          moved_on(x.address(), view.offset), x.owner(),
          op.promise == Promise::ReadOnlyView ? Access::ReadOnly : x.access()};
}

Tensor output_for(const Plan& plan, const Options& options) {
  if (options.out) return *options.out;
  if (options.allocate) return options.allocate(plan.output());
  return allocate_tensor(plan.output(), options.stream);
}

}  // namespace

Value add_call(const Op& op, Inputs<Value> inputs, Arguments arguments,
               const std::optional<Convert>& convert) {
  return in_op(op, inputs, arguments, [&] { return add_steps(op, inputs, arguments, convert); });
}

std::vector<Value> add_list_call(const Op& op, Value x, Arguments arguments) {
  return in_op<Value>(op, x, arguments, [&] { return op.list_steps({&x, 1}, arguments); });
}

Chain chain_of_call(const Op& op, Inputs<TensorSpec> inputs, Arguments arguments,
                    const std::optional<Convert>& convert) {
  return in_op(op, inputs, arguments, [&] { return chain_of(op, inputs, arguments, convert); });
}

Plan plan_op(const Op& op, Inputs<TensorSpec> inputs, Arguments arguments,
             const PlanOptions& options) {
  return in_op(op, inputs, arguments, [&] {
    if (op.takes == Takes::Indices && !inputs.is_list) {
      return op.plan_indices(inputs.items[0], arguments, options);
    }
    return plan_chain(op.name, chain_of(op, inputs, arguments, options.convert),
                      {inputs.items.begin(), inputs.items.end()}, options, PastLimit::Refuse);
  });
}

PreparedCall prepare_call(const Op& op, Inputs<Tensor> inputs, Arguments arguments,
                          const Options& options) {
  return in_op(op, inputs, arguments, [&] {
    return (op.may_copy() ? prepare_once : prepare)(op, inputs, arguments, options);
  });
}

Tensor finish_call(const Op& op, const PreparedCall& prepared, std::span<const Tensor> inputs,
                   const Options& options) {
  if (const auto* plan = std::get_if<Plan>(&prepared)) return execute(*plan, inputs, options);
  return view_of(op, inputs[0], std::get<View>(prepared));
}

Tensor call_op(const Op& op, Inputs<Tensor> inputs, Arguments arguments, const Options& options) {
  if (std::none_of(inputs.items.begin(), inputs.items.end(), is_stand_in)) {
    return finish_call(op, prepare_call(op, inputs, arguments, options), inputs.items, options);
  }
  return in_op(op, inputs, arguments, [&] {
    if (options.out) fail("inside fuse an op takes no out; give it to the fused call");
    must_copy(op, inputs.is_list, false, options.convert.has_value(), options.copy);
    const std::shared_ptr<Trace> trace = Trace::of(inputs.items);
    std::vector<Value> values;
    for (const Tensor& x : inputs.items) values.push_back(trace->value_of(x));
    return trace->stand_in(add_steps(op, {values, inputs.is_list}, arguments, options.convert));
  });
}

Tensor call_view_op(const Op& op, const Tensor& x, Arguments arguments) {
  if (is_stand_in(x)) return call_op(op, x, arguments);
  return in_op<Tensor>(op, x, arguments, [&] {
    const ThreadSpare<Chain> chain;
    chain->clear();
    const Value input = chain->add_input(x.dtype(), x.shape());
    chain->set_result(with_rank_checked(op.steps({&input, 1}, arguments)));
    return view_of(op, x, promised_view(op, *chain, x.spec()).value());
  });
}

std::vector<Tensor> call_list_op(const Op& op, const Tensor& x, Arguments arguments) {
  const std::shared_ptr<Trace> trace = is_stand_in(x) ? Trace::of({&x, 1}) : nullptr;
  Chain chain;
  const Value input = trace ? trace->value_of(x) : chain.add_input(x.dtype(), x.shape());
  std::vector<Tensor> results;
  for (const Value part : add_list_call(op, input, arguments)) {
    results.push_back(trace ? trace->stand_in(part)
                            : view_of(op, x, find_view(chain, part.id(), x.spec()).value()));
  }
  return results;
}

Tensor execute(const Plan& plan, std::span<const Tensor> inputs, const Options& options) {
  Tensor out = output_for(plan, options);
  Plan::State::of(plan).run(
      inputs, {&out, 1},
      {options.executor, options.stream, options.check_indices, options.allocate_temporary},
      !options.out);
  return out;
}

bool must_copy(const Op& op, bool is_list, bool has_out, bool converts, std::optional<bool> copy) {
  if (copy != false) return !op.may_view() || is_list || has_out || converts || copy == true;
  if (!op.may_view()) fail("copy = false: only rearrange, reshape and flatten can return a view");
  if (has_out || converts) fail("copy = false goes with neither out nor convert");
  if (is_list) fail("copy = false, but a list has to be stacked");
  return false;
}

void check_input_count(size_t count) {
  if (count == 0) fail("the list is empty");
  if (count > kMaxInputs) fail("the number of inputs exceeds the limit of {}", kMaxInputs);
}

PlanOptions planning(const Options& options) {
  PlanOptions result;
  if (options.out) result.out = options.out->spec();
  result.convert = options.convert;
  result.kernel = options.kernel;
  return result;
}

Argument to_argument(const Sizes& sizes) {
  NamedSizes named;
  for (const AxisSize& given : sizes) named.push_back({given.name, given.size});
  return named;
}

Argument to_argument(const Margins& margins) {
  MarginList pairs;
  for (const auto& [before, after] : margins) pairs.push_back({before, after});
  return pairs;
}

}  // namespace restride
