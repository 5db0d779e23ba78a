#include "formats/packed/packed_file.h"

#include <algorithm>
#include <utility>

#include "formats/packed/network_file.h"
#include "formats/packed/transfer.h"
#include "nnet/packing.h"
#include "text/tokenizer/tokenizer.h"
#include "text/words/subwords.h"

namespace buna {
namespace {

using Path = Transfer::Path;

constexpr const char* kFormat = "buna-packed";
constexpr const char* kProse = "/vocabulary/prose";
constexpr int kVersion = 7;

void transfer_vectors(Transfer& file, const std::string& name, int64_t words, int dim,
                      WordVectors& vectors) {
  const Path path("/" + name);
  file.table(name, dim, vectors.table);
  if (!file.agreed(path / "has_features", vectors.has_features())) return;
  const int64_t entries =
      file.agreed(path / "entries", static_cast<int64_t>(vectors.features.size()));
  file.tensor(name + ".feature_offsets", {words + 1}, vectors.feature_offsets);
  file.tensor(name + ".features", {entries}, vectors.features);
  file.tensor(name + ".feature_values", {entries}, vectors.feature_values);
}

// A Vocabulary as the file has it.
struct StoredVocabulary {
  SortedWords words;
  int32_t unk = kNoWord;
  std::string checksum;
  std::optional<SharedArray<uint8_t>> subwords = std::nullopt, tokenizer = std::nullopt;
};

SharedArray<uint8_t> array_of(const std::string& bytes) {
  return SharedArray<uint8_t>(std::vector<uint8_t>(bytes.begin(), bytes.end()));
}

void transfer_bytes(Transfer& file, const std::string& name,
                    std::optional<SharedArray<uint8_t>>& bytes) {
  const Path path = Path("/vocabulary") / name;
  if (!file.has(path, bytes) || !bytes) return;
  const int64_t size = file.agreed(path / "size", static_cast<int64_t>(bytes->size()));
  file.tensor("vocabulary." + name + ".bytes", {size}, *bytes);
}

void transfer_version_5(Transfer& file, Model& model, StoredVocabulary& vocabulary) {
  transfer_bytes(file, "tokenizer", vocabulary.tokenizer);
  file.value(Path("/normalizes_itself"), model.normalizes_itself);
  if (auto& weights = model.output_weights; file.has(Path("/output_weights"), weights) && weights) {
    file.weights(Path("/output_weights"), "output_weights.", *weights);
  }
  const auto size =
      file.agreed(Path("/first_state"), static_cast<int64_t>(model.first_state.size()));
  if (size != 0) return file.tensor("first_state", {size}, model.first_state);
  file.tensor_if_any("first_state", {size}, model.first_state);  // refuses one that is there
}

// All but the network, which must be valid.
void transfer_words(Transfer& file, Model& model, StoredVocabulary& vocabulary) {
  const Path path("/vocabulary");
  SortedWords& words = vocabulary.words;
  const int64_t size = file.agreed(path / "size", static_cast<int32_t>(words.order.size()));
  const int64_t bytes = file.agreed(path / "bytes", static_cast<int64_t>(words.letters.size()));
  file.value(Path("/reversed"), model.reversed);
  file.value(path / "bos", model.bos);
  file.value(path / "eos", model.eos);
  file.value(path / "unk", vocabulary.unk);
  file.value(path / "checksum", vocabulary.checksum);
  file.tensor("vocabulary.letters", {bytes}, words.letters);
  file.tensor("vocabulary.offsets", {size + 1}, words.offsets);
  file.tensor("vocabulary.order", {size}, words.order);
  transfer_bytes(file, "subwords", vocabulary.subwords);
  file.tensor_if_any("vocabulary.log_unigram", {size}, model.log_unigram);

  transfer_vectors(file, "embedding", size, model.network.input_dim, model.embedding);
  if (file.has(Path("/output_table"), model.output_table)) {
    transfer_vectors(file, "output_table", size, model.network.output_dim(),
                     model.output_vectors());
  }
  file.tensor_if_any("output_bias", {size}, model.output_bias);
}

std::string vocabulary_checksum(const Vocabulary& vocabulary) {
  return fmt::format("{:016x}", vocabulary.checksum());
}

Vocabulary restore(const StoredVocabulary& stored, const Model& model) {
  if (stored.tokenizer) {
    const auto tokens = std::max<int32_t>(static_cast<int32_t>(stored.words.order.size()) - 1, 0);
    return {std::make_shared<const Tokenizer>(
                std::string(stored.tokenizer->begin(), stored.tokenizer->end()), tokens),
            model.bos, model.eos};
  }
  if (!stored.subwords) {
    const std::string_view unknown = stored.unk == kNoWord ? "" : stored.words.word(stored.unk);
    return Vocabulary(WordTable(stored.words), unknown);
  }
  Vocabulary vocabulary(Subwords::of({stored.subwords->begin(), stored.subwords->end()}));
  if (vocabulary_checksum(vocabulary) != stored.checksum) fail("the subword model has changed");
  return vocabulary;
}

}  // namespace

void write_packed_file(Model model, const std::string& path,
                       const std::optional<TrainingRecord>& training) {
  const Vocabulary& vocabulary = model.words();
  StoredVocabulary stored{vocabulary.words().sorted(), vocabulary.unk(),
                          vocabulary_checksum(vocabulary)};
  if (vocabulary.subwords()) stored.subwords = array_of(vocabulary.subwords()->bytes());
  if (vocabulary.tokenizer()) stored.tokenizer = array_of(vocabulary.tokenizer()->json());
  with_context("not writing " + path, [&] { model.validate(); });
  pack(model.network);
  SafetensorsWriter writer;
  if (training)
    writer.set_metadata(TrainingRecord::kMetadataKey, training->without_folders().json());
  Transfer file(writer);
  transfer_network(file, model.network);
  transfer_words(file, model, stored);
  transfer_version_5(file, model, stored);
  file.agreed(Path(kProse), vocabulary.reads_prose());
  file.write(path, kFormat, kVersion);
}

bool is_packed_file(const std::string& path) {
  const SafetensorsReader file(path);
  return file.metadata().count("format") != 0 && file.metadata("format") == kFormat;
}

Model read_packed_file(const std::string& path) {
  const auto reader = std::make_shared<SafetensorsReader>(path);
  const int version =
      reader->version(kFormat, kVersion, "a packed model; rnnlm-export --format=packed makes one");
  return read_or_call_damaged(path, [&] {
    Model model;
    Transfer file(*reader);
    if (version < 4) {
      model.network = read_early_network(file);
    } else {
      transfer_network(file, model.network);
    }
    model.network.validate();
    StoredVocabulary stored;
    transfer_words(file, model, stored);
    if (version >= 5) transfer_version_5(file, model, stored);
    model.vocabulary.emplace(restore(stored, model));
    model.vocabulary->set_reads_prose(version >= 6 && file.agreed(Path(kProse), false));
    model.validate();
    model.verify = [reader] { reader->verify(); };
    return model;
  });
}

}  // namespace buna
