// The WebAssembly module's whole interface: write a request, call, and read the reply.
#include <new>

#include "backends/gles/exchange.hpp"
#include "message.hpp"
#include "restride/ops.hpp"
#include "runtime/plan_state.hpp"

namespace restride::js {
namespace {

void list_ops(Request& /*request*/, Reply& reply) {
  const std::vector<const Op*> ops = all_ops();
  reply.put(std::ssize(ops));
  for (const Op* op : ops) {
    reply.put_text(op->name);
    reply.put_address(op);
    reply.put(static_cast<int>(op->takes));
    reply.put(std::ssize(op->parameters()));
    for (const Parameter& parameter : op->parameters()) {
      reply.put_text(parameter.name);
      reply.put(static_cast<int>(parameter.type));
      reply.put(parameter.default_text ? 1 : 0);
    }
  }
}

// JavaScript already has a result that went to `out`.
void put_result(const Tensor& result, const Options& options, Reply& reply) {
  if (!options.out) reply.put(result);
}

void call(Request& request, Reply& reply) {
  const Op& op = request.handle<const Op>();
  const auto xs = request.take<std::vector<Tensor>>();
  const Inputs<Tensor> inputs(xs, request.take<bool>());
  std::array<Argument, kMaxParameters> given;
  const std::span arguments(given.data(), op.parameters().size());
  for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = request.argument(op.slots[i]);
  const auto options = request.take<Options>();
  if (op.takes != Takes::Indices || is_stand_in(xs[0])) {
    return put_result(call_op(op, inputs, arguments, options), options, reply);
  }
  const Plan plan = std::get<Plan>(prepare_call(op, inputs, arguments, options));
  reply.put_shape(plan.dense_shape());
  put_result(execute(plan, xs, options), options, reply);
}

// The trace lasts as long as one of its stand-ins.
void start_trace(Request& request, Reply& reply) {
  std::vector<TensorSpec> specs;
  for (const Tensor& x : request.take<std::vector<Tensor>>()) specs.push_back(x.spec());
  for (const Tensor& x : std::make_shared<Trace>(std::move(specs))->inputs()) reply.put(x);
}

void plan_trace(Request& request, Reply& reply) {
  const Tensor& result = request.handle<Tensor>();
  const Plan plan = Trace::of({&result, 1})->plan(result, planning(request.take<Options>()));
  reply.put(Plan::State::of(plan).footprint());
  reply.put_address(new Plan(plan));
}

void run_plan(Request& request, Reply& reply) {
  const Plan& plan = request.handle<Plan>();
  const auto xs = request.take<std::vector<Tensor>>();
  const auto options = request.take<Options>();
  put_result(execute(plan, xs, options), options, reply);
}

void explain(Request& request, Reply& reply) { reply.put_text(request.handle<Plan>().explain()); }

template <class T>
void release(Request& request, Reply& /*reply*/) {
  delete &request.handle<T>();
}

const Tensor& with_data(Request& request) {
  const Tensor& x = request.handle<Tensor>();
  if (is_stand_in(x)) fail("a stand-in of fuse has no data; only restride's dense ops take it");
  return x;
}

void empty(Request& request, Reply& reply) {
  const auto dtype = request.take<DType>();
  reply.put(Tensor::empty(dtype, request.take<Dims>()));
}

void locate_bytes(Request& request, Reply& reply) {
  const Tensor& x = with_data(request);
  reply.put_address(x.address().pointer());
  reply.put(x.spec().byte_count());
}

void contiguous_on_host(Request& request, Reply& reply) {
  const Tensor here = with_data(request).to(host());
  reply.put(here.spec().is_contiguous() ? here : copy(here));
}

void snapshot(Request& request, Reply& reply) { reply.put(copy(with_data(request))); }

void to_device(Request& request, Reply& reply) {
  const Tensor& x = with_data(request);
  reply.put(x.to(find_device(request.take<std::string>())));
}

void from_texture(Request& request, Reply& reply) {
  const gles::Image image{request.take<GLuint>(), request.take<int>(), request.take<int>()};
  const auto dtype = request.take<DType>();
  reply.put(gles::from_texture(image, dtype, request.take<Dims>()));
}

void to_texture(Request& request, Reply& reply) {
  const Tensor x = with_data(request).to(find_device("gles"));
  const bool in_order = x.spec().is_contiguous() && x.address().offset == 0;
  const gles::Image image = gles::to_texture(in_order ? x : copy(x));
  reply.put(image.name);
  reply.put(image.width);
  reply.put(image.height);
}

struct Entry {
  std::string_view name;
  void (*function)(Request&, Reply&);
};

constexpr Entry kEntries[] = {
    {"call", call},
    {"release", release<Tensor>},
    {"empty", empty},
    {"locateBytes", locate_bytes},
    {"contiguousOnHost", contiguous_on_host},
    {"snapshot", snapshot},
    {"to", to_device},
    {"fromTexture", from_texture},
    {"toTexture", to_texture},
    {"listOps", list_ops},
    {"startTrace", start_trace},
    {"planTrace", plan_trace},
    {"runPlan", run_plan},
    {"explain", explain},
    {"releasePlan", release<Plan>},
};

void dispatch(Request request, Reply& reply) {
  const auto name = request.take<std::string>();
  for (const Entry& entry : kEntries) {
    if (entry.name == name) return entry.function(request, reply);
  }
  throw Error("no function is named " + name);
}

}  // namespace
}  // namespace restride::js

// The reply lasts until the next call.
extern "C" const double* restride_call(const double* request) {
  static restride::js::Reply reply;
  try {
    reply.start("");
    restride::js::dispatch(restride::js::Request(request), reply);
  } catch (const std::bad_alloc&) {
    reply.start("WebAssembly is out of memory");
  } catch (const std::exception& error) {
    reply.start(error.what());
  }
  return reply.finish();
}
