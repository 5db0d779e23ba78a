// Part of libbuna, in place of linking OpenFst 1.7. Two releases of that library crash a process,
// and a host such as Kaldi has its own. The algorithms are templates in its headers, which leave
// only these symbols to the library. With another release, the linker still takes its libfst.
#include <cstdint>
#include <iosfwd>
#include <string>

// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static)
int32_t FLAGS_v = 0;
bool FLAGS_fst_align = false;
bool FLAGS_fst_error_fatal = true;
bool FLAGS_fst_verify_properties = false;
bool FLAGS_fst_default_cache_gc = true;
int64_t FLAGS_fst_default_cache_gc_limit = int64_t{1} << 20;

namespace fst {

// Of a result, it is always right to know nothing but that its input was in error.
constexpr uint64_t kErrorProperty = 4;
uint64_t RmEpsilonProperties(uint64_t input, bool /*delayed*/) { return input & kErrorProperty; }
uint64_t DeterminizeProperties(uint64_t input, bool /*subsequential*/, bool /*distinct*/) {
  return input & kErrorProperty;
}

// For verifying properties and writing files, which Buna never asks of OpenFst.
const char* PropertyNames[64];
struct FstHeader {
  bool Write(std::ostream& out, const std::string& name) const;
};
bool FstHeader::Write(std::ostream& /*out*/, const std::string& /*name*/) const { return false; }

}  // namespace fst
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)
