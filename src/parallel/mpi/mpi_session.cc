#include "parallel/mpi/mpi_session.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <exception>

#include "base/error.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "io/fields.h"

namespace buna {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr double kHeartbeatSeconds = 0.25;
// A wait polls for about as long as the shortest sleep takes. Then it sleeps for a share of the
// time that it has waited, so that it ends at most that much too late. It never yields: on a busy
// core, that would put it behind every other process.
constexpr double kPollingSeconds = 100e-6, kSleepingShare = 1.0 / 16, kLongestSleep = 5e-3;

double seconds_of_patience() {
  const char* text = std::getenv("BUNA_RANK_TIMEOUT");
  if (!text) return 60;
  const std::optional<double> seconds = parse_number<double>(text);
  if (!seconds || !(*seconds >= 1))
    fail("BUNA_RANK_TIMEOUT must be 1 or more seconds, not '{}'", text);
  return *seconds;
}

}  // namespace

MpiSession::MpiSession() {
  const double patience = seconds_of_patience();
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  if (threading < MPI_THREAD_SERIALIZED) fail("this MPI library does not support threads");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank_on_machine_);
  MPI_Comm_free(&machine);

  MPI_Comm_dup(MPI_COMM_WORLD, &heartbeats_);
  char name[MPI_MAX_PROCESSOR_NAME] = {};
  int length = 0;
  MPI_Get_processor_name(name, &length);
  MPI_Sendrecv_replace(name, sizeof name, MPI_CHAR, (rank_ + 1) % size_, 0,
                       (rank_ + size_ - 1) % size_, 0, heartbeats_, MPI_STATUS_IGNORE);
  watched_machine_ = name;
  heart_ = std::thread([this, patience] { exchange_heartbeats(patience); });
}

MpiSession::~MpiSession() {
  if (std::uncaught_exceptions() > 0) {
    stop_heartbeats();
    std::atexit([] { MPI_Abort(MPI_COMM_WORLD, kErrorStatus); });
    return;
  }
  std::vector<MPI_Request> pending;
  start(&pending, [](MPI_Request* request) { MPI_Ibarrier(MPI_COMM_WORLD, request); });
  wait(&pending);
  stop_heartbeats();
  MPI_Finalize();
}

bool MpiSession::test(std::vector<MPI_Request>& pending) {
  int done = 0;
  MPI_Testall(static_cast<int>(pending.size()), pending.data(), &done, MPI_STATUSES_IGNORE);
  return done != 0;
}

template <typename Done>
void MpiSession::sleep_until(const Done& done) {
  const Stopwatch clock;
  for (std::unique_lock lock(mutex_); !done(); lock.lock()) {
    lock.unlock();
    const double waited = clock.seconds();
    if (waited < kPollingSeconds) continue;
    std::this_thread::sleep_for(Seconds(std::min(waited * kSleepingShare, kLongestSleep)));
  }
}

void MpiSession::wait(std::vector<MPI_Request>* pending) {
  sleep_until([&] { return test(*pending); });
  pending->clear();
}

int MpiSession::next_sender(int tag) {
  MPI_Status status{};
  sleep_until([&] {
    int arrived = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &arrived, &status);
    return arrived != 0;
  });
  return status.MPI_SOURCE;
}

// Silence is counted in beats and not by the clock, so a job that was suspended can go on.
void MpiSession::exchange_heartbeats(double patience) {
  const int next = (rank_ + 1) % size_, watched = (rank_ + size_ - 1) % size_;
  std::vector<MPI_Request> sent{MPI_REQUEST_NULL};
  int silent_beats = 0;
  std::unique_lock lock(mutex_);
  while (!stop_.wait_for(lock, Seconds(kHeartbeatSeconds), [this] { return stopping_; })) {
    if (test(sent)) MPI_Isend(nullptr, 0, MPI_BYTE, next, 0, heartbeats_, sent.data());
    ++silent_beats;
    for (int arrived = 0;; silent_beats = 0) {
      MPI_Iprobe(watched, 0, heartbeats_, &arrived, MPI_STATUS_IGNORE);
      if (!arrived) break;
      MPI_Recv(nullptr, 0, MPI_BYTE, watched, 0, heartbeats_, MPI_STATUS_IGNORE);
    }
    if (silent_beats * kHeartbeatSeconds <= patience) continue;
    BUNA_LOG_AT("ERROR",
                "rank {} on {} is lost: it has been silent for {:g} seconds; --resume goes on from "
                "the last checkpoint",
                watched, watched_machine_, patience);
    MPI_Abort(MPI_COMM_WORLD, kErrorStatus);
  }
}

void MpiSession::stop_heartbeats() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  heart_.join();
}

}  // namespace buna
