#pragma once

#include "core/dialects/onnx/file/file_details.h"

#include <switchyard/onnx.pb.h>

#include <functional>
#include <unordered_map>

namespace switchyard {

/// Takes from a file what describes the model but does not change what it computes. NoteWriter puts it back.
class NoteReader {
public:
    /// The value that a name has in some graph; null if there is none.
    using Finder = std::function<Value(const std::string &)>;

    explicit NoteReader(OnnxDetails &details) : m_details(details) {}

    void readModel(const onnx::ModelProto &model);
    /// Once its parameters, nodes and results are read.
    void readGraph(const onnx::GraphProto &graph, const Region &region, const Finder &find);
    void readNode(const onnx::NodeProto &proto, const Node &node);
    void readAttribute(const onnx::AttributeProto &attribute, std::string_view name, const Node &node);
    void readInitializer(const onnx::TensorProto &tensor, const Node &constant);
    /// Once all is read. What was said of a call's output then holds of the value that its function gives.
    void followCalls(const Graph &graph);

private:
    NoteId add(const void *source, const std::string &subject, const google::protobuf::Message &part,
               bool isDescriptive);
    NoteId declaration(const onnx::ValueInfoProto &info);
    void declare(const onnx::ValueInfoProto &info, const Region &region, Value value);
    void readResults(const onnx::GraphProto &graph, const Region &region);
    void readAnnotation(const onnx::TensorAnnotation &proto, const Finder &find);

    OnnxDetails &m_details;
    /// The calls of a function share the notes of its messages.
    std::unordered_map<const void *, NoteId> m_noteOfSource;
};

} // namespace switchyard
