#include "base/dtype.hpp"

#include <atomic>
#include <charconv>
#include <functional>
#include <memory>

#include "base/check.hpp"
#include "base/once.hpp"

namespace restride {
namespace {

struct NamedDType {
  std::string_view name;
  DType dtype;
};

constexpr NamedDType kNames[] = {
    {"bool", bool8},
    {"int8", int8},
    {"int16", int16},
    {"int32", int32},
    {"int64", int64},
    {"uint8", uint8},
    {"uint16", uint16},
    {"uint32", uint32},
    {"uint64", uint64},
    {"float16", float16},
    {"bfloat16", bfloat16},
    {"float32", float32},
    {"float64", float64},
    {"complex64", complex64},
    {"complex128", complex128},
    {"float8_e4m3fn", float8_e4m3fn},
    {"float8_e5m2", float8_e5m2},
};

constexpr std::string_view kOpaquePrefix = "bytes";

// Interned names lie in a hash table whose chains only grow, so it needs no lock that a fork could
// leave held. A name's kind says where it is: its chain, and its depth in that.
struct Interned {
  explicit Interned(std::string_view given) : name(given) {}
  std::string name;
  std::atomic<Interned*> next = nullptr;
};

constexpr int kChains = 1024;
constexpr int kFirstInterned = static_cast<int>(kLastPublicKind) + 1;
constinit std::atomic<Interned*> chains[kChains] = {};

DType::Kind intern(std::string_view name) {
  int place = static_cast<int>(std::hash<std::string_view>()(name) % kChains);
  for (std::atomic<Interned*>* link = &chains[place];; place += kChains) {
    Interned& entry = made_once(*link, [&] { return std::make_unique<Interned>(name); });
    if (entry.name == name) return static_cast<DType::Kind>(kFirstInterned + place);
    link = &entry.next;
  }
}

const Interned* find_interned(DType::Kind kind) {
  if (static_cast<int>(kind) < kFirstInterned) return nullptr;
  const int place = static_cast<int>(kind) - kFirstInterned;
  const Interned* entry = chains[place % kChains];
  for (int depth = place / kChains; depth > 0 && entry != nullptr; --depth) entry = entry->next;
  return entry;
}

}  // namespace

DType named_dtype(std::string_view name, int64_t size) {
  for (const NamedDType& known : kNames) {
    if (known.dtype.size == size && known.name == name) return known.dtype;
  }
  return {intern(name), size};
}

std::string to_string(DType dtype) {
  if (const Interned* entry = find_interned(dtype.kind)) return entry->name;
  for (const NamedDType& known : kNames) {
    if (known.dtype == dtype) return std::string(known.name);
  }
  return text("{}{}", kOpaquePrefix, dtype.size);
}

DType parse_dtype(std::string_view name) {
  for (const NamedDType& known : kNames) {
    if (known.name == name) return known.dtype;
  }
  if (name.starts_with(kOpaquePrefix)) {
    const char* end = name.data() + name.size();
    int64_t size = 0;
    const auto parsed = std::from_chars(name.data() + kOpaquePrefix.size(), end, size);
    if (parsed.ptr == end && size > 0) return DType::opaque(size);
  }
  std::string choices;
  for (const NamedDType& known : kNames) choices += text("{}, ", known.name);
  fail("{} is not a dtype: use {}or bytesN for any N bytes", quote(name), choices);
}

}  // namespace restride
