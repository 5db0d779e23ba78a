#pragma once

#include <unistd.h>

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace buna {

// Lends objects that one thread at a time may use. There come to be as many as were ever in use at
// once.
template <typename Worker>
class Workers {
 public:
  using Factory = std::function<std::unique_ptr<Worker>()>;

  // Workers that own threads are of no use in a child of fork(), and cannot even be destroyed
  // there.
  explicit Workers(Factory make, bool own_threads = false)
      : make_(std::move(make)), process_(own_threads ? getpid() : 0) {}
  ~Workers() { abandon_inherited(); }

  // Calls job(worker). If it throws, the worker is dropped.
  template <typename Job>
  void lend(const Job& job) const {
    std::unique_ptr<Worker> worker = take();
    if (!worker) worker = make_();
    job(*worker);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(worker));
  }

 private:
  std::unique_ptr<Worker> take() const {
    const std::lock_guard lock(mutex_);
    abandon_inherited();
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }

  void abandon_inherited() const {
    if (process_ == 0 || process_ == getpid()) return;
    process_ = getpid();
    for (auto& worker : idle_) static_cast<void>(worker.release());
    idle_.clear();
  }

  Factory make_;
  mutable pid_t process_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace buna
