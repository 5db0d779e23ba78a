#include "score/text/generator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/thread_pool.h"
#include "io/fields.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "io/utf8.h"
#include "score/scorer.h"
#include "text/respeller.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

// A thread advances a group of sentences together, and holds their states.
constexpr int64_t kMostInGroup = 576, kGroupStates = 1 << 17;
// Distributions are taken for as many histories as fit in kBufferFloats, within these limits.
constexpr size_t kLeastRows = 16, kMostRows = 144, kBufferFloats = 1 << 21;
// Below this, scores would overflow, and the likeliest word wins anyway.
constexpr float kLeastTemperature = 1e-4;
constexpr float kImpossible = -std::numeric_limits<float>::infinity();

// Draws words from rows of log-probabilities.
class WordDrawer {
 public:
  explicit WordDrawer(int32_t top_k) : top_k_(top_k) {}

  // `row` sums to one before the `banned` words are taken out, which changes it.
  int32_t draw(Span<float> row, Span<const int32_t> banned, double uniform) {
    double mass = 1;
    for (const int32_t word : banned) mass -= std::exp(std::exchange(row[word], kImpossible));
    // If little is left, rounding errors are a large part of it.
    if (top_k_ > 0 || mass < 0.5) return draw_from_best(row, uniform);
    // Frequent words tend to have low ids, so this seldom goes far.
    double left = uniform * mass;
    for (size_t word = 1; word < row.size(); ++word) {
      left -= std::exp(row[word]);
      if (left < 0) return static_cast<int32_t>(word);
    }
    return draw_from_best(row, uniform);
  }

 private:
  using Candidate = std::pair<float, int32_t>;  // minus the log-probability, and the word

  int32_t draw_from_best(Span<const float> row, double uniform) {
    find_best(row, top_k_ > 0 ? top_k_ : row.size());
    const auto share = [&](const Candidate& word) { return std::exp(best_[0].first - word.first); };
    double left = 0;
    for (const Candidate& word : best_) left += uniform * share(word);
    for (const Candidate& word : best_) {
      left -= share(word);
      if (left < 0) return word.second;
    }
    return best_[0].second;
  }

  // Leaves the likeliest words in best_, in order.
  void find_best(Span<const float> row, size_t count) {
    best_.clear();
    float bar = kImpossible;
    for (size_t word = 1; word < row.size(); ++word) {
      if (row[word] <= bar) continue;
      if (best_.size() == count) {
        std::pop_heap(best_.begin(), best_.end());
        best_.pop_back();
      }
      best_.emplace_back(-row[word], word);
      std::push_heap(best_.begin(), best_.end());
      if (best_.size() == count) bar = -best_[0].first;
    }
    std::sort_heap(best_.begin(), best_.end());
  }

  size_t top_k_;
  std::vector<Candidate> best_;
};

// What the threads share: how sentences begin, which words they may have, and how they are written.
struct Plan {
  Plan(const ScoringModel& for_model, GenerationOptions given)
      : model(for_model), options(std::move(given)) {
    if (options.temperature < kLeastTemperature) {
      options.temperature = 1;
      options.top_k = 1;
    }
    read_prompt();
    const Vocabulary& vocabulary = model.vocabulary();
    const Subwords* subwords = vocabulary.subwords();
    banned = {vocabulary.bos(), vocabulary.brk()};
    // Kaldi's word lists have the backoff symbol of G.fst, and icefall's more of its kind.
    for (int number = 0; vocabulary.find(fmt::format("#{}", number)) != kNoWord; ++number) {
      banned.push_back(vocabulary.find(fmt::format("#{}", number)));
    }
    if (const int32_t id = vocabulary.find(kStartAndEnd); id != kNoWord) banned.push_back(id);
    if (subwords) banned.push_back(vocabulary.unk());
    banned_first = banned;
    // The first piece must not lengthen the prompt's last word.
    if (!subwords || subwords->marks_first_piece() == model.reversed()) return;
    for (int32_t id = 1; id < vocabulary.size(); ++id) {
      if (id != vocabulary.eos() && !subwords->is_marked(id)) banned_first.push_back(id);
    }
  }

  void read_prompt() {
    std::vector<std::string_view> words;
    const Spelling spelling(model.vocabulary());
    Respeller respeller(spelling);
    std::string_view text = respeller.respell(options.prompt);
    // Each sentence of prose starts afresh, so only the last one counts.
    constexpr std::string_view kBreak = " </s> ";
    if (const size_t at = text.rfind(kBreak); at != text.npos && spelling.reads_prose()) {
      text.remove_prefix(at + kBreak.size());
    }
    split_fields(text, &words);
    if (!words.empty() && symbol_of(words[0]) == Symbol::kBos) words.erase(words.begin());
    for (const std::string_view word : words) {
      const Symbol symbol = symbol_of(word);
      if (symbol != Symbol::kNone && symbol != Symbol::kUnknown) {
        fail("{} is reserved and cannot be a word of --prompt", word);
      }
      if (!model.spell(word, &prompt_ids) && symbol == Symbol::kNone) {
        BUNA_WARN("The model does not know {} of the prompt", in_quotes(word));
      }
      join(&prompt, word);
    }
    if (model.reversed()) std::reverse(prompt_ids.begin(), prompt_ids.end());
  }

  static void join(std::string* text, std::string_view more) {
    text->append(text->empty() || more.empty() ? "" : " ").append(more);
  }

  // `ids` are in the order in which they were drawn.
  std::string line_of(std::vector<int32_t> ids) const {
    if (model.reversed()) std::reverse(ids.begin(), ids.end());
    std::string line = model.reversed() ? "" : prompt;
    if (const Subwords* subwords = model.vocabulary().subwords()) {
      join(&line, subwords->text_of(ids));
    } else {
      for (const int32_t id : ids) join(&line, model.vocabulary().word(id));
    }
    if (model.reversed()) join(&line, prompt);
    return line + "\n";
  }

  const ScoringModel& model;
  GenerationOptions options;
  std::string prompt;
  std::vector<int32_t> prompt_ids, banned, banned_first;
};

// One thread's work.
class Generator {
 public:
  explicit Generator(const Plan& plan)
      : plan_(plan),
        scorer_(plan.model),
        drawer_(plan.options.top_k),
        words_(plan.model.vocab_size()),
        rows_(std::clamp(kBufferFloats / words_ / kLeastRows * kLeastRows, kLeastRows, kMostRows)) {
    HistoryId history = Scorer::start();
    for (const int32_t id : plan.prompt_ids) history = scorer_.successor(history, id);
    scorer_.restart_from(history);
  }

  // Those with the numbers from `first` on, in the order in which their words were drawn.
  Sentences sentences(int64_t first, int64_t count) {
    scorer_.restart_from(Scorer::start());
    std::vector<Draft> drafts;
    drafts.reserve(count);
    for (int64_t i = 0; i < count; ++i)
      drafts.push_back({Random(mix(plan_.options.seed, first + i))});
    std::vector<Draft*> open;
    open.reserve(count);
    for (Draft& draft : drafts) open.push_back(&draft);
    for (int32_t length = 0; length < plan_.options.max_length && !open.empty(); ++length) {
      for (size_t i = 0; i < open.size(); i += rows_) {
        extend({&open[i], std::min(rows_, open.size() - i)});
      }
      open.erase(std::remove(open.begin(), open.end(), nullptr), open.end());
    }
    Sentences all;
    for (const Draft& draft : drafts) all.add(draft.ids);
    return all;
  }

 private:
  struct Draft {
    Random random;
    HistoryId history = Scorer::start();
    std::vector<int32_t> ids = {};
  };

  // Adds a word to each draft, or ends it and leaves null in its place.
  void extend(Span<Draft*> drafts) {
    histories_.clear();
    for (const Draft* draft : drafts) histories_.push_back(draft->history);
    log_probs_.resize(std::max(log_probs_.size(), drafts.size() * words_));
    scorer_.distributions(histories_, {log_probs_.data(), drafts.size() * words_},
                          plan_.options.temperature);
    for (size_t i = 0; i < drafts.size(); ++i) {
      Draft& draft = *drafts[i];
      const int32_t word = drawer_.draw({&log_probs_[i * words_], words_},
                                        draft.ids.empty() ? plan_.banned_first : plan_.banned,
                                        draft.random.uniform());
      if (word == plan_.model.eos()) {
        drafts[i] = nullptr;
      } else {
        draft.ids.push_back(word);
        draft.history = scorer_.successor(draft.history, word);
      }
    }
  }

  const Plan& plan_;
  Scorer scorer_;
  WordDrawer drawer_;
  size_t words_, rows_;
  std::vector<HistoryId> histories_;
  std::vector<float> log_probs_;
};

}  // namespace

void GenerationOptions::add_to(Options& options) {
  options.add("count", &count, "How many sentences to print");
  options.add("temperature", &temperature,
              "Below 1 favours likely words and above 1 rare ones; 0 always takes the likeliest");
  options.add("top-k", &top_k, "Draw from only so many of the likeliest words; 0 for all");
  options.add("prompt", &prompt, "Words that begin each sentence, or end it for a reversed model");
  options.add("seed", &seed, "The same seed gives the same sentences");
  options.add("max-length", &max_length,
              "The most words, or pieces of a subword model, that are added to the prompt");
}

void GenerationOptions::check() const {
  require_at_least("count", static_cast<double>(count), 0);
  require_at_least("temperature", temperature, 0);
  require_at_least("top-k", top_k, 0);
  require_at_least("max-length", max_length, 1);
  if (valid_utf8_length(prompt) < prompt.size()) fail("--prompt is not UTF-8 text");
}

namespace {

// Calls receive(sentences) on groups of them, in order, until it returns false.
template <typename Receive>
void generate(const Plan& plan, int threads, int64_t most_in_group, int groups_a_thread,
              const Receive& receive) {
  const GenerationOptions& options = plan.options;
  ThreadPool pool(threads);
  std::vector<std::optional<Generator>> generators(pool.size());
  const int64_t group =
      std::clamp(std::min(options.count / pool.size() + 1, kGroupStates / options.max_length),
                 int64_t{1}, most_in_group);
  std::vector<Sentences> texts(size_t{1} * groups_a_thread * pool.size());
  for (int64_t done = 0; done < options.count;) {
    const int64_t count =
        std::min(options.count - done, group * static_cast<int64_t>(texts.size()));
    const int64_t groups = (count + group - 1) / group;
    pool.for_each(groups, [&](int64_t index, int thread) {
      std::optional<Generator>& generator = generators[thread];
      texts[index] = (generator ? *generator : generator.emplace(plan))
                         .sentences(done + index * group, std::min(group, count - index * group));
    });
    for (int64_t index = 0; index < groups; ++index) {
      if (!receive(texts[index])) return;
    }
    done += count;
  }
}

}  // namespace

void generate_text(const ScoringModel& model, const GenerationOptions& options, int threads,
                   Output& out) {
  options.check();
  if (model.model().is_pretrained()) fail("this is a pretrained model, which only scores");
  const Plan plan(model, options);
  Progress bar("Writing");
  double written = 0;
  generate(plan, threads, kMostInGroup, 4, [&](const Sentences& text) {
    bar.update((written += static_cast<double>(text.size())) / static_cast<double>(options.count));
    for (int64_t i = 0; i < text.size(); ++i)
      out.write(plan.line_of({text[i].begin(), text[i].end()}));
    out.flush();
    return true;
  });
}

Sentences generate_tokens(const ScoringModel& model, int64_t tokens, uint64_t seed, int threads) {
  GenerationOptions options;
  options.count = tokens;
  options.seed = seed;
  Sentences all;
  // A round of groups is about a quarter of what is wanted, if sentences have 20 words.
  const int64_t group = tokens / (int64_t{80} * (threads > 0 ? threads : default_thread_count()));
  generate(Plan(model, options), threads, std::clamp(group, int64_t{1}, kMostInGroup), 1,
           [&](const Sentences& text) {
             for (int64_t i = 0; i < text.size() && all.tokens() < tokens; ++i) all.add(text[i]);
             return all.tokens() < tokens;
           });
  return all;
}

}  // namespace buna
