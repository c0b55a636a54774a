#include "backends/gles/texture.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "backends/gles/draw.hpp"
#include "base/check.hpp"

namespace restride::gles {
namespace {

// The greatest power of two that a texture's side may be.
int64_t max_side() {
  static std::atomic<int64_t> side = 0;
  if (side == 0) {
    const ContextLock lock;
    GLint size = 0;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &size);
    side = std::bit_floor(static_cast<uint32_t>(size));
  }
  return side;
}

// Freed images wait here for a tensor of the same size. A new one must be checked for errors, which
// stalls a GPU, and a browser clears it too.
class SpareImages {
 public:
  std::optional<Image> take(int width, int height) {
    const std::lock_guard lock(mutex_);
    const auto fit = std::find_if(images_.begin(), images_.end(), [&](const Image& image) {
      return image.width == width && image.height == height;
    });
    if (fit == images_.end()) return std::nullopt;
    const Image image = *fit;
    images_.erase(fit);
    return image;
  }

  void give(const Image& image) {
    if (bytes_of(image) > kMaxBytes) return delete_images({image});
    delete_images(keep_at_most(kMaxImages - 1, kMaxBytes - bytes_of(image)));
    const std::lock_guard lock(mutex_);
    images_.push_back(image);
  }

  void clear() { delete_images(keep_at_most(0, 0)); }

 private:
  static constexpr size_t kMaxImages = 16;
  static constexpr int64_t kMaxBytes = int64_t{64} << 20;

  static int64_t bytes_of(const Image& image) { return kTexelBytes * image.width * image.height; }

  static void delete_images(const std::vector<Image>& images) {
    if (images.empty()) return;
    const ContextLock lock;
    for (const Image& image : images) glDeleteTextures(1, &image.name);
  }

  // Keeps the newest, and returns the others.
  std::vector<Image> keep_at_most(size_t count, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    auto kept = images_.end();
    for (; kept != images_.begin() && count > 0 && bytes_of(kept[-1]) <= bytes; --count)
      bytes -= bytes_of(*--kept);
    std::vector<Image> others(images_.begin(), kept);
    images_.erase(images_.begin(), kept);
    return others;
  }

  std::mutex mutex_;
  std::vector<Image> images_;  // The oldest first.
};

SpareImages& spare_images() {
  // Never destroyed, since a static tensor may be released after it would have been.
  static auto* const spares = new SpareImages;
  return *spares;
}

Image any_image(int width, int height) {
  if (const std::optional<Image> spare = spare_images().take(width, height)) return *spare;
  const ContextLock lock;
  try {
    return create_image(GL_RGBA32UI, width, height);
  } catch (const OutOfMemory&) {
    spare_images().clear();
    return create_image(GL_RGBA32UI, width, height);
  }
}

int square_width_shift(int64_t bytes) {
  // Shaders count bytes in 32 bits.
  const int64_t limit =
      std::min<int64_t>(max_side() * max_side() * kTexelBytes, std::numeric_limits<int32_t>::max());
  if (bytes > limit) {
    fail("a tensor of {} bytes is too large for this GPU, whose limit is {} bytes", bytes, limit);
  }
  const auto last_texel = static_cast<uint32_t>(std::max<int64_t>(bytes - 1, 0) / kTexelBytes);
  return (static_cast<int>(std::bit_width(last_texel)) + 1) / 2;
}

void write_rows(const Image& image, int first, int count, const void* from) {
  bind_texture(0, image);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, first, image.width, count, GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                  from);
}

void read_rows(const Image& image, int first, int count, void* to) {
  const Target source(image);
  glReadPixels(0, first, image.width, count, GL_RGBA_INTEGER, GL_UNSIGNED_INT, to);
}

// When a browser's GPU process dies, reads do nothing for a while before any error says so.
void check_reads_work() {
  using Texel = std::array<GLuint, 4>;
  static constexpr Texel kKnown{1, 2, 3, 4};
  static const Image known = [] {
    const Image image = create_image(GL_RGBA32UI, 1, 1);
    write_rows(image, 0, 1, kKnown.data());
    return image;
  }();
  Texel texel{};
  read_rows(known, 0, 1, texel.data());
  if (texel != kKnown) fail("the GPU's context was lost");
}

// A part of a transfer: whole rows that GL can move in place, or bytes of one row.
struct Piece {
  int row;
  int whole_rows;
  int64_t offset_in_row;
  int64_t offset_on_host;
  size_t bytes;
};

template <class Visit>
void for_each_piece(int64_t row_bytes, int64_t offset, const std::byte* host, int64_t count,
                    const Visit& visit) {
  for (int64_t done = 0; done < count;) {
    const int64_t in_row = (offset + done) % row_bytes;
    const bool aligned = reinterpret_cast<uintptr_t>(host + done) % sizeof(GLuint) == 0;
    const int64_t rows = in_row == 0 && aligned ? (count - done) / row_bytes : 0;
    const int64_t bytes = rows > 0 ? rows * row_bytes : std::min(count - done, row_bytes - in_row);
    visit(Piece{static_cast<int>((offset + done) / row_bytes), static_cast<int>(rows), in_row, done,
                static_cast<size_t>(bytes)});
    done += bytes;
  }
}

}  // namespace

Image create_image(GLenum format, int width, int height) {
  Image image{0, width, height};
  clear_others_errors();
  glGenTextures(1, &image.name);
  bind_texture(0, image);
  glTexStorage2D(GL_TEXTURE_2D, 1, format, width, height);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  const GLenum error = glGetError();
  if (error == GL_NO_ERROR) return image;
  glDeleteTextures(1, &image.name);
  const int64_t bytes = kTexelBytes * width * height;
  if (error == GL_OUT_OF_MEMORY)
    fail<OutOfMemory>("out of memory: the GPU cannot allocate {} bytes", bytes);
  fail("the GPU cannot allocate {} bytes", bytes);
}

Texture::Texture(int64_t bytes) : Texture(bytes, square_width_shift(bytes)) {}

Texture::Texture(int64_t bytes, int width_shift) : bytes_(bytes), width_shift_(width_shift) {
  const int64_t rows = std::max<int64_t>((bytes + row_bytes() - 1) / row_bytes(), 1);
  image_ = any_image(1 << width_shift, static_cast<int>(rows));
}

Texture::~Texture() {
  try {
    spare_images().give(image_);
  } catch (const std::exception&) {
    // A lost context took its textures with it.
  }
}

void Texture::write(int64_t offset, const std::byte* from, int64_t count) const {
  const bool everything = count == bytes_;
  std::vector<std::byte> row(static_cast<size_t>(row_bytes()));
  for_each_piece(row_bytes(), offset, from, count, [&](const Piece& piece) {
    const std::byte* bytes = from + piece.offset_on_host;
    if (piece.whole_rows > 0) return write_rows(image_, piece.row, piece.whole_rows, bytes);
    if (!everything) read_rows(image_, piece.row, 1, row.data());
    std::memcpy(row.data() + piece.offset_in_row, bytes, piece.bytes);
    write_rows(image_, piece.row, 1, row.data());
  });
}

void Texture::read(int64_t offset, std::byte* to, int64_t count) const {
  std::vector<std::byte> row(static_cast<size_t>(row_bytes()));
  for_each_piece(row_bytes(), offset, to, count, [&](const Piece& piece) {
    std::byte* bytes = to + piece.offset_on_host;
    if (piece.whole_rows > 0) return read_rows(image_, piece.row, piece.whole_rows, bytes);
    read_rows(image_, piece.row, 1, row.data());
    std::memcpy(bytes, row.data() + piece.offset_in_row, piece.bytes);
  });
  take_errors();
  check_reads_work();
}

}  // namespace restride::gles
