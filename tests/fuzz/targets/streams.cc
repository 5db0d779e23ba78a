// Kaldi's streams, tables and command lines.
#include "fuzz/harness.h"
#include "io/kaldi/kaldi_writer.h"
#include "io/kaldi/table_reader.h"
#include "io/options.h"
#include "matrix/matrix_io.h"

namespace buna::fuzz {
namespace {

void copy_matrix(KaldiReader& in) {
  const Matrix matrix = read_matrix(in);
  BUNA_ASSERT(matrix.rows() <= in.input().position());
  write_matrix(nowhere(), matrix.view(), in.binary());
}

void matrix(std::string_view bytes) { read_kaldi_file(file_of(bytes), copy_matrix); }

// Each token says what follows it.
void fields(std::string_view bytes) {
  read_kaldi_file(file_of(bytes), [](KaldiReader& in) {
    while (!in.accept("<End>")) {
      const std::string token = in.read_token();
      if (token == "<Int>") in.read_int();
      if (token == "<Float>") in.read_float();
      if (token == "<Bool>") in.read_bool();
      if (token == "<Ints>") in.read_ints();
      if (token == "<Vector>") in.read_vector();
      if (token == "<Line>") in.read_line();
    }
  });
}

void archive(std::string_view bytes) {
  const std::string path = scratch_file(bytes);
  for (const char* options : {"ark,p:", "ark:"}) {
    TableCursor table((ReadSpecifier(options + path)));
    for (std::string key; table.next(&key, copy_matrix);) BUNA_ASSERT(!key.empty());
  }
}

// Names are taken apart, and never opened.
void script(std::string_view bytes) {
  for (LineReader lines(file_of(bytes), Encoding::kAnyBytes); lines.next();) {
    locate_input(extended_name(parse_script_line(lines).second));
  }
}

void rspecifier(std::string_view bytes) {
  locate_input(extended_name(ReadSpecifier(bytes).rxfilename));
}

void wspecifier(std::string_view bytes) {
  const WriteSpecifier table(bytes);
  locate_output(extended_name(table.archive));
  locate_output(extended_name(table.script));
}

void options_file(std::string_view bytes) {
  Options options({"program", "--config=" + scratch_file(bytes)});
  bool flag = false;
  int32_t count = 0;
  uint64_t seed = 0;
  double share = 0;
  std::optional<float> rate;
  std::string name;
  options.add("flag", &flag, "");
  options.add("count", &count, "");
  options.add("seed", &seed, "");
  options.add("share", &share, "");
  options.add("learning-rate", &rate, "");
  options.add("name", &name, "");
  options.ignore("old.");
  try {
    options.parse("", 0);
  } catch (const Exit&) {
    // The file may ask for help.
  }
  shell_quote(name);
}

}  // namespace

Target streams() {
  return {{'m', matrix},     {'f', fields},     {'a', archive},     {'c', script},
          {'r', rspecifier}, {'w', wspecifier}, {'o', options_file}};
}

}  // namespace buna::fuzz
