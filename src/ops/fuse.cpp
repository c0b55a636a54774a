#include "ops/fuse.hpp"

#include <algorithm>

#include "base/check.hpp"
#include "base/once.hpp"
#include "ops/call.hpp"
#include "restride/device.hpp"
#include "restride/ops.hpp"
#include "runtime/plan_state.hpp"

namespace restride {
namespace {

[[noreturn]] void fail_without_data() {
  fail("a stand-in of fuse has no data; only restride's dense ops take it");
}

// A stand-in's handle is its trace, and its offset the number of its node.
class StandInDevice final : public Device {
 public:
  std::string name() const override { return "a stand-in of fuse"; }
  std::shared_ptr<void> allocate(int64_t /*bytes*/, void* /*stream*/) const override {
    fail_without_data();
  }
  void upload(const void* /*from*/, Address /*to*/, int64_t /*bytes*/,
              void* /*stream*/) const override {
    fail_without_data();
  }
  void download(Address /*from*/, void* /*to*/, int64_t /*bytes*/,
                void* /*stream*/) const override {
    fail_without_data();
  }
  std::span<const Kernel> kernels() const override { fail_without_data(); }
};

constinit std::atomic<StandInDevice*> stand_in_device = nullptr;

PlanKey key_of(const Chain& chain, std::span<const TensorSpec> inputs, const PlanOptions& options) {
  PlanKey key;
  key.add(0, inputs.size(), options.out.has_value(), options.outs.size());
  key.add(chain);
  for (const TensorSpec& spec : inputs) key.add(spec);
  if (options.out) key.add(*options.out);
  for (const TensorSpec& spec : options.outs) key.add(spec);
  key.add(options.convert);
  key.add_list(options.kernel);
  return key;
}

void convert_results(Chain& chain, const Convert& convert) {
  std::vector<Value> converted;
  for (const int id : chain.results()) converted.push_back(Value(chain, id).convert(convert));
  chain.set_results(converted);
}

template <class GivenChain>
Plan find_or_plan(GivenChain&& chain, std::vector<TensorSpec>& inputs, const PlanOptions& options) {
  const Dims shape = chain.nodes()[chain.result()].shape;
  const auto plan = [&] {
    Chain own = std::forward<GivenChain>(chain);
    if (options.convert) convert_results(own, *options.convert);
    return plan_chain("fuse", std::move(own), std::move(inputs), options, PastLimit::AddPass);
  };
  return in_call([&] { return text("fuse, with a result of {}", shape); },
                 [&] {
                   check_input_count(inputs.size());
                   return std::get<Plan>(find_or_prepare(key_of(chain, inputs, options), plan));
                 });
}

}  // namespace

bool is_stand_in(const Tensor& x) { return &x.device() == stand_in_device.load(); }

Trace::Trace(std::vector<TensorSpec> inputs) : inputs_(std::move(inputs)), chain_(Chain()) {
  in_call([] { return std::string("fuse"); }, [&] { check_input_count(inputs_.size()); });
  for (const TensorSpec& x : inputs_) chain_->add_input(x.dtype(), x.shape());
}

std::shared_ptr<Trace> Trace::of(std::span<const Tensor> tensors) {
  const Tensor& x = *std::find_if(tensors.begin(), tensors.end(), is_stand_in);
  if (!x.owner() || x.owner().get() != x.address().handle) fail_without_data();
  return std::static_pointer_cast<Trace>(x.owner());
}

std::vector<Tensor> Trace::inputs() {
  std::vector<Tensor> stand_ins;
  stand_ins.reserve(inputs_.size());
  for (int id = 0; id < std::ssize(inputs_); ++id) {
    stand_ins.push_back(stand_in({chain_.value(), id}));
  }
  return stand_ins;
}

Tensor Trace::stand_in(Value value) {
  const Device& device = made_once(stand_in_device, std::make_unique<StandInDevice>);
  return {TensorSpec(value.dtype(), value.extents(), device), Address{this, value.id()},
          shared_from_this(), Access::ReadOnly};
}

Value Trace::value_of(const Tensor& x) {
  if (!is_stand_in(x)) fail("a tensor of {} does not come from an argument of fuse", x.shape());
  if (x.address().handle != this) fail("a stand-in comes from another fuse");
  if (!chain_) fail("a stand-in was kept after its fuse had ended");
  const int64_t id = x.address().offset;
  const bool is_known = id >= 0 && id < std::ssize(chain_->nodes());
  // A Tensor can be made by hand from another's address, as a view or with another dtype.
  if (!is_known || chain_->nodes()[id].dtype != x.dtype() ||
      chain_->nodes()[id].shape != Extents(x.shape()) || !x.spec().is_contiguous()) {
    fail_without_data();
  }
  return {*chain_, static_cast<int>(id)};
}

Plan Trace::plan(Tensors results, const PlanOptions& options) {
  std::vector<Value> values;
  in_call([] { return std::string("the result of fuse"); },
          [&] {
            check_input_count(results.items.size());
            for (const Tensor& result : results.items) values.push_back(value_of(result));
          });
  values[0].chain().set_results(values);
  return plan_fused(*std::exchange(chain_, std::nullopt), std::move(inputs_), options);
}

Plan plan_fused(Chain&& chain, std::vector<TensorSpec> inputs, const PlanOptions& options) {
  return find_or_plan(std::move(chain), inputs, options);
}

Plan plan_fused(const Chain& chain, std::vector<TensorSpec> inputs, const PlanOptions& options) {
  return find_or_plan(chain, inputs, options);
}

Plan plan::fuse(const std::vector<TensorSpec>& inputs,
                const std::function<Results(const std::vector<Tensor>&)>& function,
                const PlanOptions& options) {
  const auto trace = std::make_shared<Trace>(inputs);
  return trace->plan(function(trace->inputs()).items, options);
}

Plan plan::fuse(const TensorSpec& input, const std::function<Results(const Tensor&)>& function,
                const PlanOptions& options) {
  const auto of_first = [&](const std::vector<Tensor>& xs) { return function(xs[0]); };
  return fuse(std::vector{input}, of_first, options);
}

}  // namespace restride
