#pragma once

#include "core/dialects/onnx/file/dimension_names.h"
#include "core/dialects/onnx/file/file_details.h"

#include <switchyard/onnx.pb.h>

#include <functional>

namespace switchyard {

/// Puts what NoteReader took from a file into the messages that are written, and tells what found no place.
/// For a graph that was not read from ONNX, it only writes the inferred types.
class NoteWriter {
public:
    explicit NoteWriter(const Graph &graph);

    const OnnxGraphDetails &detailsOf(const Region &region) const;
    /// The output of the file's graph that this result stands in place of; null if there is none.
    const OnnxResult *resultInFile(const Region &region, size_t index) const;
    const std::string &nameOf(const OnnxResult &result) const { return m_details.notes[result.declaration].subject; }
    /// Whether the file gives the result sizes that it never gave `value`, and that are not known to hold. A runtime
    /// would fold the value's other uses on them.
    bool claimsMore(const OnnxResult &result, Value value) const;
    bool isDeclared(Value value) const { return m_details.declarations.contains(fileKeyOf(value)); }
    /// For what a function gives, that is the name which its caller declared.
    std::string wantedName(Value value) const;

    /// These write what the file declared, completed by inference, into a message that has its name already. The first
    /// two throw Error if the dtypes differ, since no runtime loads such a model.
    void describeInput(onnx::ValueInfoProto &info, Value value, const ValueType &type);
    void describeResult(onnx::ValueInfoProto &info, const OnnxResult *result, Value value);
    void describeValue(onnx::ValueInfoProto &info, Value value);
    void describeCapture(onnx::ValueInfoProto &info, const Region &user, Value value);

    void describeGraph(onnx::GraphProto &proto, const Region &region);
    /// Once it has its attributes.
    void describeNode(onnx::NodeProto &proto, const Node &node);
    /// A Constant node's own description goes to its tensor too.
    void describeInitializer(onnx::TensorProto &tensor, NodeId fileId);

    /// Tells where a value was written, for the annotations.
    void place(const ValueKey &value, onnx::GraphProto &graph, const std::string &name);
    /// Writes a constant to the root, and returns its name.
    using ConstantAdder = std::function<std::string(const ValueKey &, const Attribute &)>;
    void addAnnotations(const ConstantAdder &addConstant);

    /// Warnings of all that was not written.
    Diagnostics losses() const;

private:
    struct Place {
        onnx::GraphProto *graph = nullptr;
        std::string name;
    };

    std::optional<NoteId> declarationOf(Value value) const;
    std::optional<NoteId> noteOf(NodeId fileId, const std::string &attribute) const;
    ValueType declaredType(NoteId declaration) const;
    void merge(std::optional<NoteId> note, google::protobuf::Message &message);
    void describe(onnx::ValueInfoProto &info, std::optional<NoteId> declaration, Value value, const ValueType &type,
                  bool isOptional = false);
    void requireDeclaredDType(std::optional<NoteId> declaration, const ValueType &type) const;

    const Graph &m_graph;
    const OnnxDetails &m_details;
    /// Once the user has pinned a shape, a size that follows from it takes the place of a dimension's name.
    bool m_keepsDimensionNames = true;
    std::optional<DimensionNamer> m_namer;
    std::vector<bool> m_isWritten;
    /// For each value that an annotation names.
    std::map<ValueKey, Place> m_places;
    std::vector<std::string> m_lostAnnotations;
};

} // namespace switchyard
