// Reference data, such as files made by Kaldi, lies outside the project: in $BUNA_SHARED, or else
// in a folder `shared` beside it.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace buna {

// A fixture whose tests are skipped without the data.
class SharedDataTest : public testing::Test {
 protected:
  void SetUp() override;

  static std::string shared_path(const std::string& relative);
  // The bytes of a file there.
  static std::string shared_file(const std::string& relative);
};

}  // namespace buna
