// Running a fragment shader once for each texel of some rows of a texture.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "backends/gles/texture.hpp"

namespace restride::gles {

// Keep each in a static variable: it is compiled once, and lives as long as the context.
class Program {
 public:
  // The pieces of a fragment shader. They follow a prelude that declares:
  //   uint targetTexel()       the number of the texel being drawn
  //   uvec4 fetch(uint texel)  a texel of the texture given to set_source
  explicit Program(std::initializer_list<const char*> pieces);

  // Comes before the setters.
  void use() const { glUseProgram(name_); }
  void set(const char* uniform, int64_t value) const;
  void set_vectors(const char* uniform, std::span<const GLuint> values) const;
  void set_texture(const char* uniform, int unit, const Image& image) const;
  void set_source(const Texture& texture) const;

 private:
  GLuint name_;
};

// While it exists, draws go to this texture and pixels are read from it.
class Target {
 public:
  explicit Target(const Image& image);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  // The shader sees this texture's rows as starting at `row_offset`.
  void draw(const Program& program, int first_row, int row_count, int row_offset = 0) const;

 private:
  int width_;
};

// `unit` is 0 or 1: the two whose state a shared context gets back.
void bind_texture(int unit, const Image& image);

}  // namespace restride::gles
