#pragma once

#include <cstdint>
#include <vector>

#include "base/numbering.h"
#include "matrix/device_array.h"

namespace buna {

// A parameter of which a minibatch reads few rows. Those get slots in the order of their first use,
// and only they are fetched, given a gradient and updated.
class Table {
 public:
  Table(Device& device, View values)
      : values_(values),
        slots_(values.rows),
        device_rows_(device),
        used_(device),
        gradient_(device) {}

  void clear() {
    slots_.forget(rows_);
    rows_.clear();
  }
  int32_t slot_of(int32_t row) { return slots_.number(row, &rows_); }
  int size() const { return static_cast<int>(rows_.size()); }
  // The row in each slot.
  const std::vector<int32_t>& rows() const { return rows_; }

  // Ends the giving of slots, and makes room for the gradient.
  void upload() {
    device_rows_.upload(rows_);
    gradient_.resize(size(), values_.cols);
  }
  const int32_t* device_rows() const { return device_rows_.data(); }
  // These two have a row for each slot.
  ConstView fetch() {
    upload();
    const View used = used_.resize(size(), values_.cols);
    device_rows_.device().combine(values_, device_rows(), 1, 0, used);
    return used;
  }
  View gradient() const { return gradient_.view(); }

 private:
  View values_;
  Numbering slots_;
  std::vector<int32_t> rows_;
  DeviceArray<int32_t> device_rows_;
  DeviceMatrix used_, gradient_;
};

}  // namespace buna
