#include "support/shared_data.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <iterator>

#include "base/error.h"

namespace buna {

void SharedDataTest::SetUp() {
  if (access(shared_path("golden").c_str(), R_OK) == 0) return;
  GTEST_SKIP() << "no reference data";
}

std::string SharedDataTest::shared_path(const std::string& relative) {
  const char* folder = std::getenv("BUNA_SHARED");
  return std::string(folder ? folder : BUNA_SOURCE_DIR "/../shared") + "/" + relative;
}

std::string SharedDataTest::shared_file(const std::string& relative) {
  std::ifstream file(shared_path(relative), std::ios::binary);
  if (!file) fail_with_errno("cannot read " + shared_path(relative));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace buna
