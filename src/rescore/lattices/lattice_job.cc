#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "io/kaldi/table_specifier.h"
#include "lat/formats/utterance_writer.h"
#include "lat/in_order.h"
#include "lat/word_posteriors.h"
#include "rescore/job.h"
#include "rescore/job_report.h"
#include "rescore/lattices/ctm.h"
#include "rescore/lattices/path_lists.h"
#include "rescore/lattices/weighted_recordings.h"
#include "rescore/lists/list_writer.h"
#include "rescore/tuner.h"

namespace buna {
namespace {

// What pruning keeps depends on the weights, so they are tuned again on what the first ones keep.
constexpr int kTuningRounds = 2;

// A recording whose lattices are rescored, and what else came of it.
struct RecordingResult {
  WeightedRecording recording;
  std::string lines{};  // of jsonl or ctm
  int64_t rescored = 0, failed = 0, unaligned = 0;
  ErrorTally errors{};
  MismatchEvidence evidence{};
  std::vector<Change> changes{};
};

class LatticeJob {
 public:
  explicit LatticeJob(const RescoringJob& job)
      : job_(job),
        reads_ids_(job.input_format != "slf" && is_table_specifier(job.input)),
        first_pass_scale_(
            job.first_pass_scale.value_or(lattice_weights(job.setup.weights).acoustic_scale)),
        report_(job),
        models_(job.setup, job.lattices, reads_ids_),
        labels_(models_.labels()),
        pool_(job.setup.scoring.device.num_threads),
        searches_(pool_.size()),
        list_scorers_(pool_.size()),
        reader_(job, models_) {
    if (job.output_format == "jsonl" || job.output_format == "ctm") {
      lines_.emplace(plain_path(job.output));
    } else {
      writer_.emplace(job.output_format, job.output, job.nbest_size, labels_, models_.num_listed());
    }
  }

  std::string run() {
    std::vector<WeightedRecording> held;
    while (auto next = job_.tune ? reader_.next() : std::nullopt) held.push_back(std::move(*next));
    if (!held.empty()) tune(held);
    size_t taken = 0;
    int64_t utterances = 0, rescored = 0, failed = 0, unaligned = 0;
    MismatchEvidence evidence;
    std::optional<Progress> bar(std::in_place, "Rescoring");
    process_in_order(
        pool_, [&] { return taken < held.size() ? std::move(held[taken++]) : reader_.next(); },
        [&](WeightedRecording recording, int thread) {
          return rescore(std::move(recording), thread);
        },
        [&](const RecordingResult& done) {
          write(done);
          report_.add(done.errors);
          utterances += done.errors.utterances;
          rescored += done.rescored;
          failed += done.failed;
          unaligned += done.unaligned;
          evidence += done.evidence;
          for (const Change& change : done.changes) report_.add_change(change);
          report_.note_weights(done.recording.weights);
          bar->update(done.recording.utterances.back().share_read,
                      fmt::format("{} utterances", utterances));
        });
    bar.reset();
    if (rescored == 0) fail("none of the {} utterances could be rescored", utterances);
    evidence.warn();
    if (unaligned > 0) {
      BUNA_WARN(
          "In {} utterances a word lasts no time, so the lattices' words are not aligned and their "
          "times are rough. Kaldi's lattice-align-words aligns them",
          unaligned);
    }
    if (reads_ids_) {
      evidence.refuse_wrong_word_list(models_.num_listed(), !job_.lattices.words.empty());
    }
    std::string text = report_.text();
    lines_ ? lines_->close() : writer_->close();
    report_.close();
    BUNA_LOG("Rescored {} of {} utterances", rescored, utterances);
    if (failed > 0) fail("{} utterances could not be rescored; the warnings name them", failed);
    return text;
  }

 private:
  bool lacks_lm_costs(const Utterance& utterance) const {
    return !utterance.has_lm_costs && !models_.old_lm();
  }

  // Calls use(index, its result, the context before it) for each utterance in turn.
  template <typename Use>
  void search(const WeightedRecording& recording, int thread, const Use& use) {
    const auto& [utterances, weights, stand_alone] = recording;
    for (const Utterance& utterance : utterances) {
      if (!lacks_lm_costs(utterance) || weights.all_models() >= 0.999) continue;
      fail("utterance {} has no language model scores; give --old-lm, or --weight=1",
           utterance.key);
    }
    if (!searches_[thread]) {
      searches_[thread].emplace(models_, job_.lattices,
                                /*priors=*/job_.tune || weights.prior_share != 0);
    }
    std::vector<std::string> context;
    for (size_t i = 0; i < utterances.size();) {
      const Span<const Utterance> some(&utterances[i], stand_alone ? utterances.size() : 1);
      for (Rescored& result : searches_[thread]->rescore(some, weights, i > 0)) {
        if (stand_alone) context.clear();
        use(i++, result, &context);
      }
    }
  }

  // `context` is carried through a recording.
  HypothesisList scored_list(Span<const Path> paths, const Utterance& utterance,
                             const Weights& weights, std::vector<std::string>* context,
                             int thread) {
    HypothesisList list = list_of(paths, utterance, labels_);
    list.context = *context;
    if (!list_scorers_[thread])
      list_scorers_[thread].emplace(models_.models(), WordSource::kLattice);
    list_scorers_[thread]->score({&list, 1});
    list.mix_scores(weights.arpa_weight);
    for (Hypothesis& one : list.hypotheses) one.scores[kMissingWords] = 0;  // in its graph cost
    const Ranking ranking(list, weights.factors());
    if (!paths.empty()) extend_context(list.hypotheses[ranking.order[0]].text, context);
    return list;
  }

  // `utterance` still has the input's lattice.
  void compare(const Utterance& utterance, const Rescored& result, float acoustic_scale,
               RecordingResult* done) const {
    const Transcripts* references = report_.references();
    const std::string* reference = references ? references->find(utterance.key) : nullptr;
    ++done->errors.utterances;
    if (!reference && job_.report.empty()) return;
    const auto scale = static_cast<float>(first_pass_scale_);
    const Change choice{
        utterance.key,
        text_of(utterance.first_choice.value_or(words_of(best_path(result.before, {scale}))),
                utterance, labels_),
        text_of(words_of(best_path(result.after, {acoustic_scale})), utterance, labels_)};
    if (choice.before != choice.after) done->changes.push_back(choice);
    if (!reference) return;
    WordTable units;
    const std::vector<int32_t> said = job_.comparison.units_of(*reference, &units);
    const auto errors_of = [&](const std::string& text) {
      return count_errors(said, job_.comparison.units_of(text, &units));
    };
    done->errors += {0, 1, errors_of(choice.before), errors_of(choice.after),
                     count_oracle_errors(*reference, utterance, labels_, job_.comparison, scale)};
  }

  // Empty if the utterance has no reference.
  std::vector<bool> right_words(const Utterance& utterance, const Path& path) const {
    const Transcripts* references = report_.references();
    const std::string* reference = references ? references->find(utterance.key) : nullptr;
    if (!reference) return {};
    const std::vector<int32_t> words = words_of(path);
    std::vector<bool> right =
        shared_words(text_of(words, utterance, labels_), *reference, job_.comparison);
    right.resize(words.size());  // a label may hold a no-break space
    return right;
  }

  // Returns the posteriors of the path's words, and notes how well they do.
  std::vector<double> judge_words(const Utterance& utterance, const Lattice& lattice,
                                  const Path& path, RecordingResult* done) const {
    const Weights& weights = done->recording.weights;
    std::vector<double> posteriors =
        word_posteriors(lattice, search_weights(weights).scales(),
                        Calibration{weights}.temperature(), words_of(path));
    done->errors.confidences.add(posteriors, right_words(utterance, path), weights);
    return posteriors;
  }

  RecordingResult rescore(WeightedRecording recording, int thread) {
    RecordingResult done{std::move(recording)};
    const Weights& weights = done.recording.weights;
    search(done.recording, thread, [&](size_t i, Rescored& result, auto* context) {
      Utterance& utterance = done.recording.utterances[i];
      const bool rescored = result.outcome == Rescored::Outcome::kRescored;
      const CostScales scales = search_weights(weights).scales();
      if (job_.output_format == "jsonl") {
        const std::vector<Path> paths = best_paths(result.after, scales, job_.nbest_size);
        const HypothesisList list = scored_list(paths, utterance, weights, context, thread);
        const Path best = paths.empty() ? Path() : paths[Ranking(list, weights.factors()).order[0]];
        const std::vector<double> posteriors = judge_words(utterance, result.after, best, &done);
        done.lines += json_line(list, {weights}, models_.models(), /*costs=*/false, &posteriors);
      } else if (job_.output_format == "ctm") {
        const Path best = best_path(result.after, scales);
        std::vector<double> confidences = judge_words(utterance, result.after, best, &done);
        for (double& one : confidences) one = word_confidence(one, weights);
        done.lines += ctm_lines(utterance, labels_, best, confidences, job_.frame_shift);
        done.unaligned += has_timeless_word(best) ? 1 : 0;
      }
      fold_costs(rescored ? scales : CostScales(), &result.after);
      compare(utterance, result, scales.acoustic, &done);
      done.rescored += rescored;
      // An n-best list has no way to hold an utterance without a path.
      done.failed += result.outcome == Rescored::Outcome::kKept ||
                     (!rescored && job_.output_format == "nbest");
      done.evidence += result.evidence;
      utterance.lattice = std::move(result.after);
    });
    return done;
  }

  void write(const RecordingResult& done) {
    if (lines_) {
      lines_->write(done.lines);
      lines_->flush();
      return;
    }
    for (const Utterance& utterance : done.recording.utterances) {
      writer_->write(utterance, static_cast<float>(done.recording.weights.acoustic_scale));
    }
  }

  // Calls work(index, thread) for each, as one of tuning's passes over them.
  template <typename Work>
  void tuning_pass(const std::vector<WeightedRecording>& recordings, const Work& work) {
    Progress bar("Tuning");
    const std::string pass = fmt::format("pass {} of {}", ++passes_, kTuningRounds + 1);
    pool_.for_each(static_cast<int64_t>(recordings.size()), [&](int64_t r, int thread) {
      if (thread == 0)
        bar.update(static_cast<double>(r) / static_cast<double>(recordings.size()), pass);
      work(r, thread);
    });
  }

  std::vector<HypothesisList> list_contenders(const std::vector<WeightedRecording>& recordings) {
    std::vector<size_t> first{0};
    for (const auto& one : recordings) first.push_back(first.back() + one.utterances.size());
    std::vector<HypothesisList> lists(first.back());
    tuning_pass(recordings, [&](int64_t r, int thread) {
      const Weights& weights = recordings[r].weights;
      search(recordings[r], thread, [&](size_t i, const Rescored& result, auto* context) {
        HypothesisList& list = lists[first[r] + i];
        list = scored_list(contenders(result.after, search_weights(weights)),
                           recordings[r].utterances[i], weights, context, thread);
        list.compare_with(*report_.references(), job_.comparison);
      });
    });
    return lists;
  }

  std::vector<ConfidenceEvidence> confidence_evidence(
      const std::vector<WeightedRecording>& recordings, double temperature) {
    std::vector<ConfidenceEvidence> evidence(recordings.size());
    tuning_pass(recordings, [&](int64_t r, int thread) {
      const CostScales scales = search_weights(recordings[r].weights).scales();
      search(recordings[r], thread, [&](size_t i, const Rescored& result, auto* /*context*/) {
        const Lattice& lattice = result.after;
        const Path best = best_path(lattice, scales);
        const std::vector<bool> right = right_words(recordings[r].utterances[i], best);
        if (right.empty()) return;
        evidence[r].add(right, temperature, [&](double heat) {
          return word_posteriors(lattice, scales, heat, words_of(best));
        });
      });
    });
    return evidence;
  }

  void tune(std::vector<WeightedRecording>& recordings) {
    const Weights start = recordings[0].weights;
    Freedom freedom = Freedom::kLattice;
    for (const WeightedRecording& recording : recordings) {
      for (const Utterance& utterance : recording.utterances) {
        if (lacks_lm_costs(utterance)) freedom = Freedom::kModelsAlone;
      }
    }
    Tuned tuned;
    for (int round = 0; round < kTuningRounds; ++round) {
      tuned = tune_weights(list_contenders(recordings), start, 1, freedom, pool_);
      for (WeightedRecording& recording : recordings) recording.weights = tuned.weights;
    }
    const double temperature = Calibration{tuned.weights}.temperature();
    calibrate_confidences(confidence_evidence(recordings, temperature), temperature,
                          &tuned.weights);
    for (WeightedRecording& recording : recordings) recording.weights = tuned.weights;
    std::vector<std::string> flags = tuned.weights.flags();
    if (job_.input_format != "nbest") {
      flags.push_back(fmt::format("--first-pass-scale={}", first_pass_scale_));
    }
    report_.note_tuning(std::move(flags), tuned.cross_validated);
  }

  const RescoringJob& job_;
  const bool reads_ids_;
  const double first_pass_scale_;
  JobReport report_;
  const LatticeModels models_;
  const WordTable& labels_;
  ThreadPool pool_;
  // For each thread, once it has such work.
  std::vector<std::optional<LatticeSearch>> searches_;
  std::vector<std::optional<ListScorer>> list_scorers_;
  WeightedRecordings reader_;
  std::optional<UtteranceWriter> writer_;
  std::optional<Output> lines_;
  int passes_ = 0;
};

}  // namespace

std::string rescore_lattices(const RescoringJob& job) { return LatticeJob(job).run(); }

}  // namespace buna
