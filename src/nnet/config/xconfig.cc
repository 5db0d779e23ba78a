#include "nnet/config/xconfig.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "io/fields.h"
#include "nnet/config/network_builder.h"
#include "nnet/config/xconfig_line.h"

namespace buna {
namespace {

// What a line's type, such as relu-renorm-dropout-layer, asks for.
struct LineKinds {
  std::string type;                               // without the stages
  std::vector<std::shared_ptr<LayerKind>> kinds;  // its own, then theirs. None if it is unknown
};

LineKinds kinds_of(std::string_view type) {
  LineKinds found{std::string(type), {}};
  std::vector<std::shared_ptr<LayerKind>> unused = all_layer_kinds();
  for (auto kind = unused.begin(); kind != unused.end();) {
    const LayerKind::Names names = (*kind)->names();
    const std::string ending = fmt::format("-{}-layer", names.stage);
    const bool is_own = std::count(names.types.begin(), names.types.end(), found.type) > 0;
    if (!is_own && (names.stage.empty() || !ends_with(found.type, ending))) {
      ++kind;
      continue;
    }
    found.kinds.insert(found.kinds.begin(), *kind);
    if (is_own) return found;
    found.type.replace(found.type.size() - ending.size(), ending.size(), "-layer");
    unused.erase(kind);
    kind = unused.begin();
  }
  return {};
}

// Adds the layers of one line, each of which reads the one before. The last is then known as
// `name`.
void add_line(NetworkBuilder& builder, std::string_view type, Settings& settings,
              const std::string& name, NamedInput input, Random& random,
              int64_t most_parameters = INT64_MAX) {
  const auto [own_type, kinds] = kinds_of(type);
  if (kinds.empty()) fail("unknown layer {}; docs/networks.md lists the layers", in_quotes(type));
  const Settings given = settings;
  for (const std::shared_ptr<LayerKind>& kind : kinds) {
    Settings own = given;  // an option is for every layer that knows it
    const bool is_stage = kind != kinds.front();
    XconfigLine line{is_stage ? std::string_view() : own_type,
                     is_stage ? fmt::format("{}.{}", name, kind->names().stage) : name,
                     builder.dim(input),
                     kinds.size() > 1,
                     own,
                     random,
                     most_parameters};
    builder.add(name, input, {line.name, {}, kind, kind->configure(line)});
    settings.keep_only(own);
    input = plain_input(name);
  }
}

InputNgrams take_ngrams(Settings& settings) {
  InputNgrams ngrams;
  ngrams.wanted = settings.take("ngrams", 0);
  check_range("ngrams", ngrams.wanted, 0, InputNgrams::kMaxCount);
  if (ngrams.wanted == 0) return ngrams;
  ngrams.order = settings.take("ngram-order", 3);
  check_range("ngram-order", ngrams.order, 2, InputNgrams::kMaxOrder);
  return ngrams;
}

}  // namespace

bool is_xconfig_layer(std::string_view type) { return !kinds_of(type).kinds.empty(); }

Network parse_xconfig(std::string_view text, const std::string& file_name, uint64_t seed) {
  Random random(seed);
  std::optional<NetworkBuilder> builder;
  std::vector<std::string> names;
  InputNgrams ngrams;
  bool has_output = false;
  for_each_config_line(text, file_name, [&](std::string_view kind, Settings& settings) {
    if (!builder && kind != "input") fail("expected `input name=input dim=...` first");
    const std::string name = settings.require_name("name");
    if (!builder) {
      if (name != "input") fail("the input must have name=input");
      builder.emplace(settings.require_dim("dim"));
      ngrams = take_ngrams(settings);
    } else {
      if (kind == "input") fail("a network has only one input");
      if (has_output) fail("the output-layer must be the last");
      if (builder->has(name)) fail("an earlier layer is named {} too", name);
      add_line(*builder, kind, settings, name,
               parse_descriptor(settings.take("input", names.back()), names), random);
      has_output = kind == "output-layer";
    }
    names.push_back(name);
  });
  if (!builder || !has_output) fail("{}: there is no output-layer", file_name);
  Network network = with_context(file_name, [&] { return builder->finish(plain_input("output")); });
  network.ngrams = ngrams;
  return network;
}

Network parse_xconfig_layer(std::string_view kind, Settings& settings, const std::string& name,
                            int input_dim, uint64_t seed, int64_t most_parameters) {
  Random random(seed);
  NetworkBuilder builder(input_dim);
  add_line(builder, kind, settings, name, plain_input("input"), random, most_parameters);
  return builder.finish(plain_input(name));
}

}  // namespace buna
