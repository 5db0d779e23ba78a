#include "lat/formats/fst_file.h"

#include <limits>
#include <vector>

#include "io/fields.h"

namespace buna {
namespace {

constexpr int32_t kVersion = 2;
constexpr int32_t kHasInputSymbols = 1, kHasOutputSymbols = 2;
constexpr uint64_t kExpandedAndMutable = 3;

std::string read_string(KaldiReader& in) {
  std::vector<char> letters;
  in.read_array(read_bare<int32_t>(in), &letters);
  return {letters.begin(), letters.end()};
}

void write_string(Output& out, std::string_view text) {
  write_bare(out, static_cast<int32_t>(text.size()));
  out.write(text);
}

std::unordered_map<int64_t, std::string> read_symbol_table(KaldiReader& in) {
  read_bare<int32_t>(in);  // its magic number
  read_string(in);         // its name
  read_bare<int64_t>(in);  // the next free key
  std::unordered_map<int64_t, std::string> symbols;
  for (int32_t left = read_count(in, "symbols"); left > 0; --left) {
    std::string symbol = read_string(in);
    symbols[read_bare<int64_t>(in)] = std::move(symbol);
  }
  return symbols;
}

}  // namespace

std::string but_kind_of(const Input& input) {
  return input.kind().empty() ? "" : fmt::format(", but {}", input.kind());
}

int32_t read_count(KaldiReader& in, std::string_view what) {
  const auto count = read_bare<int64_t>(in);
  if (count < 0 || count > std::numeric_limits<int32_t>::max() - 2) {
    in.fail("the input is damaged: it announces {} {}", count, what);
  }
  return static_cast<int32_t>(count);
}

FstHeader FstHeader::read(KaldiReader& in) {
  if (!starts_with(in.input().look_ahead(kFstMagic.size()), kFstMagic)) {
    in.fail("this is not an OpenFst file{}", but_kind_of(in.input()));
  }
  in.input().skip(kFstMagic.size());
  if (const std::string type = read_string(in); type != "vector") {
    in.fail("the FST's type is {}; convert it: fstconvert --fst_type=vector", in_quotes(type));
  }
  FstHeader header;
  header.arc_type = read_string(in);
  if (const auto version = read_bare<int32_t>(in); version != kVersion) {
    in.fail("the FST's version is {}, not {}", version, kVersion);
  }
  const auto flags = read_bare<int32_t>(in);
  read_bare<uint64_t>(in);  // properties, which are not to be trusted
  const auto start = read_bare<int64_t>(in);
  header.num_states = read_count(in, "states");
  read_bare<int64_t>(in);  // the number of arcs, usually 0
  if (start != -1) header.check_state(in, start);
  header.start = static_cast<int32_t>(start);
  if (flags & kHasInputSymbols) read_symbol_table(in);
  if (flags & kHasOutputSymbols) header.output_symbols = read_symbol_table(in);
  return header;
}

void FstHeader::write(Output& out) const {
  out.write(kFstMagic);
  write_string(out, "vector");
  write_string(out, arc_type);
  write_bare(out, kVersion);
  write_bare<int32_t>(out, 0);
  write_bare(out, kExpandedAndMutable);
  write_bare<int64_t>(out, num_states > 0 ? start : -1);
  write_bare<int64_t>(out, num_states);
  write_bare<int64_t>(out, 0);
}

}  // namespace buna
