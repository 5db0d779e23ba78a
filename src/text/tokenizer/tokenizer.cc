#include "text/tokenizer/tokenizer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/fields.h"
#include "io/json_settings.h"
#include "io/utf8.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr size_t kMostSplits = 64;
// What the step ByteLevel splits by.
constexpr const char* kWordPattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

std::string expression_of(const JsonSettings& pattern) {
  if (!pattern.has("String")) return pattern.text("Regex");
  std::string expression;
  for (std::string_view rest = pattern.text("String"); !rest.empty();) {
    expression += fmt::format("\\x{{{:x}}}", uint32_t{take_character(&rest)});
  }
  return expression;
}

// In a token's name.
bool stands_for_space(char32_t character) {
  return character >= 256 && is_space(static_cast<int>(character) - 256);
}

int32_t count_tokens(const JsonSettings& file) {
  const nlohmann::json& vocabulary = file.part("model")["vocab"];
  const std::vector<JsonSettings> added = file.parts("added_tokens");
  const auto entries = static_cast<int32_t>(vocabulary.size() + added.size());
  int32_t count = static_cast<int32_t>(vocabulary.size());
  for (const JsonSettings& token : added)
    count = std::max(count, 1 + token.count("id", 0, entries - 1));
  return count;
}

}  // namespace

Tokenizer::Tokenizer(std::string json, std::optional<int32_t> tokens) : json_(std::move(json)) {
  const nlohmann::json root = JsonSettings::parse(json_);
  const JsonSettings file(root);
  file.part("model").allow("type", {"BPE"});
  if (file.has("normalizer")) read_normalizer(file.part("normalizer"));
  bool has_bytes = false;
  if (file.has("pre_tokenizer")) read_split(file.part("pre_tokenizer"), &has_bytes);
  if (!has_bytes) fail("pre_tokenizer has no step ByteLevel, and only byte-level BPE is supported");
  const int32_t count = tokens ? *tokens : count_tokens(file);
  pairs_ = std::make_unique<BytePairs>(file.part("model"), count);

  std::vector<std::string> names(count);
  is_text_.resize(count);
  pairs_->for_each_token([&](std::string_view name, int32_t id) {
    names[id] = name;
    is_text_[id] = !name.empty();
  });
  read_added_tokens(file, &names);
  rows_.add("<eps>");
  for (int32_t id = 0; id < count; ++id) {
    // Rows need distinct names, and no token's has a space.
    if (!names[id].empty()) rows_.add(names[id]);
    while (rows_.size() <= id + 1) rows_.add(names[id] += fmt::format("<token {}>", id));
  }
}

void Tokenizer::read_normalizer(const JsonSettings& step) {
  step.allow("type", {"NFC", "Sequence"});
  composes_ |= step.text("type") == "NFC";
  for (const JsonSettings& inner : step.parts("normalizers")) read_normalizer(inner);
}

void Tokenizer::read_split(const JsonSettings& step, bool* has_bytes) {
  step.allow("type", {"ByteLevel", "Split", "Digits", "Sequence"});
  const std::string& type = step.text("type");
  if (type == "Sequence") {
    for (const JsonSettings& inner : step.parts("pretokenizers")) read_split(inner, has_bytes);
    return;
  }
  if (*has_bytes) step.refuse("type", "is not supported after ByteLevel");
  if (splits_.size() == kMostSplits) fail("pre_tokenizer has more than {} steps", kMostSplits);
  Split& split = splits_.emplace_back();
  if (type == "ByteLevel") {
    *has_bytes = true;
    split.adds_space = step.flag("add_prefix_space", true);
    if (step.flag("use_regex", true)) split.pattern.emplace(kWordPattern);
  } else if (type == "Digits") {
    split.pattern.emplace(step.flag("individual_digits", false) ? "\\p{N}" : "\\p{N}+");
  } else {
    split.keeps_between = step.text("behavior") != "Removed" || !step.flag("invert", false);
    if (split.keeps_between) step.allow("behavior", {"Isolated"});
    split.pattern.emplace(expression_of(step.part("pattern")));
  }
}

void Tokenizer::read_added_tokens(const JsonSettings& file, std::vector<std::string>* names) {
  for (const JsonSettings& token : file.parts("added_tokens")) {
    const std::string& text = token.text("content");
    const bool is_special = token.flag("special", false);
    const int last = static_cast<int>(names->size()) - 1;
    // A padding token may have been added to the tokenizer alone.
    const int32_t id = token.count("id", 0, is_special ? INT32_MAX : last);
    if (id <= last) {
      (*names)[id] = BytePairs::name_of(text);
      is_text_[id] = false;
    }
    for (const char* key : {"single_word", "lstrip", "rstrip"}) {
      if (!is_special) token.allow(key, {false});
    }
    const int32_t found_as = is_special ? kNoWord : id;
    if (token.flag("normalized", !is_special)) {
      normalized_tokens_.add(composes_ ? composed(text) : text, found_as);
    } else {
      raw_tokens_.add(text, found_as);
    }
  }
}

// By Zipf's law. As a prior, it rescores as well as the mean of a model's own predictions does.
std::vector<float> Tokenizer::guess_log_unigram() const {
  constexpr float kFirstRank = 10, kRankOfBytes = 1000;
  std::vector<float> ranks(rows_.size(), static_cast<float>(rows_.size()));
  const auto note = [&](int32_t id, float rank) { ranks[id + 1] = std::min(ranks[id + 1], rank); };
  pairs_->for_each_token([&](std::string_view name, int32_t id) {
    if (!name.empty()) take_character(&name);
    if (name.empty()) note(id, kRankOfBytes);
  });
  pairs_->for_each_merge([&](int32_t id, int32_t rank) { note(id, kFirstRank + rank); });
  ranks[0] = HUGE_VALF;
  double total = 0;
  for (const float rank : ranks) total += 1 / rank;
  for (float& rank : ranks) rank = static_cast<float>(-std::log(rank * total));
  return ranks;
}

void Tokenizer::encode_piece(std::string_view piece, size_t split,
                             std::vector<int32_t>* ids) const {
  if (split == splits_.size()) return pairs_->encode(piece, ids);
  const auto& [pattern, keeps_between, adds_space] = splits_[split];
  std::string spaced;
  if (adds_space && piece[0] != ' ') piece = spaced = " " + std::string(piece);
  if (!pattern) return encode_piece(piece, split + 1, ids);
  std::vector<std::string_view> parts;
  pattern->split(piece, keeps_between, &parts);
  for (const std::string_view part : parts) encode_piece(part, split + 1, ids);
}

std::string Tokenizer::text_of(int32_t id) const {
  return is_text_[id] ? BytePairs::bytes_of(rows_[id + 1]) : "";
}

std::vector<int32_t> Tokenizer::ids_of_plain_text(std::string_view text) const {
  if (valid_utf8_length(text) != text.size()) fail("the text is not UTF-8; convert it first");
  std::vector<int32_t> ids;
  if (!text.empty()) encode_piece(composes_ ? composed(text) : std::string(text), 0, &ids);
  return ids;
}

void Tokenizer::encode(std::string_view text, std::vector<int32_t>* rows) const {
  if (valid_utf8_length(text) != text.size()) fail("the text is not UTF-8; convert it first");
  const size_t first = rows->size();
  for (const auto& [raw, raw_id] : raw_tokens_.split(text)) {
    if (raw_id != kNoWord) {
      rows->push_back(raw_id);
      continue;
    }
    const std::string normalized = composes_ ? composed(raw) : std::string(raw);
    for (const auto& [piece, id] : normalized_tokens_.split(normalized)) {
      id != kNoWord ? rows->push_back(id) : encode_piece(piece, 0, rows);
    }
  }
  for (size_t i = first; i < rows->size(); ++i) ++(*rows)[i];
}

void Tokenizer::encode_words(std::string_view text, std::vector<int32_t>* rows,
                             std::vector<int32_t>* lengths) const {
  const size_t first_row = rows->size(), first_word = lengths->size();
  encode(text, rows);
  while (!take_field(&text).empty()) lengths->push_back(0);
  if (lengths->size() == first_word && rows->size() > first_row) lengths->push_back(0);
  size_t begun = first_word;
  bool in_word = false;
  for (size_t i = first_row; i < rows->size(); ++i) {
    bool has_letters = false;
    for (std::string_view name = rows_[(*rows)[i]]; !name.empty();) {
      const bool was_in_word = std::exchange(in_word, !stands_for_space(take_character(&name)));
      begun += in_word && !was_in_word;
      has_letters |= in_word;
    }
    ++(*lengths)[std::min(begun - has_letters, lengths->size() - 1)];
  }
}

}  // namespace buna
