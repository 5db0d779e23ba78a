#include "text/sentence_reader.h"

#include "io/files/folders.h"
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

SentenceReader::SentenceReader(const FileName& name, const Spelling* spelling, Layout layout)
    : lines_(name) {
  if (layout == Layout::kDocument) paragraphs_.emplace();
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
  if (bar_ && bar_->due()) bar_->update(lines_.share_read(), lines_.name());
  sentences_.clear();
  if (!(paragraphs_ ? paragraphs_->next(lines_) : lines_.next())) {
    if (ids_) ids_->judge();
    return false;
  }
  std::string_view line = paragraphs_ ? paragraphs_->text() : lines_.line();
  if (respeller_) {
    line = without_sphinx_id(line);
    ids_->add(line);
    line = respeller_->respell(line);
  }
  try {
    split_sentences(line, &sentences_);
  } catch (const Error& error) {
    fail("{}:{}: {}", lines_.name(), paragraphs_ ? paragraphs_->first_line() : lines_.line_number(),
         error.what());
  }
  return true;
}

void read_training_text(const std::string& path, const Spelling* spelling,
                        const std::string& left_out,
                        const std::function<void(SentenceReader&)>& read) {
  using Layout = SentenceReader::Layout;
  const bool is_prose = spelling && spelling->reads_prose();
  std::vector<std::filesystem::path> files{path};
  if (std::error_code unreadable; path != "-" && std::filesystem::is_directory(path, unreadable)) {
    if (!is_prose) fail("{} is a directory; for a folder of documents, give --prose", path);
    files = files_under(path, left_out);
  }
  for (const std::filesystem::path& file : files) {
    SentenceReader reader(plain_path(file), spelling,
                          is_prose ? Layout::kDocument : Layout::kLines);
    read(reader);
  }
}

}  // namespace buna
