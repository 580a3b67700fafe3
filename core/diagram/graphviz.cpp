#include "core/diagram/graphviz.h"

#include "core/support/error.h"

#include <gvc.h>

#include <memory>
#include <mutex>
#include <unordered_map>

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;

namespace switchyard::diagram {
namespace {

constexpr size_t maxCachedBytes = size_t{32} << 20;

using ReadNode = double (*)(Agnode_t *);

GVC_t *makeContext()
{
    static const lt_symlist_t plugins[] = {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
                                           {nullptr, nullptr}};
    GVC_t *context = gvContextPlugins(plugins, 0);
    agseterrf([](char *) { return 0; });
    return context;
}

std::vector<double> runDot(const std::string &source, int nodeCount, ReadNode read)
{
    static GVC_t *const context = makeContext();
    const std::unique_ptr<Agraph_t, int (*)(Agraph_t *)> graph(agmemread(source.c_str()), agclose);
    if (!graph || gvLayout(context, graph.get(), "dot") != 0)
        throw Error("Graphviz could not lay the graph out.", "Open fewer boxes at once.");
    std::vector<double> values(nodeCount);
    for (Agnode_t *node = agfstnode(graph.get()); node; node = agnxtnode(graph.get(), node))
        values.at(std::stoi(agnameof(node))) = read(node);
    gvFreeLayout(context, graph.get());
    return values;
}

std::vector<double> askDot(const std::string &settings, const std::string &statements, int nodeCount, ReadNode read)
{
    // Never destroyed: a worker may still be drawing when the program ends.
    static auto &answers = *new std::unordered_map<std::string, std::vector<double>>;
    static auto &turn = *new std::mutex;
    static size_t cachedBytes = 0;

    std::string source =
        "digraph{splines=none;" + settings + "node[shape=box,fixedsize=true,label=\"\"];" + statements + "}";
    const std::lock_guard lock(turn);
    if (const auto found = answers.find(source); found != answers.end())
        return found->second;
    std::vector<double> values = runDot(source, nodeCount, read);
    if (cachedBytes > maxCachedBytes) {
        answers.clear();
        cachedBytes = 0;
    }
    cachedBytes += source.size();
    return answers[std::move(source)] = std::move(values);
}

} // namespace

std::vector<double> dotRanks(const std::string &statements, int nodeCount)
{
    return askDot("phase=1;", statements, nodeCount, [](Agnode_t *node) { return static_cast<double>(ND_rank(node)); });
}

std::vector<double> dotPositions(const std::string &statements, int nodeCount)
{
    return askDot("", statements, nodeCount, [](Agnode_t *node) { return ND_coord(node).x; });
}

} // namespace switchyard::diagram
