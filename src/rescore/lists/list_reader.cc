#include "rescore/lists/list_reader.h"

#include <cmath>

namespace buna {

void ListReader::begin_utterance(std::string_view key, const LineReader& lines) {
  if (key.empty()) lines.fail("the utterance has no id");
  if (const int32_t fresh = keys_.size(); keys_.add(key) != fresh) {
    lines.fail("the utterance {} is in two places; its hypotheses must stand together",
               in_quotes(key));
  }
}

// A beam's scores fall fast at first, and then slowly.
double score_of_position(size_t position) { return -std::log1p(static_cast<double>(position)); }

}  // namespace buna
