// The safetensors format: a JSON header, then the bytes of named tensors. Our files end in one more
// tensor, `checksum`, which is the CRC-32 of all the bytes before it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/shared_array.h"
#include "io/files/file_descriptor.h"

namespace buna {

enum class ElementType {
  kFloat32,
  kFloat64,
  kInt64,
  kInt32,
  kInt8,
  kUint8,
  kFloat16,
  kBfloat16,
  kBool
};

template <typename T>
constexpr ElementType element_type() {
  if constexpr (std::is_same_v<T, float>) {
    return ElementType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return ElementType::kFloat64;
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return ElementType::kInt32;
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return ElementType::kInt8;
  } else if constexpr (std::is_same_v<T, uint8_t>) {
    return ElementType::kUint8;
  } else {
    static_assert(std::is_same_v<T, int64_t>);
    return ElementType::kInt64;
  }
}

using TensorShape = std::vector<int64_t>;

struct TensorInfo {
  ElementType type;
  TensorShape shape;

  int64_t size() const;
  int64_t bytes() const;
};

// Whether it is a regular file that begins as one does.
bool is_safetensors_file(const std::string& path);

// Collects tensors without copying them, then writes them one at a time.
class SafetensorsWriter {
 public:
  void set_metadata(const std::string& key, std::string value) {
    metadata_[key] = std::move(value);
  }

  // `values` must stay valid until write().
  template <typename T>
  void add(const std::string& name, TensorShape shape, const T* values) {
    add_entry(name, {{element_type<T>(), std::move(shape)}, values, nullptr});
  }
  // write() calls `fill` with room for the tensor: for values that must be fetched or computed.
  template <typename T>
  void add_deferred(const std::string& name, TensorShape shape, std::function<void(T*)> fill) {
    auto fill_bytes = [fill = std::move(fill)](void* room) { fill(static_cast<T*>(room)); };
    add_entry(name, {{element_type<T>(), std::move(shape)}, nullptr, std::move(fill_bytes)});
  }

  // Replaces the file at once, and returns when it is on the disk.
  void write(const std::string& path) const;

 private:
  struct Entry {
    TensorInfo info;
    const void* values;
    std::function<void(void*)> fill;
  };

  void add_entry(const std::string& name, Entry entry);

  std::map<std::string, std::string> metadata_;
  std::map<std::string, Entry> entries_;
};

// Checks the header against the file's length on opening; reads tensors on demand, in any order.
// A missing name or another type or shape than was asked for is an Error.
class SafetensorsReader {
 public:
  explicit SafetensorsReader(const std::string& path);

  // Reads the whole file, and throws Error if it is not as it was written. A file that was written
  // without a checksum passes.
  void verify() const;

  // Throws Error, saying that it is not `what`, unless its metadata has this `format`. Returns its
  // `version`, which must not be above `newest`.
  int version(std::string_view format, int newest, std::string_view what) const;

  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  const std::string& metadata(const std::string& key) const;

  std::vector<std::string> names() const;
  bool has(const std::string& name) const { return entries_.count(name) != 0; }
  const TensorInfo& info(const std::string& name) const { return entry(name).info; }

  template <typename T>
  void read(const std::string& name, const TensorShape& shape, T* values) const {
    read_bytes(name, {element_type<T>(), shape}, values);
  }
  template <typename T>
  std::vector<T> read(const std::string& name) const {
    std::vector<T> values(info(name).size());
    read(name, info(name).shape, values.data());
    return values;
  }
  // Of a tensor in single or either half precision.
  void read_as_floats(const std::string& name, const TensorShape& shape, float* values) const;
  // The tensor where it lies in the file, whose pages are read as they are touched.
  template <typename T>
  SharedArray<T> map(const std::string& name, const TensorShape& shape) {
    const void* values = map_bytes(name, {element_type<T>(), shape});
    return {mapping_, static_cast<const T*>(values), static_cast<size_t>(info(name).size())};
  }

 private:
  struct Entry {
    TensorInfo info;
    int64_t offset;
  };

  void parse_header(const std::string& header, int64_t data_begin, int64_t data_size);
  const Entry& entry(const std::string& name) const;
  int64_t offset_of(const std::string& name, const TensorInfo& wanted) const;
  const void* map_bytes(const std::string& name, const TensorInfo& wanted);
  void read_bytes(const std::string& name, const TensorInfo& wanted, void* values) const;

  Descriptor file_;
  std::shared_ptr<const void> mapping_;
  std::map<std::string, std::string> metadata_;
  std::map<std::string, Entry> entries_;  // but for the checksum
  bool has_checksum_ = false;
};

}  // namespace buna
