#include "rescore/fusion/fusion.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "io/fields.h"

namespace buna {
namespace {

const Tokenizer* tokenizer_of(const WordModel* model) {
  const Subwords* pieces = model ? model->network()->vocabulary().subwords() : nullptr;
  return pieces ? pieces->tokenizer() : nullptr;
}

// Whisper's versions differ in their added tokens, which do not matter.
bool have_same_text(const Tokenizer& first, const Tokenizer& second) {
  const auto text_of = [](const Tokenizer& tokenizer, int32_t id) {
    return id < tokenizer.size() ? tokenizer.text_of(id) : "";
  };
  for (int32_t id = 0; id < std::max(first.size(), second.size()); ++id) {
    if (text_of(first, id) != text_of(second, id)) return false;
  }
  return true;
}

const Tokenizer& choose_tokenizer(const WordModel* model, const Subwords* given) {
  const Tokenizer* own = tokenizer_of(model);
  if (!given && !own) fail("the recogniser's tokenizer is needed, unless the model has its tokens");
  if (!given) return *own;
  if (!given->tokenizer()) fail("the recogniser's tokenizer must be a tokenizer.json");
  if (own && !have_same_text(*own, *given->tokenizer())) {
    fail(
        "the model was trained on the tokens of another recogniser; give rnnlm-fit this one's "
        "tokenizer.json as --subwords, or none");
  }
  return *given->tokenizer();
}

uint64_t hash_of_tokens(Span<const int64_t> tokens) {
  return std::accumulate(tokens.begin(), tokens.end(), uint64_t{1}, mix);
}

}  // namespace

Fusion::Fusion(std::unique_ptr<ScoringModel> model, std::shared_ptr<const Subwords> tokens,
               std::shared_ptr<const Phrases> phrases, const FusionWeights& weights)
    : model_(model ? std::make_unique<WordModel>(std::move(model), "") : nullptr),
      given_tokens_(std::move(tokens)),
      phrases_(std::move(phrases)),
      tokens_(choose_tokenizer(model_.get(), given_tokens_.get())) {
  if (model_) {
    BUNA_ASSERT(!model_->reversed() && !model_->is_pretrained());
    const auto make = tokenizer_of(model_.get()) ? judge_by_pieces : judge_by_words;
    judges_.push_back(make(*model_, tokens_, weights));
  }
  if (phrases_) judges_.push_back(judge_by_phrases(*phrases_, tokens_, weights));
}

bool Fusion::is_text(int64_t token) const {
  return token >= 0 && token < tokens_.tokenizer.size() && !tokens_.texts[token].empty();
}

// Such as <|1.20|>. Older files leave them out, and their ids follow all others.
bool Fusion::is_timestamp(int64_t token) const {
  if (token < 0 || token >= tokens_.tokenizer.size()) return token > 0;
  const std::string_view name = tokens_.tokenizer.rows()[static_cast<int32_t>(token) + 1];
  return name.size() > 4 && starts_with(name, "<|") &&
         parse_number<double>(name.substr(2, name.size() - 4));
}

void Fusion::advance(States* states, int64_t token) {
  for (size_t j = 0; j < judges_.size(); ++j) {
    if (is_text(token)) {
      (*states)[j] = judges_[j]->after((*states)[j], static_cast<int32_t>(token));
    } else if (!is_timestamp(token)) {
      (*states)[j] = TokenJudge::kStart;
    }
  }
}

std::vector<Fusion::States> Fusion::states_of(size_t beams, Span<const int64_t> histories) {
  const size_t length = histories.size() / beams, parent_length = std::max<size_t>(length, 1) - 1;
  std::vector<const States*> parents;
  for (size_t beam = 0; beam < beams; ++beam) {
    const auto found =
        last_beams_.find(hash_of_tokens(histories.subspan(beam * length, parent_length)));
    parents.push_back(found == last_beams_.end() ? nullptr : &found->second);
  }
  if (std::count(parents.begin(), parents.end(), nullptr) == static_cast<std::ptrdiff_t>(beams)) {
    for (const std::unique_ptr<TokenJudge>& judge : judges_) judge->clear();
  }
  std::unordered_map<uint64_t, States> now;
  std::vector<States> all;
  for (size_t beam = 0; beam < beams; ++beam) {
    const Span<const int64_t> tokens = histories.subspan(beam * length, length);
    const auto [entry, is_new] = now.try_emplace(
        hash_of_tokens(tokens), parents[beam] ? *parents[beam] : States(judges_.size()));
    for (size_t i = parents[beam] ? parent_length : 0; is_new && i < length; ++i) {
      advance(&entry->second, tokens[i]);
    }
    all.push_back(entry->second);
  }
  last_beams_ = std::move(now);
  return all;
}

void Fusion::judge(size_t beams, Span<const int64_t> histories, Span<const int64_t> candidates,
                   Span<float> gains) {
  std::fill(gains.begin(), gains.end(), 0.F);
  if (beams == 0) return;
  const std::vector<States> states = states_of(beams, histories);
  std::vector<TokenJudge::Question> questions;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (!is_text(candidates[i])) continue;
    questions.push_back({static_cast<int32_t>(i / (candidates.size() / beams)),
                         static_cast<int32_t>(candidates[i])});
  }
  std::vector<float> answers(questions.size());
  for (size_t j = 0; j < judges_.size(); ++j) {
    std::vector<TokenJudge::State> own(beams);
    for (size_t beam = 0; beam < beams; ++beam) own[beam] = states[beam][j];
    judges_[j]->judge(own, questions, answers);
  }
  for (size_t i = 0, asked = 0; i < candidates.size(); ++i) {
    if (is_text(candidates[i])) gains[i] = answers[asked++];
  }
}

}  // namespace buna
