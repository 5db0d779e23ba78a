#include "text/corpora/weighted_text.h"

#include <charconv>
#include <utility>

namespace buna {

WeightedTextReader::WeightedTextReader(const FileName& name, int vocab_size,
                                       std::vector<Reserved> reserved)
    : lines_(name, Encoding::kAnyBytes), vocab_size_(vocab_size), reserved_(std::move(reserved)) {}

bool WeightedTextReader::next() {
  while (lines_.next()) {
    std::string_view rest = lines_.line();
    std::string_view field = take_field(&rest);
    if (field.empty()) continue;
    weight_ = lines_.number<float>(field, "the sentence's weight");
    if (weight_ <= 0) lines_.fail("the sentence's weight is {}; it must be above 0", field);
    words_.clear();
    while (!(field = take_field(&rest)).empty()) words_.push_back(parse_word(field));
    ++count_;
    return true;
  }
  if (count_ == 0) fail("{} holds no sentences", lines_.name());
  return false;
}

int32_t WeightedTextReader::parse_word(std::string_view field) const {
  int32_t word = 0;
  const char* const end = field.data() + field.size();
  if (std::from_chars(field.data(), end, word).ptr != end) {
    lines_.fail("expected a word id, found {}; turn words into ids first", in_quotes(field));
  }
  if (word < 1 || word >= vocab_size_) {
    lines_.fail("word id {} is outside the vocabulary, 1 to {}", field, vocab_size_ - 1);
  }
  for (const Reserved& reserved : reserved_) {
    if (word == reserved.word) {
      lines_.fail("word id {} is {}, which the text must not contain", word, reserved.name);
    }
  }
  return word;
}

}  // namespace buna
