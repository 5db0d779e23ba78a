#include "cudamatrix/exchange_watch.h"

#include <future>

#include "support/errors.h"

namespace buna {
namespace {

// A second abort would throw.
class ThreadOfExchangeWatchTest : public testing::Test {
 protected:
  std::atomic<bool> broken{false};
  std::promise<void> aborted;
  std::future<void> exchange = aborted.get_future();  // which ends in no other way
  std::optional<ExchangeWatch> watch{std::in_place,
                                     [&] { return broken ? "the network is down" : ""; },
                                     [&] { aborted.set_value(); }, 0};
};

TEST_F(ThreadOfExchangeWatchTest, AFaultEndsTheWaitAndFailsAllThatFollows) {
  int started = 0;
  watch->start([&] { ++started; });
  broken = true;
  exchange.wait();
  EXPECT_REFUSED(watch->check(), "the network is down");
  EXPECT_REFUSED(watch->start([&] { ++started; }), "the network is down");
  EXPECT_EQ(started, 1);
}

TEST_F(ThreadOfExchangeWatchTest, AFailingProcessDoesNotWaitForEver) {
  watch->set_leaving(true);
  exchange.wait();
  EXPECT_REFUSED(watch->check(), "did not join");
}

TEST_F(ThreadOfExchangeWatchTest, OtherwiseItAbortsAtTheEnd) {
  EXPECT_EQ(exchange.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  watch.reset();
  EXPECT_EQ(exchange.wait_for(std::chrono::seconds(0)), std::future_status::ready);
}

}  // namespace
}  // namespace buna
