#include "formats/open_model.h"

#include <filesystem>
#include <utility>

#include "formats/directory/model_directory.h"
#include "formats/huggingface/huggingface_folder.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/packed/packed_file.h"
#include "io/option_checks.h"

namespace buna {

Model read_model(const std::string& path) {
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(path, unreadable)) return read_packed_file(path);
  return is_huggingface_folder(path) ? read_huggingface_folder(path) : read_model_directory(path);
}

Model read_model(const KaldiModelFiles& files) {
  Network network = read_nnet3(files.network);
  EmbeddingSpec embedding =
      read_embedding(extended_name(files.word_embedding), {}, network, files.network);
  require_word_id("bos-symbol", files.bos, embedding.vocab_size());
  require_word_id("eos-symbol", files.eos, embedding.vocab_size());
  check_described_network(files.network, files.bos, files.eos);
  return {std::move(network), WordVectors::of(std::move(embedding)), files.bos, files.eos};
}

}  // namespace buna
