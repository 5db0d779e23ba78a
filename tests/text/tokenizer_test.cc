// integration/test_pretrained_models.py compares whole tokenizers with the `tokenizers` library.
#include "text/tokenizer/tokenizer.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "io/fields.h"
#include "support/errors.h"
#include "text/sentence_case.h"

namespace buna {
namespace {

using nlohmann::json;

constexpr int32_t kTokenIds = 400;

// Every byte, and the results of some merges.
json tokenizer_file(const std::vector<std::string>& merges) {
  json vocab;
  for (int byte = 0; byte < 256; ++byte) vocab[BytePairs::name_of(std::string(1, byte))] = byte;
  for (std::string merge : merges) {
    const size_t id = vocab.size();
    vocab[merge.erase(merge.find(' '), 1)] = id;
  }
  return {{"pre_tokenizer", {{"type", "ByteLevel"}, {"add_prefix_space", false}}},
          {"model", {{"vocab", vocab}, {"merges", merges}}}};
}

std::string tokens_of(const json& file, std::string_view text) {
  const Tokenizer tokenizer(file.dump(), kTokenIds);
  std::vector<int32_t> rows;
  tokenizer.encode(text, &rows);
  std::string names;
  for (const int32_t row : rows)
    names.append(names.empty() ? "" : " ").append(tokenizer.rows()[row]);
  return names;
}

TEST(Tokenizer, MergesByRankAndThenFromTheLeft) {
  json file = tokenizer_file({"b c", "a b", "a a", "Ġ a", "Ġa bc", "aa aa", "ab c"});
  EXPECT_EQ(tokens_of(file, "abc aaaaa abc"), "a bc Ġ aaaa a Ġabc");
  file["model"]["ignore_merges"] = true;
  EXPECT_EQ(tokens_of(file, "abc abcc"), "abc Ġabc c");
  file["model"]["vocab"].erase("x");
  EXPECT_EQ(tokens_of(file, "axb"), "ab");
}

TEST(Tokenizer, SplitsBeforeItMerges) {
  json file = tokenizer_file({"Ġ Ġ", "Ġ a", "' s", "a '", "1 2", "Ġ 1", "Ġ á"});
  EXPECT_EQ(tokens_of(file, "a's   a 12"), "a 's ĠĠ Ġa Ġ 12");
  EXPECT_EQ(tokens_of(file, " \u180e"), "Ġá ł İ");  // which is no space
  const json bytes = file["pre_tokenizer"];
  const auto split_first = [&](const json& step) {
    file["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", {step, bytes}}};
  };
  split_first({{"type", "Digits"}, {"individual_digits", true}});
  EXPECT_EQ(tokens_of(file, " 12"), "Ġ 1 2");
  split_first({{"type", "Split"}, {"behavior", "Isolated"}, {"pattern", {{"String", "."}}}});
  EXPECT_EQ(tokens_of(file, "12.12"), "12 . 12");
  split_first({{"type", "Split"},
               {"behavior", "Removed"},
               {"invert", true},
               {"pattern", {{"Regex", "\\d*"}}}});
  EXPECT_EQ(tokens_of(file, "é12 a1"), "12 1");
}

TEST(Tokenizer, FindsAddedTokensButNotSpecialOnes) {
  json file = tokenizer_file({});
  file["normalizer"] = {{"type", "NFC"}};
  file["added_tokens"] = {{{"id", 300}, {"content", "<e>"}, {"special", true}},
                          {{"id", 301}, {"content", "xy"}},
                          {{"id", 302}, {"content", "xyé"}}};
  EXPECT_EQ(tokens_of(file, "<e>xye\u0301xyz"), "< e > xyÃ© xy z");
}

TEST(Tokenizer, GivesEachWordItsTokens) {
  const Tokenizer tokenizer(tokenizer_file({"Ġ a"}).dump(), kTokenIds);
  const auto lengths_of = [&](std::string_view text) {
    std::vector<int32_t> rows, lengths;
    tokenizer.encode_words(text, &rows, &lengths);
    return lengths;
  };
  EXPECT_EQ(lengths_of("ab a  b\t"), (std::vector{2, 1, 4}));
  EXPECT_EQ(lengths_of("  "), std::vector{2});
  EXPECT_TRUE(lengths_of("").empty());
}

TEST(Tokenizer, RefusesByName) {
  const auto refuses = [](const char* patch, const char* message) {
    json file = tokenizer_file({"a b"});
    file.merge_patch(json::parse(patch));
    EXPECT_REFUSED(Tokenizer(file.dump(), kTokenIds), message);
  };
  refuses(R"({"model": {"type": "Unigram"}})", "model.type is 'Unigram'");
  refuses(R"({"model": {"dropout": 0.1}})", "model.dropout");
  refuses(R"({"model": {"merges": ["a q"]}})", "'aq', which model.vocab lacks");
  refuses(R"({"model": {"merges": [7]}})", "not a pair");
  refuses(R"({"model": {"vocab": {"zz": 400}}})", "the id 400");
  refuses(R"({"model": {"vocab": {"z": null}, "unk_token": "a"}})", "model.unk_token");
  refuses(R"({"normalizer": {"type": "Sequence", "normalizers": [{"type": "Lowercase"}]}})",
          "normalizer.normalizers[0].type is 'Lowercase'");
  refuses(R"({"pre_tokenizer": {"type": "Metaspace"}})", "Metaspace");
  refuses(R"({"pre_tokenizer": null})", "only byte-level");
  refuses(R"({"pre_tokenizer": {"type": "Split", "behavior": "Contiguous"}})", "Contiguous");
  refuses(
      R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "("}}})",
      "not valid");
  refuses(R"({"added_tokens": [{"id": 1, "content": "a", "lstrip": true}]})", "lstrip");
  EXPECT_REFUSED(Tokenizer(std::string(100'000, '[') + std::string(100'000, ']'), 1), "nested");
}

TEST(SentenceCase, OnlyBareWordsAreSpeltAsASentence) {
  const auto spelt = [](std::string_view text) {
    std::vector<std::string> words;
    while (!text.empty()) words.emplace_back(take_field(&text));
    if (is_bare_transcript(words)) spell_as_sentence(&words);
    return fmt::format("{}", fmt::join(words, " "));
  };
  EXPECT_EQ(spelt("ÉLAN I'M SURE I SAW THE BOYS'"), "Élan I'm sure I saw the boys'.");
  EXPECT_EQ(spelt("it is well-known <UNK> in 1990"), "It is well-known <unk> in 1990.");
  for (const char* kept : {"Hello there", "hello, there", "WHY?", "你 好", "12"})
    EXPECT_EQ(spelt(kept), kept);
}

}  // namespace
}  // namespace buna
