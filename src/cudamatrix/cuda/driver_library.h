// What only NVIDIA's driver can tell, and not the CUDA runtime.
#pragma once

namespace buna::gpu {

// Whether any library in this process has a context on the card; true if that cannot be found out.
// The runtime must have counted the cards.
bool is_open_in_process(int card_index);

}  // namespace buna::gpu
