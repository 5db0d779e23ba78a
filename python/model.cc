#include <nanobind/ndarray.h>

#include <memory>
#include <utility>

#include "bindings.h"
#include "capi/list_rescorer.h"
#include "capi/shared_model.h"
#include "rescore/lists/list_reader.h"
#include "rescore/lists/list_writer.h"

namespace buna {
namespace {

// More text than this takes long enough to be worth interrupting.
constexpr size_t kMostUninterruptedBytes = 4096;

// The package allocates these, in the right sizes.
template <typename T>
using Array = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <typename T>
Span<T> span_of(const Array<T>& array, size_t size) {
  BUNA_ASSERT(array.size() == size);
  return {array.data(), size};
}

template <typename Work>
auto unlocked(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

template <typename Items>
nb::list list_of(const Items& items) {
  nb::list list;
  for (const auto& item : items) list.append(nb::cast(item, nb::rv_policy::copy));
  return list;
}

std::vector<State> states_of(const nb::tuple& states) {
  std::vector<State> result;
  result.reserve(states.size());
  for (const nb::handle state : states) result.push_back(nb::cast<const State&>(state));
  return result;
}

void construct(SharedModel* place, nb::handle path, const nb::tuple& flags) {
  const std::string name(text_of(path));
  const std::vector<std::string> list = texts_of<std::string>(flags);
  unlocked([&] { new (place) SharedModel(name, list); });
}

WordScores score_texts(const SharedModel& model, const std::vector<std::string_view>& texts,
                       Boundaries boundaries) {
  size_t bytes = texts.size();
  for (const std::string_view text : texts) bytes += text.size();
  if (bytes <= kMostUninterruptedBytes) {
    return unlocked([&] { return model.score(texts, boundaries); });
  }
  WordScores scores;
  run_interruptibly([&](const auto& /*stop*/) { scores = model.score(texts, boundaries); });
  return scores;
}

void score_batch(const SharedModel& model, const nb::tuple& texts, bool start, bool end,
                 const Array<double>& out) {
  const Span<double> totals = span_of(out, texts.size());
  const WordScores scores = score_texts(model, texts_of(texts), {start, end});
  for (size_t i = 0; i < totals.size(); ++i) totals[i] = scores.total(i);
}

// From lines of jsonl to lines of jsonl.
nb::list rescore_json(const ListRescorer& rescorer, const SharedModel& model,
                      const nb::tuple& objects, const nb::tuple& flags) {
  const std::vector<std::string_view> given = texts_of(objects);
  const std::vector<std::string> options = texts_of<std::string>(flags);
  std::vector<std::string> lines;
  run_interruptibly([&](const auto& /*stop*/) {
    std::vector<HypothesisList> lists;
    std::optional<bool> has_scores;
    for (const std::string_view object : given) {
      try {
        lists.push_back(parse_json_list(object, &has_scores));
      } catch (const Error& error) {
        fail("the list at index {}: {}", lists.size(), error.what());
      }
    }
    const RescoredLists rescored = rescorer.rescore(model, std::move(lists), options);
    if (rescored.costs && has_scores == false) fail("--scores=costs, but there are no scores");
    for (const HypothesisList& list : rescored.lists) {
      lines.push_back(json_line(list, rescored.calibration, *rescored.models, rescored.costs));
    }
  });
  nb::list result;
  for (const std::string& line : lines) result.append(nb::bytes(line.data(), line.size()));
  return result;
}

nb::list word_scores(const SharedModel& model, nb::handle text, bool start, bool end) {
  const WordScores terms = score_texts(model, {text_of(text)}, {start, end});
  nb::list list;
  for (size_t i = 0; i < terms.scores.size(); ++i) {
    list.append(nb::make_tuple(terms.scores[i], bool{terms.unknown[i]}));
  }
  return list;
}

nb::tuple score_word(const SharedModel& model, const State& state, nb::handle word) {
  const std::string_view text = text_of(word);
  float score = 0;
  std::vector<State> next = unlocked([&] {
    return model.advance({&state, 1}, Span(&text, 1), {&score, 1});
  });
  return nb::make_tuple(score, std::move(next[0]));
}

State state_after(const SharedModel& model, State state, const nb::tuple& words) {
  const std::vector<std::string_view> texts = texts_of(words);
  return unlocked([&] {
    for (const std::string_view& text : texts) {
      state = model.advance({&state, 1}, Span(&text, 1), {})[0];
    }
    return state;
  });
}

template <typename Token>
nb::list advance(const SharedModel& model, const nb::tuple& states, Span<const Token> tokens,
                 const Array<float>& out) {
  const std::vector<State> before = states_of(states);
  const Span<float> scores = span_of(out, before.size());
  return list_of(unlocked([&] { return model.advance(before, tokens, scores); }));
}

nb::list advance_words(const SharedModel& model, const nb::tuple& states, const nb::tuple& words,
                       const Array<float>& out) {
  return advance<std::string_view>(model, states, texts_of(words), out);
}

nb::list advance_ids(const SharedModel& model, const nb::tuple& states, const nb::tuple& ids,
                     const Array<float>& out) {
  std::vector<int32_t> numbers;
  for (const nb::handle id : ids) {
    if (nb::try_cast(id, numbers.emplace_back())) continue;
    fail("{} is not an id of the model", nb::repr(id).c_str());
  }
  return advance<int32_t>(model, states, numbers, out);
}

void distributions(const SharedModel& model, const nb::tuple& states, const Array<float>& out) {
  const std::vector<State> all = states_of(states);
  const Span<float> rows = span_of(out, all.size() * model.model().vocab_size());
  unlocked([&] { model.distributions(all, rows); });
}

nb::tuple spell(const SharedModel& model, nb::handle word) {
  std::vector<int32_t> ids;
  const bool known = model.spell(text_of(word), &ids);
  return nb::make_tuple(list_of(ids), known);
}

nb::list tokens(const SharedModel& model) {
  nb::list list;
  for (int32_t id = 0; id < model.model().vocab_size(); ++id) {
    list.append(nb::bytes(model.token(id).data(), model.token(id).size()));
  }
  return list;
}

nb::list ids_of_pieces(const SharedModel& model) {
  nb::list list;
  const Subwords* subwords = model.model().vocabulary().subwords();
  for (int32_t piece = 0; subwords && piece < subwords->piece_count(); ++piece) {
    list.append(subwords->row_of_piece(piece));
  }
  return list;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<State>(module, "History")
      .def_prop_ro("owner", &State::owner)
      .def_prop_ro("hash", &State::hash);

  nb::class_<ListRescorer>(module, "ListRescorer").def(nb::init<>()).def("rescore", rescore_json);

  using Model = SharedModel;
  nb::class_<Model>(module, "Model")
      .def("__init__", construct)
      .def_prop_ro("size", [](const Model& model) { return model.model().vocab_size(); })
      .def_prop_ro("reversed", [](const Model& model) { return model.model().reversed(); })
      .def_prop_ro("pretrained",
                   [](const Model& model) { return model.model().model().is_pretrained(); })
      .def_prop_ro("sentence_start", &Model::sentence_start, nb::rv_policy::copy)
      .def_prop_ro("no_context", &Model::no_context, nb::rv_policy::copy)
      .def("tokens", tokens)
      .def("ids_of_pieces", ids_of_pieces)
      .def("spell", spell)
      .def("score_batch", score_batch)
      .def("word_scores", word_scores)
      .def("score_word", score_word)
      .def("state_after", state_after)
      .def("advance_words", advance_words)
      .def("advance_ids", advance_ids)
      .def("distributions", distributions);
}

}  // namespace buna
