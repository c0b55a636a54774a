#include "steps_file.hpp"

#include <map>

#include "console.hpp"
#include "flags.hpp"
#include "io/command_lines.hpp"
#include "spelling.hpp"

namespace restride::cli {
namespace {

// It takes far longer to make than to use, so it serves all the lines of its op.
class StepParser {
 public:
  explicit StepParser(const Op& op) : op_(op) {
    transform_.operation = Operation(op);
    app_.set_help_flag();
    add_pattern_words(app_, op, bare_words_);
    add_transform_flags(app_, op, transform_);
  }

  Transform parse(const std::vector<std::string>& words) {
    try {
      app_.parse(std::vector(words.rbegin(), words.rend() - 1));
      finish_transform(transform_, std::exchange(bare_words_, {}));
    } catch (const CLI::ParseError& error) {
      throw Error(escape(error.what()));
    } catch (const UsageError& error) {
      throw Error(error.what());
    }
    Transform next;
    next.operation = Operation(op_);
    return std::exchange(transform_, std::move(next));
  }

 private:
  const Op& op_;
  CLI::App app_;
  Transform transform_;
  std::vector<std::string> bare_words_;
};

const Op& op_named(Word name) {
  for (const Op* op : command_ops()) {
    if (command_name(*op) == name) return *op;
  }
  fail("{} is not an op; a step starts with one, and names no files", quote(name));
}

}  // namespace

std::vector<Transform> read_steps(const io::ReadBytes& read, const std::string& name) {
  std::map<std::string, StepParser> parsers;
  const auto parse = [&](const std::vector<std::string>& words) {
    auto parser = parsers.find(words[0]);
    if (parser == parsers.end()) parser = parsers.emplace(words[0], op_named(words[0])).first;
    return parser->second.parse(words);
  };
  std::vector<Transform> steps;
  for (const io::CommandLine& line :
       in_call([&] { return std::string(name); }, [&] { return io::read_command_lines(read); })) {
    const auto origin = [&] { return text("{}: line {}", name, line.number); };
    steps.push_back(in_call(origin, [&] { return parse(line.words); }));
    steps.back().origin = origin();
  }
  if (steps.empty()) fail("{} has no steps", name);
  return steps;
}

}  // namespace restride::cli
