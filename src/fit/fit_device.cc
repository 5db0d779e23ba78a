#include "fit/fit_device.h"

#include <filesystem>

#include "fit/records/run_directory.h"

namespace buna {

std::unique_ptr<Device> select_fit_device(DeviceOptions device, const FitOptions& options,
                                          Ranks& ranks, const DeviceSelector& select) {
  if (!ranks.leads()) {
    device.gpu_paths = ranks.leaders_text({});
    return select(device);
  }
  const std::string checkpoint = RunDirectory::checkpoint_in(options.directory);
  if (std::error_code ignored; options.resume && std::filesystem::exists(checkpoint, ignored)) {
    device.gpu_paths = read_checkpoint_gpu_paths(checkpoint);
  }
  std::unique_ptr<Device> selected = select(device);
  ranks.leaders_text(selected->traits().fast_paths);
  return selected;
}

}  // namespace buna
