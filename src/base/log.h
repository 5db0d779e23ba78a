// Log lines in Kaldi's form: `LEVEL (program[version]:function():file:line) message`. Recipes pick
// fields of these lines by number, so the prefix is always exactly two fields. A terminal
// gets the message alone.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace buna {

const char* version();

void set_program_name(std::string name);
// As opposed to a library in another's program.
bool is_program();
bool logs_to_terminal();

// BUNA_VLOG(n, ...) prints when n is at most this level.
void set_verbosity(int level);
int verbosity();

// Drops all later lines but errors, in a process for which another one speaks.
void log_only_errors();

// Writes one line to standard error. Lines from different threads do not mix.
void log_line(std::string_view level, const char* function, const char* file, int line,
              std::string_view message);

// Shows `text` on the terminal's last line, below later log lines, until it is replaced. An empty
// text removes it.
void set_status_line(std::string text);
// For good, as results are about to appear on the terminal.
void hide_status_line();

}  // namespace buna

#define BUNA_LOG_AT(level, ...) \
  ::buna::log_line(level, __builtin_FUNCTION(), __FILE_NAME__, __LINE__, fmt::format(__VA_ARGS__))
#define BUNA_LOG(...) BUNA_LOG_AT("LOG", __VA_ARGS__)
#define BUNA_WARN(...) BUNA_LOG_AT("WARNING", __VA_ARGS__)
#define BUNA_VLOG(n, ...) \
  (::buna::verbosity() >= (n) ? BUNA_LOG_AT("VLOG[" #n "]", __VA_ARGS__) : void())
