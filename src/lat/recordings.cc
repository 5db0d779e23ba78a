#include "lat/recordings.h"

#include <utility>

#include "io/line_reader.h"

namespace buna {

RecordingList::RecordingList(const std::string& path) : path_(path) {
  if (path.empty()) return;
  for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() < 2) lines.fail("expected `utterance recording`");
    if (!recordings_.emplace(fields[0], fields[1]).second) {
      lines.fail("the utterance {} is listed twice", in_quotes(fields[0]));
    }
  }
}

const std::string& RecordingList::recording_of(const std::string& key) const {
  const auto entry = recordings_.find(key);
  if (entry == recordings_.end()) fail("{} does not list the utterance {}", path_, key);
  return entry->second;
}

bool RecordingList::are_together(const std::string& first, const std::string& second) const {
  const std::string& recording = recording_of(second);
  return !first.empty() && recording_of(first) == recording;
}

std::optional<Recording> RecordingReader::next() {
  if (!ahead_) ahead_ = read_();
  if (!ahead_) return std::nullopt;
  Recording recording;
  do {
    recording.push_back(std::move(*ahead_));
    ahead_ = list_.empty() ? std::nullopt : read_();
  } while (ahead_ && list_.are_together(recording[0].key, ahead_->key));
  return recording;
}

}  // namespace buna
