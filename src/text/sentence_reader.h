#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "io/line_reader.h"
#include "text/prose/paragraph_reader.h"
#include "text/respeller.h"
#include "text/text_checks.h"

namespace buna {

// Overwrites `sentences` with those of a line, each one or more words for take_field(). A leading
// <s> is dropped and every </s> ends a sentence; any other <s>, and <eps> and <brk>, are an Error.
void split_sentences(std::string_view line, std::vector<std::string_view>* sentences);

// Reads a user's text, a sentence a line.
class SentenceReader {
 public:
  // In a document, a paragraph counts as one line.
  enum class Layout : uint8_t { kLines, kDocument };

  // With a `spelling`, which must outlive this, the words are those that it gives, and a text with
  // utterance ids is an Error. Without, they are taken byte for byte, as Kaldi takes them.
  explicit SentenceReader(const FileName& name, const Spelling* spelling = nullptr,
                          Layout layout = Layout::kLines);

  // Moves to the next line, blank or not. False at the end.
  bool next_line();
  void show_progress() { bar_ = std::make_unique<Progress>("Reading"); }
  // As LineReader::ready().
  bool ready() { return lines_.ready(); }
  // The line's, from split_sentences(). A line without words has none.
  const std::vector<std::string_view>& sentences() const { return sentences_; }
  // The same, with the words of Respeller::as_given().
  std::vector<std::string_view> sentences_as_given() const;
  bool is_verbatim() const { return !respeller_; }
  const LineReader& lines() const { return lines_; }

 private:
  LineReader lines_;
  std::optional<ParagraphReader> paragraphs_;
  std::optional<Respeller> respeller_;
  std::optional<UtteranceIdCheck> ids_;
  std::vector<std::string_view> sentences_;
  std::unique_ptr<Progress> bar_;
};

// Calls read(reader) for a text to train on. Prose is read as documents, and may be a folder of
// them, but for the folder `left_out`. `spelling` may be null.
void read_training_text(const std::string& path, const Spelling* spelling,
                        const std::string& left_out,
                        const std::function<void(SentenceReader&)>& read);

}  // namespace buna
