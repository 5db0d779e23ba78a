#include "text/words/subwords.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "io/input.h"

namespace buna {
namespace {

constexpr size_t kMostFileBytes = size_t{1} << 28;
constexpr int32_t kMostRememberedWords = 1 << 20;

bool is_json_object(std::string_view bytes) {
  if (starts_with(bytes, kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  bytes = trim(bytes);
  return starts_with(bytes, "{") && starts_with(trim(bytes.substr(1)), "\"");
}

}  // namespace

std::shared_ptr<const Subwords> Subwords::of(std::string bytes) {
  const auto make = is_json_object(bytes) ? tokenizer_subwords : sentencepiece_subwords;
  return make(std::move(bytes));
}

std::shared_ptr<const Subwords> Subwords::read(const std::string& path) {
  Input input(plain_path(path));
  std::string bytes;
  // No model is so large: what is left out makes the rest fail to load.
  while (input.peek() != Input::kEnd && bytes.size() < kMostFileBytes) {
    const std::string_view block = input.look_ahead(1);
    bytes += block;
    input.skip(block.size());
  }
  return with_context(path, [&] { return of(std::move(bytes)); });
}

Subwords::Subwords() {
  for (const SymbolName& name : kSymbolNames) add_piece(name.usual, kNoWord);
}

int32_t Subwords::add_piece(std::string_view name, int32_t id) {
  piece_of_row_.push_back(id);
  return rows_.add(name);
}

std::vector<int32_t> Subwords::spell(std::string_view word) const {
  const Symbol symbol = symbol_of(word);
  if (symbol == Symbol::kBos || symbol == Symbol::kEos || symbol == Symbol::kBreak) {
    return {row_of(symbol)};
  }
  if (symbol == Symbol::kEpsilon) return unknown_word_;
  std::vector<int32_t> rows = encode(word);
  for (int32_t& id : rows) id = std::max(row_of_piece_[id], row_of(Symbol::kUnknown));
  return rows;
}

std::string Subwords::text_of(Span<const int32_t> rows) const {
  std::vector<int32_t> ids;
  for (const int32_t row : rows) {
    if (piece_of_row_[row] != kNoWord) ids.push_back(piece_of_row_[row]);
  }
  const std::string decoded = decode(ids);
  std::string text;
  for (std::string_view rest = decoded, word; !(word = take_field(&rest)).empty();) {
    text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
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
