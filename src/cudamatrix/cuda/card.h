// Finds the card to compute on.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace buna::gpu {

struct Card {
  int index = 0;
  std::string name, uuid;
  std::string driver;  // its version
  int capability = 0;  // 86 for 8.6
  int multiprocessors = 0;
  bool cooperative = false;  // whether a kernel's blocks can wait for each other
  size_t shared_bytes = 0;   // the most that a block may ask for
  size_t free_bytes = 0;     // when it was chosen
};

// The usable card with the most free memory, or the one that this process already holds. It opens
// no other, and throws as open_device() does.
std::shared_ptr<const Card> choose_card();

}  // namespace buna::gpu
