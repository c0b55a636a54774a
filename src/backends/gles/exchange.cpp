#include "backends/gles/exchange.hpp"

#include "backends/gles/device.hpp"
#include "backends/gles/draw.hpp"
#include "base/check.hpp"

namespace restride::gles {
namespace {

constexpr const char* kFromFloat = R"(
uniform sampler2D image;
uvec4 bitsAt(ivec2 place) { return floatBitsToUint(texelFetch(image, place, 0)); }
)";
constexpr const char* kFromUint = R"(
uniform usampler2D image;
uvec4 bitsAt(ivec2 place) { return texelFetch(image, place, 0); }
)";
constexpr const char* kToFloat = R"(
out vec4 result;
void store(uvec4 bits) { result = uintBitsToFloat(bits); }
)";
constexpr const char* kToUint = R"(
out uvec4 result;
void store(uvec4 bits) { result = bits; }
)";
constexpr const char* kMove = R"(
uniform uint imageWidth;
void main() { store(bitsAt(ivec2(targetTexel() % imageWidth, targetTexel() / imageWidth))); }
)";

template <const char* const& From, const char* const& To>
const Program& texel_program() {
  static const Program program{From, To, kMove};
  return program;
}

// Returns whether GL accepted the draw.
bool move_texels(const Program& program, const Image& from, const Image& to) {
  clear_others_errors();
  program.use();
  program.set_texture("image", 0, from);
  program.set("imageWidth", from.width);
  Target(to).draw(program, 0, to.height);
  return !take_errors();
}

// A shader reads any format of the same class, and zeros past the edge. OpenGL ES 3.0 cannot be
// asked for a texture's size or format, but checks both when no texels are written at its corner.
bool is_as_described(const Image& image, bool floats) {
  clear_others_errors();
  bind_texture(0, image);
  const GLuint unread[4] = {};
  glTexSubImage2D(GL_TEXTURE_2D, 0, image.width, image.height, 0, 0,
                  floats ? GL_RGBA : GL_RGBA_INTEGER, floats ? GL_FLOAT : GL_UNSIGNED_INT, unread);
  return !take_errors();
}

}  // namespace

Tensor from_texture(const Image& image, DType dtype, const Dims& shape) {
  const ContextLock lock;
  const int64_t needed = TensorSpec(dtype, shape).byte_count();
  if (image.width < 1 || image.height < 1 ||
      int64_t{image.width} * image.height < (needed + kTexelBytes - 1) / kTexelBytes) {
    fail("a texture of {} x {} texels is too small for {} {}", image.width, image.height, dtype,
         shape);
  }
  Tensor x = Tensor::empty(dtype, shape, device());
  const bool floats = dtype == float32;
  const Program& program =
      floats ? texel_program<kFromFloat, kToUint>() : texel_program<kFromUint, kToUint>();
  if (!is_as_described(image, floats) ||
      !move_texels(program, image, Texture::at(x.address()).image())) {
    fail("cannot read the texture: {} needs an {} texture of this context, {} wide and {} high",
         dtype, floats ? "RGBA32F" : "RGBA32UI", image.width, image.height);
  }
  return x;
}

Image to_texture(const Tensor& x) {
  const ContextLock lock;
  const bool floats = x.dtype() == float32;
  const Program& program =
      floats ? texel_program<kFromUint, kToFloat>() : texel_program<kFromUint, kToUint>();
  const Image& from = Texture::at(x.address()).image();
  const Image to = create_image(floats ? GL_RGBA32F : GL_RGBA32UI, from.width, from.height);
  if (!move_texels(program, from, to)) {
    glDeleteTextures(1, &to.name);
    fail("cannot draw to the texture: float32 needs the extension EXT_color_buffer_float");
  }
  return to;
}

}  // namespace restride::gles
