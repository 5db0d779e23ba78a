#include "matrix/matrix_io.h"

#include <limits>
#include <utility>

#include "base/log.h"
#include "io/fields.h"

namespace buna {
namespace {

template <typename Stored>
Matrix read_plain(KaldiReader& reader) {
  const int rows = reader.read_size(), cols = reader.read_size();
  std::vector<float> values;
  reader.read_array<float, Stored>(int64_t{rows} * cols, &values);
  return {rows, cols, std::move(values)};
}

struct CompressedHeader {
  float min, range;
  int32_t rows, cols;

  explicit CompressedHeader(KaldiReader& reader) {
    reader.read_bytes(this, sizeof(*this));
    if (rows < 0 || cols < 0) reader.fail("a matrix cannot be {} by {}", rows, cols);
  }
  int64_t size() const { return int64_t{rows} * cols; }
};

// Evenly spaced values, one for each value of Stored.
template <typename Stored>
void read_levels(KaldiReader& reader, const CompressedHeader& header, int64_t count,
                 std::vector<float>* values) {
  reader.read_array<float, Stored>(count, values);
  const auto step = static_cast<float>(header.range / double{std::numeric_limits<Stored>::max()});
  for (float& value : *values) value = header.min + step * value;
}

template <typename Stored>
Matrix read_evenly_compressed(KaldiReader& reader) {
  const CompressedHeader header(reader);
  std::vector<float> values;
  read_levels<Stored>(reader, header, header.size(), &values);
  return {header.rows, header.cols, std::move(values)};
}

// A byte's value is piecewise linear between its column's 0th, 25th, 75th and 100th percentiles.
float from_percentiles(const float* p, int byte) {
  if (byte <= 64) return p[0] + (p[1] - p[0]) * static_cast<float>(byte) / 64;
  if (byte <= 192) return p[1] + (p[2] - p[1]) * static_cast<float>(byte - 64) / 128;
  return p[2] + (p[3] - p[2]) * static_cast<float>(byte - 192) / 63;
}

Matrix read_compressed_by_column(KaldiReader& reader) {
  constexpr int64_t kPercentiles = 4;
  const CompressedHeader header(reader);
  std::vector<float> percentiles;
  read_levels<uint16_t>(reader, header, kPercentiles * header.cols, &percentiles);
  std::vector<uint8_t> bytes;
  reader.read_array(header.size(), &bytes);
  Matrix matrix(header.rows, header.cols);
  const uint8_t* byte = bytes.data();
  for (int c = 0; c < header.cols; ++c) {
    for (int r = 0; r < header.rows; ++r) {
      matrix(r, c) = from_percentiles(&percentiles[kPercentiles * c], *byte++);
    }
  }
  return matrix;
}

Matrix read_binary_matrix(KaldiReader& reader) {
  if (reader.accept("FM")) return read_plain<float>(reader);
  if (reader.accept("DM")) return read_plain<double>(reader);
  if (reader.accept("CM")) return read_compressed_by_column(reader);
  if (reader.accept("CM2")) return read_evenly_compressed<uint16_t>(reader);
  if (reader.accept("CM3")) return read_evenly_compressed<uint8_t>(reader);
  reader.fail_expecting("a matrix");
}

Matrix read_text_matrix(KaldiReader& reader) {
  if (reader.peek() != '[') reader.fail_expecting("a matrix");
  Input& input = reader.input();
  input.skip(1);
  std::vector<float> values;
  int rows = 0, cols = 0, row_length = 0;
  for (int next = 0; next != ']';) {
    next = input.peek();
    const bool ends_row = next == '\n' || next == '\r' || next == ';' || next == ']';
    if (!ends_row && !is_space(next)) {
      values.push_back(reader.read_float());
      ++row_length;
      continue;
    }
    if (ends_row && row_length > 0) {
      if (rows++ == 0) cols = row_length;
      if (row_length != cols) {
        reader.fail("row {} has {} values, but the first has {}", rows, row_length, cols);
      }
      row_length = 0;
    }
    input.skip(1);
  }
  Matrix matrix(rows, cols, std::move(values));
  if (!all_finite(matrix.view())) BUNA_WARN("A matrix in {} holds inf or nan", input.name());
  return matrix;
}

}  // namespace

Matrix read_matrix(KaldiReader& reader) {
  Matrix matrix = reader.binary() ? read_binary_matrix(reader) : read_text_matrix(reader);
  if (matrix.empty()) return {};  // or a few bytes could stand for billions of empty rows
  return matrix;
}

Matrix read_matrix(const FileName& name) {
  return read_kaldi_file(name, [](KaldiReader& reader) { return read_matrix(reader); });
}

void write_matrix(KaldiWriter& writer, ConstView matrix) {
  if (matrix.empty()) matrix = {};  // Kaldi has no 0 by N matrix
  if (writer.binary()) {
    writer.write_token("FM");
    writer.write_int(matrix.rows);
    writer.write_int(matrix.cols);
    for (int r = 0; r < matrix.rows; ++r) {
      writer.write_bytes(matrix.row(r), matrix.cols * sizeof(float));
    }
    return;
  }
  writer.write_bytes(matrix.empty() ? " [ " : " [");
  for (int r = 0; r < matrix.rows; ++r) {
    writer.write_bytes("\n  ");
    for (int c = 0; c < matrix.cols; ++c) writer.write_float(matrix(r, c));
  }
  writer.write_bytes("]\n");
}

void write_matrix(const FileName& name, ConstView matrix, bool binary) {
  write_kaldi_file(name, binary, [&](KaldiWriter& writer) { write_matrix(writer, matrix); });
}

}  // namespace buna
