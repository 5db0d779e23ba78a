#include "text/words/vocabulary.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "text/tokenizer/tokenizer.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"
#include "text/words/word_line.h"

namespace buna {
namespace {

const SymbolName& name_of(Symbol symbol) { return kSymbolNames[static_cast<size_t>(symbol)]; }

int32_t find_symbol(const WordTable& words, Symbol symbol) {
  const int32_t id = words.find(name_of(symbol).usual);
  return id != kNoWord ? id : words.find(name_of(symbol).upper_case);
}

int32_t require_symbol(const WordTable& words, Symbol symbol) {
  const int32_t id = find_symbol(words, symbol);
  if (id == kNoWord) fail("the vocabulary lacks {}", name_of(symbol).usual);
  return id;
}

LineReader& first_entry(LineReader& lines) {
  if (!lines.next_nonblank()) fail("{} lists no words", lines.name());
  return lines;
}

// Lines `word id` in any order, from the current line on. <eps> may be left out, and
// takes the place of a recogniser's blank.
WordTable read_numbered_words(LineReader& lines) {
  struct Entry {
    int32_t id, word;
    int64_t line;
  };
  WordTable listed;
  std::vector<Entry> entries;
  do {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() != 2) lines.fail("expected `word id`, found {}", in_quotes(lines.line()));
    const auto id = lines.number<int32_t>(fields[1], "a word id");
    if (id < 0) lines.fail("a word id cannot be negative");
    const std::string_view name =
        id == 0 && is_blank(fields[0]) ? name_of(Symbol::kEpsilon).usual : fields[0];
    if ((id == 0) != (symbol_of(name) == Symbol::kEpsilon)) {
      lines.fail("id 0 is for <eps> or a blank such as <blk>, and <eps> must have id 0");
    }
    const int32_t word = listed.add(name);
    if (word != static_cast<int32_t>(entries.size())) {
      lines.fail("{} is also on line {}", in_quotes(fields[0]), entries[word].line);
    }
    entries.push_back({id, word, lines.line_number()});
  } while (lines.next_nonblank());

  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.id < b.id; });
  WordTable words;
  if (entries[0].id != 0) words.add(name_of(Symbol::kEpsilon).usual);
  for (const Entry& entry : entries) {
    if (entry.id != words.size()) {
      fail("{}:{}: {} has id {}, but ids must run 0, 1, 2, ... and {}", lines.name(), entry.line,
           in_quotes(listed[entry.word]), entry.id,
           entry.id < words.size() ? in_quotes(words[entry.id]) + " has it too"
                                   : fmt::format("no word has {}", words.size()));
    }
    words.add(listed[entry.word]);
  }
  return words;
}

WordTable read_bare_words(LineReader& lines) {
  WordTable words;
  words.add(name_of(Symbol::kEpsilon).usual);
  do {
    const std::vector<std::string_view>& fields = lines.fields();
    if (fields.size() != 1) lines.fail("expected one word, found {}", in_quotes(lines.line()));
    if (symbol_of(fields[0]) != Symbol::kEpsilon) words.add(fields[0]);
  } while (lines.next_nonblank());
  return words;
}

}  // namespace

Vocabulary::Vocabulary(WordTable words, std::string_view unknown_word)
    : words_(std::move(words)),
      bos_(require_symbol(words_, Symbol::kBos)),
      eos_(require_symbol(words_, Symbol::kEos)),
      brk_(require_symbol(words_, Symbol::kBreak)),
      unk_(unknown_word.empty() ? find_symbol(words_, Symbol::kUnknown) : find(unknown_word)) {
  if (find_symbol(words_, Symbol::kEpsilon) != 0) fail("the vocabulary must start with <eps>");
  if (!unknown_word.empty() && unk_ <= 0) {
    fail("the vocabulary lacks its unknown word, {}", in_quotes(unknown_word));
  }
}

Vocabulary::Vocabulary(std::shared_ptr<const Subwords> subwords) : Vocabulary(subwords->rows()) {
  subwords_ = std::move(subwords);
}

Vocabulary::Vocabulary(std::shared_ptr<const Tokenizer> tokenizer, int32_t bos, int32_t eos)
    : words_(tokenizer->rows()),
      bos_(bos),
      eos_(eos),
      brk_(bos),
      unk_(kNoWord),
      tokenizer_(std::move(tokenizer)) {
  if (std::min(bos, eos) < 1 || std::max(bos, eos) >= size())
    fail("the start or the end is no token");
}

Vocabulary Vocabulary::read(const FileName& name, std::string_view unknown_word) {
  LineReader lines(name);
  WordTable words = read_numbered_words(first_entry(lines));
  return with_context(lines.name(), [&] { return Vocabulary(std::move(words), unknown_word); });
}

Vocabulary Vocabulary::from_word_list(const FileName& name, bool other_unknowns) {
  LineReader lines(name);
  const bool numbered = first_entry(lines).fields().size() > 1;
  WordTable words = numbered ? read_numbered_words(lines) : read_bare_words(lines);
  std::string unknown;
  if (other_unknowns && find_symbol(words, Symbol::kUnknown) == kNoWord) {
    for (int32_t id = 1; id < words.size() && unknown.empty(); ++id) {
      if (is_other_unknown(words[id])) unknown = words[id];
    }
  }
  for (const SymbolName& special : kSymbolNames) {
    if (special.symbol == Symbol::kUnknown && !unknown.empty()) continue;
    if (find_symbol(words, special.symbol) == kNoWord) words.add(special.usual);
  }
  return Vocabulary(std::move(words), unknown);
}

Vocabulary Vocabulary::from_counts(const WordTable& words, Span<const int64_t> counts,
                                   const VocabularyLimits& limits, const Vocabulary* base) {
  BUNA_ASSERT(counts.size() == static_cast<size_t>(words.size()));
  WordTable chosen;
  for (int32_t id = 0; base && id < base->size(); ++id) chosen.add(base->word(id));
  const std::string_view unknown = base && base->unk() != kNoWord ? base->word(base->unk()) : "";
  for (const SymbolName& special : kSymbolNames) {
    if (special.symbol == Symbol::kUnknown && !unknown.empty()) continue;
    if (find_symbol(chosen, special.symbol) == kNoWord) chosen.add(special.usual);
  }
  if (base && limits.max_size != 0 && limits.max_size < chosen.size()) {
    fail("a vocabulary of {} has no room for the model's {} words", limits.max_size, chosen.size());
  }
  if (!base && limits.max_size != 0 && limits.max_size <= chosen.size()) {
    fail("a vocabulary of {} has no room for words beside the {} special symbols", limits.max_size,
         chosen.size());
  }
  std::vector<int32_t> order(words.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
    return counts[a] != counts[b] ? counts[a] > counts[b] : words[a] < words[b];
  });
  for (const int32_t id : order) {
    if (counts[id] < limits.min_count || chosen.size() == limits.max_size) break;
    if (symbol_of(words[id]) == Symbol::kNone) chosen.add(words[id]);
  }
  return Vocabulary(std::move(chosen), unknown);
}

bool Vocabulary::spell(std::string_view word, std::vector<int32_t>* ids) const {
  if (subwords_) {
    const std::vector<int32_t> pieces = subwords_->spell(word);
    ids->insert(ids->end(), pieces.begin(), pieces.end());
    return std::find(pieces.begin(), pieces.end(), unk_) == pieces.end();
  }
  const int32_t id = id_or_unknown(word);
  if (id == kNoWord)
    fail("{} is not in the vocabulary, which has no unknown word", in_quotes(word));
  ids->push_back(id);
  return id != unk_;
}

void Vocabulary::write(const FileName& name) const {
  Output output(name, Durability::kOnDisk);
  for (int32_t id = 0; id < size(); ++id) write_word_line(output, word(id), id);
  output.close();
}

uint64_t Vocabulary::checksum() const {
  uint64_t sum = 0;
  for (int32_t id = 0; id < size(); ++id) {
    for (const unsigned char letter : word(id)) sum = mix(sum, letter);
    sum = mix(sum, '\n');
  }
  if (!subwords_ && !tokenizer_) return sum;
  for (const unsigned char byte : subwords_ ? subwords_->bytes() : tokenizer_->json())
    sum = mix(sum, byte);
  return sum;
}

}  // namespace buna
