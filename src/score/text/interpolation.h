// Mixes a network's probabilities with an n-gram model's, word by word:
//
//   p = (1 - weight) * p_network + weight * p_ngram
//
// A word that only one model knows has probability 0 in the other, and a word that neither knows is
// the unknown word of both. So p sums to one over the union of the two vocabularies.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ngram/arpa_trie.h"
#include "score/text/line_scorer.h"
#include "text/word_reader.h"

namespace buna {

class Interpolation {
 public:
  Interpolation(const std::string& arpa_path, double weight);

  double weight() const { return weight_; }
  // Takes the weight under which `dev` is most likely.
  void tune(LineScorer& dev);
  // Replaces the network's scores by the mixture's. A word with no probability is an Error.
  void apply(ScoredLines* lines);

 private:
  bool has(int32_t word) const { return word != trie_.unk() && trie_.find(ArpaTrie::kRoot, word); }
  int32_t find(std::string_view given, std::string_view respelt) const;
  std::vector<WordScore> ngram_scores(ScoredLines* lines);

  std::string path_;
  WordTable words_;
  ArpaTrie trie_;
  WordReader reader_{words_, nullptr, WordReader::Text::kTokenized};
  double weight_;
  bool checked_ = false;  // whether a text's words have been compared with the model's
};

}  // namespace buna
