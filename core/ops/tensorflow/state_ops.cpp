#include "core/ops/registry.h"

namespace switchyard {

void addTensorFlowStateOps(OpRegistry &) {}

} // namespace switchyard
