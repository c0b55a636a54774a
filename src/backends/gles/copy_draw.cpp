#include "backends/gles/copy_draw.hpp"

#include "base/check.hpp"

namespace restride::gles {

// The shape is all in uniforms, so this one shader serves every copy. Addresses wrap around in 32
// bits, which is how negative strides work.
const char* const kCopyShader = R"(
uniform uvec4 loops[32];  // Extent, source stride, destination stride.
uniform uint loopCount;
uniform uint elementBytes;
uniform uint sourceOffset;
uniform uint targetOffset;
uniform uint unit;  // Bytes that move together: a power of two, up to 16.
uniform uint keepPrevious;
uniform usampler2D previous;
out uvec4 result;

// Whether the copy writes the byte at `address`, and if so from where.
bool locate(uint address, out uint from) {
  uint rest = address - targetOffset;
  bool inside = address >= targetOffset;
  from = sourceOffset;
  for (uint i = 0u; i < loopCount; ++i) {
    uvec4 walk = loops[i];
    uint index = rest / walk.z;
    inside = inside && index < walk.x;
    rest -= index * walk.z;
    from += index * walk.y;
  }
  from += rest;
  return inside && rest < elementBytes;
}

// Brings the unit at byte `from` of a texel to byte `to`.
uvec4 moveUnit(uvec4 texel, uint from, uint to) {
  if (unit < 16u) texel = (from & 8u) == 0u ? texel.xyxy : texel.zwzw;
  if (unit < 8u) texel = (from & 4u) == 0u ? texel.xxxx : texel.yyyy;
  return texel >> (from & 3u) * 8u << (to & 3u) * 8u;
}

uvec4 unitMask(uint at) {
  uint bits = unit < 4u ? ((1u << unit * 8u) - 1u) << (at & 3u) * 8u : ~0u;
  return uvec4(lessThan(uvec4(0u, 4u, 8u, 12u) - (at & 12u), uvec4(unit))) * bits;
}

void main() {
  uvec4 texel = uvec4(0u);
  bool written = keepPrevious != 0u;
  if (written) texel = texelFetch(previous, ivec2(targetPlace()), 0);
  uint first = targetTexel() * 16u;
  for (uint at = 0u; at < 16u; at += unit) {
    uint from;
    if (locate(first + at, from)) {
      texel ^= (texel ^ moveUnit(load(from), from, at)) & unitMask(at);
      written = true;
    }
  }
  if (!written) discard;
  result = texel;
})";

CopyDraw::CopyDraw(const CopyPlan& plan, int64_t widest_unit)
    : element_bytes_(plan.element_bytes),
      span_(element_bytes_),
      alignment_(element_bytes_ | widest_unit) {
  const std::vector<Loop>& loops = plan.loops;
  if (loops.size() > kMaxRank) fail("gles does not support copies of more than 32 loops");
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    if (loop->dst_stride < span_) fail("gles does not support an output whose axes interleave");
    dense_ = dense_ && loop->dst_stride == span_;
    span_ += (loop->extent - 1) * loop->dst_stride;
    alignment_ |= loop->src_stride | loop->dst_stride;
  }
  for (const Loop& loop : loops) {
    for (const int64_t value : {loop.extent, loop.src_stride, loop.dst_stride, int64_t{0}}) {
      loops_.push_back(static_cast<GLuint>(value));
    }
  }
}

// Whether some texel holds both bytes that the copy writes and bytes that it must leave.
bool CopyDraw::shares_texels(const Texture& dst, int64_t begin, int64_t unit) const {
  if (unit == kTexelBytes) return false;
  const int64_t end = begin + span_;
  return !dense_ || begin % kTexelBytes != 0 || (end % kTexelBytes != 0 && end != dst.bytes());
}

void CopyDraw::run(const Program& program, const Texture& src, int64_t src_offset,
                   Address dst) const {
  const Texture& target = Texture::at(dst);
  const int64_t alignment = alignment_ | src_offset | dst.offset;
  const int64_t unit = alignment & -alignment;
  const auto first_row = static_cast<int>(dst.offset / target.row_bytes());
  const auto rows = static_cast<int>((dst.offset + span_ - 1) / target.row_bytes()) - first_row + 1;
  // A shader may not read the texture that it draws to, so such a draw goes to a second one.
  const bool staged = &src == &target || shares_texels(target, dst.offset, unit);

  program.set_vectors("loops", loops_);
  program.set("loopCount", std::ssize(loops_) / 4);
  program.set("elementBytes", element_bytes_);
  program.set("sourceOffset", src_offset);
  program.set("targetOffset", dst.offset);
  program.set("unit", unit);
  program.set("keepPrevious", staged ? 1 : 0);
  program.set_texture("previous", 1, (staged ? target : src).image());
  if (!staged) {
    program.set_source(src);
    return Target(target.image()).draw(program, first_row, rows);
  }
  const Texture stage(rows * target.row_bytes(), target.width_shift());
  const Target stage_target(stage.image());
  program.set_source(src);
  stage_target.draw(program, 0, rows, first_row);
  bind_texture(0, target.image());
  glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, first_row, 0, 0, target.image().width, rows);
}

}  // namespace restride::gles
