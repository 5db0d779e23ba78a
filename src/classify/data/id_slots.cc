// Paddle's id slots: on each line a count and so many word ids, then 1 and the label.
#include <algorithm>
#include <limits>

#include "classify/data/labels.h"
#include "classify/data/readers.h"
#include "classify/data/stored_dataset.h"

namespace buna {

std::unique_ptr<Dataset> read_id_slots(Paths paths, DataSettings& settings, Targets targets) {
  const int32_t word_ids = settings.load_vocabulary();
  int32_t dim = settings.input_dim > 0 ? settings.input_dim : word_ids;
  const int32_t limit = dim > 0 ? dim : std::numeric_limits<int32_t>::max();
  SequenceBatch text;
  text.layout.starts = {0};
  Labels labels(targets);
  for (const std::string& path : paths) {
    const int before = text.samples();
    for (LineReader lines(plain_path(path)); lines.next_nonblank();) {
      const std::vector<std::string_view>& fields = lines.fields();
      const size_t count = lines.number<uint32_t>(fields[0], "the number of ids");
      const bool has_label = fields.size() == count + 3 && fields[count + 1] == "1";
      if (!has_label && fields.size() != count + 1) {
        lines.fail("expected {} ids, then 1 and the label; found {}", count,
                   in_quotes(trim(lines.line())));
      }
      for (size_t i = 1; i <= count; ++i) {
        const int32_t id = lines.number<int32_t>(fields[i], "an id");
        if (id < 0 || id >= limit) {
          lines.fail("the id {} is not from 0 to {}; --input-dim is the number of ids", id,
                     limit - 1);
        }
        dim = std::max(dim, id + 1);
        text.ids.push_back(id);
      }
      text.layout.starts.push_back(checked_count(text.ids.size()));
      labels.add(lines, has_label ? fields.back() : "");
    }
    require_samples(path, text.samples() - before);
  }
  return make_dataset({std::move(text), std::move(labels.values()), {}},
                      {ValueShape::Kind::kIds, std::max(dim, 1), 1}, labels.shape());
}

}  // namespace buna
