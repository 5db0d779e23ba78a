#pragma once

// Marks a function that both back ends compile.
#ifdef __CUDACC__
#define BUNA_HOST_DEVICE __host__ __device__
#else
#define BUNA_HOST_DEVICE
#endif
