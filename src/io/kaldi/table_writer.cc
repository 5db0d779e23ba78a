#include "io/kaldi/table_writer.h"

#include <algorithm>

#include "base/error.h"
#include "io/files/compression.h"
#include "io/files/overwrite_guard.h"
#include "io/kaldi/table_reader.h"
#include "io/line_reader.h"

namespace buna {

TableWriter::TableWriter(const std::string& wspecifier) : specifier_(wspecifier) {
  if (specifier_.has_archive) {
    if (specifier_.has_script &&
        without_compression_extension(specifier_.archive) != specifier_.archive) {
      fail("a script cannot point into the compressed archive {}", specifier_.archive);
    }
    archive_.emplace(extended_name(specifier_.archive));
    if (specifier_.has_script) script_.emplace(extended_name(specifier_.script));
    return;
  }
  for (LineReader script(extended_name(specifier_.script), Encoding::kAnyBytes);
       script.next_nonblank();) {
    const auto [entry, is_new] = file_of_key_.insert(parse_script_line(script));
    if (!is_new) script.fail("the key {} is listed twice", in_quotes(entry->first));
    note_named_by_user(entry->second);
  }
}

void TableWriter::write(std::string_view key,
                        const std::function<void(KaldiWriter&)>& write_object) {
  write_bare(key, [&](Output& output, bool binary) {
    KaldiWriter writer(output, binary);
    write_object(writer);
  });
}

void TableWriter::write_bare(std::string_view key,
                             const std::function<void(Output&, bool binary)>& write_object) {
  if (key.empty() || std::any_of(key.begin(), key.end(), is_space)) {
    fail("{} cannot be a table's key: it is empty or holds white space", in_quotes(key));
  }
  if (!archive_) {
    const auto entry = file_of_key_.find(key);
    if (entry != file_of_key_.end()) {
      Output output(extended_name(entry->second));
      write_object(output, specifier_.binary);
      output.close();
    } else if (!specifier_.permissive) {
      fail("{} lists no file for the key {}", specifier_.script, in_quotes(key));
    }
    return;
  }
  archive_->print("{} ", key);
  if (script_) script_->print("{} {}:{}\n", key, specifier_.archive, archive_->position());
  write_object(*archive_, specifier_.binary);
  if (specifier_.flush) {
    archive_->flush();
    if (script_) script_->flush();
  }
}

void TableWriter::close() {
  if (archive_) archive_->close();
  if (script_) script_->close();
}

}  // namespace buna
