#include "formats/torch/torch_lstm.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "base/error.h"
#include "io/fields.h"
#include "nnet/layers/lstm.h"
#include "text/words/subwords.h"
#include "text/words/symbols.h"

namespace buna {
namespace {

// For each of our rows, PyTorch's id or kNoWord.
struct Sources {
  std::vector<int32_t> inputs, outputs;
};

struct Ends {
  int32_t start, end;
};

Ends find_ends(const TorchLstm& lstm, const Subwords* subwords) {
  const auto find = [&](std::initializer_list<std::string_view> names, int32_t otherwise) {
    for (const std::string_view name : names) {
      const auto found = std::find(lstm.tokens.begin(), lstm.tokens.end(), name);
      if (found != lstm.tokens.end()) return static_cast<int32_t>(found - lstm.tokens.begin());
    }
    return otherwise;
  };
  const bool by_piece = subwords && lstm.tokens.empty();
  const int32_t end = lstm.end.value_or(
      find({kStartAndEnd, "</s>", "<eos>"}, by_piece ? subwords->eos_id() : kNoWord));
  const int32_t start = lstm.start.value_or(
      find({kStartAndEnd, "<s>", "<sos>", "<bos>"}, by_piece ? subwords->sos_id() : end));
  if (std::min(start, end) < 0 || std::max(start, end) >= lstm.embedding.rows()) {
    fail("give start= and end=, the ids from 0 to {} that begin and end a sentence",
         lstm.embedding.rows() - 1);
  }
  return {start, end};
}

Vocabulary vocabulary_of_words(const std::vector<std::string>& tokens, Ends ends) {
  WordTable words;
  for (const SymbolName& name : kSymbolNames) {
    if (name.symbol != Symbol::kUnknown) words.add(name.usual);
  }
  std::string unknown;
  for (int32_t id = 0; id < static_cast<int32_t>(tokens.size()); ++id) {
    const std::string& token = tokens[id];
    if (starts_with(token, "▁")) fail("{} is a piece of a word; give subwords=", in_quotes(token));
    if (token == "<space>")
      fail("a model that spells words by letters and <space> is not supported");
    if (id == ends.start || id == ends.end || is_blank(token)) continue;
    if (std::string_view rest = token; token.empty() || take_field(&rest) != token) {
      fail("the token {} is not one word", in_quotes(token));
    }
    if (symbol_of(token) == Symbol::kUnknown || is_other_unknown(token)) unknown = token;
    words.add(token);
  }
  return Vocabulary(std::move(words), unknown);
}

// Ids that no text has still count in the softmax. They take the rows that we never predict.
Sources find_sources(const TorchLstm& lstm, const Vocabulary& vocabulary, Ends ends) {
  Sources sources{{}, std::vector<int32_t>(vocabulary.size(), kNoWord)};
  std::vector<int32_t>& outputs = sources.outputs;
  outputs[vocabulary.eos()] = ends.end;
  std::vector<int32_t> spare_rows{vocabulary.bos(), vocabulary.brk()};
  for (int32_t id = 0; id < lstm.embedding.rows(); ++id) {
    if (id == ends.end) continue;
    int32_t row = lstm.tokens.empty() ? vocabulary.subwords()->row_of_piece(id)
                                      : vocabulary.find(lstm.tokens[id]);
    if (id == ends.start || row <= vocabulary.brk()) {
      if (spare_rows.empty()) fail("the id {} is in no text, and only two such have room", id);
      row = spare_rows.back();
      spare_rows.pop_back();
    }
    if (outputs[row] != kNoWord) fail("the token {} has two ids", in_quotes(vocabulary.word(row)));
    outputs[row] = id;
  }
  for (int32_t row = vocabulary.brk() + 1; row < vocabulary.size(); ++row) {
    if (outputs[row] != kNoWord) continue;
    fail("the subwords have {}, which the model lacks", in_quotes(vocabulary.word(row)));
  }
  sources.inputs = outputs;
  sources.inputs[vocabulary.bos()] = ends.start;
  return sources;
}

WordVectors vectors_of(ConstView table, const std::vector<int32_t>& sources) {
  Matrix rows(static_cast<int>(sources.size()), table.cols);
  for (int r = 0; r < rows.rows(); ++r) {
    if (sources[r] != kNoWord) std::copy_n(table.row(sources[r]), table.cols, rows.row(r));
  }
  return {pack_table(std::move(rows))};
}

// Kaldi's fast LSTM has its gates in the same order, and is the same without peepholes.
Network network_of(const TorchLstm& lstm) {
  Network network{lstm.embedding.cols()};
  int last = Term::kNetworkInput;
  for (const Matrix& gates : lstm.layers) {
    const auto kind = std::make_shared<LstmKind>();
    kind->recurrent_dim = kind->cell_dim = gates.rows() / 4;
    const std::string name = fmt::format("lstm{}", last + 2);
    last = network.add(
        {name,
         {{Term{last}}},
         kind,
         {{name + ".W_all", gates}, {name + ".lstm_nonlin", Matrix(3, kind->cell_dim)}}});
  }
  network.output = {{Term{last}}};
  return network;
}

}  // namespace

Model model_of(const TorchLstm& lstm) {
  std::shared_ptr<const Subwords> subwords;
  if (!lstm.subwords_path.empty()) subwords = Subwords::read(lstm.subwords_path);
  const auto named = static_cast<int>(subwords && lstm.tokens.empty() ? subwords->piece_count()
                                                                      : lstm.tokens.size());
  if (named != lstm.embedding.rows() || named != lstm.output.rows()) {
    fail("there are {} tokens, but the model reads {} and predicts {}", named,
         lstm.embedding.rows(), lstm.output.rows());
  }
  if (!all_finite(lstm.embedding.view()) || !all_finite(lstm.output.view())) {
    fail("a parameter is not finite");
  }
  const Ends ends = find_ends(lstm, subwords.get());
  Vocabulary vocabulary = subwords ? Vocabulary(subwords) : vocabulary_of_words(lstm.tokens, ends);
  const Sources sources = find_sources(lstm, vocabulary, ends);

  const int dim = lstm.output.cols() - 1;
  Model model{network_of(lstm), vectors_of(lstm.embedding.view(), sources.inputs), vocabulary.bos(),
              vocabulary.eos(), vectors_of(lstm.output.view().col_range(0, dim), sources.outputs)};
  std::vector<float> biases;
  biases.reserve(sources.outputs.size());
  for (const int32_t id : sources.outputs) {
    biases.push_back(id == kNoWord ? Model::kImpossible : lstm.output(id, dim));
  }
  model.output_bias = SharedArray<float>(std::move(biases));
  model.vocabulary = std::move(vocabulary);
  model.normalizes_itself = false;
  model.validate();
  return model;
}

}  // namespace buna
