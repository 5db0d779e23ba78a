#include "base/log.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>

namespace buna {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

std::string current_program = "buna";
bool named = false;
std::atomic<bool> status_hidden{false};
std::atomic<int> current_verbosity{0};
std::atomic<bool> only_errors{false};
std::mutex output_mutex;
std::string status_line;

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace

const char* version() { return BUNA_VERSION; }

void set_program_name(std::string name) {
  std::replace(name.begin(), name.end(), ' ', '_');
  current_program = std::move(name);
  named = true;
}

bool is_program() { return named; }

bool logs_to_terminal() { return isatty(STDERR_FILENO) == 1; }

void set_verbosity(int level) { current_verbosity = level; }

int verbosity() { return current_verbosity; }

void log_only_errors() { only_errors = true; }

void log_line(std::string_view level, const char* function, const char* file, int line,
              std::string_view message) {
  if (only_errors && level != "ERROR") return;
  const std::string prefix = !logs_to_terminal()
                                 ? fmt::format("{} ({}[{}]:{}():{}:{}) ", level, current_program,
                                               version(), function, file, line)
                             : level == "ERROR"   ? current_program + ": error: "
                             : level == "WARNING" ? "warning: "
                                                  : "";
  const std::lock_guard lock(output_mutex);
  write_to_stderr(fmt::format("{}{}{}\n{}", status_line.empty() ? "" : kEraseLine, prefix, message,
                              status_line));
}

void hide_status_line() {
  set_status_line("");
  status_hidden = true;
}

void set_status_line(std::string text) {
  const std::lock_guard lock(output_mutex);
  if (only_errors || status_hidden || text == status_line) return;
  status_line = std::move(text);
  write_to_stderr(fmt::format("{}{}", kEraseLine, status_line));
}

}  // namespace buna
