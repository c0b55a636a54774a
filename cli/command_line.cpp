// The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <functional>
#include <sstream>
#include <utility>

#include "base/check.hpp"
#include "base/numbers.hpp"
#include "console.hpp"
#include "help.hpp"
#include "request.hpp"
#include "restride/version.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

using Command = Request::Command;
using Kind = Operation::Kind;
using Word = const std::string&;

// An option or a positional argument. `take` gets each of its values, and may throw an Error.
CLI::Option* add(CLI::App& app, Word name, Word value_name, Word help,
                 std::function<void(Word)> take) {
  const auto take_all = [name, take = std::move(take)](const CLI::results_t& values) {
    try {
      for (Word value : values) take(value);
    } catch (const Error& error) {
      throw UsageError(name + ": " + error.what());
    }
    return true;
  };
  return app.add_option(name, take_all, help)->type_name(value_name);
}

void may_repeat(CLI::Option* option) {
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}
void takes_the_rest(CLI::Option* option) { option->expected(1, -1)->allow_extra_args(); }

void append(Dims& dims, const Dims& more) {
  for (const int64_t value : more) dims.push_back(value);
}

class Parser {
 public:
  Parser() : app_(help::kSummary, "restride") {
    app_.footer(help::kExamples);
    app_.set_version_flag("--version", "restride " + std::string(version()));
    app_.require_subcommand(0, 1);
    add_depth("depth-to-space", Kind::DepthToSpace, help::kDepthToSpace);
    add_depth("space-to-depth", Kind::SpaceToDepth, help::kSpaceToDepth);
    add_rearrange();
    add_expand_dims();
    add_sparse_reshape();
    add_explain();
    add_info();
    add_bench();
  }

  std::optional<Request> parse(int count, const char* const* words) {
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
  CLI::App& add_command(Word name, const help::Page& page, Command command, Kind kind = {}) {
    CLI::App& app = *app_.add_subcommand(name, page.summary)->footer(page.examples);
    app.preparse_callback([this, command, kind](size_t /*remaining*/) {
      request_.command = command;
      request_.operation.kind = kind;
    });
    return app;
  }

  CLI::App& add_file_command(Word name, const help::Page& page, Kind kind) {
    CLI::App& app = add_command(name, page, Command::Transform, kind);
    add(app, "input", "FILE", "The file to read", [this](Word v) {
      request_.input = v;
    })->required();
    add(app, "output", "FILE", "The file to write, in the same format; it may be the input",
        [this](Word v) { request_.output = v; })
        ->required();
    return app;
  }

  void add_depth(Word name, Kind kind, const help::Page& page) {
    CLI::App& app = add_file_command(name, page, kind);
    add_block_options(app, true);
    add_tensor_option(app);
    add_conversion_options(app);
  }

  void add_rearrange() {
    CLI::App& app = add_file_command("rearrange", help::kRearrange, Kind::Rearrange);
    add(app, "pattern", "TEXT", "An einops pattern, in quotes", [this](Word v) {
      request_.operation.pattern = v;
    })->required();
    takes_the_rest(add(app, "sizes", "NAME=N", "The sizes of axes that the pattern splits off",
                       [this](Word v) { request_.operation.sizes.push_back(parse_axis_size(v)); }));
    add_tensor_option(app);
    add_conversion_options(app);
    add_sparse_options(app);
  }

  void add_expand_dims() {
    CLI::App& app = add_file_command("expand-dims", help::kExpandDims, Kind::ExpandDims);
    may_repeat(
        add(app, "--axis", "N,...", "Where the new axes stand in the result", [this](Word v) {
          append(request_.operation.new_axes, parse_dims(v));
        })->required());
    add_tensor_option(app);
  }

  void add_sparse_reshape() {
    CLI::App& app = add_file_command("sparse-reshape", help::kSparseReshape, Kind::SparseReshape);
    add(app, "--to", "N,...", "The new shape; one size may be -1", [this](Word v) {
      request_.operation.new_shape = parse_dims(v);
    })->required();
    add_sparse_options(app);
  }

  void add_explain() {
    CLI::App& app = add_command("explain", help::kExplain, Command::Explain);
    add_case_options(app, "A pattern and its sizes, or depth-to-space or space-to-depth");
    app.callback([this, &app] { read_case(app); });
  }

  void add_info() {
    CLI::App& app = add_command("info", help::kInfo, Command::Info);
    add(app, "file", "FILE", "Describe this file instead", [this](Word v) { request_.input = v; });
    add_zero_based_flag(app);
  }

  void add_bench() {
    CLI::App& app = add_command("bench", help::kBench, Command::Bench);
    add_case_options(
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
    app.callback([this, &app] { request_.shape ? read_case(app) : read_case_names(app); });
  }

  void add_block_options(CLI::App& app, bool required) {
    add(app, "--block", "N,...", "The block's side, or one for each spatial axis", [this](Word v) {
      request_.operation.block = parse_dims(v);
    })->required(required);
    add(app, "--layout", "NAME", "NCHW, NHWC, NCW, NWC, NCDHW or NDHWC, with or without the N",
        [this](Word v) { request_.operation.layout = parse_layout(v); })
        ->required(required);
    add(app, "--order", "NAME", "DCR (TensorFlow; the default) or CRD (PyTorch)",
        [this](Word v) { request_.operation.order = parse_order(v); });
  }

  void add_tensor_option(CLI::App& app) {
    may_repeat(add(app, "--tensor", "GLOB",
                   "Change only these tensors of a .safetensors file; may be repeated",
                   [this](Word v) { request_.tensor_globs.push_back(v); }));
  }

  void add_conversion_options(CLI::App& app) {
    const auto convert = [this]() -> Convert& {
      return request_.convert ? *request_.convert : request_.convert.emplace(Convert{});
    };
    may_repeat(add(app, "--flip", "AXIS", "First reverse this axis of the input; may be repeated",
                   [this](Word v) { append(request_.flipped_axes, parse_dims(v)); }));
    CLI::Option* dtype = add(app, "--dtype", "NAME", "Convert to one of " + result_type_names(),
                             [convert](Word v) { convert().dtype = parse_dtype(v); });
    add(app, "--scale", "X,...",
        "Multiply by a number or a fraction, or by one per index of --axis",
        [convert](Word v) { convert().scale = parse_floats(v); })
        ->needs(dtype);
    add(app, "--bias", "X,...", "Then add this, in the same way", [convert](Word v) {
      convert().bias = parse_floats(v);
    })->needs(dtype);
    add(app, "--axis", "AXIS", "The input's axis that --scale and --bias run along",
        [convert](Word v) { convert().axis = parse_whole(v); })
        ->needs(dtype);
  }

  void add_sparse_options(CLI::App& app) {
    add(app, "--shape", "N,...", "The sparse tensor's shape, if the file does not give it",
        [this](Word v) { request_.shape = parse_dims(v); });
    add_zero_based_flag(app);
  }

  void add_zero_based_flag(CLI::App& app) {
    app.add_flag_callback(
        "--zero-based", [this] { request_.zero_based = true; }, "A .tns file's indices start at 0");
  }

  void add_case_options(CLI::App& app, Word help) {
    takes_the_rest(add(app, "what", "TEXT", help, [this](Word v) { words_.push_back(v); }));
    add(app, "--shape", "N,...", "The input's shape",
        [this](Word v) { request_.shape = parse_dims(v); });
    add(app, "--dtype", "NAME", "The input's dtype (default: float32)",
        [this](Word v) { request_.dtype = parse_dtype(v); });
    add_block_options(app, false);
    add(app, "--device", "NAME", "The device (default: cpu)",
        [this](Word v) { request_.device = v; });
    add(app, "--kernel", "NAME", "Force this kernel; `restride info` lists them",
        [this](Word v) { request_.kernel = v; });
  }

  static bool has_block_options(const CLI::App& app) {
    return app.count("--block") + app.count("--layout") + app.count("--order") > 0;
  }

  void read_case(const CLI::App& app) {
    if (!request_.shape) throw UsageError("--shape is required");
    Operation& op = request_.operation;
    const std::string first = words_.empty() ? "depth-to-space" : words_[0];
    if (first == "depth-to-space" || first == "space-to-depth") {
      op.kind = first == "depth-to-space" ? Kind::DepthToSpace : Kind::SpaceToDepth;
      if (op.block.empty() || !op.layout || words_.size() > 1) {
        throw UsageError("give either a pattern and its sizes, or --block and --layout");
      }
      return;
    }
    if (has_block_options(app)) throw UsageError("a pattern takes no --block, --layout or --order");
    op.pattern = first;
    try {
      for (size_t i = 1; i < words_.size(); ++i) op.sizes.push_back(parse_axis_size(words_[i]));
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  }

  void read_case_names(const CLI::App& app) {
    if (has_block_options(app) || app.count("--dtype") > 0) throw UsageError("--shape is required");
    for (Word word : words_) {
      if (word.find("->") != std::string::npos) throw UsageError("a pattern needs --shape");
      for (Word name : split_at_commas(word)) request_.case_names.push_back(name);
    }
  }

  CLI::App app_;
  Request request_;
  std::vector<std::string> words_;  // The positional arguments of explain and bench.
};

}  // namespace

std::optional<Request> parse_command_line(int count, const char* const* words) {
  return Parser().parse(count, words);
}

}  // namespace restride::cli
