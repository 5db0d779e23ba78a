#include <algorithm>
#include <climits>
#include <numeric>

#include "base/error.h"
#include "base/log.h"
#include "cudamatrix/gpu_collectives.h"
#include "parallel/mpi/join_ranks.h"
#include "parallel/mpi/mpi_session.h"

namespace buna {
namespace {

constexpr int kMessageTag = 0;

// MPI counts in ints.
int count_of(size_t size) {
  if (size > INT_MAX) fail("MPI cannot exchange {} numbers at once; use a smaller minibatch", size);
  return static_cast<int>(size);
}

class MpiCollectives final : public Collectives {
 public:
  explicit MpiCollectives(MpiSession& session) : session_(session) {}

  void start_sum(Span<float> values) override { sum(values.data(), values.size(), MPI_FLOAT); }
  void start_sum(Span<double> values) override { sum(values.data(), values.size(), MPI_DOUBLE); }

  // Open MPI's own reduce-scatter has one rank do all the adding.
  void start_sum_parts(Span<float> parts) override {
    if (!own_part_.empty()) finish();
    const size_t count = parts.size() / session_.size();
    own_part_ = parts.subspan(count * session_.rank(), count);
    if (terms_.size() < parts.size()) terms_.resize(parts.size());
    session_.start(&pending_, [&](MPI_Request* request) {
      MPI_Ialltoall(parts.data(), count_of(count), MPI_FLOAT, terms_.data(), count_of(count),
                    MPI_FLOAT, MPI_COMM_WORLD, request);
    });
  }

  void start_gather(Span<float> parts) override {
    session_.start(&pending_, [&](MPI_Request* request) {
      MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, parts.data(),
                     count_of(parts.size() / session_.size()), MPI_FLOAT, MPI_COMM_WORLD, request);
    });
  }

  void start_broadcast(Span<float> values, int from) override {
    session_.start(&pending_, [&](MPI_Request* request) {
      MPI_Ibcast(values.data(), count_of(values.size()), MPI_FLOAT, from, MPI_COMM_WORLD, request);
    });
  }

  void finish() override {
    session_.wait(&pending_);
    const size_t count = own_part_.size();
    for (int rank = 0; rank < session_.size(); ++rank) {
      if (rank == session_.rank()) continue;
      const float* terms = terms_.data() + count * rank;
      float* sums = own_part_.data();
#pragma omp simd
      for (size_t i = 0; i < count; ++i) sums[i] += terms[i];
    }
    own_part_ = {};
  }

 private:
  void sum(void* data, size_t count, MPI_Datatype type) {
    session_.start(&pending_, [&](MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, data, count_of(count), type, MPI_SUM, MPI_COMM_WORLD, request);
    });
  }

  MpiSession& session_;
  std::vector<MPI_Request> pending_;
  Span<float> own_part_;  // to which the other ranks' terms are still to be added
  std::vector<float> terms_;
};

class MpiRanks final : public Ranks {
 public:
  explicit MpiRanks(int launched) {
    rank_ = session_.rank();
    size_ = session_.size();
    gpu::assign_card(session_.rank_on_machine());
    if (!leads()) log_only_errors();
    if (size_ == launched) return;
    fail("{} ranks were started, but MPI joined {}; with srun, add --mpi=pmix", launched, size_);
  }

  void sum(Span<double> values) override {
    MpiCollectives collectives(session_);
    collectives.start_sum(values);
    collectives.finish();
  }

  void broadcast(void* data, size_t bytes) override {
    in_pieces(bytes, [&](size_t offset, int count, MPI_Request* request) {
      MPI_Ibcast(static_cast<char*>(data) + offset, count, MPI_BYTE, 0, MPI_COMM_WORLD, request);
    });
  }

  std::vector<int32_t> concatenate(Span<const int32_t> own) override {
    std::vector<int> counts(size_), offsets(size_ + 1);
    const int count = count_of(own.size());
    run([&](MPI_Request* request) {
      MPI_Iallgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD, request);
    });
    std::partial_sum(counts.begin(), counts.end(), offsets.begin() + 1);
    std::vector<int32_t> all(offsets.back());
    run([&](MPI_Request* request) {
      MPI_Iallgatherv(own.data(), count, MPI_INT32_T, all.data(), counts.data(), offsets.data(),
                      MPI_INT32_T, MPI_COMM_WORLD, request);
    });
    return all;
  }

  void send(int to, const void* data, size_t bytes) override {
    in_pieces(bytes, [&](size_t offset, int count, MPI_Request* request) {
      MPI_Isend(static_cast<const char*>(data) + offset, count, MPI_BYTE, to, kMessageTag,
                MPI_COMM_WORLD, request);
    });
  }

  int receive(int from, void* data, size_t bytes) override {
    if (from == kAnyRank) from = session_.next_sender(kMessageTag);
    in_pieces(bytes, [&](size_t offset, int count, MPI_Request* request) {
      MPI_Irecv(static_cast<char*>(data) + offset, count, MPI_BYTE, from, kMessageTag,
                MPI_COMM_WORLD, request);
    });
    return from;
  }

 private:
  std::unique_ptr<Collectives> host_collectives() override {
    return std::make_unique<MpiCollectives>(session_);
  }

  template <typename Start>
  void run(const Start& start) {
    session_.start(&pending_, start);
    session_.wait(&pending_);
  }

  // Runs start(offset, count, request) on pieces whose sizes fit an int.
  template <typename Start>
  void in_pieces(size_t bytes, const Start& start) {
    constexpr size_t kPiece = size_t{1} << 30;
    for (size_t offset = 0; offset < bytes; offset += kPiece) {
      const int count = count_of(std::min(kPiece, bytes - offset));
      run([&](MPI_Request* request) { start(offset, count, request); });
    }
  }

  MpiSession session_;
  std::vector<MPI_Request> pending_;
};

}  // namespace

std::unique_ptr<Ranks> start_mpi(int launched_ranks) {
  return std::make_unique<MpiRanks>(launched_ranks);
}

}  // namespace buna
