#include "recipe/objective_record.h"

#include <cmath>

#include "io/json_values.h"
#include "io/line_reader.h"
#include "io/output.h"

namespace buna {

using Json = nlohmann::json;

ObjectiveRecord ObjectiveRecord::read(const std::string& path) {
  try {
    const Json json = Json::parse(read_text(plain_path(path)));
    readable_json_version(path, json, kVersion);
    const auto number = [&](const char* key) {
      return json.at(key).is_null() ? std::nan("") : json.at(key).get<double>();
    };
    return {number("words"), number("objective"), number("log_probability")};
  } catch (const Json::exception& error) {
    fail("{} is damaged: {}", path, error.what());
  }
}

void ObjectiveRecord::write(const std::string& path) const {
  const nlohmann::ordered_json json{{"version", kVersion},
                                    {"words", words},
                                    {"objective", objective},
                                    {"log_probability", log_probability}};
  write_file(plain_path(path), json.dump() + "\n");
}

}  // namespace buna
