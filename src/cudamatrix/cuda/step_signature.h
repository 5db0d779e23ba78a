#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <string>
#include <type_traits>

#include "matrix/device.h"

namespace buna::gpu {

// The bytes of some operations, without the padding between their fields.
class StepSignature {
 public:
  const std::string& bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  void add_operation(const Operation& operation) {
    add(operation.index());
    std::visit([this](const auto& op) { this->add(op); }, operation);
  }

 private:
  struct AnyField {
    template <typename T>
    operator T() const;
  };
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
  // The most values that can stand in the braces after T.
  template <typename T, typename... Fields>
  static constexpr auto field_count(int /*preferred*/) -> decltype(T{Fields()..., AnyField()}, 0) {
    return field_count<T, Fields..., AnyField>(0);
  }
#pragma GCC diagnostic pop
  template <typename T, typename... Fields>
  static constexpr int field_count(...) {
    return sizeof...(Fields);
  }

  template <typename... Values>
  void add_all(const Values&... values) {
    (add(values), ...);
  }
  template <typename Op>
  void add(const Backward<Op>& op) {
    add(static_cast<const Op&>(op));
  }
  // A binding cannot take the fields of a struct with those of its base.
  void add(const Convolution& op) {
    add_all(Windowed(op), op.weights, op.bias, op.weight_gradient, op.bias_gradient);
  }
  void add(const ImagePooling& op) { add_all(Windowed(op), op.kind, op.across_maps, op.winners); }

  template <typename T>
  void add(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression)
      bytes_.append(reinterpret_cast<const char*>(&value), sizeof(T));
    } else {
      constexpr int kCount = field_count<T>(0);
      static_assert(kCount < 24);
#define BUNA_ADD_FIELDS(z, count, unused)                     \
  if constexpr (kCount == (count)) {                          \
    const auto& [BOOST_PP_ENUM_PARAMS(count, field)] = value; \
    add_all(BOOST_PP_ENUM_PARAMS(count, field));              \
  }
      BOOST_PP_REPEAT_FROM_TO(1, 24, BUNA_ADD_FIELDS, )
#undef BUNA_ADD_FIELDS
    }
  }

  std::string bytes_;
};

}  // namespace buna::gpu
