#include <gtest/gtest.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <vector>

#include "base/prefetcher.h"
#include "base/stop_request.h"
#include "base/thread_pool.h"
#include "support/errors.h"

namespace buna {
namespace {

TEST(ThreadPool, RunsEveryTaskOnceAndNeverSharesAThreadNumber) {
  ThreadPool pool(4);
  std::vector<std::atomic<int>> busy(pool.size());
  for (int count = 0; count < 300; ++count) {
    std::vector<int> runs(count);
    pool.for_each(count, [&](int64_t task, int thread) {
      EXPECT_EQ(busy.at(thread)++, 0);
      pool.for_each(2, [&](int64_t, int inner_thread) { runs[task] += inner_thread == thread; });
      --busy[thread];
    });
    ASSERT_EQ(runs, std::vector<int>(count, 2));
  }
}

TEST(ThreadPool, TheBodyOfALoopOfOneTaskHasOneThreadToo) {
  ThreadPool pool(4);
  int available = 0;
  pool.for_each(1, [&](int64_t, int) { available = pool.available(); });
  EXPECT_EQ(available, 1);
  EXPECT_REFUSED(pool.for_each(1, [](int64_t, int) { fail("the only task"); }), "the only task");
  EXPECT_EQ(pool.available(), 4);
}

TEST(ThreadPool, RethrowsAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail_once = [](int64_t task, int) {
    if (task == 17) fail("task {}", task);
  };
  EXPECT_REFUSED(pool.for_each(100, fail_once), "task 17");
  std::atomic<int> runs{0};
  pool.for_each(100, [&](int64_t, int) { ++runs; });
  EXPECT_EQ(runs, 100);
}

TEST(ThreadPool, TakesItsDefaultFromTheEnvironmentInOrder) {
  const auto count_with = [](const char* name, const char* value) {
    setenv(name, value, 1);
    return default_thread_count();
  };
  const std::vector<const char*> names = {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS"};
  for (const char* name : names) unsetenv(name);
  EXPECT_EQ(count_with("NSLOTS", "7"), 7);
  EXPECT_EQ(count_with("SLURM_CPUS_PER_TASK", "5"), 5);
  EXPECT_EQ(count_with("OMP_NUM_THREADS", "3,2"), 3);
  EXPECT_EQ(count_with("OMP_NUM_THREADS", ""), 5);
  for (const char* name : names) unsetenv(name);
}

TEST(Prefetcher, DeliversItemsInOrderAndThenTheFailure) {
  int made = 0;
  Prefetcher<int> items([&](int& item) {
    if (made == 50) fail("ran dry");
    item = made++;
    return true;
  });
  for (int i = 0; i < 50; ++i) ASSERT_EQ(*items.next(), i);
  EXPECT_REFUSED(items.next(), "ran dry");
}

TEST(StopRequest, TurnsASignalIntoAFlag) {
  const StopRequest stop;
  EXPECT_FALSE(stop.made());
  std::raise(SIGTERM);
  EXPECT_TRUE(stop.made());
}

TEST(StopRequest, OutlivesARepeatedWarning) {
  const StopRequest stop;
  std::raise(SIGUSR1);
  std::raise(SIGUSR1);
  EXPECT_TRUE(stop.made());
}

}  // namespace
}  // namespace buna
