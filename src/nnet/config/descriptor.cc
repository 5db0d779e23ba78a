#include "nnet/config/descriptor.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/error.h"
#include "io/fields.h"
#include "nnet/config/config_line.h"
#include "nnet/network.h"

namespace buna {
namespace {

void shift(NamedInput& input, int offset) {
  for (auto& part : input) {
    for (NamedTerm& term : part) {
      const int64_t delay = int64_t{term.delay} - offset;
      if (std::abs(delay) > Network::kMaxDelay) {
        fail("an offset may be at most {} steps", Network::kMaxDelay);
      }
      term.delay = static_cast<int>(delay);
    }
  }
}

// Kaldi zeros a whole sum until its most delayed required term begins, whereas each of our terms
// begins after its own delay. The two agree only if no term begins earlier.
void make_optional(std::vector<NamedTerm>& sum) {
  int first_delay = sum.front().delay;
  for (const NamedTerm& term : sum) first_delay = std::min(first_delay, term.delay);
  for (NamedTerm& term : sum) {
    if (!term.if_defined && term.delay != first_delay) {
      fail("IfDefined holds a sum of different delays; give each term its own IfDefined");
    }
    term.if_defined = true;
  }
}

void check_sum(const std::vector<NamedTerm>& sum) {
  constexpr size_t kMostTerms = 900;  // a model file nests them, and must be read again
  if (sum.size() > kMostTerms) fail("a sum may have at most {} terms", kMostTerms);
  std::map<std::string_view, float> scales;
  for (const NamedTerm& term : sum) {
    if (term.delay < 0) fail("a positive offset looks ahead, which a language model must not do");
    if (term.delay > 0 && !term.if_defined) {
      fail("an offset must be inside IfDefined, as in IfDefined(Offset({}, -{}))", term.source,
           term.delay);
    }
    if (!std::isfinite(term.scale)) fail("a scale is not finite");
    if (scales.emplace(term.source, term.scale).first->second != term.scale) {
      fail("a sum reads {} with two different scales, which Kaldi cannot run", term.source);
    }
  }
}

class Parser {
 public:
  Parser(std::string_view text, Span<const std::string> earlier_layers)
      : rest_(text), earlier_layers_(earlier_layers) {}

  NamedInput parse() {
    NamedInput input = expression(0);
    if (!trim(rest_).empty()) fail("unexpected {}", in_quotes(trim(rest_)));
    for (const auto& part : input) check_sum(part);
    return input;
  }

 private:
  static constexpr int kMaxDepth = 1000;

  NamedInput expression(int depth) {
    if (depth > kMaxDepth) fail("the brackets are nested too deeply; the limit is {}", kMaxDepth);
    const std::string_view head = word();
    if (!accept('(')) return leaf(head);
    NamedInput input = call(head, depth + 1);
    expect(')');
    return input;
  }

  NamedInput leaf(std::string_view text) const {
    if (is_valid_name(text)) return plain_input(std::string(text));
    if (const auto offset = parse_number<int>(text); offset && !earlier_layers_.empty()) {
      NamedInput input = plain_input(earlier_layers_.back());
      shift(input, *offset);
      return input;
    }
    if (starts_with(text, "[-") && ends_with(text, "]")) {
      const size_t back = parse_number<uint32_t>(text.substr(2, text.size() - 3)).value_or(0);
      if (back >= 1 && back <= earlier_layers_.size()) {
        return plain_input(earlier_layers_[earlier_layers_.size() - back]);
      }
    }
    fail("expected a name, found {}", in_quotes(text));
  }

  NamedInput call(std::string_view function, int depth) {
    if (function == "Scale") return scale(depth);
    if (function != "Append" && function != "Sum" && function != "Offset" &&
        function != "IfDefined") {
      fail("{} is not one of Append, Sum, Scale, Offset and IfDefined", in_quotes(function));
    }
    NamedInput input = expression(depth);
    if (function == "IfDefined") {
      for (auto& part : input) make_optional(part);
    } else if (function == "Offset") {
      expect(',');
      shift(input, number<int>());
    } else {
      while (accept(',')) (function == "Sum" ? add : append)(input, expression(depth));
    }
    return input;
  }

  NamedInput scale(int depth) {
    const auto factor = number<float>();
    expect(',');
    NamedInput input = expression(depth);
    for (auto& part : input) {
      for (NamedTerm& term : part) term.scale *= factor;
    }
    return input;
  }

  static void append(NamedInput& input, const NamedInput& more) {
    input.insert(input.end(), more.begin(), more.end());
  }

  static void add(NamedInput& input, const NamedInput& more) {
    if (more.size() != input.size()) fail("the terms of a sum append different numbers of parts");
    for (size_t i = 0; i < input.size(); ++i) {
      input[i].insert(input[i].end(), more[i].begin(), more[i].end());
    }
  }

  template <typename T>
  T number() {
    const std::string_view text = word();
    const std::optional<T> value = parse_number<T>(text);
    if (!value) fail("expected a number, found {}", in_quotes(text));
    return *value;
  }

  std::string_view word() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of("(),"));
    rest_.remove_prefix(text.size());
    return trim(text);
  }

  bool accept(char mark) {
    rest_ = trim(rest_);
    if (rest_.empty() || rest_[0] != mark) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (accept(mark)) return;
    fail("expected `{}` {}", mark, rest_.empty() ? "at the end" : "before " + in_quotes(rest_));
  }

  std::string_view rest_;
  Span<const std::string> earlier_layers_;
};

std::string format_term(const NamedTerm& term) {
  std::string text = term.source;
  if (term.scale != 1) text = fmt::format("Scale({}, {})", term.scale, text);
  if (term.delay != 0) text = fmt::format("Offset({}, {})", text, -term.delay);
  return term.if_defined ? "IfDefined(" + text + ")" : text;
}

std::string format_sum(const std::vector<NamedTerm>& sum) {
  std::string text;
  for (size_t i = 0; i + 1 < sum.size(); ++i) text += "Sum(" + format_term(sum[i]) + ", ";
  return text + format_term(sum.back()) + std::string(sum.size() - 1, ')');
}

}  // namespace

NamedInput parse_descriptor(std::string_view text, Span<const std::string> earlier_layers) {
  return with_context("in " + in_quotes(text),
                      [&] { return Parser(text, earlier_layers).parse(); });
}

std::string format_descriptor(const NamedInput& input) {
  std::string text = format_sum(input.front());
  for (size_t i = 1; i < input.size(); ++i) text += ", " + format_sum(input[i]);
  return input.size() > 1 ? "Append(" + text + ")" : text;
}

}  // namespace buna
