#include "text/words/subwords.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/input.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

constexpr std::string_view kMark = "\xe2\x96\x81";  // U+2581, which stands for a space
constexpr size_t kMostFileBytes = size_t{1} << 28;
constexpr int32_t kMostRememberedWords = 1 << 20;

constexpr int32_t row_of(Symbol symbol) { return static_cast<int32_t>(symbol); }

bool can_be_in_word(std::string_view piece) {
  return symbol_of(piece) == Symbol::kNone && std::none_of(piece.begin(), piece.end(), is_space) &&
         !is_blank(piece);
}

bool spans_words(std::string_view piece) {
  while (starts_with(piece, kMark)) piece.remove_prefix(kMark.size());
  while (ends_with(piece, kMark)) piece.remove_suffix(kMark.size());
  return piece.find(kMark) != std::string_view::npos;
}

}  // namespace

Subwords::Subwords(std::string bytes)
    : bytes_(std::move(bytes)),
      processor_(std::make_unique<sentencepiece::SentencePieceProcessor>()) {
  if (!processor_->LoadFromSerializedProto(bytes_).ok()) {
    fail(
        "this is not a whole SentencePiece model, such as bpe.model; a tokens.txt of characters is "
        "for --words");
  }
  const auto find_symbol = [&](int32_t declared, std::string_view name) {
    for (const int32_t id : {find_piece(kStartAndEnd), declared, find_piece(name)}) {
      if (id >= 0) return id;
    }
    return kNoWord;
  };
  sos_id_ = find_symbol(processor_->bos_id(), "<s>");
  eos_id_ = find_symbol(processor_->eos_id(), "</s>");

  for (const SymbolName& name : kSymbolNames) rows_.add(name.usual);
  piece_of_row_.assign(rows_.size(), processor_->unk_id());
  for (int32_t id = 0; id < processor_->GetPieceSize(); ++id) row_of_piece_.push_back(add_row(id));
  const std::vector<int32_t> letter = spell("a");
  marks_first_piece_ = letter.empty() || starts_with(rows_[letter.front()], kMark);
  const int32_t unk = row_of(Symbol::kUnknown);
  unknown_word_ = {std::max(row_of_piece_[processor_->PieceToId(kMark)], unk), unk};
  if (!marks_first_piece_) std::swap(unknown_word_[0], unknown_word_[1]);
  check_word_boundaries();
}

Subwords::~Subwords() = default;

std::shared_ptr<const Subwords> Subwords::read(const std::string& path) {
  Input input(plain_path(path));
  std::string bytes;
  // No model is so large: what is left out makes the rest fail to load.
  while (input.peek() != Input::kEnd && bytes.size() < kMostFileBytes) {
    const std::string_view block = input.look_ahead(1);
    bytes += block;
    input.skip(block.size());
  }
  return with_context(path, [&] { return std::make_shared<const Subwords>(std::move(bytes)); });
}

int32_t Subwords::find_piece(std::string_view name) const {
  const int32_t id = processor_->PieceToId(name);
  return processor_->IsUnknown(id) ? kNoWord : id;
}

int32_t Subwords::add_row(int32_t id) {
  if (id == eos_id_) return row_of(Symbol::kEos);
  if (id == sos_id_) return row_of(Symbol::kBos);
  if (processor_->IsUnknown(id)) return row_of(Symbol::kUnknown);
  const std::string_view piece = processor_->IdToPiece(id);
  if (processor_->IsControl(id) || processor_->IsUnused(id) || !can_be_in_word(piece)) return 0;
  piece_of_row_.push_back(id);
  return rows_.add(piece);
}

void Subwords::check_word_boundaries() const {
  for (int32_t row = 0; row < rows_.size(); ++row) {
    if (!spans_words(rows_[row])) continue;
    fail("the piece {} spans two words; the model must be made with split_by_whitespace",
         in_quotes(rows_[row]));
  }
  if (count_words(spell("a")) != 1) {
    fail("the pieces do not mark every word; the model must be made with add_dummy_prefix");
  }
}

std::vector<int32_t> Subwords::spell(std::string_view word) const {
  const Symbol symbol = symbol_of(word);
  if (symbol == Symbol::kBos || symbol == Symbol::kEos || symbol == Symbol::kBreak) {
    return {row_of(symbol)};
  }
  if (symbol == Symbol::kEpsilon) return unknown_word_;
  std::vector<int32_t> rows = processor_->EncodeAsIds(word);
  for (int32_t& id : rows) id = std::max(row_of_piece_[id], row_of(Symbol::kUnknown));
  return rows;
}

std::string Subwords::text_of(Span<const int32_t> rows) const {
  std::vector<int32_t> ids;
  for (const int32_t row : rows) ids.push_back(piece_of_row_[row]);
  const std::string decoded = processor_->DecodeIds(ids);
  std::string text;
  for (std::string_view rest = decoded, word; !(word = take_field(&rest)).empty();) {
    text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
}

bool Subwords::is_marked(int32_t row) const {
  return starts_with(rows_[row], kMark) || ends_with(rows_[row], kMark);
}

int64_t Subwords::count_words(Span<const int32_t> rows) const {
  return std::count_if(rows.begin(), rows.end(), [&](int32_t row) { return is_marked(row); });
}

Span<const int32_t> Speller::operator()(std::string_view word) {
  if (words_.size() == kMostRememberedWords) {
    words_ = {};
    spellings_.clear();
  }
  const int32_t index = words_.add(word);
  if (index == spellings_.size()) spellings_.add(subwords_.spell(word));
  return spellings_[index];
}

}  // namespace buna
