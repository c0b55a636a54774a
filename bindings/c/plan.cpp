#include "plan.hpp"

#include "base/once.hpp"
#include "ops/fuse.hpp"
#include "options.hpp"
#include "runtime/plan_state.hpp"

using namespace restride;
using namespace restride::c;

restride_plan::restride_plan(const Op& op, Inputs<TensorSpec> inputs, Arguments arguments,
                             const PlanOptions& options)
    : op_(&op), inputs_(inputs.items.begin(), inputs.items.end()) {
  if (options.convert) converts = {*options.convert};
  if (op.takes != Takes::Indices) chain_ = chain_of_call(op, inputs, arguments, options.convert);
  if (!can_wait(options)) keep(plan_op(op, inputs, arguments, options));
}

restride_plan::restride_plan(std::span<restride_plan* const> firsts, const restride_plan& last,
                             PlanOptions options)
    : converts(last.converts), chain_(Chain()) {
  last.check_join(firsts);
  like = (firsts[0] != nullptr ? *firsts[0] : last).like;
  const auto add_input = [&](const TensorSpec& x) {
    inputs_.push_back(x);
    return chain_->add_input(x.dtype(), x.shape());
  };
  std::vector<Value> middle;
  for (const restride_plan* first : firsts) {
    if (first == nullptr) {
      middle.push_back(add_input(last.inputs_[middle.size()]));
      continue;
    }
    std::vector<Value> values;
    for (const TensorSpec& x : first->inputs_) values.push_back(add_input(x));
    middle.push_back(chain_->append(first->chain_to_join(), values));
    converts.insert(converts.end(), first->converts.begin(), first->converts.end());
  }
  const Value result = chain_->append(last.chain_to_join(), middle);
  const std::optional<Convert> convert = std::exchange(options.convert, std::nullopt);
  if (convert) converts.push_back(*convert);
  chain_->set_result(convert ? result.convert(*convert) : result);
  if (!can_wait(options)) keep(plan_fused(*chain_, inputs_, options));
}

restride_plan::restride_plan(const restride_plan& other, const Plan& tuned)
    : like(other.like),
      converts(other.converts),
      op_(other.op_),
      chain_(other.chain_),
      inputs_(other.inputs_) {
  keep(tuned);
}

restride_plan::~restride_plan() {
  delete plan_;
  delete explanation_;
}

bool restride_plan::can_wait(const PlanOptions& options) {
  if (!chain_ || options.out || !options.outs.empty()) return false;
  outputs_ = in_call([&] { return std::string(op_ != nullptr ? op_->name : "its result"); },
                     [&] { return fresh_outputs(*chain_, inputs_); });
  return &outputs_[0].device() == &host();
}

void restride_plan::keep(const Plan& plan) {
  outputs_ = plan.outputs();
  plan_ = new Plan(plan);
}

const Plan& restride_plan::planned() const {
  return made_once(plan_, [&] {
    return std::make_unique<Plan>(
        op_ == nullptr ? plan_fused(chain_.value(), inputs_, {})
                       : plan_chain(op_->name, chain_.value(), inputs_, {}, PastLimit::Refuse));
  });
}

const std::string& restride_plan::explanation() const {
  return made_once(explanation_,
                   [&] { return std::make_unique<std::string>(planned().explain()); });
}

const Chain& restride_plan::chain_to_join() const {
  if (!chain_) fail("{} rewrites indices, and is no dense op", op_->name);
  if (outputs_.size() > 1) fail("a plan with several results cannot be joined");
  return *chain_;
}

void restride_plan::check_join(std::span<restride_plan* const> firsts) const {
  chain_to_join();
  if (firsts.size() != inputs_.size()) {
    fail("the last plan has {} inputs, not {}", inputs_.size(), firsts.size());
  }
  size_t input_count = 0;
  for (size_t i = 0; i < firsts.size(); ++i) {
    check_input_count(input_count += firsts[i] == nullptr ? 1 : firsts[i]->inputs_.size());
    if (firsts[i] == nullptr) continue;
    firsts[i]->chain_to_join();
    const TensorSpec& made = firsts[i]->outputs_[0];
    const TensorSpec& wanted = inputs_[i];
    if (made.dtype() != wanted.dtype() || made.shape() != wanted.shape() ||
        &made.device() != &wanted.device()) {
      fail("plan {} makes {}, but the last plan takes {}", i, detail::describe(made),
           detail::describe(wanted));
    }
  }
}

restride_status restride_plan_join(restride_plan* const* firsts, int count,
                                   const restride_plan* last, const DLTensor* out,
                                   const restride_options* options, restride_plan** plan) {
  // `plan` may point into `firsts`, so it is written last.
  std::unique_ptr<restride_plan> made;
  const restride_status status = guarded([&] {
    required(plan, "plan");
    const auto join = [&] {
      return std::make_unique<restride_plan>(to_span(firsts, count, "firsts"),
                                             required(last, "last"),
                                             plan_options({out, "out"}, options));
    };
    made = in_call([] { return std::string("join"); }, join);
  });
  if (plan != nullptr) *plan = made.release();
  return status;
}

restride_status restride_plan_output(const restride_plan* plan, restride_view* output) {
  return restride_plan_output_at(plan, 0, output);
}

restride_status restride_plan_output_at(const restride_plan* plan, int index,
                                        restride_view* output) {
  return guarded([&] {
    const std::vector<TensorSpec>& outputs = required(plan, "plan").outputs();
    if (index < 0 || index >= std::ssize(outputs)) {
      fail("the plan has {} outputs, and so no output {}", outputs.size(), index);
    }
    describe(outputs[index], plan->like, required(output, "output"));
  });
}

restride_status restride_plan_dense_shape(const restride_plan* plan, restride_shape* dense_shape) {
  return guarded([&] {
    const bool is_sparse = required(plan, "plan").is_sparse();
    store(is_sparse ? plan->planned().dense_shape() : plan->outputs()[0].shape(),
          required(dense_shape, "dense_shape"));
  });
}

restride_status restride_plan_explain(const restride_plan* plan, const char** text) {
  return guarded([&] { required(text, "text") = required(plan, "plan").explanation().c_str(); });
}

// One struct of options may serve both planning and running. Any other conversion would be ignored.
static const Plan& plan_to_run(const restride_plan* plan, const restride_options* options) {
  const restride_convert* convert = convert_in(options);
  const std::vector<Convert>& planned = required(plan, "plan").converts;
  if (convert != nullptr && !is_among(*convert, planned)) {
    fail("options->convert is not the one that the plan was made with, and a run cannot change it");
  }
  return plan->planned();
}

// False if one of them is not as planned.
static bool add_addresses(DlTensors tensors, std::span<const TensorSpec> specs, AddressList& all) {
  if (tensors.count.value_or(1) != std::ssize(specs)) return false;
  const size_t end = all.size() + specs.size();
  const TensorSpec* spec = specs.data();
  tensors.for_each([&](const DLTensor& x, std::string_view name) {
    if (is_as_planned(x, *spec)) all.push_back(address_of(x, *spec, name));
    ++spec;
  });
  return all.size() == end;
}

static restride_status run_plan(const restride_plan* plan, DlTensors xs, DlTensors outs,
                                const restride_options* options) {
  return guarded([&] {
    const Plan::State& state = Plan::State::of(plan_to_run(plan, options));
    const RunSettings settings(options);
    AddressList all(state.inputs.size() + state.outputs.size());
    if (add_addresses(xs, state.inputs, all) && add_addresses(outs, state.outputs, all)) {
      return state.run(all, settings.options());
    }
    state.run(xs.as(to_tensor), outs.as(to_tensor), settings.options());  // It names the cause.
  });
}

restride_status restride_plan_run(const restride_plan* plan, const DLTensor* x, const DLTensor* out,
                                  const restride_options* options) {
  return run_plan(plan, x, {out, "out"}, options);
}

restride_status restride_plan_run_list(const restride_plan* plan, const DLTensor* xs, int count,
                                       const DLTensor* out, const restride_options* options) {
  return run_plan(plan, {xs, count}, {out, "out"}, options);
}

restride_status restride_plan_run_parts(const restride_plan* plan, const DLTensor* x,
                                        const DLTensor* outs, int count,
                                        const restride_options* options) {
  return run_plan(plan, x, {outs, count, "outs"}, options);
}

restride_status restride_plan_tune(const restride_plan* plan, const DLTensor* xs, int count,
                                   const DLTensor* outs, int out_count,
                                   const restride_options* options, restride_plan** tuned) {
  if (tuned != nullptr) *tuned = nullptr;
  return guarded([&] {
    required(tuned, "tuned");
    const std::vector inputs = DlTensors(xs, count).as(to_tensor);
    const std::vector outputs = DlTensors(outs, out_count, "outs").as(to_tensor);
    const Plan fastest =
        plan_to_run(plan, options).tune(inputs, outputs, RunSettings(options).options());
    *tuned = new restride_plan(*plan, fastest);
  });
}

void restride_plan_destroy(restride_plan* plan) { delete plan; }
