#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "io/fields.h"
#include "lat/formats/fst_file.h"
#include "lat/old_lm/old_lm.h"

namespace buna {
namespace {

constexpr int kLongestBackoffChain = 100;

class GrammarFst final : public OldLm {
 public:
  explicit GrammarFst(KaldiReader& in) {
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
    for (const State& state : states_) {
      int length = 0;
      for (int32_t at = state.backoff; at >= 0; at = states_[at].backoff) {
        if (++length <= kLongestBackoffChain) continue;
        in.fail("the grammar's backoff arcs form a cycle, or a chain of over {}",
                kLongestBackoffChain);
      }
    }
    states_.push_back({static_cast<uint32_t>(arcs_.size())});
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

  class Search final : public SearchModel {
   public:
    explicit Search(const GrammarFst& grammar) : grammar_(grammar) {}

    int32_t start() const override { return grammar_.start_; }
    void advance(Span<Step> steps) override {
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
        in.fail("state {} has two backoff arcs, so this is no n-gram model", states_.size());
      }
    }
    if (arcs_.size() > std::numeric_limits<uint32_t>::max())
      in.fail("2^32 arcs or more; use G.carpa");
    const auto first = arcs_.begin() + state.first_arc;
    if (!std::is_sorted(first, arcs_.end())) std::stable_sort(first, arcs_.end());
    states_.push_back(state);
  }

  void answer(Step* step) const {
    float backoffs = 0;
    for (int32_t state = step->state; state >= 0; state = states_[state].backoff) {
      const WordArc* const end = arcs_.data() + states_[state + 1].first_arc;
      const WordArc* const arc =
          std::lower_bound(arcs_.data() + states_[state].first_arc, end, WordArc{step->word, 0, 0});
      if (arc != end && arc->word == step->word) {
        step->cost = backoffs + arc->cost;
        step->key = step->next = arc->next;
        return;
      }
      backoffs += states_[state].backoff_cost;
    }
    throw MissingWord{step->word};
  }

  int32_t start_ = 0;
  std::vector<State> states_;  // and one more, where the arcs end
  std::vector<WordArc> arcs_;
};

}  // namespace

std::unique_ptr<OldLm> read_grammar_fst(const FileName& name) {
  const auto read = [](KaldiReader& in) { return std::make_unique<GrammarFst>(in); };
  return read_kaldi_file(name, read);
}

}  // namespace buna
