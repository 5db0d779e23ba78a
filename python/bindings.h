// The module buna._core. Its interface is buna/_core.pyi, and only the package uses it.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace buna {

namespace nb = nanobind;

void bind_model(nb::module_& module);
void bind_decoding(nb::module_& module);
void bind_fit(nb::module_& module);
void bind_torch(nb::module_& module);

// The UTF-8 of a str, or the bytes of a bytes, for as long as that object lives.
std::string_view text_of(nb::handle text);
// The same for each item. A tuple cannot change while the interpreter lock is released.
template <typename Text = std::string_view>
std::vector<Text> texts_of(const nb::tuple& texts) {
  std::vector<Text> result;
  result.reserve(texts.size());
  for (const nb::handle text : texts) result.emplace_back(text_of(text));
  return result;
}

// Runs `work` on another thread while this one, which holds the interpreter lock, lets go of it and
// wakes up now and then to run signal handlers and `poll`. If either raises, `stop` is set, and the
// exception goes on once `work` has ended. `stop` is that thread's cancellation_flag.
void run_interruptibly(const std::function<void(const std::atomic<bool>& stop)>& work,
                       const std::function<void()>& poll = {});

}  // namespace buna
