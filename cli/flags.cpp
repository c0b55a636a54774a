#include "flags.hpp"

#include "base/numbers.hpp"
#include "console.hpp"
#include "geometry/shape.hpp"
#include "spelling.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

constexpr const char* kCheckpoints = "In a checkpoint";

void add_parameter_flags(CLI::App& app, const Op& op, Operation& operation) {
  for (const Parameter& parameter : own_parameters(op)) {
    std::string names = flag_of(parameter);
    if (names.empty()) continue;
    if (op.name == "expand_dims") names += ",--axis";  // Its name in Python, as in NumPy.
    const std::string_view usual = parameter.default_text.value_or("");
    const std::string help =
        text("{}{}", parameter.help, usual.empty() ? "" : text(" (default: {})", usual));
    const auto give = [&operation, &parameter](Word v) { operation.give(parameter, v); };
    may_repeat(add(app, names, value_name(parameter), help, give))
        ->required(operation.needs(parameter));
  }
}

void add_conversion_flags(CLI::App& app, const Op& op, std::optional<Convert>& convert) {
  const auto made = [&convert]() -> Convert& {
    return convert ? *convert : convert.emplace(Convert{});
  };
  const auto add_here = [&](Word names, Word value_name, Word help,
                            std::function<void(Word)> take) {
    return add(app, names, value_name, help, std::move(take))->group("Converting in the same pass");
  };
  CLI::Option* dtype = add_here("--dtype", "NAME", "Convert to one of " + result_type_names(),
                                [made](Word v) { made().dtype = parse_any_dtype(v); });
  add_here("--scale", "X,...", "Multiply by a number or a fraction, or by one per index of an axis",
           [made](Word v) { made().double_scale = parse_reals(v); })
      ->needs(dtype);
  add_here("--bias", "X,...", "Then add this, in the same way", [made](Word v) {
    made().double_bias = parse_reals(v);
  })->needs(dtype);
  add_here("--scale-axis", "N",
           op.takes == Takes::List ? "That axis, in the result" : "That axis, in the input",
           [made](Word v) { made().axis = parse_whole(v); })
      ->needs(dtype);
}

void add_choice_flags(CLI::App& app, TensorChoice& choice) {
  may_repeat(add(app, "--tensor", "GLOB", "Take only these tensors; may be repeated",
                 [&choice](Word v) { choice.globs.push_back(v); }))
      ->group(kCheckpoints);
  may_repeat(add(app, "--except", "GLOB", "Leave these as they are; may be repeated",
                 [&choice](Word v) { choice.excepted.push_back(v); }))
      ->group(kCheckpoints);
  may_repeat(add(app, "--rank", "N,...", "Take only those with so many axes", [&choice](Word v) {
    if (v.empty()) fail("a number is needed");
    for (Word rank : split_at_commas(v)) choice.ranks.push_back(parse_whole(rank));
  }))->group(kCheckpoints);
  app.add_flag_callback(
         "--floats", [&choice] { choice.only_floats = true; }, "Take only floats, of any width")
      ->group(kCheckpoints);
}

void add_name_flags(CLI::App& app, const Op& op, Transform& transform) {
  const bool joins = op.takes == Takes::List;
  const bool cuts = op.list_steps != nullptr;
  const auto add_names = [&](Word flag, bool are_many, Word help, std::vector<NamePattern>& names) {
    CLI::Option* option = add(app, flag, "NAME", help, [&names](Word v) { names.emplace_back(v); });
    if (are_many) takes_the_rest(may_repeat(option));
    return option->group(kCheckpoints)->required(&op == &kRename);
  };
  CLI::Option* from = add_names("--from", joins,
                                joins ? "The parts, or one name with a field that counts them"
                                      : "A name, where {x} matches no dot and {x...} anything",
                                transform.from);
  CLI::Option* into = add_names("--into", cuts,
                                cuts ? "The parts, or one name with a field that counts them"
                                     : "The new name, with the same fields",
                                transform.into);
  from->needs(into);
  into->needs(from);
}

// A field of one side that the other lacks can only count.
void check_fields(const Transform& transform) {
  const Op& op = transform.operation.op();
  const NamePattern& into = transform.into[0];
  if (op.list_steps != nullptr)
    return void(counter_of(transform.into, transform.from[0].field_names()));
  for (const NamePattern& from : transform.from) {
    for (const std::string_view field : into.field_names()) {
      if (!from.field_names().contains(field))
        fail("{} has no field {{{}}}", quote(from.text()), field);
    }
  }
  if (op.takes == Takes::List) counter_of(transform.from, into.field_names());
}

}  // namespace

CLI::Option* add(CLI::App& app, Word names, Word value_name, Word help,
                 std::function<void(Word)> take) {
  const auto take_all = [names, take = std::move(take)](const CLI::results_t& values) {
    for (Word value : values) as_usage(names.substr(0, names.find(',')), [&] { take(value); });
    return true;
  };
  return app.add_option(names, take_all, help)->type_name(value_name);
}

CLI::Option* may_repeat(CLI::Option* option) {
  return option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}
CLI::Option* takes_the_rest(CLI::Option* option) {
  return option->expected(1, -1)->allow_extra_args();
}

void add_pattern_words(CLI::App& app, const Op& op, std::vector<std::string>& words) {
  const auto keep = [&words](Word v) { words.push_back(v); };
  for (const Parameter& p : own_parameters(op)) {
    const std::string help(p.help);
    if (p.type == Type::Pattern) add(app, "PATTERN", value_name(p), help, keep);
    if (p.type == Type::AxisSizes) takes_the_rest(add(app, "SIZES", value_name(p), help, keep));
  }
}

void add_transform_flags(CLI::App& app, const Op& op, Transform& transform) {
  add_parameter_flags(app, op, transform.operation);
  if (op.takes == Takes::Indices) return;
  if (transform.goes_by_name()) add_name_flags(app, op, transform);
  add_choice_flags(app, transform.choice);
  app.add_flag_callback(
         "--optional", [&transform] { transform.is_optional = true; },
         "Do nothing if no tensor matches")
      ->group(kCheckpoints);
  if (&op == &kRename || &op == &kDrop) return;
  if (app.get_option_no_throw("--block") == nullptr) {
    add(app, "--block", "N,...", "The block of quantised weights, if no config.json gives it",
        [&transform](Word v) { transform.weight_block = parse_wholes(v); })
        ->group(kCheckpoints);
  }
  may_repeat(
      add(app, "--flip", "N,...", "First reverse these axes of the input", [&transform](Word v) {
        for (const int64_t axis : parse_dims(v)) transform.flipped_axes.push_back(axis);
      }));
  if (!converts_by_itself(op)) add_conversion_flags(app, op, transform.convert);
}

void finish_transform(Transform& transform, std::span<const std::string> words) {
  Operation& operation = transform.operation;
  finish_operation(operation, words);
  if (!transform.from.empty()) as_usage("--from and --into", [&] { check_fields(transform); });
  if (&operation.op() == &kDrop && transform.choice.first_flag().empty()) {
    throw UsageError("drop needs --tensor, or another choice of tensors");
  }
  if (operation.needs_own_scales() &&
      (!operation.word_of("zero_point").empty() || !transform.flipped_axes.empty())) {
    throw UsageError("--zero-point and --flip need --scale");
  }
  if (converts_by_itself(operation.op()))
    transform.weight_block = parse_wholes(operation.word_of("block"));
  if (!transform.weight_block.empty())
    as_usage("--block", [&] { block_volume(transform.weight_block); });
}

}  // namespace restride::cli
