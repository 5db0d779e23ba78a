#include "base/progress.h"

#include <gtest/gtest.h>

namespace buna {
namespace {

TEST(ProgressTest, FormatsDurations) {
  EXPECT_EQ(format_duration(41.6), "42s");
  EXPECT_EQ(format_duration(187), "3m07s");
  EXPECT_EQ(format_duration(7500), "2h05m");
}

TEST(ProgressTest, FitsTheBarToTheTerminal) {
  EXPECT_EQ(progress_bar("Epoch 1", 0.5, ", 9s left", 70), "Epoch 1 [=====     ]  50%, 9s left");
  EXPECT_EQ(progress_bar("Epoch 1", 1, ", 9s left", 21), "Epoch 1 [===] 100%");
  EXPECT_EQ(progress_bar("Epoch 1", 1, ", 9s left, 5 words", 33), "Epoch 1 [====] 100%, 9s left");
  EXPECT_EQ(progress_bar("Epoch 1", 1, "", 4), "Epoc");
}

TEST(ProgressTest, KeepsAShortJobOutOfALogFile) {
  testing::internal::CaptureStderr();
  {
    Progress progress("Job", Progress::Shown::kAlways);
    for (int step = 0; step <= 100; ++step) progress.update(step / 100.0, "detail");
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

}  // namespace
}  // namespace buna
