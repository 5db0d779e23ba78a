#include "fit/ranks/shared_embedding.h"

#include "parallel/column_exchange.h"
#include "parallel/courier.h"

namespace buna {
namespace {

class SlicedEmbedding final : public SharedEmbedding {
 public:
  SlicedEmbedding(Trainer& whole, const SparseMatrix& word_features,
                  const EmbeddingTrainerOptions& options, const Ranks& ranks,
                  GradientExchange& exchange)
      : SharedEmbedding(exchange),
        device_(whole.network().device()),
        whole_table_(whole.embedding().table()),
        whole_state_(whole.embedding_trainer()->state().views),
        own_(ranks.own_share(whole_table_.cols)),
        slice_(device_, {Matrix(whole_table_.rows, own_.count), word_features}),
        trainer_(device_, slice_, options),
        columns_(device_, ranks, exchange.collectives()),
        words_(device_) {
    const auto sum_norms = [&collectives = exchange.collectives()](Span<double> norms) {
      collectives.start_sum(norms);
      collectives.finish();
    };
    trainer_.work_with({sum_norms, nullptr});
  }

  EmbeddingTrainer* embedding_trainer(Trainer& /*whole*/) override { return &trainer_; }

  ConstView look_up(Trainer& /*whole*/, const DeviceMinibatch& batch) override {
    const ConstView own = slice_.look_up(batch.active_words);
    columns_.gather(own, words_.resize(own.rows, whole_table_.cols));
    return words_.view();
  }

  View start_sum(View word_gradient) override { return columns_.start_sum(word_gradient); }

  void collect_table() override { collect(slice_.table(), whole_table_); }

  void collect_state() override {
    auto whole = whole_state_.begin();
    for (const View& own : trainer_.state().views) collect(own, *whole++);
  }

  void take_state() override {
    auto next = whole_state_.begin();
    for (const View& own : trainer_.state().views) {
      const View whole = *next++;
      if (own.empty()) continue;
      device_.copy(own.cols == whole.cols ? whole : whole.col_range(own_.first, own_.count), own);
    }
  }

 private:
  // State that has no columns of the table's, such as the rows' times, is the same on all ranks.
  void collect(ConstView own, View whole) {
    if (own.cols == whole.cols) return device_.copy(own, whole);
    for_row_blocks(whole, [&](int first, int rows) {
      columns_.gather(own.row_range(first, rows), whole.row_range(first, rows));
    });
  }

  Device& device_;
  View whole_table_;
  std::vector<View> whole_state_;
  Share own_;
  Embedding slice_;
  EmbeddingTrainer trainer_;
  ColumnExchange columns_;
  DeviceMatrix words_;
};

bool treats_columns_apart(const EmbeddingTrainerOptions& options) {
  const LearnerOptions& learner = options.learner_for(kEmbeddingParameter);
  return !options.natural_gradient && !learner.average_multiplier && learner.prune == 0 &&
         learner.noise.largest() == 0;
}

}  // namespace

std::unique_ptr<SharedEmbedding> share_embedding(Trainer& whole, const SparseMatrix& word_features,
                                                 const Ranks& ranks, GradientExchange& exchange) {
  std::optional<EmbeddingTrainerOptions> options = whole.options().embedding;
  const int narrowest = whole.embedding().table().cols / ranks.size();
  if (!options || !treats_columns_apart(*options) || narrowest <= options->fixed_columns) {
    return std::make_unique<SharedEmbedding>(exchange);
  }
  // With decay, the slice that has the fixed columns measures its change; all must join that sum.
  options->guard |= options->weight_decay > 0 || options->learner_for(kEmbeddingParameter).l2 > 0;
  if (!ranks.leads()) options->fixed_columns = 0;
  return std::make_unique<SlicedEmbedding>(whole, word_features, *options, ranks, exchange);
}

}  // namespace buna
