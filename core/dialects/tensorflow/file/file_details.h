#pragma once

#include "core/graph/file_details.h"
#include "core/ops/op.h"

#include <map>

namespace switchyard {

namespace tf {
class GraphDebugInfo;
} // namespace tf

/// Nodes that a loader runs once, before the model is used.
struct LoadingPhase {
    /// Nodes of the root. There are none if nothing is left to do.
    std::vector<NodeId> ops;
    /// Nodes among those that they wait for, whose work the reader has done.
    std::vector<NodeId> skipped;
    /// By node and output, the tensors that the reader found for those nodes.
    std::map<std::pair<NodeId, int>, Tensor> given;
};

/// What TensorFlow's readers leave for startModel() and for the GraphDef writer.
struct TensorFlowDetails : FileDetails {
    // These lie in origin_notes.cpp.
    Metadata modelMetadata() const override;
    Metadata nodeMetadata(NodeId node) const override;
    std::vector<SourceLine> tracebackOf(NodeId node) const override;

    /// The version decides which old ops TensorFlow still accepts, so it is written back as it was.
    int producer = 0;
    int minConsumer = 0;
    /// The serialised FunctionDefs that opaque attributes reach, by name.
    std::map<std::string, std::string> functions;
    /// In order: the restore op, then the init op.
    std::vector<LoadingPhase> loading;

    /// The producer, and what else the container around the graph says.
    Metadata origin;
    std::map<NodeId, Metadata> nodeNotes;
    /// Null unless the file has tracebacks. It knows a node by its key.
    std::shared_ptr<const tf::GraphDebugInfo> debugInfo;
    std::map<NodeId, std::string> traceKeys;
};

/// The attribute that names the function of each kind of region, and the role of the ops that have it.
struct FunctionAttribute {
    Role role;
    RegionKind kind;
    const char *name;
};
inline constexpr FunctionAttribute functionAttributes[] = {
    {Role::If, RegionKind::Then, "then_branch"}, {Role::If, RegionKind::Else, "else_branch"},
    {Role::Case, RegionKind::Case, "branches"},  {Role::Loop, RegionKind::Condition, "cond"},
    {Role::Loop, RegionKind::Body, "body"},      {Role::Call, RegionKind::Call, "f"}};

/// On one node of a GraphDef that we wrote: the names of the model's outputs, in order.
inline constexpr const char *outputListAttribute = "_switchyard_outputs";

/// Up to this version, TensorFlow reads an empty Placeholder shape as unknown.
inline constexpr int lastLegacyScalarProducer = 21;

/// On an op with no signature inside a function: how the file spelled each output, such as "y:0".
inline constexpr std::string_view outputSpellingsAttribute = "_switchyard_output_spellings";

} // namespace switchyard
