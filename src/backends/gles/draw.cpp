#include "backends/gles/draw.hpp"

#include <array>
#include <vector>

#include "base/check.hpp"

namespace restride::gles {
namespace {

// One triangle that covers the viewport.
constexpr const char* kVertexShader = R"(#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
})";

constexpr const char* kPrelude = R"(#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;
uniform uint targetWidth;
uniform uint rowOffset;
uniform usampler2D source;
uniform uint sourceShift;

uvec2 targetPlace() { return uvec2(gl_FragCoord.xy) + uvec2(0u, rowOffset); }
uint targetTexel() { return targetPlace().y * targetWidth + targetPlace().x; }
uvec4 fetch(uint texel) {
  return texelFetch(source, ivec2(texel & ((1u << sourceShift) - 1u), texel >> sourceShift), 0);
}
)";

void attach_shader(GLuint program, GLenum stage, const std::vector<const char*>& pieces) {
  const GLuint shader = glCreateShader(stage);
  glShaderSource(shader, static_cast<GLsizei>(pieces.size()), pieces.data(), nullptr);
  glCompileShader(shader);
  glAttachShader(program, shader);
  GLint compiled = GL_FALSE;
  glGetShaderiv(shader, GL_COMPILE_STATUS, &compiled);
  std::array<char, 512> log{};
  if (compiled == GL_FALSE) glGetShaderInfoLog(shader, log.size(), nullptr, log.data());
  glDeleteShader(shader);
  if (compiled == GL_FALSE) fail("the GPU's driver cannot compile a shader: {}", log.data());
}

// What every draw uses.
struct Fixtures {
  GLuint framebuffer = 0;
  GLuint vertex_array = 0;
  GLuint sampler = 0;  // Makes any texture readable, whatever filter its owner gave it.

  Fixtures() {
    glGenFramebuffers(1, &framebuffer);
    glGenVertexArrays(1, &vertex_array);
    glGenSamplers(1, &sampler);
    glSamplerParameteri(sampler, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glSamplerParameteri(sampler, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  }
};

const Fixtures& fixtures() {
  static const Fixtures objects;
  return objects;
}

void attach_target(GLuint texture) {
  glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
}

}  // namespace

Program::Program(std::initializer_list<const char*> pieces) : name_(glCreateProgram()) {
  std::vector<const char*> fragment{kPrelude};
  for (const char* piece : pieces) fragment.push_back(piece);
  attach_shader(name_, GL_VERTEX_SHADER, {kVertexShader});
  attach_shader(name_, GL_FRAGMENT_SHADER, fragment);
  glLinkProgram(name_);
  GLint linked = GL_FALSE;
  glGetProgramiv(name_, GL_LINK_STATUS, &linked);
  if (linked == GL_FALSE) {
    std::array<char, 512> log{};
    glGetProgramInfoLog(name_, log.size(), nullptr, log.data());
    fail("the GPU's driver cannot link a shader: {}", log.data());
  }
}

void Program::set(const char* uniform, int64_t value) const {
  glUniform1ui(glGetUniformLocation(name_, uniform), static_cast<GLuint>(value));
}

void Program::set_vectors(const char* uniform, std::span<const GLuint> values) const {
  if (values.empty()) return;
  const auto count = static_cast<GLsizei>(values.size() / 4);
  glUniform4uiv(glGetUniformLocation(name_, uniform), count, values.data());
}

void Program::set_texture(const char* uniform, int unit, const Image& image) const {
  bind_texture(unit, image);
  glBindSampler(unit, fixtures().sampler);
  glUniform1i(glGetUniformLocation(name_, uniform), unit);
}

void Program::set_source(const Texture& texture) const {
  set_texture("source", 0, texture.image());
  set("sourceShift", texture.width_shift());
}

Target::Target(const Image& image) : width_(image.width) {
  glBindFramebuffer(GL_FRAMEBUFFER, fixtures().framebuffer);
  attach_target(image.name);
}

// A texture that stayed attached would outlive its deletion.
Target::~Target() { attach_target(0); }

void Target::draw(const Program& program, int first_row, int row_count, int row_offset) const {
  program.set("targetWidth", width_);
  program.set("rowOffset", row_offset);
  glBindVertexArray(fixtures().vertex_array);
  glViewport(0, first_row, width_, row_count);
  glDrawArrays(GL_TRIANGLES, 0, 3);
}

void bind_texture(int unit, const Image& image) {
  glActiveTexture(GL_TEXTURE0 + unit);
  glBindTexture(GL_TEXTURE_2D, image.name);
}

}  // namespace restride::gles
