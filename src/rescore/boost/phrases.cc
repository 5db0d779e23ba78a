#include "rescore/boost/phrases.h"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "base/log.h"
#include "io/line_reader.h"
#include "lat/utterance.h"
#include "text/prose/plain_text.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr size_t kMostPhraseBytes = 1000;

// A State has a node in its low half. The high half has a bit for each of the node's words, the
// last one lowest, which is set if that word has been counted.
constexpr int kNodeBits = 32;

uint64_t last_words(int count) { return (uint64_t{1} << count) - 1; }
int count_bits(uint64_t bits) { return static_cast<int>(std::bitset<64>(bits).count()); }

// Other tools take a weight after some mark, and it would be read as the phrase's last word.
bool ends_in_weight(std::string_view phrase) {
  const size_t mark = phrase.find_last_of("\t:,;|");
  if (mark == std::string_view::npos || mark == 0) return false;
  const std::string_view after = phrase.substr(mark + 1);
  const bool follows_digit = phrase[mark - 1] >= '0' && phrase[mark - 1] <= '9';
  const bool is_text = phrase[mark] == ',' ? follows_digit || starts_with(after, " ")
                                           : phrase[mark] == ':' && follows_digit;
  return !is_text && parse_number<double>(trim(after));
}

std::string checked_form(std::string_view phrase) {
  if (ends_in_weight(trim(phrase))) {
    fail("{} ends in a weight; give the phrase alone, and --boost-weight for all",
         in_quotes(phrase));
  }
  std::string form = Phrases::form_of(phrase);
  if (form.empty()) fail("the phrase {} has no word", in_quotes(phrase));
  if (std::count(form.begin(), form.end(), ' ') > Phrases::kMostWords ||
      form.size() > kMostPhraseBytes) {
    fail("{} has over {} words or {} bytes; give one phrase a line", in_quotes(phrase),
         Phrases::kMostWords, kMostPhraseBytes);
  }
  return form;
}

bool ends_within_word(std::string_view text) {
  char32_t last = ' ';
  while (!text.empty()) last = take_character(&text);
  return is_letter_or_digit(last) && !is_cjk(last);
}

}  // namespace

std::vector<std::string> read_phrases(const std::string& path) {
  std::vector<std::string> phrases;
  for (LineReader lines(plain_path(path)); lines.next();) {
    if (std::string_view rest = lines.line(); take_word(&rest).empty()) continue;
    with_context(lines.where(), [&] { checked_form(lines.line()); });
    phrases.emplace_back(trim(lines.line()));
  }
  if (phrases.empty()) BUNA_WARN("{} has no phrases to boost", path);
  return phrases;
}

std::string Phrases::form_of(std::string_view text) {
  const std::string spoken = spoken_form(text);
  std::string form;
  for (std::string_view rest = spoken, word; !(word = take_field(&rest)).empty();) {
    if (!is_spoken(word)) continue;
    if (ends_with(word, "'s")) word.remove_suffix(2);
    while (!word.empty()) form.append(take_cjk_unit(&word)).push_back(' ');
  }
  return form;
}

Phrases::Phrases(const std::vector<std::string>& phrases) : size_(phrases.size()) {
  for (const std::string& phrase : phrases) add(checked_form(phrase));
  link_fallbacks();
}

int32_t Phrases::child_of(int32_t node, char byte) const {
  int32_t child = nodes_[node].first_child;
  while (child != 0 && nodes_[child].byte != byte) child = nodes_[child].next_sibling;
  return child;
}

void Phrases::add(std::string_view form) {
  const auto words = static_cast<uint8_t>(std::count(form.begin(), form.end(), ' '));
  const auto letters = static_cast<uint16_t>(form.size() - 1);
  int32_t node = 0;
  for (const char byte : form) {
    if (words * nodes_[node].goal_depth > nodes_[node].goal_words * letters) {
      nodes_[node].goal_words = words;
      nodes_[node].goal_depth = letters;
    }
    if (child_of(node, byte) == 0) {
      if (nodes_.size() == INT32_MAX) fail("the phrases have more than 2^31 letters");
      Node child;
      child.next_sibling = nodes_[node].first_child;
      child.depth = nodes_[node].depth + 1;
      child.byte = byte;
      child.words = nodes_[node].words + (byte == ' ');
      nodes_[node].first_child = static_cast<int32_t>(nodes_.size());
      nodes_.push_back(child);
    }
    node = child_of(node, byte);
  }
  nodes_[node].matched = words;
}

int32_t Phrases::step(int32_t node, char byte) const {
  for (; node != kWithinOtherWord; node = nodes_[node].fallback) {
    if (const int32_t child = child_of(node, byte)) return child;
  }
  return byte == ' ' ? 0 : kWithinOtherWord;
}

void Phrases::link_fallbacks() {
  nodes_[0].fallback = kWithinOtherWord;
  std::vector<int32_t> by_depth{0};
  for (size_t i = 0; i < by_depth.size(); ++i) {
    const Node& parent = nodes_[by_depth[i]];
    for (int32_t id = parent.first_child; id != 0; id = nodes_[id].next_sibling) {
      Node& node = nodes_[id];
      node.fallback = step(parent.fallback, node.byte);
      if (node.byte == ' ' && node.matched == 0) node.matched = nodes_[node.fallback].matched;
      by_depth.push_back(id);
    }
  }
}

int Phrases::advance(State* state, std::string_view form) const {
  auto node = static_cast<int32_t>(*state & last_words(kNodeBits));
  uint64_t counted = *state >> kNodeBits;
  int gain = 0;
  for (const char byte : form) {
    node = step(node, byte);
    if (byte != ' ') continue;
    counted <<= 1;
    gain += count_bits(last_words(nodes_[node].matched) & ~counted);
    counted |= last_words(nodes_[node].matched);
    while (node != 0 && nodes_[node].first_child == 0) node = nodes_[node].fallback;
    counted &= last_words(nodes_[node].words);
  }
  *state = counted << kNodeBits | static_cast<uint64_t>(node);
  return gain;
}

int Phrases::count(std::string_view text) const {
  State state = kStart;
  return advance(&state, form_of(text));
}

float Phrases::foresee(State state, std::string_view text, float patience, float most_lent) const {
  const std::string form = form_of(text);
  size_t whole = form.size();
  if (whole > 0 && ends_within_word(text)) whole = form.rfind(' ', whole - 2) + 1;
  const int gain = advance(&state, std::string_view(form).substr(0, whole));
  auto node = static_cast<int32_t>(state & last_words(kNodeBits));
  for (size_t i = whole; i + 1 < form.size(); ++i) node = step(node, form[i]);
  float promise = 0;
  for (; node > 0; node = nodes_[node].fallback) {
    const Node& begun = nodes_[node];
    const int counted = count_bits(state >> kNodeBits & last_words(begun.words));
    const float share = static_cast<float>(begun.depth) / static_cast<float>(begun.goal_depth);
    const float worth = std::pow(share, patience) * static_cast<float>(begun.goal_words - counted);
    promise = std::max(promise, share < 1 ? std::min(worth, most_lent) : worth);
  }
  return static_cast<float>(gain) + promise;
}

}  // namespace buna
