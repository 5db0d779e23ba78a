#include "formats/onnx/sherpa_onnx.h"

#include <filesystem>
#include <numeric>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "formats/onnx/onnx_network.h"
#include "io/files/staged_files.h"
#include "nnet/packing.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

namespace fs = std::filesystem;
using Value = OnnxGraph::Value;
using Ints = OnnxGraph::Ints;
using Type = OnnxGraph::Type;

// The score of row 0. It is finite, so that a weight of zero still makes it zero.
constexpr float kNever = -1e30F;

// The consumer's ids, and the rows of the embedding that they stand for.
struct Tokens {
  Ints read_as, predicted_as;  // they differ if one token is both start and end
  int64_t sos = 0, eos = 0;

  int64_t size() const { return static_cast<int64_t>(read_as.size()); }
};

Tokens tokens_of(const Model& model) {
  Tokens tokens{{}, {}, model.bos, model.eos};
  Ints& rows = tokens.predicted_as;
  if (const Subwords* subwords = model.vocabulary ? model.vocabulary->subwords() : nullptr) {
    for (int32_t id = 0; id < subwords->piece_count(); ++id) {
      rows.push_back(subwords->row_of_piece(id));
    }
    const auto or_new_token = [&](int32_t id, int32_t row) -> int64_t {
      if (id != kNoWord) return id;
      rows.push_back(row);
      return static_cast<int64_t>(rows.size()) - 1;
    };
    tokens.sos = or_new_token(subwords->sos_id(), model.bos);
    tokens.eos = or_new_token(subwords->eos_id(), model.eos);
  } else {
    rows.resize(model.vocab_size());
    std::iota(rows.begin(), rows.end(), 0);
    const int32_t both = model.vocabulary ? model.vocabulary->find(kStartAndEnd) : kNoWord;
    if (both != kNoWord) {  // the words are a recogniser's tokens, and then our own symbols
      tokens.sos = tokens.eos = both;
      const auto is_ours = [&](int64_t row) {
        return row == model.bos || row == model.eos || row == model.vocabulary->brk();
      };
      while (is_ours(rows.back())) rows.pop_back();
      rows[both] = model.eos;
    }
  }
  tokens.read_as = rows;
  tokens.read_as[tokens.sos] = model.bos;
  return tokens;
}

// What the two forms share. Steps come first in every tensor, and then sequences.
class LanguageModelGraph : public OnnxGraph {
 public:
  explicit LanguageModelGraph(const Model& model)
      : OnnxGraph("lm"),
        rows_(model.vocab_size()),
        dim_(model.output_width()),
        has_bias_(!model.output_bias.empty()),
        embedding_(floats({rows_, model.network.input_dim}, model.embedding.all().values())),
        table_(embedding_) {
    if (!model.output_table && !has_bias_) return;
    Matrix table(rows_, dim_);
    for (int word = 0; word < rows_; ++word) model.look_up_output(word, table.row(word));
    table_ = floats({rows_, dim_}, table.values());
  }

  Value embed(const Value& rows) { return op("Gather", {embedding_, rows}); }
  Value output_vectors(const Value& rows) { return op("Gather", {table_, rows}); }
  // The network's outputs, with a 1 to meet any bias of those vectors.
  Value widened(const Value& outputs) {
    return has_bias_ ? op("Pad", {outputs, list({0, 0, 0, 0, 0, 1}), scalar(1)}) : outputs;
  }

  // From vectors in any shape, a row of scores for each.
  Value logits(const Value& outputs) {
    std::vector<float> bias(rows_);
    bias[0] = kNever;
    return op("Gemm", {reshape(outputs, {-1, dim_}), table_, floats({rows_}, bias)},
              {{"transB", 1}});
  }

  // A column. LogSoftmax would add in single precision, and lose the terms of rare words.
  Value log_z(const Value& logits) {
    const Value largest = op("ReduceMax", {logits}, {{"axes", Ints{1}}});
    const Value terms = cast(op("Exp", {op("Sub", {logits, largest})}), Type::kDouble);
    const Value total = cast(op("ReduceSum", {terms, list({1})}), Type::kFloat);
    return op("Add", {largest, op("Log", {total})});
  }

  Value sum(const Value& values, const Ints& axes) {
    return op("ReduceSum", {values, list(axes)}, {{"keepdims", 0}});
  }

 private:
  int rows_, dim_;
  bool has_bias_;
  Value embedding_, table_;
};

OnnxGraph::Metadata metadata_of(const Tokens& tokens, const char* comment) {
  return {{"model_type", "rnnlm"},
          {"version", "1"},
          {"model_author", "Buna"},
          {"comment", comment},
          {"sos_id", std::to_string(tokens.sos)},
          {"eos_id", std::to_string(tokens.eos)},
          {"vocab_size", std::to_string(tokens.size())}};
}

void write_without_state(const Model& model, const Tokens& tokens, const std::string& path) {
  LanguageModelGraph g(model);
  const Value x = g.input("x", Type::kInt64, {"N", "L"});
  const Value lengths = g.input("x_lens", Type::kInt64, {"N"});
  const Value sequences = g.size(lengths, 0);
  const Value starts = g.op("Expand", {g.ints({1, 1}, {model.bos}), sequences});

  // One more step of padding leaves room for the end, and no tensor empty.
  const Value padded = g.op("Pad", {x, g.list({0, 0, 0, 1})});
  Value rows = g.op("Gather", {g.list(tokens.predicted_as), g.op("Transpose", {padded})});
  if (model.reversed) rows = g.op("ReverseSequence", {rows, lengths});
  const Value count = g.op("Squeeze", {g.size(rows, 0)});
  const Value steps = g.reshape(g.op("Range", {g.ints({}, {0}), count, g.ints({}, {1})}), {-1, 1});
  const Value targets = g.op("Where", {g.op("Less", {steps, lengths}), rows, g.list({model.eos})});

  const Value state_shape = g.concat({sequences, g.list({onnx_state_size(model.network)})}, 0);
  const Value inputs = g.concat({starts, g.slice(rows, 0, 0, -1)}, 0);
  const Value outputs = add_onnx_network(g, model.network, inputs, g.embed(inputs),
                                         g.op("ConstantOfShape", {state_shape}))
                            .output;
  const Value logits = g.logits(g.widened(outputs));
  const Value picked = g.op("GatherElements", {logits, g.reshape(targets, {-1, 1})}, {{"axis", 1}});
  const Value costs =
      g.op("Reshape", {g.op("Sub", {g.log_z(logits), picked}), g.op("Shape", {targets})});
  const Value terms = g.op("Where", {g.op("Greater", {steps, lengths}), g.scalar(0), costs});
  g.output("nll", g.sum(terms, {0}), {"N"});
  g.write(path, metadata_of(tokens, "rnnlm without state"));
}

// Without shallow fusion, sherpa-onnx feeds two or more tokens at a time, and takes the first
// number put out as the negative log-probability of the whole hypothesis. With it, it feeds one,
// and never reads that number, which is the blank's. To serve both, the state ends with the
// network's last output and a debt: the negative log-probability so far, plus that output's log Z.
// The next token pays back its dot product with the output.
void write_with_state(const Model& model, const Tokens& tokens, const std::string& path) {
  const int64_t dim = model.output_width(), network_size = onnx_state_size(model.network);
  const int64_t debt_column = network_size + dim, half = debt_column / 2 + 1;
  const OnnxGraph::Shape state_shape{1, "N", half};

  LanguageModelGraph g(model);
  const Value x = g.input("x", Type::kInt64, {"N", "L"});
  const Value h0 = g.input("h0", Type::kFloat, state_shape);
  const Value c0 = g.input("c0", Type::kFloat, state_shape);
  const Value state = g.reshape(g.concat({h0, c0}, 2), {-1, 2 * half});

  const Value rows = g.op("Gather", {g.list(tokens.read_as), g.op("Transpose", {x})});
  auto [outputs, next_state] = add_onnx_network(g, model.network, rows, g.embed(rows), state);
  outputs = g.widened(outputs);
  const Value logits = g.logits(outputs);
  const Value log_z = g.op("Reshape", {g.log_z(logits), g.op("Shape", {rows})});
  const Value last_log_z = g.reshape(g.slice(log_z, 0, -1, OnnxGraph::kEnd), {-1, 1});

  const Value previous = g.reshape(g.slice(state, 1, network_size, debt_column), {1, -1, dim});
  const Value predictions = g.slice(g.concat({previous, outputs}, 0), 0, 0, -1);
  const Value paid = g.sum(g.op("Mul", {predictions, g.output_vectors(rows)}), {2});
  const Value change = g.reshape(g.sum(g.op("Sub", {log_z, paid}), {0}), {-1, 1});
  const Value debt = g.op("Add", {g.slice(state, 1, debt_column, debt_column + 1), change});
  const Value nll = g.op("Sub", {debt, last_log_z});

  const Value last_step =
      g.op("Slice", {logits, g.op("Neg", {g.size(x, 0)}), g.list({OnnxGraph::kEnd})});
  const Value log_probs = g.op("Sub", {last_step, last_log_z});
  const Value next = g.op("Gather", {log_probs, g.list(tokens.predicted_as)}, {{"axis", 1}});
  const Value several = g.op("Greater", {g.size(x, 1), g.list({1})});
  const Value first = g.op("Where", {several, nll, g.slice(next, 1, 0, 1)});
  g.output("log_softmax", g.concat({first, g.slice(next, 1, 1, OnnxGraph::kEnd)}, 1),
           {"N", tokens.size()});

  next_state.push_back(g.reshape(g.slice(outputs, 0, -1, OnnxGraph::kEnd), {-1, dim}));
  next_state.insert(next_state.end(), 2 * half - debt_column, debt);  // twice, if that evens it
  const OnnxGraph::Values halves =
      g.node("Split", {g.reshape(g.concat(next_state, 1), {1, -1, 2 * half})}, {{"axis", 2}}, 2);
  g.output("next_h0", halves[0], state_shape);
  g.output("next_c0", halves[1], state_shape);

  OnnxGraph::Metadata metadata = metadata_of(tokens, "rnnlm with state");
  metadata.insert({{"num_layers", "1"},
                   {"hidden_size", std::to_string(half)},
                   {"embedding_dim", std::to_string(dim)}});
  g.write(path, metadata);
}

}  // namespace

void export_sherpa_onnx(Model model, const std::string& folder) {
  unpack(model.network);
  const Tokens tokens = tokens_of(model);
  const StagedFiles staged(folder, {"with-state.onnx", "no-state.onnx"});
  write_without_state(model, tokens, staged.folder() / "no-state.onnx");
  if (model.reversed) {
    BUNA_WARN("The model reads sentences backwards, so it has no streaming form");
  } else {
    write_with_state(model, tokens, staged.folder() / "with-state.onnx");
  }
  staged.commit();
  BUNA_LOG("Wrote a model of {} token ids to {}", tokens.size(), folder);
}

}  // namespace buna
