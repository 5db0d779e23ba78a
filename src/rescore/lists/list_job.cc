#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/progress.h"
#include "lat/in_order.h"
#include "lat/recordings.h"
#include "rescore/job.h"
#include "rescore/job_report.h"
#include "rescore/lists/list_chooser.h"
#include "rescore/lists/list_reader.h"
#include "rescore/lists/list_scorer.h"
#include "rescore/lists/list_writer.h"
#include "rescore/lists/posteriors.h"
#include "rescore/tuner.h"

namespace buna {
namespace {

using ListBatch = std::vector<HypothesisList>;

bool serves_requests(const RescoringJob& job) {
  return job.input_format == "jsonl" && job.output_format == "jsonl" && !job.tune &&
         is_live(plain_path(job.input));
}

std::unique_ptr<ListReader> open_lists(const RescoringJob& job) {
  if (job.input_format == "espnet") return open_espnet_lists(job.input);
  return job.input_format == "tsv" ? open_tsv_lists(job.input)
                                   : open_jsonl_lists(job.input, serves_requests(job));
}

class ListJob {
 public:
  explicit ListJob(const RescoringJob& job)
      : job_(job),
        direction_(job.scores),
        reader_(open_lists(job)),
        live_(reader_->is_live() && !job.tune),
        serves_(serves_requests(job)),
        recordings_(job.recordings),
        report_(job),
        out_(plain_path(job.output)),
        models_(job.setup.names, job.setup.scoring),
        first_lists_(calibration_lists(models_)),
        pool_(job.setup.scoring.device.num_threads),
        scorers_(pool_.size()) {
    if (job.shortlist_beam && !models_.has_pretrained())
      fail("--shortlist-beam needs a pretrained model");
  }

  std::string run() {
    bar_.emplace("Rescoring");
    job_.tune ? run_tuned() : run_streaming();
    bar_.reset();
    std::string text = report_.text();
    out_.close();
    report_.close();
    BUNA_LOG("Rescored {} utterances, and changed the choice in {}", read_, changed_);
    if (refused_ > 0) fail("{} requests were bad; their answers say why", refused_);
    return text;
  }

 private:
  void run_streaming() {
    const GivenWeights& given = job_.setup.weights;
    ListChooser chooser(given, models_, live_,
                        [this](const auto& list, const auto& weights) { write(list, weights); });
    const auto choose = [&](HypothesisList list) {
      list.error.empty() ? chooser.add(std::move(list)) : refuse(list);
    };
    const bool shortlists = models_.has_pretrained() && job_.output_format == "text";
    const bool calibrates = !shortlists || !given.is_complete();
    if (shortlists) {
      if (calibrates) score_until(first_lists_, choose);
      chooser.finish();
      shortlist_.emplace(models_, chooser.calibration().weights,
                         job_.shortlist_beam.value_or(RescoringJob::kShortlistBeam));
    }
    score_until(SIZE_MAX, choose);
    check_input();
    chooser.finish();
    if (!given.is_complete()) log_trusts(chooser.calibration(), models_);
    log_weights(chooser.calibration().weights);
    report_.note_weights(chooser.calibration().weights);
    if (shortlists)
      BUNA_LOG("The shortlists left out {} of {} hypotheses", ruled_out_, hypotheses_);
  }

  void run_tuned() {
    ListBatch lists;
    score_until(SIZE_MAX, [&](HypothesisList list) { lists.push_back(std::move(list)); });
    check_input();
    Calibration calibration = calibrate({lists.data(), std::min(lists.size(), first_lists_)},
                                        job_.setup.weights, models_.pretrained());
    const Tuned tuned = tune_weights(lists, calibration.weights, calibration.unit_of_totals(),
                                     Freedom::kList, pool_);
    calibration.weights = tuned.weights;
    calibrate_confidences(confidence_evidence(lists, calibration), calibration.temperature(),
                          &calibration.weights);
    report_.note_tuning(calibration.weights.flags(), tuned.cross_validated);
    report_.note_weights(calibration.weights);
    for (const HypothesisList& list : lists) write(list, calibration);
  }

  std::vector<bool> right_words(const HypothesisList& list, const Ranking& ranking) const {
    return shared_words(list.hypotheses[ranking.order[0]].text,
                        *report_.references()->find(list.key), job_.comparison);
  }

  std::vector<ConfidenceEvidence> confidence_evidence(const ListBatch& lists,
                                                      const Calibration& calibration) {
    std::vector<ConfidenceEvidence> evidence(lists.size());
    pool_.for_each(static_cast<int64_t>(lists.size()), [&](int64_t i, int /*thread*/) {
      const HypothesisList& list = lists[i];
      if (!list.reference_length || list.hypotheses.empty()) return;
      const Ranking ranking(list, calibration.weights.factors());
      evidence[i].add(right_words(list, ranking), calibration.temperature(),
                      [&](double heat) { return word_posteriors(list, ranking, heat); });
    });
    return evidence;
  }

  // Stops when so many lists have been read in all.
  template <typename Receive>
  void score_until(size_t limit, const Receive& receive) {
    process_in_order(
        pool_, [&] { return read_batch(limit); },
        [this](ListBatch lists, int thread) {
          if (!scorers_[thread]) scorers_[thread].emplace(models_);
          scorers_[thread]->score(lists, shortlist_ ? &*shortlist_ : nullptr);
          for (HypothesisList& list : lists) {
            if (report_.references()) list.compare_with(*report_.references(), job_.comparison);
          }
          return lists;
        },
        [&](ListBatch& lists) {
          scored_ += lists.size();
          bar_->update(lists.back().share_read, fmt::format("{} utterances", scored_));
          for (HypothesisList& list : lists) receive(std::move(list));
          if (live_) out_.flush();
        });
  }

  void check_input() {
    if (read_ == 0 && refused_ > 0) return;
    if (read_ == 0) fail("{} has no utterances", job_.input);
    direction_.refuse_costs(job_.input, /*more_to_come=*/false);
    if (has_choice_) return;
    BUNA_WARN(
        "No utterance of {} has two hypotheses to choose from. Those of one utterance must have "
        "the same id, with no rank in it",
        job_.input);
  }

  // A live writer may be waiting for its answers, so a batch is what has come.
  std::optional<ListBatch> read_batch(size_t limit) {
    ListBatch lists;
    for (size_t bytes = 0; bytes < ListScorer::batch_bytes(models_) && read_ < limit && !ended_;) {
      if (live_ && !lists.empty() && !reader_->ready()) break;
      std::optional<HypothesisList> list = reader_->next();
      ended_ = !list;
      if (!list) break;
      list->share_read = reader_->share_read();
      if (list->error.empty()) serves_ ? prepare_request(&*list) : prepare(&*list);
      bytes += bytes_of(lists.emplace_back(std::move(*list)));
    }
    return lists.empty() ? std::nullopt : std::optional(std::move(lists));
  }

  void prepare(HypothesisList* list) {
    if (direction_.are_costs() && !reader_->has_scores()) {
      fail("--scores=costs, but {} has no scores", job_.input);
    }
    if (reader_->names_costs()) direction_.assume_costs();
    const bool looks_like_costs = direction_.orient(list);
    has_choice_ |= list->hypotheses.size() > 1;
    ++read_;
    if (live_ ? looks_like_costs : read_ == first_lists_) {
      direction_.refuse_costs(job_.input, /*more_to_come=*/true);
    }
    if (recordings_.empty()) return;
    if (!recordings_.are_together(last_key_, list->key)) context_.clear();
    last_key_ = list->key;
    list->context = context_;
    if (!list->hypotheses.empty()) extend_context(list->first_choice().text, &context_);
  }

  void prepare_request(HypothesisList* list) {
    try {
      prepare(list);
    } catch (const Error& error) {
      list->hypotheses.clear();
      list->error = error.what();
    }
  }

  void refuse(const HypothesisList& list) {
    BUNA_WARN("Refusing a request: {}", list.error);
    out_.write(error_line(list));
    ++refused_;
  }

  void write(const HypothesisList& list, const Calibration& calibration) {
    const Ranking ranking(list, calibration.weights.factors());
    out_.write(job_.output_format == "text"
                   ? text_line(list, ranking)
                   : json_line(list, calibration, models_, direction_.are_costs()));
    const bool empty = list.hypotheses.empty();
    if (!empty && list.hypotheses[ranking.order[0]].text != list.first_choice().text) {
      ++changed_;
      report_.add_change(
          {list.key, list.first_choice().text, list.hypotheses[ranking.order[0]].text});
    }
    hypotheses_ += list.hypotheses.size();
    for (const Hypothesis& one : list.hypotheses) ruled_out_ += one.ruled_out;
    if (!list.reference_length) return report_.add({1});
    const ErrorCounts after = ranking.errors(list);
    ErrorTally tally{1, 1, empty ? after : list.first_choice().errors, after,
                     empty ? after : list.closest_to_reference().errors};
    if (!empty && job_.output_format == "jsonl") {
      tally.confidences.add(word_posteriors(list, ranking, calibration.temperature()),
                            right_words(list, ranking), calibration.weights);
    }
    report_.add(tally);
  }

  const RescoringJob& job_;
  ScoreDirection direction_;
  const std::unique_ptr<ListReader> reader_;
  const bool live_, serves_;
  const RecordingList recordings_;
  JobReport report_;
  Output out_;
  const ModelSet models_;
  const size_t first_lists_;  // for the default weights
  std::optional<Shortlist> shortlist_;
  ThreadPool pool_;
  std::vector<std::optional<ListScorer>> scorers_;  // for each thread, once it has work

  std::string last_key_;
  std::vector<std::string> context_;
  std::optional<Progress> bar_;
  size_t read_ = 0, scored_ = 0, changed_ = 0, hypotheses_ = 0, ruled_out_ = 0, refused_ = 0;
  bool has_choice_ = false, ended_ = false;
};

}  // namespace

std::string rescore_lists(const RescoringJob& job) { return ListJob(job).run(); }

}  // namespace buna
