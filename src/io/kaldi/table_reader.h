// Reading Kaldi's tables, archives and script files alike, from first entry to last.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/prefetcher.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/table_specifier.h"
#include "io/line_reader.h"

namespace buna {

// The part of TableReader that does not depend on the type of the objects.
class TableCursor {
 public:
  using ReadObject = std::function<void(KaldiReader&)>;

  explicit TableCursor(const ReadSpecifier& specifier);

  // Sets `key` and calls `read` on the next entry. False at the end.
  bool next(std::string* key, const ReadObject& read);
  // Whether an archive's next entry has begun to come, as more than the white space after the last.
  bool ready() { return archive_ && archive_->has_ready(16); }
  std::optional<double> share_read() const {
    return archive_ ? archive_->share_read() : script_ ? script_->share_read() : std::nullopt;
  }

 private:
  bool next_in_archive(Input& archive, std::string* key, const ReadObject& read) const;
  bool next_in_script(LineReader& script, std::string* key, const ReadObject& read) const;

  bool permissive_;
  std::optional<Input> archive_;
  std::optional<LineReader> script_;
};

// A table of objects of one type:
//
//   const auto read = [](KaldiReader& in, Matrix* matrix) { *matrix = read_matrix(in); };
//   TableReader<Matrix> table(rspecifier, read);
//   while (auto* entry = table.next()) use(entry->key, entry->value);
template <typename T>
class TableReader {
 public:
  struct Entry {
    std::string key;
    T value;
    std::optional<double> share_read;  // of the table, with this entry
  };
  // Overwrites an object that may hold an earlier entry. With `bg`, runs on another thread.
  using Read = std::function<void(KaldiReader&, T*)>;

  TableReader(const std::string& rspecifier, Read read)
      : specifier_(rspecifier), cursor_(specifier_), read_(std::move(read)) {
    if (specifier_.background) ahead_.emplace([this](Entry& entry) { return fill(entry); });
  }

  // The next entry, which the caller may change or move from, until the next call; null at the
  // end. A failed command is an Error, and so is a damaged entry unless the table has `p`.
  Entry* next() {
    if (ahead_) return ahead_->next();
    return fill(entry_) ? &entry_ : nullptr;
  }

  // If so, next() will not wait for a writer who is waiting for us.
  bool ready() { return !ahead_ && cursor_.ready(); }

 private:
  bool fill(Entry& entry) {
    return cursor_.next(&entry.key, [&](KaldiReader& reader) {
      read_(reader, &entry.value);
      entry.share_read = cursor_.share_read();
    });
  }

  ReadSpecifier specifier_;
  TableCursor cursor_;
  Read read_;
  Entry entry_{};
  std::optional<Prefetcher<Entry>> ahead_;
};

// The key and the file name on the current line of a script file.
std::pair<std::string, std::string> parse_script_line(const LineReader& script);

}  // namespace buna
