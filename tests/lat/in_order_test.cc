#include "lat/in_order.h"

#include <numeric>
#include <thread>
#include <vector>

#include "support/errors.h"

namespace buna {
namespace {

// Passes on the numbers below 300, and fails in stage `failing_stage` at number 100.
void count_up(int failing_stage, std::vector<int>* written) {
  const auto pass = [&](int stage, int number) {
    if (stage == failing_stage && number == 100) fail("stage {}", stage);
    return number;
  };
  ThreadPool pool(4);
  int next = 0;
  process_in_order(
      pool, [&] { return next < 300 ? std::optional(pass(1, next++)) : std::nullopt; },
      [&](int number, int /*thread*/) {
        if (number % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        return pass(2, number);
      },
      [&](int number) { written->push_back(pass(3, number)); });
}

TEST(ProcessInOrder, KeepsTheOrderAndWritesNothingPastAFailure) {
  for (int stage = 0; stage <= 3; ++stage) {
    std::vector<int> written;
    if (stage == 0) {
      count_up(stage, &written);
    } else {
      EXPECT_REFUSED(count_up(stage, &written), fmt::format("stage {}", stage));
    }
    std::vector<int> wanted(stage == 0 ? 300 : std::min<size_t>(written.size(), 100));
    std::iota(wanted.begin(), wanted.end(), 0);
    EXPECT_EQ(written, wanted);
  }
}

}  // namespace
}  // namespace buna
