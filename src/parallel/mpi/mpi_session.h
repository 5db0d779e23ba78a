#pragma once

#include <mpi.h>

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace buna {

// MPI from start to end. Its blocking calls spin, and wait for ever for a rank that is gone. So all
// calls here are non-blocking, waits sleep, and each rank listens for its neighbour's heartbeat.
class MpiSession {
 public:
  MpiSession();
  ~MpiSession();

  int rank() const { return rank_; }
  int size() const { return size_; }
  int rank_on_machine() const { return rank_on_machine_; }

  // Calls start(MPI_Request*), and adds that request to `pending`.
  template <typename Start>
  void start(std::vector<MPI_Request>* pending, const Start& start) {
    const std::lock_guard lock(mutex_);
    start(&pending->emplace_back());
    test(*pending);  // MPI works on a request only while it is being called
  }
  // Empties `pending`.
  void wait(std::vector<MPI_Request>* pending);
  // Waits for a message, leaves it to be received, and returns its sender.
  int next_sender(int tag);

 private:
  template <typename Done>
  void sleep_until(const Done& done);
  static bool test(std::vector<MPI_Request>& pending);
  void exchange_heartbeats(double patience);
  void stop_heartbeats();

  int rank_ = 0, size_ = 1, rank_on_machine_ = 0;
  std::string watched_machine_;  // that of the rank before this one
  MPI_Comm heartbeats_ = MPI_COMM_NULL;
  std::mutex mutex_;  // held in every call of MPI
  std::condition_variable stop_;
  bool stopping_ = false;
  std::thread heart_;
};

}  // namespace buna
