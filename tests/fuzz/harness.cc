#include "fuzz/harness.h"

#include <atomic>
#include <cstring>
#include <map>
#include <new>

#include "base/error.h"
#include "base/log.h"
#include "matrix/cpu_device.h"
#include "matrix/forwarding_device.h"
#include "support/temp_dir.h"

namespace buna::fuzz {
namespace {

std::atomic<size_t> largest_allocation{SIZE_MAX};

void check_allocation(size_t bytes) {
  if (bytes > largest_allocation) throw std::bad_alloc();
}

class AllocationLimit {
 public:
  explicit AllocationLimit(size_t bytes) : outer_(largest_allocation.exchange(bytes)) {}
  ~AllocationLimit() { largest_allocation = outer_; }

 private:
  size_t outer_;
};

class HeapDevice final : public ForwardingDevice {
 public:
  using ForwardingDevice::ForwardingDevice;

  void* allocate(size_t bytes) override {
    check_allocation(bytes);
    return std::memset(operator new(bytes, kAlignment), 0, bytes);
  }
  void release(void* memory, size_t /*bytes*/) noexcept override {
    operator delete(memory, kAlignment);
  }

 private:
  static constexpr std::align_val_t kAlignment{64};
};

const TempDir& scratch() {
  static const TempDir folder;
  return folder;
}

}  // namespace

// The linker's --wrap puts the second in the place of `operator new`.
void* real_new(size_t bytes) asm("__real__Znwm");
void* limited_new(size_t bytes) asm("__wrap__Znwm");
void* limited_new(size_t bytes) {
  check_allocation(bytes);
  return real_new(bytes);
}

Target find_target(std::string_view name) {
  const std::map<std::string_view, Target (*)()> targets = {
      {"streams", streams}, {"networks", networks},       {"examples", examples},
      {"configs", configs}, {"lattices", lattices},       {"hypotheses", hypotheses},
      {"lists", lists},     {"huggingface", huggingface}, {"text", text},
      {"carpa", carpa},     {"models", models},           {"classifiers", classifiers}};
  const auto found = targets.find(name);
  if (found == targets.end()) fail("there is no fuzz target '{}'", name);
  return found->second();
}

void run(const Target& target, std::string_view input) {
  log_only_errors();
  const AllocationLimit limit(64 << 20);
  for (const Format& format : target) {
    if (!input.empty() && input[0] == format.letter) return format.read(input.substr(1));
  }
  fail("the first byte names no format");
}

size_t take_choice(std::string_view* bytes, size_t count) {
  if (bytes->empty()) fail("no variant is chosen");
  const auto choice = static_cast<unsigned char>(bytes->front() - '0');
  bytes->remove_prefix(1);
  return choice % count;
}

void if_small(const std::function<void()>& work) {
  try {
    const AllocationLimit limit(256 << 10);
    work();
  } catch (const std::bad_alloc&) {
    fail("this job is too large to try");
  }
}

void must_succeed(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

std::string scratch_path(const std::string& name) { return scratch().path(name); }

std::string scratch_file(std::string_view bytes, const std::string& name) {
  return scratch().write(name, bytes);
}

std::string safetensors_file(std::string_view bytes) {
  std::string header(bytes.substr(0, bytes.find('\n')));
  bytes.remove_prefix(std::min(header.size() + 1, bytes.size()));
  header.append(-header.size() % sizeof(uint64_t), ' ');
  const uint64_t size = header.size();
  header.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  return scratch_file(header.append(bytes));
}

std::string tiny_model_directory() { return BUNA_TEST_DATA "/fit_version_1/model"; }

Device& device() {
  static const std::unique_ptr<Device> cpu = make_cpu_device(1);
  static HeapDevice on_heap(*cpu);
  return on_heap;
}

}  // namespace buna::fuzz
