#include "text/sentence_reader.h"

#include "text/words/symbols.h"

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
      std::string_view before = line.substr(0, at);
      const std::string_view first = take_field(&before);
      fail("{} may only start a line; {}", word,
           trim(before).empty() ? utterance_id_advice(first)
                                : "put each sentence on a line of its own");
    }
    if (symbol == Symbol::kBos || symbol == Symbol::kEos) {
      add_sentence(line.substr(sentence_begin, at - sentence_begin));
      sentence_begin = at + word.size();
    }
  }
  add_sentence(line.substr(sentence_begin));
}

SentenceReader::SentenceReader(const FileName& name, const Spelling* spelling) : lines_(name) {
  if (!spelling) return;
  respeller_.emplace(*spelling);
  ids_.emplace(*spelling, lines_.name());
}

std::vector<std::string_view> SentenceReader::sentences_as_given() const {
  if (!respeller_) return sentences_;
  std::vector<std::string_view> sentences;
  split_sentences(respeller_->as_given(), &sentences);
  return sentences;
}

bool SentenceReader::next_line() {
  sentences_.clear();
  if (!lines_.next()) {
    if (ids_) ids_->judge();
    return false;
  }
  std::string_view line = lines_.line();
  if (respeller_) {
    line = without_sphinx_id(line);
    ids_->add(line);
    line = respeller_->respell(line);
  }
  try {
    split_sentences(line, &sentences_);
  } catch (const Error& error) {
    lines_.fail("{}", error.what());
  }
  return true;
}

}  // namespace buna
