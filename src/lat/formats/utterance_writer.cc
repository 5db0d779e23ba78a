#include "lat/formats/utterance_writer.h"

#include "lat/formats/kaldi_lattice.h"
#include "lat/paths.h"

namespace buna {

UtteranceWriter::UtteranceWriter(const std::string& format, const std::string& name, int nbest_size,
                                 const WordTable& labels, int32_t num_listed)
    : format_(format), nbest_size_(nbest_size), labels_(labels), num_listed_(num_listed) {
  const bool names_table = is_table_specifier(name);
  if (format == "lattice" && !names_table) {
    fail("lattices go to a wspecifier, such as ark:{}; for a transcript, give --output=text", name);
  }
  if (names_table) {
    table_.emplace(name);
  } else {
    text_.emplace(plain_path(name));
  }
}

void UtteranceWriter::write_words(const Utterance& utterance, const std::vector<int32_t>& words) {
  for (const int32_t word : words) text_->print(" {}", utterance.spelling(labels_, word));
  text_->write("\n");
}

void UtteranceWriter::write_entry(const Utterance& utterance, const std::string& key,
                                  const Lattice& lattice) {
  for (const Arc& arc : lattice.arcs) {
    if (arc.word < num_listed_) continue;
    fail("utterance {} has the word {}, which has no id; give a --words list that holds it",
         utterance.key, in_quotes(utterance.spelling(labels_, arc.word)));
  }
  write_lattice(*table_, key, lattice);
}

void UtteranceWriter::write(const Utterance& utterance, float acoustic_scale) {
  const Lattice& lattice = utterance.lattice;
  if (format_ == "lattice") {
    write_entry(utterance, utterance.key, lattice);
  } else if (format_ == "text") {
    text_->write(utterance.key);
    write_words(utterance, words_of(best_path(lattice, {acoustic_scale})));
  } else {
    int rank = 0;
    for (const Path& path : best_paths(lattice, {acoustic_scale}, nbest_size_)) {
      const std::string key = fmt::format("{}-{}", utterance.key, ++rank);
      if (table_) {
        Lattice chain;
        add_path(lattice, path, &chain);
        write_entry(utterance, key, chain);
        continue;
      }
      double graph = 0, acoustic = 0;
      for (const Arc* arc : path) {
        graph += arc->graph;
        acoustic += arc->acoustic;
      }
      text_->print("{} {:.4f} {:.4f}", key, graph, acoustic);
      write_words(utterance, words_of(path));
    }
  }
  // A live recogniser may be waiting for it.
  if (text_) text_->flush();
}

void UtteranceWriter::close() {
  if (table_) table_->close();
  if (text_) text_->close();
}

}  // namespace buna
