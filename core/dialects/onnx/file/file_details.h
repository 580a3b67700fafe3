#pragma once

#include "core/graph/file_details.h"
#include "core/ops/op.h"

#include <map>

namespace switchyard {

/// The domain in which a partly lowered model keeps TensorFlow's ops, and what that domain of a file is read as.
inline constexpr std::string_view partialDomain = "tensorflow";
inline constexpr std::string_view keptTensorFlowDomain = "tensorflow.custom";

/// A part of one of the file's messages that the graph has no place for: doc strings, metadata, a declared type with
/// the names of its dimensions, and any field that is newer than our schema.
struct OnnxNote {
    /// The name of what it describes.
    std::string subject;
    /// A serialised message of the same kind, to be merged into the one that is written.
    std::string bytes;
    /// Whether it holds more than a type, so that losing it deserves a warning.
    bool isDescriptive = false;
};

/// An index into OnnxDetails::notes.
using NoteId = size_t;

/// Tells a value of the file from all others, in every stage. A name alone does not, since scopes may reuse it, and
/// nor does an output's index, which pruning changes. A folded constant has the key of the value that it replaced.
using ValueKey = std::pair<NodeId, std::string>;

inline ValueKey fileKeyOf(Value value)
{
    return {fileIdOf(*value.node), value.name()};
}

/// ONNX's graphs cannot hold a call, so its nodes stand in its place.
inline Value throughCalls(Value value)
{
    while (value && roleOf(*value.node) == Role::Call)
        value = value.node->regions[0]->results[value.index];
    return value;
}

/// The owner, and the place among its regions. The root has the place -1.
using RegionKey = std::pair<NodeId, int>;

inline RegionKey fileKeyOf(const Region &region)
{
    return region.owner ? RegionKey(fileIdOf(*region.owner), region.index()) : RegionKey(0, -1);
}

/// An output of a graph or a subgraph. Passes may put another value in its place.
struct OnnxResult {
    NoteId declaration = 0;
    ValueKey value;
};

struct OnnxGraphDetails {
    std::optional<NoteId> note;
    std::vector<OnnxResult> results;
    /// Each result's index, by the name of the model's or the owner's output that it gives.
    std::map<std::string, size_t> resultOfOutput;
    /// What this graph's value_info says of the values of enclosing graphs.
    std::map<ValueKey, NoteId> captures;
    /// For a subgraph of an unknown op, the initializers that have the name of an input.
    std::map<std::string, Attribute> defaults;
};

/// Says which tensors hold the scale and the zero point of another.
struct OnnxAnnotation {
    struct Parameter {
        std::string role;
        ValueKey value;
        /// Nothing else may use the tensor, and then it is pruned.
        std::optional<Attribute> constant;
    };

    ValueKey value;
    std::vector<Parameter> parameters;
};

struct OnnxDetails : FileDetails {
    Metadata modelMetadata() const override;
    std::string declaredOutputType(const std::string &name) const override;
    Metadata nodeMetadata(NodeId node) const override;
    std::vector<SourceModule> modulesOf(NodeId node) const override;
    std::vector<SourceLine> tracebackOf(NodeId node) const override;

    /// The producer and the opsets, which a written model has its own of.
    Metadata origin;
    /// The serialised ModelProto without its graph and functions: versions and metadata.
    std::string header;
    /// The one that the header's IR version goes with.
    int opset = 0;
    std::string graphName;

    std::vector<OnnxNote> notes;
    /// By node and attribute, where "" stands for the node itself. An initializer has the attribute "value".
    std::map<std::pair<NodeId, std::string>, NoteId> nodeNotes;
    /// Each is a ValueInfoProto from the graph that defines the value.
    std::map<ValueKey, NoteId> declarations;
    /// Those of the root by name, for inputs that are made later.
    std::map<std::string, NoteId> rootDeclarations;
    std::map<RegionKey, OnnxGraphDetails> graphs;
    std::vector<OnnxAnnotation> annotations;

    /// Warnings of what the file has and no written model will.
    Diagnostics losses;
    /// If so, a Variant need not be a sequence.
    bool hasOptionalsOrMaps = false;
};

} // namespace switchyard
