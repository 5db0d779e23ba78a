// Replays steps as CUDA graphs.
//
// During a step the operations are only noted. If the same operations with the same arguments have
// been captured, their graph is launched; so a graph cannot go stale, and no caller names one. A
// new step runs plainly, which lets the scratch arrays grow, and is captured when it comes again.
#pragma once

#include <memory>

#include "cudamatrix/cuda/back_end.h"

namespace buna::gpu {

std::unique_ptr<Device> with_step_replay(std::unique_ptr<BackEnd> back_end);

// With or without replay in front of it. Null for a device of another kind.
BackEnd* back_end_of(Device& device);

}  // namespace buna::gpu
