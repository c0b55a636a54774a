// The GLSL of the sparse kernel. A 64-bit number is a uvec2, with its low half first.
#pragma once

namespace restride::gles {

// Reads the old indices, which need not be aligned.
inline constexpr const char* kOldIndexShader = R"(
uniform uvec4 matrix;  // In bytes: the offset, an entry's stride, an axis's stride, an index.

uint wordAt(uint address) { return fetch(address >> 4)[(address >> 2) & 3u]; }
uint load32(uint address) {
  uint bits = (address & 3u) * 8u;
  uint low = wordAt(address);
  if (bits != 0u) low = low >> bits | wordAt(address + 4u) << (32u - bits);
  return low;
}
uvec2 oldIndex(uint entry, uint axis) {
  uint address = matrix.x + entry * matrix.y + axis * matrix.z;
  uint low = load32(address);
  return uvec2(low, matrix.w == 8u ? load32(address + 4u) : (low >> 31) * ~0u);
}
)";

// Each texel looks at a batch of entries, and holds the first that is out of range, or ~0.
inline constexpr const char* kCheckShader = R"(
uniform uvec4 shape[32];
uniform uint rank;
uniform uint entryCount;
uniform uint batch;
out uvec4 result;

void main() {
  uint begin = targetTexel() * batch;
  uint end = min(begin + batch, entryCount);
  uint bad = ~0u;
  for (uint entry = begin; entry < end; ++entry) {
    for (uint axis = 0u; axis < rank; ++axis) {
      uvec2 index = oldIndex(entry, axis);
      uvec2 size = shape[axis].xy;
      if (index.y > size.y || (index.y == size.y && index.x >= size.x)) bad = min(bad, entry);
    }
  }
  result = uvec4(bad);
})";

inline constexpr const char* kArithmeticShader = R"(
uvec2 add(uvec2 a, uvec2 b) { return a + b + uvec2(0u, a.x + b.x < a.x); }
uvec2 add32(uvec2 a, uint b) { return add(a, uvec2(b, 0u)); }
uvec2 subtract(uvec2 a, uvec2 b) { return a - b - uvec2(0u, a.x < b.x); }
uvec2 shiftRight(uvec2 a, uint bits) {
  if (bits >= 32u) return uvec2(a.y >> (bits - 32u), 0u);
  return uvec2(a.x >> bits | a.y << 1 << (31u - bits), a.y >> bits);
}
uvec2 widenProduct(uint a, uint b) {
  uint lower = (a >> 16) * (b & 0xffffu) + ((a & 0xffffu) * (b & 0xffffu) >> 16);
  uint upper = (a & 0xffffu) * (b >> 16) + (lower & 0xffffu);
  return uvec2(a * b, (a >> 16) * (b >> 16) + (lower >> 16) + (upper >> 16));
}
uvec2 multiply(uvec2 a, uvec2 b) {
  return widenProduct(a.x, b.x) + uvec2(0u, a.x * b.y + a.y * b.x);
}
uvec2 multiplyHigh(uvec2 a, uvec2 b) {
  uvec2 lower = add32(widenProduct(a.y, b.x), widenProduct(a.x, b.x).y);
  uvec2 upper = add32(widenProduct(a.x, b.y), lower.x);
  return add32(add32(widenProduct(a.y, b.y), lower.y), upper.y);
}
uvec2 divide(uvec2 n, uvec2 magic, uint shift) {
  uvec2 high = multiplyHigh(n, magic);
  return shiftRight(add(high, shiftRight(subtract(n, high), 1u)), shift);
}
)";

// The source of a CopyDraw: the C-contiguous matrix of new indices, computed as it is read.
// An instruction is two vectors. The first holds an extent and a weight. The second holds the
// divisor's magic number; a word whose bytes are the opcode, the axis and the shift; and a word
// with a bit for each new axis that needs the instruction.
inline constexpr const char* kNewIndexShader = R"(
const uint MERGE = 0u, SPLIT = 1u;
uniform uvec4 instructions[128];
uniform uint instructionCount;
uniform uint newRank;
uniform uint newIndexBytes;

uvec2 newIndex(uint entry, uint newAxis) {
  uvec2 merged = uvec2(0u);
  uvec2 index = uvec2(0u);
  for (uint i = 0u; i < instructionCount; ++i) {
    uvec4 sizes = instructions[2u * i];
    uvec4 action = instructions[2u * i + 1u];
    if ((action.w >> newAxis & 1u) == 0u) continue;
    uint opcode = action.z & 255u;
    uint axis = action.z >> 8 & 255u;
    if (opcode == MERGE) {
      merged = add(multiply(merged, sizes.xy), oldIndex(entry, axis));
    } else {
      uvec2 quotient = opcode == SPLIT ? divide(merged, action.xy, action.z >> 16) : uvec2(0u);
      uvec2 digit = subtract(merged, multiply(quotient, sizes.xy));
      if (axis == newAxis) index = add(index, multiply(digit, sizes.zw));
      merged = quotient;
    }
  }
  return index;
}

uvec4 load(uint address) {
  uint place = address / newIndexBytes;
  uvec2 index = newIndex(place / newRank, place % newRank);
  return newIndexBytes == 8u ? index.xyxy : index.xxxx;
}
)";

}  // namespace restride::gles
