#include "lat/rescoring_job.h"


#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "lat/error_rate.h"
#include "lat/formats/utterance_writer.h"
#include "lat/in_order.h"
#include "lat/paths.h"
#include "lat/recordings.h"
#include "lat/tuning.h"
#include "rnnlm/model_directory.h"

namespace buna {
namespace {

// What pruning keeps depends on the weights, so they are tuned again on what the first ones keep.
constexpr int kTuningRounds = 2;

std::unique_ptr<ScoringModel> open_model(const std::string& path, bool backward,
                                         const ScoringOptions& options) {
  if (path.empty() && backward) return nullptr;
  auto model = std::make_unique<ScoringModel>(path, options);
  if (model->reversed() && !backward) {
    fail("{} was trained with --reverse; give it as --backward-model", path);
  }
  if (backward && !model->reversed()) {
    // Kaldi's directories, and files packed from them, do not record a direction.
    if (std::filesystem::exists(std::filesystem::path(path) / model_file::kDescription)) {
      fail("{} reads forward, so it cannot be the --backward-model; see rnnlm-fit --reverse", path);
    }
    BUNA_WARN("{} does not say that it reads backward; taking it to", path);
  }
  return model;
}

// The models of a job, and the labels by which they agree on words.
class LoadedModels {
 public:
  explicit LoadedModels(const RescoringJob& job)
      : forward_(open_model(job.model, false, job.scoring)),
        backward_(open_model(job.backward_model, true, job.scoring)) {
    const Vocabulary listed = job.words.empty() ? forward_->vocabulary()
                                                : Vocabulary::from_word_list(plain_path(job.words));
    for (int32_t id = 0; id < listed.size(); ++id) labels_.add(listed.word(id));
    num_listed_ = labels_.size();
    if (!job.old_lm.empty()) old_lm_ = read_old_lm(job.old_lm, &labels_);
    // Input that spells its words may use any of a model's.
    for (const ScoringModel* model : {forward_.get(), backward_.get()}) {
      for (int32_t id = 1; model && id < model->vocab_size(); ++id) {
        labels_.add(model->vocabulary().word(id));
      }
    }
    models_ = {old_lm_.get(), forward_.get(), backward_.get(), {}, {}, &labels_};
    models_.forward_words = map_words(*forward_, job.model, job.unknown_penalty);
    if (backward_) {
      models_.backward_words = map_words(*backward_, job.backward_model, job.unknown_penalty);
    }
  }

  const RescoringModels& models() const { return models_; }
  const WordTable& labels() const { return labels_; }
  // How many of the labels have numbers that others know.
  int32_t num_listed() const { return num_listed_; }

 private:
  WordMap map_words(const ScoringModel& model, const std::string& name, float unknown_cost) const {
    const Vocabulary& vocabulary = model.vocabulary();
    WordMap map{{}, vocabulary.unk(), unknown_cost};
    for (int32_t label = 0; label < labels_.size(); ++label) {
      map.words.push_back(vocabulary.id_or_unknown(labels_[label]));
    }
    // A recogniser may well know far more words than the model, but it knows the model's too.
    const auto known = std::count_if(map.words.begin(), map.words.begin() + num_listed_,
                                     [&](int32_t word) { return word != map.unknown; });
    if (2 * known < std::min(num_listed_, vocabulary.size())) {
      BUNA_WARN("{} knows only {} of the {} words of --words; are they in the same case?", name,
                known, num_listed_);
    }
    return map;
  }

  std::unique_ptr<ScoringModel> forward_, backward_;
  std::unique_ptr<OldLm> old_lm_;
  WordTable labels_;
  int32_t num_listed_ = 0;
  RescoringModels models_;
};

struct Tally {
  int64_t utterances = 0, rescored = 0, with_reference = 0;
  ErrorCounts before, after, oracle;

  void add(const Tally& other) {
    utterances += other.utterances;
    rescored += other.rescored;
    with_reference += other.with_reference;
    before += other.before;
    after += other.after;
    oracle += other.oracle;
  }
};

class JobRunner {
 public:
  explicit JobRunner(const RescoringJob& job)
      : job_(job),
        loaded_(job),
        labels_(loaded_.labels()),
        weights_(job.weights),
        pool_(job.scoring.device.num_threads),
        rescorers_(make_rescorers(loaded_.models(), job.order, pool_.size())),
        reader_(open_utterances(job.input_format, job.input, labels_, loaded_.num_listed()),
                job.recordings),
        writer_(job.output_format, job.output, job.nbest_size, labels_, loaded_.num_listed()) {
    if (!job.reference.empty()) references_.emplace(plain_path(job.reference));
  }

  std::string run() {
    std::vector<Recording> held;
    if (job_.tune) {
      while (std::optional<Recording> next = reader_.next()) held.push_back(std::move(*next));
      for (int round = 0; round < kTuningRounds; ++round) tune(held);
    }
    size_t taken = 0;
    Tally total;
    process_in_order(
        pool_, [&] { return taken < held.size() ? std::move(held[taken++]) : reader_.next(); },
        [&](Recording recording, int thread) {
          const Tally tally = rescore(&recording, thread);
          return std::pair(std::move(recording), tally);
        },
        [&](const std::pair<Recording, Tally>& done) {
          for (const Utterance& one : done.first) writer_.write(one, weights_.acoustic_scale);
          total.add(done.second);
        });
    if (total.rescored == 0) fail("none of the {} utterances could be rescored", total.utterances);
    std::string text = report(total);
    writer_.close();
    BUNA_LOG("Rescored {} of {} utterances", total.rescored, total.utterances);
    return text;
  }

 private:
  Rescored search(const Recording& recording, size_t index, int thread) {
    const Utterance& utterance = recording[index];
    if (!utterance.has_lm_costs && !loaded_.models().old_lm && weights_.rnnlm != 1 && !job_.tune) {
      fail("utterance {} has no language model scores; give --old-lm, or --weight=1", utterance.key);
    }
    return rescorers_[thread].rescore(utterance, weights_, job_.limits, index > 0);
  }

  std::optional<std::vector<int32_t>> reference_of(const Utterance& utterance) const {
    return references_ ? references_->find(utterance, labels_) : std::nullopt;
  }

  // Replaces each lattice with the rescored one.
  Tally rescore(Recording* recording, int thread) {
    Tally tally;
    for (size_t i = 0; i < recording->size(); ++i) {
      Utterance& utterance = (*recording)[i];
      Rescored result = search(*recording, i, thread);
      const bool rescored = result.outcome == Rescored::Outcome::kRescored;
      fold_costs(rescored ? weights_.scales() : CostScales(), &result.after);
      utterance.lattice = std::move(result.after);
      tally.add({1, rescored, 0, {}, {}, {}});
      if (const auto reference = reference_of(utterance)) {
        const auto errors = [&](const Lattice& lattice, const CostScales& scales) {
          const std::vector<int32_t> words = best_words(lattice, scales);
          return count_errors(*reference, words);
        };
        tally.add({0, 0, 1, errors(result.before, weights_.scales_without_rnnlm()),
                   errors(utterance.lattice, {weights_.acoustic_scale}),
                   count_oracle_errors(*reference, result.before)});
      }
    }
    return tally;
  }

  void tune(const std::vector<Recording>& recordings) {
    std::vector<size_t> first{0};
    for (const Recording& recording : recordings) first.push_back(first.back() + recording.size());
    std::vector<std::vector<Hypothesis>> hypotheses(first.back());
    pool_.for_each(recordings.size(), [&](int64_t r, int thread) {
      for (size_t i = 0; i < recordings[r].size(); ++i) {
        const Rescored result = search(recordings[r], i, thread);
        if (const auto reference = reference_of(recordings[r][i])) {
          hypotheses[first[r] + i] = list_hypotheses(result.after, *reference, weights_);
        }
      }
    });
    weights_ = tune_weights(hypotheses, weights_, pool_);
  }

  std::string report(const Tally& total) const {
    if (!references_) return "";
    if (total.with_reference == 0) {
      fail("{} lists none of the utterances; its lines must be `key words...`", job_.reference);
    }
    const int64_t unlisted = total.utterances - total.with_reference;
    const int64_t absent = static_cast<int64_t>(references_->size()) - total.with_reference;
    if (unlisted > 0 || absent > 0) {
      BUNA_WARN("The error rates leave out {} utterances that {} lacks, and {} that only it has",
                unlisted, job_.reference, absent);
    }
    std::string text = fmt::format("before {}\nafter  {}\noracle {}\n", total.before.summary(),
                                   total.after.summary(), total.oracle.summary());
    if (job_.tune) {
      text += fmt::format("--weight={} --acoustic-scale={} --word-penalty={}\n", weights_.rnnlm,
                          weights_.acoustic_scale, weights_.word_penalty);
    }
    return text;
  }

  const RescoringJob& job_;
  const LoadedModels loaded_;
  const WordTable& labels_;
  RescoringWeights weights_;
  ThreadPool pool_;
  std::vector<Rescorer> rescorers_;
  RecordingReader reader_;
  UtteranceWriter writer_;
  std::optional<References> references_;
};

}  // namespace

std::string run_rescoring_job(const RescoringJob& job) { return JobRunner(job).run(); }

}  // namespace buna
