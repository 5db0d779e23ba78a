// Part of libbuna, in place of linking SentencePiece. That library exports a protobuf of its own
// and a FLAGS_help, and crashes a host that has protobuf's or OpenFst's. So it is loaded only for a
// subword model, out of the host's sight, and bound to its own symbols first.
//
// A processor's methods are virtual. That leaves these two functions to pass on.
#include <dlfcn.h>

#include "base/error.h"

#define BUNA_NEW_PROCESSOR "_ZN13sentencepiece22SentencePieceProcessorC1Ev"
#define BUNA_END_STATUS "_ZN13sentencepiece4util6StatusD1Ev"

namespace buna {
namespace {

using Method = void (*)(void* object);

Method find_method(const char* symbol) {
  void* library = dlopen("libsentencepiece.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
  void* method = library ? dlsym(library, symbol) : nullptr;
  if (!method) fail("a subword model needs SentencePiece: {}", dlerror());
  return reinterpret_cast<Method>(method);
}

}  // namespace

void new_processor(void* processor) asm(BUNA_NEW_PROCESSOR);
void new_processor(void* processor) {
  static const Method method = find_method(BUNA_NEW_PROCESSOR);
  method(processor);
}

void end_status(void* status) asm(BUNA_END_STATUS);
void end_status(void* status) {
  static const Method method = find_method(BUNA_END_STATUS);
  method(status);
}

}  // namespace buna
