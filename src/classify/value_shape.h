#pragma once

namespace buna {

// What the rows of a network's input, or of a layer's value, are.
struct ValueShape {
  enum class Kind { kDense, kSparse, kIds };

  Kind kind = Kind::kDense;
  int dim = 0;     // the columns of a row; for kIds, the number of different ids
  int levels = 0;  // 0: a row for each sample. 1: a sequence of rows. 2: a sequence of those
  // Above 0 if a row is an image, whose element (y, x, channel) is at (y * width + x) * channels()
  // + channel.
  int height = 0, width = 0;

  bool is_image() const { return height > 0; }
  int channels() const { return is_image() ? dim / (height * width) : dim; }

  bool operator==(const ValueShape& other) const {
    return kind == other.kind && dim == other.dim && levels == other.levels &&
           height == other.height && width == other.width;
  }
  bool operator!=(const ValueShape& other) const { return !(*this == other); }
};

}  // namespace buna
