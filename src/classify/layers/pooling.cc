#include "classify/layers/pooling.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace buna {

ValueShape pooled_shape(ValueShape shape) {
  if (shape.levels-- == 0) fail("the input has a row for each sample, so there is nothing to pool");
  return shape;
}

Pooling take_pooling(Settings& settings, Choices allowed) {
  static const std::map<std::string, Pooling> kNames = {
      {"none", Pooling::kNone}, {"sum", Pooling::kSum}, {"mean", Pooling::kMean},
      {"sqrt", Pooling::kSqrt}, {"max", Pooling::kMax}, {"first", Pooling::kFirst},
      {"last", Pooling::kLast}};
  return kNames.at(settings.take_choice("pool", allowed));
}

float pooling_weight(Pooling pooling, int count) {
  const auto terms = static_cast<float>(std::max(count, 1));
  return pooling == Pooling::kMean   ? 1 / terms
         : pooling == Pooling::kSqrt ? 1 / std::sqrt(terms)
                                     : 1;
}

}  // namespace buna
