#include "call.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "base/thread_spare.hpp"
#include "options.hpp"
#include "plan.hpp"
#include "runtime/plan_state.hpp"

namespace restride::c {
namespace {

template <class T, int kNumbersPerItem>
std::span<const T> numbers_of(List<T, kNumbersPerItem> list, const Op& op, std::string_view name) {
  const bool is_for_axes = std::is_same_v<T, int64_t> && op.list_steps == nullptr;
  if (is_for_axes && list.count > kMaxRank) {
    fail("{} has {} items, which exceeds the limit of 32 axes", name, list.count);
  }
  const std::span<const T> items = to_span(list.numbers, list.count, name);
  return {items.data(), items.size() * kNumbersPerItem};
}

// A call, read as the op table takes it or as a key for the cache of plans.
class Reader {
 public:
  Reader(const Call& call, const restride_options* options)
      : call_(call), convert_(convert_in(options)) {}

  // The input, and then the tensors among the arguments.
  template <class Visit>
  void for_each_input(const Visit& visit) const {
    call_.input.for_each(visit);
    for_each_word([&](const Parameter& parameter, const Word& word) {
      const auto* operand = std::get_if<restride_operand>(&word);
      if (operand == nullptr || (operand->tensor == nullptr && !std::isnan(operand->number)))
        return;
      visit(required(operand->tensor, parameter.name), parameter.name);
    });
  }

  // Hands the arguments to `use`.
  template <class Use>
  auto with_arguments(const Use& use) const {
    std::array<Argument, kMaxParameters> arguments;
    size_t count = 0;
    int next_input = 1;
    for_each_word([&](const Parameter& parameter, const Word& word) {
      arguments[count++] = is_left_out(parameter, word) ? default_argument(parameter)
                                                        : argument_of(parameter, word, next_input);
    });
    return use(Arguments(arguments.data(), count));
  }

  // Reading the arguments would take longer, and allocate.
  void add_to(PlanKey& key) const {
    key.add(-1, reinterpret_cast<intptr_t>(&call_.op), call_.input.count.value_or(-1));
    call_.input.for_each([&](const DLTensor& x, std::string_view) { add_spec_to(key, x); });
    for_each_word([&](const Parameter& parameter, const Word& word) {
      if (is_left_out(parameter, word)) return key.add(-1);
      const std::string_view name = parameter.name;
      const Visitor cases{
          [&](int64_t number) { key.add(number); },
          [&](const char* text) { key.add_list(std::string_view(&required(text, name))); },
          [&](const void* element) { key.add_list(bytes_of(element)); },
          [&](restride_operand x) {
            key.add(x.tensor != nullptr, std::bit_cast<int64_t>(x.number));
            if (x.tensor != nullptr) add_spec_to(key, *x.tensor);
          },
          [&](AxisSizes sizes) {
            key.add(sizes.count);
            for (const restride_size& size : numbers_of(sizes, call_.op, name)) {
              key.add_list(name_of(size));
              key.add(size.size);
            }
          },
          [&](auto list) { key.add_list(numbers_of(list, call_.op, name)); }};
      key.add(word.index());
      std::visit(cases, word);
    });
  }

 private:
  template <class Visit>
  void for_each_word(const Visit& visit) const {
    const Parameter* parameter = call_.op.slots.data();
    for (const Word& word : call_.words) visit(*parameter++, word);
  }

  static bool is_left_out(const Parameter& parameter, const Word& word) {
    const Visitor is_null{[](int64_t) { return false; },
                          [](restride_operand) { return false; },
                          [](Colour) { return false; },
                          [](const char* text) { return text == nullptr; },
                          [](const void* element) { return element == nullptr; },
                          [](auto list) { return list.numbers == nullptr; }};
    return parameter.default_text && std::visit(is_null, word);
  }

  static std::string_view name_of(const restride_size& size) {
    return &required(size.name, "the name of a size");
  }

  std::span<const std::byte> bytes_of(const void* element) const {
    const DLDataType dtype = convert_ != nullptr ? convert_->dtype : call_.input.first->dtype;
    return {static_cast<const std::byte*>(element), static_cast<size_t>(to_dtype(dtype).size)};
  }

  Argument argument_of(const Parameter& parameter, const Word& word, int& next_input) const {
    const auto numbers = [&](auto list) { return numbers_of(list, call_.op, parameter.name); };
    const auto as_value = [](auto all) {
      return to_argument(Scalar(std::vector(all.begin(), all.end())));
    };
    const Visitor cases{
        [](int64_t number) { return to_argument(number); },
        [&](const char* text) { return to_argument(&required(text, parameter.name)); },
        [&](const void* element) { return as_value(bytes_of(element)); },
        [&](Colour colour) { return as_value(numbers(colour)); },
        [&](restride_operand x) -> Argument {
          return TensorArgument{x.tensor != nullptr ? next_input++ : -1,
                                x.tensor != nullptr ? 0 : x.number};
        },
        [&](Integers list) {
          return parameter.type == Type::Integer ? to_argument(*list.numbers)
                                                 : Shape(numbers(list));
        },
        [&](Pairs pairs) -> Argument {
          const std::span<const int64_t> all = numbers(pairs);
          MarginList margins;
          for (size_t i = 0; i < all.size(); i += 2) margins.push_back({all[i], all[i + 1]});
          return margins;
        },
        [&](AxisSizes sizes) -> Argument {
          NamedSizes named;
          for (const restride_size& size : numbers(sizes))
            named.push_back({name_of(size), size.size});
          return named;
        }};
    return std::visit(cases, word);
  }

  const Call& call_;
  const restride_convert* convert_;
};

// Calls `use` with the descriptions of the inputs, and the arguments.
template <class Use>
auto with_call(const Call& call, const restride_options* options, const Use& use) {
  const Reader reader(call, options);
  std::vector<TensorSpec> specs;
  reader.for_each_input(
      [&](const DLTensor& x, std::string_view name) { specs.push_back(to_spec(x, name)); });
  return reader.with_arguments([&](Arguments arguments) {
    return use(Inputs<TensorSpec>(specs, call.input.count.has_value()), arguments);
  });
}

void check_result_count(size_t results, int count) {
  if (std::cmp_not_equal(results, count))
    fail("there are {} results, but count is {}", results, count);
}

}  // namespace

restride_status run(const Call& call, const DLTensor* out, const restride_options* options,
                    restride_shape* dense_shape) {
  return guarded([&] {
    const Reader reader(call, options);
    const RunSettings settings(options);
    const ThreadSpare<PlanKey> key;
    key->clear();
    reader.add_to(*key);
    add_spec_to(*key, required(out, "out"));
    add_convert_to(*key, options);
    const PreparedCall prepared = find_or_prepare(*key, [&] {
      return with_call(call, options, [&](Inputs<TensorSpec> inputs, Arguments arguments) {
        return plan_op(call.op, inputs, arguments, plan_options({out, "out"}, options));
      });
    });
    const Plan::State& plan = Plan::State::of(std::get<Plan>(prepared));
    AddressList addresses(plan.inputs.size() + 1);
    reader.for_each_input([&](const DLTensor& x, std::string_view name) {
      addresses.push_back(address_of(x, plan.inputs[addresses.size()], name));
    });
    addresses.push_back(address_of(*out, plan.outputs[0], "out"));
    plan.run(addresses, settings.options());
    if (dense_shape != nullptr) store(plan.dense_shape, *dense_shape);
  });
}

restride_status make_plan(const Call& call, DlTensors outs, const restride_options* options,
                          restride_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    auto made = with_call(call, options, [&](Inputs<TensorSpec> inputs, Arguments arguments) {
      return std::make_unique<restride_plan>(call.op, inputs, arguments,
                                             plan_options(outs, options));
    });
    check_result_count(made->outputs().size(), outs.count.value_or(1));
    made->like = *call.input.first;
    *plan = made.release();
  });
}

restride_status make_views(const Call& call, restride_view* views, int count) {
  return guarded([&] {
    const Tensor x = to_tensor(required(call.input.first, "x"), "x");
    const DLTensor like = *call.input.first;  // It may lie in one of the views.
    if (count > 0) required(views, "view");
    Reader(call, nullptr).with_arguments([&](Arguments arguments) {
      if (call.op.list_steps == nullptr) {
        return describe(call_op(call.op, x, arguments, {.copy = false}), like, *views);
      }
      const std::vector<Tensor> parts = call_list_op(call.op, x, arguments);
      check_result_count(parts.size(), count);
      for (int i = 0; i < count; ++i) describe(parts[i], like, views[i]);
    });
  });
}

}  // namespace restride::c
