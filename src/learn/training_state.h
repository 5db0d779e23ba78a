#pragma once

#include <string>
#include <utility>
#include <vector>

#include "matrix/view.h"

namespace buna {

// Device memory that training changes, under the names that a checkpoint stores it by. A view may
// be empty. Checkpoints before version 3 have no names, and go by the places in these lists.
struct TrainingState {
  std::vector<std::string> names;
  std::vector<View> views;

  void add(std::string name, View view) {
    names.push_back(std::move(name));
    views.push_back(view);
  }
  void add_if_any(std::string name, View view) {
    if (!view.empty()) add(std::move(name), view);
  }
  void add(const std::string& prefix, const TrainingState& part) {
    for (size_t i = 0; i < part.views.size(); ++i) add(prefix + part.names[i], part.views[i]);
  }
};

}  // namespace buna
