// Files of `key text`, and the form in which their texts are compared.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/file_name.h"
#include "text/words/word_table.h"

namespace buna {

class Options;

// Which differences between two texts are errors.
struct Comparison {
  bool exact = false, numbers = false, characters = false;

  void add_to(Options& options);
  // The words or characters of `text`, as their ids in `units`, which gets the new ones. Unless
  // `exact`: in lower case and NFC, with ' for ’, and a space for all but letters, digits and '.
  // Marks such as <s> are then left out.
  std::vector<int32_t> units_of(std::string_view text, WordTable* units) const;
};

class Transcripts {
 public:
  // Refuses a key that comes twice, and the look-alikes STM, CTM, TRN and JSON.
  explicit Transcripts(const FileName& name);

  const std::string& name() const { return name_; }
  int32_t size() const { return keys_.size(); }
  // In the file's order.
  std::string_view key(int32_t index) const { return keys_[index]; }
  const std::string& text(int32_t index) const { return texts_[index]; }
  // Null if the key is not listed.
  const std::string* find(std::string_view key) const;

 private:
  std::string name_;
  WordTable keys_;
  std::vector<std::string> texts_;
};

}  // namespace buna
