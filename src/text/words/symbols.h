// The words with a meaning of their own.
#pragma once

#include <array>
#include <string_view>

namespace buna {

enum class Symbol { kEpsilon, kBos, kEos, kBreak, kUnknown, kNone };

struct SymbolName {
  Symbol symbol;
  std::string_view usual, upper_case;
};

// In the order of Symbol, which is also that of their ids in a vocabulary made from counts.
constexpr std::array<SymbolName, 5> kSymbolNames = {{{Symbol::kEpsilon, "<eps>", "<EPS>"},
                                                     {Symbol::kBos, "<s>", "<S>"},
                                                     {Symbol::kEos, "</s>", "</S>"},
                                                     {Symbol::kBreak, "<brk>", "<BRK>"},
                                                     {Symbol::kUnknown, "<unk>", "<UNK>"}}};

inline Symbol symbol_of(std::string_view word) {
  for (const SymbolName& name : kSymbolNames) {
    if (word == name.usual || word == name.upper_case) return name.symbol;
  }
  return Symbol::kNone;
}

// What Vosk's graphs and some lexicons call <unk>.
inline bool is_other_unknown(std::string_view word) {
  return word == "[unk]" || word == "[UNK]" || word == "<oov>" || word == "<OOV>";
}

// What icefall and ESPnet call both ends of a sentence.
constexpr std::string_view kStartAndEnd = "<sos/eos>";

// A recogniser's token that text never has.
inline bool is_blank(std::string_view token) {
  return token == "<blk>" || token == "<blank>" || token == "<pad>";
}

}  // namespace buna
