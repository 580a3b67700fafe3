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

class Dot {
public:
    Dot()
    {
        static const lt_symlist_t plugins[] = {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
                                               {nullptr, nullptr}};
        m_context = gvContextPlugins(plugins, 0);
        agseterrf([](char *) { return 0; });
    }

    std::vector<double> answer(std::string source, int nodeCount, ReadNode read)
    {
        const std::lock_guard lock(m_mutex);
        if (const auto found = m_answers.find(source); found != m_answers.end())
            return found->second;
        std::vector<double> values = run(source, nodeCount, read);
        if (m_cachedBytes > maxCachedBytes) {
            m_answers.clear();
            m_cachedBytes = 0;
        }
        m_cachedBytes += source.size();
        m_answers.emplace(std::move(source), values);
        return values;
    }

private:
    std::vector<double> run(const std::string &source, int nodeCount, ReadNode read)
    {
        const std::unique_ptr<Agraph_t, int (*)(Agraph_t *)> graph(agmemread(source.c_str()), agclose);
        if (!graph || gvLayout(m_context, graph.get(), "dot") != 0)
            throw Error("Graphviz could not lay the graph out.", "Open fewer boxes at once.");
        std::vector<double> values(nodeCount);
        for (Agnode_t *node = agfstnode(graph.get()); node; node = agnxtnode(graph.get(), node))
            values.at(std::stoi(agnameof(node))) = read(node);
        gvFreeLayout(m_context, graph.get());
        return values;
    }

    std::mutex m_mutex;
    GVC_t *m_context;
    std::unordered_map<std::string, std::vector<double>> m_answers;
    size_t m_cachedBytes = 0;
};

std::vector<double> askDot(const std::string &settings, const std::string &statements, int nodeCount, ReadNode read)
{
    // Never destroyed: a worker may still be drawing when the program ends.
    static Dot &dot = *new Dot;
    return dot.answer("digraph{splines=none;" + settings + "node[shape=box,fixedsize=true,label=\"\"];" + statements
                          + "}",
                      nodeCount, read);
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
