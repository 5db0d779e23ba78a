// A program like Kaldi's and Vosk's, which uses protobuf, OpenFst and OpenBLAS beside libbuna.
// Usage: host MODEL SENTENCE. It prints the sentence's score, then what its own libraries say.
#include <buna.h>
#include <cblas.h>
#include <fst/symbol-table.h>
#include <google/protobuf/wrappers.pb.h>

#include <iostream>

int main(int /*argc*/, char** argv) {
  openblas_set_num_threads(3);
  const buna_arc arcs[] = {
      {0, 1, "the", 1, 1}, {0, 1, "the", 2, 1}, {1, BUNA_FINAL, nullptr, 0, 0}};
  buna_model* model = nullptr;
  buna_rescorer* rescorer = nullptr;
  buna_lattice* lattice = nullptr;
  double score = 0;
  if (buna_model_open(argv[1], nullptr, &model) != BUNA_OK ||
      buna_score_sentences(model, argv + 2, 1, &score) != BUNA_OK ||
      buna_rescorer_open(argv[1], nullptr, &rescorer) != BUNA_OK ||
      buna_rescore(rescorer, arcs, 3, &lattice) != BUNA_OK) {
    std::cerr << buna_last_error() << "\n";
    return 1;
  }

  google::protobuf::StringValue message, copy;
  message.set_value("message");
  copy.ParseFromString(message.SerializeAsString());
  fst::SymbolTable symbols;
  std::cout << score << " " << copy.value() << " " << symbols.Find(symbols.AddSymbol("symbol"))
            << " " << openblas_get_num_threads() << "\n";

  buna_lattice_free(lattice);
  buna_rescorer_free(rescorer);
  buna_model_free(model);
  google::protobuf::ShutdownProtobufLibrary();
}
