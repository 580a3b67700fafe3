#include "core/ops/registry.h"

namespace switchyard {

void addTensorFlowPureOps(OpRegistry &) {}

} // namespace switchyard
