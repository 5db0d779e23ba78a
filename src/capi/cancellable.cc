#include "capi/cancellable.h"

#include "base/cancellation.h"

namespace buna {

void set_cancellation_flag(const std::atomic<bool>* flag) { cancellation_flag = flag; }

}  // namespace buna
