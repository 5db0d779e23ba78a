#include "lat/rescoring_job.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "lat/error_rate.h"
#include "lat/formats/utterance_writer.h"
#include "lat/fst_operations.h"
#include "lat/in_order.h"
#include "lat/loaded_models.h"
#include "lat/paths.h"
#include "lat/recordings.h"
#include "lat/tuning.h"

namespace buna {
namespace {

// What pruning keeps depends on the weights, so they are tuned again on what the first ones keep.
constexpr int kTuningRounds = 2;

// What is known of an utterance besides its lattice, or of many.
struct Tally {
  int64_t utterances = 0, rescored = 0, failed = 0, with_reference = 0;
  ErrorCounts before, after, oracle;
  MismatchEvidence evidence;

  void add(const Tally& other) {
    utterances += other.utterances;
    rescored += other.rescored;
    failed += other.failed;
    with_reference += other.with_reference;
    before += other.before;
    after += other.after;
    oracle += other.oracle;
    evidence += other.evidence;
  }
};

class JobRunner {
 public:
  explicit JobRunner(const RescoringJob& job)
      : job_(job),
        loaded_(job.setup, /*needs_word_list=*/job.input_format == "lattice"),
        labels_(loaded_.labels()),
        weights_(job.setup.weights),
        pool_(job.setup.scoring.device.num_threads),
        rescorers_(make_rescorers(loaded_.models(), job.setup.order, pool_.size())),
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
    total.evidence.warn();
    if (reads_ids()) {
      total.evidence.refuse_wrong_word_list(loaded_.num_listed(), !job_.setup.words.empty());
    }
    std::string text = report(total);
    writer_.close();
    BUNA_LOG("Rescored {} of {} utterances", total.rescored, total.utterances);
    if (total.failed > 0) {
      fail("{} utterances could not be rescored; the warnings name them", total.failed);
    }
    return text;
  }

 private:
  bool reads_ids() const { return job_.input_format != "slf" && is_table_specifier(job_.input); }

  bool has_only_rnnlm(const Utterance& utterance) const {
    return !utterance.has_lm_costs && !loaded_.models().old_lm;
  }

  Rescored search(const Recording& recording, size_t index, int thread) {
    const Utterance& utterance = recording[index];
    if (has_only_rnnlm(utterance) && weights_.rnnlm != 1) {
      fail("utterance {} has no language model scores; give --old-lm, or --weight=1",
           utterance.key);
    }
    return rescorers_[thread].rescore(utterance, weights_, job_.setup.limits, index > 0);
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
      Lattice input = std::exchange(utterance.lattice, std::move(result.after));
      // An n-best list has no way to hold an utterance without a path.
      tally.failed +=
          result.outcome == Rescored::Outcome::kSkipped && job_.output_format == "nbest";
      ++tally.utterances;
      tally.rescored += rescored;
      tally.failed += result.outcome == Rescored::Outcome::kKept;
      tally.evidence += result.evidence;
      const auto reference = reference_of(utterance);
      if (!reference) continue;
      ++tally.with_reference;
      tally.before +=
          count_errors(*reference, best_path(result.before, weights_.scales_without_rnnlm()));
      tally.after +=
          count_errors(*reference, best_path(utterance.lattice, {weights_.acoustic_scale}));
      if (!unroll_and_sort(&input)) input = {};
      tally.oracle += count_oracle_errors(*reference, input);
    }
    return tally;
  }

  void tune(const std::vector<Recording>& recordings) {
    std::vector<size_t> first{0};
    bool keep_rnnlm_weight = false;
    for (const Recording& recording : recordings) {
      first.push_back(first.back() + recording.size());
      for (const Utterance& utterance : recording) keep_rnnlm_weight |= has_only_rnnlm(utterance);
    }
    std::vector<std::vector<Hypothesis>> hypotheses(first.back());
    pool_.for_each(recordings.size(), [&](int64_t r, int thread) {
      for (size_t i = 0; i < recordings[r].size(); ++i) {
        const Rescored result = search(recordings[r], i, thread);
        if (const auto reference = reference_of(recordings[r][i])) {
          hypotheses[first[r] + i] = list_hypotheses(result.after, *reference, weights_);
        }
      }
    });
    weights_ = tune_weights(hypotheses, weights_, keep_rnnlm_weight, pool_);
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
