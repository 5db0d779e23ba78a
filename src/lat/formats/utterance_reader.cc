#include "lat/formats/utterance_reader.h"

#include <memory>
#include <unordered_set>

#include "lat/formats/kaldi_lattice.h"
#include "lat/formats/slf.h"
#include "lat/fst_operations.h"
#include "lat/paths.h"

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
    return entry ? std::optional(Utterance{entry->key, std::move(entry->value)}) : std::nullopt;
  };
}

// Each line as an utterance with one path.
UtteranceReader open_hypothesis_lines(const std::string& path, const WordTable& labels) {
  return [lines = std::make_shared<LineReader>(plain_path(path)),
          &labels]() -> std::optional<Utterance> {
    if (!lines->next_nonblank()) return std::nullopt;
    const std::vector<std::string_view>& fields = lines->fields();
    if (fields.size() < 3) lines->fail("expected `key-rank graph-cost acoustic-cost words...`");
    Utterance hypothesis{std::string(fields[0]), {1, 0, {}, {}}};
    Lattice& chain = hypothesis.lattice;
    for (size_t i = 3; i < fields.size(); ++i) {
      if (!is_spoken(fields[i])) continue;
      const int32_t state = chain.num_states++;
      chain.arcs.push_back({state - 1, state, hypothesis.add_label(labels, fields[i])});
    }
    chain.arcs.push_back({chain.num_states - 1, kEndState, 0,
                          lines->number<float>(fields[1], "a graph cost"),
                          lines->number<float>(fields[2], "an acoustic cost")});
    return hypothesis;
  };
}

std::string without_rank(const std::string& key) {
  const size_t dash = key.rfind('-');
  if (dash == 0 || dash == std::string::npos || !parse_number<uint32_t>(key.substr(dash + 1))) {
    fail("the n-best key {} does not end in a rank, as `utterance-1` does", in_quotes(key));
  }
  return key.substr(0, dash);
}

void add_hypothesis(Utterance hypothesis, const WordTable& labels, Utterance* utterance) {
  Lattice& chain = hypothesis.lattice;
  if (!trim_and_sort(&chain) || chain.arcs.size() != static_cast<size_t>(chain.num_states)) {
    fail("the n-best entry {} has more than one path; use --input=lattice", hypothesis.key);
  }
  Path path;
  for (Arc& arc : chain.arcs) {
    if (arc.word >= labels.size()) {
      arc.word = utterance->add_label(labels, hypothesis.spelling(labels, arc.word));
    }
    path.push_back(&arc);
  }
  add_path(chain, path, &utterance->lattice);
}

// Joins each utterance's hypotheses into one lattice.
UtteranceReader unite(const UtteranceReader& read, const WordTable& labels) {
  return [read, &labels, next = read()]() mutable -> std::optional<Utterance> {
    if (!next) return std::nullopt;
    Utterance utterance{without_rank(next->key), {}};
    for (; next && without_rank(next->key) == utterance.key; next = read()) {
      add_hypothesis(std::move(*next), labels, &utterance);
    }
    return utterance;
  };
}

UtteranceReader refusing_repeats(const UtteranceReader& read, const std::string& name,
                                 const char* advice) {
  return [read, name, advice, keys = std::unordered_set<std::string>()]() mutable {
    std::optional<Utterance> utterance = read();
    if (utterance && !keys.insert(utterance->key).second) {
      fail("{} has the utterance {} twice; {}", name, in_quotes(utterance->key), advice);
    }
    return utterance;
  };
}

}  // namespace

UtteranceReader open_utterances(const std::string& format, const std::string& name,
                                const WordTable& labels, int32_t num_listed) {
  if (format == "lattice") return open_table(name, num_listed);
  if (format == "slf") {
    return refusing_repeats(open_slf(name, labels), name,
                            "name the files in scp:FILE, with lines `key path`");
  }
  BUNA_ASSERT(format == "nbest");
  const UtteranceReader hypotheses =
      is_table_specifier(name) ? open_table(name, num_listed) : open_hypothesis_lines(name, labels);
  return refusing_repeats(unite(hypotheses, labels), name,
                          "its hypotheses must follow each other, so sort them");
}

}  // namespace buna
