#include "base/memory_limit.h"

#include <filesystem>

#include "support/errors.h"
#include "support/temp_dir.h"

namespace buna {
namespace {

TEST(MemoryLimit, IsTheLowestOfTheControlGroupAndThoseAboveIt) {
  const TempDir root;
  const auto write = [&](const std::string& name, std::string_view text) {
    std::filesystem::create_directories(std::filesystem::path(root.path(name)).parent_path());
    root.write(name, text);
  };
  EXPECT_EQ(control_group_limit(root.path("")), std::nullopt);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(control_group_limit(root.path("")), std::nullopt);
  write("sys/fs/cgroup/job/memory.max", "8000000000\n");
  write("sys/fs/cgroup/memory.max", "9000000000\n");
  EXPECT_EQ(control_group_limit(root.path("")), 8'000'000'000);

  // Version 1 in a container, whose own group is the top one that it sees.
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/a:b\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  write("sys/fs/cgroup/memory/other/memory.limit_in_bytes", "7\n");
  EXPECT_EQ(control_group_limit(root.path("")), 5000);
}

TEST(MemoryLimit, RefusesWhatCannotFitBesideWhatIsHeld) {
  constexpr int64_t kPetabyte = 1'000'000'000'000'000;
  require_memory(2'000'000);
  EXPECT_REFUSED(require_memory(kPetabyte), "another 1000000000.0 MB is needed");
  EXPECT_REFUSED(require_memory(2'000'000, kPetabyte), "another 2.0 MB is needed");
}

}  // namespace
}  // namespace buna
