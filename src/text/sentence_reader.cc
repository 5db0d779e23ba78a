#include "text/sentence_reader.h"

#include "text/symbols.h"

namespace buna {

void split_sentences(std::string_view line, std::vector<std::string_view>* sentences) {
  const auto add_sentence = [sentences](std::string_view text) {
    text = trim(text);
    if (!text.empty()) sentences->push_back(text);
  };
  sentences->clear();
  line = trim(line);
  size_t sentence_begin = 0;
  for (size_t at = 0; (at = line.find('<', at)) != std::string_view::npos; ++at) {
    if (at > 0 && !is_space(line[at - 1])) continue;
    std::string_view rest = line.substr(at);
    const std::string_view word = take_field(&rest);
    const Symbol symbol = symbol_of(word);
    if (symbol == Symbol::kEpsilon || symbol == Symbol::kBreak) {
      fail("{} is reserved and cannot be a word of the text", word);
    }
    if (symbol == Symbol::kBos && at > 0) {
      fail("{} may only start a line; put each sentence on a line of its own", word);
    }
    if (symbol == Symbol::kBos || symbol == Symbol::kEos) {
      add_sentence(line.substr(sentence_begin, at - sentence_begin));
      sentence_begin = at + word.size();
    }
  }
  add_sentence(line.substr(sentence_begin));
}

bool SentenceReader::next_line() {
  sentences_.clear();
  if (!lines_.next()) return false;
  try {
    split_sentences(lines_.line(), &sentences_);
  } catch (const Error& error) {
    lines_.fail("{}", error.what());
  }
  return true;
}

}  // namespace buna
