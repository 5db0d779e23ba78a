#include "score/scoring_model.h"

#include <cmath>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/packed/packed_file.h"
#include "io/option_checks.h"

namespace buna {
namespace {

PackedModel read_kaldi_model(const KaldiModelFiles& files) {
  const NetworkSpec network = read_nnet3(files.network);
  EmbeddingSpec embedding =
      read_embedding(extended_name(files.word_embedding), {}, network, files.network);
  require_word_id("bos-symbol", files.bos, embedding.vocab_size());
  require_word_id("eos-symbol", files.eos, embedding.vocab_size());
  check_model_file(files.network);
  check_symbols(files.network, files.bos, files.eos);
  return pack_model(network, std::move(embedding), files.bos, files.eos);
}

}  // namespace

PackedModel read_model(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(path, unreadable)) return read_packed_file(path);
  auto [vocabulary, network, embedding, reversed, unigram] = read_model_directory(path);
  PackedModel model = pack_model(network, std::move(embedding), vocabulary.bos(), vocabulary.eos());
  model.vocabulary = std::move(vocabulary);
  model.reversed = reversed;
  std::vector<float> logs;
  logs.reserve(unigram.size());
  for (const double probability : unigram)
    logs.push_back(static_cast<float>(std::log(probability)));
  model.log_unigram = SharedArray<float>(std::move(logs));
  return model;
}

ScoringModel::ScoringModel(const std::string& path, const ScoringOptions& options)
    : gpu_(select_gpu(options.device)), model_(read_model(path)), normalizes_(options.normalize) {
  prepare(gpu_.get());
}

ScoringModel::ScoringModel(const KaldiModelFiles& files, const ScoringOptions& options)
    : gpu_(select_gpu(options.device)),
      model_(read_kaldi_model(files)),
      normalizes_(options.normalize) {
  prepare(gpu_.get());
}

ScoringModel::ScoringModel(PackedModel model, bool normalize, Device* device)
    : model_(std::move(model)), normalizes_(normalize) {
  prepare(device);
}

const Vocabulary& ScoringModel::vocabulary() const {
  BUNA_ASSERT(model_.vocabulary.has_value());
  return *model_.vocabulary;
}

bool ScoringModel::spell(std::string_view word, std::vector<int32_t>* ids) const {
  return vocabulary().spell(word, ids);
}

void ScoringModel::prepare(Device* device) {
  if (normalizes_ || device) model_.verify();  // either reads the whole model
  // Every state is about to meet every word.
  if (normalizes_ && !device) model_.embedding = model_.embedding.expanded();
  arithmetic_ = device ? device_arithmetic(model_, *device) : cpu_arithmetic(model_);
}

}  // namespace buna
