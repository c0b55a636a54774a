#include "checkpoint/line_steps.hpp"

#include <algorithm>

namespace restride::cli {
namespace {

// The places of the parameters of quantize and dequantize.
enum QuantizingParameter { kScale, kDtype, kBlock, kZeroPoint };

Chain dequantizing_steps(const TensorList& inputs, std::string_view dtype) {
  const Content& weight = *inputs[0]->content;
  Chain chain;
  std::vector<Value> values = {weight.add_as_input(chain)};
  Shape block = values[0].shape();
  for (const NamedTensor* companion : std::span(inputs).subspan(1)) {
    const Content& numbers = *companion->content;
    Value& value = values.emplace_back(numbers.add_as_input(chain));
    if (numbers.is_one_number()) continue;
    if (std::count(companion->block.begin(), companion->block.end(), kUnknownSize) > 0) {
      fail("neither --block nor a config.json gives a block that makes {} numbers of a {} weight",
           Dims(numbers.shape), Dims(weight.shape));
    }
    Shape counts = value.shape();
    while (counts.size() < weight.rank()) counts.push_back(1);
    value = value.reshape(counts);
    for (int axis = 0; axis < weight.rank(); ++axis)
      block[axis] = std::min(companion->block[axis], weight.shape[axis]);
  }
  const std::array<Argument, 4> arguments{TensorArgument{.input = 1}, dtype, block,
                                          TensorArgument{.input = values.size() > 2 ? 2 : -1}};
  // An empty weight has no blocks.
  chain.set_result(weight.bytes == 0
                       ? values[0].convert({parse_dtype(dtype)})
                       : add_call(find_op("dequantize"), {values, false}, arguments, {}));
  return chain;
}

Chain steps_of_given_scales(const Operation& operation, const Content& nothing) {
  Chain chain;
  std::vector<Value> inputs = {nothing.add_as_input(chain)};
  for (const FileArray& operand : operation.operands()) {
    inputs.push_back(chain.add_input(operand.tensor.spec.dtype(), operand.tensor.spec.shape()));
  }
  const std::vector<Argument> arguments = operation.arguments();
  std::vector<Value> results;
  for (const int which : {kScale, kZeroPoint}) {
    const auto* given = std::get_if<TensorArgument>(&arguments[which]);
    if (given == nullptr || (which == kZeroPoint && given->input < 0 && given->number == 0))
      continue;
    const Value numbers =
        given->input >= 0 ? inputs[given->input]
                          : inputs[0].pad({{1, 0}}, PadMode::Constant, given->number).reshape({});
    results.push_back(numbers.convert({float32}));
  }
  chain.set_results(results);
  return chain;
}

}  // namespace

LineSteps::Key LineSteps::key_of(const TensorList& tensors, int64_t what) {
  Key key = {what};
  for (const NamedTensor* tensor : tensors) {
    const Content& content = *tensor->content;
    const DType dtype = io::parse_safetensors_dtype(content.dtype);
    key.insert(key.end(),
               {static_cast<int>(dtype.kind), dtype.size, tensor->role == Role::ZeroPoint,
                content.rank(), std::ssize(tensor->block)});
    key.insert(key.end(), content.shape.begin(), content.shape.end());
    key.insert(key.end(), tensor->block.begin(), tensor->block.end());
  }
  return key;
}

const Chain& LineSteps::steps_for(const TensorList& inputs, bool converts) {
  const Chain*& steps = steps_[key_of(inputs, converts ? 1 : 0)];
  if (steps != nullptr) return *steps;
  Chain chain;
  std::vector<Value> values;
  for (const NamedTensor* input : inputs) values.push_back(input->content->add_as_input(chain));
  line_.add_steps({values, line_.operation.op().takes == Takes::List}, converts);
  return *(steps = &contents_.keep(std::move(chain)));
}

ContentList LineSteps::apply(const Chain& steps, const TensorList& inputs) {
  ContentList contents;
  for (const NamedTensor* input : inputs) contents.push_back(input->content);
  return contents_.add_move(steps, line_, contents);
}

std::vector<std::pair<const Content*, Block>> LineSteps::follow(const Chain& steps,
                                                                const ContentList& weights,
                                                                const TensorList& companions) {
  auto& [chain, found] = scale_steps_[key_of(companions, reinterpret_cast<intptr_t>(&steps))];
  if (chain == nullptr) {
    found = cli::follow(steps, companions);
    chain = &contents_.keep(std::move(found.chain));
  }
  for (size_t i = 1; found.needs_equal_inputs && i < companions.size(); ++i) {
    if (are_equal(*companions[0]->content, *companions[i]->content)) continue;
    fail("{} and {} differ, but would become one; dequantize the weights first",
         quote(companions[0]->name), quote(companions[i]->name));
  }
  std::vector<std::pair<const Content*, Block>> results;
  for (const Content* content : apply(*chain, companions)) {
    const Content& weight = *weights[results.size()];
    const Block& block = found.blocks[results.size()];
    // A block that is larger than a short axis still says where that may be joined.
    const std::optional<Block> read = quantization_.block_of(weight, *content);
    results.emplace_back(content, read && are_equivalent(*read, block, weight) ? *read : block);
  }
  return results;
}

const Content* LineSteps::dequantized(const NamedTensor& weight) {
  TensorList inputs = {&weight};
  std::copy_if(weight.companions.begin(), weight.companions.end(), std::back_inserter(inputs),
               [](const NamedTensor* companion) { return companion->role != Role::Activation; });
  const Chain*& steps = steps_[key_of(inputs, 1)];
  if (steps == nullptr)
    steps = &contents_.keep(dequantizing_steps(inputs, line_.operation.word_of("dtype")));
  return apply(*steps, inputs)[0];
}

ContentList LineSteps::given_scales() {
  const Chain*& steps = steps_[{}];
  if (steps == nullptr)
    steps = &contents_.keep(steps_of_given_scales(line_.operation, *Contents::nothing()));
  return contents_.add_move(*steps, line_, {Contents::nothing()});
}

}  // namespace restride::cli
