#include "ngram/sampling_lm.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "io/kaldi/kaldi_reader.h"
#include "io/kaldi/kaldi_writer.h"

namespace buna {
namespace {

float checked_prob(const KaldiReader& reader, float value) {
  constexpr float kRoundedOne = 1.001F;
  if (!(value >= 0 && value <= kRoundedOne)) reader.fail("{} is not a probability", value);
  return value;
}

int32_t checked_word(const KaldiReader& reader, int32_t word, int vocab_size) {
  if (word < 1 || word >= vocab_size) {
    reader.fail("word id {} is outside the vocabulary, 1 to {}", word, vocab_size - 1);
  }
  return word;
}

void read_states(KaldiReader& reader, int order, SamplingLm* lm) {
  reader.expect("<StatesOfOrder>");
  if (reader.read_int() != order) reader.fail("expected the states of order {}", order);
  reader.expect("<NumStates>");
  std::vector<int32_t> history;
  std::vector<WordProb> entries;
  for (int left = reader.read_size(); left > 0; --left) {
    reader.read_ints(&history);
    if (static_cast<int>(history.size()) != order - 1) {
      reader.fail("a history of order {} has {} words", order, history.size());
    }
    for (const int32_t word : history) checked_word(reader, word, lm->vocab_size());
    const SamplingLm::State first_new = lm->num_states();
    const SamplingLm::State state = lm->add_state(history);
    if (state < first_new) reader.fail("this history occurs twice");

    const float backoff = reader.read_float();
    if (!std::isfinite(backoff) || backoff < 0) reader.fail("{} is not a backoff weight", backoff);
    lm->set_backoff(state, backoff);
    entries.clear();
    for (int count = reader.read_size(); count > 0; --count) {
      const int32_t word = checked_word(reader, reader.read_int(), lm->vocab_size());
      if (!entries.empty() && word <= entries.back().word) {
        reader.fail("word {} follows {}; a state's words must ascend", word, entries.back().word);
      }
      entries.push_back({word, checked_prob(reader, reader.read_float())});
    }
    lm->set_entries(state, entries);
  }
}

}  // namespace

SamplingLm::SamplingLm(int order, std::vector<float> unigram)
    : order_(order), unigram_(std::move(unigram)), states_{{kAbsent, 0}}, links_(2) {}

SamplingLm SamplingLm::read(KaldiReader& reader) {
  reader.expect("<SamplingLm>");
  reader.expect("<Order>");
  const int order = reader.read_int();
  if (order < 1 || order > kMaxOrder) reader.fail("order {} is not 1 to {}", order, kMaxOrder);
  reader.expect("<VocabSize>");
  const int vocab_size = reader.read_size();
  SamplingLm lm(order, reader.read_vector());
  if (lm.vocab_size() != vocab_size) {
    reader.fail("<VocabSize> is {} but there are {} unigrams", vocab_size, lm.vocab_size());
  }
  for (const float prob : lm.unigram_) checked_prob(reader, prob);
  for (int states_order = 2; states_order <= order; ++states_order) {
    read_states(reader, states_order, &lm);
  }
  reader.expect("</SamplingLm>");
  return lm;
}

void SamplingLm::write(KaldiWriter& writer) const {
  writer.write_token("<SamplingLm>");
  writer.write_token("<Order>");
  writer.write_int(order_);
  writer.write_token("<VocabSize>");
  writer.write_int(vocab_size());
  writer.write_vector(unigram_);
  const std::vector<std::vector<State>> states = states_by_length();
  for (int length = 1; length < order_; ++length) {
    writer.write_token("<StatesOfOrder>");
    writer.write_int(length + 1);
    writer.write_token("<NumStates>");
    writer.write_int(static_cast<int32_t>(states[length].size()));
    for (const State state : states[length]) {
      writer.write_ints(history(state));
      writer.write_float(backoff(state));
      writer.write_int(static_cast<int32_t>(entries(state).size()));
      for (const auto& [word, prob] : entries(state)) {
        writer.write_int(word);
        writer.write_float(prob);
      }
      writer.write_if_text("\n");
    }
  }
  writer.write_token("</SamplingLm>");
}

SamplingLm::State SamplingLm::longest_state(Span<const int32_t> history) const {
  State state = kEmptyHistory;
  for (size_t i = history.size(); i > 0; --i) {
    const State longer = child(state, history[i - 1]);
    if (longer == kAbsent) break;
    state = longer;
  }
  return state;
}

SamplingLm::State SamplingLm::find_state(Span<const int32_t> history) const {
  State state = kEmptyHistory;
  for (size_t i = history.size(); i > 0 && state != kAbsent; --i) {
    state = child(state, history[i - 1]);
  }
  return state;
}

std::vector<int32_t> SamplingLm::history(State state) const {
  std::vector<int32_t> words;
  for (; state != kEmptyHistory; state = parent(state)) words.push_back(states_[state].oldest_word);
  return words;
}

std::vector<std::vector<SamplingLm::State>> SamplingLm::states_by_length() const {
  std::vector<std::vector<State>> states(order_);
  for (State state = 0; state < num_states(); ++state) {
    states[history(state).size()].push_back(state);
  }
  return states;
}

double SamplingLm::prob(State state, int32_t word) const {
  if (state == kEmptyHistory) return unigram_[word];
  const Span<const WordProb> own = entries(state);
  const WordProb* entry = std::partition_point(
      own.begin(), own.end(), [&](const WordProb& other) { return other.word < word; });
  const double sparse = entry != own.end() && entry->word == word ? entry->prob : 0;
  return sparse + backoff(state) * prob(parent(state), word);
}

SamplingLm::State SamplingLm::add_state(Span<const int32_t> history) {
  BUNA_ASSERT(static_cast<int>(history.size()) < order_);
  if (history.empty()) return kEmptyHistory;
  const State shorter = add_state(history.subspan(1, history.size() - 1));
  if (const State state = child(shorter, history[0]); state != kAbsent) return state;

  if (2 * states_.size() > links_.size()) {
    links_.assign(2 * links_.size(), Link{});
    for (State state = 1; state < num_states(); ++state) link_to_parent(state);
  }
  states_.push_back({shorter, history[0]});
  link_to_parent(num_states() - 1);
  return num_states() - 1;
}

void SamplingLm::add_prefix_states() {
  for (State state = 1; state < num_states(); ++state) {
    std::vector<int32_t> words = history(state);
    words.pop_back();
    add_state(words);
  }
}

void SamplingLm::link_to_parent(State state) {
  const StateData& data = states_[state];
  links_[find_link(data.parent, data.oldest_word)] = {data.parent, data.oldest_word, state};
}

void SamplingLm::set_entries(State state, Span<const WordProb> entries) {
  StateData& data = states_[state];
  BUNA_ASSERT(state != kEmptyHistory && data.num_entries == 0);
  data.first_entry = entries_.size();
  data.num_entries = entries.size();
  entries_.insert(entries_.end(), entries.begin(), entries.end());
}

}  // namespace buna
