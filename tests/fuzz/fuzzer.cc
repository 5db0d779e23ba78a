// libFuzzer's way into the target that BUNA_FUZZ_TARGET names.
#include <sys/prctl.h>

#include <cstdlib>
#include <iterator>

#include "base/error.h"
#include "base/random.h"
#include "fuzz/harness.h"

namespace {

// Where sums overflow and limits lie. Changing bytes at random would seldom spell one.
constexpr std::string_view kEdgeNumbers[] = {
    "0",          "-1",          "1",          "2",          "1000",
    "65536",      "1048576",     "268435456",  "1073741824", "2147483646",
    "2147483647", "-2147483648", "4294967295", "1e-45",      "9223372036854775807",
    "1e-323",     "1e30",        "-1e30",      "3e38",       "-3e38",
    "1e308",      "-1e308",      "inf",        "-inf",       "nan"};

// Replaces one of the numbers that `text` spells. False if it finds none.
bool replace_number(std::string& text, buna::Random& random) {
  const size_t digit = text.find_first_of("0123456789", random.below(text.size()));
  if (digit == std::string::npos) return false;
  constexpr const char* kInNumber = "0123456789.-";
  const size_t begin = text.find_last_not_of(kInNumber, digit) + 1;
  text.replace(begin, text.find_first_not_of(kInNumber, digit) - begin,
               kEdgeNumbers[random.below(std::size(kEdgeNumbers))]);
  return true;
}

buna::fuzz::Target target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // clearing huge pages would take most of a run's time
  const char* name = std::getenv("BUNA_FUZZ_TARGET");
  target = buna::fuzz::find_target(name ? name : "");
  return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  buna::Random random(seed);
  if (random.below(5) == 0) {
    std::string text(data, size);
    if (replace_number(text, random)) return text.copy(data, max_size);
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  try {
    buna::fuzz::run(target, {data, size});
  } catch (const buna::Error&) {
    // The right answer to bad input.
  }
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
