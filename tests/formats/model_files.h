#pragma once

#include "core/dialects/model_file.h"
#include "core/exec/run.h"
#include "core/graph/walk.h"
#include "core/pipeline/feed_files.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/tensor/tensor_text.h"
#include "core/workspace/workspace_file.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

namespace switchyard::test {

/// A folder that is removed with this object.
class Scratch {
public:
    std::filesystem::path operator/(const std::filesystem::path &name) const
    {
        return std::filesystem::path(m_folder.path().toStdString()) / name;
    }

    std::filesystem::path write(const std::filesystem::path &name, std::string_view bytes) const
    {
        writeFileAtomically(*this / name, bytes);
        return *this / name;
    }

    std::filesystem::path copy(const std::filesystem::path &source) const
    {
        std::filesystem::copy(source, *this / source.filename(), std::filesystem::copy_options::recursive);
        return *this / source.filename();
    }

private:
    QTemporaryDir m_folder;
};

inline std::string bytesOf(const std::filesystem::path &path)
{
    return std::string(FileBytes::open(path)->view());
}

inline ModelFile readBytes(std::string_view bytes, const ReadOptions &options = {})
{
    return readModelFile(Scratch().write("model", bytes), options);
}

/// The first node of that name, at any depth.
inline Node &nodeNamed(const Graph &graph, std::string_view name)
{
    for (Node *node : nodesWithin(graph.root())) {
        if (node->name == name)
            return *node;
    }
    throw std::runtime_error("There is no node " + std::string(name));
}

/// Such as "x=Placeholder() c=If(p){n=Neg(x) -> n}{-> x}".
inline std::string outline(const Region &region)
{
    const auto listed = [](const auto &values, const std::vector<Node *> &controls) {
        std::string list;
        for (const Value &value : values)
            list += (list.empty() ? "" : ",") + (value ? value.name() : "_");
        for (const Node *control : controls)
            list += (list.empty() ? "^" : ",^") + control->name;
        return list;
    };
    std::string text;
    for (const Node *parameter : region.parameters)
        text += parameter->name + "; ";
    for (const Node *node : region.nodes) {
        text += node->name + "=" + node->op.name() + "(" + listed(node->inputs, node->controlInputs) + ")";
        for (const Region *inner : node->regions)
            text += "{" + outline(*inner) + "}";
        text += " ";
    }
    const std::string results = listed(region.results, region.controlResults);
    return results.empty() ? text.substr(0, text.size() - 1) : text + "-> " + results;
}

/// The values of the graph's results, as text.
inline std::string answers(const Graph &graph, const std::map<std::string, std::string> &feeds = {})
{
    std::string text;
    for (const Tensor &tensor : runGraph(graph, parseFeeds(feeds, graph)))
        text += (text.empty() ? "" : " ") + summarize(tensor, 100);
    return text;
}

} // namespace switchyard::test
