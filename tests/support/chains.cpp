#include "support/chains.hpp"

#include <algorithm>

#include "restride/ops.hpp"
#include "support/cases.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

constexpr int kMaxLinks = 6;
constexpr int kMaxAxes = 7;

// The ops that cut boxes or join them are where composing goes wrong, so they come most often.
std::string_view random_link_op(Random& random) {
  const std::vector<std::string_view> all = dense_op_names();
  if (random.one_in(2)) return all[random.bits() % all.size()];
  return random.pick<std::string_view>({"pad", "pad", "roll", "slice", "windows", "concatenate",
                                        "stack", "rearrange", "reshape", "take"});
}

bool is_convertible(DType dtype) {
  return std::count(oracle::kSources.begin(), oracle::kSources.end(), dtype) > 0;
}

bool is_result(DType dtype) {
  return std::count(oracle::kResults.begin(), oracle::kResults.end(), dtype) > 0;
}

class ChainBuilder {
 public:
  ChainBuilder(Random& random, int64_t max_elements, bool converts)
      : random_(random), max_elements_(max_elements), converts_(converts) {}

  // Half of the links are of the `favourite` op, if there is one.
  ChainCase build(DType dtype, std::string_view favourite = {}) {
    links_left_ = random_.between(1, favourite.empty() ? kMaxLinks : 3);
    Operand last = add_input(dtype, first_shape());
    while (links_left_ > 0) {
      const bool is_favoured = !favourite.empty() && random_.one_in(2);
      if (try_to_extend(last, is_favoured ? favourite : random_link_op(random_))) {
        last = chain_.result();
      }
    }
    if (random_.one_in(10)) chain_.others.push_back({data_[random_.bits() % data_.size()]});
    return chain_;
  }

 private:
  Dims first_shape() {
    Dims shape = random_shape(random_, random_.pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4}));
    while (!shape.empty() && product(shape) > 0 && product(shape) < max_elements_ / 100) {
      int64_t& size = shape[random_.between(0, shape.size() - 1)];
      size = size * random_.between(2, 4) + random_.pick({0, 0, 0, 1});
    }
    return shape;
  }

  bool try_to_extend(Operand last, std::string_view op) {
    if (computes(op) && !converts_) return false;
    const DType from = chain_.dtype_of(last);
    const Dims shape = chain_.shape_of(last);
    const bool converts = converts_ && is_convertible(from) && random_.one_in(3);
    const DType to = converts ? random_result_dtype(random_) : from;
    const std::optional<DenseCall> call = random_call(random_, op, to, shape);
    if (!call || (converts && !call->call.plan) || !is_small(call->definition.shape)) return false;
    --links_left_;
    Link link{*call, {}};
    if (converts) link.convert = random_convert(random_, to, call->converted_shape());
    const auto place = std::find(call->shapes.rbegin(), call->shapes.rend(), shape);
    for (const Dims& wanted : call->shapes) {
      link.operands.push_back(&wanted == &*place ? last : other_part(from, wanted));
    }
    for (const oracle::Array& operand : call->operands) {
      link.operands.push_back(add_operand(operand, op == "take"));
    }
    for (const DenseCall& part : call->parts) {
      if (part.part == call->part || random_.one_in(4)) continue;
      chain_.others.push_back({add_data({part, {last}})});
    }
    add_data(std::move(link));
    return true;
  }

  // Now and then it is moved on its way.
  Operand add_operand(const oracle::Array& elements, bool is_indices) {
    const bool stays_on_host = is_indices && random_.one_in(3);
    chain_.inputs.push_back({elements.dtype, elements.placement(), elements, stays_on_host});
    const Operand x{true, static_cast<int>(chain_.inputs.size()) - 1};
    const std::optional<DenseCall> move =
        random_.one_in(3) ? random_reordering(elements.dtype, elements.shape) : std::nullopt;
    if (move) chain_.links.push_back({*move, {x}});
    return move ? chain_.result() : x;
  }

  std::optional<DenseCall> random_reordering(DType dtype, const Dims& shape) {
    const auto op = random_.pick<std::string_view>({"flip", "roll", "channel_shuffle"});
    return random_call(random_, op, dtype, shape);
  }

  // An empty shape counts as if its zeros were ones, since a pad can fill it.
  bool is_small(Dims shape) const {
    for (int64_t& size : shape) size = std::max<int64_t>(size, 1);
    return shape.size() <= kMaxAxes && product(shape) <= max_elements_;
  }

  // Another part of a list. Now and then it has a link of its own, which keeps its shape.
  Operand other_part(DType dtype, const Dims& shape) {
    if (links_left_ == 0 || !random_.one_in(3)) return old_or_new(dtype, shape);
    const DType from = random_convertible_dtype(random_);
    if (converts_ && is_result(dtype) && random_.one_in(2)) {
      const Operand x = old_or_new(from, shape);
      return add_link({copy_call(shape), {x}, random_convert(random_, dtype, shape)});
    }
    const Operand x = old_or_new(dtype, shape);
    const std::optional<DenseCall> call = random_reordering(dtype, shape);
    return call ? add_link({*call, {x}}) : x;
  }

  // A value that the chain already has, and so uses twice, or else a new input.
  Operand old_or_new(DType dtype, const Dims& shape) {
    std::vector<Operand> fitting;
    for (const Operand x : data_) {
      if (chain_.dtype_of(x) == dtype && chain_.shape_of(x) == shape) fitting.push_back(x);
    }
    if (fitting.empty() || !random_.one_in(3)) return add_input(dtype, shape);
    return fitting[random_.bits() % fitting.size()];
  }

  Operand add_input(DType dtype, const Dims& shape) {
    chain_.inputs.push_back({dtype, contiguous(shape, dtype.size)});
    return data_.emplace_back(Operand{true, static_cast<int>(chain_.inputs.size()) - 1});
  }

  Operand add_data(Link link) {
    chain_.links.push_back(std::move(link));
    return data_.emplace_back(chain_.result());
  }

  Operand add_link(Link link) {
    --links_left_;
    return add_data(std::move(link));
  }

  Random& random_;
  int64_t max_elements_;
  bool converts_;
  int64_t links_left_ = 0;
  ChainCase chain_;
  std::vector<Operand> data_;  // The values that are no indices, scales or zero points.
};

std::string describe_operand(Operand x) {
  return (x.is_input ? " x" : " y") + std::to_string(x.index);
}

std::string describe_link(const Link& link, size_t index) {
  std::string text = "\n  y" + std::to_string(index) + " = " + describe(link.call.call) + " of";
  for (const Operand operand : link.operands) text += describe_operand(operand);
  if (link.call.part > 0) text += ", part " + std::to_string(link.call.part);
  if (link.convert) text += ", " + describe(*link.convert);
  return text + ", giving " + to_string(link.call.definition.shape);
}

Tensor call_links(const ChainCase& chain, const std::vector<Tensor>& xs, const Options& options) {
  const Link& last = chain.links.back();
  const Tensor result = chain.evaluate(xs, [&](const Link& link, const std::vector<Tensor>& ys) {
    Options own{.convert = link.convert, .executor = options.executor, .stream = options.stream};
    if (&link == &last) {
      own.out = options.out;
      own.copy = options.copy;
    }
    return link.call.call.op(ys, own);
  })[0];
  return last.call.call.plan ? result : copy(result, options);
}

Plan fuse_links(const ChainCase& chain, const std::vector<TensorSpec>& specs, PlanOptions options) {
  // A single op has a twin of its own, unless it reads an input twice.
  const Link& first = chain.links[0];
  const auto is_in_place = [next = 0](Operand x) mutable { return x.index == next++; };
  if (chain.links.size() == 1 && chain.others.empty() && first.call.call.plan &&
      first.operands.size() == specs.size() &&
      std::all_of(first.operands.begin(), first.operands.end(), is_in_place)) {
    options.convert = first.convert;
    return first.call.call.plan(specs, options);
  }
  const auto function = [&](const std::vector<Tensor>& xs) {
    return chain.evaluate(xs, [](const Link& link, const std::vector<Tensor>& ys) {
      return link.call.call.op(ys, {.convert = link.convert});
    });
  };
  return plan::fuse(specs, function, options);
}

ChainCase scattered_chain(Random& random, int64_t max_elements) {
  const bool converts = random.one_in(2);
  const DType dtype = converts ? random_convertible_dtype(random) : random_dtype(random);
  return scattered(random, chain_case(random, dtype, max_elements, converts));
}

}  // namespace

DType ChainCase::dtype_of(Operand operand) const {
  if (operand.is_input) return inputs[operand.index].dtype;
  const Link& link = links[operand.index];
  return link.call.computed_dtype.value_or(link.convert ? link.convert->dtype
                                                        : dtype_of(link.operands[0]));
}

const Dims& ChainCase::shape_of(Operand operand) const {
  return operand.is_input ? inputs[operand.index].placement.shape
                          : links[operand.index].call.definition.shape;
}

bool ChainCase::converts() const {
  return std::any_of(links.begin(), links.end(),
                     [](const Link& link) { return link.convert || link.call.compute; });
}

bool ChainCase::has_operands() const {
  return std::any_of(links.begin(), links.end(),
                     [](const Link& link) { return test::has_operands(link.call.call.name); });
}

std::vector<oracle::Array> ChainCase::answers(const std::vector<oracle::Array>& xs) const {
  return evaluate(xs, [](const Link& link, const std::vector<oracle::Array>& operands) {
    return oracle::apply(link.call, operands, link.convert);
  });
}

Call ChainCase::as_call() const {
  std::string text = "the chain";
  for (size_t i = 0; i < links.size(); ++i) text += describe_link(links[i], i);
  for (const OtherResult& other : others) text += "\n  and" + describe_operand(other.value);
  return {text,
          {},
          [this](const auto& xs, const Options& o) { return call_links(*this, xs, o); },
          [this](const auto& xs, const PlanOptions& o) { return fuse_links(*this, xs, o); }};
}

ChainCase one_link(const DenseCall& call, DType dtype, const std::optional<Convert>& convert) {
  ChainCase chain{{}, {{call, {}, convert}}};
  for (const Dims& shape : call.shapes) {
    chain.links[0].operands.push_back({true, static_cast<int>(chain.inputs.size())});
    chain.inputs.push_back({dtype, contiguous(shape, dtype.size)});
  }
  for (const oracle::Array& operand : call.operands) {
    chain.links[0].operands.push_back({true, static_cast<int>(chain.inputs.size())});
    chain.inputs.push_back({operand.dtype, operand.placement(), operand});
  }
  return chain;
}

ChainCase chain_case(Random& random, DType dtype, int64_t max_elements, bool converts) {
  return ChainBuilder(random, max_elements, converts).build(dtype);
}

ChainCase scattered(Random& random, ChainCase plain) {
  for (PlacedInput& x : plain.inputs) {
    const auto cuts_elements = [&](int64_t stride) { return stride % x.dtype.size != 0; };
    x.placement = random_placement(random, x.placement.shape, x.dtype.size, Role::Input);
    // Indices that overlap in part would be out of range.
    if (x.elements &&
        std::any_of(x.placement.strides.begin(), x.placement.strides.end(), cuts_elements)) {
      x.placement = random_placement(random, x.placement.shape, x.dtype.size, Role::Output);
    }
  }
  if (random.one_in(5)) return plain;
  const auto place = [&](Operand x) {
    return random_placement(random, plain.shape_of(x), plain.dtype_of(x).size, Role::Output);
  };
  plain.output = place(plain.result());
  for (OtherResult& other : plain.others) other.output = place(other.value);
  return plain;
}

ChainCase any_chain(Random& random) { return scattered_chain(random, 3000); }

ChainCase any_large_chain(Random& random) { return scattered_chain(random, 200000); }

ChainCase any_chain_without_conversion(Random& random) {
  const DType dtype = random_dtype(random);
  return scattered(random, chain_case(random, dtype, 3000, false));
}

ChainCase any_chain_with_operands(Random& random) {
  const auto op =
      random.pick<std::string_view>({"split", "take", "take", "quantize", "dequantize"});
  const auto is_of_op = [&](const Link& link) { return link.call.call.name == op; };
  while (true) {
    const ChainCase chain =
        ChainBuilder(random, 20000, true).build(random_convertible_dtype(random), op);
    if (std::any_of(chain.links.begin(), chain.links.end(), is_of_op))
      return scattered(random, chain);
  }
}

}  // namespace restride::test
