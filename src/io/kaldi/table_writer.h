#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "io/kaldi/kaldi_writer.h"
#include "io/kaldi/table_specifier.h"

namespace buna {

// Writes a Kaldi table of any kind of object. As with Output, files appear only at close().
class TableWriter {
 public:
  explicit TableWriter(const std::string& wspecifier);

  void write(std::string_view key, const std::function<void(KaldiWriter&)>& write_object);
  // For objects that have no binary header, as lattices do not.
  void write_bare(std::string_view key,
                  const std::function<void(Output&, bool binary)>& write_object);
  void close();

 private:
  WriteSpecifier specifier_;
  std::optional<Output> archive_, script_;
  std::map<std::string, std::string, std::less<>> file_of_key_;  // for `scp:` alone
};

}  // namespace buna
