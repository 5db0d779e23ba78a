#include "rescore/lattices/weighted_recordings.h"

#include <algorithm>
#include <utility>

#include "io/kaldi/table_specifier.h"
#include "lat/fst_operations.h"
#include "rescore/lattices/path_lists.h"

namespace buna {
namespace {

bool has_graph_costs(const Recording& recording) {
  return std::any_of(recording.begin(), recording.end(), [](const Utterance& utterance) {
    const std::vector<Arc>& arcs = utterance.lattice.arcs;
    return std::any_of(arcs.begin(), arcs.end(), [](const Arc& arc) { return arc.graph != 0; });
  });
}

bool reads_pipe(const std::string& input) {
  return is_live(is_table_specifier(input) ? extended_name(input.substr(input.find(':') + 1))
                                           : plain_path(input));
}

// The same choices, with the models' weights as shares of 1.
Calibration in_lattice_form(Calibration calibration, const GivenWeights& given) {
  Weights& weights = calibration.weights;
  const double whole = std::max(calibration.unit, weights.all_models());
  weights.acoustic_scale /= whole;
  weights.weight /= whole;
  weights.boost_weight /= whole;
  for (double& added : weights.added) added /= whole;
  weights = given.over(weights);
  return calibration;
}

}  // namespace

WeightedRecordings::WeightedRecordings(const RescoringJob& job, const LatticeModels& models)
    : models_(models),
      given_(job.setup.weights),
      reader_(open_utterances(job.input_format, job.input, models.labels(), models.num_listed()),
              job.recordings),
      live_(job.input_format == "nbest" && !job.tune && reads_pipe(job.input)),
      groups_(job.recordings.empty() && (job.tune || !reads_pipe(job.input))),
      undecided_(job.input_format == "nbest" && !models.old_lm() && job.setup.weights.empty()),
      weights_(lattice_weights(job.setup.weights)),
      chooser_(job.setup.weights, models.models(), live_,
               [](const auto& /*list*/, const auto& /*weights*/) {}) {}

void WeightedRecordings::calibrate_on(const Recording& recording) {
  std::vector<HypothesisList> lists;
  for (const Utterance& utterance : recording) {
    Lattice lattice = utterance.lattice;
    if (!unroll_and_sort(&lattice)) lattice = {};
    lists.push_back(list_of(best_paths(lattice, {}, std::numeric_limits<int>::max()), utterance,
                            models_.labels()));
  }
  (scorer_ ? *scorer_ : scorer_.emplace(models_.models(), WordSource::kLattice)).score(lists);
  for (HypothesisList& list : lists) chooser_.add(std::move(list));
  utterances_ += recording.size();
  if (!live_) return;
  calibrated_ = true;
  weights_ = in_lattice_form(chooser_.calibration(), given_).weights;
}

void WeightedRecordings::settle() {
  undecided_ = false;
  if (utterances_ == 0) return;
  chooser_.finish();
  const Calibration calibration = in_lattice_form(chooser_.calibration(), given_);
  log_trusts(calibration, models_.models());
  log_weights(calibration.weights);
  calibrated_ = true;
  weights_ = calibration.weights;
}

bool WeightedRecordings::read_ahead() {
  std::optional<Recording> recording = ended_ ? std::nullopt : reader_.next();
  if (!recording) {
    ended_ = true;
    if (undecided_) settle();
    return false;
  }
  if ((undecided_ || calibrated_) && has_graph_costs(*recording)) {
    if (calibrated_) {
      fail("the utterance {} has graph costs, unlike those before it; give --weight",
           recording->front().key);
    }
    undecided_ = false;
  }
  if (undecided_) calibrate_on(*recording);
  if (undecided_ && utterances_ >= calibration_lists(models_.models())) settle();
  ahead_.push_back(std::move(*recording));
  return true;
}

std::optional<WeightedRecording> WeightedRecordings::next() {
  failure_.rethrow();
  while ((ahead_.empty() || (undecided_ && !live_)) && read_ahead()) {
  }
  if (ahead_.empty()) return std::nullopt;
  WeightedRecording next{std::move(ahead_.front()), weights_, groups_};
  ahead_.pop_front();
  while (groups_ && !is_full_group(next.utterances) &&
         (!ahead_.empty() || failure_.attempt([this] { return read_ahead(); }))) {
    next.utterances.push_back(std::move(ahead_.front().front()));
    ahead_.pop_front();
  }
  return next;
}

}  // namespace buna
