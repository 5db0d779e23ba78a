#include "text/features/feature_matrix.h"

#include "support/errors.h"
#include "support/shared_data.h"
#include "support/temp_dir.h"
#include "text/features/feature_choice.h"
#include "text/text_encoder.h"
#include "text/words/unigram.h"

namespace buna {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;

// What write(name, object) puts in a file.
template <typename Write, typename T>
std::string written(const Write& write, const T& object) {
  const TempDir dir;
  write(plain_path(dir.path("file")), object);
  return dir.read("file");
}

class WordFeaturesTest : public testing::Test {
 protected:
  FileName file(std::string_view content) { return plain_path(dir.write("file", content)); }

  TempDir dir;
  const Vocabulary vocabulary =
      Vocabulary::read(file("<eps> 0\n<s> 1\n</s> 2\n<brk> 3\néé 4\na 5"));
};

TEST_F(WordFeaturesTest, SmoothsUnigramCounts) {
  const std::vector<double> probs = unigram_probs(vocabulary, {0, 9, 1, 0, 3, 0}, 1.5);
  EXPECT_THAT(probs, ElementsAre(0, 0, DoubleEq(2. / 7), 0, DoubleEq(4. / 7), DoubleEq(1. / 7)));
  EXPECT_EQ(read_unigram_probs(file(written(write_unigram_probs, probs)), 6), probs);
  EXPECT_REFUSED(read_unigram_probs(file("0 0\n2 1\n"), 3), "lacks word 1");
  EXPECT_REFUSED(read_unigram_probs(file("0 0\n3 1\n"), 3), "file:2: there is no word 3");
}

TEST_F(WordFeaturesTest, CountsCharactersNotBytes) {
  FeatureOptions options;
  options.min_ngram_order = 1;
  options.max_ngram_order = 2;
  options.min_frequency = 0.3;
  options.top_word_features = 0;
  options.include_unigram_feature = false;
  const std::vector<double> probs = {0, 0, 0.25, 0, 0.5, 0.25};
  const std::string text = written(write_features, choose_features(vocabulary, probs, options));
  EXPECT_EQ(text,
            "0\tspecial\t<s>\t1.0\n1\tspecial\t</s>\t0.02\n2\tspecial\t<brk>\t1.0\n"
            "3\tlength\t0.0067\n4\tfinal\té\t0.014\n5\tinitial\té\t0.014\n"
            "6\tmatch\té\t0.01\n7\tmatch\téé\t0.014\n");
  EXPECT_EQ(written(write_word_features,
                    make_word_features(vocabulary, read_features(file(text)), {}, {"a"})),
            "0\t\n1\t0 1\n2\t1 0.02\n3\t2 1\n4\t3 0.0134 4 0.014 5 0.014 6 0.02 7 0.014\n5\t0 1\n");
}

TEST_F(WordFeaturesTest, GivesEquallyLikelyWordsAFiniteUnigramFeature) {
  const std::vector<double> probs = {0, 0, 0.4, 0, 0.3, 0.3};
  const Feature unigram = choose_features(vocabulary, probs, {})[3];
  EXPECT_EQ(unigram.scale, 1);
  EXPECT_DOUBLE_EQ(unigram.offset, -std::log(0.3));
}

TEST_F(WordFeaturesTest, RefusesDamagedFiles) {
  EXPECT_REFUSED(read_word_features(file("0\n2 0 1\n"), 3),
                 "file:2: expected word 1, found word 2");
  EXPECT_REFUSED(read_word_features(file("0\nLOG done\n"), 3), "file:2: expected a word id");
  EXPECT_REFUSED(read_word_features(file("0 3 1\n"), 3), "file:1: feature 3 is outside");
  EXPECT_REFUSED(read_word_features(file("0 1 1 1 1\n"), 3), "comes after");
  EXPECT_REFUSED(read_word_features(file("0 1 \n"), 3), "has no value");
  EXPECT_REFUSED(read_word_features(file("0 1 nan\n"), 3), "found 'nan'");
  EXPECT_REFUSED(read_word_features(file(""), 3), "lists no words");
  EXPECT_REFUSED(read_features(file("1 length 1\n")), "file:1: expected feature 0");
  EXPECT_REFUSED(read_features(file("0 prefix a 1\n")), "not a kind of feature");
  EXPECT_REFUSED(read_features(file("0 word 1\n")), "has 4 fields, not 3");
  EXPECT_REFUSED(read_features(file("0 word a 1\n1 word a 1\n")),
                 "file:2: this feature is repeated");
}

class KaldiRecipeTest : public SharedDataTest {
 protected:
  static FileName file(const std::string& name) {
    return plain_path(shared_path("golden/recipe/" + name));
  }

  static void expect_kaldis_features(const FeatureOptions& options,
                                     const std::vector<std::string>& treat_as_bos,
                                     const std::string& features_name,
                                     const std::string& word_features_name) {
    const Vocabulary vocabulary = Vocabulary::read(file("config/words.txt"));
    const std::vector<double> probs =
        read_unigram_probs(file("config/unigram_probs.txt"), vocabulary.size());
    const std::vector<Feature> features = choose_features(vocabulary, probs, options);
    EXPECT_EQ(written(write_features, features), read_text(file(features_name)));

    const SparseMatrix matrix = make_word_features(vocabulary, features, probs, treat_as_bos);
    EXPECT_EQ(written(write_word_features, matrix), read_text(file(word_features_name)));
    EXPECT_EQ(matrix.values, read_word_features(file(word_features_name), matrix.cols).values);
  }
};

TEST_F(KaldiRecipeTest, EstimatesTheSameUnigram) {
  const Vocabulary vocabulary = Vocabulary::read(file("config/words.txt"));
  std::vector<double> counts(vocabulary.size());
  for (const char* name : {"text/john.txt", "text/psalms.txt"}) {
    const Sentences sentences = read_sentences(file(name), vocabulary);
    for (const int32_t id : sentences.ids) ++counts[id];
    counts[vocabulary.eos()] += sentences.size();
  }
  EXPECT_EQ(written(write_unigram_probs, unigram_probs(vocabulary, counts)),
            read_text(file("config/unigram_probs.txt")));
}

TEST_F(KaldiRecipeTest, ChoosesTheSameFeatures) {
  FeatureOptions options;
  options.use_constant_feature = true;
  options.special_words = {"<s>", "</s>", "<brk>", "<unk>"};
  options.top_word_features = 100;
  options.min_frequency = 1e-3;
  expect_kaldis_features(options, {"#0"}, "config/features.txt", "exp/word_feats.txt");
}

TEST_F(KaldiRecipeTest, ChoosesTheSameFeaturesWithOtherOrders) {
  FeatureOptions options;
  options.min_ngram_order = 1;
  options.max_ngram_order = 4;
  options.top_word_features = 10;
  options.min_frequency = 5e-4;
  options.max_feature_rms = 0.05;
  expect_kaldis_features(options, {}, "prep/features.alt.txt", "prep/word_feats.alt.txt");
}

}  // namespace
}  // namespace buna
