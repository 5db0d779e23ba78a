#include "base/error.h"

#include <cerrno>
#include <system_error>

namespace buna {

void fail_with_errno(const std::string& what) {
  fail("{}: {}", what, std::generic_category().message(errno));
}

void assertion_failed(const char* condition, const char* file, int line) {
  throw std::logic_error(
      fmt::format("{}:{}: {} does not hold; this is a bug in Buna", file, line, condition));
}

}  // namespace buna
