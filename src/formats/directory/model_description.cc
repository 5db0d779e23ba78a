#include "formats/directory/model_description.h"

#include <cstring>

#include "base/random.h"
#include "formats/kaldi/nnet3_file.h"
#include "io/checksum.h"
#include "io/json_values.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "io/safetensors.h"
#include "text/words/subwords.h"

namespace buna {
namespace {

using Json = nlohmann::json;

constexpr const char* kFormat = "buna-rnnlm";

// Stored models depend on this staying as it is.
class Checksum {
 public:
  template <typename Values>
  Checksum& add(const Values& values) {
    for (const auto& value : values) {
      static_assert(sizeof(value) == sizeof(uint32_t));
      uint32_t bits = 0;
      std::memcpy(&bits, &value, sizeof(bits));
      sum_ += mix(bits, count_++);
    }
    return *this;
  }
  uint64_t value() const { return sum_; }

 private:
  uint64_t sum_ = 0, count_ = 0;
};

std::string hexadecimal(uint64_t value) { return fmt::format("{:016x}", value); }

// Calls visit(section, key, field) on each field, in the file's order.
template <typename Description, typename Visit>
void for_fields(Description& d, const Visit& visit) {
  visit("vocabulary", "size", d.vocab_size);
  visit("vocabulary", "bos", d.bos);
  visit("vocabulary", "eos", d.eos);
  visit("vocabulary", "brk", d.brk);
  visit("vocabulary", "unk", d.unk);
  visit("vocabulary", "checksum", d.vocabulary_checksum);
  visit("network", "parameters", d.network_parameters);
  visit("network", "checksum", d.network_checksum);
  visit("embedding", "dim", d.embedding_dim);
  visit("embedding", "parameters", d.embedding_parameters);
  visit("embedding", "checksum", d.embedding_checksum);
  visit("embedding", "word_features_checksum", d.word_features_checksum);
  visit("training", "reversed", d.reversed);
  visit("training", "step", d.step);
  visit("training", "epochs", d.epochs);
  visit("training", "dev_perplexity", d.dev_perplexity);
}

}  // namespace

ModelDescription ModelDescription::of(const Vocabulary& vocabulary, const Network& network,
                                      const EmbeddingSpec& embedding) {
  Checksum parameters, features;
  for (const Tensor* tensor : network.tensors()) parameters.add(tensor->values.values());
  parameters.add(network.ngrams.vectors.values);
  if (const SparseMatrix* sparse = embedding.features_or_null()) {
    features.add(sparse->offsets).add(sparse->columns).add(sparse->values);
  }
  ModelDescription description{vocabulary.size(),
                               vocabulary.bos(),
                               vocabulary.eos(),
                               vocabulary.brk(),
                               vocabulary.unk(),
                               embedding.table.cols(),
                               network.parameter_count(),
                               embedding.table.view().size(),
                               hexadecimal(vocabulary.checksum()),
                               hexadecimal(parameters.value()),
                               hexadecimal(Checksum().add(embedding.table.values()).value()),
                               hexadecimal(features.value())};
  description.subwords = vocabulary.subwords() != nullptr;
  description.kaldi_network = has_nnet3_form(network);
  description.prose = vocabulary.reads_prose();
  description.tokenizer = description.subwords && vocabulary.subwords()->tokenizer() != nullptr;
  return description;
}

ModelDescription ModelDescription::read(const std::string& path) {
  try {
    const Json json = Json::parse(read_text(plain_path(path)));
    if (json.at("format") != kFormat) fail("{} does not describe a Buna model", path);
    readable_json_version(path, json, kVersion);
    ModelDescription description;
    for_fields(description, [&](const char* section, const char* key, auto& field) {
      if (get_exactly(json.at(section).at(key), field)) return;
      fail("{} is damaged: {}.{} is out of range", path, section, key);
    });
    description.subwords = json.at("vocabulary").value("subwords", false);
    description.prose = json.at("vocabulary").value("prose", false);
    description.tokenizer = json.at("vocabulary").value("tokenizer", false);
    description.kaldi_network = json.at("network").value("kaldi", true);
    if (json.contains("files")) json.at("files").get_to(description.file_checksums);
    return description;
  } catch (const Json::exception& error) {
    fail("{} is damaged: {}", path, error.what());
  }
}

void ModelDescription::write(const std::string& path) const {
  const int version = prose || tokenizer ? 4 : !kaldi_network ? 3 : subwords ? 2 : 1;
  nlohmann::ordered_json json = {{"format", kFormat}, {"version", version}};
  for_fields(*this, [&](const char* section, const char* key, const auto& field) {
    json[section][key] = field;
  });
  if (subwords) json["vocabulary"]["subwords"] = true;
  if (tokenizer) json["vocabulary"]["tokenizer"] = true;
  if (prose) json["vocabulary"]["prose"] = true;
  if (!kaldi_network) json["network"]["kaldi"] = false;
  json["files"] = file_checksums;
  write_file(plain_path(path), json.dump(2) + "\n", Durability::kOnDisk);
}

std::string checksum_of(const std::vector<double>& unigram) {
  return fmt::format("{:08x}", extend_crc(0, unigram.data(), unigram.size() * sizeof(double)));
}

std::string checksum_of(const std::vector<Feature>& features) {
  uint32_t crc = 0;
  // Rounded, since a resumed run computes them anew, perhaps with another machine's logarithm.
  for (const auto& [kind, text, scale, offset] : features) {
    const std::string line =
        fmt::format("{} {} {:.8g} {:.8g}\n", name_of(kind), text, scale, offset);
    crc = extend_crc(crc, line.data(), line.size());
  }
  return fmt::format("{:08x}", crc);
}

std::string file_checksum(const std::string& path) {
  const Descriptor file = Descriptor::open_for_reading(path);
  // All files that end in their own CRC have one CRC.
  const int64_t size = file.size().value_or(0) - (is_safetensors_file(path) ? 4 : 0);
  return fmt::format("{:08x}", file_crc(file, size));
}

}  // namespace buna
