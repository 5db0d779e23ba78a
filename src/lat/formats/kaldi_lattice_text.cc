#include <fmt/format.h>

#include <unordered_set>
#include <utility>

#include "base/log.h"
#include "lat/formats/kaldi_lattice.h"

namespace buna {
namespace {

// Lines `from to word [g,a,frames]` or `from to frame word [g,a]`, and `state [weight]`.
class TextParser {
 public:
  explicit TextParser(KaldiReader& in) : in_(in) {}

  Lattice parse() {
    if (const std::string_view rest = trim(in_.read_line()); !rest.empty()) {
      in_.fail("expected a lattice on the lines after its key, found {}", in_quotes(rest));
    }
    std::vector<std::string_view> fields;
    bool has_end_mark = false;
    while (!has_end_mark && in_.input().read_line(&line_)) {
      split_fields(line_, &fields);
      has_end_mark = fields.empty();
      if (!has_end_mark) parse_line(fields);
    }
    if (!has_end_mark) check_whole();
    if (!has_lines_) return {};
    close_state_gaps(&lattice_);
    return has_frame_arcs_ ? merge_chains(lattice_) : std::move(lattice_);
  }

 private:
  [[noreturn]] void refuse(std::string_view what) const {
    in_.fail("expected {} in the lattice's line {}", what, in_quotes(line_));
  }

  template <typename T>
  T number(std::string_view text, std::string_view what) const {
    const std::optional<T> value = parse_number<T>(text);
    if (!value) refuse(what);
    return *value;
  }

  int32_t state(std::string_view text) const {
    const auto state = number<int32_t>(text, "a state's number");
    if (state < 0) refuse("a state's number");
    return state;
  }

  void add_frame(std::string_view text, Arc* arc) {
    const auto frame = number<int32_t>(text, "a transition id");
    if (frame != 0) lattice_.append_frames({&frame, 1}, arc);
  }

  void parse_weight(std::string_view text, Arc* arc) {
    const std::vector<std::string_view> parts = split_at(text, ',');
    if (parts.size() != 2 && parts.size() != 3) refuse("`graph,acoustic,frames`");
    arc->graph = number<float>(parts[0], "a graph cost");
    arc->acoustic = number<float>(parts[1], "an acoustic cost");
    if (parts.size() == 2 || parts[2].empty()) return;
    for (const std::string_view frame : split_at(parts[2], '_')) add_frame(frame, arc);
  }

  void parse_line(const std::vector<std::string_view>& fields) {
    const bool has_weight = fields.back().find(',') != std::string_view::npos;
    const size_t count = fields.size() - has_weight;
    Arc arc{state(fields[0])};
    if (!std::exchange(has_lines_, true)) lattice_.start = arc.from;
    if (count != 1 && count != 3 && count != 4) refuse("an arc or a final state");
    if (count > 1) {
      arc.to = state(fields[1]);
      arc.word = number<int32_t>(fields[count - 1], "a word id");
    } else if (!final_states_.insert(arc.from).second) {
      refuse("a state that has no final weight yet");
    }
    if (count == 4) {
      has_frame_arcs_ = true;
      add_frame(fields[2], &arc);
    }
    if (has_weight) parse_weight(fields.back(), &arc);
    add_read_arc(in_, arc, &lattice_);
  }

  // An editor may drop the last blank line, and so does a cut. Kaldi reads such a lattice.
  void check_whole() const {
    if (final_states_.empty()) {
      in_.fail("the lattice is cut short: it lacks a final state, and the blank line that ends it");
    }
    BUNA_WARN("{}: no blank line closes the last lattice, so it may be cut short", in_.where());
  }

  KaldiReader& in_;
  std::string_view line_;
  Lattice lattice_;
  std::unordered_set<int32_t> final_states_;
  bool has_lines_ = false, has_frame_arcs_ = false;
};

void write_state(Output& out, const Lattice& lattice, int32_t state, Span<const Arc*> arcs) {
  if (arcs.empty()) out.print("{}\tInfinity,Infinity,\n", state);
  std::stable_partition(arcs.begin(), arcs.end(), [](const Arc* arc) { return !arc->is_final(); });
  for (const Arc* arc : arcs) {
    out.print("{}", state);
    if (!arc->is_final()) out.print("\t{}\t{}", arc->to, arc->word);
    if (arc->graph != 0 || arc->acoustic != 0 || arc->num_frames != 0) {
      out.print("\t{:g},{:g},{}", arc->graph, arc->acoustic,
                fmt::join(lattice.frames_of(*arc), "_"));
    }
    out.write("\n");
  }
}

}  // namespace

Lattice read_text_lattice(KaldiReader& in) { return TextParser(in).parse(); }

void write_text_lattice(Output& out, const Lattice& lattice) {
  out.write("\n");
  ArcIndex leaving(lattice);
  if (lattice.num_states > 0) write_state(out, lattice, lattice.start, leaving[lattice.start]);
  for (int32_t state = 0; state < lattice.num_states; ++state) {
    if (state != lattice.start) write_state(out, lattice, state, leaving[state]);
  }
  out.write("\n");
}

}  // namespace buna
