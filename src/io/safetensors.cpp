#include "io/safetensors.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "base/check.hpp"
#include "base/dtype.hpp"
#include "io/bytes.hpp"
#include "io/safetensors_json.hpp"

namespace restride::io {
namespace {

static_assert(std::endian::native == std::endian::little, "the format's numbers are little-endian");

constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int kLengthBytes = 8;

struct NamedType {
  std::string_view name;
  int bits;
  DType::Kind kind = DType::Kind::Opaque;

  DType dtype() const {
    return kind == DType::Kind::Opaque ? named_dtype(name, bits / 8) : DType{kind, bits / 8};
  }
};

using Kind = DType::Kind;
constexpr std::array<NamedType, 22> kTypes = {{
    {"BOOL", 8, Kind::Bool},
    {"U8", 8, Kind::UInt},
    {"U16", 16, Kind::UInt},
    {"U32", 32, Kind::UInt},
    {"U64", 64, Kind::UInt},
    {"I8", 8, Kind::Int},
    {"I16", 16, Kind::Int},
    {"I32", 32, Kind::Int},
    {"I64", 64, Kind::Int},
    {"F16", 16, Kind::Float},
    {"F32", 32, Kind::Float},
    {"F64", 64, Kind::Float},
    {"BF16", 16, Kind::BFloat},
    {"C64", 64, Kind::Complex},
    {"F8_E4M3", 8, Kind::Float8E4M3FN},
    {"F8_E5M2", 8, Kind::Float8E5M2},
    {"F8_E8M0", 8},
    {"F8_E4M3FNUZ", 8},
    {"F8_E5M2FNUZ", 8},
    {"F6_E2M3", 6},
    {"F6_E3M2", 6},
    {"F4", 4},
}};

NamedType find_type(std::string_view name) {
  for (const NamedType& type : kTypes) {
    if (type.name == name) return type;
  }
  return {name, 0};
}

std::string_view header_json(std::string_view file) {
  if (file.size() < kLengthBytes) fail("the file is cut short: it has {} bytes", file.size());
  const uint64_t size = read_little_endian(file.substr(0, kLengthBytes));
  const std::string_view rest = file.substr(kLengthBytes);
  if (size <= kMaxHeaderBytes && size <= rest.size()) return rest.substr(0, size);
  if (!rest.starts_with('{')) {
    refuse_foreign_file(file);
    fail("this is not a .safetensors file: it starts with {}", quote(file.substr(0, 16)));
  }
  if (size > kMaxHeaderBytes) fail("the header has {} bytes, over the limit of 100 MB", size);
  fail("the file is cut short: the header needs {} bytes, but {} are left", size, rest.size());
}

void check_names(const std::vector<CheckpointEntry>& entries) {
  std::vector<std::string_view> names;
  names.reserve(entries.size());
  for (const CheckpointEntry& entry : entries) names.emplace_back(entry.name);
  std::sort(names.begin(), names.end());
  const auto twice = std::adjacent_find(names.begin(), names.end());
  if (twice != names.end()) fail("the name {} appears twice", quote(*twice));
}

// A dtype that is newer than this table can still be carried along.
void check_size(const CheckpointEntry& entry) {
  const int64_t bytes = entry.end - entry.begin;
  if (bytes < 0) fail("its data_offsets, {} and {}, run backwards", entry.begin, entry.end);
  const int bits = safetensors_bits(entry.dtype);
  if (bits == 0) return;
  // With a byte standing for each bit, TensorSpec checks the product.
  const int64_t needed = TensorSpec(DType::opaque(bits), entry.shape).byte_count();
  if (needed % 8 != 0 || needed / 8 != bytes) {
    fail("{} {} needs {} bytes, but its data_offsets span {}", entry.dtype, Dims(entry.shape),
         static_cast<double>(needed) / 8, bytes);
  }
}

void check_coverage(const Checkpoint& checkpoint) {
  int64_t covered = 0;
  for (const CheckpointEntry& entry : checkpoint.entries) {
    if (entry.begin < covered) fail("tensor {} overlaps the one before it", quote(entry.name));
    if (entry.begin > covered) {
      fail("there is a gap of {} bytes before tensor {}", entry.begin - covered, quote(entry.name));
    }
    covered = entry.end;
  }
  const int64_t held = std::ssize(checkpoint.data);
  if (covered > held) {
    fail("the file is cut short: the tensors need {} bytes, but {} are left", covered, held);
  }
  if (covered < held) fail("{} trailing bytes follow the last tensor", held - covered);
}

}  // namespace

Checkpoint read_safetensors(std::string_view file) {
  const std::string_view json = header_json(file);
  Checkpoint checkpoint = parse_safetensors_json(json);
  checkpoint.data = file.substr(kLengthBytes + json.size());
  check_names(checkpoint.entries);
  for (const CheckpointEntry& entry : checkpoint.entries) {
    in_call([&] { return "tensor " + quote(entry.name); }, [&] { check_size(entry); });
  }
  std::sort(checkpoint.entries.begin(), checkpoint.entries.end(), [](const auto& a, const auto& b) {
    return std::tie(a.begin, a.end, a.name) < std::tie(b.begin, b.end, b.name);
  });
  check_coverage(checkpoint);
  return checkpoint;
}

std::string safetensors_header(const std::vector<CheckpointEntry>& entries,
                               std::string_view metadata) {
  std::string header = std::string(kLengthBytes, '\0') + '{';
  if (!metadata.empty()) header.append("\"__metadata__\":").append(metadata);
  for (const CheckpointEntry& entry : entries) {
    std::string shape = to_string(Dims(entry.shape));
    std::erase(shape, ' ');
    header += text(R"({}{}:{{"dtype":{},"shape":{},"data_offsets":[{},{}]}})",
                   header.back() == '{' ? "" : ",", json_string(entry.name),
                   json_string(entry.dtype), shape, entry.begin, entry.end);
  }
  header += '}';
  header.append((64 - header.size() % 64) % 64, ' ');
  const uint64_t size = header.size() - kLengthBytes;
  if (size > kMaxHeaderBytes) fail("the new header has {} bytes, over the limit of 100 MB", size);
  header.replace(0, kLengthBytes, little_endian(size, kLengthBytes));
  return header;
}

std::string_view safetensors_dtype(DType dtype) {
  for (const NamedType& type : kTypes) {
    if (type.bits % 8 == 0 && type.dtype() == dtype) return type.name;
  }
  fail(".safetensors has no dtype for {}", dtype);
}

DType parse_safetensors_dtype(std::string_view name) {
  const NamedType type = find_type(name);
  if (type.bits == 0) fail("its dtype {} is unknown", quote(name));
  if (type.bits % 8 != 0) fail("its dtype {} is packed, with {} bits each", name, type.bits);
  return type.dtype();
}

int safetensors_bits(std::string_view dtype) { return find_type(dtype).bits; }

}  // namespace restride::io
