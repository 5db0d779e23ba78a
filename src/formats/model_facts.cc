#include "formats/model_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "formats/directory/model_directory.h"
#include "formats/open_model.h"
#include "ngram/arpa_reader.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

// Weights with their bias, whether or not they are packed.
int64_t parameters_of(const Network& network, const Layer& layer) {
  int64_t count = 0;
  for (const Tensor& tensor : layer.tensors) {
    if (tensor.is_statistics) continue;
    count += tensor.values.view().size();
    for (const PackedWeights& piece : tensor.pieces) count += int64_t{piece.outputs} * piece.inputs;
  }
  if (count == 0) return 0;
  for_each_form(layer, network.shape(layer), [&](const TensorForm& form, auto tensors) {
    if (form.bias && !tensors[0].pieces.empty()) count += int64_t{form.count} * form.rows;
  });
  return count;
}

std::string describe_size(const Model& model) {
  int64_t network = 0;
  for (const Layer& layer : model.network.layers) network += parameters_of(model.network, layer);
  std::string text = fmt::format("{} parameters in the network, and word vectors of {} numbers",
                                 with_commas(network), model.network.input_dim);
  const int ngrams = model.network.ngrams.size();
  return ngrams == 0 ? text : fmt::format("{}, also for {} n-grams", text, with_commas(ngrams));
}

std::string describe_layers(const Network& network) {
  constexpr size_t kMostListed = 8;
  std::vector<std::string> layers;
  std::map<std::string_view, int> kinds;
  for (const Layer& layer : network.layers) {
    layers.push_back(fmt::format("{} {}", layer.kind->names().stored, layer.dim));
    ++kinds[layer.kind->names().stored];
  }
  if (layers.size() > kMostListed) {
    layers.clear();
    for (const auto& [kind, count] : kinds)
      layers.push_back(fmt::format("{} {} layers", count, kind));
  }
  return fmt::format("{}", fmt::join(layers, ", "));
}

void add_readers(const std::string& path, const Model& model, Facts* facts) {
  const bool is_folder = fs::is_directory(path), pretrained = model.is_pretrained();
  const bool is_kaldis =
      is_folder && !pretrained && network_file_in(path) == std::string(model_file::kNetwork);
  const char* rescorer = model.reversed ? "rnnlm-rescore --backward-model" : "rnnlm-rescore";
  facts->emplace_back("Loaded by",
                      fmt::format("rnnlm-score, {}, {}Python and C{}", rescorer,
                                  pretrained ? "" : "rnnlm-generate, rnnlm-fit --init, ",
                                  is_kaldis ? ", and Kaldi's programs" : ""));
  const bool for_vosk = is_kaldis && !model.reversed && !model.words().subwords();
  facts->emplace_back("Exports as", fmt::format("packed{}{}", pretrained ? "" : ", onnx",
                                                for_vosk ? ", vosk" : ""));
}

Facts arpa_facts(const std::string& path) {
  ArpaReader arpa(plain_path(path));
  std::vector<int64_t> counts(arpa.order());
  while (arpa.next()) ++counts[arpa.words().size() - 1];
  std::vector<std::string> sizes;
  sizes.reserve(counts.size());
  for (const int64_t count : counts)
    sizes.push_back(fmt::format("{} {}-grams", with_commas(count), sizes.size() + 1));
  return {{"Kind", fmt::format("an ARPA {}-gram model", arpa.order())},
          {"Size", fmt::format("{}", fmt::join(sizes, ", "))},
          {"Vocabulary", with_commas(counts[0]) + " words"},
          {"Loaded by", "rnnlm-rescore, as MODEL, --arpa or --old-lm, and rnnlm-score --arpa"}};
}

std::string describe_kind(const std::string& path, const Model& model) {
  const bool is_folder = fs::is_directory(path);
  const std::string form = !is_folder              ? fmt::format("a packed file of {:.1f} MB",
                                                                 static_cast<double>(fs::file_size(path)) / 1e6)
                           : model.is_pretrained() ? "a Hugging Face folder"
                           : fs::exists(fs::path(path) / model_file::kDescription)
                               ? "a directory from rnnlm-fit"
                               : "a Kaldi directory";
  return fmt::format("a {} model{}, in {}", model.is_pretrained() ? "pretrained" : "recurrent",
                     model.reversed ? " that reads backwards" : "", form);
}

}  // namespace

std::string with_commas(int64_t number) {
  std::string text = std::to_string(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string describe_vocabulary(const Vocabulary& vocabulary) {
  const bool has_pieces = vocabulary.subwords() || vocabulary.tokenizer();
  return fmt::format("{} {}{}", with_commas(vocabulary.size() - 1),
                     has_pieces ? "subwords and symbols" : "words and symbols",
                     vocabulary.reads_prose() ? "; it reads text as people type it" : "");
}

Facts layer_facts(const Network& network) {
  Facts facts;
  for (const Layer& layer : network.layers) {
    facts.emplace_back(layer.name,
                       fmt::format("{}, from {} values to {}, with {} parameters",
                                   layer.kind->names().stored, network.dim(layer.input), layer.dim,
                                   with_commas(parameters_of(network, layer))));
  }
  return facts;
}

Facts training_facts(const TrainingRecord& record) {
  if (record.command.empty()) return {{"Training", "its command and text are not recorded"}};
  return {{"Command", record.command},
          {"Text", fmt::format("{}: {} sentences, {} tokens", fmt::join(record.texts, ", "),
                               with_commas(record.sentences), with_commas(record.tokens))}};
}

Facts model_facts(const std::string& path) {
  if (is_arpa_file(path)) return arpa_facts(path);
  const Model model = read_model(path);
  model.verify();
  Facts facts{{"Kind", describe_kind(path, model)},
              {"Size", describe_size(model)},
              {"Layers", describe_layers(model.network)},
              {"Vocabulary", describe_vocabulary(model.words())}};
  const TrainingRecord record = TrainingRecord::of_model(path).value_or(TrainingRecord());
  for (auto& fact : training_facts(record)) facts.push_back(std::move(fact));
  if (record.dev_perplexity > 0) {
    facts.emplace_back("Perplexity", fmt::format("{:.2f} on its dev text, after {:.2f} epochs",
                                                 record.dev_perplexity, record.epochs));
  }
  add_readers(path, model, &facts);
  return facts;
}

}  // namespace buna
