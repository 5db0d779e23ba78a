#include <gmock/gmock.h>

#include <cmath>

#include "lat/formats/fst_file.h"
#include "lat/formats/kaldi_lattice.h"
#include "lat/formats/slf.h"
#include "lat/fst_operations.h"
#include "lat/old_lm/old_lm.h"
#include "lat/paths.h"
#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

using testing::ElementsAre;

template <typename... T>
std::string bytes(T... values) {
  std::string text;
  (text.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
  return text;
}

std::string fst_header(const std::string& arc_type, int64_t states) {
  return std::string(kFstMagic) + bytes(6) + "vector" + bytes<int32_t>(arc_type.size()) + arc_type +
         bytes(2, 0, int64_t{3}, int64_t{0}, states, int64_t{0});
}

// Damage may go unnoticed, but must end in nothing worse than a refusal. A cut must be noticed.
void try_damaged(const std::string& whole, size_t first,
                 const std::function<void(const std::string&)>& use) {
  for (size_t at = first; at < whole.size(); ++at) {
    EXPECT_THROW(use(whole.substr(0, at)), Error) << "cut at " << at;
    for (const char byte : {'\x01', '\x7f', '\xff'}) {
      try {
        use(std::string(whole).replace(at, 1, 1, byte));
      } catch (const Error&) {
      }
    }
  }
}

class LatticeFiles : public testing::Test {
 protected:
  // The archive, read and written again.
  std::string copy(const std::string& archive, const std::string& options = "ark,t:") {
    TableReader<Lattice> in("ark:" + new_file(archive), read_lattice);
    TableWriter out(options + dir_.path("out"));
    while (auto* entry = in.next()) write_lattice(out, entry->key, entry->value);
    out.close();
    return dir_.read("out");
  }

  // Each arc of the best path that has a word, as `word/graph/acoustic/frames`.
  std::vector<std::string> slf_words(const std::string& text) {
    const WordTable labels = [] {
      WordTable table;
      table.add("<eps>");
      return table;
    }();
    Utterance utterance = read_slf(plain_path(dir_.write("slf", text)), labels);
    EXPECT_TRUE(trim_and_sort(&utterance.lattice));
    std::vector<std::string> words;
    for (const Arc* arc : best_path(utterance.lattice, {})) {
      if (arc->word == 0) continue;
      words.push_back(fmt::format("{}/{:.3g}/{:.3g}/{}", utterance.spelling(labels, arc->word),
                                  arc->graph, arc->acoustic, arc->num_frames));
    }
    return words;
  }

  static float sentence_cost(const OldLm& lm, std::vector<int32_t> words) {
    const std::unique_ptr<SearchModel> search = lm.begin_search();
    words.push_back(kEndOfSentence);
    float cost = 0;
    int32_t state = search->start();
    for (const int32_t word : words) {
      Step step{state, word};
      search->advance({&step, 1});
      cost += step.cost;
      state = step.next;
    }
    return cost;
  }

  std::unique_ptr<OldLm> open_const_arpa(const std::string& content) {
    Input input(plain_path(new_file(content)));
    return read_const_arpa(input);
  }

  // Overwriting a file may wait for the disk.
  std::string new_file(const std::string& content) {
    return dir_.write(std::to_string(++files_), content);
  }

  TempDir dir_;
  int files_ = 0;
};

constexpr const char* kArchive =
    "a \n2\t0\t5\t1.5,-2,3_4\n2\t1\t0\n2\t1e-07,0,\n0\t0,0,9\n1\tInfinity,Infinity,\n\nempty \n\n";

TEST_F(LatticeFiles, TextAndBinaryKeepEverything) {
  EXPECT_EQ(copy(kArchive), kArchive);
  EXPECT_EQ(copy(copy(kArchive, "ark:")), kArchive);
}

TEST_F(LatticeFiles, ChainsOfFramesBecomeOneArcAWord) {
  EXPECT_THAT(copy("a \n0 1 7 5 1,2\n1 2 8 0\n2 3 0 6 1,1\n3 4 9 0 0,3\n4\n"),
              testing::AllOf(testing::HasSubstr("0\t2\t5\t1,2,7_8\n"),
                             testing::HasSubstr("2\t4\t6\t1,4,9\n")));
}

TEST_F(LatticeFiles, ReadsDoubles) {
  EXPECT_EQ(copy("a " + fst_header("compactlattice84", 1) + bytes(1.5, 2.0, 1, 7, int64_t{0})),
            "a \n0\t1.5,2,7\n\n");
  EXPECT_EQ(copy("a " + fst_header("lattice8", 1) + bytes(1.5, 2.0, int64_t{0})),
            "a \n0\t1.5,2,\n\n");
}

TEST_F(LatticeFiles, HugeNumbersCostNoMemory) {
  EXPECT_EQ(copy("a \n0 2000000000 5\n2000000000\n"), "a \n0\t1\t5\n1\n\n");
  const std::string header = "a " + fst_header("compactlattice44", 2000000000);
  EXPECT_REFUSED(copy(header), "cut short");
  EXPECT_REFUSED(copy(header + bytes(0.F, 0.F, 2000000000)), "announces 2000000000 values");
  EXPECT_REFUSED(copy(header + bytes(0.F, 0.F, 0, int64_t{1} << 40)), "damaged");
}

TEST_F(LatticeFiles, RefusesBadLattices) {
  EXPECT_REFUSED(copy("a \n0 1 -5\n1\n"), "word id -5");
  EXPECT_REFUSED(copy("a \n0 1 5 nan,0,\n1\n"), "not finite");
  EXPECT_REFUSED(copy("a \n0 1 word\n1\n"), "a word id");
  EXPECT_REFUSED(copy("a \n0 1\n"), "an arc or a final state");
  EXPECT_REFUSED(copy("a \n0\n0\n"), "no final weight yet");
  EXPECT_REFUSED(copy("a some words\n"), "expected a lattice");
  EXPECT_REFUSED(copy("a " + fst_header("standard", 1)), "expected a lattice");
  try_damaged(copy("a \n0 1 5 1,2,3_4\n1\n", "ark:"), 2, [&](const std::string& archive) {
    TableReader<Lattice> in("ark:" + new_file(archive), read_lattice);
    while (auto* entry = in.next()) std::ignore = trim_and_sort(&entry->value);
  });
}

constexpr const char* kWordsOnNodes =
    "N=3 L=2\nI=0 t=0 W=first\nI=1 t=0.1 W=!NULL\nI=2 t=0.3 W=last\n"
    "J=0 S=0 E=1 a=-1\nJ=1 S=1 E=2 a=-2 l=-3\n";

TEST_F(LatticeFiles, HtkLinksScoreTheirEndAndSphinxLinksTheirStart) {
  EXPECT_THAT(slf_words(kWordsOnNodes), ElementsAre("first/0/0/0", "last/3/2/20"));
  EXPECT_THAT(slf_words(std::string("# Lattice generated by PocketSphinx\n") + kWordsOnNodes),
              ElementsAre("first/0/1/10", "last/0/0/0"));
}

TEST_F(LatticeFiles, HtkLongNamesBasesAndEscapes) {
  const auto with_link = [&](const std::string& header, const std::string& link) {
    return slf_words(header + "\nNODES=2 LINKS=1\nI=1\nI=0\nJ=0 START=0 END=1 " + link);
  };
  EXPECT_THAT(with_link("base=10", "WORD=\\'em acoustic=-1 language=-1 r=-1"),
              ElementsAre("'em/4.61/2.3/0"));
  EXPECT_THAT(with_link("base=0", "W=\"\\303\\240\" a=0.5"), ElementsAre("à/0/0.693/0"));
}

TEST_F(LatticeFiles, RefusesBadSlf) {
  EXPECT_REFUSED(slf_words(""), "not an HTK lattice");
  EXPECT_REFUSED(slf_words("N=2000000000 L=0\nI=0\n"), "promises 2000000000 nodes");
  EXPECT_REFUSED(slf_words("N=1 L=1\nI=0\nJ=0 S=0 E=1\n"), "slf:3: there is no node 1");
  EXPECT_REFUSED(slf_words("N=2 L=0\nI=0\nI=0\n"), "defined twice");
  EXPECT_REFUSED(slf_words("N=1 L=0\nI=0 t=1e12\n"), "out of range");
  EXPECT_REFUSED(slf_words(std::string(kWordsOnNodes) + kWordsOnNodes), "one lattice");
}

// Words 1 to 4 are <s>, </s>, a and <unk>; the bigrams are `<s> a`, through the overflow table,
// and `a </s>`.
std::string const_arpa(bool tagged) {
  const auto token = [&](const char* text) { return tagged ? text : ""; };
  const auto integer = [](auto value) { return bytes(char{sizeof(value)}, value); };
  const auto table = [&](auto... values) {
    return tagged ? bytes(values...) : (integer(values) + ...);
  };
  const int32_t leaf = 0xbf000000;  // -0.5
  const auto log = [](float value) {
    int32_t bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    return bits;
  };
  return std::string("\0B", 2) + token("<ConstArpaLm> <LmInfo> ") + integer(1) + integer(2) +
         integer(4) + integer(2) + token("</LmInfo> <LmStates> ") +
         (tagged ? integer(int64_t{19}) : integer(19)) +
         table(log(-99), log(-1), 1, 3, -1, log(-0.25), 0, 0, log(-2), 0, 0, log(-3), log(-4), 1, 2,
               leaf, log(-7), 0, 0) +
         token("</LmStates> <LmUnigram> ") + integer(5) + table(0L, 1L, 9L, 12L, 17L) +
         token("</LmUnigram> <LmOverflow> ") + integer(1) + table(6L) +
         token("</LmOverflow> </ConstArpaLm> ");
}

TEST_F(LatticeFiles, ConstArpaInBothLayouts) {
  for (const bool tagged : {true, false}) {
    const auto lm = open_const_arpa(const_arpa(tagged));
    EXPECT_FLOAT_EQ(sentence_cost(*lm, {}), 1 + 2);
    EXPECT_FLOAT_EQ(sentence_cost(*lm, {3, 3}), 0.25 + 4 + 3 + 0.5);
    EXPECT_FLOAT_EQ(sentence_cost(*lm, {1000}), 1 + 7 + 2);
  }
  try_damaged(const_arpa(true), 0, [&](const std::string& file) {
    sentence_cost(*open_const_arpa(file), {3, 3, 4});
  });
}

TEST_F(LatticeFiles, RefusesAConstArpaOfAnotherWordList) {
  const auto read_with = [&](std::initializer_list<const char*> words) {
    WordTable labels;
    for (const char* word : words) labels.add(word);
    return read_old_lm(new_file(const_arpa(true)), &labels);
  };
  EXPECT_EQ(read_with({"<eps>", "<s>", "</s>"})->end_label(), 2);
  EXPECT_REFUSED(read_with({"<eps>", "<s>", "a", "</s>"}), "</s> has the id 2");
  EXPECT_REFUSED(read_with({"<eps>"}), "</s> has the id 2");
}

TEST_F(LatticeFiles, RefusesBadGrammars) {
  const auto cost = [&](const std::string& file) {
    Input input(plain_path(new_file(file)));
    return sentence_cost(*read_grammar_fst(input, {}), {5});
  };
  const std::string first = fst_header("standard", 2) + bytes(INFINITY, 1L, 9, 0, 1.F, 1);
  const std::string grammar = first + bytes(4.F, 1L, 5, 5, 2.F, 0);
  EXPECT_FLOAT_EQ(cost(grammar), 1 + 2 + 1 + 4);
  EXPECT_REFUSED(cost(first + bytes(4.F, 1L, 9, 0, 2.F, 0)), "cycle");
  EXPECT_REFUSED(cost(fst_header("standard", 2000000000)), "cut short");
  try_damaged(grammar, 0, cost);
}

}  // namespace
}  // namespace buna
