#include "rescore/lists/list_chooser.h"

#include <fmt/format.h>

#include <utility>

#include "base/log.h"

namespace buna {

ListChooser::ListChooser(const GivenWeights& given, const ModelSet& models, bool live,
                         Receiver receiver)
    : given_(given), models_(models), live_(live), receiver_(std::move(receiver)) {}

void ListChooser::add(HypothesisList list) {
  if (!settled_) {
    first_lists_.push_back(list);
    // A few more lists change little, so the work is done again only for a sixteenth more.
    if (live_ && 16 * first_lists_.size() >= 17 * calibrated_on_) {
      calibration_ = calibrate(first_lists_, given_, models_.pretrained());
      calibrated_on_ = first_lists_.size();
    }
    if (first_lists_.size() == calibration_lists(models_)) finish();
    if (!live_) return;
  }
  list.mix_scores(calibration_.weights.arpa_weight);
  receiver_(list, calibration_);
}

void ListChooser::finish() {
  if (std::exchange(settled_, true)) return;
  std::vector<HypothesisList> lists = std::move(first_lists_);
  calibration_ = calibrate(lists, given_, models_.pretrained());
  if (live_) return;
  for (const HypothesisList& list : lists) receiver_(list, calibration_);
}

void log_trusts(const Calibration& calibration, const ModelSet& models) {
  for (size_t model = 0; model < models.size(); ++model) {
    const double trust = calibration.trusts[model];
    BUNA_LOG(
        "On the surest choices, {} beats its own unigram by {:.2f} nats a word, which by default "
        "earns {:.0f}% of a full weight{}",
        models.path(model), calibration.gains[model], 100 * trust,
        trust < 0.5 ? ". For more, train on text like this speech, or use --tune" : "");
  }
}

void log_weights(const Weights& weights) {
  BUNA_LOG("The weights are {}", command_line_of(weights));
}

std::string command_line_of(const Weights& weights) {
  return fmt::format("{}", fmt::join(weights.flags(), " "));
}

}  // namespace buna
