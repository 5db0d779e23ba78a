#include "lat/formats/nbest.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "io/line_reader.h"
#include "lat/paths.h"
#include "score/id_map.h"
#include "text/unicode.h"

namespace buna {
namespace {

constexpr const char* kNbestLine = "`key-rank graph-cost acoustic-cost words...`";
constexpr const char* kTsvAdvice = "for rows `utterance<TAB>score<TAB>text`, give --input=tsv";

// Whether the line is `utterance<TAB>score<TAB>text`, or the header of such rows.
bool is_tsv_row(std::string_view line) {
  const std::vector<std::string_view> cells = split_at(line, '\t');
  return cells.size() == 3 && !parse_number<float>(trim(cells[2])) &&
         trim(cells[1]).find(' ') == std::string_view::npos;
}

Utterance parse_entry(LineReader& lines, const WordTable& labels) {
  if (is_tsv_row(lines.line())) lines.fail("expected {}; {}", kNbestLine, kTsvAdvice);
  if (starts_with(lines.line(), "{"))
    lines.fail("expected {}; for JSON, give --input=jsonl", kNbestLine);
  std::string_view rest = lines.line();
  Utterance entry{std::string(take_field(&rest)), {1, 0, {}, {}}};
  const std::string_view graph = take_field(&rest), acoustic = take_field(&rest);
  if (acoustic.empty()) lines.fail("expected {}", kNbestLine);
  entry.share_read = lines.share_read();
  Lattice& chain = entry.lattice;
  const auto add = [&](std::string_view word) {
    if (!is_spoken(word)) return;
    const int32_t state = chain.num_states++;
    chain.arcs.push_back({state - 1, state, entry.add_label(labels, word)});
  };
  for (std::string_view field; !(field = take_field(&rest)).empty();) {
    if (labels.find(field) != kNoWord) add(std::exchange(field, {}));
    for (std::string_view word; !(word = take_word(&field)).empty();) add(word);
  }
  chain.arcs.push_back({chain.num_states - 1, kEndState, 0,
                        lines.number<float>(graph, "a graph cost"),
                        lines.number<float>(acoustic, "an acoustic cost")});
  return entry;
}

class NbestUniter {
 public:
  // Each entry is sorted, and has one path at most. `where` names the place of the last one read.
  NbestUniter(UtteranceReader entries, std::function<std::string()> where, const WordTable& labels)
      : entries_(std::move(entries)), where_(std::move(where)), labels_(&labels) {}

  std::optional<Utterance> operator()() {
    if (!entry_ && !read_entry()) return std::nullopt;
    if (const int32_t fresh = keys_.size(); keys_.add(key_) != fresh) {
      fail("{}: the utterance {} comes twice; its hypotheses must follow each other, so sort them",
           where_(), in_quotes(key_));
    }
    Utterance utterance{key_, {}};
    const std::string first_place = where_(), first_key = entry_->key;
    std::set<uint32_t> ranks;
    successors_.clear();
    do {
      if (!ranks.insert(rank_).second) {
        fail("{}: the key {} comes twice, so it lacks a rank, as `utterance-1` has; {}", where_(),
             in_quotes(entry_->key), kTsvAdvice);
      }
      add_entry(rank_ == *ranks.begin(), &utterance);
    } while (read_entry() && key_ == utterance.key);
    // Of arcs that are equally good, best_paths() takes the later, and the first entry should win.
    std::reverse(utterance.lattice.arcs.begin(), utterance.lattice.arcs.end());
    // Many corpora number their utterances so.
    if (*ranks.begin() > 1 || ends_with(first_key, "-0000")) refuse_key(first_place, first_key);
    return utterance;
  }

 private:
  [[noreturn]] static void refuse_key(const std::string& place, const std::string& key) {
    fail("{}: the n-best key {} does not end in a rank, as `utterance-1` does", place,
         in_quotes(key));
  }

  bool read_entry() {
    entry_ = entries_();
    if (!entry_) return false;
    const std::string& key = entry_->key;
    const size_t dash = key.rfind('-');
    const auto rank = parse_number<uint32_t>(key.substr(dash + 1));
    if (dash == 0 || dash == std::string::npos || !rank) refuse_key(where_(), key);
    key_ = key.substr(0, dash);
    rank_ = *rank;
    return true;
  }

  void add_entry(bool ranks_first, Utterance* utterance) {
    utterance->share_read = entry_->share_read;
    Lattice& chain = entry_->lattice;
    Path path;
    path.reserve(chain.arcs.size());
    for (Arc& arc : chain.arcs) {
      if (arc.word >= labels_->size()) {
        arc.word = utterance->add_label(*labels_, entry_->spelling(*labels_, arc.word));
      }
      path.push_back(&arc);
    }
    add_to_tree(chain, path, &utterance->lattice);
    if (ranks_first) utterance->first_choice = words_of(path);
  }

  // Entries share the arcs that they begin with, as far as those hold nothing but a word. The last
  // two stay an entry's own, so that its final weight has a state.
  void add_to_tree(const Lattice& chain, const Path& path, Lattice* tree) {
    const auto is_bare = [](const Arc* arc) {
      return arc->graph == 0 && arc->acoustic == 0 && arc->num_frames == 0;
    };
    tree->num_states = std::max(tree->num_states, 1);
    int32_t state = 0;
    size_t shared = 0;
    for (; shared + 2 < path.size() && is_bare(path[shared]); ++shared) {
      const int32_t word = path[shared]->word;
      const int32_t next =
          successors_.find_or_add(static_cast<uint64_t>(state) << 32 | word, tree->num_states);
      if (next == tree->num_states) tree->arcs.push_back({state, tree->num_states++, word});
      state = next;
    }
    add_path(chain, {path.data() + shared, path.size() - shared}, tree, state);
  }

  UtteranceReader entries_;
  std::function<std::string()> where_;
  const WordTable* labels_;
  WordTable keys_;
  IdMap successors_;  // of this utterance's shared states, by state and word
  std::optional<Utterance> entry_;
  std::string key_;  // the entry's, without its rank
  uint32_t rank_ = 0;
};

}  // namespace

UtteranceReader open_nbest_lines(const std::string& path, const WordTable& labels) {
  const auto lines = std::make_shared<LineReader>(plain_path(path));
  const auto entries = [lines, &labels] {
    return lines->next_nonblank() ? std::optional(parse_entry(*lines, labels)) : std::nullopt;
  };
  return NbestUniter(
      entries, [lines] { return lines->where(); }, labels);
}

UtteranceReader unite_nbest_entries(UtteranceReader entries, const std::string& name,
                                    const WordTable& labels) {
  const auto chains = [entries = std::move(entries)] {
    std::optional<Utterance> entry = entries();
    if (!entry) return entry;
    Lattice& chain = entry->lattice;
    if (!trim_and_sort(&chain) || chain.arcs.size() != static_cast<size_t>(chain.num_states)) {
      fail("the n-best entry {} has more than one path; use --input=lattice", entry->key);
    }
    return entry;
  };
  return NbestUniter(
      chains, [name] { return name; }, labels);
}

}  // namespace buna
