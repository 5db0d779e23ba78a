#include "fit/setup/rehearsal.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "fit/setup/adaptation.h"
#include "score/text/generator.h"

namespace buna {

int32_t rehearsed_tokens(const BaseModel& base, double tokens_used, double time_limit) {
  constexpr double kMostTokens = 1e6, kMostSeconds = 60, kShareOfTime = 0.2;
  constexpr double kOperationsASecond = 8e10;  // of two cores
  const double weights = static_cast<double>(base.network.parameter_count()) +
                         static_cast<double>(base.vocabulary.size()) * base.network.input_dim;
  const double seconds =
      time_limit > 0 ? std::min(kShareOfTime * time_limit, kMostSeconds) : kMostSeconds;
  return static_cast<int32_t>(
      std::min({tokens_used, kMostTokens, seconds * kOperationsASecond / (2 * weights)}));
}

void add_rehearsal(const BaseModel& base, int32_t tokens, double share, uint64_t seed, int threads,
                   Corpus& corpus) {
  if (tokens == 0 || share == 0) return;
  BUNA_LOG("The model writes {} words of its own, so as not to forget", tokens);
  Model model{base.network, WordVectors::of(base.embedding), base.vocabulary.bos(),
              base.vocabulary.eos()};
  model.vocabulary = base.vocabulary;
  model.reversed = base.reversed;
  Sentences text = generate_tokens(ScoringModel(std::move(model), true), tokens, seed, threads);
  if (base.reversed) text.reverse();
  const Vocabulary& vocabulary = corpus.vocabulary();
  const std::vector<int32_t> old_ids = old_ids_of(vocabulary, base.vocabulary, /*verbatim=*/false);
  std::vector<int32_t> new_ids(base.vocabulary.size(), vocabulary.unk());
  for (int32_t id = 1; id < vocabulary.size(); ++id) {
    if (old_ids[id] != kNoWord) new_ids[old_ids[id]] = id;
  }
  for (int32_t& id : text.ids) id = new_ids[id];
  corpus.mix_in(std::move(text), share / (1 - share));
}

}  // namespace buna
