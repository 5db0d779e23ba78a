// The sparse matrix S that has a row for each word and a column for each feature, and its file
// word_feats.txt. With a trained feature embedding F, the word embedding is S * F.
#pragma once

#include <string>
#include <vector>

#include "io/file_name.h"
#include "matrix/matrix.h"
#include "text/features/feature_list.h"
#include "text/words/vocabulary.h"

namespace buna {

// As Kaldi's get_word_features.py. Values have three significant digits, so writing and reading
// the matrix changes nothing. `probs` is needed only for a unigram feature. Words listed in
// `treat_as_bos`, if the vocabulary has them, get the features of <s>.
SparseMatrix make_word_features(const Vocabulary& vocabulary, const std::vector<Feature>& features,
                                const std::vector<double>& probs,
                                const std::vector<std::string>& treat_as_bos = {});

// `feature_count` is the number of rows of F.
SparseMatrix read_word_features(const FileName& name, int feature_count);
void write_word_features(const FileName& name, const SparseMatrix& word_features);

// S * F, on the host.
Matrix word_embedding(const SparseMatrix& word_features, ConstView feature_embedding);

}  // namespace buna
