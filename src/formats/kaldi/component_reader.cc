#include <algorithm>
#include <initializer_list>
#include <utility>

#include "formats/kaldi/component.h"
#include "io/fields.h"
#include "matrix/matrix_io.h"
#include "nnet/config/initialize.h"

namespace buna::nnet3 {
namespace {

Matrix with_last_column(const Matrix& matrix, const std::vector<float>& column) {
  const int rows = matrix.rows(), cols = matrix.cols();
  if (static_cast<int>(column.size()) != rows || cols > NetworkSpec::kMaxDim) {
    fail("{} biases do not suit {} x {} weights", column.size(), rows, cols);
  }
  Matrix joined(rows, cols + 1);
  for (int r = 0; r < rows; ++r) *std::copy_n(matrix.row(r), cols, joined.row(r)) = column[r];
  return joined;
}

class ComponentReader {
 public:
  ComponentReader(KaldiReader& reader, Component& component)
      : reader_(reader), component_(component), spec_(component.owned) {}

  void read() {
    const std::string opening = reader_.read_token();
    if (!starts_with(opening, "<") || !ends_with(opening, ">")) {
      reader_.fail("expected a type of component, found {}", in_quotes(opening));
    }
    const Type& type = type_named(std::string_view(opening).substr(1, opening.size() - 2));
    component_.kind = type.kind;
    if (is_trainable(type.kind)) common();
    fields(type);
    if (is_trainable(type.kind)) component_.set_dims_from_parameters();
    // Old files close an affine component without the slash.
    if (type.kind != Kind::kAffine || !reader_.accept(opening)) {
      reader_.expect("</" + opening.substr(1));
    }
  }

 private:
  void fields(const Type& type) {
    switch (type.kind) {
      case Kind::kAffine:
        return affine(type.natural_gradient);
      case Kind::kLinear:
        return linear();
      case Kind::kScale:
        return scale(type.natural_gradient);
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
    optional("<LearningRateFactor>", spec_.learning_rate_factor);
    optional("<IsGradient>", spec_.is_gradient);
    optional("<MaxChange>", spec_.max_change);
    optional("<L2Regularize>", spec_.l2_regularize);
    field("<LearningRate>", spec_.learning_rate);
  }

  void affine(bool natural_gradient) {
    const auto weights = field<Matrix>("<LinearParams>");
    spec_.values = with_last_column(weights, field<std::vector<float>>("<BiasParams>"));
    if (natural_gradient) {
      NaturalGradientSpec& natural = spec_.natural_gradient.emplace();
      field("<RankIn>", natural.rank_in);
      field("<RankOut>", natural.rank_out);
      optional("<OrthonormalConstraint>", spec_.orthonormal_constraint);
      schedule(natural);
      skip<double>({"<MaxChangePerSample>"});
    }
    optional("<IsGradient>", spec_.is_gradient);
    optional("<OrthonormalConstraint>", spec_.orthonormal_constraint);
    skip<double>({"<UpdateCount>", "<ActiveScalingCount>", "<MaxChangeScaleStats>"});
  }

  void schedule(NaturalGradientSpec& natural) {
    field("<UpdatePeriod>", natural.update_period);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<Alpha>", natural.alpha);
  }

  void linear() {
    field("<Params>", spec_.values);
    optional("<OrthonormalConstraint>", spec_.orthonormal_constraint);
    const bool used = field<bool>("<UseNaturalGradient>");
    NaturalGradientSpec natural;
    field("<RankInOut>", natural.rank_in);
    get(natural.rank_out);
    field("<Alpha>", natural.alpha);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<UpdatePeriod>", natural.update_period);
    if (used) spec_.natural_gradient = natural;
  }

  void scale(bool natural_gradient) {
    auto scales = field<std::vector<float>>("<Params>");
    const int dim = static_cast<int>(scales.size());
    spec_.values = Matrix(1, dim, std::move(scales));
    optional("<IsGradient>", spec_.is_gradient);
    if (!natural_gradient) return;
    NaturalGradientSpec& natural = spec_.natural_gradient.emplace();
    field("<Rank>", natural.rank_in);
    schedule(natural);
    skip<double>({"<MaxChangePerMinibatch>"});
  }

  void lstm_nonlinearity() {
    field("<Params>", spec_.values);
    spec_.natural_gradient = kLstmNaturalGradient;
    skip<Matrix>({"<ValueAvg>", "<DerivAvg>"});
    const auto repair = field<std::vector<float>>("<SelfRepairConfig>");
    if (repair.size() != 10) fail("<SelfRepairConfig> has {} values, not 10", repair.size());
    for (int i = 0; i < 5; ++i) component_.self_repair[i] = {repair[5 + i], repair[i], {}};
    skip<std::vector<float>>({"<SelfRepairProb>"});
    only("<UseDropout>", false);
    skip<double>({"<Count>"});
  }

  void activation() {
    only("<BlockDim>", dim("<Dim>"));
    skip<std::vector<float>>({"<ValueAvg>", "<DerivAvg>"});
    skip<double>({"<Count>"});
    skip<std::vector<float>>({"<OderivRms>"});
    skip<double>({"<OderivCount>", "<NumDimsSelfRepaired>", "<NumDimsProcessed>"});
    SelfRepairSpec& repair = component_.self_repair[0];
    optional("<SelfRepairLowerThreshold>", repair.lower_threshold);
    optional("<SelfRepairUpperThreshold>", repair.upper_threshold);
    optional("<SelfRepairScale>", repair.scale);
  }

  void normalize() {
    only("<BlockDim>", dim(reader_.peek_token() == "<Dim>" ? "<Dim>" : "<InputDim>"));
    optional("<TargetRms>", component_.target_rms);
    only("<AddLogStddev>", false);
    skip<std::vector<float>>({"<ValueAvg>", "<DerivAvg>"});
    skip<double>({"<Count>"});
  }

  void product() {
    field("<InputDim>", component_.input_dim);
    field("<OutputDim>", component_.output_dim);
  }

  void truncation() {
    dim("<Dim>");
    Truncation& truncation = component_.truncation;
    optional("<Scale>", truncation.scale);
    field("<ClippingThreshold>", truncation.clipping_threshold);
    field("<ZeroingThreshold>", truncation.zeroing_threshold);
    field("<ZeroingInterval>", truncation.zeroing_interval);
    field("<RecurrenceInterval>", truncation.recurrence_interval);
    skip<double>({"<NumElementsClipped>", "<NumElementsZeroed>", "<NumElementsProcessed>",
                  "<NumZeroingBoundaries>"});
  }

  void dropout() {
    dim("<Dim>");
    field("<DropoutProportion>", component_.dropout.proportion);
    bool per_frame = false;
    optional("<DropoutPerFrame>", per_frame);
    if (per_frame) component_.dropout.mask = DropoutMask::kPerFrame;
    optional("<TestMode>", component_.dropout.test_mode);
  }

  void general_dropout() {
    const int size = dim("<Dim>");
    const int block_dim = field<int>("<BlockDim>");
    const int time_period = field<int>("<TimePeriod>");
    const auto proportion = field<float>("<DropoutProportion>");
    const bool test_mode = reader_.accept("<TestMode>");
    const bool continuous = reader_.accept("<Continuous>");
    component_.dropout = {general_dropout_mask(size, block_dim, time_period, continuous),
                          proportion, true, test_mode};
  }

  void no_op() {
    dim("<Dim>");
    only("<BackpropScale>", 1.0F);
  }

  int dim(std::string_view token) {
    return component_.input_dim = component_.output_dim = field<int>(token);
  }

  void get(int& value) { value = reader_.read_int(); }
  void get(float& value) { value = reader_.read_float(); }
  void get(std::optional<float>& value) { value = reader_.read_float(); }
  void get(double& value) { value = reader_.read_double(); }
  void get(bool& value) { value = reader_.read_bool(); }
  void get(std::vector<float>& value) { reader_.read_vector(&value); }
  void get(Matrix& value) { value = read_matrix(reader_); }

  template <typename T>
  void field(std::string_view token, T& value) {
    reader_.expect(token);
    get(value);
  }
  template <typename T>
  T field(std::string_view token) {
    T value{};
    field(token, value);
    return value;
  }
  template <typename T>
  void optional(std::string_view token, T& value) {
    if (reader_.accept(token)) get(value);
  }
  // Optional fields that are of no use to us.
  template <typename T>
  void skip(std::initializer_list<std::string_view> tokens) {
    T value{};
    for (const std::string_view token : tokens) optional(token, value);
  }
  // An optional field of which we support one value.
  template <typename T>
  void only(std::string_view token, T supported) {
    T value = supported;
    optional(token, value);
    if (value != supported) fail("{} {} is not supported", token, value);
  }

  KaldiReader& reader_;
  Component& component_;
  ComponentSpec& spec_;
};

}  // namespace

Component read_component(KaldiReader& reader, const std::string& name) {
  Component component;
  component.name = component.owned.name = name;
  ComponentReader(reader, component).read();
  return component;
}

}  // namespace buna::nnet3
