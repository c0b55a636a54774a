// The WebAssembly module's whole interface: write a request, call, and read the reply.
#include <new>

#include "backends/gles/exchange.hpp"
#include "message.hpp"
#include "ops/fuse.hpp"
#include "restride/ops.hpp"
#include "runtime/plan_state.hpp"

namespace restride::js {
namespace {

void list_ops(Request& /*request*/, Reply& reply) {
  const std::vector<const Op*> ops = all_ops();
  reply.put(ops.size());
  for (const Op* op : ops) {
    reply.put_text(op->name);
    reply.put_address(op);
    reply.put(static_cast<int>(op->takes));
    reply.put(op->may_copy());
    reply.put(op->list_steps != nullptr);
    reply.put(op->parameters().size());
    for (const Parameter& parameter : op->parameters()) {
      reply.put_text(parameter.name);
      reply.put(static_cast<int>(parameter.type));
      reply.put(parameter.default_text.has_value());
    }
  }
}

void call(Request& request, Reply& reply) {
  const Op& op = request.handle<const Op>();
  const auto xs = request.take<std::vector<Tensor>>();
  const Inputs<Tensor> inputs(xs, request.take<bool>());
  const auto arguments = request.arguments(op);
  if (op.list_steps != nullptr) return reply.put_list(call_list_op(op, xs[0], arguments));
  const auto options = request.take<Options>();
  const PreparedCall prepared = prepare_call(op, inputs, arguments, options);
  if (op.takes == Takes::Indices) reply.put_shape(std::get<Plan>(prepared).dense_shape());
  const Tensor result = finish_call(op, prepared, xs, options);
  if (!options.out) reply.put(result);
}

// What the fused function that is running has done so far. A stand-in is the number of its node.
struct Tracing {
  Chain chain;
  std::vector<Tensor> inputs;

  std::vector<Value> take_values(Request& request) {
    std::vector<Value> values;
    for (auto n = request.take<int>(); n > 0; --n) values.emplace_back(chain, request.take<int>());
    return values;
  }
};
std::optional<Tracing> tracing;

void start_trace(Request& /*request*/, Reply& /*reply*/) { tracing.emplace(); }
void end_trace(Request& /*request*/, Reply& /*reply*/) { tracing.reset(); }

void trace_input(Request& request, Reply& reply) {
  const Tensor& x = tracing->inputs.emplace_back(request.tensor());
  reply.put(tracing->chain.add_input(x.dtype(), x.shape()));
}

void trace_call(Request& request, Reply& reply) {
  const Op& op = request.handle<const Op>();
  const std::vector<Value> xs = tracing->take_values(request);
  const Inputs<Value> inputs(xs, request.take<bool>());
  const auto arguments = request.arguments(op);
  if (op.list_steps != nullptr) return reply.put_list(add_list_call(op, xs[0], arguments));
  const auto options = request.take<Options>();
  must_copy(op, inputs.is_list, false, options.convert.has_value(), options.copy);
  reply.put(add_call(op, inputs, arguments, options.convert));
}

void plan_trace(Request& request, Reply& reply) {
  auto& [chain, inputs] = *tracing;
  chain.set_results(tracing->take_values(request));
  std::vector<TensorSpec> specs;
  specs.reserve(inputs.size());
  for (const Tensor& x : inputs) specs.push_back(x.spec());
  PlanOptions options{.outs = fresh_outputs(chain, specs)};
  for (TensorSpec& spec : options.outs) {
    if (const auto* out = request.take<const Tensor*>()) spec = out->spec();
  }
  inputs.erase(inputs.begin(), inputs.begin() + request.take<int>());
  reply.put_object(
      BoundPlan{plan_fused(std::move(chain), std::move(specs), options), std::move(inputs)});
}

// Replies with the results for which no `out` was given.
void run_plan(Request& request, Reply& reply) {
  const auto& [plan, fixed_inputs] = std::get<BoundPlan>(request.handle<Object>());
  auto xs = request.take<std::vector<Tensor>>();
  xs.insert(xs.end(), fixed_inputs.begin(), fixed_inputs.end());
  std::vector<Tensor> outs;
  for (const TensorSpec& spec : plan.outputs()) {
    const auto* out = request.take<const Tensor*>();
    outs.push_back(out != nullptr ? *out
                                  : Tensor::empty(spec.dtype(), spec.shape(), spec.device()));
    if (out == nullptr) reply.put(outs.back());
  }
  plan.run(xs, outs);
}

void explain(Request& request, Reply& reply) {
  reply.put_text(std::get<BoundPlan>(request.handle<Object>()).plan.explain());
}

void normalize(Request& request, Reply& reply) {
  const auto mean = request.take<std::vector<double>>();
  const Convert made = Convert::normalize({}, mean, request.take<std::vector<double>>());
  reply.put_list(made.double_scale);
  reply.put_list(made.double_bias);
}

void release(Request& request, Reply& /*reply*/) { delete &request.handle<Object>(); }

void empty(Request& request, Reply& reply) {
  const auto dtype = request.take<DType>();
  reply.put(Tensor::empty(dtype, request.take<Dims>()));
}

void copy_tensor(Request& request, Reply& reply) { reply.put(copy(request.tensor())); }

void to_device(Request& request, Reply& reply) {
  const Tensor& x = request.tensor();
  reply.put(x.to(request.take<bool>() ? host() : find_device("gles")));
}

void from_texture(Request& request, Reply& reply) {
  const gles::Image image{request.take<GLuint>(), request.take<int>(), request.take<int>()};
  const auto dtype = request.take<DType>();
  reply.put(gles::from_texture(image, dtype, request.take<Dims>()));
}

void to_texture(Request& request, Reply& reply) {
  const Tensor x = request.tensor().to(find_device("gles"));
  const bool in_order = x.spec().is_contiguous() && x.address().offset == 0;
  const gles::Image image = gles::to_texture(in_order ? x : copy(x));
  reply.put(image.name);
  reply.put(image.width);
  reply.put(image.height);
}

// In the order of src/message.ts.
constexpr void (*kFunctions[])(Request&, Reply&) = {
    release,  call,      empty,       trace_call, trace_input,  start_trace, end_trace, plan_trace,
    run_plan, normalize, copy_tensor, to_device,  from_texture, to_texture,  explain,   list_ops};

}  // namespace
}  // namespace restride::js

// The reply lasts until the next call.
extern "C" const double* restride_call(int function, const double* values) {
  static restride::js::Reply reply;
  try {
    reply.start();
    restride::js::Request request(values);
    restride::js::kFunctions[function](request, reply);
  } catch (const std::bad_alloc&) {
    reply.start("WebAssembly is out of memory");
  } catch (const std::exception& error) {
    reply.start(error.what());
  }
  return reply.finish();
}
