#include "io/file_kind.h"

#include <algorithm>
#include <locale>

#include "io/fields.h"

namespace buna {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr std::string_view kArpa = "an ARPA model", kSlf = "an SLF lattice",
                           kWebPage = "a web page",
                           kTextNetwork = "a network of Kaldi in text form";

// The first that fits is taken.
constexpr Signature kSignatures[] = {
    {0, "mmap lm http://kheafield.com/code", "a binary model of KenLM"},
    {0, "Trie Language Model", "a binary model of PocketSphinx"},
    {4, "Darpa Trigram LM", "a binary (DMP) model of Sphinx"},
    {0, "SRILM_BINARY_NGRAM", "a binary model of SRILM"},
    {0, "blmt", "a binary model of IRSTLM"},
    {0, "Qblmt", "a binary model of IRSTLM"},
    {0, "\xd6\xfd\xb2\x7e", "an OpenFst file"},
    {0, "\0B<ConstArpaLm>"sv, "a const-ARPA model of Kaldi"},
    {0, "\0B<Nnet3>"sv, "a network of Kaldi"},
    {0, "<Nnet3>", kTextNetwork},
    {0, "\0B<TransitionModel>"sv, "an acoustic model of Kaldi"},
    {0, "\0B<SamplingLm>"sv, "a sampling LM of Kaldi"},
    {0, "\0BFM "sv, "a matrix of Kaldi"},
    {0, "\0BDM "sv, "a matrix of Kaldi"},
    {0, "\0BCM"sv, "a matrix of Kaldi"},
    {0, "\0B"sv, "a binary file of Kaldi"},
    {4, "\0\0\0\0{\""sv, kSafetensorsKind},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "PK\3\4", "a zip archive, as Office documents and PyTorch's models also are"},
    {257, "ustar\0"sv, "a tar archive"},
    {257, "ustar  \0"sv, "a tar archive"},
    {0, "7z\xbc\xaf", "a 7-Zip archive"},
    {0, "\x1f\x8b", "compressed with gzip"},
    {0, "\3757zXZ", "compressed with xz"},
    {4, "1AY&SY", "compressed with bzip2"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd"},
    {0, "\x1f\x9d", "compressed with Unix's compress"},
    {0, "\x04\x22\x4d\x18", "compressed with lz4"},
    {0, "\x5d\0\0"sv, "compressed with lzma"},
    {0, "%PDF-", "a PDF document"},
    {0, "\xd0\xcf\x11\xe0", "an Office document"},
    {0, "PAR1\x15", "a Parquet table"},
    {8, "WAVEfmt ", "a sound file"},
    {0, "fLaC", "a sound file"},
    {0, "\x89PNG", "an image"},
    {0, "\xff\xd8\xff", "an image"},
    {0, "\177ELF", "a program"},
    {0, "\xff\xfe\0\0"sv, "UTF-32 text"},
    {0, "\0\0\xfe\xff"sv, "UTF-32 text"},
    {0, "\xff\xfe", "UTF-16 text"},
    {0, "\xfe\xff", "UTF-16 text"},
    {0, "version https://git-lfs", "a Git LFS pointer, whose content has not been fetched"},
    {0, "<!DOCTYPE html", kWebPage},
    {0, "<!doctype html", kWebPage},
    {0, "VERSION=1.", kSlf},
};

// Such a signature may also begin a text.
bool is_words(std::string_view bytes) {
  return std::all_of(bytes.begin(), bytes.end(),
                     [](char c) { return c == ' ' || std::isalnum(c, std::locale::classic()); });
}

}  // namespace

std::string_view kind_of_file(std::string_view start) {
  const bool binary =
      std::any_of(start.begin(), start.end(), [](unsigned char c) { return c < '\t'; });
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (start.size() <= offset || !starts_with(start.substr(offset), bytes)) continue;
    if (binary || !is_words(bytes)) return kind;
  }
  std::string_view rest = start;
  const std::string_view first = take_field(&rest);
  if (first == "\\data\\") return kArpa;
  if (starts_with(rest, " \xd6\xfd\xb2\x7e")) return "a Kaldi archive of lattices";
  if (starts_with(rest, " \0B"sv)) return "a Kaldi archive";
  return {};
}

bool may_be_text(std::string_view kind) {
  return kind == kArpa || kind == kSlf || kind == kWebPage || kind == kTextNetwork;
}

}  // namespace buna
