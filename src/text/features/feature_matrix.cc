#include "text/features/feature_matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "text/decimal.h"

namespace buna {
namespace {

constexpr int kValueDigits = 3;

float rounded(double value) { return static_cast<float>(round_to_digits(value, kValueDigits)); }

// Finds the features that a word has.
class FeatureIndex {
 public:
  explicit FeatureIndex(const std::vector<Feature>& features) {
    for (size_t index = 0; index < features.size(); ++index) {
      const Feature& feature = features[index];
      Group& group = groups_[static_cast<size_t>(feature.kind)];
      group.indexes.push_back(static_cast<int32_t>(index));
      group.longest = std::max(group.longest, feature.text.size());
      group.texts.add(feature.text);
      BUNA_ASSERT(group.indexes.size() == static_cast<size_t>(group.texts.size()));
    }
  }

  // In rising order; a feature that matches n times is there n times.
  const std::vector<int32_t>& features_of(std::string_view word) {
    found_.clear();
    look_up(FeatureKind::kConstant, "");
    if (!look_up(FeatureKind::kSpecial, word)) {
      look_up(FeatureKind::kUnigram, "");
      look_up(FeatureKind::kLength, "");
      look_up(FeatureKind::kWord, word);
      look_up_ngrams(word);
    }
    std::sort(found_.begin(), found_.end());
    return found_;
  }

 private:
  struct Group {
    WordTable texts;
    std::vector<int32_t> indexes;
    size_t longest = 0;
  };

  bool look_up(FeatureKind kind, std::string_view text) {
    const Group& group = groups_[static_cast<size_t>(kind)];
    const int32_t id = text.size() > group.longest ? kNoWord : group.texts.find(text);
    if (id != kNoWord) found_.push_back(group.indexes[id]);
    return id != kNoWord;
  }

  void look_up_ngrams(std::string_view word) {
    const size_t longest_match = groups_[static_cast<size_t>(FeatureKind::kMatch)].longest;
    find_character_bounds(word, &bounds_);
    for (size_t first = 0; first + 1 < bounds_.size(); ++first) {
      const size_t begin = bounds_[first];
      look_up(FeatureKind::kInitial, word.substr(0, bounds_[first + 1]));
      look_up(FeatureKind::kFinal, word.substr(begin));
      for (size_t i = first + 1; i < bounds_.size() && bounds_[i] - begin <= longest_match; ++i) {
        look_up(FeatureKind::kMatch, word.substr(begin, bounds_[i] - begin));
      }
    }
  }

  std::array<Group, static_cast<size_t>(FeatureKind::kWord) + 1> groups_;
  std::vector<int32_t> found_;
  std::vector<size_t> bounds_;
};

void end_word(SparseMatrix* matrix) {
  if (matrix->columns.size() > std::numeric_limits<int32_t>::max()) {
    fail("the words have more than 2^31 features in all");
  }
  matrix->end_row();
}

}  // namespace

SparseMatrix make_word_features(const Vocabulary& vocabulary, const std::vector<Feature>& features,
                                const std::vector<double>& probs,
                                const std::vector<std::string>& treat_as_bos) {
  FeatureIndex index(features);
  std::vector<float> rounded_scales(features.size());
  for (size_t f = 0; f < features.size(); ++f) rounded_scales[f] = rounded(features[f].scale);

  std::vector<size_t> bounds;
  const auto value_of = [&](int32_t f, int32_t id, int64_t occurrences) {
    const Feature& feature = features[f];
    if (feature.kind == FeatureKind::kUnigram) {
      if (static_cast<size_t>(id) >= probs.size() || probs[id] <= 0) {
        fail("the unigram feature needs a probability for {}", in_quotes(vocabulary.word(id)));
      }
      return rounded(feature.offset + feature.scale * std::log(probs[id]));
    }
    if (feature.kind == FeatureKind::kLength) {
      find_character_bounds(vocabulary.word(id), &bounds);
      occurrences = static_cast<int64_t>(bounds.size()) - 1;
    }
    return occurrences == 1 ? rounded_scales[f]
                            : rounded(static_cast<double>(occurrences) * feature.scale);
  };

  SparseMatrix matrix;
  matrix.cols = static_cast<int>(features.size());
  matrix.end_row();  // <eps> has no features
  for (int32_t row = 1; row < vocabulary.size(); ++row) {
    const bool is_bos = std::count(treat_as_bos.begin(), treat_as_bos.end(), vocabulary.word(row));
    const int32_t id = is_bos ? vocabulary.bos() : row;
    const std::vector<int32_t>& found = index.features_of(vocabulary.word(id));
    for (auto run = found.begin(); run != found.end();) {
      const auto run_end = std::upper_bound(run, found.end(), *run);
      matrix.add(*run, value_of(*run, id, run_end - run));
      run = run_end;
    }
    end_word(&matrix);
  }
  return matrix;
}

SparseMatrix read_word_features(const FileName& name, int feature_count) {
  SparseMatrix matrix;
  matrix.cols = feature_count;
  LineReader lines(name);
  while (lines.next_nonblank()) {
    std::string_view rest = trim(lines.line());
    const auto id = lines.number<int32_t>(take_field(&rest), "a word id");
    if (id != matrix.rows()) lines.fail("expected word {}, found word {}", matrix.rows(), id);
    for (int32_t previous = -1; !rest.empty();) {
      const auto feature = lines.number<int32_t>(take_field(&rest), "a feature's number");
      if (feature < 0 || feature >= feature_count) {
        lines.fail(
            "feature {} is outside the feature embedding, which has {} rows; use the word "
            "features that it was trained with",
            feature, feature_count);
      }
      if (feature <= previous) lines.fail("feature {} comes after feature {}", feature, previous);
      if (rest.empty()) lines.fail("feature {} has no value", feature);
      matrix.add(feature, lines.number<float>(take_field(&rest), "a feature's value"));
      previous = feature;
    }
    end_word(&matrix);
  }
  if (matrix.rows() == 0) fail("{} lists no words", lines.name());
  return matrix;
}

void write_word_features(const FileName& name, const SparseMatrix& word_features) {
  Output output(name, Durability::kOnDisk);
  for (int word = 0; word < word_features.rows(); ++word) {
    output.print("{}\t", word);
    const int begin = word_features.offsets[word];
    for (int i = begin; i < word_features.offsets[word + 1]; ++i) {
      output.print("{}{} {}", i == begin ? "" : " ", word_features.columns[i],
                   word_features.values[i]);
    }
    output.write("\n");
  }
  output.close();
}

Matrix word_embedding(const SparseMatrix& word_features, ConstView feature_embedding) {
  BUNA_ASSERT(word_features.cols == feature_embedding.rows);
  const int dim = feature_embedding.cols;
  Matrix embedding(word_features.rows(), dim);
  for (int word = 0; word < embedding.rows(); ++word) {
    float* sum = embedding.row(word);
    for (int i = word_features.offsets[word]; i < word_features.offsets[word + 1]; ++i) {
      const float* row = feature_embedding.row(word_features.columns[i]);
      const float value = word_features.values[i];
      for (int d = 0; d < dim; ++d) sum[d] += value * row[d];
    }
  }
  return embedding;
}

}  // namespace buna
