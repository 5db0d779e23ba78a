// What training reads: networks, examples, and the configs of networks and learners.
#include <cctype>

#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/packed/network_file.h"
#include "fuzz/harness.h"
#include "io/kaldi/table_reader.h"
#include "io/options.h"
#include "learn/options/learner_flags.h"
#include "rnnlm/training/trainer.h"
#include "score/scorer.h"

namespace buna::fuzz {
namespace {

const Model& tiny_model() {
  static const Model model = read_model_directory(tiny_model_directory());
  return model;
}

const Example kExample{13, 2, 2, 1, 0, {1, 1, 5, 7}, {5, 7, 2, 2}, {1, 1, 1, 1}, {}, {}};

void train(const Network& network, const EmbeddingSpec& embedding, const Example& example,
           const TrainerOptions& options) {
  Minibatch batch;
  MinibatchBuilder(embedding.vocab_size(), embedding.features_or_null(),
                   options.embedding ? EmbeddingGradient::kActiveRows : EmbeddingGradient::kNone)
      .build(example, &batch);
  Trainer(device(), network, embedding, options).train(batch, 1, {}, nullptr);
}

// Stores it, reads it again, trains it and scores with it.
void use(const Network& network) {
  must_succeed([&] {
    const std::string copy = scratch_path("copy");
    write_network_file(network, copy);
    BUNA_ASSERT(read_network_file(copy).parameter_count() == network.parameter_count());
    if (!has_nnet3_form(network)) return;
    write_nnet3(network, plain_path(copy), true);
    BUNA_ASSERT(read_nnet3(plain_path(copy)).parameter_count() == network.parameter_count());
  });
  if (network.input_dim != network.output_dim()) return;
  EmbeddingSpec embedding;
  if_small([&] {
    embedding.table = Matrix(kExample.vocab_size, network.input_dim, 0.5F);
    train(network, embedding, kExample, {});
  });
  const ScoringModel model(Model{network, WordVectors::of(embedding), 1, 2}, false);
  Scorer scorer(model);
  const int32_t word = 2, history = scorer.successor(Scorer::start(), 5);
  float score = 0;
  scorer.score({&history, 1}, {&word, 1}, {&score, 1});
}

void network(std::string_view bytes) { use(read_nnet3(file_of(bytes))); }

void description(std::string_view bytes) { read_kaldi_file(file_of(bytes), describe_nnet3); }

void example_archive(std::string_view bytes) {
  TrainerOptions options;
  options.embedding.emplace().natural_gradient = false;
  Network network = tiny_model().network;
  for (Tensor* component : network.parameters()) component->natural_gradient.reset();
  TableReader<Example> table("ark:" + scratch_file(bytes), read_example);
  while (const auto* entry = table.next()) {
    if (entry->value.vocab_size != kExample.vocab_size) continue;
    train(network, tiny_model().embedding.editable(), entry->value, options);
  }
}

void network_config(std::string_view bytes) {
  const std::string text = read_text(file_of(bytes), Encoding::kAnyBytes);
  Network network;
  if_small([&] { network = parse_network_config(text, "config", 0); });
  use(network);
}

void learner_flags(std::string_view bytes) {
  std::string lower_case(bytes);
  for (char& c : lower_case) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower_case.find("config") != std::string::npos) fail("a group's --config would be opened");

  Options options({"program", "--config=" + scratch_file(bytes)});
  LearnerFlags flags;
  flags.add_to(options);
  try {
    options.parse("", 0);
    flags.check();
  } catch (const Exit&) {
    return;
  }
  TrainerOptions trainer;
  static_cast<OptimizerOptions&>(trainer.core.optimizer) = flags.resolve();
  trainer.backstitch_interval = flags.backstitch_interval;
  train(tiny_model().network, tiny_model().embedding.editable(), kExample, trainer);
}

void schedule(std::string_view bytes) {
  const Schedule values = Schedule::parse(bytes);
  BUNA_ASSERT(values.at({3, 8, 16, 0.5}) <= values.largest());
}

}  // namespace

Target networks() { return {{'n', network}, {'d', description}}; }

Target examples() { return {{'e', example_archive}}; }

Target configs() {
  return {{'n', network_config}, {'c', classifier_config}, {'l', learner_flags}, {'s', schedule}};
}

}  // namespace buna::fuzz
