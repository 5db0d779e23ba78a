#include "lat/formats/utterance_reader.h"

#include <memory>
#include <unordered_set>

#include "lat/formats/kaldi_lattice.h"
#include "lat/formats/nbest.h"
#include "lat/formats/slf.h"

namespace buna {
namespace {

UtteranceReader open_table(const std::string& rspecifier, int32_t num_listed) {
  const auto read = [num_listed](KaldiReader& in, Lattice* lattice) {
    read_lattice(in, lattice);
    for (const Arc& arc : lattice->arcs) {
      if (arc.word < num_listed) continue;
      in.fail(
          "the lattice has the word id {}, but the word list ends at {}; give the recogniser's "
          "words.txt as --words",
          arc.word, num_listed - 1);
    }
  };
  return [table = std::make_shared<TableReader<Lattice>>(rspecifier, read)] {
    auto* entry = table->next();
    std::optional<Utterance> utterance;
    if (!entry) return utterance;
    utterance = {entry->key, std::move(entry->value)};
    utterance->share_read = entry->share_read;
    return utterance;
  };
}

UtteranceReader refusing_repeats(const UtteranceReader& read, const std::string& name) {
  return [read, name, keys = std::unordered_set<std::string>()]() mutable {
    std::optional<Utterance> utterance = read();
    if (utterance && !keys.insert(utterance->key).second) {
      fail("{} has the utterance {} twice; name the files in scp:FILE, with lines `key path`", name,
           in_quotes(utterance->key));
    }
    return utterance;
  };
}

}  // namespace

UtteranceReader open_utterances(const std::string& format, const std::string& name,
                                const WordTable& labels, int32_t num_listed) {
  if (format == "lattice") return open_table(name, num_listed);
  if (format == "slf") return refusing_repeats(open_slf(name, labels), name);
  BUNA_ASSERT(format == "nbest");
  if (!is_table_specifier(name)) return open_nbest_lines(name, labels);
  return unite_nbest_entries(open_table(name, num_listed), name, labels);
}

}  // namespace buna
