// Device memory with an owner. It keeps its room when it shrinks, so steady steps do not allocate.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "base/span.h"
#include "matrix/device.h"
#include "matrix/matrix.h"

namespace buna {

template <typename T>
class DeviceArray {
 public:
  // The elements start as zeros.
  explicit DeviceArray(Device& device, size_t size = 0) : device_(&device) { resize(size); }
  DeviceArray(DeviceArray&& other) noexcept
      : device_(other.device_),
        data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        capacity_(std::exchange(other.capacity_, 0)) {}
  ~DeviceArray() { release(); }

  Device& device() const { return *device_; }
  // Null when the array is empty, which operations take for an argument left out.
  T* data() const { return size_ > 0 ? data_ : nullptr; }
  size_t size() const { return size_; }

  // Growing past the room loses the contents. The new room has slack, for sizes that creep.
  void resize(size_t size) {
    if (size > capacity_) {
      const size_t capacity = capacity_ == 0 ? size : size + size / 4;
      release();
      data_ = static_cast<T*>(device_->allocate(capacity * sizeof(T)));
      capacity_ = capacity;
    }
    size_ = size;
  }

  void upload(Span<const T> values) {
    resize(values.size());
    device_->upload(data_, values.data(), size_ * sizeof(T));
  }
  void upload_one(const T& value) { upload({&value, 1}); }

  std::vector<T> download() const {
    std::vector<T> values(size_);
    device_->download(values.data(), data_, size_ * sizeof(T));
    return values;
  }

 private:
  void release() {
    if (data_) device_->release(data_, capacity_ * sizeof(T));
    data_ = nullptr;
    size_ = capacity_ = 0;
  }

  Device* device_;
  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// Rows begin on 32-byte boundaries, as vector loads and tensor cores like.
inline int64_t padded_stride(int cols) { return (int64_t{cols} + 7) / 8 * 8; }

class DeviceMatrix {
 public:
  // The elements start as zeros.
  explicit DeviceMatrix(Device& device, int rows = 0, int cols = 0) : memory_(device) {
    resize(rows, cols);
  }
  DeviceMatrix(Device& device, ConstView host) : memory_(device) { upload(host); }

  View view() const { return view_; }

  // The contents are undefined afterwards, unless the shape is the same.
  View resize(int rows, int cols) {
    memory_.resize(rows * padded_stride(cols));
    return view_ = {memory_.data(), rows, cols, padded_stride(cols)};
  }

  void upload(ConstView host) { memory_.device().upload(resize(host.rows, host.cols), host); }

 private:
  DeviceArray<float> memory_;
  View view_;
};

inline Matrix download(Device& device, ConstView from) {
  Matrix host(from.rows, from.cols);
  device.download(host.view(), from);
  return host;
}

class DeviceSparseMatrix {
 public:
  explicit DeviceSparseMatrix(Device& device)
      : offsets_(device), columns_(device), values_(device) {}

  void upload(const SparseMatrix& host) {
    offsets_.upload(host.offsets);
    columns_.upload(host.columns);
    values_.upload(host.values);
  }

  SparseView view() const {
    const int rows = std::max(static_cast<int>(offsets_.size()) - 1, 0);
    return {offsets_.data(), columns_.data(), values_.data(), rows};
  }

 private:
  DeviceArray<int32_t> offsets_, columns_;
  DeviceArray<float> values_;
};

}  // namespace buna
