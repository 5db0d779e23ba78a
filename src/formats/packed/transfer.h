#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "io/json_values.h"
#include "io/safetensors.h"
#include "nnet/network.h"

namespace buna {

// Moves a JSON description and its tensors to a file or from it. So one function lays a format
// down for both its writer and its reader.
class Transfer {
 public:
  using Path = nlohmann::json::json_pointer;

  explicit Transfer(SafetensorsWriter& writer) : writer_(&writer) {}
  explicit Transfer(SafetensorsReader& reader)
      : reader_(&reader), description_(nlohmann::json::parse(reader.metadata("model"))) {}

  bool reads() const { return reader_ != nullptr; }
  bool contains(const Path& path) const { return description_.contains(path); }
  void write(const std::string& path, const char* format, int version);

  template <typename T>
  void value(const Path& path, T& value) {
    if (!reads()) description_[path] = value;
    if (reads() && !get_exactly(description_.at(path), value))
      fail("{} is out of range", name_of(path));
  }
  // Stores `own` and returns it, or returns what is stored in its place.
  template <typename T>
  T agreed(const Path& path, T own) {
    value(path, own);
    return own;
  }
  // Returns the list's size. When reading, it gets the stored size first.
  template <typename T>
  size_t count(const Path& path, std::vector<T>& list) {
    if (!reads()) description_[path] = nlohmann::json::array();
    if (reads())
      list.resize(description_.at(path).get_ref<const nlohmann::json::array_t&>().size());
    return list.size();
  }
  template <typename T>
  bool has(const Path& path, std::optional<T>& part) {
    if (reads() && contains(path)) part = T();
    return part.has_value();
  }

  // What is written must stay until write(). What is read is mapped.
  template <typename T>
  void tensor(const std::string& name, const TensorShape& shape, SharedArray<T>& values) {
    if (!reads()) return writer_->add(name, shape, values.data());
    values = reader_->map<T>(name, shape);
  }
  template <typename T>
  void tensor_if_any(const std::string& name, const TensorShape& shape, SharedArray<T>& values) {
    if (reads() ? reader_->has(name) : !values.empty()) tensor(name, shape, values);
  }
  // This one is copied.
  void matrix(const std::string& name, int rows, int cols, Matrix& values);

  void terms(const Path& path, InputPart& part);
  void input(const Path& path, InputSpec& input);
  // The names of its tensors begin with `prefix`.
  void weights(const Path& path, const std::string& prefix, PackedWeights& weights);
  // `name` is its place in the description too.
  void table(const std::string& name, int cols, PackedTable& table);

  // A place in the description, as in `layers.0.dim`.
  static std::string name_of(const Path& path);

 private:
  SafetensorsWriter* writer_ = nullptr;
  SafetensorsReader* reader_ = nullptr;
  nlohmann::json description_ = nlohmann::json::object();
};

// Returns read(). Whatever that finds wrong becomes an Error that says that `path` is damaged.
template <typename Read>
auto read_or_call_damaged(const std::string& path, const Read& read) {
  try {
    return with_context(path + " is damaged", read);
  } catch (const nlohmann::json::exception& error) {
    fail("{} is damaged: {}", path, error.what());
  }
}

}  // namespace buna
