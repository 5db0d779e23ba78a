#include "formats/kaldi/average.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <variant>

#include "formats/kaldi/graph.h"
#include "formats/kaldi/nnet3_file.h"
#include "matrix/matrix_io.h"

namespace buna {
namespace {

using Averaged = std::variant<Matrix, Network>;

Averaged read_averaged(const FileName& name) {
  return read_kaldi_file(name, [](KaldiReader& reader) -> Averaged {
    if (reader.peek() == '<') return read_nnet3(reader);
    Matrix matrix = read_matrix(reader);
    if (!all_finite(matrix.view())) fail("{}: a value is not finite", reader.input().name());
    return matrix;
  });
}

std::vector<Matrix*> matrices(Averaged& model) {
  if (auto* matrix = std::get_if<Matrix>(&model)) return {matrix};
  std::vector<Matrix*> found;
  for (Tensor* tensor : std::get<Network>(model).tensors()) found.push_back(&tensor->values);
  return found;
}

// Phrases that are all equal for two models just if those can be averaged.
std::vector<std::string> structure(const Averaged& model) {
  if (const auto* matrix = std::get_if<Matrix>(&model)) {
    return {fmt::format("a {} x {} matrix", matrix->rows(), matrix->cols())};
  }
  const nnet3::Graph graph = nnet3::expand_layers(std::get<Network>(model));
  std::vector<std::string> phrases{fmt::format("a network of {} nodes", graph.nodes.size())};
  for (const nnet3::Component& component : graph.components) {
    phrases.push_back(fmt::format("{} {} from {} to {} dimensions", type_of(component).name,
                                  component.name, component.input_dim, component.output_dim));
  }
  for (const nnet3::Node& node : graph.nodes) phrases.push_back("`" + format_node(node) + "`");
  return phrases;
}

// Between batch normalization's statistics and the sums that they come of, which can be added.
void convert_statistics(Averaged& model, bool to_sums) {
  auto* network = std::get_if<Network>(&model);
  if (!network) return;
  for (Layer& layer : network->layers) {
    if (!layer.as<BatchNormKind>()) continue;
    Matrix& rows = layer.tensors.front().values;
    for (int c = 0; c < rows.cols(); ++c) {
      const float count = rows(2, c);
      float &first = rows(0, c), &second = rows(1, c);
      if (to_sums) {
        second = count * (second + first * first);
        first *= count;
      } else if (count > 0) {
        first /= count;
        second = std::max(second / count - first * first, 0.F);
      }
    }
  }
}

// sum = keep * sum + weight * term
void blend(Averaged& sum, float keep, Averaged& term, float weight) {
  const std::vector<Matrix*> targets = matrices(sum), sources = matrices(term);
  for (size_t m = 0; m < targets.size(); ++m) {
    std::vector<float>& target = targets[m]->values();
    const std::vector<float>& source = sources[m]->values();
    for (size_t i = 0; i < target.size(); ++i) target[i] = keep * target[i] + weight * source[i];
  }
}

}  // namespace

void average_files(const std::vector<FileName>& inputs, const std::vector<double>& weights,
                   const FileName& output, bool binary) {
  if (weights.size() != inputs.size()) {
    fail("there are {} weights for {} inputs", weights.size(), inputs.size());
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!std::isfinite(total) || total <= 0) fail("the weights must have a finite, positive sum");

  Averaged sum = read_averaged(inputs[0]);
  convert_statistics(sum, true);
  const std::vector<std::string> wanted = structure(sum);
  for (size_t i = 1; i < inputs.size(); ++i) {
    Averaged term = read_averaged(inputs[i]);
    const std::vector<std::string> found = structure(term);
    const auto [a, b] = std::mismatch(wanted.begin(), wanted.end(), found.begin(), found.end());
    if (a != wanted.end() && b != found.end()) {
      fail("{} has {} where {} has {}", inputs[0].text, *a, inputs[i].text, *b);
    }
    convert_statistics(term, true);
    blend(sum, i == 1 ? weights[0] / total : 1, term, weights[i] / total);
  }
  convert_statistics(sum, false);
  if (const auto* matrix = std::get_if<Matrix>(&sum)) {
    if (!all_finite(matrix->view())) fail("the average is not finite");
    write_matrix(output, matrix->view(), binary);
  } else {
    write_nnet3(std::get<Network>(sum), output, binary);
  }
}

}  // namespace buna
