// The parts of OpenFst's binary layout that lattices and G.fst share. OpenFst's own reader
// allocates whatever a damaged file asks for, and takes an allocation for each state.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>

#include "io/kaldi/kaldi_reader.h"
#include "io/output.h"

namespace buna {

constexpr std::string_view kFstMagic = "\xd6\xfd\xb2\x7e";

struct FstHeader {
  std::string arc_type;
  int32_t start = 0, num_states = 0;
  std::unordered_map<int64_t, std::string> output_symbols{};  // are read, and never written

  // Only the type `vector` is accepted.
  static FstHeader read(KaldiReader& in);
  void write(Output& out) const;

  // Throws unless `state` is one of the states.
  void check_state(const KaldiReader& in, int64_t state) const {
    if (state < 0 || state >= num_states)
      in.fail("there is no state {} among {}", state, num_states);
  }
};

template <typename T>
T read_bare(KaldiReader& in) {
  const std::string_view bytes = in.input().look_ahead(sizeof(T));
  if (bytes.size() < sizeof(T)) in.fail("the input is cut short");
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  in.input().skip(sizeof(T));
  return value;
}

template <typename T>
void write_bare(Output& out, const T& value) {
  out.write(&value, sizeof(T));
}

// ", but an ARPA model" or the like, if the kind of the input is known.
std::string but_kind_of(const Input& input);

// A bare int64 that must lie in [0, 2^31).
int32_t read_count(KaldiReader& in, std::string_view what);

}  // namespace buna
