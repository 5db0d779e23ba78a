#include "classify/starting_point.h"

#include <filesystem>
#include <utility>

#include "base/log.h"
#include "formats/directory/model_directory.h"
#include "io/line_reader.h"
#include "io/options.h"

namespace buna {

void StartOptions::add_to(Options& options) {
  options.add("xconfig", &xconfig, "The network, a layer a line; by default that of --init");
  options.add("init", &init,
              "Start from a model, a libcudann network, or a directory of Paddle's parameter "
              "files. With --xconfig, parameters are matched by name");
  options.add("missing-parameters", &missing_parameters,
              "What becomes of a parameter that --init lacks: fail, rand or zero");
  options.add("init-lm", &language_model,
              "Take the vocabulary, the embedding and the layers of the same name from this "
              "language model's directory");
}

StartingPoint::StartingPoint(const StartOptions& start, DataSettings& data, const Options& options)
    : start_(start), missing_(start.missing_parameters) {
  if (start.init.empty() && options.given("missing-parameters")) {
    fail("--missing-parameters needs --init");
  }
  if (!start.language_model.empty()) {
    if (!start.init.empty()) fail("give --init or --init-lm, not both");
    read_language_model(start.language_model, data);
  } else if (std::filesystem::is_directory(start.init)) {
    stored_.parameters = [&start](const std::string& name, int rows, int cols) {
      return read_parameter(start.init, name, rows, cols);
    };
  } else if (!start.init.empty()) {
    stored_ = read_classifier(start.init, data, options);
  }
  if (!start.xconfig.empty()) {
    stored_.spec = {read_text(plain_path(start.xconfig)), start.xconfig, {}};
  } else if (stored_.spec.origin.empty()) {
    fail("there is no network: give --xconfig, or a model as --init");
  }
}

void StartingPoint::read_language_model(const std::string& directory, DataSettings& data) {
  if (data.format != "text" || !data.vocabulary.empty() || data.word_ngrams > 1 ||
      data.min_count != 1 || data.max_words != 0) {
    fail(
        "--init-lm needs --format=text, and brings its own words: no --vocabulary, --min-count, "
        "--max-words or n-grams");
  }
  Model model = read_model_directory(directory);
  if (model.words().subwords() || model.words().unk() == kNoWord) {
    fail("--init-lm needs a model of whole words with an unknown word, which {} is not", directory);
  }
  if (model.network.ngrams.size() > 0) {
    fail("--init-lm cannot take {}, whose input has n-grams", directory);
  }
  if (model.reversed) BUNA_WARN("{} reads backwards; give its LSTMs reverse=true", directory);
  data.words = model.words().words();
  data.unknown_id = model.words().unk();
  embedding_ = model.embedding.all();
  for (Tensor* component : model.network.tensors()) {
    components_[component->name] = std::move(component->values);
  }
}

std::optional<Matrix> StartingPoint::values_for(const std::string& name, int rows, int cols) {
  if (stored_.parameters) {
    std::optional<Matrix> values = stored_.parameters(name, rows, cols);
    return values ? std::move(values) : missing_.stand_in(start_.init, name, rows, cols);
  }
  std::optional<Matrix> values;
  if (ends_with(name, ".embedding")) {
    values = std::exchange(embedding_, std::nullopt);
  } else if (auto component = components_.extract(name)) {
    values = std::move(component.mapped());
  }
  if (values) BUNA_LOG("{} starts from the language model", name);
  return values;
}

std::unique_ptr<Classifier> StartingPoint::make(Device& device, const ValueShape& input,
                                                uint64_t seed) {
  if (!start_.xconfig.empty()) stored_.spec.input = input;
  auto classifier = std::make_unique<Classifier>(
      device, stored_.spec, Classifier::Purpose::kTraining, seed,
      [this](const std::string& name, int rows, int cols) { return values_for(name, rows, cols); });
  if (embedding_) fail("{} has no embedding for --init-lm to fill", start_.xconfig);
  for (const auto& [name, values] : components_) {
    if (starts_with(name, "output.")) continue;
    BUNA_WARN("The language model's {} is not used, as no layer has its name", name);
  }
  return classifier;
}

}  // namespace buna
