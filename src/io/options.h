// Command lines in Kaldi's syntax, and the frame of every program:
//
//   void run(Options& options) {
//     bool binary = true;
//     options.add("binary", &binary, "Write in binary form");
//     const std::vector<std::string> args = options.parse(kUsage, 2);
//     ...
//   }
//   int main(int argc, char** argv) { return buna::run_program(argc, argv, run); }
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace buna {

// Thrown to end the program with this status and no further message.
struct Exit {
  int status;
};

// Every program also gets --config, --print-args, --verbose, --help and --version. In names, case
// does not matter and `_` is `-`.
class Options {
 public:
  // An optional target is for a default that depends on other things; its help says how.
  // A vector's option may be repeated. The values of the command line, or of a --config file,
  // replace all those from elsewhere.
  using Target =
      std::variant<bool*, int32_t*, int64_t*, uint32_t*, uint64_t*, float*, double*, std::string*,
                   std::optional<int32_t>*, std::optional<float>*, std::optional<double>*,
                   std::vector<std::string>*, std::vector<double>*>;
  static constexpr int kUnlimited = std::numeric_limits<int>::max();

  // `arguments` starts with the program's name.
  explicit Options(std::vector<std::string> arguments);

  // The default is what `target` holds now. It must live until parse().
  void add(std::string_view name, Target target, std::string help);
  // The same for a file of data. The last value of other options wins, but `--dev=a --dev=b` surely
  // means both, and is refused.
  void add_data_file(std::string_view name, std::string* target, std::string help);
  // Accepts an option with any value, and does nothing with it. A name that ends in `.` stands for
  // all the options with that prefix that were not added.
  void ignore(std::string_view name);

  // --help lists these options, which have been added, under this title. The first group has those
  // that most people need. Options of no group come last.
  void group(std::string title, const std::vector<std::string>& names);
  // For a program with Kaldi's name: --help goes to standard error, as does all of it after a
  // mistake.
  void behave_as_kaldi() { as_kaldi_ = true; }

  // Sets the targets and returns the positional arguments. `usage` is the text above the options
  // in --help. Throws Exit{0} after --help or --version, Exit{1} for a wrong number of arguments,
  // and Error for a bad option.
  std::vector<std::string> parse(std::string_view usage, int min_count, int max_count);
  std::vector<std::string> parse(std::string_view usage, int count) {
    return parse(usage, count, count);
  }

  // Whether the command line or a --config file set this option.
  bool given(std::string_view name) const;
  // The command line's `--name=value`, as they were typed.
  std::vector<std::string> settings() const;

 private:
  struct Option {
    std::string name;
    Target target;
    std::string help;
    bool is_data_file = false;
    bool grouped = false;
  };
  class Parser;

  std::vector<std::string> arguments_;
  std::vector<Option> options_;
  std::vector<std::string> ignored_;
  std::set<std::string> given_;
  std::vector<std::pair<std::string, std::vector<size_t>>> groups_;  // indexes of options
  bool as_kaldi_ = false;
};

// What --version says after the version.
void set_build_description(const char* text);

// `text` as one word of a shell command, quoted only if it must be.
std::string shell_quote(std::string_view text);

// Runs `body` and returns the exit status: 0, an Exit's, or 255 after logging an exception as an
// ERROR line. Writing to a closed pipe becomes an Error, as does failing to flush stdout.
int run_program(int argc, const char* const* argv, const std::function<void(Options&)>& body);

}  // namespace buna
