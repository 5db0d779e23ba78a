#include "text/tokenizer/byte_pairs.h"

#include <functional>
#include <queue>
#include <utility>

#include "io/fields.h"
#include "io/json_settings.h"
#include "text/unicode.h"

namespace buna {
namespace {

uint64_t key_of(int32_t left, int32_t right) { return static_cast<uint64_t>(left) << 32 | right; }

// Bytes that are visible in Latin-1 stand for themselves, and the rest are counted on from 256.
char32_t character_of(unsigned char byte) {
  if (byte <= ' ') return 256 + byte;
  if (byte >= 0x7f && byte <= 0xa0) return 256 + 33 + (byte - 0x7f);
  return byte == 0xad ? 256 + 33 + 34 : byte;
}

// A file has either "left right" or ["left", "right"].
std::pair<std::string_view, std::string_view> halves_of(const nlohmann::json& merge) {
  if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string()) {
    return {merge[0].get_ref<const std::string&>(), merge[1].get_ref<const std::string&>()};
  }
  if (merge.is_string()) {
    const std::vector<std::string_view> halves = split_at(merge.get_ref<const std::string&>(), ' ');
    if (halves.size() == 2) return {halves[0], halves[1]};
  }
  fail("model.merges has {}, which is not a pair of tokens", in_quotes(merge.dump()));
}

}  // namespace

BytePairs::BytePairs(const JsonSettings& model, int32_t id_limit)
    : prefers_whole_pieces_(model.flag("ignore_merges", false)) {
  model.allow("type", {"BPE"});
  model.allow("dropout", {0});
  model.allow("continuing_subword_prefix", {""});
  model.allow("end_of_word_suffix", {""});
  if (!model["vocab"].is_object()) model.refuse("vocab", "does not map tokens to ids");
  for (const auto& [name, id] : model["vocab"].items()) {
    if (!id.is_number_unsigned() || id.get<uint64_t>() >= static_cast<uint64_t>(id_limit)) {
      fail("the token {} has the id {}, but the model's are 0 to {}", in_quotes(name), id.dump(),
           id_limit - 1);
    }
    names_.add(name);
    ids_.push_back(id.get<int32_t>());
  }
  for (size_t byte = 0; byte < id_of_byte_.size(); ++byte) {
    id_of_byte_[byte] = find(name_of(std::string(1, static_cast<char>(byte))));
    if (id_of_byte_[byte] != kNoWord) continue;
    model.allow("unk_token", {});
    model.allow("byte_fallback", {false});
  }
  read_merges(model);
}

std::string BytePairs::bytes_of(std::string_view name) {
  static const std::u32string kCharacters = [] {
    std::u32string all;
    for (int byte = 0; byte < 256; ++byte) all += character_of(static_cast<unsigned char>(byte));
    return all;
  }();
  std::string bytes;
  while (!name.empty()) {
    const size_t byte = kCharacters.find(take_character(&name));
    if (byte == std::u32string::npos) return "";
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

void BytePairs::read_merges(const JsonSettings& model) {
  if (!model["merges"].is_array()) model.refuse("merges", "is not a list");
  const auto id_of = [this](std::string_view name) {
    const int32_t id = find(name);
    if (id == kNoWord) fail("model.merges needs {}, which model.vocab lacks", in_quotes(name));
    return id;
  };
  merges_.reserve(model["merges"].size());
  int32_t rank = 0;
  for (const nlohmann::json& merge : model["merges"]) {
    const auto [left, right] = halves_of(merge);
    merges_[key_of(id_of(left), id_of(right))] = {rank++, id_of(std::string(left).append(right))};
  }
}

std::string BytePairs::name_of(std::string_view bytes) {
  std::string name;
  for (const char byte : bytes) append_character(character_of(byte), &name);
  return name;
}

int32_t BytePairs::find(std::string_view name) const {
  const int32_t index = names_.find(name);
  return index == kNoWord ? kNoWord : ids_[index];
}

const BytePairs::Merge* BytePairs::merge_of(int32_t left, int32_t right) const {
  if (left == kNoWord || right == kNoWord) return nullptr;
  const auto found = merges_.find(key_of(left, right));
  return found == merges_.end() ? nullptr : &found->second;
}

// Of the neighbours that can be merged, those of the lowest rank go first, and then the leftmost.
void BytePairs::encode(std::string_view bytes, std::vector<int32_t>* ids) const {
  if (const int32_t whole = prefers_whole_pieces_ ? find(name_of(bytes)) : kNoWord; whole >= 0) {
    return ids->push_back(whole);
  }
  struct Link {
    int32_t id;  // kNoWord at both ends, and once it has been merged into the one before
    size_t before, after;
  };
  std::vector<Link> chain{{kNoWord, 0, 1}};
  const auto append = [&](int32_t id) {
    chain.push_back({id, chain.size() - 1, chain.size() + 1});
  };
  for (const unsigned char byte : bytes) {
    if (id_of_byte_[byte] != kNoWord) append(id_of_byte_[byte]);
  }
  append(kNoWord);

  using Offer = std::pair<int32_t, size_t>;  // the rank, and the left one's place
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto merge_at = [&](size_t at) {
    return merge_of(chain[at].id, chain[chain[at].after].id);
  };
  const auto offer = [&](size_t at) {
    if (const Merge* merge = merge_at(at)) offers.emplace(merge->rank, at);
  };
  for (size_t at = 1; at + 1 < chain.size(); ++at) offer(at);
  while (!offers.empty()) {
    const auto [rank, at] = offers.top();
    offers.pop();
    const Merge* merge = merge_at(at);
    if (!merge || merge->rank != rank) continue;  // one of the two has changed since
    Link& right = chain[chain[at].after];
    chain[at] = {merge->id, chain[at].before, right.after};
    chain[right.after].before = at;
    right.id = kNoWord;
    offer(chain[at].before);
    offer(at);
  }
  for (const Link& link : chain) {
    if (link.id != kNoWord) ids->push_back(link.id);
  }
}

}  // namespace buna
