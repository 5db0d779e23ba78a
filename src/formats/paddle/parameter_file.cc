#include "formats/paddle/parameter_file.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "io/fields.h"
#include "io/files/staged_files.h"
#include "io/input.h"
#include "io/option_checks.h"
#include "io/output.h"

namespace buna {
namespace {

// The values follow. After those, CSR has the rows' offsets and the columns, and CSC has the rows
// and the columns' offsets.
struct Header {
  int32_t version = 0;
  uint32_t value_size = sizeof(float);
  uint64_t count = 0;
};

std::string path_of(const std::string& directory, const std::string& name) {
  if (name.find('/') != std::string::npos) fail("a file cannot be named {}", in_quotes(name));
  return std::filesystem::path(directory) / name;
}

template <typename T>
void write_array(Output& output, const std::vector<T>& values) {
  output.write(values.data(), values.size() * sizeof(T));
}

SparseMatrix without_zeros(ConstView dense) {
  SparseMatrix sparse;
  for (int r = 0; r < dense.rows; ++r) {
    for (int c = 0; c < dense.cols; ++c) {
      if (dense(r, c) != 0) sparse.add(c, dense(r, c));
    }
    sparse.end_row();
  }
  return sparse;
}

// Nothing, unless `structure` is that of a matrix of this shape.
std::optional<Matrix> expand(const std::vector<float>& values,
                             const std::vector<int32_t>& structure, int rows, int cols,
                             bool by_column) {
  const size_t lines = by_column ? cols : rows;
  if (structure.size() != values.size() + lines + 1) return std::nullopt;
  const int32_t* offsets = structure.data() + (by_column ? values.size() : 0);
  const int32_t* places = structure.data() + (by_column ? 0 : lines + 1);
  if (offsets[0] != 0 || offsets[lines] != static_cast<int64_t>(values.size()) ||
      !std::is_sorted(offsets, offsets + lines + 1)) {
    return std::nullopt;
  }
  Matrix matrix(rows, cols);
  for (int line = 0; line < static_cast<int>(lines); ++line) {
    for (int32_t e = offsets[line]; e < offsets[line + 1]; ++e) {
      if (places[e] < 0 || places[e] >= (by_column ? rows : cols)) return std::nullopt;
      (by_column ? matrix(places[e], line) : matrix(line, places[e])) += values[e];
    }
  }
  return matrix;
}

Matrix read_values(Input& input, int rows, int cols) {
  const auto read = [&](void* data, size_t bytes) {
    if (input.read(data, bytes) != bytes) fail("the file is cut short");
  };
  Header header;
  read(&header, sizeof header);
  if (header.version != 0) fail("it has version {}, and only 0 can be read", header.version);
  if (header.value_size != sizeof(float))
    fail("its values have {} bytes, not 4", header.value_size);
  const uint64_t size = static_cast<uint64_t>(rows) * cols;
  const auto refuse_count = [&] {
    fail("it has {} values, but the parameter is {} x {}", header.count, rows, cols);
  };
  if (header.count > size) refuse_count();
  std::vector<float> values(header.count);
  read(values.data(), values.size() * sizeof(float));
  if (input.peek() == Input::kEnd) {
    if (header.count != size) refuse_count();
    return {rows, cols, std::move(values)};
  }

  // One more than either form has, so that a longer file fits neither.
  std::vector<int32_t> structure(values.size() + std::max(rows, cols) + 2);
  const size_t bytes = input.read(structure.data(), structure.size() * sizeof(int32_t));
  structure.resize(bytes % sizeof(int32_t) == 0 ? bytes / sizeof(int32_t) : 0);
  for (const bool by_column : {false, true}) {
    if (auto matrix = expand(values, structure, rows, cols, by_column)) return std::move(*matrix);
  }
  fail("what follows its values is not the structure of a sparse {} x {} matrix", rows, cols);
}

void write_values(const std::string& path, ConstView values, ParameterStorage storage) {
  Output output(plain_path(path));
  Header header;
  if (storage == ParameterStorage::kDense) {
    header.count = values.size();
    output.write(&header, sizeof header);
    for (int r = 0; r < values.rows; ++r) output.write(values.row(r), values.cols * sizeof(float));
  } else {
    const SparseMatrix sparse = without_zeros(values);
    header.count = sparse.values.size();
    output.write(&header, sizeof header);
    write_array(output, sparse.values);
    write_array(output, sparse.offsets);
    write_array(output, sparse.columns);
  }
  output.close();
}

}  // namespace

void write_parameters(const std::string& directory, const std::vector<NamedParameter>& parameters,
                      ParameterStorage storage) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const NamedParameter& parameter : parameters) {
    names.push_back(std::filesystem::path(path_of(directory, parameter.name)).filename());
  }
  const StagedFiles staged(directory, std::move(names));
  for (const auto& [name, values] : parameters) {
    write_values(path_of(staged.folder(), name), values, storage);
  }
  staged.commit();
}

std::optional<Matrix> read_parameter(const std::string& directory, const std::string& name,
                                     int rows, int cols) {
  if (!std::filesystem::is_directory(directory)) fail("{} is not a directory", directory);
  const std::string path = path_of(directory, name);
  if (access(path.c_str(), R_OK) != 0) return std::nullopt;
  Input input(plain_path(path));
  Matrix values = with_context(path, [&] { return read_values(input, rows, cols); });
  if (!all_finite(values.view())) fail("{} holds inf or nan", path);
  return values;
}

MissingParameters::MissingParameters(std::string_view policy) : policy_(policy) {
  require_one_of("missing-parameters", policy, {"fail", "rand", "zero"});
}

std::optional<Matrix> MissingParameters::stand_in(const std::string& source,
                                                  const std::string& name, int rows,
                                                  int cols) const {
  if (policy_ == "fail") {
    fail("{} has no {}; --missing-parameters=rand or zero would go on", source, name);
  }
  const bool zero = policy_ == "zero";
  BUNA_WARN("{} has no {}, which starts as {}", source, name, zero ? "zeros" : "the xconfig says");
  return zero ? std::optional(Matrix(rows, cols)) : std::nullopt;
}

}  // namespace buna
