#pragma once

#include "matrix/device.h"

namespace buna {

// The base of a device that stands in front of another. Each operation becomes
//
//   Derived::perform(name, &Device::operation, arguments...)
//
// and each transfer or wait calls Derived::before_transfer() and then goes to the other device.
template <typename Derived>
class ForwardingDevice : public Device {
 public:
  explicit ForwardingDevice(Device& inner) : inner_(inner) {}

  std::string description() const override { return inner_.description(); }
  Counters counters() const override { return inner_.counters(); }
  double nominal_speed() const override { return inner_.nominal_speed(); }
  void* allocate(size_t bytes) override { return inner_.allocate(bytes); }
  void release(void* memory, size_t bytes) noexcept override { inner_.release(memory, bytes); }

  void upload(void* to, const void* from, size_t bytes) override {
    ready().upload(to, from, bytes);
  }
  void download(void* to, const void* from, size_t bytes) override {
    ready().download(to, from, bytes);
  }
  void upload(View to, ConstView from) override { ready().upload(to, from); }
  void download(View to, ConstView from) override { ready().download(to, from); }
  void synchronize() override { ready().synchronize(); }
  ClassifierOperations& classifier_operations() override { return ready().classifier_operations(); }
  ImageOperations& image_operations() override { return ready().image_operations(); }

  void fill(View out, float value) override { self().perform(__func__, &Device::fill, out, value); }
  void combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) override {
    self().perform(__func__, &Device::combine, in, rows, alpha, beta, out);
  }
  void multiply(ConstView a, ConstView b, float alpha, View out) override {
    self().perform(__func__, &Device::multiply, a, b, alpha, out);
  }
  void scale(View out, const float* factor) override {
    self().perform(__func__, &Device::scale, out, factor);
  }
  void broadcast(ConstView column, View out) override {
    self().perform(__func__, &Device::broadcast, column, out);
  }
  void sum_squares(ConstView in, double alpha, double beta, double* total) override {
    self().perform(__func__, &Device::sum_squares, in, alpha, beta, total);
  }
  void column_sums(const ColumnSums& op) override {
    self().perform(__func__, &Device::column_sums, op);
  }
  void gemm(const Gemm& op) override { self().perform(__func__, &Device::gemm, op); }
  void sparse_product(const SparseProduct& op) override {
    self().perform(__func__, &Device::sparse_product, op);
  }
  void activation_forward(const Activation& op) override {
    self().perform(__func__, &Device::activation_forward, op);
  }
  void activation_backward(const Activation& op) override {
    self().perform(__func__, &Device::activation_backward, op);
  }
  void self_repair(const SelfRepair& op) override {
    self().perform(__func__, &Device::self_repair, op);
  }
  void dropout(const Dropout& op) override { self().perform(__func__, &Device::dropout, op); }
  void lstm_forward(const Lstm& op) override {
    self().perform(__func__, &Device::lstm_forward, op);
  }
  void lstm_backward(const Lstm& op) override {
    self().perform(__func__, &Device::lstm_backward, op);
  }
  void output_layer(const OutputLayer& op) override {
    self().perform(__func__, &Device::output_layer, op);
  }
  void natural_gradient_scale(const NaturalGradientScale& op) override {
    self().perform(__func__, &Device::natural_gradient_scale, op);
  }
  void natural_gradient_update(const NaturalGradientUpdate& op) override {
    self().perform(__func__, &Device::natural_gradient_update, op);
  }
  void learner_step(const LearnerStep& op) override {
    self().perform(__func__, &Device::learner_step, op);
  }
  void max_change(const MaxChange& op) override {
    self().perform(__func__, &Device::max_change, op);
  }
  void target_scores(ConstView outputs, ConstView words, const int32_t* targets,
                     float* scores) override {
    self().perform(__func__, &Device::target_scores, outputs, words, targets, scores);
  }
  void apply_change(View change, const float* factor, const int32_t* rows, View values) override {
    self().perform(__func__, &Device::apply_change, change, factor, rows, values);
  }
  void finish_background() override { self().perform(__func__, &Device::finish_background); }

 protected:
  void before_transfer() {}

  Device& inner_;

 private:
  Derived& self() { return static_cast<Derived&>(*this); }
  Device& ready() {
    self().before_transfer();
    return inner_;
  }
};

}  // namespace buna
