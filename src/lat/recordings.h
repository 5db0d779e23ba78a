#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lat/formats/utterance_reader.h"

namespace buna {

// Utterances that were spoken one after another.
using Recording = std::vector<Utterance>;

// Groups the neighbouring utterances that belong to one recording.
class RecordingReader {
 public:
  // `list` names a file whose lines start with `utterance recording`, as Kaldi's `segments` and
  // `utt2spk` do. If it is empty, each utterance stands alone.
  RecordingReader(UtteranceReader read, const std::string& list);

  std::optional<Recording> next();

 private:
  const std::string& recording_of(const Utterance& utterance) const;

  UtteranceReader read_;
  std::string list_;
  std::map<std::string, std::string> recordings_;
  std::optional<Utterance> ahead_;
};

}  // namespace buna
