#include "base/error.h"
#include "formats/onnx/sherpa_onnx.h"
#include "formats/open_model.h"
#include "formats/packed/packed_file.h"
#include "formats/vosk/vosk_export.h"
#include "io/option_checks.h"
#include "io/options.h"
#include "score/own_text.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Writes a model in the form that another program loads. MODEL is a directory from rnnlm-fit, a
finished Kaldi RNNLM directory or, except for Vosk, a packed file. A Hugging Face folder can be
packed. OUT is, by --format:

  packed  one file, which the scoring programs map into memory and so open at once
  onnx    a folder for sherpa-onnx's --lm: no-state.onnx (offline) and with-state.onnx (streaming)
  vosk    the folder rnnlm/ of a Vosk model

Usage:   rnnlm-export [options] MODEL OUT
Example: rnnlm-export --format=packed --quantize=int8 exp/model model.safetensors
         rnnlm-export --format=packed --quantize=int8 SmolLM2-135M smol.safetensors
         rnnlm-export --format=onnx exp/model lm
         rnnlm-export --format=vosk --words=vosk/graph/words.txt exp/model vosk/rnnlm
)";

void run(Options& options) {
  std::string format = "packed", quantize = "none", words;
  options.add("format", &format, "packed, onnx or vosk");
  options.add("quantize", &quantize, "For packed: none, or int8 for a smaller and faster model");
  options.add("words", &words,
              "For vosk: the graph's words.txt, whose ids the export takes. By default the one in "
              "graph/ beside the output, or else the model's own");
  const std::vector<std::string> args = options.parse(kUsage, 2);
  require_one_of("format", format, {"packed", "onnx", "vosk"});
  require_one_of("quantize", quantize, {"none", "int8"});
  if (quantize != "none" && format != "packed") fail("--quantize is only for --format=packed");
  if (!words.empty() && format != "vosk") fail("--words is only for --format=vosk");

  if (format == "vosk") return export_vosk(args[0], words, args[1]);
  Model model = read_model(args[0]);
  model.verify();
  if (format == "onnx") {
    if (model.is_pretrained()) fail("{} is a pretrained model, which only scores", args[0]);
    return export_sherpa_onnx(std::move(model), args[1]);
  }
  if (quantize == "int8") {
    buna::quantize(model);
  } else {
    compact(model, /*int8=*/false);
  }
  write_packed_file(std::move(model), args[1], TrainingRecord::of_model(args[0]));
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
