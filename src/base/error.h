// Bad input throws Error; our own mistakes trip BUNA_ASSERT. Only main() turns either into an exit.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace buna {

// The exit status of a program that fails, as in Kaldi.
constexpr int kErrorStatus = 255;

// A fault that the user can mend. The message names the place, the cause and, if any, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

// Throws Error("<what>: <the text for errno>").
[[noreturn]] void fail_with_errno(const std::string& what);

// Returns action(). An Error that it throws becomes "<place>: <message>".
template <typename Action>
decltype(auto) with_context(const std::string& place, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(place + ": " + error.what());
  }
}

// Throws std::logic_error.
[[noreturn]] void assertion_failed(const char* condition, const char* file, int line);

}  // namespace buna

// Checked in every build, so keep it out of inner loops.
#define BUNA_ASSERT(condition) \
  ((condition) ? void() : ::buna::assertion_failed(#condition, __FILE_NAME__, __LINE__))
