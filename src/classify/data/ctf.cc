// The CNTK text format. A line is an optional sequence id and fields `|name values`.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "base/log.h"
#include "classify/data/ctf_stream.h"
#include "classify/data/images/image_settings.h"
#include "classify/data/labels.h"
#include "classify/data/readers.h"
#include "classify/data/stored_dataset.h"

namespace buna {
namespace {

struct Field {
  std::string_view name, values;
};

// Returns what stands before the first bar. A comment is a field that begins with #.
std::string_view split_line(std::string_view line, std::vector<Field>* fields) {
  fields->clear();
  std::vector<std::string_view> pieces = split_at(line, '|');
  for (size_t i = 1; i < pieces.size(); ++i) {
    if (starts_with(pieces[i], "#")) continue;
    const std::string_view name = take_field(&pieces[i]);
    fields->push_back({name, pieces[i]});
  }
  return trim(pieces[0]);
}

// Sparse targets are expanded only as they are drawn, since one index can make them very wide.
class WithSparseTargets final : public Dataset {
 public:
  WithSparseTargets(std::unique_ptr<Dataset> inputs, SparseMatrix targets)
      : inputs_(std::move(inputs)), targets_(std::move(targets)) {}

  int size() const override { return inputs_->size(); }
  ValueShape input_shape() const override { return inputs_->input_shape(); }
  TargetShape target_shape() const override { return {TargetShape::Kind::kVectors, targets_.cols}; }
  int length(int sample) const override { return inputs_->length(sample); }

  void draw(Span<const int32_t> samples, std::optional<uint64_t> augmentation_seed,
            Samples& out) const override {
    inputs_->draw(samples, augmentation_seed, out);
    std::vector<float> values = std::move(out.targets.values());
    values.assign(samples.size() * targets_.cols, 0);
    out.targets = Matrix(static_cast<int>(samples.size()), targets_.cols, std::move(values));
    for (int r = 0; r < out.targets.rows(); ++r) {
      for (int e = targets_.offsets[samples[r]]; e < targets_.offsets[samples[r] + 1]; ++e) {
        out.targets(r, targets_.columns[e]) += targets_.values[e];
      }
    }
  }

 private:
  std::unique_ptr<Dataset> inputs_;
  SparseMatrix targets_;
};

class CtfReader {
 public:
  CtfReader(DataSettings& settings, Targets targets)
      : settings_(settings),
        input_(settings.input_stream, settings.input_dim,
               settings.sparse_input ? std::optional(true) : std::nullopt),
        target_(settings.target_stream, settings.target_dim, std::nullopt),
        labels_(targets) {}

  void read(const std::string& path) {
    const size_t before = starts_.size();
    std::optional<bool> uses_ids;
    std::optional<uint64_t> current_id;
    std::unordered_set<uint64_t> seen_ids;
    std::vector<Field> fields;
    for (LineReader lines(plain_path(path)); lines.next();) {
      const std::string_view id_text = split_line(lines.line(), &fields);
      if (id_text.empty() && fields.empty()) continue;
      const std::optional<uint64_t> id = parse_number<uint64_t>(id_text);
      if (!uses_ids) uses_ids = id.has_value();
      if (!*uses_ids || (id && id != current_id)) {
        end_sequence();
        sequence_.place = lines.where();
        if (*uses_ids && id && !seen_ids.insert(*id).second) {
          lines.fail("the sequence id {} comes back after others", *id);
        }
        current_id = id;
      }
      tolerating([&] {
        if (!id && !id_text.empty()) {
          lines.fail("expected a sequence id or |name, found {}", in_quotes(id_text));
        }
        add_line(lines, fields);
      });
    }
    end_sequence();
    require_samples(path, starts_.size() - before);
  }

  std::unique_ptr<Dataset> finish() {
    Samples all;
    const int samples = static_cast<int>(starts_.size()) - 1;
    if (input_.rows() > samples) settings_.sequences = true;
    if (settings_.sequences) all.input.layout.starts = std::move(starts_);
    TargetShape target;
    if (target_.rows() > 0) {
      settings_.target_dim = target_.dim();
      target = {TargetShape::Kind::kVectors, settings_.target_dim};
      if (target_.is_one_hot()) {
        target.kind = TargetShape::Kind::kLabels;
        target.largest_label = "|" + target_.name();
        all.labels = target_.take_sparse().columns;
      } else if (target_.sparse()) {
        return std::make_unique<WithSparseTargets>(with_inputs(std::move(all), {}),
                                                   target_.take_sparse());
      } else {
        all.targets = target_.take_dense();
      }
    }
    return with_inputs(std::move(all), target);
  }

 private:
  std::unique_ptr<Dataset> with_inputs(Samples all, const TargetShape& target) {
    if (!settings_.complete) {
      settings_.sparse_input = input_.sparse() && settings_.image_shape.empty();
    }
    if (!settings_.sparse_input) {
      if (input_.rows() > 0) check_image_size(settings_, input_.dim());  // before sparse rows grow
      all.input.value = input_.take_dense();
      return make_dense_dataset(std::move(all), target, settings_);
    }
    all.input.sparse = input_.take_sparse();
    const ValueShape shape{ValueShape::Kind::kSparse, all.input.sparse.cols, settings_.sequences};
    return make_dataset(std::move(all), shape, target);
  }

  struct Sequence {
    std::string place;  // of its first line; empty between sequences
    int first_target = 0;
    int lines = 0;
    std::map<std::string, int, std::less<>> rows;  // of each stream, used or not
    bool malformed = false;
  };

  // Runs a step of the sequence, unless one has failed. --max-errors says how often one may.
  template <typename Step>
  void tolerating(const Step& step) {
    if (sequence_.malformed) return;
    try {
      step();
    } catch (const Error& error) {
      if (++errors_ > settings_.max_errors) throw;
      skip_sequence(error);
    }
  }
  void skip_sequence(const Error& error) {
    BUNA_WARN("{}; skipping the sequence", error.what());
    sequence_.malformed = true;
  }

  void add_line(const LineReader& lines, const std::vector<Field>& fields) {
    if (fields.empty()) lines.fail("expected |name and values after the sequence id");
    ++sequence_.lines;
    for (auto field = fields.begin(); field != fields.end(); ++field) {
      if (field->name.empty()) lines.fail("expected a name after |");
      const auto is_same = [&](const Field& other) { return other.name == field->name; };
      if (std::any_of(fields.begin(), field, is_same)) lines.fail("|{} comes twice", field->name);
      ++sequence_.rows[std::string(field->name)];
      if (field->name == input_.name()) input_.add_row(lines, field->values);
      if (field->name == target_.name()) target_.add_row(lines, field->values);
    }
  }

  void check_sequence() {
    int longest = 0;
    std::string names;
    for (const auto& [name, rows] : sequence_.rows) {
      longest = std::max(longest, rows);
      names += " |" + name;
    }
    const int inputs = input_.rows() - starts_.back();
    const int targets = target_.rows() - sequence_.first_target;
    if (inputs == 0) fail("there is no |{}, only{}; see --input-stream", input_.name(), names);
    if (sequence_.lines > longest) {
      fail("the sequence has {} lines, but its longest stream has {}", sequence_.lines, longest);
    }
    if (inputs > 1 && settings_.complete && !settings_.sequences) {
      fail("this is a sequence of {} rows, but the training data had single rows", inputs);
    }
    const int wanted = labels_.expected(targets > 0) ? 1 : 0;
    if (targets == 0 && wanted == 1) {
      fail("there is no |{}, only{}; see --target-stream", target_.name(), names);
    }
    if (targets != wanted) {
      fail("expected {} |{} in the sequence, found {}", wanted, target_.name(), targets);
    }
  }

  void end_sequence() {
    if (sequence_.place.empty()) return;
    tolerating([&] { with_context(sequence_.place, [&] { check_sequence(); }); });
    if (sequence_.malformed) {
      input_.keep_rows(starts_.back());
      target_.keep_rows(sequence_.first_target);
    } else {
      starts_.push_back(input_.rows());
    }
    sequence_ = {};
    sequence_.first_target = target_.rows();
  }

  DataSettings& settings_;
  CtfStream input_, target_;
  Labels labels_;  // only says whether targets are expected
  std::vector<int32_t> starts_{0};
  Sequence sequence_;
  int64_t errors_ = 0;
};

}  // namespace

std::unique_ptr<Dataset> read_ctf(Paths paths, DataSettings& settings, Targets targets) {
  CtfReader reader(settings, targets);
  for (const std::string& path : paths) reader.read(path);
  return reader.finish();
}

}  // namespace buna
