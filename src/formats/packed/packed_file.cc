// The format is laid down once, by the transfer() functions, which a Writer and a Reader both run.
#include "formats/packed/packed_file.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "io/json_values.h"
#include "io/safetensors.h"
#include "text/words/subwords.h"

namespace buna {

NLOHMANN_JSON_SERIALIZE_ENUM(Nonlinearity, {{Nonlinearity::kNone, "none"},
                                            {Nonlinearity::kRelu, "relu"},
                                            {Nonlinearity::kSigmoid, "sigmoid"},
                                            {Nonlinearity::kTanh, "tanh"}})

namespace {

using Json = nlohmann::json;
using Path = Json::json_pointer;

constexpr const char* kFormat = "buna-packed";
constexpr int kVersion = 3;

// A place in the description. Its tensors are named after it, as in `layers.0.affine.bias`.
std::string tensor_name(const Path& path) {
  std::string name = path.to_string().substr(1);
  std::replace(name.begin(), name.end(), '/', '.');
  return name;
}

struct Writer {
  template <typename T>
  void value(const Path& path, T& value) {
    description[path] = value;
  }
  template <typename T>
  void tensor(const Path& path, const TensorShape& shape, SharedArray<T>& values) {
    file.add(tensor_name(path), shape, values.data());
  }
  template <typename T>
  size_t count(const Path& path, std::vector<T>& list) {
    description[path] = Json::array();
    return list.size();
  }
  template <typename T>
  bool has(const Path& /*path*/, std::optional<T>& part) {
    return part.has_value();
  }
  template <typename T>
  bool has(const Path& /*path*/, SharedArray<T>& tensor) {
    return !tensor.empty();
  }

  SafetensorsWriter file;
  Json description = Json::object();
};

struct Reader {
  template <typename T>
  void value(const Path& path, T& value) {
    if (!get_exactly(description.at(path), value)) fail("{} is out of range", tensor_name(path));
  }
  template <typename T>
  void tensor(const Path& path, const TensorShape& shape, SharedArray<T>& values) {
    values = file.map<T>(tensor_name(path), shape);
  }
  template <typename T>
  size_t count(const Path& path, std::vector<T>& list) {
    list.resize(description.at(path).get_ref<const Json::array_t&>().size());
    return list.size();
  }
  template <typename T>
  bool has(const Path& path, std::optional<T>& part) {
    if (description.contains(path)) part = T();
    return part.has_value();
  }
  template <typename T>
  bool has(const Path& path, SharedArray<T>& /*tensor*/) {
    return file.has(tensor_name(path));
  }

  SafetensorsReader& file;
  const Json description;
};

// Stores `value` in a Writer and returns it, or returns what a Reader has in its place.
template <typename File, typename T>
T agreed(File& file, const Path& path, T value) {
  file.value(path, value);
  return value;
}

template <typename File>
void transfer(File& file, const Path& path, Term& term) {
  file.value(path / "source", term.source);
  file.value(path / "delay", term.delay);
  file.value(path / "scale", term.scale);
}

template <typename File>
void transfer(File& file, const Path& path, PackedWeights& w) {
  constexpr int64_t kPanel = PackedWeights::kPanel, kMost = int64_t{4} * NetworkSpec::kMaxDim;
  file.value(path / "outputs", w.outputs);
  file.value(path / "inputs", w.inputs);
  if (w.outputs < 1 || w.outputs > kMost || w.inputs < 0 || w.inputs > kMost) {
    fail("{} cannot be {} by {}", tensor_name(path), w.outputs, w.inputs);
  }
  const int64_t panels = w.panels();
  file.tensor(path / "bias", {panels, kPanel}, w.bias);
  if (!agreed(file, path / "int8", w.quantized())) {
    return file.tensor(path / "values", {panels, w.inputs, kPanel}, w.values);
  }
  if (w.inputs == 0) fail("{} has no weights to be int8", tensor_name(path));
  file.tensor(path / "levels", {panels, w.groups(), kPanel, PackedWeights::kGroup}, w.levels);
  file.tensor(path / "scales", {panels, kPanel}, w.scales);
  file.tensor(path / "level_sums", {panels, kPanel}, w.level_sums);
}

template <typename File>
void transfer(File& file, const Path& path, WordProduct& product);
template <typename File>
void transfer(File& file, const Path& path, PackedRecurrence& lstm);
template <typename File>
void transfer(File& file, const Path& path, PackedLayer& layer);

template <typename File, typename T>
void transfer(File& file, const Path& path, std::vector<T>& list) {
  for (size_t i = 0, count = file.count(path, list); i < count; ++i)
    transfer(file, path / i, list[i]);
}

template <typename File, typename T>
void transfer(File& file, const Path& path, std::optional<T>& part) {
  if (file.has(path, part)) transfer(file, path, *part);
}

template <typename File>
void transfer(File& file, const Path& path, WordProduct& product) {
  transfer(file, path / "terms", product.terms);
  transfer(file, path / "weights", product.weights);
}

template <typename File>
void transfer(File& file, const Path& path, PackedRecurrence& lstm) {
  file.value(path / "delay", lstm.delay);
  file.value(path / "joint", lstm.joint);
  file.value(path / "cell_scale", lstm.cell_scale);
  file.value(path / "recurrent_scale", lstm.recurrent_scale);
  transfer(file, path / "weights", lstm.weights);
  transfer(file, path / "projection", lstm.projection);
  file.tensor(path / "peepholes", {3, lstm.cells()}, lstm.peepholes);
}

template <typename File>
void transfer(File& file, const Path& path, PackedLayer& layer) {
  file.value(path / "dim", layer.dim);
  file.value(path / "nonlinearity", layer.nonlinearity);
  file.value(path / "target_rms", layer.target_rms);
  transfer(file, path / "input", layer.input);
  transfer(file, path / "affine", layer.affine);
  transfer(file, path / "word_products", layer.word_products);
  transfer(file, path / "recurrence", layer.recurrence);
}

template <typename File>
void transfer(File& file, const Path& path, PackedTable& table) {
  file.value(path / "rows", table.rows);
  if (table.rows < 1) fail("the embedding has no rows");
  if (!agreed(file, path / "int8", table.quantized())) {
    return file.tensor(path / "values", {table.rows, table.cols}, table.values);
  }
  file.tensor(path / "levels", {table.rows, table.cols}, table.levels);
  file.tensor(path / "centers", {table.cols}, table.centers);
  file.tensor(path / "col_scales", {table.cols}, table.col_scales);
  file.tensor(path / "row_scales", {table.rows}, table.row_scales);
}

template <typename File>
void transfer_bytes(File& file, const Path& path, SharedArray<uint8_t>& bytes) {
  const int64_t size = agreed(file, path / "size", static_cast<int64_t>(bytes.size()));
  file.tensor(path / "bytes", {size}, bytes);
}

// A Vocabulary as the file has it.
struct StoredVocabulary {
  SortedWords words;
  int32_t unk = kNoWord;
  std::string checksum;
  std::optional<SharedArray<uint8_t>> subwords = std::nullopt;
};

template <typename File>
void transfer(File& file, PackedModel& model, StoredVocabulary& vocabulary) {
  file.value(Path("/reversed"), model.reversed);
  file.value(Path("/dim"), model.network.input_dim);
  transfer(file, Path("/layers"), model.network.layers);

  Path path("/vocabulary");
  SortedWords& words = vocabulary.words;
  const int64_t size = agreed(file, path / "size", static_cast<int32_t>(words.order.size()));
  const int64_t bytes = agreed(file, path / "bytes", static_cast<int64_t>(words.letters.size()));
  file.value(path / "bos", model.bos);
  file.value(path / "eos", model.eos);
  file.value(path / "unk", vocabulary.unk);
  file.value(path / "checksum", vocabulary.checksum);
  file.tensor(path / "letters", {bytes}, words.letters);
  file.tensor(path / "offsets", {size + 1}, words.offsets);
  file.tensor(path / "order", {size}, words.order);
  if (file.has(path / "subwords", vocabulary.subwords)) {
    transfer_bytes(file, path / "subwords", *vocabulary.subwords);
  }
  if (file.has(path / "log_unigram", model.log_unigram)) {
    file.tensor(path / "log_unigram", {size}, model.log_unigram);
  }

  path = Path("/embedding");
  PackedEmbedding& embedding = model.embedding;
  embedding.table.cols = model.network.input_dim;
  transfer(file, path, embedding.table);
  if (!agreed(file, path / "has_features", embedding.has_features())) return;
  const int64_t entries =
      agreed(file, path / "entries", static_cast<int64_t>(embedding.features.size()));
  file.tensor(path / "feature_offsets", {size + 1}, embedding.feature_offsets);
  file.tensor(path / "features", {entries}, embedding.features);
  file.tensor(path / "feature_values", {entries}, embedding.feature_values);
}

std::string vocabulary_checksum(const Vocabulary& vocabulary) {
  return fmt::format("{:016x}", vocabulary.checksum());
}

void check_version(const SafetensorsReader& file, const std::string& path) {
  if (!is_packed_file(file)) {
    fail("{} is not a packed model; rnnlm-export --format=packed makes one", path);
  }
  readable_version(path, file.metadata("version"), kVersion);
}

Vocabulary restore(const StoredVocabulary& stored) {
  if (!stored.subwords) {
    const std::string_view unknown = stored.unk == kNoWord ? "" : stored.words.word(stored.unk);
    return Vocabulary(WordTable(stored.words), unknown);
  }
  Vocabulary vocabulary(std::make_shared<const Subwords>(
      std::string(stored.subwords->begin(), stored.subwords->end())));
  if (vocabulary_checksum(vocabulary) != stored.checksum) fail("the subword model has changed");
  return vocabulary;
}

PackedModel read_parts(SafetensorsReader& file) {
  PackedModel model;
  StoredVocabulary stored;
  Reader reader{file, Json::parse(file.metadata("model"))};
  transfer(reader, model, stored);
  model.network.validate();
  const Vocabulary& vocabulary = model.vocabulary.emplace(restore(stored));
  if (vocabulary.size() != model.embedding.vocab_size()) {
    fail("the embedding has {} words, but the vocabulary {}", model.embedding.vocab_size(),
         vocabulary.size());
  }
  if (model.bos != vocabulary.bos() || model.eos != vocabulary.eos()) {
    fail("the start and end ids contradict the vocabulary");
  }
  return model;
}

}  // namespace

void write_packed_file(const PackedModel& model, const std::string& path) {
  BUNA_ASSERT(model.vocabulary.has_value());
  const Vocabulary& vocabulary = *model.vocabulary;
  StoredVocabulary stored{vocabulary.words().sorted(), vocabulary.unk(),
                          vocabulary_checksum(vocabulary)};
  if (const Subwords* subwords = vocabulary.subwords()) {
    stored.subwords.emplace(
        std::vector<uint8_t>(subwords->bytes().begin(), subwords->bytes().end()));
  }
  PackedModel parts{model.network,  model.embedding,  model.bos, model.eos, {},
                    model.reversed, model.log_unigram};
  Writer writer;
  transfer(writer, parts, stored);
  writer.file.set_metadata("format", kFormat);
  writer.file.set_metadata("version", std::to_string(kVersion));
  writer.file.set_metadata("model", writer.description.dump());
  writer.file.write(path);
}

bool is_packed_file(const SafetensorsReader& file) {
  const auto format = file.metadata().find("format");
  return format != file.metadata().end() && format->second == kFormat;
}

PackedModel read_packed_file(const std::string& path) {
  const auto file = std::make_shared<SafetensorsReader>(path);
  check_version(*file, path);
  try {
    PackedModel model = with_context(path + " is damaged", [&] { return read_parts(*file); });
    model.verify = [file] { file->verify(); };
    return model;
  } catch (const Json::exception& error) {
    fail("{} is damaged: {}", path, error.what());
  }
}

}  // namespace buna
