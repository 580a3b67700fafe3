#include "core/diagram/grouping/modules.h"

#include "core/dialects/call_scopes.h"
#include "core/graph/file_details.h"
#include "core/graph/trip_names.h"
#include "core/ops/op.h"
#include "core/support/ranges.h"

#include <map>
#include <ranges>
#include <unordered_set>

namespace switchyard::diagram {
namespace {

constexpr int unknown = -1;
constexpr size_t none = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
/// More nodes than this are a module's own work, even if its like use the result.
constexpr size_t maxSharedNodes = 12;

bool isNumber(std::string_view text)
{
    return !text.empty() && text.find_first_not_of(digits) == none;
}

/// The name up to its last slash; nothing if it has none.
std::optional<std::string_view> scopeIn(std::string_view name)
{
    // TFLite joins the names of fused nodes with semicolons, and ONNX Runtime appends "/SomeFusion/".
    name = name.substr(0, name.find(';'));
    if (name.size() > 1 && name.ends_with('/'))
        name = name.substr(0, name.rfind('/', name.size() - 2));
    const size_t slash = name.rfind('/');
    return slash == none ? std::nullopt : std::optional(name.substr(0, slash));
}

class ModuleFinder {
public:
    ModuleFinder(const Graph &graph, const std::vector<Node *> &nodes, const Folding &folding)
        : m_graph(graph), m_nodes(nodes), m_folding(folding),
          m_cards(filtered(nodes, [&](const Node *node) { return !folding.hosts[node->id]; })),
          m_modules{{Module{}}, std::vector<int>(graph.idLimit(), unknown)}
    {
    }

    Modules run()
    {
        if (std::ranges::any_of(m_cards, [](const Node *node) { return isDataflowControl(roleOf(*node)); })) {
            for (const Node *node : m_cards) {
                if (roleOf(*node) == Role::Plain)
                    m_namesOfOps.insert(node->name);
            }
        }
        for (const Node *node : m_cards)
            moduleOf(*node) = statedModule(*node);
        for (const Node *node : m_cards) {
            // TensorFlow gives a function's last node the name of the scope that holds the others.
            if (!node->name.empty())
                moduleOf(*node) = valueOr(m_ofScope, node->name, moduleOf(*node));
        }
        joinNamesakes();
        const auto stated = std::ranges::count_if(m_cards, [&](const Node *node) { return moduleOf(*node) > 0; });
        const bool asksWeights = stated * 10 < std::ssize(m_cards);
        if (asksWeights)
            nameByWeights();
        placeByNeighbours(asksWeights);
        moveOutShared();
        return std::move(m_modules);
    }

private:
    int &moduleOf(const Node &node) { return m_modules.ofNode[node.id]; }

    int childOf(int parent, std::string name)
    {
        const auto [found, isNew] = m_children.try_emplace({parent, name}, m_modules.all.size());
        if (isNew) {
            std::vector<Module> &all = m_modules.all;
            const Module &far = all[all[parent].jump];
            const bool joinsJumps = all[parent].depth - far.depth == far.depth - all[far.jump].depth;
            all.push_back({parent, all[parent].depth + 1, std::move(name), {}, joinsJumps ? far.jump : parent});
        }
        return found->second;
    }

    int moduleOfScope(std::string_view scope)
    {
        std::vector<std::string_view> missing;
        for (; !scope.empty() && !m_ofScope.contains(scope);
             scope = scope.substr(0, std::max<ptrdiff_t>(scope.rfind('/'), 0)))
            missing.push_back(scope);
        int module = valueOr(m_ofScope, scope, 0);
        for (const std::string_view inner : missing | std::views::reverse) {
            const std::string_view name = inner.substr(inner.rfind('/') + 1);
            const bool saysNothing = name.empty() || withoutCallScopes(std::string(name) + "/").empty();
            m_ofScope[inner] = module = saysNothing ? module : childOf(module, std::string(name));
        }
        return module;
    }

    int moduleOfCalls(const std::vector<SourceModule> &calls)
    {
        int module = 0;
        std::string outer;
        for (const SourceModule &call : calls) {
            if (call.path.empty() || call.path + '.' == outer)
                continue;
            std::string name = call.path.substr(call.path.starts_with(outer) ? outer.size() : 0);
            if (const std::string &parent = m_modules.all[module].name; isNumber(name) && module != 0)
                name.insert(0, parent.substr(parent.rfind('.') + 1) + '.');
            module = childOf(module, std::move(name));
            m_modules.all[module].className = call.className.substr(call.className.rfind('.') + 1);
            outer = call.path + '.';
        }
        return module;
    }

    int statedModule(const Node &node)
    {
        // Only its name says which trip an unrolled copy is of.
        if (m_graph.fileDetails && node.trips.empty()) {
            const std::vector<SourceModule> calls = m_graph.fileDetails->modulesOf(fileIdOf(node));
            // The exporter makes up a module with an underscore for what no module computed.
            if (!calls.empty() && !calls[0].path.starts_with('_'))
                return moduleOfCalls(calls);
        }
        std::optional<std::string_view> scope = scopeIn(node.name);
        // TensorFlow names an Enter or a Switch after the op that it feeds, as "MatMul/Enter". That op is no module.
        if (scope && isDataflowControl(roleOf(node)) && m_namesOfOps.contains(*scope))
            scope = scopeIn(*scope);
        if (!scope && roleOf(node) == Role::Plain && !node.outputNames.empty())
            scope = scopeIn(node.outputNames[0]);
        return scope ? moduleOfScope(*scope) : roleOf(node) == Role::Plain || storedBehind(node) ? unknown : 0;
    }

    /// A variable's name lacks the model's outermost scope, so "decoder/state/assign" belongs in "model/decoder".
    void joinNamesakes()
    {
        std::map<int, size_t> counts;
        for (const Node *node : m_cards)
            ++counts[m_modules.childTowards(0, std::max(moduleOf(*node), 0))];
        const auto model =
            std::ranges::find_if(counts, [&](const auto &count) { return count.second * 2 > m_cards.size(); });
        if (model == counts.end() || model->first == 0)
            return;
        // A module comes after its parent.
        std::vector<int> moved(m_modules.all.size());
        for (int module = 1; module < std::ssize(moved); ++module) {
            const int parent = m_modules.all[module].parent;
            const std::string name = m_modules.all[module].name;
            if (parent == 0)
                moved[module] =
                    module == model->first ? module : valueOr(m_children, std::pair(model->first, name), module);
            else
                moved[module] = moved[parent] == parent ? module : childOf(moved[parent], name);
        }
        for (const Node *node : m_cards) {
            const bool writesVariable = node->outputs.empty() && !node->inputs.empty() && node->inputs[0]
                                        && roleOf(*node->inputs[0].node) == Role::Variable;
            if (writesVariable && moduleOf(*node) > 0)
                moduleOf(*node) = moved[moduleOf(*node)];
        }
    }

    /// "encoder.layer.0.query.bias" belongs to encoder/layer.0/query.
    int moduleOfWeight(std::string_view name)
    {
        std::vector<std::string> parts;
        for (size_t end = name.find_first_of("./"); end != none; end = name.find_first_of("./")) {
            if (isNumber(name.substr(0, end)) && !parts.empty())
                parts.back() += "." + std::string(name.substr(0, end));
            else if (end > 0)
                parts.emplace_back(name.substr(0, end));
            name.remove_prefix(end + 1);
        }
        if (parts.empty() || name.empty() || isNumber(name))
            return unknown;
        int module = 0;
        for (std::string &part : parts)
            module = childOf(module, std::move(part));
        return module;
    }

    void nameByWeights()
    {
        // A weight that several nodes share is named after only one of them.
        std::vector<int> uses(m_graph.idLimit());
        for (const Node *node : m_nodes) {
            for (const Value &input : node->inputs) {
                if (input)
                    ++uses[input.node->id];
            }
        }
        for (const Node *node : m_cards) {
            for (const Value &input : node->inputs) {
                if (moduleOf(*node) == unknown && isWeight(input) && uses[input.node->id] == 1)
                    moduleOf(*node) = moduleOfWeight(input.name());
            }
        }
    }

    SmallVector<const Node *, 4> sourcesOf(const Node &node) const
    {
        SmallVector<const Node *, 4> sources;
        for (const Value &input : node.inputs) {
            if (input && !m_folding.hosts[input.node->id])
                sources.push_back(input.node);
        }
        return sources;
    }

    /// A node joins the innermost module that holds all that it leads to and something that it comes from.
    void placeByNeighbours(bool followsWeights)
    {
        std::vector<int> ledTo(m_graph.idLimit(), unknown);
        for (const Node *node : m_cards | std::views::reverse) {
            const int module = moduleOf(*node) != unknown ? moduleOf(*node) : std::max(ledTo[node->id], 0);
            for (const Node *source : sourcesOf(*node))
                ledTo[source->id] = ledTo[source->id] == unknown ? module : m_modules.common(ledTo[source->id], module);
        }
        for (const Node *node : m_cards) {
            if (moduleOf(*node) != unknown)
                continue;
            const auto sources = sourcesOf(*node);
            const int below = std::max(ledTo[node->id], 0);
            // A product's matrix loses its name when it is transposed, but the bias after it keeps its own.
            const bool isProjection = followsWeights && meaningOf(*node) == Meaning::MatMul && sources.size() == 1;
            int module = sources.empty() || isProjection ? below : 0;
            for (const Node *source : sources) {
                const int shared = m_modules.common(std::max(moduleOf(*source), 0), below);
                if (m_modules.all[shared].depth > m_modules.all[module].depth)
                    module = shared;
            }
            moduleOf(*node) = std::ranges::any_of(node->inputs, isWeight) ? layerOf(sources, module, below) : module;
        }
    }

    /// A fused norm has lost its name. Between two layers it starts the second, unless it adds two values of the first.
    int layerOf(const SmallVector<const Node *, 4> &sources, int around, int below)
    {
        int inner = below;
        if (sources.size() > 1) {
            inner = std::max(moduleOf(*sources[0]), 0);
            for (const Node *source : sources)
                inner = m_modules.common(inner, std::max(moduleOf(*source), 0));
        } else if (below != 0) {
            inner = m_modules.all[below].parent;
        }
        if (m_modules.common(around, inner) != around)
            return around;
        for (; inner != around; inner = m_modules.all[inner].parent) {
            if (const std::string &name = m_modules.all[inner].name; stemOf(name) != name)
                return inner;
        }
        return around;
    }

    /// Moves a node, with all that it needs of the module `left`, into that module's parent.
    void moveOut(const Node &shared, int left)
    {
        std::vector<const Node *> moved = {&shared};
        for (size_t next = 0; next < moved.size(); ++next) {
            for (const Node *source : sourcesOf(*moved[next])) {
                if (moduleOf(*source) > 0 && m_modules.common(moduleOf(*source), left) == left)
                    moved.push_back(source);
            }
            if (moved.size() > maxSharedNodes)
                return;
        }
        for (const Node *node : moved)
            moduleOf(*node) = m_modules.all[left].parent;
    }

    /// Each layer computed the same mask or rotation, and only the first layer's copy was kept.
    void moveOutShared()
    {
        std::vector<const Node *> firstUsers(m_graph.idLimit());
        for (const Node *user : m_cards) {
            for (const Node *source : sourcesOf(*user)) {
                const Node *&first = firstUsers[source->id];
                if (!first)
                    first = user;
                if (first->op != user->op || moduleOf(*first) == moduleOf(*user) || moduleOf(*source) <= 0)
                    continue;
                const int parent = m_modules.common(moduleOf(*first), moduleOf(*user));
                const int home = m_modules.childTowards(parent, moduleOf(*first));
                const int other = m_modules.childTowards(parent, moduleOf(*user));
                if (home != parent && other != parent && tripsInName(source->name).empty()
                    && m_modules.common(moduleOf(*source), home) == home
                    && stemOf(m_modules.all[home].name) == stemOf(m_modules.all[other].name))
                    moveOut(*source, home);
            }
        }
    }

    const Graph &m_graph;
    const std::vector<Node *> &m_nodes;
    const Folding &m_folding;
    const std::vector<Node *> m_cards;
    Modules m_modules;
    std::map<std::pair<int, std::string>, int> m_children;
    /// The keys of these point into the graph.
    std::unordered_map<std::string_view, int> m_ofScope;
    std::unordered_set<std::string_view> m_namesOfOps;
};

/// The module itself if it lies no deeper.
int ancestorAt(const std::vector<Module> &all, int module, int depth)
{
    while (all[module].depth > depth)
        module = all[all[module].jump].depth >= depth ? all[module].jump : all[module].parent;
    return module;
}

} // namespace

int Modules::common(int a, int b) const
{
    a = ancestorAt(all, a, all[b].depth);
    b = ancestorAt(all, b, all[a].depth);
    while (a != b) {
        a = all[a].parent;
        b = all[b].parent;
    }
    return a;
}

int Modules::childTowards(int outer, int inner) const
{
    inner = ancestorAt(all, inner, all[outer].depth + 1);
    return all[inner].parent == outer ? inner : outer;
}

std::string Modules::path(int outer, int inner) const
{
    std::string text;
    for (; inner != outer && inner != 0; inner = all[inner].parent)
        text.insert(0, text.empty() ? all[inner].name : all[inner].name + '/');
    return text;
}

Modules findModules(const Graph &graph, const std::vector<Node *> &nodes, const Folding &folding)
{
    return ModuleFinder(graph, nodes, folding).run();
}

std::string stemOf(std::string_view name)
{
    constexpr std::string_view separators = "._-/";
    for (size_t end = name.size(); end > 0;) {
        const size_t last = name.find_last_of(digits, end - 1);
        if (last == none)
            break;
        const size_t first = name.find_last_not_of(digits, last) + 1;
        // The 2 of "Conv2d" counts nothing.
        if (last + 1 == name.size() || separators.find(name[last + 1]) != none) {
            const bool isSetOff = first > 0 && separators.find(name[first - 1]) != none;
            return std::string(name.substr(0, first - isSetOff)).append(name.substr(last + 1));
        }
        end = first;
    }
    return std::string(name);
}

} // namespace switchyard::diagram
