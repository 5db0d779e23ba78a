// python/test_from_torch.py has the whole way, and compares scores.
#include "formats/torch/torch_lstm.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/random_matrix.h"

namespace buna {
namespace {

TorchLstm lstm_of(std::vector<std::string> tokens) {
  Random random(1);
  const auto count = static_cast<int>(tokens.size());
  TorchLstm lstm;
  lstm.embedding = gaussian_matrix(count, 3, random);
  lstm.layers = {gaussian_matrix(8, 3 + 2 + 1, random)};
  lstm.output = gaussian_matrix(count, 2 + 1, random);
  lstm.tokens = std::move(tokens);
  return lstm;
}

TEST(TorchLstm, EveryOutputCountsOnceInTheSoftmax) {
  const TorchLstm lstm = lstm_of({"<blank>", "<unk>", "a", "<sos/eos>"});
  const Model model = model_of(lstm);
  const Vocabulary& words = model.words();
  EXPECT_FALSE(model.normalizes_itself);
  const int32_t rows[] = {words.brk(), words.unk(), words.find("a"), words.eos()};
  for (int id = 0; id < 4; ++id) EXPECT_EQ(model.output_bias[rows[id]], lstm.output(id, 2));
  EXPECT_EQ(model.output_bias[words.bos()], Model::kImpossible);
  EXPECT_EQ(model.embedding.all()(words.bos(), 1), lstm.embedding(3, 1));
}

TEST(TorchLstm, RefusesWhatWouldScoreOtherwise) {
  EXPECT_REFUSED(model_of(lstm_of({"a", "b"})), "give start= and end=");
  EXPECT_REFUSED(model_of(lstm_of({"a", "a", "<eos>"})), "'a' has two ids");
  EXPECT_REFUSED(model_of(lstm_of({"▁a", "<eos>"})), "give subwords=");
  EXPECT_REFUSED(model_of(lstm_of({"a", "<space>", "<eos>"})), "by letters");
  EXPECT_REFUSED(model_of(lstm_of({"<blk>", "<pad>", "<s>", "</s>"})), "only two such");
}

}  // namespace
}  // namespace buna
