#include "io/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/program_options/option.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <cstdio>
#include <filesystem>
#include <locale>
#include <map>
#include <optional>
#include <sstream>
#include <type_traits>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "io/files/overwrite_guard.h"
#include "io/kaldi/table_specifier.h"
#include "io/line_reader.h"
#include "io/nearest_name.h"

namespace buna {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100, kLeastHelpColumns = 68;

const char* build_description = "";

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

std::string canonical_name(std::string_view name) {
  std::string result = lower_case(name);
  std::replace(result.begin(), result.end(), '_', '-');
  return result;
}

// `--name=value`, or `--name`, which has no value.
po::option parse_setting(std::string_view text) {
  const size_t equals = text.find('=');
  po::option setting;
  setting.string_key = canonical_name(trim(text.substr(2, equals - 2)));
  if (equals != std::string_view::npos) setting.value.emplace_back(trim(text.substr(equals + 1)));
  return setting;
}

template <typename T>
constexpr const char* kind_of_value() {
  if (std::is_same_v<T, bool>) return "true or false";
  if (std::is_unsigned_v<T>) return "an integer that is not negative";
  if (std::is_integral_v<T>) return "an integer";
  return std::is_floating_point_v<T> ? "a number" : "a value";
}

template <typename T>
std::optional<T> parse_value(const std::vector<std::string>& value) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::string word = value.empty() ? "true" : lower_case(value[0]);
    if (word == "true" || word == "t" || word == "1") return true;
    if (word == "false" || word == "f" || word == "0") return false;
    return std::nullopt;
  } else if (value.empty()) {
    return std::nullopt;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return value[0];
  } else {
    const std::optional<T> number = parse_number<T>(value[0]);
    return number && std::isnan(*number) ? std::nullopt : number;
  }
}

template <typename T>
std::string shown_default(const T& value) {
  return fmt::format("{}", value);
}

template <typename T>
std::string shown_default(const std::optional<T>& value) {
  return value ? shown_default(*value) : "unset";
}

template <typename T>
std::string shown_default(const std::vector<T>& values) {
  return fmt::format("{}", fmt::join(values, ","));
}

// Tells the overwrite guard of every file that an argument may stand for.
void note_files_in(const std::string& argument) {
  note_named_by_user(argument);
  const bool is_table = is_table_specifier(argument);
  const std::string files = is_table ? argument.substr(argument.find(':') + 1) : argument;
  if (const bool is_input = ends_with(trim(files), "|");
      is_input || starts_with(trim(files), "|")) {
    note_command(files, is_input);
  }
  if (!is_table) return;
  note_named_by_user(files);
  for (const std::string_view file : split_at(files, ',')) note_named_by_user(std::string(file));
}

// `-epochs=1`, or `--epochs=1` after a word processor, must not become the name of an output.
void refuse_mistyped_option(const std::string& argument) {
  const bool one_dash = argument.size() > 1 && argument[0] == '-' &&
                        std::isalpha(argument[1], std::locale::classic());
  std::error_code error;
  if ((one_dash || starts_with(argument, "\u2013") || starts_with(argument, "\u2014")) &&
      !std::filesystem::exists(argument, error)) {
    fail("{0} is not an option, which is written --name=value; for a file, write ./{0}", argument);
  }
}

// An option of ours as Boost sees it. Parsing stores straight into the target.
class TargetValue : public po::untyped_value {
 public:
  TargetValue(std::string name, Options::Target target)
      : name_(std::move(name)),
        target_(target),
        default_(std::visit([](auto* value) { return shown_default(*value); }, target)) {}

  std::string name() const override { return "\t" + default_; }

  void xparse(boost::any& /*stored*/, const std::vector<std::string>& value) const override {
    std::visit([&](auto* target) { store(value, target); }, target_);
  }

 private:
  template <typename T>
  void store(const std::vector<std::string>& value, std::optional<T>* target) const {
    store(value, &target->emplace());
  }

  template <typename T>
  void store(const std::vector<std::string>& value, std::vector<T>* target) const {
    store(value, &target->emplace_back());
  }

  template <typename T>
  void store(const std::vector<std::string>& value, T* target) const {
    const std::optional<T> parsed = parse_value<T>(value);
    if (parsed) {
      *target = *parsed;
      if constexpr (std::is_same_v<T, std::string>) note_files_in(*parsed);
    } else if (value.empty()) {
      fail("--{0} needs {1}, written --{0}=VALUE", name_, kind_of_value<T>());
    } else {
      fail("--{} needs {}, not {}", name_, kind_of_value<T>(), in_quotes(value[0]));
    }
  }

  std::string name_;
  Options::Target target_;
  std::string default_;
};

void print_to_stderr(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

class Options::Parser {
 public:
  Parser(Options* options, std::string_view usage) : options_(*options), usage_(trim(usage)) {
    // Without a usage text this is a library's call, which prints nothing unless told to.
    print_args_ = !usage_.empty() && !logs_to_terminal();
    for (const Option& option : options_.options_) describe(&own_, option);
    describe(&standard_, {"config", &config_, "File of options; the command line wins"});
    describe(&standard_, {"print-args", &print_args_, "Repeat the command line in a log"});
    describe(&standard_, {"verbose", &verbosity_, "How much more to log"});
    describe(&standard_, {"help", &help_, "Show this text"});
    describe(&standard_, {"version", &version_, "Show the version, the commit and the back ends"});
  }

  std::vector<std::string> parse(int min_count, int max_count) {
    const std::vector<std::string>& arguments = options_.arguments_;
    std::vector<po::option> settings;
    std::vector<std::string> positional;
    auto next = arguments.begin() + 1;
    for (; next != arguments.end() && *next != "--"; ++next) {
      if (starts_with(*next, "--")) {
        settings.push_back(parse_setting(*next));
      } else if (*next == "-h" && !options_.as_kaldi_) {
        settings.push_back(parse_setting("--help"));
      } else {
        positional.push_back(*next);
      }
    }
    apply_all(settings);
    set_verbosity(verbosity_);
    if (print_args_) print_arguments();

    const size_t before_dashes = positional.size();
    if (next != arguments.end()) positional.insert(positional.end(), next + 1, arguments.end());
    const int count = static_cast<int>(positional.size());
    if (count >= min_count && count <= max_count) {
      std::for_each_n(positional.begin(), before_dashes, refuse_mistyped_option);
      std::for_each(positional.begin(), positional.end(), note_files_in);
      return positional;
    }
    print_to_stderr(options_.as_kaldi_ ? help_text() : fmt::format("{}\n\n", usage_));
    print_to_stderr(
        fmt::format("Wrong number of arguments: {}. --help lists the options.\n", count));
    throw Exit{1};
  }

 private:
  static void describe(po::options_description* group, const Option& option) {
    group->add_options()(option.name.c_str(), new TargetValue(option.name, option.target),
                         option.help.c_str());
  }

  void apply_all(const std::vector<po::option>& settings) {
    for (const po::option& setting : settings) {
      const std::string& name = setting.string_key;
      if (name != "help" && name != "version" && name != "config") continue;
      apply(setting);
      if (help_) {  // in one write, so that `--help | head` breaks no pipe
        std::setvbuf(stdout, nullptr, _IONBF, 0);
        std::fputs(help_text().c_str(), options_.as_kaldi_ ? stderr : stdout);
      }
      if (version_) fmt::print("Buna {}{}\n", version(), build_description);
      if (help_ || version_) throw Exit{0};
      if (name == "config") read_config(config_);
    }
    set_by_this_source_.clear();
    for (const po::option& setting : settings) apply(setting);
    refuse_passing_over_files(settings);
  }

  void refuse_passing_over_files(const std::vector<po::option>& settings) const {
    std::map<std::string, std::string> files;
    for (const po::option& setting : settings) {
      const Option* const own = find_own(setting.string_key);
      if (!own || !own->is_data_file) continue;
      const std::string& value = setting.value[0];
      if (std::error_code error; !std::filesystem::is_regular_file(value, error)) continue;
      const std::string& first = files.try_emplace(own->name, value).first->second;
      if (first != value) fail("--{} takes one file, but names {} and {}", own->name, first, value);
    }
  }

  const Option* find_own(const std::string& name) const {
    for (const Option& option : options_.options_) {
      if (option.name == name) return &option;
    }
    return nullptr;
  }

  // In Kaldi's files a value runs to the end of the line, and may be a command with flags of its
  // own. So a line is parted only if it consists of nothing but this program's options.
  std::vector<po::option> settings_on(std::string_view line) const {
    std::vector<po::option> settings;
    std::string_view rest = line;
    for (std::string_view field; !(field = take_field(&rest)).empty();) {
      if (field.rfind("--") != 0) return {parse_setting(line)};
      settings.push_back(parse_setting(field));
      if (!find_own(settings.back().string_key)) return {parse_setting(line)};
    }
    return settings;
  }

  void read_config(const std::string& path) {
    set_by_this_source_.clear();
    for (LineReader lines(plain_path(path), Encoding::kAnyBytes); lines.next();) {
      const std::string_view line = trim(lines.line().substr(0, lines.line().find('#')));
      if (line.empty()) continue;
      if (!starts_with(line, "--")) lines.fail("expected --name=value, found {}", in_quotes(line));
      with_context(lines.where(), [&] {
        for (const po::option& setting : settings_on(line)) {
          if (setting.string_key == "config") fail("a file of options cannot name another");
          apply(setting);
        }
      });
    }
  }

  void apply(const po::option& setting) {
    const std::string& name = setting.string_key;
    options_.given_.insert(name);
    if (const Option* own = find_own(name); own && set_by_this_source_.insert(name).second) {
      if (auto* const* list = std::get_if<std::vector<std::string>*>(&own->target))
        (*list)->clear();
      if (auto* const* list = std::get_if<std::vector<double>*>(&own->target)) (*list)->clear();
    }
    for (const po::options_description* group : {&own_, &standard_}) {
      const po::option_description* option =
          name.empty() ? nullptr : group->find_nothrow(name, /*approx=*/false);
      if (!option) continue;
      boost::any unused;
      return option->semantic()->parse(unused, setting.value, /*utf8=*/false);
    }
    for (const std::string& ignored : options_.ignored_) {
      if (ends_with(ignored, ".") ? starts_with(name, ignored) : name == ignored) return;
    }
    if (options_.as_kaldi_) print_to_stderr(help_text());
    std::vector<std::string> known;
    for (const po::options_description* group : {&own_, &standard_}) {
      for (const auto& option : group->options()) known.push_back(option->long_name());
    }
    const std::string nearest = nearest_name(name, known);
    fail("unknown option --{}; {}", name,
         nearest.empty() ? "--help lists the options" : "did you mean --" + nearest + "?");
  }

  std::string help_text() const {
    std::ostringstream text;
    text << usage_ << "\n";
    const auto list = [&](const std::string& title, const std::vector<size_t>& indexes) {
      po::options_description group(title, kHelpWidth, kLeastHelpColumns);
      for (const size_t i : indexes) group.add(own_.options()[i]);
      if (!indexes.empty()) text << '\n' << group;
    };
    std::vector<size_t> others;
    for (size_t i = 0; i < options_.options_.size(); ++i) {
      if (!options_.options_[i].grouped) others.push_back(i);
    }
    for (const auto& [title, indexes] : options_.groups_) list(title, indexes);
    list(options_.groups_.empty() ? "Options, with their defaults" : "Other options", others);
    text << '\n' << standard_;
    // Boost puts a space before a value, which TargetValue marks with a tab; we want `=`.
    std::string help = text.str();
    for (size_t at = 0; (at = help.find(" \t", at)) != std::string::npos;) {
      help.replace(at, 2, "=").insert(help.find_first_of(" \n", at), " ");
    }
    return boost::replace_all_copy(help, " \n", "\n");
  }

  void print_arguments() const {
    std::string line;
    for (const std::string& argument : options_.arguments_) line += shell_quote(argument) + ' ';
    print_to_stderr(line + '\n');
  }

  Options& options_;
  std::string_view usage_;
  po::options_description own_;
  po::options_description standard_{"Options of every program", kHelpWidth};
  std::set<std::string> set_by_this_source_;  // the command line, or one file
  std::string config_;
  bool print_args_ = true, help_ = false, version_ = false;
  int verbosity_ = 0;
};

Options::Options(std::vector<std::string> arguments) : arguments_(std::move(arguments)) {
  BUNA_ASSERT(!arguments_.empty());
}

void Options::add(std::string_view name, Target target, std::string help) {
  options_.push_back({canonical_name(name), target, std::move(help)});
}

void Options::add_data_file(std::string_view name, std::string* target, std::string help) {
  options_.push_back({canonical_name(name), target, std::move(help), true});
}

void Options::ignore(std::string_view name) { ignored_.push_back(canonical_name(name)); }

void Options::group(std::string title, const std::vector<std::string>& names) {
  std::vector<size_t> indexes;
  for (const std::string& name : names) {
    const auto option = std::find_if(options_.begin(), options_.end(),
                                     [&](const Option& one) { return one.name == name; });
    BUNA_ASSERT(option != options_.end() && !option->grouped);
    option->grouped = true;
    indexes.push_back(option - options_.begin());
  }
  groups_.emplace_back(std::move(title), std::move(indexes));
}

std::vector<std::string> Options::settings() const {
  std::vector<std::string> found;
  std::copy_if(arguments_.begin(), std::find(arguments_.begin(), arguments_.end(), "--"),
               std::back_inserter(found),
               [](const std::string& one) { return starts_with(one, "--"); });
  return found;
}

void set_build_description(const char* text) { build_description = text; }

std::vector<std::string> Options::parse(std::string_view usage, int min_count, int max_count) {
  return Parser(this, usage).parse(min_count, max_count);
}

bool Options::given(std::string_view name) const { return given_.count(canonical_name(name)) != 0; }

std::string shell_quote(std::string_view text) {
  const auto is_safe = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("_-+=:.,/").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_safe)) return std::string(text);
  return "'" + boost::replace_all_copy(std::string(text), "'", R"('\'')") + "'";
}

}  // namespace buna
