// What the fuzz targets share. A target reads bytes as one of its formats, and then uses what it
// read. It may succeed or throw Error; anything else is a finding. The bytes never become a command
// or a path.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/file_name.h"

namespace buna {
class Device;
}

namespace buna::fuzz {

struct Format {
  char letter;  // the first byte of an input, which picks the format for the rest
  void (*read)(std::string_view bytes);
};
using Target = std::vector<Format>;

Target streams();
Target networks();
Target examples();
Target configs();
Target lattices();
Target hypotheses();
Target lists();
Target text();
Target carpa();
Target models();
Target huggingface();
Target classifiers();

// Formats that a target in another file has.
void old_lm(std::string_view bytes);
void classifier_config(std::string_view bytes);

// Throws Error if there is no such target.
Target find_target(std::string_view name);

// Throws Error if the input is refused, and std::bad_alloc if it asks for 64 MB in one piece.
void run(const Target& target, std::string_view input);

// Removes a byte from the front, by which a format picks one of `count` variants: '0' is the first.
size_t take_choice(std::string_view* bytes, size_t count);

// For work whose size the input may rightly choose, as an xconfig does. It is refused, and is no
// finding, as soon as it asks for more memory than a tiny job needs.
void if_small(const std::function<void()>& work);

// For work on what was accepted, in which even an Error is a finding.
void must_succeed(const std::function<void()>& work);

// A path in a folder that lasts as long as the process, and the same after writing a file there.
std::string scratch_path(const std::string& name);
std::string scratch_file(std::string_view bytes, const std::string& name = "input");
inline FileName file_of(std::string_view bytes) { return plain_path(scratch_file(bytes)); }
inline FileName nowhere() { return plain_path("/dev/null"); }

// A safetensors file from its JSON header, a newline and its data, so that the header may grow.
std::string safetensors_file(std::string_view bytes);

// A model directory of 13 words and 4 dimensions.
std::string tiny_model_directory();

// The CPU, with memory from the heap, where the sanitizer and the limits above can see it.
Device& device();

}  // namespace buna::fuzz
