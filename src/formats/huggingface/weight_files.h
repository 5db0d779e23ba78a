#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "io/safetensors.h"
#include "matrix/matrix.h"

namespace buna {

// The tensors of a Hugging Face folder, in one file or in shards. Their names go without the prefix
// of the base model, which some files have and some lack.
class WeightFiles {
 public:
  WeightFiles(const std::filesystem::path& folder, std::string_view prefix);

  bool has(const std::string& name) const { return places_.count(name) > 0; }
  // It must have this shape, of one or two extents, and be finite. A vector is one row.
  Matrix take(const std::string& name, const TensorShape& shape);
  // Throws Error if there is a parameter that has not been taken, and so would have no effect.
  void finish() const;

 private:
  struct Place {
    const SafetensorsReader* file;
    std::string path, full_name;
    bool taken = false;
  };

  static std::set<std::string> file_names(const std::filesystem::path& folder);

  std::string folder_;
  std::deque<SafetensorsReader> files_;
  std::map<std::string, Place> places_;
};

}  // namespace buna
