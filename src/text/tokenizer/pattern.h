#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace buna {

// A regular expression over Unicode, written as for the `tokenizers` library. Threads may share it.
class Pattern {
 public:
  // Throws Error if it is not valid.
  explicit Pattern(std::string_view expression);

  // Appends the matches in `text`, which is valid UTF-8, and with `between` also what lies between
  // them. None is empty.
  void split(std::string_view text, bool between, std::vector<std::string_view>* parts) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace buna
