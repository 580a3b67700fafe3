#pragma once

namespace switchyard {

namespace tf {
class GraphDef;
}

/// Restates the ops that the TensorFlow.js converter invents, or bends, in TensorFlow's own. The last node of each
/// keeps the name. Throws Error.
void splitFusedOps(tf::GraphDef &graphDef);

} // namespace switchyard
