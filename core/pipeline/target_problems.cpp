#include "core/pipeline/target_problems.h"

#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/pipeline/fitted_stage.h"
#include "core/pipeline/refusals.h"
#include "core/pipeline/runtimes.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

/// Lists nodes of one op with one cause and remedy together, at the first of them.
class MisfitList {
public:
    void add(const Refusal &misfit, bool isMended)
    {
        const auto [entry, isNew] = m_places.try_emplace({misfit.op, misfit.cause, misfit.remedy}, m_groups.size());
        if (isNew)
            m_groups.push_back({misfit, isMended});
        ++m_groups[entry->second].count;
    }

    std::vector<Problem> problems() const
    {
        std::vector<Problem> problems;
        for (const auto &[first, isMended, count] : m_groups) {
            const std::string more = count > 1 ? fmt::format(" ({})", counted(count, "node")) : "";
            problems.push_back({Problem::Kind::Misfit,
                                {.node = first.nodeName,
                                 .cause = fmt::format("{} does not fit{}, because {}.", first.op, more, first.cause),
                                 .remedy = isMended               ? Remedy("Converting to ONNX mends this.")
                                           : first.remedy.empty() ? Remedy("Converting cannot mend this.")
                                                                  : first.remedy},
                                isMended});
        }
        return problems;
    }

private:
    struct Group {
        Refusal first;
        bool isMended = false;
        int64_t count = 0;
    };

    std::vector<Group> m_groups;
    std::map<std::tuple<std::string, std::string, Remedy>, size_t> m_places;
};

std::vector<Problem> findMisfits(const Conversion &conversion)
{
    const Runtime runtime = runtimeFor(conversion.options.fit);
    const std::shared_ptr<const Conversion> tried = withStage(conversion, Stage::Onnx);
    const StageRefusals refusals = refusalsOf(*tried, Stage::Onnx);
    MisfitList list;
    std::set<NodeId> stayingOrigins;
    for (const Refusal &misfit : refusals.misfits) {
        list.add(misfit, false);
        if (const Node *node = tried->graph(Stage::Onnx).find(misfit.node))
            stayingOrigins.insert(node->origins.begin(), node->origins.end());
    }
    for (const Node *node : nodesWithin(conversion.after().root())) {
        const std::string cause = objectionTo(*node, runtime);
        if (cause.empty() || std::ranges::any_of(node->origins, [&](NodeId id) { return stayingOrigins.contains(id); }))
            continue;
        const auto unlowered = std::ranges::find(refusals.unlowered, node->id, &Refusal::node);
        const bool isMended = unlowered == refusals.unlowered.end();
        // A list takes half a dozen ops, which would bury the rest.
        const std::string what = isMended && !runtime.hasLists && usesList(*node) ? "A list" : node->op.name();
        list.add({node->id, node->name, what, cause, isMended ? Remedy() : unlowered->remedy}, isMended);
    }
    return list.problems();
}

} // namespace

std::vector<Problem> findTargetProblems(const Conversion &conversion)
{
    if (!asksForFitting(conversion.options.fit) || !conversion.faults().empty())
        return {};
    try {
        return findMisfits(conversion);
    } catch (const Error &error) {
        return {{Problem::Kind::Misfit, error.diagnostic()}};
    }
}

} // namespace switchyard
