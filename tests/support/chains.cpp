#include "support/chains.hpp"

#include <algorithm>

#include "restride/ops.hpp"
#include "support/cases.hpp"
#include "support/scalar_convert.hpp"

namespace restride::test {
namespace {

constexpr int kMostLinks = 6;
constexpr int kMostAxes = 7;

// The ops that cut boxes or join them are where composing goes wrong, so they come most often.
std::string_view random_link_op(Random& random) {
  const std::vector<std::string_view> all = dense_op_names();
  if (random.one_in(2)) return all[random.bits() % all.size()];
  return random.pick<std::string_view>(
      {"pad", "pad", "roll", "slice", "windows", "concatenate", "stack", "rearrange", "reshape"});
}

bool is_convertible(DType dtype) {
  return std::count(oracle::kSources.begin(), oracle::kSources.end(), dtype) > 0;
}

bool is_result(DType dtype) {
  return std::count(oracle::kResults.begin(), oracle::kResults.end(), dtype) > 0;
}

class ChainBuilder {
 public:
  ChainBuilder(Random& random, int64_t most_elements, bool converts)
      : random_(random), most_elements_(most_elements), converts_(converts) {}

  ChainCase build(DType dtype) {
    links_left_ = random_.between(1, kMostLinks);
    Operand last = add_input(dtype, first_shape());
    while (links_left_ > 0) {
      if (try_to_extend(last)) last = chain_.result();
    }
    return chain_;
  }

 private:
  Dims first_shape() {
    Dims shape = random_shape(random_, random_.pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4}));
    while (!shape.empty() && product(shape) > 0 && product(shape) < most_elements_ / 100) {
      int64_t& size = shape[random_.between(0, shape.size() - 1)];
      size = size * random_.between(2, 4) + random_.pick({0, 0, 0, 1});
    }
    return shape;
  }

  bool try_to_extend(Operand last) {
    const DType from = chain_.dtype_of(last);
    const Dims shape = chain_.shape_of(last);
    const bool converts = converts_ && is_convertible(from) && random_.one_in(3);
    const DType to = converts ? random_result_dtype(random_) : from;
    const std::optional<DenseCall> call = random_call(random_, random_link_op(random_), to, shape);
    if (!call || (converts && !call->call.plan) || !is_small(call->definition.shape)) return false;
    --links_left_;
    Link link{*call, {}};
    if (converts) link.convert = random_convert(random_, to, call->converted_shape());
    const auto place = std::find(call->shapes.rbegin(), call->shapes.rend(), shape);
    for (const Dims& wanted : call->shapes) {
      link.operands.push_back(&wanted == &*place ? last : other_part(from, wanted));
    }
    chain_.links.push_back(link);
    return true;
  }

  // An empty shape counts as if its zeros were ones, since a pad can fill it.
  bool is_small(Dims shape) const {
    for (int64_t& size : shape) size = std::max<int64_t>(size, 1);
    return shape.size() <= kMostAxes && product(shape) <= most_elements_;
  }

  // Another part of a list. Now and then it has a link of its own, which keeps its shape.
  Operand other_part(DType dtype, const Dims& shape) {
    if (links_left_ == 0 || !random_.one_in(3)) return old_or_new(dtype, shape);
    const DType from = random_convertible_dtype(random_);
    if (converts_ && is_result(dtype) && random_.one_in(2)) {
      const Operand x = old_or_new(from, shape);
      return add_link({copy_call(shape), {x}, random_convert(random_, dtype, shape)});
    }
    const auto op = random_.pick<std::string_view>({"flip", "roll", "channel_shuffle"});
    const Operand x = old_or_new(dtype, shape);
    const std::optional<DenseCall> call = random_call(random_, op, dtype, shape);
    return call ? add_link({*call, {x}}) : x;
  }

  // A value that the chain already has, and so uses twice, or else a new input.
  Operand old_or_new(DType dtype, const Dims& shape) {
    std::vector<Operand> fitting;
    for (const bool is_input : {true, false}) {
      const size_t count = is_input ? chain_.inputs.size() : chain_.links.size();
      for (Operand x{is_input, 0}; static_cast<size_t>(x.index) < count; ++x.index) {
        if (chain_.dtype_of(x) == dtype && chain_.shape_of(x) == shape) fitting.push_back(x);
      }
    }
    if (fitting.empty() || !random_.one_in(3)) return add_input(dtype, shape);
    return fitting[random_.bits() % fitting.size()];
  }

  Operand add_input(DType dtype, const Dims& shape) {
    chain_.inputs.push_back({dtype, contiguous(shape, dtype.size)});
    return {true, static_cast<int>(chain_.inputs.size()) - 1};
  }

  Operand add_link(Link link) {
    --links_left_;
    chain_.links.push_back(std::move(link));
    return chain_.result();
  }

  Random& random_;
  int64_t most_elements_;
  bool converts_;
  int64_t links_left_ = 0;
  ChainCase chain_;
};

std::string describe_link(const Link& link, size_t index) {
  std::string text = "\n  y" + std::to_string(index) + " = " + describe(link.call.call) + " of";
  for (const auto [is_input, number] : link.operands) {
    text.append(is_input ? " x" : " y").append(std::to_string(number));
  }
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
  });
  return last.call.call.plan ? result : copy(result, options);
}

Plan fuse_links(const ChainCase& chain, const std::vector<TensorSpec>& specs, PlanOptions options) {
  // A single op has a twin of its own, unless it reads an input twice.
  const Link& first = chain.links[0];
  const auto is_in_place = [next = 0](Operand x) mutable { return x.index == next++; };
  if (chain.links.size() == 1 && first.call.call.plan && first.operands.size() == specs.size() &&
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

ChainCase scattered_chain(Random& random, int64_t most_elements) {
  const bool converts = random.one_in(2);
  const DType dtype = converts ? random_convertible_dtype(random) : random_dtype(random);
  return scattered(random, chain_case(random, dtype, most_elements, converts));
}

}  // namespace

DType ChainCase::dtype_of(Operand operand) const {
  if (operand.is_input) return inputs[operand.index].dtype;
  const Link& link = links[operand.index];
  return link.convert ? link.convert->dtype : dtype_of(link.operands[0]);
}

const Dims& ChainCase::shape_of(Operand operand) const {
  return operand.is_input ? inputs[operand.index].placement.shape
                          : links[operand.index].call.definition.shape;
}

bool ChainCase::converts() const {
  return std::any_of(links.begin(), links.end(), [](const Link& link) { return link.convert; });
}

oracle::Array ChainCase::answer(const std::vector<oracle::Array>& xs) const {
  return evaluate(xs, [](const Link& link, const std::vector<oracle::Array>& operands) {
    return oracle::apply(link.call, operands, link.convert);
  });
}

Call ChainCase::as_call() const {
  std::string text = "the chain";
  for (size_t i = 0; i < links.size(); ++i) text += describe_link(links[i], i);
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
  return chain;
}

ChainCase chain_case(Random& random, DType dtype, int64_t most_elements, bool converts) {
  return ChainBuilder(random, most_elements, converts).build(dtype);
}

ChainCase scattered(Random& random, ChainCase plain) {
  for (auto& [dtype, placement] : plain.inputs) {
    placement = random_placement(random, placement.shape, dtype.size, Role::Input);
  }
  if (!random.one_in(5)) {
    const int64_t size = plain.dtype_of(plain.result()).size;
    plain.output = random_placement(random, plain.shape_of(plain.result()), size, Role::Output);
  }
  return plain;
}

ChainCase any_chain(Random& random) { return scattered_chain(random, 3000); }

ChainCase any_large_chain(Random& random) { return scattered_chain(random, 200000); }

ChainCase any_chain_without_conversion(Random& random) {
  const DType dtype = random_dtype(random);
  return scattered(random, chain_case(random, dtype, 3000, false));
}

}  // namespace restride::test
