#include "io/safetensors.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "io/checksum.h"
#include "io/fields.h"
#include "io/file_kind.h"
#include "io/files/compression.h"
#include "io/format_version.h"
#include "io/input.h"
#include "io/output.h"

namespace buna {
namespace {

using nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";
// Both a tensor and a key of the metadata, so that damage to one name does not hide the checksum.
constexpr const char* kChecksum = "checksum";
constexpr int64_t kChecksumSize = sizeof(uint32_t);
constexpr uint64_t kLongestHeader = 100'000'000;  // the format's own limit
constexpr int64_t kAlignment = 64;                // a cache line
// Linux caches a file in blocks as large as its writes, and maps a whole block for one byte read.
constexpr int64_t kWriteSize = 1 << 16;
// In the order of ElementType.
constexpr std::array<std::string_view, 9> kTypeNames = {"F32", "F64", "I64",  "I32", "I8",
                                                        "U8",  "F16", "BF16", "BOOL"};
constexpr std::array<int64_t, 9> kTypeSizes = {4, 8, 8, 4, 1, 1, 2, 2, 1};

std::string_view type_name(ElementType type) { return kTypeNames[static_cast<size_t>(type)]; }

int64_t element_size(ElementType type) { return kTypeSizes[static_cast<size_t>(type)]; }

std::string describe(const TensorInfo& info) {
  return fmt::format("{} {}", type_name(info.type), json(info.shape).dump());
}

std::vector<int64_t> parse_counts(const json& list) {
  std::vector<int64_t> counts;
  for (const json& count : list.get_ref<const json::array_t&>()) {
    if (!count.is_number_unsigned() || count.get<int64_t>() < 0) fail("a size is not valid");
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

TensorInfo parse_info(const json& tensor) {
  const auto& name = tensor.at("dtype").get_ref<const std::string&>();
  const auto* type = std::find(kTypeNames.begin(), kTypeNames.end(), name);
  if (type == kTypeNames.end()) fail("the type {} is not supported", in_quotes(name));
  TensorInfo info{static_cast<ElementType>(type - kTypeNames.begin()),
                  parse_counts(tensor.at("shape"))};
  int64_t bytes = element_size(info.type);
  for (const int64_t extent : info.shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) fail("a shape is too large");
  }
  return info;
}

float float_of_bits(uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

float float_of_bfloat16(uint16_t bits) { return float_of_bits(uint32_t{bits} << 16); }

float float_of_half(uint16_t bits) {
  const uint32_t size = bits & 0x7fffU;
  const float value = size >= 0x7c00U ? float_of_bits(size << 13 | 0x7f800000U)  // inf or NaN
                                      : float_of_bits(size << 13) * 0x1p112F;
  return bits == size ? value : -value;
}

constexpr size_t kLookAhead = 512;

[[noreturn]] void refuse_other_kind(const std::string& path) {
  if (!std::filesystem::is_regular_file(path))
    fail("{} is not a regular file, as a model must be", path);
  Input input(plain_path(path));
  const std::string_view start = input.look_ahead(kLookAhead);
  std::string_view kind = kind_of_file(start);
  if (kind == kSafetensorsKind && !input.remaining()) {
    fail("{} is compressed; a model is mapped into memory, so decompress it", path);
  }
  if (kind.empty() && start.size() > sizeof(uint64_t) && start.find('\0') == start.npos)
    kind = "text";
  if (kind.empty() || kind == kSafetensorsKind)
    fail("{} is cut short, or not a safetensors file", path);
  fail("{} is {}, not a safetensors file such as a packed model", path, kind);
}

}  // namespace

int64_t TensorInfo::size() const {
  int64_t size = 1;
  for (const int64_t extent : shape) size *= extent;
  return size;
}

int64_t TensorInfo::bytes() const { return size() * element_size(type); }

void SafetensorsWriter::add_entry(const std::string& name, Entry entry) {
  const bool is_new = entries_.emplace(name, std::move(entry)).second;
  BUNA_ASSERT(is_new && name != kMetadataKey && name != kChecksum);
}

void SafetensorsWriter::write(const std::string& path) const {
  if (without_compression_extension(path) != path) {
    fail("a model is mapped into memory, so {} cannot be compressed; choose another name", path);
  }
  // The roundest sizes go first, which leaves every tensor as aligned as its size is.
  std::vector<const std::pair<const std::string, Entry>*> order;
  order.reserve(entries_.size());
  for (const auto& named : entries_) order.push_back(&named);
  std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
    return std::gcd(a->second.info.bytes(), kAlignment) >
           std::gcd(b->second.info.bytes(), kAlignment);
  });

  json header = {{kMetadataKey, metadata_}};
  int64_t offset = 0;
  const auto list = [&](const std::string& name, const TensorInfo& info) {
    header[name] = {{"dtype", type_name(info.type)},
                    {"shape", info.shape},
                    {"data_offsets", {offset, offset + info.bytes()}}};
    offset += info.bytes();
  };
  for (const auto* named : order) list(named->first, named->second.info);
  list(kChecksum, {ElementType::kUint8, {kChecksumSize}});
  header[kMetadataKey][kChecksum] = "crc32";
  std::string text = header.dump(-1, ' ', false, json::error_handler_t::replace);
  text.append(-(sizeof(uint64_t) + text.size()) % kAlignment, ' ');

  Output output(plain_path(path), Durability::kOnDisk);
  const uint64_t header_size = text.size();
  uint32_t crc = 0;
  const auto write_summed = [&](const void* bytes, size_t size) {
    crc = extend_crc(crc, bytes, size);
    output.write(bytes, size);
  };
  write_summed(&header_size, sizeof(header_size));
  write_summed(text.data(), text.size());
  for (const auto* named : order) {
    const Entry& entry = named->second;
    std::vector<char> room(entry.fill ? entry.info.bytes() : 0);
    if (entry.fill) entry.fill(room.data());
    const char* values = entry.fill ? room.data() : static_cast<const char*>(entry.values);
    for (int64_t done = 0, size = entry.info.bytes(); done < size; done += kWriteSize) {
      write_summed(values + done, std::min(kWriteSize, size - done));
    }
  }
  output.write(&crc, kChecksumSize);
  output.close();
}

bool is_safetensors_file(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  Input input(plain_path(path));
  return kind_of_file(input.look_ahead(kLookAhead)) == kSafetensorsKind;
}

SafetensorsReader::SafetensorsReader(const std::string& path)
    : file_(Descriptor::open_for_reading(path)) {
  const int64_t file_size = file_.size().value_or(0);
  uint64_t header_size = 0;
  file_.read_at(0, &header_size, sizeof(header_size));
  const auto data_begin = static_cast<int64_t>(sizeof(header_size) + header_size);
  if (header_size > kLongestHeader || data_begin > file_size) refuse_other_kind(path);
  std::string header(header_size, ' ');
  file_.read_at(sizeof(header_size), header.data(), header.size());
  try {
    parse_header(header, data_begin, file_size - data_begin);
  } catch (const json::exception& error) {
    fail("{}: the safetensors header is damaged: {}", path, error.what());
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

void SafetensorsReader::parse_header(const std::string& header, int64_t data_begin,
                                     int64_t data_size) {
  const json root = json::parse(header);
  std::vector<std::vector<int64_t>> ranges;
  for (const auto& [name, value] : root.get_ref<const json::object_t&>()) {
    if (name == kMetadataKey) {
      value.get_to(metadata_);
      continue;
    }
    const TensorInfo info = parse_info(value);
    const std::vector<int64_t> range = parse_counts(value.at("data_offsets"));
    if (range.size() != 2 || range[1] - range[0] != info.bytes()) {
      fail("the offsets of {} do not match its shape", in_quotes(name));
    }
    if (range[1] > data_size) fail("the file is cut short, within {}", in_quotes(name));
    entries_.emplace(name, Entry{info, data_begin + range[0]});
    ranges.push_back(range);
  }
  std::sort(ranges.begin(), ranges.end());
  ranges.push_back({data_size, data_size});
  int64_t covered = 0;
  for (const std::vector<int64_t>& range : ranges) {
    if (range[0] != covered) fail("the tensors overlap or leave a gap");
    covered = range[1];
  }
  has_checksum_ = entries_.erase(kChecksum) + metadata_.erase(kChecksum) > 0;
}

void SafetensorsReader::verify() const {
  if (!has_checksum_) return;
  const int64_t size = file_.size().value_or(0) - kChecksumSize;
  uint32_t stored = 0;
  file_.read_at(size, &stored, kChecksumSize);
  if (file_crc(file_, size) != stored)
    fail("{} is damaged: it does not match its checksum", file_.name());
}

int SafetensorsReader::version(std::string_view format, int newest, std::string_view what) const {
  if (metadata_.count("format") == 0 || metadata("format") != format)
    fail("{} is not {}", file_.name(), what);
  return readable_version(file_.name(), metadata("version"), newest);
}

const std::string& SafetensorsReader::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  if (found == metadata_.end()) fail("{} has no metadata '{}'", file_.name(), key);
  return found->second;
}

std::vector<std::string> SafetensorsReader::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& named : entries_) names.push_back(named.first);
  return names;
}

const SafetensorsReader::Entry& SafetensorsReader::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail("{} has no tensor '{}'", file_.name(), name);
  return found->second;
}

int64_t SafetensorsReader::offset_of(const std::string& name, const TensorInfo& wanted) const {
  const auto& [info, offset] = entry(name);
  if (info.type != wanted.type || info.shape != wanted.shape) {
    fail("{}: '{}' is {}, not {}", file_.name(), name, describe(info), describe(wanted));
  }
  return offset;
}

void SafetensorsReader::read_bytes(const std::string& name, const TensorInfo& wanted,
                                   void* values) const {
  const int64_t offset = offset_of(name, wanted);
  file_.read_at(offset, values, wanted.bytes());
}

void SafetensorsReader::read_as_floats(const std::string& name, const TensorShape& shape,
                                       float* values) const {
  const TensorInfo& stored = info(name);
  if (stored.type != ElementType::kFloat16 && stored.type != ElementType::kBfloat16) {
    return read(name, shape, values);
  }
  std::vector<uint16_t> halves(stored.size());
  read_bytes(name, {stored.type, shape}, halves.data());
  for (const uint16_t bits : halves) {
    *values++ =
        stored.type == ElementType::kFloat16 ? float_of_half(bits) : float_of_bfloat16(bits);
  }
}

const void* SafetensorsReader::map_bytes(const std::string& name, const TensorInfo& wanted) {
  const int64_t offset = offset_of(name, wanted);
  if (offset % element_size(wanted.type) != 0) fail("{}: '{}' is not aligned", file_.name(), name);
  if (!mapping_) {
    const int64_t size = file_.size().value_or(0);
    void* memory = mmap(nullptr, size, PROT_READ, MAP_SHARED, file_.fd(), 0);
    if (memory == MAP_FAILED) fail_with_errno("cannot map " + file_.name());
    mapping_.reset(memory, [size](void* mapped) { munmap(mapped, size); });
  }
  return static_cast<const char*>(mapping_.get()) + offset;
}

}  // namespace buna
