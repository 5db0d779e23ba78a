#include "io/kaldi/kaldi_reader.h"

#include <cstring>

#include "io/fields.h"

namespace buna {
namespace {

// No token, key or number is longer; without a bound, stray data would be buffered whole.
constexpr size_t kLongestToken = 1 << 16;

// The bytes before the first one that `ends` accepts. Waits for no more input than it needs.
template <typename Predicate>
std::string_view peek_until(Input& input, const Predicate& ends) {
  for (size_t length = 0;;) {
    const std::string_view bytes = input.look_ahead(length + 1);
    if (bytes.size() == length) return bytes;
    while (length < bytes.size() && !ends(bytes[length])) ++length;
    if (length < bytes.size() || length > kLongestToken) return bytes.substr(0, length);
  }
}

}  // namespace

KaldiReader::KaldiReader(Input& input) : input_(input), binary_(input.peek() == 0) {
  if (binary_) {
    if (!starts_with(input_.look_ahead(2), {"\0B", 2})) fail_expecting("a Kaldi object");
    input_.skip(2);
  } else if (input_.position() == 0 && starts_with(input_.look_ahead(3), kByteOrderMark)) {
    input_.skip(kByteOrderMark.size());
  }
}

void KaldiReader::skip_space() {
  while (is_space(input_.peek())) input_.skip(1);
}

int KaldiReader::peek() {
  if (!binary_) skip_space();
  return input_.peek();
}

std::string_view KaldiReader::peek_token() {
  skip_space();
  return peek_until(input_, [](char c) { return is_space(c); });
}

void KaldiReader::skip_token(size_t length) {
  input_.skip(length);
  if (input_.peek() != Input::kEnd) {
    input_.skip(1);
  } else if (binary_) {
    fail("the input is cut short");
  }
}

std::string KaldiReader::read_token() {
  std::string token(peek_token());
  if (token.empty() || token.size() > kLongestToken) fail_expecting("a token");
  skip_token(token.size());
  return token;
}

bool KaldiReader::accept(std::string_view token) {
  if (peek_token() != token) return false;
  skip_token(token.size());
  return true;
}

void KaldiReader::expect(std::string_view token) {
  if (!accept(token)) fail_expecting(token);
}

template <typename T>
T KaldiReader::read_bare() {
  const std::string_view bytes = input_.look_ahead(sizeof(T));
  if (bytes.size() < sizeof(T)) fail("the input is cut short");
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  input_.skip(sizeof(T));
  return value;
}

template <typename T>
T KaldiReader::read_decimal(std::string_view what) {
  skip_space();
  const std::string_view text =
      peek_until(input_, [](char c) { return is_space(c) || c == ']' || c == ';'; });
  const std::optional<T> value = parse_number<T>(text);
  if (!value) fail_expecting(what);
  input_.skip(text.size());
  return *value;
}

int32_t KaldiReader::read_int() {
  if (!binary_) return read_decimal<int32_t>("an integer");
  if (input_.peek() != sizeof(int32_t)) fail_expecting("an integer");
  input_.skip(1);
  return read_bare<int32_t>();
}

int32_t KaldiReader::read_size() {
  const int32_t size = read_int();
  if (size < 0) fail("expected a size, found {}", size);
  return size;
}

double KaldiReader::read_double() {
  if (!binary_) return read_decimal<double>("a number");
  const int size = input_.peek();
  if (size != sizeof(float) && size != sizeof(double)) fail_expecting("a number");
  input_.skip(1);
  return size == sizeof(float) ? read_bare<float>() : read_bare<double>();
}

bool KaldiReader::read_bool() {
  const int letter = peek();
  if (letter != 'T' && letter != 'F') fail_expecting("T or F");
  input_.skip(1);
  return letter == 'T';
}

template <typename T>
void KaldiReader::read_bracketed(std::vector<T>* values, std::string_view what) {
  if (peek() != '[') fail_expecting("[");
  input_.skip(1);
  values->clear();
  while (peek() != ']') values->push_back(read_decimal<T>(what));
  input_.skip(1);
}

void KaldiReader::read_ints(std::vector<int32_t>* values) {
  if (!binary_) return read_bracketed(values, "an integer or ]");
  read_array(read_size(), values);
}

void KaldiReader::read_vector(std::vector<float>* values) {
  if (!binary_) return read_bracketed(values, "a number or ]");
  if (accept("FV")) return read_array(read_size(), values);
  if (accept("DV")) return read_array<float, double>(read_size(), values);
  fail_expecting("a vector");
}

std::vector<int32_t> KaldiReader::read_ints() {
  std::vector<int32_t> values;
  read_ints(&values);
  return values;
}

std::vector<float> KaldiReader::read_vector() {
  std::vector<float> values;
  read_vector(&values);
  return values;
}

std::string_view KaldiReader::read_line() {
  std::string_view line;
  if (!input_.read_line(&line)) fail_expecting("a line");
  if (ends_with(line, "\r")) line.remove_suffix(1);
  return line;
}

void KaldiReader::read_bytes(void* data, size_t size) {
  if (input_.read(data, size) != size) fail("the input is cut short");
}

int64_t KaldiReader::room_for(int64_t count, int64_t done, size_t element_size) const {
  constexpr int64_t kAlwaysAffordable = 1 << 18, kGrowth = 8;
  if (count < 0) fail("expected a size, found {}", count);
  if (count <= kAlwaysAffordable) return count;
  if (const std::optional<int64_t> left = input_.remaining()) {
    if (count - done > *left / static_cast<int64_t>(element_size)) {
      fail("the input is cut short or damaged: it announces {} values, but only {} bytes are left",
           count - done, *left);
    }
    return count;
  }
  // Grows in steps that end exactly at `count`, so the last step copies only a small part.
  int64_t room = count;
  while (room > kAlwaysAffordable && room / kGrowth > done) room /= kGrowth;
  return room;
}

std::string KaldiReader::where() const {
  return fmt::format("{}, byte {}", input_.name(), input_.position());
}

void KaldiReader::fail_expecting(std::string_view what) {
  if (input_.peek() == Input::kEnd) {
    fail("expected {}, but the input is {}", what, input_.position() == 0 ? "empty" : "cut short");
  }
  constexpr int64_t kStart = 16;
  if (input_.position() < kStart && !input_.kind().empty()) {
    fail("expected {}, but the file is {}", what, input_.kind());
  }
  std::string found(peek_token());
  if (binary_) {  // keep the log valid text
    std::replace_if(
        found.begin(), found.end(), [](unsigned char c) { return c >= 0x80; }, '?');
  }
  fail("expected {}, found {}", what, in_quotes(found));
}

}  // namespace buna
