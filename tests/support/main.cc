// GoogleTest's main(), which also prints why tests were skipped. With BUNA_NO_SKIPS set, as it is
// in CI, a reason other than a missing card or instruction set fails the run.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <map>
#include <string>

namespace {

std::map<std::string, int> count_skips(const testing::UnitTest& all) {
  std::map<std::string, int> by_reason;
  for (int s = 0; s < all.total_test_suite_count(); ++s) {
    const testing::TestSuite& suite = *all.GetTestSuite(s);
    for (int t = 0; t < suite.total_test_count(); ++t) {
      const testing::TestResult& result = *suite.GetTestInfo(t)->result();
      if (result.Skipped()) ++by_reason[result.GetTestPartResult(0).message()];
    }
  }
  return by_reason;
}

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  int status = RUN_ALL_TESTS();
  const std::string program = argv[0];
  for (const auto& [reason, count] : count_skips(*testing::UnitTest::GetInstance())) {
    fmt::print("SKIPPED [{}] {}: {}\n", count, program.substr(program.rfind('/') + 1), reason);
    const bool allowed =
        reason.rfind("needs a card", 0) == 0 || reason.rfind("needs an instruction set", 0) == 0;
    if (!allowed && std::getenv("BUNA_NO_SKIPS")) status = 1;
  }
  return status;
}
