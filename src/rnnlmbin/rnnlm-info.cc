#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include <filesystem>
#include <regex>
#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "formats/model_facts.h"
#include "formats/packed/packed_file.h"
#include "io/options.h"
#include "io/safetensors.h"
#include "ngram/arpa_reader.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Says what a model is: its size, vocabulary, training text and command, perplexity, and the programs
that can load it. It reads the whole model, and so finds any damage. MODEL is whatever rnnlm-rescore
takes. For a Kaldi network, a checkpoint or a classifier, it lists the components or tensors.

Usage:   rnnlm-info [options] MODEL
Example: rnnlm-info exp/model
         rnnlm-info exp/model/final.raw
)";

std::string describe_safetensors(const std::string& path) {
  const SafetensorsReader file(path);
  file.verify();
  std::string text;
  for (const char* key : {"format", "version"}) {
    if (file.metadata().count(key) != 0) text += fmt::format("{}: {}\n", key, file.metadata(key));
  }
  for (const std::string& name : file.names()) {
    const TensorInfo& info = file.info(name);
    text += fmt::format("tensor name={} shape={} bytes={}\n", name, fmt::join(info.shape, "x"),
                        info.bytes());
  }
  return text;
}

std::string describe_parts(const std::string& name) {
  std::error_code error;  // a long command is no path
  const FileName file = std::filesystem::is_directory(name, error)
                            ? plain_path(name + "/" + network_file_in(name))
                            : extended_name(name);
  if (is_safetensors_file(file.text)) return describe_safetensors(file.text);
  return read_kaldi_file(file, describe_nnet3);
}

bool is_whole_model(const std::string& name) {
  std::error_code error;
  if (is_safetensors_file(name)) return is_packed_file(name);
  return std::filesystem::is_regular_file(name, error) ? is_arpa_file(name)
                                                       : std::filesystem::is_directory(name, error);
}

// A model from a stranger must not command the terminal. Line ends stay.
std::string without_controls(const std::string& text) {
  static const std::regex kControl(R"([\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f])");
  return std::regex_replace(text, kControl, "?");
}

std::string describe_model(const std::string& name) {
  std::string text;
  for (const auto& [title, value] : model_facts(name)) {
    text += fmt::format("{:<12}{}\n", title + ":", boost::replace_all_copy(value, "\n", " "));
  }
  return text;
}

void run(Options& options) {
  bool parts = false;
  options.add("parts", &parts, "List a model's components or tensors instead");
  const std::string name = options.parse(kUsage, 1)[0];
  const bool summary = !parts && is_whole_model(name);
  write_file(plain_path("-"),
             without_controls(summary ? describe_model(name) : describe_parts(name)));
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
