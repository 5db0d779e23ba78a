#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lat/formats/utterance_reader.h"

namespace buna {

// Which recording each utterance belongs to.
class RecordingList {
 public:
  // `path` names a file whose lines start with `utterance recording`, as Kaldi's `segments` and
  // `utt2spk` do. If it is empty, each utterance stands alone.
  explicit RecordingList(const std::string& path);

  bool empty() const { return path_.empty(); }
  // `first` may be empty. An utterance that is not listed is an Error.
  bool are_together(const std::string& first, const std::string& second) const;

 private:
  const std::string& recording_of(const std::string& key) const;

  std::string path_;
  std::map<std::string, std::string> recordings_;
};

// Utterances that were spoken one after another.
using Recording = std::vector<Utterance>;

// Groups the neighbouring utterances that belong to one recording.
class RecordingReader {
 public:
  // `list` is as for RecordingList.
  RecordingReader(UtteranceReader read, const std::string& list)
      : read_(std::move(read)), list_(list) {}

  std::optional<Recording> next();

 private:
  UtteranceReader read_;
  RecordingList list_;
  std::optional<Utterance> ahead_;
};

}  // namespace buna
