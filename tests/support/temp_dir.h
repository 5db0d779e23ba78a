#pragma once

#include <string>
#include <string_view>

namespace buna {

// A fresh directory that is removed with this object.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  std::string path(const std::string& name) const { return path_ + "/" + name; }
  // Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;
  std::string read(const std::string& name) const;

 private:
  std::string path_;
};

}  // namespace buna
