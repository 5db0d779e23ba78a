#include "classify/prediction_job.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "classify/classifier_file.h"
#include "classify/evaluation.h"
#include "classify/prepared_data.h"
#include "io/fields.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "io/output.h"

namespace buna {
namespace {

void softmax(float* row, int size) {
  const float largest = *std::max_element(row, row + size);
  double sum = 0;
  for (int c = 0; c < size; ++c) sum += row[c] = std::exp(row[c] - largest);
  for (int c = 0; c < size; ++c) row[c] = static_cast<float>(row[c] / sum);
}

void write_values(Matrix outputs, Loss loss, Output& out) {
  for (int r = 0; r < outputs.rows(); ++r) {
    if (loss == Loss::kCrossEntropy) softmax(outputs.row(r), outputs.cols());
    for (int c = 0; c < outputs.cols(); ++c) {
      out.print("{:.7g}{}", outputs(r, c), c + 1 < outputs.cols() ? ' ' : '\n');
    }
  }
}

void write_classes(const Matrix& outputs, int top_k, Output& out) {
  const int count = std::min(top_k, outputs.cols());
  std::vector<int> classes(outputs.cols());
  for (int r = 0; r < outputs.rows(); ++r) {
    const float* y = outputs.row(r);
    std::iota(classes.begin(), classes.end(), 0);
    std::partial_sort(classes.begin(), classes.begin() + count, classes.end(),
                      [y](int a, int b) { return y[a] > y[b] || (y[a] == y[b] && a < b); });
    for (int i = 0; i < count; ++i) out.print("{}{}", classes[i], i + 1 < count ? ' ' : '\n');
  }
}

}  // namespace

void PredictionJobOptions::add_to(Options& options) {
  options.add(
      "output", &output,
      "For each sample its best classes, or the output values; or, of labelled data, a "
      "report or json. By default classes, or values if the objective is not cross-entropy");
  options.add("top-k", &top_k, "How many of the best classes are printed, or count as right");
  options.add("minibatch-size", &minibatch_size, "Samples at a time");
  data.add_to(options);
}

void PredictionJobOptions::check() const {
  require_at_least("top-k", top_k, 1);
  require_at_least("minibatch-size", minibatch_size, 1);
  if (!output.empty()) require_one_of("output", output, {"classes", "values", "report", "json"});
}

void run_prediction(Device& device, PredictionJobOptions& options, const Options& given) {
  if (options.data.crop != 1 || options.data.mirror)
    fail("--crop and --mirror are only for training");
  const StoredClassifier stored = read_classifier(options.model, options.data, given);
  Classifier classifier(device, stored.spec, Classifier::Purpose::kPrediction, 0,
                        requiring_all(stored.parameters));
  const char* usual = classifier.loss() == Loss::kCrossEntropy ? "classes" : "values";
  const std::string output = options.output.empty() ? usual : options.output;
  if (output == "values" && options.top_k > 1)
    fail("--top-k needs --output=classes, report or json");
  const bool judged = output == "report" || output == "json";
  const std::unique_ptr<Dataset> data = prepare_data(
      read_dataset(options.files, options.data, judged ? Targets::kRequired : Targets::kOptional),
      options.files.front(), classifier);

  Output out(plain_path("-"));
  if (judged) {
    Ranks alone;
    const Evaluation result = evaluate(classifier, Selection::all_of(*data), options.minibatch_size,
                                       options.top_k, alone);
    if (!std::isfinite(result.loss)) fail("the loss is not finite");
    out.write(output == "json" ? format_json(result) + "\n" : format_report(result, classifier));
  } else if (output == "classes") {
    write_classes(predict(classifier, *data, options.minibatch_size), options.top_k, out);
  } else {
    write_values(predict(classifier, *data, options.minibatch_size), classifier.loss(), out);
  }
  out.close();
}

}  // namespace buna
