#include "lat/recordings.h"

#include <utility>

#include "io/line_reader.h"

namespace buna {

RecordingReader::RecordingReader(UtteranceReader read, const std::string& list)
    : read_(std::move(read)), list_(list) {
  if (list.empty()) return;
  for (LineReader lines(plain_path(list)); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() < 2) lines.fail("expected `utterance recording`");
    if (!recordings_.emplace(fields[0], fields[1]).second) {
      lines.fail("the utterance {} is listed twice", in_quotes(fields[0]));
    }
  }
}

const std::string& RecordingReader::recording_of(const Utterance& utterance) const {
  const auto entry = recordings_.find(utterance.key);
  if (entry == recordings_.end()) fail("{} does not list the utterance {}", list_, utterance.key);
  return entry->second;
}

std::optional<Recording> RecordingReader::next() {
  if (!ahead_) ahead_ = read_();
  if (!ahead_) return std::nullopt;
  Recording recording;
  do {
    recording.push_back(std::move(*ahead_));
    ahead_ = list_.empty() ? std::nullopt : read_();
  } while (ahead_ && recording_of(*ahead_) == recording_of(recording[0]));
  return recording;
}

}  // namespace buna
