// Lattices in Kaldi's tables. Both of its kinds are read, in binary or text form: the
// CompactLattice, and the Lattice with an arc for each frame. The first is written.
#pragma once

#include <string_view>

#include "io/kaldi/table_reader.h"
#include "io/kaldi/table_writer.h"
#include "lat/lattice.h"

namespace buna {

// For a TableReader<Lattice>. The result need not be sorted.
void read_lattice(KaldiReader& in, Lattice* lattice);

// Writes the graph and acoustic costs only; see fold_costs().
void write_lattice(TableWriter& table, std::string_view key, const Lattice& lattice);

// The text form alone.
Lattice read_text_lattice(KaldiReader& in);
void write_text_lattice(Output& out, const Lattice& lattice);

// For both forms: refuses a negative word or a cost that is no number, and adds the arc unless it
// is the infinite final weight of a state that is not final.
void add_read_arc(const KaldiReader& in, const Arc& arc, Lattice* lattice);

}  // namespace buna
