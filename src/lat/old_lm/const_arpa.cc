#include <cmath>
#include <cstring>
#include <vector>

#include "lat/formats/fst_file.h"
#include "lat/old_lm/ngram_trie.h"

namespace buna {
namespace {

// Searched as it lies in the file. A node is its log-probability, its log backoff, a count, and
// that many pairs (word, info) by rising word. An even info is a leaf's log-probability; an odd one
// is twice the distance to the child or, if negative, twice an index into the overflow table.
class ConstArpa final : public NgramTrie {
 public:
  ConstArpa(KaldiReader& in, int32_t unk) : name_(in.input().name()) {
    if (!in.binary()) in.fail("this is not a G.carpa{}", but_kind_of(in.input()));
    // Files from before 2015 have no tokens, and a size byte before every element.
    const bool tagged = in.peek() != sizeof(int32_t);
    const auto expect = [&](std::initializer_list<std::string_view> tokens) {
      for (const std::string_view token : tokens) {
        if (tagged) in.expect(token);
      }
    };
    const auto read_table = [&](int64_t count, auto* table) {
      if (tagged) return in.read_array(count, table);
      while (static_cast<int64_t>(table->size()) < count) table->push_back(read_integer(in));
    };
    expect({"<ConstArpaLm>", "<LmInfo>"});
    special_words() = {in.read_int(), in.read_int(), in.read_int()};
    if (special_words().unk == kNoWord) special_words().unk = unk;
    in.read_size();  // the order
    expect({"</LmInfo>", "<LmStates>"});
    read_table(read_integer(in), &nodes_);
    expect({"</LmStates>", "<LmUnigram>"});
    read_table(in.read_size(), &unigrams_);
    expect({"</LmUnigram>", "<LmOverflow>"});
    read_table(in.read_size(), &overflow_);
    expect({"</LmOverflow>", "</ConstArpaLm>"});
    for (const int64_t position : unigrams_) {
      if (position != 0) node_after(position);
    }
  }

 private:
  static constexpr int64_t kBackoff = 1, kCount = 2, kChildren = 3;

  static int64_t read_integer(KaldiReader& in) {
    if (in.peek() != sizeof(int64_t)) return in.read_int();
    in.input().skip(1);
    return read_bare<int64_t>(in);
  }

  [[noreturn]] void damaged() const { fail("{} is damaged: an n-gram in it is not valid", name_); }

  float cost_of(int32_t bits) const {
    float log_prob = 0;
    std::memcpy(&log_prob, &bits, sizeof(bits));
    if (std::isnan(log_prob)) damaged();
    return -log_prob;
  }

  // The tables hold positions plus one. Checked here, so that loading need not visit every node.
  Ngram node_after(int64_t position) const {
    const auto size = static_cast<int64_t>(nodes_.size());
    if (position < 1 || position - 1 > size - kChildren) damaged();
    const int64_t node = position - 1, count = nodes_[node + kCount];
    if (count < 0 || node + kChildren + 2 * count > size) damaged();
    return {cost_of(nodes_[node]), cost_of(nodes_[node + kBackoff]), node, count > 0};
  }

  std::optional<Ngram> child(int64_t node, int32_t word) const override {
    if (node == kRoot) {
      if (static_cast<size_t>(word) >= unigrams_.size() || unigrams_[word] == 0)
        return std::nullopt;
      return node_after(unigrams_[word]);
    }
    const int32_t* const pairs = nodes_.data() + node + kChildren;
    for (int64_t low = 0, high = nodes_[node + kCount]; low < high;) {
      const int64_t middle = (low + high) / 2;
      if (pairs[2 * middle] == word) return decode(node, pairs[2 * middle + 1]);
      if (pairs[2 * middle] < word) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return std::nullopt;
  }

  Ngram decode(int64_t parent, int32_t info) const {
    if (info % 2 == 0) return {cost_of(info), 0, kLeaf, false};
    if (info > 0) return node_after(parent + info / 2 + 1);
    const size_t index = -(info / 2);
    if (index >= overflow_.size()) damaged();
    return node_after(overflow_[index]);
  }

  std::string name_;
  std::vector<int32_t> nodes_;
  std::vector<int64_t> unigrams_, overflow_;
};

}  // namespace

std::unique_ptr<OldLm> read_const_arpa(Input& input, int32_t unk) {
  KaldiReader in(input);
  auto lm = std::make_unique<ConstArpa>(in, unk);
  input.close();
  return lm;
}

}  // namespace buna
