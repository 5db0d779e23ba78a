// A recogniser's bare words as people would type them, which is what a pretrained model has read.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace buna {

// Such as <unk> and [noise].
bool is_bracketed_tag(std::string_view word);
// Whether the words have letters of one case and none of the other, and no punctuation after any.
bool is_bare_transcript(const std::vector<std::string>& words);

// A word in capitals is lowered, and `i` and `i'm` are raised. Others stay.
std::string in_running_case(std::string_view word);
std::string with_first_capital(std::string_view word);
// False if it ends in punctuation, or in a script that has another stop.
bool takes_full_stop(std::string_view word);
// In scripts that are written without spaces.
bool begins_unspaced(std::string_view word);
bool ends_unspaced(std::string_view word);

// Adds a first capital and a full stop, where they are missing.
void mark_as_sentence(std::vector<std::string>* words);
// The same, in running case.
void spell_as_sentence(std::vector<std::string>* words);

}  // namespace buna
