#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/span.h"
#include "matrix/collectives.h"

namespace buna {

class Device;

// Items `first` to `first + count - 1`.
struct Share {
  int first = 0;
  int count = 0;
};

// Part `part` of `parts` nearly equal ones. The earlier ones are never the smaller.
Share share_of(int items, int part, int parts);

// The processes of a job, and what they tell each other in host memory. This class itself is a job
// of one process; join_ranks() gives the real one. Apart from send() and receive(), all ranks make
// the same calls in the same order, from one thread. A rank that waits sleeps. If one fails or is
// lost, all end.
class Ranks {
 public:
  static constexpr int kAnyRank = -1;

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  int rank() const { return rank_; }
  int size() const { return size_; }
  // The leader is the rank that writes files and the log.
  bool leads() const { return rank_ == 0; }
  Share own_share(int items) const { return share_of(items, rank_, size_); }

  virtual void sum(Span<double> /*values*/) {}
  // From the leader to the others.
  virtual void broadcast(void* /*data*/, size_t /*bytes*/) {}
  // All ranks' lists, one after another.
  virtual std::vector<int32_t> concatenate(Span<const int32_t> own) {
    return {own.begin(), own.end()};
  }
  // The receiver must know the size. receive() returns the sender.
  virtual void send(int to, const void* data, size_t bytes);
  virtual int receive(int from, void* data, size_t bytes);

  // These make a decision common, such as one that rests on a signal or a clock.
  bool any(bool own);
  template <typename T>
  T leaders(T own) {
    static_assert(std::is_trivially_copyable_v<T>);
    broadcast(&own, sizeof own);
    return own;
  }
  std::string leaders_text(std::string own);

  // Throws Error on a rank whose `fingerprint` is not the leader's. `what` names it to the user.
  void require_same(std::string_view fingerprint, std::string_view what);

  // For that device's memory: MPI's between CPUs, NCCL's between GPUs.
  std::unique_ptr<Collectives> collectives(Device& device);

 protected:
  virtual std::unique_ptr<Collectives> host_collectives();

  int rank_ = 0, size_ = 1;
};

}  // namespace buna
