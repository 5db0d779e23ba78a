// A whole model as one safetensors file, which is mapped into memory and is the same for every
// instruction set. Its metadata has `format` (buna-packed), `version`, perhaps a TrainingRecord,
// and `model`, a JSON description. A layer's tensor is `network/NAME`; the others are named after
// their places in the description, as in `embedding.values`. In brackets is a place's first
// version.
//
// dim, reversed   The embedding's dimension, and the direction of reading.
// vocabulary      `size`; the ids `bos`, `eos` and `unk` (-1 for none); model.json's `checksum`;
//                 `prose` (6). Word i is `letters` from offsets[i] to offsets[i + 1], and `order`
//                 lists the ids by their words' bytes. `subwords.bytes` (2) is the SentencePiece
//                 model, `tokenizer.bytes` (5) a tokenizer.json, and `log_unigram` (3) is by id.
// embedding       `values`, a row for each word or feature. Features are kept if they at least
//                 halve its size, as sparse rows in `feature_offsets`, `features` and
//                 `feature_values`.
// output_table, output_bias
//                 Vectors to score words by in place of the embedding; a number for each word.
// normalizes_itself, output_weights, first_state (5)
//                 As in Model.
// layers.N        `name`, `kind`, `options`; `input`, which is sums of delayed earlier layers side
//                 by side, where source -1 is the embedding; and `tensors`, each with its `name`
//                 and its settings for training. Weights are in `pieces`, as in
//                 `network/lstm1.W_all/0/values`; see nnet/packing.h and matrix/packed_weights.h.
//                 early_network.cc reads the layers of versions 1 to 3.
// output          The network's output, in the form of an `input`.
// ngrams (7)      `order`, a table of vectors, and the rising `keys` of nnet/input_ngrams.h.
// checksum (3)    The file's last four bytes: the CRC-32 of all before them.
//
// In int8, an element of a table is centers[c] + col_scales[c] * row_scales[r] * levels[r][c]. A
// directory's network.safetensors (buna-network, version 2) has only dim, layers, output and
// ngrams, with no weights in pieces.
#pragma once

#include <string>

#include "formats/training_record.h"
#include "rnnlm/model.h"

namespace buna {

// The model must have a vocabulary.
void write_packed_file(Model model, const std::string& path,
                       const std::optional<TrainingRecord>& training = {});

// Reads only the header, and checks every shape against the others and the file's length.
// Model::verify checks the rest.
Model read_packed_file(const std::string& path);

// Of a safetensors file.
bool is_packed_file(const std::string& path);

}  // namespace buna
