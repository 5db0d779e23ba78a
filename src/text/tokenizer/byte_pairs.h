#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "text/words/word_table.h"

namespace buna {

class JsonSettings;

// Byte-pair encoding, after Sennrich and others, 2016. Tokens are named with a printable character
// for each byte, so that a space is `Ġ`.
class BytePairs {
 public:
  // `model` is that part of a tokenizer.json. Its ids must be below `id_limit`.
  BytePairs(const JsonSettings& model, int32_t id_limit);

  // Appends the ids of one piece of text. A byte that has no token is left out.
  void encode(std::string_view bytes, std::vector<int32_t>* ids) const;

  // Calls visit(name, id) for each token.
  template <typename Visit>
  void for_each_token(const Visit& visit) const {
    for (int32_t i = 0; i < names_.size(); ++i) visit(names_[i], ids_[i]);
  }
  // The id, or kNoWord.
  int32_t find(std::string_view name) const;
  // Calls visit(id, rank) for the result of each merge. Rank 0 was the commonest pair.
  template <typename Visit>
  void for_each_merge(const Visit& visit) const {
    for (const auto& [pair, merge] : merges_) visit(merge.id, merge.rank);
  }
  static std::string name_of(std::string_view bytes);
  // The reverse. Empty if the name has a character that stands for no byte.
  static std::string bytes_of(std::string_view name);

 private:
  struct Merge {
    int32_t rank, id;
  };

  void read_merges(const JsonSettings& model);
  const Merge* merge_of(int32_t left, int32_t right) const;

  WordTable names_;
  std::vector<int32_t> ids_;  // of each name
  std::array<int32_t, 256> id_of_byte_{};
  std::unordered_map<uint64_t, Merge> merges_;
  bool prefers_whole_pieces_;
};

}  // namespace buna
