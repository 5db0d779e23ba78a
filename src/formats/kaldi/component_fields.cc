// The fields of each type of component, laid down once for reading and writing.
#include <algorithm>
#include <cfloat>
#include <initializer_list>
#include <utility>

#include "formats/kaldi/component.h"
#include "io/fields.h"
#include "matrix/matrix_io.h"
#include "nnet/config/initialize.h"

namespace buna::nnet3 {
namespace {

using Floats = std::vector<float>;

Matrix with_last_column(const Matrix& matrix, const Floats& column) {
  const int rows = matrix.rows(), cols = matrix.cols();
  if (static_cast<int>(column.size()) != rows || cols > Network::kMaxDim) {
    fail("{} biases do not suit {} x {} weights", column.size(), rows, cols);
  }
  Matrix joined(rows, cols + 1);
  for (int r = 0; r < rows; ++r) *std::copy_n(matrix.row(r), cols, joined.row(r)) = column[r];
  return joined;
}

// It has a reader or a writer, and changes the parameters only with a reader.
class ComponentFields {
 public:
  ComponentFields(KaldiReader* reader, KaldiWriter* writer, Component& component)
      : reader_(reader),
        writer_(writer),
        component_(component),
        spec_(const_cast<Tensor&>(component.parameters())) {}

  void transfer(const Type& type) {
    if (is_trainable(type.kind)) common();
    if (reader_ && type.natural_gradient) spec_.natural_gradient.emplace();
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
      case Kind::kBatchNorm:
        return batch_norm();
      case Kind::kProduct:
        field("<InputDim>", component_.input_dim);
        return field("<OutputDim>", component_.output_dim);
      case Kind::kTruncation:
        return truncation();
      case Kind::kDropout:
        return type.inverted ? general_dropout() : dropout();
      case Kind::kNoOp:
        dim("<Dim>");
        return only("<BackpropScale>", 1.F, true);
    }
  }

 private:
  void common() {
    optional("<LearningRateFactor>", spec_.learning_rate_factor, spec_.learning_rate_factor != 1);
    if (writer_ && component_.kind == Kind::kLstmNonlinearity && !spec_.natural_gradient) {
      agreed("<IsGradient>", true);  // the only way to turn its natural gradient off
    } else {
      optional("<IsGradient>", spec_.is_gradient, spec_.is_gradient);
    }
    optional("<MaxChange>", spec_.max_change, spec_.max_change != 0);
    optional("<L2Regularize>", spec_.l2_regularize, spec_.l2_regularize != 0);
    field("<LearningRate>", spec_.learning_rate);
  }

  void affine() {
    const ConstView all = spec_.values.view();
    const Matrix weights =
        agreed("<LinearParams>", writer_ ? Matrix(all.col_range(0, all.cols - 1)) : Matrix());
    const Floats bias = agreed(
        "<BiasParams>", writer_ ? Matrix(all.col_range(all.cols - 1, 1)).values() : Floats());
    if (reader_) spec_.values = with_last_column(weights, bias);
    if (spec_.natural_gradient) {
      field("<RankIn>", spec_.natural_gradient->rank_in);
      field("<RankOut>", spec_.natural_gradient->rank_out);
    }
    orthonormal_constraint();
    if (spec_.natural_gradient) schedule(*spec_.natural_gradient);
    if (writer_) return;
    // Old files have these.
    skip<double>({"<MaxChangePerSample>"});
    optional("<IsGradient>", spec_.is_gradient);
    orthonormal_constraint();
    skip<double>({"<UpdateCount>", "<ActiveScalingCount>", "<MaxChangeScaleStats>"});
  }

  void orthonormal_constraint() {
    optional("<OrthonormalConstraint>", spec_.orthonormal_constraint,
             spec_.orthonormal_constraint != 0);
  }

  void schedule(NaturalGradientSpec& natural) {
    field("<UpdatePeriod>", natural.update_period);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<Alpha>", natural.alpha);
  }

  void linear() {
    field("<Params>", spec_.values);
    orthonormal_constraint();
    const bool used = agreed("<UseNaturalGradient>", spec_.natural_gradient.has_value());
    NaturalGradientSpec natural = spec_.natural_gradient.value_or(NaturalGradientSpec());
    field("<RankInOut>", natural.rank_in);
    move(natural.rank_out);
    field("<Alpha>", natural.alpha);
    field("<NumSamplesHistory>", natural.num_samples_history);
    field("<UpdatePeriod>", natural.update_period);
    if (reader_ && used) spec_.natural_gradient = natural;
  }

  void scale() {
    const Floats scales = agreed("<Params>", spec_.values.values());
    if (reader_) spec_.values = Matrix(1, static_cast<int>(scales.size()), scales);
    optional("<IsGradient>", spec_.is_gradient, spec_.natural_gradient.has_value());
    if (!spec_.natural_gradient) return;
    field("<Rank>", spec_.natural_gradient->rank_in);
    schedule(*spec_.natural_gradient);
    skip<double>({"<MaxChangePerMinibatch>"});
  }

  void lstm_nonlinearity() {
    field("<Params>", spec_.values);
    if (reader_) spec_.natural_gradient = kLstmNaturalGradient;
    diagnostics({"<ValueAvg>", "<DerivAvg>"}, Matrix(5, writer_ ? spec_.values.cols() : 0));
    Floats repair(10);
    for (int i = 0; i < 5; ++i) {
      repair[i] = component_.self_repair[i].lower_threshold.value_or(kLstmRepairThresholds[i]);
      repair[5 + i] = component_.self_repair[i].scale;
    }
    field("<SelfRepairConfig>", repair);
    if (repair.size() != 10) fail("<SelfRepairConfig> has {} values, not 10", repair.size());
    for (int i = 0; i < 5; ++i) component_.self_repair[i] = {repair[5 + i], repair[i], {}};
    diagnostics({"<SelfRepairProb>"}, Floats(5));
    only("<UseDropout>", false);
    diagnostics({"<Count>"}, 0.0);
  }

  void activation() {
    only("<BlockDim>", dim("<Dim>"));
    diagnostics({"<ValueAvg>", "<DerivAvg>"}, Floats());
    diagnostics({"<Count>"}, 0.0);
    diagnostics({"<OderivRms>"}, Floats());
    diagnostics({"<OderivCount>", "<NumDimsSelfRepaired>", "<NumDimsProcessed>"}, 0.0);
    auto& [repair_scale, lower, upper] = component_.self_repair[0];
    optional("<SelfRepairLowerThreshold>", lower, lower.has_value());
    optional("<SelfRepairUpperThreshold>", upper, upper.has_value());
    optional("<SelfRepairScale>", repair_scale, repair_scale != 0);
  }

  void normalize() {
    only("<BlockDim>", dim(reader_ && reader_->peek_token() == "<Dim>" ? "<Dim>" : "<InputDim>"));
    optional("<TargetRms>", component_.target_rms);
    only("<AddLogStddev>", false, true);
    skip<Floats>({"<ValueAvg>", "<DerivAvg>"});
    skip<double>({"<Count>"});
  }

  void batch_norm() {
    const int size = dim("<Dim>");
    only("<BlockDim>", size, true);
    field("<Epsilon>", component_.batch_norm.epsilon);
    field("<TargetRms>", component_.batch_norm.target_rms);
    field("<TestMode>", component_.test_mode);
    const auto row = [&](int r) {
      return writer_ ? Matrix(spec_.values.view().row_range(r, 1)).values() : Floats(1);
    };
    const double count = agreed<double>("<Count>", row(2)[0]);
    Floats all = agreed("<StatsMean>", row(0));
    const Floats variances = agreed("<StatsVar>", row(1));
    if (writer_) return;
    if (all.size() != static_cast<size_t>(size) || variances.size() != all.size() ||
        !(count >= 0 && count <= FLT_MAX)) {
      fail("the statistics do not suit {} dimensions", size);
    }
    // Kaldi's subtraction may leave a variance below zero.
    for (const float variance : variances) all.push_back(std::max(variance, 0.F));
    all.insert(all.end(), size, static_cast<float>(count));
    spec_.values = Matrix(3, size, std::move(all));
  }

  void truncation() {
    dim("<Dim>");
    Truncation& truncation = component_.truncation;
    optional("<Scale>", truncation.scale);
    field("<ClippingThreshold>", truncation.clipping_threshold);
    field("<ZeroingThreshold>", truncation.zeroing_threshold);
    field("<ZeroingInterval>", truncation.zeroing_interval);
    field("<RecurrenceInterval>", truncation.recurrence_interval);
    diagnostics({"<NumElementsClipped>", "<NumElementsZeroed>", "<NumElementsProcessed>",
                 "<NumZeroingBoundaries>"},
                0.0);
  }

  void dropout() {
    DropoutMask& mask = component_.dropout.mask;
    if (mask == DropoutMask::kPerSequence)
      fail("Kaldi's dropout with a mask per sequence is always inverted");
    dim("<Dim>");
    field("<DropoutProportion>", component_.dropout.proportion);
    bool per_frame = mask == DropoutMask::kPerFrame;
    optional("<DropoutPerFrame>", per_frame);
    if (per_frame) mask = DropoutMask::kPerFrame;
    optional("<TestMode>", component_.test_mode);
  }

  void general_dropout() {
    DropoutKind& kind = component_.dropout;
    const int size = dim("<Dim>");
    const int block_dim = agreed("<BlockDim>", kind.mask == DropoutMask::kPerFrame ? 1 : size);
    const int time_period = agreed("<TimePeriod>", kind.mask == DropoutMask::kPerSequence ? 0 : 1);
    field("<DropoutProportion>", kind.proportion);
    component_.test_mode = has("<TestMode>", component_.test_mode);
    kind.mask = general_dropout_mask(size, block_dim, time_period, has("<Continuous>", false));
    kind.inverted = true;
  }

  int dim(std::string_view token) {
    field(token, component_.input_dim);
    return component_.output_dim = component_.input_dim;
  }

  void move(int& x) { reader_ ? void(x = reader_->read_int()) : writer_->write_int(x); }
  void move(float& x) { reader_ ? void(x = reader_->read_float()) : writer_->write_float(x); }
  void move(double& x) { reader_ ? void(x = reader_->read_double()) : writer_->write_double(x); }
  void move(bool& x) { reader_ ? void(x = reader_->read_bool()) : writer_->write_bool(x); }
  void move(Floats& x) { reader_ ? reader_->read_vector(&x) : writer_->write_vector(x); }
  void move(Matrix& x) {
    reader_ ? void(x = read_matrix(*reader_)) : write_matrix(*writer_, x.view());
  }
  void move(std::optional<float>& x) {
    float number = x.value_or(0);
    move(number);
    x = number;
  }

  // Whether the file has a token that may be left out. A writer puts it there if it is `wanted`.
  bool has(std::string_view token, bool wanted) {
    if (writer_ && wanted) writer_->write_token(token);
    return writer_ ? wanted : reader_->accept(token);
  }
  template <typename T>
  void field(std::string_view token, T& value) {
    reader_ ? reader_->expect(token) : writer_->write_token(token);
    move(value);
  }
  // Writes `own` and returns it, or returns what is read in its place.
  template <typename T>
  T agreed(std::string_view token, T own) {
    field(token, own);
    return own;
  }
  template <typename T>
  void optional(std::string_view token, T& value, bool written = true) {
    if (has(token, written)) move(value);
  }
  // Optional fields that are of no use to us. These are written as `zeros`, and the next not at
  // all.
  template <typename T>
  void diagnostics(std::initializer_list<std::string_view> tokens, T zeros, bool written = true) {
    for (const std::string_view token : tokens) optional(token, zeros, written);
  }
  template <typename T>
  void skip(std::initializer_list<std::string_view> tokens) {
    diagnostics(tokens, T(), false);
  }
  // An optional field of which we support one value.
  template <typename T>
  void only(std::string_view token, T supported, bool written = false) {
    T value = supported;
    optional(token, value, written);
    if (value != supported) fail("{} {} is not supported", token, value);
  }

  KaldiReader* reader_;
  KaldiWriter* writer_;
  Component& component_;
  Tensor& spec_;
};

}  // namespace

Component read_component(KaldiReader& reader, const std::string& name) {
  const std::string opening = reader.read_token();
  if (!starts_with(opening, "<") || !ends_with(opening, ">")) {
    reader.fail("expected a type of component, found {}", in_quotes(opening));
  }
  const Type& type = type_named(std::string_view(opening).substr(1, opening.size() - 2));
  Component component;
  component.name = component.owned.name = name;
  component.kind = type.kind;
  ComponentFields(&reader, nullptr, component).transfer(type);
  if (is_trainable(type.kind)) component.set_dims_from_parameters();
  // Old files close an affine component without the slash.
  if (type.kind != Kind::kAffine || !reader.accept(opening))
    reader.expect("</" + opening.substr(1));
  return component;
}

void write_component(KaldiWriter& writer, Component component) {
  const Type& type = type_of(component);
  writer.write_token(fmt::format("<{}>", type.name));
  ComponentFields(nullptr, &writer, component).transfer(type);
  writer.write_token(fmt::format("</{}>", type.name));
}

}  // namespace buna::nnet3
