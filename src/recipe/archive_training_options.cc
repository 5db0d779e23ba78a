#include "io/option_checks.h"
#include "recipe/archive_training.h"

namespace buna {

void ArchiveTrainingOptions::add_to(Options& options) {
  options.add("read-rnnlm", &read_rnnlm, "The network to start from (required)");
  options.add("write-rnnlm", &write_rnnlm, "Where to write the trained network (required)");
  options.add("read-embedding", &read_embedding,
              "The word embedding or, with word features, the feature embedding (required)");
  options.add("write-embedding", &write_embedding,
              "Where to write the trained embedding; without this it is not trained");
  options.add("read-sparse-word-features", &read_word_features, "The file word_feats.txt");
  options.add("write-metrics", &write_metrics, "A file for the overall objective, as JSON");
  options.add("binary", &binary, "Write in binary form");
  options.add("print-interval", &print_interval, "Minibatches for each line on the objective");
  options.add("den-term-limit", &core.objective.den_term_limit,
              "Damps the gradient while the objective's second term is below this; 0 is off");

  NetworkOptimizerOptions& network = core.optimizer;
  options.add("rnnlm.momentum", &momentum,
              "Momentum; it does not change the effective learning rate");
  options.add("rnnlm.max-param-change", &network.max_change,
              "Limits the norm of a minibatch's change to the whole network; 0 is off");
  options.add("rnnlm.l2-regularize-factor", &network.l2_factor,
              "Multiplies the L2 constants in the model; use 1 / jobs when models are averaged");
  options.add("rnnlm.backstitch-training-scale", &network.backstitch_scale,
              "The size of backstitch's backward step; 0 is off");
  options.add("rnnlm.backstitch-training-interval", &backstitch_interval,
              "Backstitch one minibatch in this many");

  options.add("embedding.learning-rate", &embedding_rate, "The embedding's learning rate");
  options.add("embedding.momentum", &embedding.momentum, "The embedding's momentum");
  options.add("embedding.max-param-change", &embedding.max_change,
              "Limits the norm of a minibatch's change to the embedding; 0 is off");
  options.add("embedding.l2-regularize", &embedding.l2_regularize, "The embedding's L2 constant");
  options.add("embedding.backstitch-training-scale", &embedding.backstitch_scale,
              "The embedding's backward step, in the minibatches that the network backstitches");
  options.add("embedding.use-natural-gradient", &embedding.natural_gradient,
              "Precondition the embedding's gradient");
  PreconditionerOptions& preconditioner = embedding.preconditioner;
  options.add("embedding.natural-gradient-alpha", &preconditioner.alpha,
              "Smooths the Fisher estimate towards the identity");
  options.add("embedding.natural-gradient-rank", &preconditioner.rank,
              "The rank of the Fisher estimate");
  options.add("embedding.natural-gradient-update-period", &preconditioner.update_period,
              "Minibatches between updates of the Fisher estimate");
  options.add("embedding.natural-gradient-num-minibatches-history", &preconditioner.calls_history,
              "The updates that the Fisher estimate remembers");

  // In Kaldi the first changes only a log line, and the others tune its memory use.
  for (const char* name : {"embedding.backstitch-training-interval", "max-logprob-elements",
                           "cuda-cache-memory", "cuda-memory-proportion"}) {
    options.ignore(name);
  }
}

void ArchiveTrainingOptions::check() const {
  if (read_rnnlm.empty() || write_rnnlm.empty() || read_embedding.empty()) {
    fail("--read-rnnlm, --write-rnnlm and --read-embedding are required");
  }
  const NetworkOptimizerOptions& network = core.optimizer;
  const PreconditionerOptions& preconditioner = embedding.preconditioner;
  require_fraction("rnnlm.momentum", momentum);
  require_fraction("embedding.momentum", embedding.momentum);
  require_at_least("rnnlm.max-param-change", network.max_change, 0);
  require_at_least("rnnlm.l2-regularize-factor", network.l2_factor, 0);
  require_at_least("rnnlm.backstitch-training-scale", network.backstitch_scale, 0);
  require_at_least("rnnlm.backstitch-training-interval", backstitch_interval, 1);
  require_at_least("embedding.learning-rate", embedding_rate, 0);
  require_at_least("embedding.max-param-change", embedding.max_change, 0);
  require_at_least("embedding.l2-regularize", embedding.l2_regularize, 0);
  require_at_least("embedding.backstitch-training-scale", embedding.backstitch_scale, 0);
  require_at_least("embedding.natural-gradient-alpha", preconditioner.alpha, 0);
  require_at_least("embedding.natural-gradient-rank", preconditioner.rank, 1);
  require_at_least("embedding.natural-gradient-update-period", preconditioner.update_period, 1);
  require_at_least("embedding.natural-gradient-num-minibatches-history",
                   preconditioner.calls_history, 1);
  const float limit = core.objective.den_term_limit;
  if (!(limit == 0 || limit < -0.5F)) fail("--den-term-limit={} must be 0 or below -0.5", limit);
  if (network.backstitch_scale > 0 && (momentum > 0 || embedding.momentum > 0)) {
    fail("backstitch cannot be combined with --rnnlm.momentum or --embedding.momentum");
  }
}

}  // namespace buna
