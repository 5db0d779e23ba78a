#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace buna {

// The tokeniser of Paddle's IMDB demo. It lowers ASCII letters, turns `<br />` into a space, trims,
// and cuts at white space and at each of ; , . ? ! ( ). Every cut but a space is a token too.
class Tokenizer {
 public:
  // Valid until the next call. Eight bytes may be read from the start of any token.
  const std::vector<std::string_view>& split(std::string_view text);

 private:
  std::string text_;
  std::vector<std::string_view> tokens_;
};

}  // namespace buna
