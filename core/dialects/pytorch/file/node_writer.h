#pragma once

#include "core/dialects/model_file.h"
#include "core/dialects/pytorch/file/program_details.h"
#include "core/support/unique_names.h"

namespace switchyard::pytorch {

/// One input of a node, and the argument that it is or belongs to.
struct Input {
    std::string argument;
    Value value;
    bool isNumber = false;
};

/// Appends nodes to a model that is being read, each with a name of its own and its source.
class NodeWriter {
public:
    /// Where nodes go, and what they come from.
    struct Place {
        Region *region = nullptr;
        /// Begins each name.
        std::string prefix;
        std::shared_ptr<const Metadata> metadata;
    };

    NodeWriter(ModelFile &model, ProgramDetails &details)
        : place{&model.graph.root()}, m_model(model), m_details(details)
    {
    }

    Graph &graph() { return m_model.graph; }

    /// Names a node and notes its source, but leaves it out of the region.
    Node &adopt(Node &node);
    Node &append(Node &node);
    Value constant(const std::string &name, Tensor value);
    /// A node of one of the dialect's plain ops, which is in no region yet.
    Node &make(OpId op, const std::string &name, const std::vector<Input> &inputs, Attributes attributes,
               std::vector<ValueType> outputs);
    /// Appends one of ATen's that has one output.
    Value apply(std::string_view op, const std::string &name, const std::vector<Input> &inputs, ValueType output);

    /// Appends what draws random numbers for a result of this type, which the first argument in `inputs` sizes.
    Value draw(std::string_view drawer, const std::string &name, std::vector<Input> inputs, const ValueType &result);

    /// The node runs although nothing may read it.
    static void keep(Node &node);
    /// For an op that we lack, which may write to its arguments. Once all is read, keepUnreadSuspects() keeps each that
    /// no result needs, so that a run fails where it would else miss the write.
    void suspectOfWriting(Node &node) { m_suspects.push_back(&node); }
    void keepUnreadSuspects();
    /// Unless that was said of another node already.
    void warn(const Node &node, std::string cause, Remedy remedy);
    /// Makes the op an unknown one, which is drawn, but neither run nor written, and warns of the reason.
    void refuse(Node &node, std::string cause, Remedy remedy);

    Place place;

private:
    ModelFile &m_model;
    ProgramDetails &m_details;
    UniqueNames m_names;
    std::vector<Node *> m_suspects;
};

/// The inputs of a node that make() made.
std::vector<Input> inputsOf(const Node &node);

inline constexpr const char *decomposeIt = "Call run_decompositions() on the exported program, and save that.";

} // namespace switchyard::pytorch
