#include <initializer_list>

#include "formats/kaldi/component.h"
#include "matrix/matrix_io.h"
#include "nnet/config/initialize.h"

namespace buna::nnet3 {
namespace {

class ComponentWriter {
 public:
  ComponentWriter(KaldiWriter& writer, const Component& component)
      : writer_(writer), component_(component), spec_(component.parameters()) {}

  void write() {
    const Type& type = type_of(component_);
    writer_.write_token(fmt::format("<{}>", type.name));
    if (is_trainable(type.kind)) common();
    fields(type);
    writer_.write_token(fmt::format("</{}>", type.name));
  }

 private:
  void fields(const Type& type) {
    switch (type.kind) {
      case Kind::kAffine:
        return affine();
      case Kind::kLinear:
        return linear();
      case Kind::kScale:
        return scale();
      case Kind::kLstmNonlinearity:
        return lstm_nonlinearity();
      case Kind::kRelu:
      case Kind::kSigmoid:
      case Kind::kTanh:
        return activation();
      case Kind::kNormalize:
        return normalize();
      case Kind::kProduct:
        return product();
      case Kind::kTruncation:
        return truncation();
      case Kind::kDropout:
        return type.inverted ? general_dropout() : dropout();
      case Kind::kNoOp:
        return no_op();
    }
  }

  void common() {
    // This is the only way to turn off the natural gradient of an LstmNonlinearityComponent.
    const bool plain_lstm = component_.kind == Kind::kLstmNonlinearity && !spec_.natural_gradient;
    unless("<LearningRateFactor>", spec_.learning_rate_factor, 1.0F);
    unless("<IsGradient>", spec_.is_gradient || plain_lstm, false);
    unless("<MaxChange>", spec_.max_change, 0.0F);
    unless("<L2Regularize>", spec_.l2_regularize, 0.0F);
    field("<LearningRate>", spec_.learning_rate);
  }

  void affine() {
    const ConstView values = spec_.values.view();
    field("<LinearParams>", values.col_range(0, values.cols - 1));
    field("<BiasParams>", Matrix(values.col_range(values.cols - 1, 1)).values());
    if (spec_.natural_gradient) {
      field("<RankIn>", spec_.natural_gradient->rank_in);
      field("<RankOut>", spec_.natural_gradient->rank_out);
    }
    unless("<OrthonormalConstraint>", spec_.orthonormal_constraint, 0.0F);
    if (spec_.natural_gradient) schedule(*spec_.natural_gradient);
  }

  void schedule(const NaturalGradientSpec& natural) {
    field("<UpdatePeriod>", natural.update_period);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<Alpha>", natural.alpha);
  }

  void linear() {
    field("<Params>", spec_.values.view());
    unless("<OrthonormalConstraint>", spec_.orthonormal_constraint, 0.0F);
    field("<UseNaturalGradient>", spec_.natural_gradient.has_value());
    const NaturalGradientSpec natural = spec_.natural_gradient.value_or(NaturalGradientSpec());
    field("<RankInOut>", natural.rank_in);
    put(natural.rank_out);
    field("<Alpha>", natural.alpha);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<UpdatePeriod>", natural.update_period);
  }

  void scale() {
    field("<Params>", spec_.values.values());
    if (!spec_.natural_gradient) return;
    field("<IsGradient>", spec_.is_gradient);
    field("<Rank>", spec_.natural_gradient->rank_in);
    schedule(*spec_.natural_gradient);
  }

  void lstm_nonlinearity() {
    field("<Params>", spec_.values.view());
    const Matrix statistics(5, spec_.values.cols());
    field("<ValueAvg>", statistics.view());
    field("<DerivAvg>", statistics.view());
    std::vector<float> repair(10);
    for (int i = 0; i < 5; ++i) {
      repair[i] = component_.self_repair[i].lower_threshold.value_or(kLstmRepairThresholds[i]);
      repair[5 + i] = component_.self_repair[i].scale;
    }
    field("<SelfRepairConfig>", repair);
    field("<SelfRepairProb>", std::vector<float>(5));
    zero_counts({"<Count>"});
  }

  void activation() {
    const std::vector<float> none;
    field("<Dim>", component_.input_dim);
    field("<ValueAvg>", none);
    field("<DerivAvg>", none);
    zero_counts({"<Count>"});
    field("<OderivRms>", none);
    zero_counts({"<OderivCount>", "<NumDimsSelfRepaired>", "<NumDimsProcessed>"});
    const SelfRepairSpec& repair = component_.self_repair[0];
    if (repair.lower_threshold) field("<SelfRepairLowerThreshold>", *repair.lower_threshold);
    if (repair.upper_threshold) field("<SelfRepairUpperThreshold>", *repair.upper_threshold);
    unless("<SelfRepairScale>", repair.scale, 0.0F);
  }

  void normalize() {
    field("<InputDim>", component_.input_dim);
    field("<TargetRms>", component_.target_rms);
    field("<AddLogStddev>", false);
  }

  void product() {
    field("<InputDim>", component_.input_dim);
    field("<OutputDim>", component_.output_dim);
  }

  void truncation() {
    const Truncation& truncation = component_.truncation;
    field("<Dim>", component_.input_dim);
    field("<Scale>", truncation.scale);
    field("<ClippingThreshold>", truncation.clipping_threshold);
    field("<ZeroingThreshold>", truncation.zeroing_threshold);
    field("<ZeroingInterval>", truncation.zeroing_interval);
    field("<RecurrenceInterval>", truncation.recurrence_interval);
    zero_counts({"<NumElementsClipped>", "<NumElementsZeroed>", "<NumElementsProcessed>",
                 "<NumZeroingBoundaries>"});
  }

  void dropout() {
    if (masks(DropoutMask::kPerSequence)) {
      fail("Kaldi's dropout with a mask per sequence is always inverted");
    }
    field("<Dim>", component_.input_dim);
    field("<DropoutProportion>", component_.dropout.proportion);
    field("<DropoutPerFrame>", masks(DropoutMask::kPerFrame));
    field("<TestMode>", component_.dropout.test_mode);
  }

  void general_dropout() {
    field("<Dim>", component_.input_dim);
    field("<BlockDim>", masks(DropoutMask::kPerFrame) ? 1 : component_.input_dim);
    field("<TimePeriod>", masks(DropoutMask::kPerSequence) ? 0 : 1);
    field("<DropoutProportion>", component_.dropout.proportion);
    if (component_.dropout.test_mode) writer_.write_token("<TestMode>");
  }

  bool masks(DropoutMask mask) const { return component_.dropout.mask == mask; }

  void no_op() {
    field("<Dim>", component_.input_dim);
    field("<BackpropScale>", 1.0F);
  }

  void put(int value) { writer_.write_int(value); }
  void put(float value) { writer_.write_float(value); }
  void put(double value) { writer_.write_double(value); }
  void put(bool value) { writer_.write_bool(value); }
  void put(const std::vector<float>& value) { writer_.write_vector(value); }
  void put(ConstView value) { write_matrix(writer_, value); }

  template <typename T>
  void field(std::string_view token, const T& value) {
    writer_.write_token(token);
    put(value);
  }
  template <typename T>
  void unless(std::string_view token, T value, T usual) {
    if (value != usual) field(token, value);
  }
  void zero_counts(std::initializer_list<std::string_view> tokens) {
    for (const std::string_view token : tokens) field(token, 0.0);
  }

  KaldiWriter& writer_;
  const Component& component_;
  const ComponentSpec& spec_;
};

}  // namespace

void write_component(KaldiWriter& writer, const Component& component) {
  ComponentWriter(writer, component).write();
}

}  // namespace buna::nnet3
