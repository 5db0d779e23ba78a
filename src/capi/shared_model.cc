#include "capi/shared_model.h"

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "capi/flags.h"
#include "io/fields.h"
#include "io/option_checks.h"
#include "text/tokenizer/tokenizer.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

// Bounds the chain of states that one holds on to if it is never scored.
constexpr int kMostPendingWords = 256;
// Fewer are not worth waking threads for.
constexpr int64_t kLeastParallelTokens = 512;

ScoringOptions parse_options(const std::vector<std::string>& list) {
  ScoringOptions options;
  options.normalize = true;
  Flags flags(list);
  options.device.add_to(flags);
  flags.add("normalize-probs", &options.normalize, "False trusts the model to normalize itself");
  options.add_prompt_to(flags);
  flags.apply();
  options.read_prompt();
  require_at_least("num-threads", options.device.num_threads, 0);
  return options;
}

}  // namespace

SharedModel::SharedModel(const std::string& path, const std::vector<std::string>& flags)
    : SharedModel(path, parse_options(flags)) {}

SharedModel::SharedModel(const std::string& path, const ScoringOptions& options)
    : path_(path),
      prompt_(options.prompt),
      threads_(options.device.num_threads),
      gpu_(options.device.use_gpu == "no" ? nullptr : select_gpu(options.device)),
      model_(read_model(path), options.normalize, gpu_.get(), options.prompt),
      scorers_([this] { return std::make_unique<Scorer>(model_); }),
      serial_scorers_([this] { return std::make_unique<BatchScorer>(model_, 1); }),
      parallel_scorers_(
          [this, threads = options.device.num_threads] {
            return std::make_unique<BatchScorer>(model_, threads);
          },
          /*own_threads=*/true),
      gap_(model_.vocabulary().unk() > 0 ? model_.vocabulary().unk() : model_.vocabulary().brk()),
      sentence_start_(compute_start()),
      no_context_(compute_no_context()) {
  require_reader_of_prompt(options, model_.model().is_pretrained());
}

State SharedModel::compute_start() const {
  static std::atomic<uint64_t> models_opened{0};
  SavedState saved;
  scorers_.lend([&](Scorer& scorer) { saved = scorer.save(Scorer::start()); });
  return {++models_opened, std::move(saved)};
}

// For a pretrained model, it differs from the start only in the space before the next word.
State SharedModel::compute_no_context() const {
  return model_.model().is_pretrained() ? sentence_start_.twin() : sentence_start_.after(gap_);
}

std::string_view SharedModel::token(int32_t id) const {
  if (id < 0 || id >= model_.vocab_size()) {
    fail("the id {} is outside 0 to {}, the model's", id, model_.vocab_size() - 1);
  }
  return model_.vocabulary().word(id);
}

bool SharedModel::spell(std::string_view word, std::vector<int32_t>* ids, bool is_first) const {
  check_utf8(word);
  if (const Tokenizer* tokenizer = model_.vocabulary().tokenizer()) {
    if (symbol_of(word) != Symbol::kEos)
      tokenizer->encode((is_first ? "" : " ") + std::string(word), ids);
    return true;
  }
  if (symbol_of(word) == Symbol::kEos) {
    ids->push_back(model_.eos());
    return true;
  }
  const size_t first = ids->size();
  const std::string plain = spelling_.reads_prose() ? spelling_.plain_form(word) : "";
  std::vector<std::string_view> parts{word};
  if (spelling_.reads_prose()) split_fields(plain, &parts);
  bool known = true;
  for (const std::string_view part : parts) {
    std::vector<std::string> respelt;
    if (!spelling_.keeps(part)) {
      spelling_.read(part, spelling_.reads_prose() && spelling_.is_shouted(part), &respelt);
    }
    known &= model_.spell(respelt.size() == 1 ? respelt[0] : part, ids);
  }
  if (model_.reversed()) std::reverse(ids->data() + first, ids->data() + ids->size());
  return known;
}

WordScores SharedModel::score(Span<const std::string_view> texts, Boundaries boundaries) const {
  EncodedTexts encoded(model_, spelling_, gap_);
  for (size_t i = 0; i < texts.size(); ++i) {
    try {
      encoded.add(texts[i], boundaries);
    } catch (const Error& error) {
      if (texts.size() == 1) throw;
      fail("the sentence at index {}: {}", i, error.what());
    }
  }
  const Sentences& sentences = encoded.sentences();
  TokenScores tokens;
  (sentences.tokens() < kLeastParallelTokens ? serial_scorers_ : parallel_scorers_)
      .lend([&](BatchScorer& scorer) { tokens = scorer.score(sentences); });
  return encoded.collect(tokens);
}

void SharedModel::check(const State& state) const {
  if (state.owner() != sentence_start_.owner()) fail("the state belongs to another model");
}

template <typename Job>
void SharedModel::with_histories(Span<const State> states, const Job& job) const {
  scorers_.lend([&](Scorer& scorer) {
    StateBatch batch(scorer, sentence_start_);
    std::vector<HistoryId> histories;
    histories.reserve(states.size());
    for (const State& state : states) histories.push_back(batch.add(state));
    job(scorer, histories);
    batch.save();
  });
}

State SharedModel::after(const State& state, int32_t id) const {
  check(state);
  if (id < 1 || id >= model_.vocab_size()) {
    fail("the id {} is outside 1 to {}, the model's words", id, model_.vocab_size() - 1);
  }
  if (state.pending() >= kMostPendingWords) {
    with_histories({&state, 1}, [](Scorer& scorer, const auto& last) { scorer.save(last[0]); });
  }
  return state.after(id);
}

std::vector<State> SharedModel::advance(Span<const State> states, Span<const int32_t> ids,
                                        Span<float> scores) const {
  BUNA_ASSERT(states.size() == ids.size());
  std::vector<State> next;
  next.reserve(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) next.push_back(after(states[i], ids[i]));
  if (scores.empty()) return next;
  with_histories(states, [&](Scorer& scorer, const std::vector<HistoryId>& histories) {
    scorer.score(histories, ids, scores);
  });
  return next;
}

std::vector<State> SharedModel::advance(Span<const State> states,
                                        Span<const std::string_view> words,
                                        Span<float> scores) const {
  BUNA_ASSERT(states.size() == words.size());
  std::vector<State> next, before;  // after each word, and before each id
  std::vector<int32_t> ids;
  std::vector<size_t> word_of_id;
  for (size_t i = 0; i < words.size(); ++i) {
    check(states[i]);
    spell(words[i], &ids, states[i].hash() == sentence_start_.hash());
    word_of_id.resize(ids.size(), i);
    State state = states[i];
    while (before.size() < ids.size()) {
      before.push_back(state);
      state = after(state, ids[before.size() - 1]);
    }
    next.push_back(std::move(state));
  }
  if (scores.empty()) return next;
  std::vector<float> terms(ids.size());
  with_histories(before, [&](Scorer& scorer, const std::vector<HistoryId>& histories) {
    scorer.score(histories, ids, terms);
  });
  std::fill(scores.begin(), scores.end(), 0.F);
  for (size_t i = 0; i < terms.size(); ++i) scores[word_of_id[i]] += terms[i];
  return next;
}

void SharedModel::distributions(Span<const State> states, Span<float> out) const {
  for (const State& state : states) check(state);
  with_histories(states, [&](Scorer& scorer, const std::vector<HistoryId>& histories) {
    scorer.distributions(histories, out);
  });
}

}  // namespace buna
