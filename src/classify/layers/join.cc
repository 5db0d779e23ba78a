#include <deque>

#include "classify/layers/layer_makers.h"
#include "classify/layers/sparse_map.h"

namespace buna {
namespace {

constexpr int kWidestJoin = 1 << 28;  // as for an image

class Join final : public ClassifierLayer {
 public:
  Join(Device& device, const NamedInput& input, const std::vector<Value*>& sources)
      : device_(device), shape_(sources.front()->shape()) {
    if (input.size() > 1) shape_.height = shape_.width = 0;
    shape_.dim = 0;
    for (const std::vector<NamedTerm>& sum : input) {
      const ValueShape part = sources[terms_.size()]->shape();
      for (const NamedTerm& term : sum) {
        Value& source = *sources[terms_.size()];
        check(term, source.shape(), part);
        terms_.push_back({source, term.scale, term.delay, shape_.dim,
                          &term == &sum.front() ? 0.F : 1.F, SparseMap(device)});
      }
      if (part.dim > kWidestJoin - shape_.dim)
        fail("the input has more than {} elements", kWidestJoin);
      shape_.dim += part.dim;
    }
  }

  ValueShape output_shape() const override { return shape_; }

  void forward(const ClassifierPass& /*pass*/, const Value& input, Value& output) override {
    const View out = output.begin(input.values().rows);
    for (Term& term : terms_) {
      if (term.delay == 0) {
        device_.combine(term.source.values(), nullptr, term.scale, term.beta, term.part_of(out));
      } else {
        list_delayed(input.layout.innermost(), term);
        term.delayed.apply(term.source.values(), term.part_of(out), term.beta);
      }
    }
  }

  void backward(const ClassifierPass& /*pass*/, Value& /*input*/, const Value& output) override {
    for (Term& term : terms_) {
      if (!term.source.needs_gradient()) continue;
      const auto [share, beta] = term.source.gradient_share();
      if (term.delay == 0) {
        device_.combine(term.part_of(output.gradient()), nullptr, term.scale, beta, share);
      } else {
        term.delayed.apply_transposed(term.part_of(output.gradient()), share, beta);
      }
    }
  }

 private:
  struct Term {
    Value& source;
    float scale;
    int delay;
    int first_col;
    float beta;  // 0 for the first term of a sum
    SparseMap delayed;

    View part_of(View all) const { return all.col_range(first_col, source.shape().dim); }
  };

  void check(const NamedTerm& term, const ValueShape& shape, const ValueShape& part) const {
    if (shape.kind != ValueShape::Kind::kDense) {
      fail("{} is not dense, so a layer can only read it as it stands", term.source);
    }
    if (shape.levels != shape_.levels) {
      fail("{} has {} levels of sequences, but is joined to a value with {}", term.source,
           shape.levels, shape_.levels);
    }
    if (shape.dim != part.dim) {
      fail("{} has dimension {}, but is added to a value of {}", term.source, shape.dim, part.dim);
    }
    if (shape != part) fail("{} is added to an image of another shape", term.source);
    if (term.delay > 0 && shape.levels == 0) fail("{} has no steps to delay", term.source);
  }

  static void list_delayed(const std::vector<int32_t>& starts, Term& term) {
    SparseMatrix& matrix = term.delayed.begin();
    for (size_t s = 0; s + 1 < starts.size(); ++s) {
      for (int r = starts[s]; r < starts[s + 1]; ++r) {
        if (r - term.delay >= starts[s]) matrix.add(r - term.delay, term.scale);
        matrix.end_row();
      }
    }
    term.delayed.upload();
  }

  Device& device_;
  ValueShape shape_;
  std::deque<Term> terms_;
};

}  // namespace

std::unique_ptr<ClassifierLayer> make_join(Device& device, const NamedInput& input,
                                           const std::vector<Value*>& sources) {
  return std::make_unique<Join>(device, input, sources);
}

}  // namespace buna
