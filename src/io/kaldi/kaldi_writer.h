#pragma once

#include <cstdint>
#include <string_view>

#include "base/span.h"
#include "io/output.h"

namespace buna {

// Writes one object in Kaldi's binary or text form, byte for byte as Kaldi does.
class KaldiWriter {
 public:
  // Writes the binary header `\0B`.
  KaldiWriter(Output& output, bool binary);

  bool binary() const { return binary_; }
  Output& output() { return output_; }

  void write_token(std::string_view token);
  void write_int(int32_t value);
  void write_float(float value);
  void write_double(double value);
  void write_bool(bool value);
  void write_ints(Span<const int32_t> values);
  void write_vector(Span<const float> values);

  // The same bytes in both forms.
  void write_bytes(std::string_view bytes) { output_.write(bytes); }
  void write_bytes(const void* data, size_t size) { output_.write(data, size); }
  // Layout, such as a newline, that only the text form has.
  void write_if_text(std::string_view text);

 private:
  template <typename T>
  void write_number(T value);
  template <typename T>
  void write_list(Span<const T> values);

  Output& output_;
  bool binary_;
};

// Opens `name`, calls write(KaldiWriter&), and closes.
template <typename Write>
void write_kaldi_file(const FileName& name, bool binary, const Write& write) {
  Output output(name);
  KaldiWriter writer(output, binary);
  write(writer);
  output.close();
}

}  // namespace buna
