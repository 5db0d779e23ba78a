#include "capi/buna.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/log.h"
#include "capi/lattice_rescorer.h"
#include "capi/list_rescorer.h"
#include "capi/shared_model.h"
#include "rescore/lists/posteriors.h"

// NOLINTBEGIN(readability-identifier-naming)
struct buna_model : buna::SharedModel {
  using SharedModel::SharedModel;
  buna::ListRescorer lists;
};
struct buna_rescorer : buna::LatticeRescorer {
  using LatticeRescorer::LatticeRescorer;
};
struct buna_state : buna::State {};
struct buna_lattice : buna::RescoredArcs {};
// NOLINTEND(readability-identifier-naming)

namespace {

using buna::fail;
using buna::Span;
using buna::State;

// Fixed, so that reporting an error cannot fail.
thread_local char last_error[2048];

buna_status report(buna_status status, const char* message) {
  std::snprintf(last_error, sizeof(last_error), "%s", message);
  return status;
}

template <typename Action>
buna_status guarded(const Action& action) noexcept {
  try {
    action();
    return BUNA_OK;
  } catch (const buna::Error& error) {
    return report(BUNA_ERROR_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return report(BUNA_ERROR_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(BUNA_ERROR_OTHER, error.what());
  } catch (...) {
    return report(BUNA_ERROR_OTHER, "an unknown failure");
  }
}

template <typename T>
T* required(T* pointer, const char* name) {
  if (!pointer) fail("`{}` is NULL", name);
  return pointer;
}

template <typename T>
Span<T> array(T* data, size_t count, const char* name) {
  return {count == 0 ? data : required(data, name), count};
}

// Sets `*result` to a new object from make(), or to null.
template <typename T, typename Make>
buna_status create(T** result, const Make& make) {
  return guarded([&] {
    if (!result) fail("the place for the result is NULL");
    *result = nullptr;
    *result = make();
  });
}

std::vector<std::string> flags_of(const char* const* options) {
  std::vector<std::string> flags;
  for (; options && *options; ++options) flags.emplace_back(*options);
  return flags;
}

std::vector<std::string_view> texts_of(const char* const* texts, size_t count, const char* name) {
  std::vector<std::string_view> result;
  for (const char* text : array(texts, count, name)) {
    if (!text) fail("`{}[{}]` is NULL", name, result.size());
    result.emplace_back(text);
  }
  return result;
}

std::vector<State> states_of(buna_state* const* states, size_t count) {
  std::vector<State> result;
  for (const State* state : array(states, count, "states")) {
    if (!state) fail("`states[{}]` is NULL", result.size());
    result.push_back(*state);
  }
  return result;
}

std::vector<buna::HypothesisList> lists_of(const buna_list* lists, size_t count) {
  std::vector<buna::HypothesisList> result;
  for (const buna_list& given : array(lists, count, "lists")) {
    buna::HypothesisList list{fmt::format("lists[{}]", result.size())};
    if (given.count == 0) fail("`{}` is empty", list.key);
    for (const auto& [text, score] : array(given.hypotheses, given.count, "hypotheses")) {
      if (!std::isfinite(score)) fail("`{}` has the score {}", list.key, score);
      buna::check_utf8(required(text, "text"));
      list.hypotheses.push_back(buna::Hypothesis::scored(text, score));
    }
    result.push_back(std::move(list));
  }
  return result;
}

template <typename Token>
void advance(const buna_model* model, buna_state* const* states, Span<const Token> tokens,
             float* scores, buna_state** next) {
  const size_t count = tokens.size();
  const std::vector<State> after =
      required(model, "model")
          ->advance(states_of(states, count), tokens, {scores, scores ? count : 0});
  if (!next) return;
  std::vector<std::unique_ptr<buna_state>> all;
  all.reserve(count);
  for (const State& state : after) all.emplace_back(new buna_state{state});
  for (std::unique_ptr<buna_state>& state : all) *next++ = state.release();
}

int64_t property_of(const buna::ScoringModel& model, buna_property property) {
  switch (property) {
    case BUNA_VOCABULARY_SIZE:
      return model.vocab_size();
    case BUNA_END_ID:
      return model.eos();
    case BUNA_UNKNOWN_ID:
      return model.vocabulary().unk();
    case BUNA_IS_REVERSED:
      return model.reversed();
    default:
      fail("this version has no property {}", static_cast<int>(property));
  }
}

template <typename T>
const T* contents(const std::vector<T>* values, size_t* count) {
  if (count) *count = values ? values->size() : 0;
  return values ? values->data() : nullptr;
}

}  // namespace

const char* buna_last_error() { return last_error; }

const char* buna_version() { return buna::version(); }

int buna_api_version() { return BUNA_API_VERSION; }

buna_status buna_model_open(const char* path, const char* const* options, buna_model** model) {
  return create(model, [&] { return new buna_model(required(path, "path"), flags_of(options)); });
}

void buna_model_free(buna_model* model) { delete model; }

buna_status buna_model_property(const buna_model* model, buna_property property, int64_t* value) {
  return guarded([&] {
    *required(value, "value") = property_of(required(model, "model")->model(), property);
  });
}

buna_status buna_model_token(const buna_model* model, int32_t id, const char** text,
                             size_t* length) {
  return guarded([&] {
    const std::string_view token = required(model, "model")->token(id);
    *required(text, "text") = token.data();
    *required(length, "length") = token.size();
  });
}

buna_status buna_model_spell(const buna_model* model, const char* word, int32_t* ids,
                             size_t capacity, size_t* count) {
  return guarded([&] {
    std::vector<int32_t> all;
    required(model, "model")->spell(required(word, "word"), &all);
    *required(count, "count") = all.size();
    std::copy_n(all.begin(), std::min(capacity, all.size()), array(ids, capacity, "ids").begin());
  });
}

buna_status buna_score_sentences(const buna_model* model, const char* const* sentences,
                                 size_t count, double* scores) {
  return guarded([&] {
    const Span<double> totals = array(scores, count, "scores");
    const buna::WordScores terms =
        required(model, "model")->score(texts_of(sentences, count, "sentences"), {});
    for (size_t i = 0; i < count; ++i) totals[i] = terms.total(i);
  });
}

buna_status buna_rescore_lists(const buna_model* model, const buna_list* lists, size_t count,
                               const char* const* options, size_t* choices, double* totals,
                               double* confidences) {
  return guarded([&] {
    const Span<size_t> chosen = array(choices, count, "choices");
    const buna::RescoredLists rescored =
        required(model, "model")->lists.rescore(*model, lists_of(lists, count), flags_of(options));
    const buna::Scores factors = rescored.calibration.weights.factors();
    for (size_t i = 0; i < count; ++i) {
      const buna::Ranking ranking(rescored.lists[i], factors);
      chosen[i] = ranking.order[0];
      if (totals) totals = std::copy(ranking.totals.begin(), ranking.totals.end(), totals);
      if (!confidences) continue;
      for (const double one : posteriors_of(ranking, rescored.calibration.temperature())) {
        *confidences++ = one;
      }
    }
  });
}

buna_status buna_state_start(const buna_model* model, buna_context context, buna_state** state) {
  return create(state, [&] {
    required(model, "model");
    if (context == BUNA_SENTENCE_START) return new buna_state{model->sentence_start()};
    if (context == BUNA_NO_CONTEXT) return new buna_state{model->no_context()};
    fail("this version has no context {}", static_cast<int>(context));
  });
}

buna_status buna_state_copy(const buna_state* state, buna_state** copy) {
  return create(copy, [&] { return new buna_state(*required(state, "state")); });
}

void buna_state_free(buna_state* state) { delete state; }

uint64_t buna_state_hash(const buna_state* state) { return state ? state->hash() : 0; }

buna_status buna_score_words(const buna_model* model, buna_state* const* states,
                             const char* const* words, size_t count, float* scores,
                             buna_state** next) {
  return guarded([&] {
    advance<std::string_view>(model, states, texts_of(words, count, "words"), scores, next);
  });
}

buna_status buna_score_ids(const buna_model* model, buna_state* const* states, const int32_t* ids,
                           size_t count, float* scores, buna_state** next) {
  return guarded([&] { advance(model, states, array(ids, count, "ids"), scores, next); });
}

buna_status buna_score_all(const buna_model* model, buna_state* const* states, size_t count,
                           float* scores) {
  return guarded([&] {
    const size_t size = count * required(model, "model")->model().vocab_size();
    model->distributions(states_of(states, count), array(scores, size, "scores"));
  });
}

buna_status buna_rescorer_open(const char* path, const char* const* options,
                               buna_rescorer** rescorer) {
  return create(rescorer,
                [&] { return new buna_rescorer(required(path, "path"), flags_of(options)); });
}

void buna_rescorer_free(buna_rescorer* rescorer) { delete rescorer; }

buna_status buna_rescore(const buna_rescorer* rescorer, const buna_arc* arcs, size_t count,
                         buna_lattice** lattice) {
  return create(lattice, [&] {
    return new buna_lattice{required(rescorer, "rescorer")->rescore(array(arcs, count, "arcs"))};
  });
}

void buna_lattice_free(buna_lattice* lattice) { delete lattice; }

const buna_arc* buna_lattice_arcs(const buna_lattice* lattice, size_t* count) {
  return contents(lattice ? &lattice->arcs : nullptr, count);
}

const int32_t* buna_lattice_origins(const buna_lattice* lattice) {
  return lattice ? lattice->origins.data() : nullptr;
}

const int32_t* buna_lattice_best_path(const buna_lattice* lattice, size_t* count) {
  return contents(lattice ? &lattice->best_path : nullptr, count);
}
