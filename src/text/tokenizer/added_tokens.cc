#include "text/tokenizer/added_tokens.h"

#include <algorithm>

namespace buna {

void AddedTokens::add(std::string_view text, int32_t id) {
  if (text.empty() || texts_.add(text) < static_cast<int32_t>(ids_.size())) return;
  ids_.push_back(id);
  lengths_.insert(text.size());
  first_bytes_.set(static_cast<unsigned char>(text[0]));
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text) const {
  std::vector<Part> parts;
  size_t done = 0;
  const auto add_part = [&](size_t end, int32_t id) {
    if (end > done) parts.push_back({text.substr(done, end - done), id});
    done = end;
  };
  for (size_t at = 0; at < text.size();) {
    int32_t found = kNoWord;
    if (first_bytes_[static_cast<unsigned char>(text[at])]) {
      for (const size_t length : lengths_) {
        found = texts_.find(text.substr(at, length));
        if (found != kNoWord) break;
      }
    }
    const size_t end = at + (found == kNoWord ? 1 : texts_[found].size());
    if (found != kNoWord && ids_[found] != kNoWord) {
      add_part(at, kNoWord);
      add_part(end, ids_[found]);
    }
    at = end;
  }
  add_part(text.size(), kNoWord);
  return parts;
}

}  // namespace buna
