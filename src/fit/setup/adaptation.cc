#include "fit/setup/adaptation.h"

#include <algorithm>
#include <set>

#include "base/log.h"
#include "text/features/feature_matrix.h"
#include "text/features/spelling_neighbours.h"
#include "text/respeller.h"
#include "text/words/unigram.h"
#include "text/words/word_mapping.h"

namespace buna {
namespace {

// Old words keep the probabilities that their features were made from. A new word that the text
// lacks is as rare as the rarest of them.
std::vector<double> merged_unigram(const BaseModel& base, const Vocabulary& vocabulary,
                                   const std::vector<int32_t>& old_ids,
                                   const std::vector<double>& counts) {
  std::vector<double> probs = unigram_probs(vocabulary, counts);
  if (base.unigram.empty()) return probs;
  double rarest = 1;
  for (const double p : base.unigram) rarest = p > 0 ? std::min(rarest, p) : rarest;
  for (int32_t id = 1; id < vocabulary.size(); ++id) {
    if (probs[id] == 0) continue;
    if (old_ids[id] != kNoWord) {
      probs[id] = std::max(base.unigram[old_ids[id]], rarest);
    } else if (counts[id] == 0) {
      probs[id] = rarest;
    }
  }
  return probs;
}

bool describes_spelling(const Feature& feature) {
  return feature.kind == FeatureKind::kMatch || feature.kind == FeatureKind::kInitial ||
         feature.kind == FeatureKind::kFinal;
}

// Each new word of the text also gets a feature of its own, which starts at zero.
void extend_features(BaseModel& base, const Vocabulary& vocabulary,
                     const std::vector<int32_t>& old_ids, const std::vector<double>& counts,
                     InitialModel& model) {
  model.features = std::move(base.features);
  // Words that an earlier adaptation dropped have left their features behind.
  std::set<std::string> have_one;
  for (const Feature& feature : model.features) {
    if (feature.kind == FeatureKind::kWord) have_one.insert(feature.text);
  }
  for (int32_t id = 1; id < vocabulary.size(); ++id) {
    std::string word(vocabulary.word(id));
    if (old_ids[id] != kNoWord || counts[id] == 0 || have_one.count(word) > 0) continue;
    model.features.push_back({FeatureKind::kWord, std::move(word)});
  }
  std::vector<double> probs = model.unigram;  // the symbols that have none are replaced below
  std::replace(probs.begin(), probs.end(), 0.0, 1.0);
  const SparseMatrix fresh = make_word_features(vocabulary, model.features, probs, {"#0"});

  const EmbeddingSpec& old = base.embedding;
  model.embedding.word_features = merge_word_features(old_ids, *old.features_or_null(), fresh);
  model.embedding.table = Matrix(fresh.cols, old.table.cols());
  std::copy(old.table.values().begin(), old.table.values().end(),
            model.embedding.table.values().begin());
}

// Every word becomes a feature of its own.
void extend_words(const BaseModel& base, const Vocabulary& vocabulary,
                  const std::vector<int32_t>& old_ids, InitialModel& model) {
  const EmbeddingSpec& old = base.embedding;
  const Matrix expanded =
      old.word_features ? word_embedding(*old.word_features, old.table.view()) : Matrix();
  const ConstView known = old.word_features ? expanded.view() : old.table.view();
  std::vector<std::string_view> added;
  for (int32_t id = 1; id < vocabulary.size(); ++id) {
    model.features.push_back({FeatureKind::kWord, std::string(vocabulary.word(id))});
    if (old_ids[id] == kNoWord) added.push_back(vocabulary.word(id));
  }
  const Matrix guessed = embed_by_spelling(added, base.vocabulary, known);
  model.embedding.word_features = make_word_features(vocabulary, model.features, {});
  model.embedding.table = Matrix(vocabulary.size() - 1, known.cols);
  for (int32_t id = 1, next_guess = 0; id < vocabulary.size(); ++id) {
    const float* row = old_ids[id] == kNoWord ? guessed.row(next_guess++) : known.row(old_ids[id]);
    std::copy_n(row, known.cols, model.embedding.table.row(id - 1));
  }
}

// An old word goes to one new word at most, since two with the same features could never differ.
void match_respelt_words(const Vocabulary& vocabulary, const Vocabulary& old,
                         std::vector<int32_t>* old_ids) {
  const Spelling spelling(old);
  std::set<int32_t> taken;
  std::vector<std::string> words;
  for (int32_t id = 1; id < vocabulary.size(); ++id) {
    if ((*old_ids)[id] != kNoWord) continue;
    spelling.read(vocabulary.word(id), false, &words);
    if (words.size() != 1 || !spelling.has(words[0]) || vocabulary.find(words[0]) != kNoWord)
      continue;
    if (taken.insert(old.find(words[0])).second) (*old_ids)[id] = old.find(words[0]);
  }
}

}  // namespace

std::vector<int32_t> old_ids_of(const Vocabulary& vocabulary, const Vocabulary& old,
                                bool verbatim) {
  std::vector<int32_t> old_ids = match_words(vocabulary, old);
  if (!verbatim) match_respelt_words(vocabulary, old, &old_ids);
  return old_ids;
}

InitialModel adapt_model(BaseModel base, const Vocabulary& vocabulary,
                         const std::vector<double>& counts, bool verbatim) {
  const std::vector<int32_t> old_ids = old_ids_of(vocabulary, base.vocabulary, verbatim);
  const auto added = std::count(old_ids.begin(), old_ids.end(), kNoWord);
  BUNA_LOG("Adapting a model of {} words: {} are kept and {} added", base.vocabulary.size(),
           vocabulary.size() - added, added);
  InitialModel model;
  model.unigram = merged_unigram(base, vocabulary, old_ids, counts);
  if (std::any_of(base.features.begin(), base.features.end(), describes_spelling)) {
    extend_features(base, vocabulary, old_ids, counts, model);
  } else {
    extend_words(base, vocabulary, old_ids, model);
  }
  model.network = std::move(base.network);
  model.network.ngrams = model.network.ngrams.renumbered(old_ids);
  model.has_constant_column = base.from_fit;
  return model;
}

}  // namespace buna
