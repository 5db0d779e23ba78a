#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.h"
#include "io/input.h"

namespace buna {

// Reads one object in Kaldi's binary or text form. Anything unexpected, the end of the input
// included, is an Error that names the file and the place. A view that is returned is valid until
// the next call.
class KaldiReader {
 public:
  // Detects the form, and consumes the binary header `\0B`.
  explicit KaldiReader(Input& input);

  bool binary() const { return binary_; }
  Input& input() { return input_; }

  // The next byte or Input::kEnd, not consumed. In text, white space is skipped first.
  int peek();
  // Empty at the end of the input.
  std::string_view peek_token();
  std::string read_token();
  // Consumes the next token if it is `token`.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  int32_t read_int();
  // An int that must not be negative.
  int32_t read_size();
  // Either reads a float or a double.
  float read_float() { return static_cast<float>(read_double()); }
  double read_double();
  bool read_bool();
  void read_ints(std::vector<int32_t>* values);
  // FV, DV or text.
  void read_vector(std::vector<float>* values);
  std::vector<int32_t> read_ints();
  std::vector<float> read_vector();

  // The rest of the line, without "\n" or "\r\n".
  std::string_view read_line();
  void read_bytes(void* data, size_t size);
  // Overwrites `values` with `count` bare binary values of type Stored. Memory is taken only in
  // proportion to the bytes that really are there, so `count` may come straight from the file.
  template <typename T, typename Stored = T>
  void read_array(int64_t count, std::vector<T>* values);

  // `file, byte N`
  std::string where() const;
  // Throws Error("file, byte N: message").
  template <typename... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    buna::fail("{}: {}", where(), fmt::format(format, std::forward<Args>(args)...));
  }
  // Throws Error("file, byte N: expected <what>, found <what comes next>").
  [[noreturn]] void fail_expecting(std::string_view what);

 private:
  void skip_space();
  void skip_token(size_t length);
  template <typename T>
  T read_bare();
  template <typename T>
  T read_decimal(std::string_view what);
  template <typename T>
  void read_bracketed(std::vector<T>* values, std::string_view what);
  // How many of an array's `count` elements to make room for, once `done` have been read.
  int64_t room_for(int64_t count, int64_t done, size_t element_size) const;

  Input& input_;
  bool binary_;
};

// Opens `name`, returns read(KaldiReader&), and checks that a command succeeded.
template <typename Read>
auto read_kaldi_file(const FileName& name, const Read& read) {
  Input input(name);
  KaldiReader reader(input);
  if constexpr (std::is_void_v<decltype(read(reader))>) {
    read(reader);
    input.close();
  } else {
    auto object = read(reader);
    input.close();
    return object;
  }
}

template <typename T, typename Stored>
void KaldiReader::read_array(int64_t count, std::vector<T>* values) {
  constexpr int64_t kChunk = 1 << 16;
  std::vector<Stored> stored;
  values->clear();
  for (int64_t done = 0; done != count; done = values->size()) {
    const int64_t room = room_for(count, done, sizeof(Stored));
    const int64_t chunk = std::min(kChunk, room - done);
    values->reserve(room);
    if constexpr (std::is_same_v<T, Stored>) {
      values->resize(done + chunk);
      read_bytes(values->data() + done, chunk * sizeof(T));
    } else {
      stored.resize(chunk);
      read_bytes(stored.data(), chunk * sizeof(Stored));
      values->insert(values->end(), stored.begin(), stored.end());
    }
  }
}

}  // namespace buna
