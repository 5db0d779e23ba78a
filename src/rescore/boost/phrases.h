// Phrases to favour, as one automaton after Aho and Corasick, 1975. A step costs the same however
// many there are. They match whole words, whatever the case, the punctuation, a final 's, and
// whether numbers are in digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace buna {

// The lines of a file that are not blank. One that can be no phrase is an Error.
std::vector<std::string> read_phrases(const std::string& path);

// Constant, so threads share it.
class Phrases {
 public:
  // What matters of the words so far: histories with one state have one future.
  using State = uint64_t;
  static constexpr State kStart = 0;
  static constexpr int kMostWords = 32;

  explicit Phrases(const std::vector<std::string>& phrases);

  size_t size() const { return size_; }

  // The words of `text` as they are matched, each followed by a space.
  static std::string form_of(std::string_view text);

  // Reads words in that form. Returns how many words, these or earlier ones, are now part of a
  // phrase and were not before.
  int advance(State* state, std::string_view form) const;
  // How many words of `text` are part of a phrase.
  int count(std::string_view text) const;
  // What advance() would give for `text`, whose last word may be unfinished, and a share of what
  // it would give if the text went on to complete a phrase. That is the share of its letters so
  // far, to the power `patience`; and until the last letter, it gives no more than `most_lent`.
  float foresee(State state, std::string_view text, float patience = 1,
                float most_lent = kMostWords) const;

 private:
  // Stands for a beginning of some phrase. Node 0 is the empty one, at the start of a word.
  struct Node {
    int32_t first_child = 0, next_sibling = 0;
    int32_t fallback = 0;  // its longest ending that is a node too, from the start of a word
    uint16_t depth = 0;
    char byte = ' ';
    uint8_t words = 0;    // whole ones
    uint8_t matched = 0;  // the words of the longest phrase that ends here
    // Of the phrases that go on from here, the one with the most words for its length.
    uint8_t goal_words = 0;
    uint16_t goal_depth = 1;
  };
  static constexpr int32_t kWithinOtherWord = -1;

  void add(std::string_view form);
  void link_fallbacks();
  int32_t child_of(int32_t node, char byte) const;
  int32_t step(int32_t node, char byte) const;

  std::vector<Node> nodes_{1};
  size_t size_;
};

}  // namespace buna
