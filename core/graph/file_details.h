#pragma once

// What a file says of a model besides its graph: who made it, and where in the author's code each node came from.

#include "core/graph/graph.h"

namespace switchyard {

/// Keys and values, in the file's order.
using Metadata = std::vector<std::pair<std::string, std::string>>;

/// The first value under that key; "" if there is none.
std::string valueOf(const Metadata &metadata, std::string_view key);

/// A module of the author's model.
struct SourceModule {
    /// From the top of the model, which is "": "model.layers.0.self_attn".
    std::string path;
    /// In full, such as "torch.nn.modules.linear.Linear"; "" if the file does not say.
    std::string className;

    bool operator==(const SourceModule &) const = default;
};

struct SourceLine {
    std::string file;
    int line = 0;
    std::string function;
    /// The code on that line; "" if the file does not say.
    std::string code;

    bool operator==(const SourceLine &) const = default;
};

/// The frames of a traceback as Python prints it, outermost first.
std::vector<SourceLine> parseTraceback(std::string_view text);

/// What a reader leaves beside the graph, for people and for the writer of the same format.
///
/// A node goes by its id in `before`. Each answer is worked out when it is asked for, since converting needs none.
class FileDetails {
public:
    virtual ~FileDetails() = default;

    /// The producer, the versions and whatever else the author noted.
    virtual Metadata modelMetadata() const { return {}; }
    /// What the file says that an output is, such as "float32[batch,10]"; "" if it does not say.
    virtual std::string declaredOutputType(const std::string & /*name*/) const { return {}; }
    virtual Metadata nodeMetadata(NodeId) const { return {}; }
    /// The modules whose calls made a node, outermost first.
    virtual std::vector<SourceModule> modulesOf(NodeId) const { return {}; }
    /// The calls that made a node, outermost first.
    virtual std::vector<SourceLine> tracebackOf(NodeId) const { return {}; }
};

/// The node that a node of any stage was read as.
inline NodeId fileIdOf(const Node &node)
{
    return node.origins.empty() ? node.id : node.origins[0];
}

} // namespace switchyard
