// The loops that the author of an inference engine would write by hand. The sizes of tensors come
// at run time, and those of a layout's blocks at compile time.
#pragma once

#include <algorithm>
#include <cstdint>

namespace loops {

template <class T>
void pixel_shuffle(const T* __restrict x, T* __restrict y, int64_t channels, int64_t height,
                   int64_t width, int64_t r) {
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t h = 0; h < height; ++h) {
      for (int64_t p = 0; p < r; ++p, y += width * r) {
        for (int64_t q = 0; q < r; ++q) {
          const T* row = x + (((c * r + p) * r + q) * height + h) * width;
          for (int64_t w = 0; w < width; ++w) y[w * r + q] = row[w];
        }
      }
    }
  }
}

template <class T>
void depth_to_space_nhwc(const T* __restrict x, T* __restrict y, int64_t channels, int64_t height,
                         int64_t width, int64_t r) {
  const int64_t run = r * channels;
  for (int64_t h = 0; h < height; ++h) {
    for (int64_t p = 0; p < r; ++p) {
      for (int64_t w = 0; w < width; ++w)
        y = std::copy_n(x + ((h * width + w) * r + p) * run, run, y);
    }
  }
}

// In strips, so that the lines that it reads stay in the cache.
template <class T>
void transpose(const T* __restrict x, T* __restrict y, int64_t rows, int64_t columns) {
  constexpr int64_t kStrip = 64;
  for (int64_t first = 0; first < rows; first += kStrip) {
    const int64_t last = std::min(first + kStrip, rows);
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = first; i < last; ++i) y[j * rows + i] = x[i * columns + j];
    }
  }
}

// Puts `above` rows of zeros around each plane, and `beside` zeros around each row.
template <class T>
void pad(const T* __restrict x, T* __restrict y, int64_t planes, int64_t height, int64_t width,
         int64_t above, int64_t beside) {
  const int64_t margin = above * (width + 2 * beside) + beside;
  for (int64_t plane = 0; plane < planes; ++plane) {
    for (int64_t h = 0; h < height; ++h, x += width) {
      y = std::copy_n(x, width, std::fill_n(y, h == 0 ? margin : 2 * beside, T{}));
    }
    y = std::fill_n(y, margin, T{});
  }
}

template <class T>
void concatenate(const T* __restrict a, const T* __restrict b, T* __restrict y, int64_t rows,
                 int64_t a_width, int64_t b_width) {
  for (int64_t i = 0; i < rows; ++i) {
    y = std::copy_n(b + i * b_width, b_width, std::copy_n(a + i * a_width, a_width, y));
  }
}

// (rows b) columns -> rows columns b, with zeros in the last block.
template <int64_t kBlock, class T>
void block_rows(const T* __restrict x, T* __restrict y, int64_t rows, int64_t columns) {
  for (; rows >= kBlock; rows -= kBlock, x += kBlock * columns, y += kBlock * columns) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t b = 0; b < kBlock; ++b) y[j * kBlock + b] = x[b * columns + j];
    }
  }
  if (rows == 0) return;
  std::fill_n(y, kBlock * columns, T{});
  for (int64_t b = 0; b < rows; ++b) {
    for (int64_t j = 0; j < columns; ++j) y[j * kBlock + b] = x[b * columns + j];
  }
}

// rows (columns b) -> columns rows b, with zeros in the last block.
template <int64_t kBlock, class T>
void block_columns(const T* __restrict x, T* __restrict y, int64_t rows, int64_t columns) {
  int64_t j = 0;
  for (; j + kBlock <= columns; j += kBlock) {
    for (int64_t i = 0; i < rows; ++i, y += kBlock) {
      for (int64_t b = 0; b < kBlock; ++b) y[b] = x[i * columns + j + b];
    }
  }
  if (j == columns) return;
  std::fill_n(y, kBlock * rows, T{});
  for (int64_t i = 0; i < rows; ++i) std::copy_n(x + i * columns + j, columns - j, y + i * kBlock);
}

// For a square kernel, with a margin of half its size.
template <class T>
void im2col(const T* __restrict x, T* __restrict y, int64_t channels, int64_t height, int64_t width,
            int64_t kernel, int64_t stride) {
  const int64_t margin = kernel / 2;
  const int64_t out_width = (width - 1) / stride + 1;
  for (int64_t c = 0; c < channels; ++c) {
    for (int64_t tap = 0; tap < kernel * kernel; ++tap) {
      const int64_t top = tap / kernel - margin;
      const int64_t left = tap % kernel - margin;
      const int64_t first = std::max<int64_t>(stride - 1 - left, 0) / stride;
      const int64_t last = std::min((width - 1 - left) / stride + 1, out_width);
      for (int64_t h = top; h < top + height; h += stride, y += out_width) {
        if (h < 0 || h >= height) {
          std::fill_n(y, out_width, T{});
          continue;
        }
        const T* row = x + (c * height + h) * width;
        std::fill(y, y + first, T{});
        for (int64_t w = first; w < last; ++w) y[w] = row[w * stride + left];
        std::fill(y + last, y + out_width, T{});
      }
    }
  }
}

}  // namespace loops
