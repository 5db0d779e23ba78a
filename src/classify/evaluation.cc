#include "classify/evaluation.h"

#include <algorithm>
#include <array>

namespace buna {
namespace {

void sort_if_padded(const Classifier& classifier, Selection& selection) {
  if (classifier.pads()) selection.sort_by_length(1, selection.size());
}

}  // namespace

Evaluation Evaluation::of(const DeviceArray<LossSums>& sums, int top_k, Ranks& ranks) {
  const LossSums own = sums.download().front();
  std::array<double, 4> all{own.samples, own.loss, own.errors, own.top_k_errors};
  ranks.sum(all);
  const auto [samples, loss, errors, top_k_errors] = all;
  return {static_cast<int64_t>(samples), loss / samples, (samples - errors) / samples,
          (samples - top_k_errors) / samples, top_k};
}

Evaluation evaluate(Classifier& classifier, Selection selection, int minibatch_size, int top_k,
                    Ranks& ranks) {
  sort_if_padded(classifier, selection);
  const DeviceArray<LossSums> sums(classifier.device(), 1);
  Minibatches minibatches(selection, minibatch_size, ranks);
  while (const auto* minibatch = minibatches.next()) {
    if (minibatch->own.empty()) continue;
    classifier.forward({minibatch->samples.input});
    classifier.judge(minibatch->samples, top_k, sums.data(), false);
  }
  return Evaluation::of(sums, top_k, ranks);
}

Matrix predict(Classifier& classifier, const Dataset& data, int minibatch_size) {
  Selection selection = Selection::all_of(data);
  sort_if_padded(classifier, selection);
  Matrix outputs(data.size(), classifier.output_dim());
  const Ranks alone;
  Minibatches minibatches(selection, minibatch_size, alone);
  while (const auto* minibatch = minibatches.next()) {
    const Matrix rows =
        download(classifier.device(), classifier.forward({minibatch->samples.input}));
    for (int r = 0; r < rows.rows(); ++r) {
      std::copy_n(rows.row(r), rows.cols(), outputs.row(minibatch->own[r]));
    }
  }
  if (!all_finite(outputs.view())) fail("the network's outputs are not all finite");
  return outputs;
}

std::string format_report(const Evaluation& evaluation, const Classifier& classifier) {
  std::string text =
      fmt::format("test samples: {}\ntest loss: {:.6g}\n", evaluation.samples, evaluation.loss);
  if (classifier.output_dim() == 1) return text;
  if (evaluation.top_k > 1) {
    text += fmt::format("test top-{} accuracy: {:.1f}%\n", evaluation.top_k,
                        100 * evaluation.top_k_accuracy);
  }
  return text + fmt::format("test accuracy: {:.1f}%\n", 100 * evaluation.accuracy);
}

std::string format_json(const Evaluation& evaluation) {
  return fmt::format(
      R"({{"samples": {}, "loss": {}, "accuracy": {}, "top_k": {}, "top_k_accuracy": {}}})",
      evaluation.samples, evaluation.loss, evaluation.accuracy, evaluation.top_k,
      evaluation.top_k_accuracy);
}

}  // namespace buna
