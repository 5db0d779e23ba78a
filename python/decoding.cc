// What the adapters for recognisers' searches need.
#include <nanobind/ndarray.h>

#include <memory>
#include <mutex>
#include <utility>

#include "bindings.h"
#include "capi/shared_model.h"
#include "rescore/fusion/fusion.h"

namespace buna {
namespace {

template <typename T>
using Table = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

struct SharedPhrases {
  std::shared_ptr<const Phrases> phrases;
};

struct SharedFusion {
  Fusion fusion;
  std::mutex mutex{};
};

nb::list read_lines(nb::handle path) {
  nb::list list;
  for (const std::string& phrase : read_phrases(std::string(text_of(path)))) {
    list.append(nb::str(phrase.data(), phrase.size()));
  }
  return list;
}

void make_phrases(SharedPhrases* place, const nb::tuple& phrases) {
  new (place) SharedPhrases{std::make_shared<Phrases>(texts_of<std::string>(phrases))};
}

nb::tuple advance_phrases(const SharedPhrases& shared, Phrases::State state, nb::handle text) {
  const int gain = shared.phrases->advance(&state, Phrases::form_of(text_of(text)));
  return nb::make_tuple(gain, state);
}

float foresee(const SharedPhrases& shared, Phrases::State state, nb::handle text) {
  return shared.phrases->foresee(state, text_of(text));
}

nb::str form_of(nb::handle text) {
  const std::string form = Phrases::form_of(text_of(text));
  return nb::str(form.data(), form.size());
}

// An empty `tokenizer` is none.
void make_fusion(SharedFusion* place, const SharedModel* model, nb::handle tokenizer,
                 const SharedPhrases* phrases, const nb::tuple& weights) {
  const std::string json(text_of(tokenizer));
  const auto weight = [&](size_t index) { return nb::cast<float>(weights[index]); };
  new (place) SharedFusion{
      Fusion(model ? model->reopened({}) : nullptr, json.empty() ? nullptr : Subwords::of(json),
             phrases ? phrases->phrases : nullptr,
             {weight(0), weight(1), weight(2), weight(3), weight(4), weight(5)})};
}

nb::bytes text_mask(const SharedFusion& shared) {
  std::string mask;
  for (const std::string& text : shared.fusion.token_texts()) mask += text.empty() ? '\0' : '\1';
  return nb::bytes(mask.data(), mask.size());
}

void judge(SharedFusion& shared, const Table<const int64_t>& histories,
           const Table<const int64_t>& candidates, const Table<float>& gains) {
  BUNA_ASSERT(histories.shape(0) == candidates.shape(0) && gains.size() == candidates.size());
  const nb::gil_scoped_release release;
  const std::lock_guard lock(shared.mutex);
  shared.fusion.judge(histories.shape(0), {histories.data(), histories.size()},
                      {candidates.data(), candidates.size()}, {gains.data(), gains.size()});
}

}  // namespace

void bind_decoding(nb::module_& module) {
  module.def("read_phrases", read_lines);
  module.def("phrase_form", form_of);
  nb::class_<SharedPhrases>(module, "Phrases")
      .def("__init__", make_phrases)
      .def("advance", advance_phrases)
      .def("foresee", foresee);
  nb::class_<SharedFusion>(module, "Fusion")
      .def("__init__", make_fusion, nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::keep_alive<1, 2>())
      .def("text_mask", text_mask)
      .def("judge", judge);
}

}  // namespace buna
