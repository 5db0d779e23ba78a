#include "matrix/cpu_device.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/error.h"
#include "base/memory_limit.h"
#include "matrix/classifier_operations.h"
#include "matrix/cpu/kernels.h"
#include "matrix/image_operations.h"
#include "matrix/scalar_math.h"

namespace buna {
namespace {

#ifndef BUNA_ADDRESS_SANITIZER
// Mapped pages are zero and cost nothing until they are touched, and go back to the system.
void* allocate_zeros(size_t bytes) {
  void* memory = mmap(nullptr, std::max<size_t>(bytes, 1), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, bytes, MADV_HUGEPAGE);  // a hint: products stride over many pages
  return memory;
}
void free_zeros(void* memory, size_t bytes) { munmap(memory, std::max<size_t>(bytes, 1)); }
#else
// The sanitizer knows the bounds of only what comes from the heap.
constexpr std::align_val_t kAlignment{256};
void* allocate_zeros(size_t bytes) {
  void* memory = operator new(bytes, kAlignment, std::nothrow);
  return memory ? std::memset(memory, 0, bytes) : nullptr;
}
void free_zeros(void* memory, size_t /*bytes*/) { operator delete(memory, kAlignment); }
#endif

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(int threads) : context_(*this, threads) {}

  std::string description() const override {
    const int threads = context_.pool.size();
    return fmt::format("the CPU ({} thread{}, {})", threads, threads == 1 ? "" : "s",
                       cpu::instruction_set());
  }

  double nominal_speed() const override { return 4e10 * context_.pool.size(); }

  void* allocate(size_t bytes) override {
    require_memory(static_cast<int64_t>(bytes), counters_.bytes);
    void* memory = allocate_zeros(bytes);
    if (!memory) throw Error(out_of_memory_message(bytes));
    counters_.add_allocation(bytes);
    return memory;
  }
  void release(void* memory, size_t bytes) noexcept override {
    counters_.add_release(bytes);
    free_zeros(memory, bytes);
  }

  void upload(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void download(void* to, const void* from, size_t bytes) override {
    synchronize();
    upload(to, from, bytes);
  }
  void upload(View to, ConstView from) override {
    BUNA_ASSERT(same_shape(to, from));
    context_.for_rows(to.rows, to.cols,
                      [&](int r) { std::copy_n(from.row(r), to.cols, to.row(r)); });
  }
  void download(View to, ConstView from) override {
    synchronize();
    upload(to, from);
  }
  void synchronize() override { ++counters_.waits; }

  void fill(View out, float value) override {
    context_.for_rows(out.rows, out.cols, [&](int r) { std::fill_n(out.row(r), out.cols, value); });
  }
  void combine(ConstView in, const int32_t* rows, float alpha, float beta, View out) override {
    BUNA_ASSERT(rows ? in.cols == out.cols : out.empty() || same_shape(in, out));
    cpu::combine(context_, in, rows, alpha, beta, out);
  }
  void multiply(ConstView a, ConstView b, float alpha, View out) override {
    cpu::multiply(context_, a, b, alpha, out);
  }
  void scale(View out, const float* factor) override {
    if (*factor != 1) cpu::combine(context_, out, nullptr, *factor, 0, out);
  }
  void broadcast(ConstView column, View out) override {
    float* row = context_.general.get(out.cols);
    for (int c = 0; c < out.cols; ++c) row[c] = column(c, 0);
    upload(out, {row, out.rows, out.cols, 0});
  }
  void sum_squares(ConstView in, double alpha, double beta, double* total) override {
    *total = (beta == 0 ? 0 : beta * *total) + alpha * cpu::sum_squares(context_, in);
  }
  void column_sums(const ColumnSums& op) override { cpu::column_sums(context_, op); }
  void gemm(const Gemm& op) override {
    if (op.count > 1) {
      for (int i = 0; i < op.count; ++i) gemm(op.part(i));
      return;
    }
    const int depth = op.transpose_a ? op.a.rows : op.a.cols;
    BUNA_ASSERT(op.c.rows == (op.transpose_a ? op.a.cols : op.a.rows));
    BUNA_ASSERT(op.c.cols == (op.transpose_b ? op.b.rows : op.b.cols));
    BUNA_ASSERT(depth == (op.transpose_b ? op.b.cols : op.b.rows));
    if (op.c.empty()) return;
    if (depth > 0) return cpu::gemm(context_, op);
    if (op.beta == 0) return fill(op.c, 0);
    combine(op.c, nullptr, op.beta, 0, op.c);
  }
  void sparse_product(const SparseProduct& op) override { cpu::sparse_product(context_, op); }

  void activation_forward(const Activation& op) override { cpu::activation_forward(context_, op); }
  void activation_backward(const Activation& op) override {
    cpu::activation_backward(context_, op);
  }
  void self_repair(const SelfRepair& op) override {
    for (int unit = 0; unit < op.units; ++unit) op.terms[unit] = self_repair_term(op, unit);
  }
  void dropout(const Dropout& op) override { cpu::dropout(context_, op); }
  void lstm_forward(const Lstm& op) override { cpu::lstm_forward(context_, op); }
  void lstm_backward(const Lstm& op) override { cpu::lstm_backward(context_, op); }

  void target_scores(ConstView outputs, ConstView words, const int32_t* targets,
                     float* scores) override {
    cpu::target_scores(context_, outputs, words, targets, scores);
  }
  void output_layer(const OutputLayer& op) override {
    if (op.outputs.empty()) return fill(op.word_gradient, 0);
    cpu::output_layer(context_, op);
  }

  void natural_gradient_scale(const NaturalGradientScale& op) override {
    *op.factor = natural_gradient_factor(op);
  }
  void natural_gradient_update(const NaturalGradientUpdate& op) override {
    cpu::natural_gradient_update(context_, op);
  }
  void learner_step(const LearnerStep& op) override { cpu::learner_step(context_, op); }
  void max_change(const MaxChange& op) override { max_change_factors(op); }
  void apply_change(View change, const float* factor, const int32_t* rows, View values) override {
    cpu::apply_change(context_, change, *factor, rows, values);
  }

  ClassifierOperations& classifier_operations() override { return *classifier_operations_; }

  ImageOperations& image_operations() override { return *image_operations_; }

 private:
  static bool same_shape(ConstView a, ConstView b) { return a.rows == b.rows && a.cols == b.cols; }

  cpu::Context context_;
  std::unique_ptr<ClassifierOperations> classifier_operations_ =
      cpu::make_classifier_operations(context_);
  std::unique_ptr<ImageOperations> image_operations_ = cpu::make_image_operations(context_);
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads);
}

}  // namespace buna
