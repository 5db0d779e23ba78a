#include "parallel/ranks.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "cudamatrix/gpu_collectives.h"

namespace buna {
namespace {

class LoneCollectives final : public Collectives {
 public:
  void start_sum(Span<float> /*values*/) override {}
  void start_sum(Span<double> /*values*/) override {}
  void start_sum_parts(Span<float> /*parts*/) override {}
  void start_gather(Span<float> /*parts*/) override {}
  void start_broadcast(Span<float> /*values*/, int /*from*/) override {}
  void finish() override {}
};

// NCCL would call it "invalid usage".
void refuse_shared_cards(Ranks& ranks, const std::string& card) {
  const std::vector<int32_t> own(card.begin(), card.end()), all = ranks.concatenate(own);
  for (int other = 0; other < ranks.rank(); ++other) {
    if (!std::equal(own.begin(), own.end(), &all[other * own.size()])) continue;
    fail(
        "ranks {} and {} have the same GPU, {}; start no more ranks on a machine than it has cards",
        other, ranks.rank(), card);
  }
}

}  // namespace

Share share_of(int items, int part, int parts) {
  const int least = items / parts, larger = items % parts;
  return {least * part + std::min(part, larger), least + (part < larger ? 1 : 0)};
}

void Ranks::send(int /*to*/, const void* /*data*/, size_t /*bytes*/) {
  assertion_failed("there is another rank", __FILE_NAME__, __LINE__);
}

int Ranks::receive(int /*from*/, void* /*data*/, size_t /*bytes*/) {
  assertion_failed("there is another rank", __FILE_NAME__, __LINE__);
}

bool Ranks::any(bool own) {
  double count = own ? 1 : 0;
  sum({&count, 1});
  return count > 0;
}

std::string Ranks::leaders_text(std::string own) {
  own.resize(leaders(own.size()));
  broadcast(own.data(), own.size());
  return own;
}

void Ranks::require_same(std::string_view fingerprint, std::string_view what) {
  const size_t hash = std::hash<std::string_view>()(fingerprint);
  if (leaders(hash) == hash) return;
  fail("rank {} and rank 0 differ in {}; every rank needs the same command and files", rank_, what);
}

std::unique_ptr<Collectives> Ranks::collectives(Device& device) {
  if (size_ == 1) return host_collectives();
  const std::string& card = device.traits().card;
  const bool on_gpu = !card.empty();
  if (leaders(on_gpu) != on_gpu) {
    fail("rank {} has {} GPU, unlike rank 0; give one to every rank, or use --use-gpu=no", rank_,
         on_gpu ? "a" : "no");
  }
  if (!on_gpu) return host_collectives();
  refuse_shared_cards(*this, card);
  return gpu::open_collectives(device, rank_, size_,
                               [this](void* data, size_t bytes) { broadcast(data, bytes); });
}

std::unique_ptr<Collectives> Ranks::host_collectives() {
  return std::make_unique<LoneCollectives>();
}

}  // namespace buna
