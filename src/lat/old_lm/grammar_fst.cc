#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <vector>

#include "io/fields.h"
#include "lat/formats/fst_file.h"
#include "lat/old_lm/old_lm.h"

namespace buna {
namespace {

constexpr int kLongestBackoffChain = 100;
constexpr int32_t kNoLabel = -2;  // which no search asks for, as it may for kNoWord

class GrammarFst final : public OldLm {
 public:
  GrammarFst(KaldiReader& in, const SpecialLabels& special, WordTable* labels) : special_(special) {
    if (in.binary()) in.fail("this is not an FST; for a G.carpa, give --use-const-arpa=true");
    const FstHeader header = FstHeader::read(in);
    if (header.arc_type != "standard") {
      in.fail("expected a grammar, found an FST with {} arcs", in_quotes(header.arc_type));
    }
    if (header.start < 0) in.fail("the grammar is empty");
    start_ = header.start;
    // Pages that are reserved and never touched cost nothing.
    const int64_t most_items = in.input().remaining().value_or(0) / sizeof(StoredArc);
    arcs_.reserve(most_items);
    states_.reserve(std::min<int64_t>(header.num_states, most_items) + 1);
    for (int32_t state = 0; state < header.num_states; ++state) read_state(in, header);
    states_.push_back({static_cast<uint32_t>(arcs_.size())});
    sort_arcs();
    adopt_labelled_backoff();
    check_backoff_chains(in);
    if (labels) match_labels(in, header, labels);
    skip_start_mark();
  }

  std::unique_ptr<SearchModel> begin_search() const override {
    return std::make_unique<Search>(*this);
  }

 private:
  struct StoredArc {
    int32_t input, output;
    float cost;
    int32_t next;
  };
  struct WordArc {
    int32_t word;
    float cost;
    int32_t next;

    bool operator<(const WordArc& other) const { return word < other.word; }
  };
  struct State {
    uint32_t first_arc;
    int32_t backoff = -1;
    float backoff_cost = 0;
  };
  struct Match {
    float cost = std::numeric_limits<float>::infinity();
    int32_t next = 0;
  };

  class Search final : public SearchModel {
   public:
    explicit Search(const GrammarFst& grammar) : grammar_(grammar) {}

    int32_t start() const override { return grammar_.start_; }
    void advance(Span<Step> steps) override {
      for (const Step& step : steps) __builtin_prefetch(grammar_.first_arc(step.state));
      for (Step& step : steps) grammar_.answer(&step);
    }

   private:
    const GrammarFst& grammar_;
  };

  // The final weight becomes an arc for kEndOfSentence.
  void read_state(KaldiReader& in, const FstHeader& header) {
    State state{static_cast<uint32_t>(arcs_.size())};
    const auto is_possible = [&in](float cost) {
      if (!(cost >= -kLargestCost)) in.fail("the grammar has the cost {}", cost);
      return cost <= kLargestCost;
    };
    const auto final_cost = read_bare<float>(in);
    if (is_possible(final_cost)) arcs_.push_back({kEndOfSentence, final_cost, 0});
    for (int32_t left = read_count(in, "arcs"); left > 0; --left) {
      const auto arc = read_bare<StoredArc>(in);
      header.check_state(in, arc.next);
      if (!is_possible(arc.cost)) continue;
      if (arc.output != 0) {
        arcs_.push_back({arc.output, arc.cost, arc.next});
      } else if (state.backoff < 0) {
        state.backoff = arc.next;
        state.backoff_cost = arc.cost;
      } else {
        in.fail("state {} has two backoff arcs, so this is no G.fst; is it HCLG.fst or L.fst?",
                states_.size());
      }
    }
    if (arcs_.size() > std::numeric_limits<uint32_t>::max())
      in.fail("2^32 arcs or more; use G.carpa");
    states_.push_back(state);
  }

  int32_t num_states() const { return static_cast<int32_t>(states_.size()) - 1; }
  uint32_t num_arcs(int32_t state) const {
    return states_[state + 1].first_arc - states_[state].first_arc;
  }

  void sort_arcs() {
    for (int32_t state = 0; state < num_states(); ++state) {
      const auto first = arcs_.begin() + states_[state].first_arc, end = first + num_arcs(state);
      if (!std::is_sorted(first, end)) std::stable_sort(first, end);
    }
  }

  const WordArc* first_arc(int32_t state) const { return arcs_.data() + states_[state].first_arc; }

  // Unlike std::lower_bound, this bisection has no branch to mispredict.
  const WordArc* find(int32_t state, int32_t word) const {
    const WordArc* arc = first_arc(state);
    uint32_t left = num_arcs(state);
    if (left == 0) return nullptr;
    for (uint32_t half = 0; (half = left / 2) > 0; left -= half) {
      arc += arc[half - 1].word < word ? half : 0;
    }
    return arc->word == word ? arc : nullptr;
  }

  // Projection on the input leaves #0 on the backoff arcs. It is the label that every state has
  // but the unigram state, which has every word.
  void adopt_labelled_backoff() {
    const auto backs_off = [](const State& state) { return state.backoff >= 0; };
    if (std::any_of(states_.begin(), states_.end(), backs_off)) return;
    std::unordered_map<int32_t, int32_t> uses;
    for (const WordArc& arc : arcs_) ++uses[arc.word];
    for (int32_t unigrams = 0; unigrams < num_states(); ++unigrams) {
      if (num_arcs(unigrams) + 1 != uses.size()) continue;
      for (const auto& [label, count] : uses) {
        if (label == kEndOfSentence || label == special_.bos || count != num_states() - 1 ||
            find(unigrams, label)) {
          continue;
        }
        for (int32_t state = 0; state < num_states(); ++state) {
          const WordArc* const arc = find(state, label);
          if (arc) states_[state] = {states_[state].first_arc, arc->next, arc->cost};
        }
        backoff_label_ = label;
        return;
      }
    }
  }

  void check_backoff_chains(const KaldiReader& in) const {
    for (const State& state : states_) {
      int length = 0;
      for (int32_t at = state.backoff; at >= 0; at = states_[at].backoff) {
        if (++length <= kLongestBackoffChain) continue;
        in.fail("the grammar's backoff arcs form a cycle, or a chain of over {}",
                kLongestBackoffChain);
      }
    }
  }

  void match_labels(KaldiReader& in, const FstHeader& header, WordTable* labels) {
    const auto& symbols = header.output_symbols;
    for (WordArc& arc : arcs_) {
      if (arc.word == kEndOfSentence) continue;
      if (arc.word == backoff_label_) {
        arc.word = kNoLabel;
      } else if (const auto symbol = symbols.find(arc.word); symbol != symbols.end()) {
        arc.word = labels->add(symbol->second);
      } else if (!symbols.empty()) {
        fail("{} has the label {}, which its symbol table lacks", in.input().name(), arc.word);
      } else if (arc.word >= labels->size()) {
        fail(
            "{} has the word id {}, but the word list ends at {}; give the recogniser's words.txt "
            "as --words",
            in.input().name(), arc.word, labels->size() - 1);
      }
    }
    sort_arcs();
  }

  // Without --disambig-symbol, arpa2fst makes an arc for <s>, and arcs for </s>.
  void skip_start_mark() {
    const WordArc* const mark = find(start_, special_.bos);
    if (!mark || num_arcs(start_) != 1 || states_[start_].backoff >= 0) return;
    start_ = mark->next;
    start_cost_ = mark->cost;
  }

  Match follow(int32_t state, int32_t word) const {
    for (float backoffs = 0; state >= 0; state = states_[state].backoff) {
      if (const WordArc* const arc = find(state, word)) return {backoffs + arc->cost, arc->next};
      backoffs += states_[state].backoff_cost;
    }
    return {};
  }

  void answer(Step* step) const {
    const bool ends = step->word == kEndOfSentence;
    Match match = follow(step->state, step->word);
    if (std::isinf(match.cost)) {
      match = follow(step->state, ends ? special_.eos : special_.unk);
      if (ends) match.cost += follow(match.next, kEndOfSentence).cost;
      if (!ends && match.cost >= kCostOfNever) match = {};
    }
    step->cost = match.cost + (ends ? start_cost_ : 0);
    step->key = step->next = match.next;
  }

  SpecialLabels special_;
  int32_t backoff_label_ = kNoLabel;
  float start_cost_ = 0;
  int32_t start_ = 0;
  std::vector<State> states_;  // and one more, where the arcs end
  std::vector<WordArc> arcs_;
};

}  // namespace

std::unique_ptr<OldLm> read_grammar_fst(Input& input, const SpecialLabels& special,
                                        WordTable* labels) {
  KaldiReader in(input);
  auto lm = std::make_unique<GrammarFst>(in, special, labels);
  input.close();
  return lm;
}

}  // namespace buna
