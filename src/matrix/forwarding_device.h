#pragma once

#include "matrix/device.h"

namespace buna {

// The base of a device that stands in front of another. It passes on all but the marks of steps.
class ForwardingDevice : public Device {
 public:
  explicit ForwardingDevice(Device& inner) : inner_(inner) { traits_ = inner.traits(); }

  std::string description() const override { return inner_.description(); }
  Counters counters() const override { return inner_.counters(); }
  double nominal_speed() const override { return inner_.nominal_speed(); }
  void* allocate(size_t bytes) override { return inner_.allocate(bytes); }
  void release(void* memory, size_t bytes) noexcept override { inner_.release(memory, bytes); }

  void upload(void* to, const void* from, size_t bytes) override { inner_.upload(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override {
    inner_.download(to, from, bytes);
  }
  void upload(View to, ConstView from) override { inner_.upload(to, from); }
  void download(View to, ConstView from) override { inner_.download(to, from); }
  void synchronize() override { inner_.synchronize(); }
  void run(const Operation& operation) override { inner_.run(operation); }

 protected:
  Device& inner_;
};

}  // namespace buna
