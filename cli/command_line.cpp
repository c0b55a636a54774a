// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <utility>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "console.hpp"
#include "help.hpp"
#include "io/command_lines.hpp"
#include "io/input_file.hpp"
#include "request.hpp"
#include "restride/version.hpp"
#include "spelling.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

using Command = Request::Command;
using Word = const std::string&;

// An option or a positional argument. `take` gets each of its values, and may throw an Error.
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

std::string examples_of(Word command) {
  std::string lines;
  for (const std::string_view line : help::kExamples) {
    if (line.substr(0, line.find(' ')) == command) lines += text("\n  restride {}", line);
  }
  return lines.empty() ? "" : "Examples:" + lines;
}

// An op's help. CLI11's own line of usage cannot show that the files come in two forms.
class OpHelp : public CLI::Formatter {
 public:
  explicit OpHelp(const Op& op) : op_(op) { column_width(32); }

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    std::string rest;
    for (const Parameter& parameter : own_parameters(op_)) {
      if (parameter.type == Type::Pattern) rest += " PATTERN";
      if (parameter.type == Type::AxisSizes) rest += " [SIZES...]";
    }
    const std::string one = text("{} IN OUT{} [OPTIONS]\n", name, rest);
    const std::string list = text("{} IN...{} --output OUT [OPTIONS]\n", name, rest);
    if (op_.takes == Takes::OneOrList) return "Usage: " + one + "       " + list;
    return "Usage: " + (op_.takes == Takes::List ? list : one);
  }

 private:
  const Op& op_;
};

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
        ->required(!parameter.default_text);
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
  constexpr const char* kGroup = "Choosing among a checkpoint's tensors";
  may_repeat(add(app, "--tensor", "GLOB", "Change only these; may be repeated", [&choice](Word v) {
    choice.globs.push_back(v);
  }))->group(kGroup);
  may_repeat(add(app, "--except", "GLOB", "Leave these as they are; may be repeated",
                 [&choice](Word v) { choice.excepted.push_back(v); }))
      ->group(kGroup);
  may_repeat(add(app, "--rank", "N,...", "Change only those with so many axes", [&choice](Word v) {
    if (v.empty()) fail("a number is needed");
    for (Word rank : split_at_commas(v)) choice.ranks.push_back(parse_whole(rank));
  }))->group(kGroup);
  app.add_flag_callback(
         "--floats", [&choice] { choice.only_floats = true; }, "Change only floats, of any width")
      ->group(kGroup);
}

// The words that stand without a flag: a pattern and its sizes.
void add_pattern_words(CLI::App& app, const Op& op, std::vector<std::string>& words) {
  const auto keep = [&words](Word v) { words.push_back(v); };
  for (const Parameter& p : own_parameters(op)) {
    const std::string help(p.help);
    if (p.type == Type::Pattern) add(app, "PATTERN", value_name(p), help, keep);
    if (p.type == Type::AxisSizes) takes_the_rest(add(app, "SIZES", value_name(p), help, keep));
  }
}

// All the flags that fill a Transform. They do not depend on the files.
void add_transform_flags(CLI::App& app, const Op& op, Transform& transform) {
  add_parameter_flags(app, op, transform.operation);
  if (op.takes == Takes::Indices) return;
  if (op.takes != Takes::List) add_choice_flags(app, transform.choice);
  may_repeat(
      add(app, "--flip", "N,...", "First reverse these axes of the input", [&transform](Word v) {
        for (const int64_t axis : parse_dims(v)) transform.flipped_axes.push_back(axis);
      }));
  add_conversion_flags(app, op, transform.convert);
}

// A step is an op's command line without `restride` and the files.
Transform parse_step(const std::vector<std::string>& words) {
  const std::vector<const Op*> ops = all_ops();
  const auto op = std::find_if(ops.begin(), ops.end(),
                               [&](const Op* o) { return command_name(*o) == words[0]; });
  if (op == ops.end())
    fail("{} is not an op; a step starts with one, and names no files", quote(words[0]));
  if ((*op)->takes == Takes::List) fail("{} joins files, and cannot be a step", words[0]);
  Transform transform;
  transform.operation = Operation(**op);
  std::vector<std::string> bare;
  CLI::App app;
  app.set_help_flag();
  add_pattern_words(app, **op, bare);
  add_transform_flags(app, **op, transform);
  try {
    app.parse(std::vector(words.rbegin(), words.rend() - 1));
    finish_operation(transform.operation, bare);
  } catch (const CLI::ParseError& error) {
    throw Error(escape(error.what()));
  } catch (const UsageError& error) {
    throw Error(error.what());
  }
  return transform;
}

std::vector<Transform> read_steps(Word path) {
  io::InputFile file(path);
  const auto read = [&](std::span<char> buffer) { return file.read(buffer); };
  std::vector<Transform> steps;
  for (const io::CommandLine& line :
       in_call([&] { return file.name(); }, [&] { return io::read_command_lines(read); })) {
    const std::string origin = text("{}: line {}", file.name(), line.number);
    steps.push_back(
        in_call([&] { return std::string(origin); }, [&] { return parse_step(line.words); }));
    steps.back().origin = origin;
  }
  if (steps.empty()) fail("{} has no steps", file.name());
  return steps;
}

class Parser {
 public:
  Parser() : app_(help::kSummary, "restride") {
    app_.footer(help::kFooter);
    app_.set_version_flag("--version", "restride " + std::string(version()));
    app_.require_subcommand(0, 1);
    for (const Op* op : all_ops()) add_op(*op);
    add_apply();
    add_explain();
    add_info();
    add_bench();
  }

  std::optional<Request> parse(int count, const char* const* words) {
    if (count > 1 && words[1][0] != '-') check_command(words[1]);
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& help_or_version) {
      std::ostringstream out;
      app_.exit(help_or_version, out, out);
      print(out.str());
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      throw UsageError(escape(error.what()));
    }
    if (app_.get_subcommands().empty()) throw UsageError("a command is needed");
    return request_;
  }

 private:
  // CLI11 would only list all the words as unexpected.
  void check_command(Word name) const {
    const auto is_named = [&](const CLI::App* command) { return command->get_name() == name; };
    if (app_.get_subcommands(is_named).empty()) throw UsageError("unknown command " + quote(name));
  }

  // A command gets its options only once it is chosen, so that the others cost no time.
  void add_command(Word name, std::string_view summary, Command command, Word notes,
                   std::function<void(CLI::App&)> add_options) {
    CLI::App& app = *app_.add_subcommand(name, std::string(summary));
    app.group(command == Command::Transform && name != "apply" ? "Ops" : "Other commands");
    app.footer((notes.empty() ? "" : notes + '\n') + examples_of(name));
    app.preparse_callback([this, &app, command, fill = std::move(add_options)](size_t /*left*/) {
      request_.command = command;
      fill(app);
    });
  }

  CLI::Option* add_word(CLI::App& app, Word name, Word value_name, std::string_view help) {
    return add(app, name, value_name, std::string(help), [this](Word v) { words_.push_back(v); });
  }

  void add_op(const Op& op) {
    add_command(command_name(op), op.summary, Command::Transform, "", [this, &op](CLI::App& app) {
      Transform& transform = request_.transforms.emplace_back();
      transform.operation = Operation(op);
      app.formatter(std::make_shared<OpHelp>(op));
      add_files(app, op);
      add_pattern_words(app, op, words_);
      add_dry_run_flag(app);
      add_transform_flags(app, op, transform);
      if (op.takes != Takes::List) add_sparse_flags(app);
      app.callback([this] { read_files_and_operation(); });
    });
  }

  // A list's output has a flag, so that forgetting it cannot overwrite the last input.
  void add_files(CLI::App& app, const Op& op) {
    const auto set_output = [this](Word v) {
      request_.output = v;
      request_.is_list = true;
    };
    if (op.takes == Takes::List) {
      takes_the_rest(add_word(app, "IN", "FILE", "The .npy files to read"))->required();
      add(app, "--output,-o", "FILE", "The .npy file to write", set_output)->required();
      return;
    }
    add_word(app, "IN", "FILE", "The file to read")->required();
    add_word(app, "OUT", "FILE", help::kOutput)->required();
    if (op.takes != Takes::OneOrList) return;
    add(app, "--output,-o", "FILE",
        "Write this file, and stack the others, all .npy, on a new axis 0", set_output);
  }

  void add_dry_run_flag(CLI::App& app) {
    app.add_flag_callback(
        "--dry-run", [this] { request_.dry_run = true; },
        "Print each tensor's old and new dtype and shape, and write nothing");
  }

  void add_apply() {
    add_command("apply", help::kApply, Command::Transform, help::kSteps, [this](CLI::App& app) {
      add_word(app, "STEPS", "FILE", "The file of steps")->required();
      add_word(app, "IN", "FILE", "The file to read")->required();
      add_word(app, "OUT", "FILE", help::kOutput);
      add_dry_run_flag(app);
      add_sparse_flags(app);
      app.callback([this] {
        if (words_.size() < 3 && !request_.dry_run) throw UsageError("OUT is required");
        if (words_.size() == 3) request_.output = words_[2];
        request_.inputs = {words_[1]};
        request_.transforms = read_steps(words_[0]);
      });
    });
  }

  void add_sparse_flags(CLI::App& app) {
    constexpr const char* kGroup = "Sparse tensors";
    add(app, "--shape", "N,...", "The input's shape, if the file does not give it", [this](Word v) {
      request_.shape = parse_dims(v);
    })->group(kGroup);
    add_zero_based_flag(app)->group(kGroup);
  }

  CLI::Option* add_zero_based_flag(CLI::App& app) {
    return app.add_flag_callback(
        "--zero-based", [this] { request_.zero_based = true; }, "A .tns file's indices start at 0");
  }

  void read_files_and_operation() {
    auto rest = words_.end();
    if (!request_.is_list) {
      request_.inputs = {words_[0]};
      request_.output = words_[1];
      rest = words_.begin() + 2;
    } else {
      // A file's name may look like a pattern, but no size after the pattern does.
      const auto pattern = std::find_if(words_.rbegin(), words_.rend() - 1, is_pattern);
      const bool takes_one = request_.transforms[0].operation.op().takes == Takes::OneOrList;
      if (takes_one && pattern != words_.rend() - 1) rest = pattern.base() - 1;
      request_.inputs.assign(words_.begin(), rest);
    }
    finish_operation(request_.transforms[0].operation, {rest, words_.end()});
  }

  void add_explain() {
    add_command("explain", help::kExplain, Command::Explain, help::kOpFlags, [this](CLI::App& app) {
      add_call_options(app, "An op and its arguments, or a pattern and its sizes");
      app.callback([this] { read_call(); });
    });
  }

  void add_info() {
    add_command("info", help::kInfo, Command::Info, "", [this](CLI::App& app) {
      add(app, "FILE", "", "Describe this file instead", [this](Word v) { request_.inputs = {v}; });
      add_zero_based_flag(app);
    });
  }

  void add_bench() {
    const std::string notes = std::string(help::kGroups) + help::kOpFlags;
    add_command("bench", help::kBench, Command::Bench, notes, [this](CLI::App& app) {
      add_call_options(
          app, "Names of groups or cases (default: depth models), or one case as for explain");
      add(app, "--workloads", "FILE", "Take the cases from this JSON file", [this](Word v) {
        request_.workloads = v;
      })->excludes("--shape");
      add(app, "--every", "N", "Take every Nth case of a group",
          [this](Word v) { request_.every = parse_count(v); });
      add(app, "--threads", "N", "How many threads to use",
          [this](Word v) { request_.threads = parse_count(v); });
      app.add_flag_callback(
          "--json", [this] { request_.json = true; }, "Print JSON, not a table");
      app.callback([this] { describes_call() ? read_call() : read_case_names(); });
    });
  }

  void add_call_options(CLI::App& app, Word help) {
    Call& call = request_.call;
    takes_the_rest(add_word(app, "WHAT", "TEXT", help));
    may_repeat(add(app, "--shape", "N,...", "The input's shape; repeat it for a list",
                   [&call](Word v) { call.shapes.push_back(parse_dims(v)); }));
    add(app, "--inputs", "N", "Make the input a list, with this many tensors of each shape",
        [&call](Word v) { call.copies = parse_count(v); });
    add(app, "--entries", "N", "A sparse tensor's entries (default: 1000000)",
        [&call](Word v) { call.entries = parse_whole(v); });
    add(app, "--dtype", "NAME", "The input's dtype (default: float32, and int64 for indices)",
        [&call](Word v) { call.dtype = parse_any_dtype(v); });
    add(app, "--device", "NAME", "The device (default: cpu)",
        [this](Word v) { request_.device = v; });
    add(app, "--kernel", "NAME", "Force this kernel; `restride info` lists them",
        [this](Word v) { request_.kernel = v; });
    add_flags_of_all_ops(app);
  }

  // They may come before the op's name, so all are taken, and read once that is known.
  void add_flags_of_all_ops(CLI::App& app) {
    std::set<std::string> flags;
    for (const Op* op : all_ops()) {
      for (const Parameter& parameter : own_parameters(*op)) flags.insert(flag_of(parameter));
    }
    flags.erase("");
    for (Word flag : flags) {
      const auto keep = [this, flag](Word v) { op_flags_.emplace_back(flag, v); };
      may_repeat(add(app, flag, "", "", keep))->group("");  // The help leaves out this group.
    }
  }

  bool describes_call() const {
    const Call& call = request_.call;
    return !call.shapes.empty() || call.dtype || call.copies || call.entries || !op_flags_.empty();
  }

  void read_call() {
    if (request_.call.shapes.empty()) throw UsageError("--shape is required");
    request_.call.operation = read_operation(words_, op_flags_);
  }

  void read_case_names() {
    for (Word word : words_) {
      if (is_pattern(word)) throw UsageError("a pattern needs --shape");
      for (Word name : split_at_commas(word)) request_.case_names.push_back(name);
    }
  }

  CLI::App app_;
  Request request_;
  std::vector<std::string> words_;  // The positional arguments.
  FlagValues op_flags_;             // Those of explain and bench.
};

}  // namespace

std::optional<Request> parse_command_line(int count, const char* const* words) {
  return Parser().parse(count, words);
}

}  // namespace restride::cli
