#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <utility>

#include "base/check.hpp"
#include "console.hpp"
#include "flags.hpp"
#include "help.hpp"
#include "io/input_file.hpp"
#include "request.hpp"
#include "restride/version.hpp"
#include "spelling.hpp"
#include "steps_file.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

using Command = Request::Command;

std::string examples_of(Word command) {
  std::string lines;
  for (const std::string_view line : help::kExamples) {
    if (line.substr(0, line.find(' ')) == command) lines += text("\n  restride {}", line);
  }
  return lines.empty() ? "" : "Examples:" + lines;
}

bool takes_pattern(const Op& op) {
  return std::any_of(op.slots.begin(), op.slots.end(),
                     [](auto& p) { return p.type == Type::Pattern; });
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
    const auto both = [](Word first, Word second) {
      return "Usage: " + first + "       " + second;
    };
    if (op_.takes == Takes::OneOrList) return both(one, list);
    if (op_.takes == Takes::List)
      return both(list, name + " IN OUT --from NAME... --into NAME [OPTIONS]\n");
    if (op_.list_steps == nullptr) return "Usage: " + one;
    return both(name + " IN OUT... [OPTIONS]\n",
                name + " IN OUT --from NAME --into NAME... [OPTIONS]\n");
  }

 private:
  const Op& op_;
};

class Parser {
 public:
  Parser() : app_(help::kSummary, "restride") {
    app_.footer(help::kFooter);
    app_.set_version_flag("--version", "restride " + std::string(version()));
    app_.require_subcommand(0, 1);
    for (const Op* op : command_ops()) add_op(*op);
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
    return std::move(request_);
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
      add_file_flags(app, op.takes != Takes::Indices);
      add_transform_flags(app, op, transform);
      if (!transform.goes_by_name() && &op != &kDrop) add_sparse_flags(app);
      app.callback([this] { read_files_and_transform(); });
    });
  }

  CLI::Option* add_outputs(CLI::App& app, Word names, Word help) {
    return add(app, names, "FILE", help, [this](Word v) { request_.outputs.push_back(v); });
  }

  // A list's output has a flag, so that forgetting it cannot overwrite the last input.
  void add_files(CLI::App& app, const Op& op) {
    if (op.takes == Takes::List) {
      takes_the_rest(add_word(app, "IN", "FILE", "The .npy files to read"))->required();
      add_outputs(app, "--output,-o", "The .npy file to write");
      return;
    }
    add_word(app, "IN", "FILE", help::kInput)->required();
    if (op.list_steps != nullptr)
      return void(takes_the_rest(add_outputs(app, "OUT", help::kOutputs)));
    add_word(app, "OUT", "FILE", help::kOutput)->required(takes_pattern(op));
    if (op.takes != Takes::OneOrList) return;
    add_outputs(app, "--output,-o",
                "Write this file, and stack the others, all .npy, on a new axis 0");
  }

  void add_file_flags(CLI::App& app, bool is_dense) {
    app.add_flag_callback(
        "--dry-run", [this] { request_.dry_run = true; },
        "Print what becomes of each tensor that changes, and write nothing");
    if (!is_dense) return;
    add(app, "--shard-size", "SIZE",
        "Cut a checkpoint into new shards of at most this, such as 5GB",
        [this](Word v) { request_.shard_bytes = parse_byte_count(v); });
    add(app, "--input-dtype", "NAME", "What a .npy file's opaque bytes are, such as float8_e4m3fn",
        [this](Word v) { request_.input_dtype = parse_any_dtype(v); });
  }

  void add_apply() {
    add_command("apply", help::kApply, Command::Transform, help::kSteps, [this](CLI::App& app) {
      add_word(app, "STEPS", "FILE", "The file of steps")->required();
      add_word(app, "IN", "FILE", help::kInput)->required();
      takes_the_rest(add_outputs(app, "OUT", help::kOutput));
      add_file_flags(app, true);
      add_sparse_flags(app);
      app.callback([this] {
        check_has_output();
        request_.inputs = {words_[1]};
        io::InputFile file(words_[0]);
        request_.transforms =
            read_steps([&](std::span<char> buffer) { return file.read(buffer); }, file.name());
      });
    });
  }

  void check_has_output() const {
    if (request_.outputs.empty() && !request_.dry_run) throw UsageError("OUT is required");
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

  void read_files_and_transform() {
    Transform& transform = request_.transforms[0];
    const Takes takes = transform.operation.op().takes;
    const bool has_output = !request_.outputs.empty();
    request_.is_list =
        takes == Takes::List ? transform.from.empty() : takes == Takes::OneOrList && has_output;
    auto rest = words_.begin() + 1;
    if (request_.is_list) {
      if (!has_output)
        throw UsageError("--output is required, or for a checkpoint --from and --into");
      // A file's name may look like a pattern, but no size after the pattern does.
      const auto pattern = std::find_if(words_.rbegin(), words_.rend() - 1, is_pattern);
      const bool has_pattern = takes == Takes::OneOrList && pattern != words_.rend() - 1;
      rest = has_pattern ? pattern.base() - 1 : words_.end();
    }
    request_.inputs.assign(words_.begin(), rest);
    if (!has_output && rest != words_.end()) request_.outputs = {*rest++};
    check_has_output();
    finish_transform(transform, {rest, words_.end()});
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
      app.add_flag_callback(
          "--search", [this] { request_.search = true; },
          "Also time other schedules, and print the best");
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
        [this](Word v) { dtype_ = parse_any_dtype(v); });
    add(app, "--input-dtype", "NAME",
        "The same for quantize and dequantize, whose --dtype is the result's",
        [&call](Word v) { call.dtype = parse_any_dtype(v); });
    add(app, "--device", "NAME", "The device (default: cpu)",
        [this](Word v) { request_.device = v; });
    add(app, "--kernel", "NAME",
        "Force a kernel that `restride info` lists, or settings that `explain` prints",
        [this](Word v) { request_.kernel = v; });
    add_flags_of_all_ops(app);
  }

  // They may come before the op's name, so all are taken, and read once that is known.
  void add_flags_of_all_ops(CLI::App& app) {
    std::set<std::string> flags;
    for (const Op* op : all_ops()) {
      for (const Parameter& parameter : own_parameters(*op)) flags.insert(flag_of(parameter));
    }
    for (const char* taken : {"", "--dtype"}) flags.erase(taken);
    for (Word flag : flags) {
      const auto keep = [this, flag](Word v) { op_flags_.emplace_back(flag, v); };
      may_repeat(add(app, flag, "", "", keep))->group("");  // The help leaves out this group.
    }
  }

  bool describes_call() const {
    const Call& call = request_.call;
    return !call.shapes.empty() || call.dtype || dtype_ || call.copies || call.entries ||
           !op_flags_.empty();
  }

  void read_call() {
    if (request_.call.shapes.empty()) throw UsageError("--shape is required");
    Call& call = request_.call;
    std::span<const std::string> words = words_;
    const Op& op = take_op(words);
    if (dtype_ && converts_by_itself(op)) {
      op_flags_.emplace_back("--dtype", to_string(*dtype_));
    } else if (dtype_) {
      if (call.dtype) throw UsageError("--dtype and --input-dtype both give the input's dtype");
      call.dtype = dtype_;
    }
    call.operation = read_operation(words_, op_flags_);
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
  // These two are for explain and bench.
  FlagValues op_flags_;
  std::optional<DType> dtype_;
};

}  // namespace

std::optional<Request> parse_command_line(int count, const char* const* words) {
  return Parser().parse(count, words);
}

}  // namespace restride::cli
