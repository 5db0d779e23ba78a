#include "lat/formats/kaldi_lattice.h"

#include <array>
#include <cmath>
#include <limits>

#include "lat/formats/fst_file.h"

namespace buna {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Lattice read_binary_lattice(KaldiReader& in) {
  const FstHeader header = FstHeader::read(in);
  const std::string& type = header.arc_type;
  const bool compact = type == "compactlattice44" || type == "compactlattice84";
  const bool doubles = type == "compactlattice84" || type == "lattice8";
  if (!compact && !doubles && type != "lattice4") {
    in.fail("expected a lattice, found an FST with {} arcs", in_quotes(type));
  }

  Lattice lattice{header.num_states, header.start, {}, {}};
  std::vector<int32_t> frames;
  const auto read_cost = [&] {
    return doubles ? static_cast<float>(read_bare<double>(in)) : read_bare<float>(in);
  };
  const auto read_weight = [&](Arc* arc) {
    arc->graph = read_cost();
    arc->acoustic = read_cost();
    if (!compact) return;
    in.read_array(read_bare<int32_t>(in), &frames);
    lattice.append_frames(frames, arc);
  };
  for (int32_t state = 0; state < header.num_states; ++state) {
    Arc final_weight{state};
    read_weight(&final_weight);
    for (int32_t left = read_count(in, "arcs"); left > 0; --left) {
      Arc arc{state};
      const auto input_label = read_bare<int32_t>(in);
      arc.word = read_bare<int32_t>(in);
      if (!compact && input_label != 0) lattice.append_frames({&input_label, 1}, &arc);
      read_weight(&arc);
      arc.to = read_bare<int32_t>(in);
      header.check_state(in, arc.to);
      add_read_arc(in, arc, &lattice);
    }
    add_read_arc(in, final_weight, &lattice);
  }
  if (header.start < 0) return {};
  if (compact) return lattice;
  return merge_chains(lattice);
}

void write_binary_lattice(Output& out, const Lattice& lattice) {
  FstHeader{"compactlattice44", lattice.start, lattice.num_states}.write(out);
  const auto write_weight = [&](const Arc& arc) {
    write_bare(out, std::array{arc.graph, arc.acoustic});
    write_bare(out, arc.num_frames);
    out.write(lattice.frames_of(arc).data(), arc.num_frames * sizeof(int32_t));
  };
  const Arc not_final{0, kEndState, 0, kInfinity, kInfinity};
  ArcIndex leaving(lattice);
  for (int32_t state = 0; state < lattice.num_states; ++state) {
    const Span<const Arc*> arcs = leaving[state];
    const Arc** final_weight =
        std::find_if(arcs.begin(), arcs.end(), [](const Arc* arc) { return arc->is_final(); });
    const bool is_final = final_weight != arcs.end();
    write_weight(is_final ? **final_weight : not_final);
    write_bare<int64_t>(out, arcs.size() - is_final);
    for (const Arc* arc : arcs) {
      if (arc->is_final()) continue;
      write_bare(out, std::array{arc->word, arc->word});
      write_weight(*arc);
      write_bare(out, arc->to);
    }
  }
}

}  // namespace

void add_read_arc(const KaldiReader& in, const Arc& arc, Lattice* lattice) {
  if (arc.is_final() && arc.graph + arc.acoustic == kInfinity) return;
  if (arc.word < 0) in.fail("state {} has an arc with the word id {}", arc.from, arc.word);
  if (!std::isfinite(arc.graph) || !std::isfinite(arc.acoustic)) {
    in.fail("state {} has the costs {},{}, which are not finite", arc.from, arc.graph,
            arc.acoustic);
  }
  lattice->arcs.push_back(arc);
}

void read_lattice(KaldiReader& in, Lattice* lattice) {
  const int first = in.input().peek();
  const bool binary = first == static_cast<unsigned char>(kFstMagic[0]);
  if (!binary && !is_space(first)) in.fail_expecting("a lattice");
  *lattice = binary ? read_binary_lattice(in) : read_text_lattice(in);
}

void write_lattice(TableWriter& table, std::string_view key, const Lattice& lattice) {
  table.write_bare(key, [&](Output& out, bool binary) {
    (binary ? write_binary_lattice : write_text_lattice)(out, lattice);
  });
}

}  // namespace buna
