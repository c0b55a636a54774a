// Workloads from JSON, and results to it.
#include <nlohmann/json.hpp>

#include "base/check.hpp"
#include "bench/cases.hpp"
#include "restride/device.hpp"
#include "restride/version.hpp"
#include "values.hpp"

namespace restride::cli {
namespace {

using Json = nlohmann::ordered_json;

int64_t read_integer(const Json& json) {
  if (!json.is_number_integer()) fail("the size {} is not a whole number", quote(json.dump()));
  return json.get<int64_t>();
}

Dims read_dims(const Json& json) {
  Dims dims;
  for (const Json& size : json) dims.push_back(read_integer(size));  // A number is a list of one.
  return dims;
}

// A value as a command line would give it: "2,3" for a list, and "p=2" for each member of an
// object.
std::vector<std::string> words_of(const Json& json) {
  if (json.is_string()) return {json.get<std::string>()};
  if (!json.is_object()) return {json.dump()};
  std::vector<std::string> words;
  for (const auto& item : json.items())
    words.push_back(text("{}={}", item.key(), read_integer(item.value())));
  return words;
}

Operation read_operation(const Json& json) {
  const auto name = json.at("name").get<std::string>();
  Operation operation(find_op(name));
  for (const Parameter& parameter : own_parameters(operation.op())) {
    const std::string key(parameter.name);
    if (parameter.default_text && !json.contains(key)) continue;
    for (const std::string& word : words_of(json.at(key))) {
      in_call([&] { return std::string(parameter.name); },
              [&] { operation.give(parameter, word); });
    }
  }
  return operation;
}

// A case without an op is a rearrange.
Json op_of(const Json& json) {
  if (json.contains("op")) return json.at("op");
  return {{"name", "rearrange"},
          {"pattern", json.at("pattern")},
          {"sizes", json.value("axes", Json::object())}};
}

Call read_call(const Json& json) {
  Call call{read_operation(op_of(json)), {}, parse_any_dtype(json.at("dtype").get<std::string>())};
  const Json& shape = json.at("shape");
  const bool has_many = shape.is_array() && !shape.empty() && shape[0].is_array();
  for (const Json& each : has_many ? shape : Json::array({shape}))
    call.shapes.push_back(read_dims(each));
  if (json.contains("inputs")) call.copies = parse_count(json.at("inputs").dump());
  if (json.contains("entries")) call.entries = read_integer(json.at("entries"));
  return call;
}

// Runs `work`, and reports the JSON library's failures as Errors.
template <class Work>
auto reading(const Work& work) {
  try {
    return work();
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.kind.number] words"
    fail("{}", escape(message.substr(message.find(' ') + 1)));
  }
}

Case read_case(const Json& json) {
  return reading([&] { return Case{json.at("name").get<std::string>(), read_call(json)}; });
}

Json case_report(const Case& row) {
  Json json;
  json["name"] = row.name;
  json["dtype"] = to_string(row.call.input_dtype());
  Json shapes;
  for (const Dims& shape : row.call.shapes)
    shapes.push_back(std::vector<int64_t>(shape.begin(), shape.end()));
  json["shape"] = shapes.size() == 1 ? shapes[0] : shapes;
  if (row.call.copies) json["inputs"] = *row.call.copies;
  if (row.call.operation.is_sparse()) json["entries"] = row.call.inputs()[0].shape()[0];
  json["kernel"] = nullptr;
  if (!row.measured) return json;
  json["kernel"] = row.measured->kernel;
  json["bytes"] = row.measured->bytes;
  json["seconds"] = row.measured->seconds;
  json["floor_seconds"] = row.measured->floor_seconds;
  json["gb_per_second"] = row.measured->gigabytes_per_second();
  json["share"] = row.measured->share();
  if (!row.best_words) return json;
  const Measurement& best = row.best ? *row.best : *row.measured;
  json["best"] = {{"kernel", *row.best_words}, {"seconds", best.seconds}, {"share", best.share()}};
  return json;
}

}  // namespace

std::string_view built_in_workloads() {
  return
#include "workloads.inc"
      ;
}

std::vector<CaseGroup> read_workloads(std::string_view json) {
  // The library copies values by recursion, so a deep one could overflow the stack.
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > 16) fail("it is nested deeper than the limit of 16");
    return true;
  };
  const Json root = reading([&] { return Json::parse(json, limit_depth); });
  if (!root.is_object()) fail("it must be a JSON object with a list of cases for each group");
  std::vector<CaseGroup> groups;
  for (const auto& item : root.items()) {
    CaseGroup& group = groups.emplace_back(CaseGroup{item.key(), {}});
    if (!item.value().is_array()) fail("the group {} is not a list", quote(group.name));
    for (const Json& row : item.value()) {
      const auto where = [&] {
        return text("case {} of {}", group.cases.size() + 1, quote(group.name));
      };
      group.cases.push_back(in_call(where, [&] { return read_case(row); }));
    }
  }
  return groups;
}

std::string json_report(const Device& device, const std::vector<CaseGroup>& groups) {
  Json json;
  json["version"] = std::string(version());
  json["device"] = device.name();
  json["description"] = device.description();
  json["threads"] = num_threads();
  for (const CaseGroup& group : groups) {
    Json entry;
    entry["name"] = group.name;
    entry["share"] = nullptr;
    if (const std::optional<double> share = group.share()) entry["share"] = *share;
    for (const Case& row : group.cases) entry["cases"].push_back(case_report(row));
    json["groups"].push_back(std::move(entry));
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace restride::cli
