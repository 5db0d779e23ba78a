// Paddle's parameter files: a directory with a file for each parameter, named after it. A file has
// no name or shape, so the reader must know those.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "matrix/matrix.h"

namespace buna {

enum class ParameterStorage { kDense, kCsr };

struct NamedParameter {
  std::string name;
  ConstView values;
};

// Makes the directory if need be. An earlier set of files stays until all of these are whole.
void write_parameters(const std::string& directory, const std::vector<NamedParameter>& parameters,
                      ParameterStorage storage = ParameterStorage::kDense);

// The file may be dense, CSR or CSC. Returns nothing if it cannot be opened, and throws Error if it
// is damaged or has another size.
std::optional<Matrix> read_parameter(const std::string& directory, const std::string& name,
                                     int rows, int cols);

// What becomes of a parameter that a stored model lacks.
class MissingParameters {
 public:
  // Throws Error unless `policy` is fail, rand or zero.
  explicit MissingParameters(std::string_view policy);

  // Throws Error, or else warns and returns zeros, or nothing to keep the random first values.
  std::optional<Matrix> stand_in(const std::string& source, const std::string& name, int rows,
                                 int cols) const;

 private:
  std::string policy_;
};

}  // namespace buna
