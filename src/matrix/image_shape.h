#pragma once

#include "base/host_device.h"

namespace buna {

struct ImageShape {
  int height = 0, width = 0, maps = 0;

  BUNA_HOST_DEVICE int pixels() const { return height * width; }
  BUNA_HOST_DEVICE int size() const { return pixels() * maps; }
  // The maps come last.
  BUNA_HOST_DEVICE int index(int y, int x, int map = 0) const {
    return (y * width + x) * maps + map;
  }
  bool operator==(const ImageShape& other) const {
    return height == other.height && width == other.width && maps == other.maps;
  }
};

}  // namespace buna
