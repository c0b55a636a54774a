#include "io/model_config.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/check.hpp"
#include "io/bytes.hpp"
#include "io/json.hpp"

namespace restride::io {
namespace {

constexpr std::array kQuantizationKeys = {"quantization_config", "compression_config"};
constexpr std::array kDtypeKeys = {"dtype", "torch_dtype"};

// Python writes these, and JSON lacks them. Until they are written again, they are marked strings.
constexpr std::array<std::string_view, 3> kPythonNumbers = {"-Infinity", "Infinity", "NaN"};

std::string marked(std::string_view number) { return text(R"("\u0000{}")", number); }

Json parse_config(std::string_view json) {
  std::string strict;
  for (bool is_in_string = false; !json.empty();) {
    const auto number = std::find_if(kPythonNumbers.begin(), kPythonNumbers.end(),
                                     [&](std::string_view word) { return json.starts_with(word); });
    const bool is_number = !is_in_string && number != kPythonNumbers.end();
    const std::string_view next =
        json.substr(0, is_number ? number->size() : (json[0] == '\\' ? 2 : 1));
    strict += is_number ? marked(next) : std::string(next);
    is_in_string = is_in_string != (next == "\"");
    json.remove_prefix(next.size());
  }
  Json config = parse_json(strict, "the configuration");
  if (!config.is_object()) fail("the configuration is not a JSON object");
  return config;
}

std::string dump_config(const Json& config) {
  std::string json = config.dump(2) + '\n';
  for (const std::string_view number : kPythonNumbers) {
    const std::string mark = marked(number);
    for (size_t at = 0; (at = json.find(mark, at)) != std::string::npos;) {
      json.replace(at, mark.size(), number);
    }
  }
  return json;
}

// Null if it is missing.
const Json& member(const Json& object, const char* key) {
  static const Json kNull;
  return object.contains(key) ? object[key] : kNull;
}

std::string word_in(const Json& object, const char* key) {
  const Json& word = member(object, key);
  if (!word.is_null() && !word.is_string()) fail("its {} is not a string", key);
  return word.is_null() ? "" : lower_case(word.get<std::string>());
}

// The whole, and those of its parts, such as text_config.
std::vector<Json*> configs_in(Json& config) {
  std::vector<Json*> all = {&config};
  for (size_t i = 0; i < all.size(); ++i) {
    for (auto& [key, value] : all[i]->get_ref<Json::object_t&>()) {
      const bool is_quantization =
          std::count(kQuantizationKeys.begin(), kQuantizationKeys.end(), key) > 0;
      if (key.ends_with("_config") && value.is_object() && !is_quantization) all.push_back(&value);
    }
  }
  return all;
}

Json* quantization_in(Json& config) {
  for (Json* part : configs_in(config)) {
    for (const char* key : kQuantizationKeys) {
      if (member(*part, key).is_object()) return &(*part)[key];
    }
  }
  return nullptr;
}

void add_block(const Json& sizes, const char* key, std::vector<Dims>& blocks) {
  const auto is_size = [](const Json& size) {
    return size.is_number() && size >= 1 && size <= INT32_MAX && size == size.get<int64_t>();
  };
  if (sizes.is_null()) return;
  if (!sizes.is_array() || !std::all_of(sizes.begin(), sizes.end(), is_size)) {
    fail("its {} does not give whole numbers from 1 up", key);
  }
  blocks.emplace_back(sizes.get<std::vector<int64_t>>());
}

// A part may have a dtype of its own, which then stays.
void set_dtype(Json& config, const std::string& old_name, const std::string& name) {
  const auto has = [&](const char* key) { return config.contains(key); };
  if (std::none_of(kDtypeKeys.begin(), kDtypeKeys.end(), has)) config["dtype"] = name;
  for (Json* part : configs_in(config)) {
    for (const char* key : kDtypeKeys) {
      const Json& old = member(*part, key);
      if (part == &config ? has(key) && !old.is_object() : old == old_name) (*part)[key] = name;
    }
  }
}

// Without such a list, a loader takes every layer for quantised but a few that it guesses.
void list_plain_modules(Json& quantization, const ModelChanges& changes) {
  const std::string method = word_in(quantization, "quant_method");
  if (method != "fp8" && method != "compressed-tensors") return;
  const auto extend = [&](Json& list) {
    const auto& modules = list.is_array() ? changes.new_plain_modules : changes.plain_modules;
    if (!list.is_array()) list = Json::array();
    const std::set<Json> listed(list.begin(), list.end());
    for (const std::string& name : modules) {
      if (!listed.contains(name)) list.push_back(name);
    }
  };
  extend(quantization[method == "fp8" ? "modules_to_not_convert" : "ignore"]);
  if (quantization.contains("ignored_layers")) extend(quantization["ignored_layers"]);
}

}  // namespace

QuantizationConfig read_quantization_config(std::string_view json) {
  Json config = parse_config(json);
  const Json* const found = quantization_in(config);
  if (found == nullptr) return {};
  QuantizationConfig result{
      word_in(*found, "quant_method"), {}, {}, !member(*found, "transform_config").empty()};
  if (result.method == "fp8") {
    add_block(member(*found, "weight_block_size"), "weight_block_size", result.blocks);
  }
  if (result.method != "compressed-tensors") return result;
  result.format = word_in(*found, "format");
  for (const Json& group : member(*found, "config_groups")) {
    const Json& weights = member(group, "weights");
    add_block(member(weights, "block_structure"), "block_structure", result.blocks);
    const Json& size = member(weights, "group_size");
    if (!size.is_null() && size != -1) add_block({1, size}, "group_size", result.blocks);
  }
  return result;
}

std::string updated_config(std::string_view json, const ModelChanges& changes) {
  const Json old = parse_config(json);
  Json config = old;
  if (changes.new_dtype) {
    set_dtype(config, to_string(changes.old_dtype.value_or(float32)),
              to_string(*changes.new_dtype));
  }
  if (changes.ends_quantization) {
    for (Json* part : configs_in(config)) {
      for (const char* key : kQuantizationKeys) part->erase(key);
    }
  }
  Json* const quantization = quantization_in(config);
  if (quantization && !changes.new_plain_modules.empty())
    list_plain_modules(*quantization, changes);
  return config == old ? std::string(json) : dump_config(config);
}

}  // namespace restride::io
