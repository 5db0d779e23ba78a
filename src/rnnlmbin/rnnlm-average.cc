#include "base/error.h"
#include "base/log.h"
#include "formats/kaldi/average.h"
#include "io/fields.h"
#include "io/options.h"

namespace buna {
namespace {

constexpr const char* kUsage = R"(
Averages networks, or embedding matrices, of one shape.

Usage:   rnnlm-average [options] IN... OUT
Example: rnnlm-average 2.1.raw 2.2.raw 2.raw
         rnnlm-average --weights=1:3 a/word_embedding.mat b/word_embedding.mat mean.mat
)";

std::vector<double> parse_weights(const std::string& text) {
  std::vector<double> weights;
  for (const std::string_view field : split_at(text, ':')) {
    const std::optional<double> weight = parse_number<double>(field);
    if (!weight) fail("--weights must be numbers separated by colons, not {}", in_quotes(text));
    weights.push_back(*weight);
  }
  return weights;
}

void run(Options& options) {
  bool binary = true;
  std::string weights;
  options.add("binary", &binary, "Write in binary form");
  options.add("weights", &weights, "A weight for each input, as in 1:3; by default they are equal");
  const std::vector<std::string> args = options.parse(kUsage, 2, Options::kUnlimited);

  std::vector<FileName> inputs;
  for (size_t i = 0; i + 1 < args.size(); ++i) inputs.push_back(extended_name(args[i]));
  average_files(inputs,
                weights.empty() ? std::vector<double>(inputs.size(), 1) : parse_weights(weights),
                extended_name(args.back()), binary);
  BUNA_LOG("Wrote the average of {} inputs to {}", inputs.size(), args.back());
}

}  // namespace
}  // namespace buna

int main(int argc, char** argv) { return buna::run_program(argc, argv, buna::run); }
