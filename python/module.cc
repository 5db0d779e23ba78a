#include <cstring>

#include "base/error.h"
#include "base/log.h"
#include "bindings.h"

namespace nb = nanobind;

namespace {

// A message may quote a file's name or its bytes, which need not be UTF-8.
void translate(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const buna::Error& error) {
    const char* text = error.what();
    const nb::object message = nb::steal(
        PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "backslashreplace"));
    if (message) PyErr_SetObject(static_cast<PyObject*>(type), message.ptr());
  }
}

}  // namespace

std::string_view buna::text_of(nb::handle text) {
  if (PyBytes_Check(text.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(text);
    return {bytes.c_str(), bytes.size()};
  }
  if (!PyUnicode_Check(text.ptr())) {
    throw nb::type_error(fmt::format("expected str, not {}", nb::inst_name(text).c_str()).c_str());
  }
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (!data) throw nb::python_error();
  return {data, static_cast<size_t>(size)};
}

NB_MODULE(_core, module) {
  // Decoders keep their models in class attributes, which outlive this module.
  nb::set_leak_warnings(false);
  PyObject* error = PyErr_NewExceptionWithDoc(
      "buna.Error", "A bad file, option or text, or a job that failed.", PyExc_Exception, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate, error);
  module.attr("version") = buna::version();
  buna::bind_model(module);
  buna::bind_decoding(module);
  buna::bind_fit(module);
  buna::bind_torch(module);
}
