#pragma once

namespace switchyard {
class OpRegistry;
}

namespace switchyard::onnx_search {

/// ONNX Runtime's BeamSearch, WhisperBeamSearch and GreedySearch, as its CPU code runs them.
///
/// They stay the nodes that the file has, so that it is written back as it was. Each runs as a Routine, whose calls of
/// the subgraphs are the iterations of a loop.
void addSearchOps(OpRegistry &ops);

} // namespace switchyard::onnx_search
