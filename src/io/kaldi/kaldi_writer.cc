#include "io/kaldi/kaldi_writer.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>
#include <type_traits>

#include "base/error.h"
#include "io/fields.h"

namespace buna {
namespace {

constexpr int kTextDigits = 7;

int32_t checked_size(size_t size) {
  BUNA_ASSERT(size <= std::numeric_limits<int32_t>::max());
  return static_cast<int32_t>(size);
}

}  // namespace

KaldiWriter::KaldiWriter(Output& output, bool binary) : output_(output), binary_(binary) {
  if (binary_) output_.write("\0B", 2);
}

void KaldiWriter::write_token(std::string_view token) {
  BUNA_ASSERT(!token.empty() && std::none_of(token.begin(), token.end(), is_space));
  output_.write(token);
  output_.write(" ");
}

template <typename T>
void KaldiWriter::write_number(T value) {
  char bytes[32];
  if (binary_) {
    bytes[0] = sizeof(T);
    std::memcpy(bytes + 1, &value, sizeof(T));
    return output_.write(bytes, 1 + sizeof(T));
  }
  char* end = bytes + sizeof(bytes) - 1;
  if constexpr (std::is_integral_v<T>) {
    end = std::to_chars(bytes, end, value).ptr;
  } else {
    end = std::to_chars(bytes, end, value, std::chars_format::general, kTextDigits).ptr;
  }
  *end++ = ' ';
  output_.write(bytes, end - bytes);
}

void KaldiWriter::write_int(int32_t value) { write_number(value); }

void KaldiWriter::write_float(float value) { write_number(value); }

void KaldiWriter::write_double(double value) { write_number(value); }

void KaldiWriter::write_bool(bool value) {
  output_.write(value ? "T" : "F");
  write_if_text(" ");
}

template <typename T>
void KaldiWriter::write_list(Span<const T> values) {
  if (binary_) {
    write_int(checked_size(values.size()));
    return output_.write(values.data(), values.size() * sizeof(T));
  }
  output_.write("[ ");
  for (const T value : values) write_number(value);
  output_.write("]\n");
}

void KaldiWriter::write_ints(Span<const int32_t> values) { write_list(values); }

void KaldiWriter::write_vector(Span<const float> values) {
  output_.write(binary_ ? "FV " : " ");
  write_list(values);
}

void KaldiWriter::write_if_text(std::string_view text) {
  if (!binary_) output_.write(text);
}

}  // namespace buna
