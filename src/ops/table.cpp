#include "ops/table.hpp"

#include <algorithm>
#include <charconv>

#include "base/check.hpp"

namespace restride {
namespace {

// A user's text, escaped and shortened, but without the quotes.
std::string unquoted(std::string_view user_text) {
  const std::string quoted = quote(user_text);
  return quoted.substr(1, quoted.rfind('\'') - 1);
}

// Joins the first items of a list, which may be absurdly long.
template <class List, class Show>
std::string joined(const List& items, const Show& show) {
  std::string shown;
  for (int i = 0; i < std::min(items.size(), kMaxRank); ++i) {
    shown.append(i > 0 ? ", " : "").append(show(items[i]));
  }
  return items.size() > kMaxRank ? shown + ", ..." : shown;
}

std::string describe_argument(const Argument& argument, Type type) {
  const auto number = [](Size size) { return std::to_string(size.value()); };
  const Visitor cases{
      [&](Size size) { return number(size); },
      [&](const Shape& sizes) {
        const bool is_bare = type == Type::OneOrMore && sizes.size() == 1;
        return is_bare ? number(sizes[0]) : text("[{}]", joined(sizes, number));
      },
      [&](std::string_view word) { return type == Type::Name ? unquoted(word) : quote(word); },
      [](const NamedSizes& sizes) {
        const auto show = [](const NamedSize& s) {
          return text("{}={}", unquoted(s.name), s.size);
        };
        return sizes.empty() ? "" : text(", {}", joined(sizes, show));
      },
      [](const MarginList& margins) {
        const auto show = [](const Margin& m) { return text("({}, {})", m.before, m.after); };
        return text("[{}]", joined(margins, show));
      },
      [&](const auto&) { return std::string(type == Type::AxisSizes ? "" : "none"); }};
  return std::visit(cases, argument);
}

auto families() {
  return std::array{depth_space_ops(), padding_ops(), reshaping_ops(),
                    joining_ops(),     view_ops(),    sparse_ops(),
                    splitting_ops(),   take_ops(),    quantizing_ops()};
}

}  // namespace

std::span<const Parameter> Op::parameters() const {
  return {slots.begin(), std::find_if(slots.begin(), slots.end(),
                                      [](const Parameter& p) { return p.name.empty(); })};
}

std::vector<const Op*> all_ops() {
  std::vector<const Op*> ops;
  for (const Ops family : families()) ops.insert(ops.end(), family.begin(), family.end());
  return ops;
}

const Op& find_op(std::string_view name) {
  for (const Ops family : families()) {
    for (const Op* op : family) {
      if (op->name == name) return *op;
    }
  }
  fail("there is no op named {}", quote(name));
}

Argument default_argument(const Parameter& parameter) {
  if (!parameter.default_text) fail("{} must be given", parameter.name);
  const std::string_view given = *parameter.default_text;
  if (given.empty()) return {};
  if (parameter.type == Type::Name) return given;
  int64_t number = 0;
  std::from_chars(given.data(), given.data() + given.size(), number);
  return parameter.type == Type::Integer ? Argument(Size(number)) : Argument(Shape{number});
}

void refuse_bare_block(const Parameter& parameter, int64_t size) {
  if (!parameter.if_bare.empty()) {
    throw Error(format_arguments(parameter.if_bare, fmt::make_format_args(size)));
  }
  fail(
      "a block of {0} does not say how many axes are spatial; write [{0}] for one, [{0}, {0}] for "
      "two",
      size);
}

std::string describe_call(const Op& op, std::string_view inputs, Arguments arguments) {
  std::array<std::string, kMaxParameters> shown;
  for (size_t i = 0; i < arguments.size(); ++i) {
    shown[i] = describe_argument(arguments[i], op.slots[i].type);
  }
  // A sparse op is about the tensor that its indices describe.
  const std::string_view subject = op.takes == Takes::Indices ? shown[0] : inputs;
  const auto format_all = [&](const auto&... values) {
    return format_arguments(op.call, fmt::make_format_args(values...));
  };
  return text("{} of {}{}", op.name, subject, std::apply(format_all, shown));
}

}  // namespace restride
