#include "recipe/archive_training.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "base/log.h"
#include "base/random.h"
#include "formats/kaldi/nnet3_file.h"
#include "matrix/matrix_io.h"
#include "recipe/objective_record.h"
#include "rnnlm/training/minibatch_reader.h"
#include "rnnlm/training/objective_tracker.h"

namespace buna {
namespace {

// Max-change can keep a run finite at any learning rate while it destroys the model. A new model
// may start far below chance, so only falling far below both chance and the start counts.
void check_not_diverged(double first, const ObjectiveSums& interval, int vocab_size) {
  const double last = log_probability(interval);
  if (last >= 3 * std::min(first, -std::log(vocab_size))) return;
  fail(
      "training diverged: the log-probability of a word fell from {:.4g} to {:.4g}; lower the "
      "learning rates",
      first, last);
}

// Finds a mistyped name before training, and not after. Pipes and devices are left unopened.
void check_writable(const FileName& name) {
  const Location location = locate_output(name);
  if (location.kind == Location::Kind::kFile && !std::filesystem::is_other(location.target)) {
    const Output discarded(name);
  }
}

void write_metrics(const std::string& path, const ObjectiveSums& sums) {
  if (path.empty()) return;
  ObjectiveRecord{sums.weight, linearized_objective(sums), log_probability(sums)}.write(path);
}

ObjectiveSums run_minibatches(Trainer& trainer, MinibatchReader& reader, int64_t print_interval) {
  ObjectiveTracker tracker(trainer.network().device(), print_interval);
  const int vocab_size = trainer.embedding().vocab_size();
  double first = 0;
  while (const Minibatch* batch = reader.next()) {
    const int64_t number = tracker.minibatches() + 1;
    trainer.train(*batch, number, {mix(0, number)}, tracker.on_device());
    if (number == 1) first = log_probability(tracker.peek());
    tracker.end_minibatch();
    check_not_diverged(first, tracker.latest_interval(), vocab_size);
  }
  tracker.finish();
  check_not_diverged(first, tracker.latest_interval(), vocab_size);
  trainer.log_max_change_statistics();
  if (const int64_t skipped = trainer.skipped_updates(); skipped >= tracker.minibatches()) {
    fail("training diverged: its updates are not finite; lower the learning rates");
  } else if (skipped > 0) {
    BUNA_WARN("{} updates were not finite, and were left out", skipped);
  }
  BUNA_LOG("Trained on {} minibatches.", tracker.minibatches());
  return tracker.total();
}

}  // namespace

void train_on_archive(Device& device, const ArchiveTrainingOptions& options,
                      const std::string& examples_rspecifier) {
  const bool trains_embedding = !options.write_embedding.empty();
  check_writable(extended_name(options.write_rnnlm));
  if (trains_embedding) check_writable(extended_name(options.write_embedding));
  Network network = read_nnet3(options.read_rnnlm);
  EmbeddingSpec embedding =
      read_embedding(extended_name(options.read_embedding),
                     extended_name(options.read_word_features), network, options.read_rnnlm);
  {
    MinibatchReader reader(
        examples_rspecifier, embedding.vocab_size(), embedding.features_or_null(),
        embedding.word_features ? options.read_word_features : options.read_embedding,
        trains_embedding ? EmbeddingGradient::kAllFeatures : EmbeddingGradient::kNone);
    TrainerOptions trainer_options{options.core, std::nullopt, options.backstitch_interval};
    trainer_options.core.optimizer.learner.momentum = options.momentum;
    if (trains_embedding) {
      trainer_options.embedding.emplace(options.embedding).learner.rate = options.embedding_rate;
    }
    Trainer trainer(device, std::move(network), embedding, trainer_options);
    embedding.table = Matrix();
    write_metrics(options.write_metrics, run_minibatches(trainer, reader, options.print_interval));
    network = trainer.network().download();
    if (trains_embedding) embedding.table = download(device, trainer.embedding().table());
  }
  if (!all_finite(embedding.table.view())) fail("training diverged: the embedding is not finite");

  // Both are written in full before either takes the place of an older file.
  Output network_file(extended_name(options.write_rnnlm));
  KaldiWriter writer(network_file, options.binary);
  write_nnet3(network, writer);
  network_file.flush();
  if (trains_embedding) {
    write_matrix(extended_name(options.write_embedding), embedding.table.view(), options.binary);
    BUNA_LOG("Wrote embedding matrix to {}", options.write_embedding);
  }
  network_file.close();
  BUNA_LOG("Wrote RNNLM to {}", options.write_rnnlm);
}

double evaluate_archive(Device& device, const ArchiveEvaluationOptions& options,
                        const std::string& examples_rspecifier) {
  Network spec = read_nnet3(options.rnnlm);
  Embedding embedding(device,
                      read_embedding(extended_name(options.embedding), {}, spec, options.rnnlm));
  SequenceExecutor network(device, std::move(spec), Purpose::kScoring);
  CoreComputation computation(network, {});
  ObjectiveTracker tracker(device, options.print_interval);
  DeviceMinibatch on_device(device);
  DeviceArray<StepState> step(device);
  MinibatchReader reader(examples_rspecifier, embedding.vocab_size(), nullptr, options.embedding,
                         EmbeddingGradient::kNone);
  while (const Minibatch* batch = reader.next()) {
    on_device.upload(*batch);
    if (!options.dropout_test_mode) step.upload_one({mix(0, tracker.minibatches())});
    device.begin_step();
    computation.evaluate(on_device, embedding.look_up(on_device.active_words), step.data(),
                         tracker.on_device(), !options.batchnorm_test_mode);
    device.end_step();
    tracker.end_minibatch();
  }
  tracker.finish();
  write_metrics(options.write_metrics, tracker.total());
  return linearized_objective(tracker.total());
}

}  // namespace buna
