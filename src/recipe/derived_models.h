// Finished model directories that are made from others.
#pragma once

#include <cstdint>
#include <string>

#include "recipe/experiment.h"

namespace buna {

// Gives a model with word features the words and ids of `words_path`, and <brk> after them if they
// lack it. Old words keep their unigram probabilities; new ones get `new_word_probability`.
void change_vocabulary(const std::string& words_path, const std::string& in, const std::string& out,
                       double new_word_probability);

// The mean of the experiment's models from `first` to `last`, of those that are trained and there.
void average_models(const Experiment& experiment, int64_t first, int64_t last,
                    const std::string& out);

// Refuses a model that would misread a recogniser's lattices: one that gives a word of the list
// another id, or that is known to be reversed while the lattices are not.
void check_lattice_model(const std::string& words_path, const std::string& model,
                         bool reversed_lattices);

}  // namespace buna
