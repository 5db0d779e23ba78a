#include "cudamatrix/self_check/card_record.h"

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/log.h"
#include "io/checksum.h"
#include "io/output.h"

namespace buna {
namespace {

namespace fs = std::filesystem;

constexpr double kMostSecondsInLine = 120;

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache) return cache;
  const char* home = std::getenv("HOME");
  return home && *home ? fs::path(home) / ".cache" : fs::path();
}

}  // namespace

CardRecord::CardRecord(const Device::Traits& traits) : software_(traits.software) {
  if (cache_folder().empty()) return;
  const fs::path folder = cache_folder() / "buna" / traits.card;
  path_ = folder / fmt::format("{:08x}.json", extend_crc(0, software_.data(), software_.size()));
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  lock_.emplace(folder, kMostSecondsInLine);
  try {
    const auto stored = nlohmann::json::parse(std::ifstream(path_));
    if (stored.at("software") != software_) return;
    stored.at("faults").get_to(faults);
    stored.at("seconds").get_to(seconds);
  } catch (const nlohmann::json::exception&) {
    faults.clear();
  }
}

void CardRecord::save() const {
  if (path_.empty()) return;
  const nlohmann::json stored{{"software", software_}, {"faults", faults}, {"seconds", seconds}};
  try {
    write_file(plain_path(path_), stored.dump(1) + "\n");
  } catch (const Error& error) {
    BUNA_VLOG(1, "The card will be checked again next time: {}", error.what());
  }
}

std::string CardRecord::advice() const {
  std::error_code ignored;
  const bool stored = fs::exists(path_, ignored);
  return "please report it" + (stored ? ". Deleting " + path_.string() + " repeats the check" : "");
}

}  // namespace buna
