#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "text/words/word_table.h"

namespace buna {

class Options;
class SafetensorsReader;
class SafetensorsWriter;

// All that turns files into samples. A model keeps it, so that new data is read in the same way.
struct DataSettings {
  std::string format;  // --format: text, slots, ctf, images, fann or idx

  // Labelled text.
  std::string vocabulary;  // --vocabulary: a file of one word a line
  // --split-sentences: a second level, which ends a sentence after `.`, `?` or `!`.
  bool split_sentences = false;
  int32_t min_count = 1, max_words = 0;  // limit a vocabulary that is built
  // --word-ngrams: runs of 2 to so many words get ids too, hashed into buckets after the words'.
  int32_t word_ngrams = 1, ngram_buckets = 1 << 20;
  // If this is empty, read_dataset() fills it from `vocabulary`, or else from the first text read.
  WordTable words;
  int32_t unknown_id = kNoWord;  // of other words; kNoWord stands for words.size()

  // The CNTK text format.
  std::string input_stream = "features", target_stream = "labels";
  int32_t max_errors = 0;

  // Images.
  std::string image_shape;  // HEIGHTxWIDTHxMAPS
  std::string mean_file;
  std::vector<float> mean;  // read from it, laid out like an image
  float crop = 1;           // the least side of a random square, as a share of the shorter side
  bool mirror = false;

  // What the first call of read_dataset() finds out. It does so for dimensions that are 0.
  bool complete = false;
  int32_t input_dim = 0, target_dim = 0;
  bool sequences = false, sparse_input = false;  // of the CNTK text format

  void add_to(Options& options);
  // Uses metadata and tensors whose names begin with `data.`. This object must outlive the writer.
  void save(SafetensorsWriter& file) const;
  // Leaves alone the settings that were given as `options`.
  void load(const SafetensorsReader& file, const Options& options);
  // Fills `words` from `vocabulary`, if it should, and returns the number of ids that words can
  // have; 0 while there are no words.
  int32_t load_vocabulary();
  // Throws Error for a value out of range or, until `complete`, an option of another format.
  void check() const;
};

}  // namespace buna
