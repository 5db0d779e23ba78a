#include "formats/directory/model_directory.h"

#include <cmath>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/log.h"
#include "formats/directory/model_description.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/packed/network_file.h"
#include "io/line_reader.h"
#include "io/output.h"
#include "text/words/subwords.h"
#include "text/words/unigram.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using namespace model_file;

Vocabulary read_vocabulary(const fs::path& directory, bool has_subwords) {
  const fs::path unknown = directory / kUnknownWord;
  const std::string word = fs::exists(unknown) ? read_text(plain_path(unknown)) : "";
  Vocabulary listed = Vocabulary::read(plain_path(directory / kWords), trim(word));
  if (!has_subwords) return listed;
  auto subwords = Subwords::read(directory / kSubwords);
  if (Vocabulary(subwords->rows()).checksum() != listed.checksum()) {
    fail("{} does not have the pieces that {} lists; put the model's own back",
         (directory / kSubwords).string(), (directory / kWords).string());
  }
  return Vocabulary(std::move(subwords));
}

// Kaldi leaves out the symbols that have their default ids.
void check_symbol_options(const fs::path& directory, const Vocabulary& vocabulary) {
  if (!fs::exists(directory / kSymbols)) return;
  const std::pair<std::string_view, int32_t> symbols[] = {{"--bos-symbol=", vocabulary.bos()},
                                                          {"--eos-symbol=", vocabulary.eos()},
                                                          {"--brk-symbol=", vocabulary.brk()}};
  for (LineReader lines(plain_path(directory / kSymbols)); lines.next();) {
    for (const std::string_view field : lines.fields()) {
      for (const auto& [option, id] : symbols) {
        if (starts_with(field, option) &&
            lines.number<int32_t>(field.substr(option.size()), "a word id") != id) {
          lines.fail("{} contradicts {}, where {} is {}", field, (directory / kWords).string(),
                     vocabulary.word(id), id);
        }
      }
    }
  }
}

[[noreturn]] void fail_as_changed(const fs::path& directory, const std::string& file) {
  fail(
      "{} is damaged, or is not the one that {} describes; put the model's own back or, if the "
      "change is meant, delete {}",
      (directory / file).string(), (directory / kDescription).string(), kDescription);
}

// Calls checksum() only if `stored` has one to compare it with.
template <typename Checksum>
void check_listed(const fs::path& directory, const ModelDescription& stored,
                  const std::string& file, const Checksum& checksum) {
  const auto listed = stored.file_checksums.find(file);
  if (listed == stored.file_checksums.end() || listed->second == checksum()) return;
  fail_as_changed(directory, file);
}

std::optional<ModelDescription> find_description(const fs::path& directory) {
  std::error_code not_a_path;
  if (!fs::exists(directory / kDescription, not_a_path)) return std::nullopt;
  return ModelDescription::read(directory / kDescription);
}

void check_description(const fs::path& directory, const ModelDescription& stored,
                       const ModelDescription& found, bool has_features) {
  const auto check = [&](std::string ModelDescription::*checksum, const char* file) {
    if (stored.*checksum != found.*checksum) fail_as_changed(directory, file);
  };
  check(&ModelDescription::vocabulary_checksum, stored.subwords ? kSubwords : kWords);
  if (stored.unk != found.unk) fail_as_changed(directory, kUnknownWord);
  const char* network = stored.kaldi_network ? kNetwork : kOwnNetwork;
  check(&ModelDescription::network_checksum, network);
  check_listed(directory, stored, network, [&] { return file_checksum(directory / network); });
  if (!has_features) {
    BUNA_WARN("{} cannot be checked against {}", (directory / kWordEmbedding).string(),
              (directory / kDescription).string());
    return;
  }
  check(&ModelDescription::embedding_checksum, kFeatureEmbedding);
  check(&ModelDescription::word_features_checksum, kWordFeatures);
}

}  // namespace

Model read_model_directory(const std::string& directory) {
  const fs::path root = directory;
  if (!fs::exists(root)) fail("the model {} does not exist", directory);
  // Read first, so that a newer version is said first.
  const std::optional<ModelDescription> description = find_description(root);
  const fs::path network_path = root / network_file_in(directory);
  if (!fs::exists(network_path)) {
    if (fs::exists(root / "config.json"))
      fail("{} is a pretrained model, which only scores", directory);
    fail("{} is not a finished model: there is no {}", directory, network_path.string());
  }
  Vocabulary vocabulary =
      read_vocabulary(root, description ? description->subwords : fs::exists(root / kSubwords));
  vocabulary.set_reads_prose(description && description->prose);
  Network network = read_directory_network(directory);

  // Kaldi prefers an expanded embedding, but model.json vouches only for the other.
  const bool by_word =
      fs::exists(root / kWordEmbedding) && !(description && fs::exists(root / kFeatureEmbedding));
  const FileName table = plain_path(root / (by_word ? kWordEmbedding : kFeatureEmbedding));
  const FileName features = by_word ? FileName{} : plain_path(root / kWordFeatures);
  EmbeddingSpec embedding = read_embedding(table, features, network, network_path);
  if (embedding.vocab_size() != vocabulary.size()) {
    fail("{} has {} words but {} lists {}; use the word list that the model was trained with",
         (by_word ? table : features).text, embedding.vocab_size(), (root / kWords).string(),
         vocabulary.size());
  }
  check_symbol_options(root, vocabulary);
  with_context(network_path,
               [&] { network.ngrams.validate(network.input_dim, vocabulary.size()); });
  if (description) {
    check_description(root, *description, ModelDescription::of(vocabulary, network, embedding),
                      !by_word);
  }

  Model model{std::move(network), WordVectors::of(std::move(embedding)), vocabulary.bos(),
              vocabulary.eos()};
  std::vector<float> logs;
  for (const double probability : read_directory_unigram(directory, vocabulary.size())) {
    logs.push_back(static_cast<float>(std::log(probability)));
  }
  model.log_unigram = SharedArray<float>(std::move(logs));
  model.vocabulary = std::move(vocabulary);
  model.reversed = description && description->reversed;
  return model;
}

const char* network_file_in(const std::string& directory) {
  const std::optional<ModelDescription> description = find_description(directory);
  const fs::path root = directory;
  const bool is_own = description ? !description->kaldi_network
                                  : !fs::exists(root / kNetwork) && fs::exists(root / kOwnNetwork);
  return is_own ? kOwnNetwork : kNetwork;
}

Network read_directory_network(const std::string& directory) {
  const fs::path path = fs::path(directory) / network_file_in(directory);
  return path.filename() == kNetwork ? read_nnet3(plain_path(path)) : read_network_file(path);
}

const char* write_directory_network(const std::string& directory, const Network& network) {
  if (!has_nnet3_form(network)) {
    write_network_file(network, fs::path(directory) / kOwnNetwork);
    return kOwnNetwork;
  }
  Output output(plain_path(fs::path(directory) / kNetwork), Durability::kOnDisk);
  KaldiWriter writer(output, true);
  write_nnet3(network, writer);
  output.close();
  return kNetwork;
}

std::vector<double> read_directory_unigram(const std::string& directory, int32_t vocab_size) {
  const fs::path root = directory;
  if (!fs::exists(root / kUnigram)) return {};
  std::vector<double> unigram = read_unigram_probs(plain_path(root / kUnigram), vocab_size);
  if (const std::optional<ModelDescription> description = find_description(root)) {
    check_listed(root, *description, kUnigram, [&] { return checksum_of(unigram); });
  }
  return unigram;
}

std::vector<Feature> read_feature_list(const std::string& directory, int embedding_rows) {
  const fs::path root = directory, path = root / kFeatures;
  std::vector<Feature> features = read_features(plain_path(path));
  if (features.size() != static_cast<size_t>(embedding_rows)) {
    fail("{} lists {} features but {} has {}; use the list that the model was trained with",
         path.string(), features.size(), (root / kFeatureEmbedding).string(), embedding_rows);
  }
  if (const std::optional<ModelDescription> description = find_description(root)) {
    check_listed(root, *description, kFeatures, [&] { return checksum_of(features); });
  }
  return features;
}

void write_vocabulary_files(const std::string& directory, const Vocabulary& vocabulary) {
  const fs::path root = directory;
  fs::create_directories((root / kWords).parent_path());
  vocabulary.write(plain_path(root / kWords));
  if (const Subwords* subwords = vocabulary.subwords()) {
    write_file(plain_path(root / kSubwords), subwords->bytes(), Durability::kOnDisk);
  }
  write_file(
      plain_path(root / kUnknownWord),
      vocabulary.unk() == kNoWord ? "" : fmt::format("{}\n", vocabulary.word(vocabulary.unk())),
      Durability::kOnDisk);
  write_file(plain_path(root / kSymbols),
             fmt::format("--bos-symbol={} --eos-symbol={} --brk-symbol={}\n", vocabulary.bos(),
                         vocabulary.eos(), vocabulary.brk()),
             Durability::kOnDisk);
}

void check_described_network(const std::string& path, int32_t bos, int32_t eos) {
  const fs::path directory = fs::path(path).parent_path();
  const auto description =
      fs::path(path).filename() == kNetwork ? find_description(directory) : std::nullopt;
  if (!description) return;
  check_listed(directory, *description, kNetwork, [&] { return file_checksum(path); });
  if (bos == description->bos && eos == description->eos) return;
  fail("--bos-symbol={} --eos-symbol={} contradict {}, which has {} and {}", bos, eos,
       (directory / kDescription).string(), description->bos, description->eos);
}

}  // namespace buna
