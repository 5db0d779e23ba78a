#pragma once

#include <cstdint>
#include <vector>

namespace buna {

// Numbers ids in the order of their first use, in time that does not grow with their range.
class Numbering {
 public:
  explicit Numbering(int ids) : number_of_id_(ids, -1) {}

  // The place of `id` in `used`, to which a new one is appended.
  int32_t number(int32_t id, std::vector<int32_t>* used) {
    if (number_of_id_[id] < 0) {
      number_of_id_[id] = static_cast<int32_t>(used->size());
      used->push_back(id);
    }
    return number_of_id_[id];
  }

  // Readies it for another list.
  void forget(const std::vector<int32_t>& used) {
    for (const int32_t id : used) number_of_id_[id] = -1;
  }

 private:
  std::vector<int32_t> number_of_id_;
};

}  // namespace buna
