#include "rescore/fusion/token_judge.h"

#include "io/fields.h"
#include "text/sentence_case.h"

namespace buna {

TokenTexts::TokenTexts(const Tokenizer& source) : tokenizer(source) {
  texts.reserve(source.size());
  for (int32_t id = 0; id < source.size(); ++id) texts.push_back(source.text_of(id));
}

bool TokenTexts::begins_word(int32_t token, std::string_view word) const {
  return is_space(texts[token][0]) || ends_unspaced(word) || ends_with(word, "。") ||
         ends_with(word, "，");
}

}  // namespace buna
