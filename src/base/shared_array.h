#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "base/span.h"

namespace buna {

// Constant elements that keep their memory alive, be it a vector's or a mapped file's.
template <typename T>
class SharedArray : public Span<const T> {
 public:
  SharedArray() = default;
  SharedArray(std::shared_ptr<const void> owner, const T* data, size_t size)
      : Span<const T>(data, size), owner_(std::move(owner)) {}
  explicit SharedArray(std::vector<T> values) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    *this = {owner, owner->data(), owner->size()};
  }

 private:
  std::shared_ptr<const void> owner_;
};

}  // namespace buna
