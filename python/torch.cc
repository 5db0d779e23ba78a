#include <nanobind/ndarray.h>

#include "bindings.h"
#include "formats/packed/packed_file.h"
#include "formats/torch/torch_lstm.h"

namespace buna {
namespace {

Matrix matrix_of(nb::handle given) {
  const auto array =
      nb::cast<nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>>(given);
  const auto rows = static_cast<int>(array.shape(0)), cols = static_cast<int>(array.shape(1));
  return Matrix(ConstView{array.data(), rows, cols, cols});
}

std::optional<int32_t> id_of(nb::handle given) {
  return given.is_none() ? std::nullopt : std::optional(nb::cast<int32_t>(given));
}

// `matrices` are the embedding, the layers and the output. `ends` are the start and the end.
void pack_lstm(const nb::tuple& matrices, const nb::tuple& tokens, nb::handle subwords,
               const nb::tuple& ends, nb::handle path) {
  TorchLstm lstm;
  lstm.embedding = matrix_of(matrices[0]);
  for (size_t i = 1; i + 1 < matrices.size(); ++i) lstm.layers.push_back(matrix_of(matrices[i]));
  lstm.output = matrix_of(matrices[matrices.size() - 1]);
  lstm.tokens = texts_of<std::string>(tokens);
  lstm.subwords_path = text_of(subwords);
  lstm.start = id_of(ends[0]);
  lstm.end = id_of(ends[1]);
  const std::string name(text_of(path));
  const nb::gil_scoped_release release;
  write_packed_file(model_of(lstm), name);
}

}  // namespace

void bind_torch(nb::module_& module) { module.def("pack_lstm", pack_lstm); }

}  // namespace buna
