#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/line_reader.h"
#include "matrix/matrix.h"

namespace buna {

// The rows of one stream of the CNTK text format: numbers, or pairs `index:value`.
class CtfStream {
 public:
  // The rows decide what is not known yet: a dimension of 0, and whether they are sparse.
  CtfStream(std::string name, int dim, std::optional<bool> sparse)
      : name_(std::move(name)), dim_(dim), sparse_(sparse) {}

  const std::string& name() const { return name_; }
  bool sparse() const { return sparse_.value_or(false); }
  int rows() const { return rows_; }
  int dim() const;

  // After an Error, call keep_rows().
  void add_row(const LineReader& lines, std::string_view values);
  void keep_rows(int rows);

  // Whether the rows are sparse, and each is one index with the value 1.
  bool is_one_hot() const;
  // These leave the stream empty. The first also serves sparse rows.
  Matrix take_dense();
  SparseMatrix take_sparse();

 private:
  void add_dense_row(const LineReader& lines, std::string_view values);
  void add_sparse_row(const LineReader& lines, std::string_view values);

  std::string name_;
  int dim_;
  std::optional<bool> sparse_;
  int rows_ = 0;
  std::vector<float> dense_;
  SparseMatrix entries_;
};

}  // namespace buna
