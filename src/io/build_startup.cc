// Only programs link this, so that a new commit rebuilds no library.
#include "io/options.h"

namespace {

[[gnu::constructor]] void describe_build() { buna::set_build_description(BUNA_BUILD_DESCRIPTION); }

}  // namespace
