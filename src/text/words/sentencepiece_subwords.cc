#include <sentencepiece_processor.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "text/words/subwords.h"

namespace buna {
namespace {

constexpr std::string_view kMark = "\xe2\x96\x81";  // U+2581, which stands for a space

bool can_be_in_word(std::string_view piece) {
  return symbol_of(piece) == Symbol::kNone && std::none_of(piece.begin(), piece.end(), is_space) &&
         !is_blank(piece);
}

bool spans_words(std::string_view piece) {
  while (starts_with(piece, kMark)) piece.remove_prefix(kMark.size());
  while (ends_with(piece, kMark)) piece.remove_suffix(kMark.size());
  return piece.find(kMark) != std::string_view::npos;
}

using Processor = sentencepiece::SentencePieceProcessor;

// capi/sentencepiece_startup.cc needs every call to be virtual, so the compiler must lose sight of
// the type.
std::unique_ptr<Processor> make_processor() {
  Processor* volatile hidden = new Processor();
  return std::unique_ptr<Processor>(hidden);
}

class SentencePieceSubwords final : public Subwords {
 public:
  explicit SentencePieceSubwords(std::string bytes) : bytes_(std::move(bytes)) {
    if (!processor_->LoadFromSerializedProto(bytes_).ok()) {
      fail(
          "this is not a whole SentencePiece model, such as bpe.model, or a tokenizer.json; a "
          "tokens.txt of characters is for --words");
    }
    sos_id_ = find_symbol(processor_->bos_id(), "<s>");
    eos_id_ = find_symbol(processor_->eos_id(), "</s>");
    piece_of_row_.assign(rows_.size(), processor_->unk_id());
    for (int32_t id = 0; id < processor_->GetPieceSize(); ++id)
      row_of_piece_.push_back(add_row(id));
    const std::vector<int32_t> letter = spell("a");
    marks_first_piece_ = letter.empty() || starts_with(rows_[letter.front()], kMark);
    const int32_t unk = row_of(Symbol::kUnknown);
    unknown_word_ = {std::max(row_of_piece_[processor_->PieceToId(kMark)], unk), unk};
    if (!marks_first_piece_) std::swap(unknown_word_[0], unknown_word_[1]);
    check_word_boundaries(letter);
  }

  const std::string& bytes() const override { return bytes_; }

  bool is_marked(int32_t row) const override {
    return starts_with(rows_[row], kMark) || ends_with(rows_[row], kMark);
  }

 private:
  std::vector<int32_t> encode(std::string_view word) const override {
    return processor_->EncodeAsIds(word);
  }

  std::string decode(const std::vector<int32_t>& ids) const override {
    return processor_->DecodeIds(ids);
  }

  int32_t find_piece(std::string_view name) const {
    const int32_t id = processor_->PieceToId(name);
    return processor_->IsUnknown(id) ? kNoWord : id;
  }

  int32_t find_symbol(int32_t declared, std::string_view name) const {
    for (const int32_t id : {find_piece(kStartAndEnd), declared, find_piece(name)}) {
      if (id >= 0) return id;
    }
    return kNoWord;
  }

  int32_t add_row(int32_t id) {
    if (id == eos_id_) return row_of(Symbol::kEos);
    if (id == sos_id_) return row_of(Symbol::kBos);
    if (processor_->IsUnknown(id)) return row_of(Symbol::kUnknown);
    const std::string_view piece = processor_->IdToPiece(id);
    if (processor_->IsControl(id) || processor_->IsUnused(id) || !can_be_in_word(piece)) return 0;
    return add_piece(piece, id);
  }

  void check_word_boundaries(const std::vector<int32_t>& word) const {
    for (int32_t row = 0; row < rows_.size(); ++row) {
      if (!spans_words(rows_[row])) continue;
      fail("the piece {} spans two words; the model must be made with split_by_whitespace",
           in_quotes(rows_[row]));
    }
    if (std::count_if(word.begin(), word.end(), [&](int32_t row) { return is_marked(row); }) != 1) {
      fail("the pieces do not mark every word; the model must be made with add_dummy_prefix");
    }
  }

  std::string bytes_;
  const std::unique_ptr<Processor> processor_ = make_processor();
};

}  // namespace

std::shared_ptr<const Subwords> sentencepiece_subwords(std::string bytes) {
  return std::make_shared<const SentencePieceSubwords>(std::move(bytes));
}

}  // namespace buna
