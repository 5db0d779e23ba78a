// The directory that train_rnnlm.sh works in. Model x is x.raw with its embedding. Its score on the
// dev text is metrics/dev.x.json, and job n that trained from it wrote metrics/train.x.n.json.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "text/corpora/weighted_corpus.h"

namespace buna {

class Experiment {
 public:
  enum class Keep { kLatest, kBest };

  // Refuses a directory that prepare_rnnlm_dir.sh has not made.
  explicit Experiment(const std::string& path);

  const std::filesystem::path& root() const { return root_; }
  // `name` is a model's number, or "final".
  std::filesystem::path network(const std::string& name) const { return root_ / (name + ".raw"); }
  std::filesystem::path embedding(const std::string& name) const;
  bool has_model(int32_t x) const;

  SplitPlan splits() const;
  // From info.txt. Models 1 to this number are the trained ones.
  int32_t iteration_count() const;

  // Readies the directory to train on from model `first`: forgets what an earlier run recorded from
  // there on. A final model stays until finish(). Returns the earlier models that lack a score.
  std::vector<int32_t> restart_from(int32_t first) const;

  // The trained model, still present, with the highest finite dev log-probability; of equals, the
  // earliest.
  int32_t best_model() const;
  // Of the trained models that have been scored, deletes all but the `count` latest or best, the
  // very latest, the very best, and the one that is the final model.
  void clean_up(Keep keep, int32_t count) const;
  // Writes report.txt, makes the best model the final one, and returns a line that says which.
  std::string finish() const;

  // How far each component has moved from model x - 1 to model x.
  std::string progress(int32_t x) const;

 private:
  std::filesystem::path dev_metrics(int32_t x) const;
  std::filesystem::path train_metrics(int32_t x, int32_t job) const;
  // These are NaN where nothing is recorded.
  double dev_log_probability(int32_t x) const;
  double train_log_probability(int32_t x) const;
  // The trained models that are present and have a finite score, best first.
  std::vector<int32_t> ranked_models() const;

  std::filesystem::path root_;
  bool has_features_;
};

}  // namespace buna
