#include "text/words/word_mapping.h"

#include <algorithm>

namespace buna {

std::vector<int32_t> match_words(const Vocabulary& vocabulary, const Vocabulary& old) {
  std::vector<int32_t> old_ids(vocabulary.size());
  for (int32_t id = 1; id < vocabulary.size(); ++id) old_ids[id] = old.find(vocabulary.word(id));
  old_ids[vocabulary.bos()] = old.bos();
  old_ids[vocabulary.eos()] = old.eos();
  old_ids[vocabulary.brk()] = old.brk();
  const int32_t unk = vocabulary.unk();
  if (unk != kNoWord && old_ids[unk] == kNoWord) old_ids[unk] = old.unk();
  return old_ids;
}

void copy_entries(const SparseMatrix& from, int row, SparseMatrix* to) {
  for (int i = from.offsets[row]; i < from.offsets[row + 1]; ++i) {
    to->add(from.columns[i], from.values[i]);
  }
}

SparseMatrix merge_word_features(const std::vector<int32_t>& old_ids, const SparseMatrix& old,
                                 const SparseMatrix& fresh) {
  SparseMatrix merged;
  merged.cols = std::max(old.cols, fresh.cols);
  for (const int32_t old_id : old_ids) {
    if (old_id == kNoWord) {
      copy_entries(fresh, merged.rows(), &merged);
    } else {
      copy_entries(old, old_id, &merged);
    }
    merged.end_row();
  }
  return merged;
}

}  // namespace buna
