#include <fmt/format.h>
#include <filesystem>
#include "formats/directory/model_directory.h"
#include "formats/kaldi/nnet3_file.h"
#include "io/options.h"
#include "io/safetensors.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Prints a network's size, nodes and components. For a packed model, a checkpoint or a classifier,
it verifies the checksum and lists the tensors.

Usage:   rnnlm-info [options] NETWORK|DIRECTORY|PACKED
Example: rnnlm-info final.raw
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

std::string describe(const std::string& name) {
  std::error_code error;  // a long command is no path
  const FileName file = std::filesystem::is_directory(name, error)
                            ? plain_path(name + "/" + network_file_in(name))
                            : extended_name(name);
  if (is_safetensors_file(file.text)) return describe_safetensors(file.text);
  return read_kaldi_file(file, describe_nnet3);
}

void run(Options& options) { write_file(plain_path("-"), describe(options.parse(kUsage, 1)[0])); }

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
