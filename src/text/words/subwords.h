// A recogniser's pieces of words, as the vocabulary of a language model: those of a SentencePiece
// model, or of a Hugging Face tokenizer.json.
//
// There are two numberings. *Piece ids* are the file's, which the recogniser uses. *Rows* are
// the language model's word ids: <eps> <s> </s> <brk> <unk>, and then the pieces that can spell a
// word, in the order of their ids. They must differ, since a model keeps row 0 free and tells start
// from end, while piece 0 may be anything and one piece may be both start and end.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/span.h"
#include "text/sentences.h"
#include "text/words/symbols.h"
#include "text/words/word_table.h"

namespace buna {

class Tokenizer;

// Constant, so threads share it.
class Subwords {
 public:
  // `bytes` are those of either file. It is an Error if the pieces of a word depend on its
  // neighbours.
  static std::shared_ptr<const Subwords> of(std::string bytes);
  static std::shared_ptr<const Subwords> read(const std::string& path);
  virtual ~Subwords() = default;

  virtual const std::string& bytes() const = 0;
  // Null for a SentencePiece model.
  virtual const Tokenizer* tokenizer() const { return nullptr; }
  // The names of the rows.
  const WordTable& rows() const { return rows_; }

  // Piece ids are 0 to piece_count() - 1.
  int32_t piece_count() const { return static_cast<int32_t>(row_of_piece_.size()); }
  // The row that gives the piece's probability; 0 for a piece that text never has, such as the
  // blank. A piece that is both start and end has the row of </s>, but is read as <s>.
  int32_t row_of_piece(int32_t id) const { return row_of_piece_[id]; }
  // The piece ids of a sentence's start and end, which may be equal. kNoWord if there is none.
  int32_t sos_id() const { return sos_id_; }
  int32_t eos_id() const { return eos_id_; }

  // The rows of the file's own pieces: with <unk> for letters that no piece has, and none for
  // a word that it drops. <s>, </s> and <brk> are their own rows, but <unk> is just five letters.
  std::vector<int32_t> spell(std::string_view word) const;
  // The rows of a word of one unknown letter.
  Span<const int32_t> unknown_word() const { return unknown_word_; }
  // The words that `rows` spell, with one space between them.
  std::string text_of(Span<const int32_t> rows) const;

  // One piece of each word bears a mark: the first or, rarely, the last.
  virtual bool is_marked(int32_t row) const = 0;
  bool marks_first_piece() const { return marks_first_piece_; }

 protected:
  static constexpr int32_t row_of(Symbol symbol) { return static_cast<int32_t>(symbol); }

  // Begins the rows with the symbols.
  Subwords();
  // Between words and piece ids.
  virtual std::vector<int32_t> encode(std::string_view word) const = 0;
  virtual std::string decode(const std::vector<int32_t>& ids) const = 0;
  // Returns its row.
  int32_t add_piece(std::string_view name, int32_t id);

  WordTable rows_;
  std::vector<int32_t> row_of_piece_, piece_of_row_, unknown_word_;
  int32_t sos_id_ = kNoWord, eos_id_ = kNoWord;
  bool marks_first_piece_ = true;
};

// Subwords::of() for each kind of file.
std::shared_ptr<const Subwords> sentencepiece_subwords(std::string bytes);
std::shared_ptr<const Subwords> tokenizer_subwords(std::string json);

// Subwords::spell() for one thread, which remembers the recent words.
class Speller {
 public:
  explicit Speller(const Subwords& subwords) : subwords_(subwords) {}

  // Valid until the next call.
  Span<const int32_t> operator()(std::string_view word);

 private:
  const Subwords& subwords_;
  WordTable words_;
  Sentences spellings_;
};

}  // namespace buna
