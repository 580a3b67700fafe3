#include "core/dialects/tensorflow/passes/expose_state.h"

#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/analysis/liveness.h"
#include "core/analysis/variable_order.h"
#include "core/analysis/variable_uses.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/passes/rotate_loop.h"
#include "core/dialects/tensorflow/passes/variable_values.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/carried_names.h"
#include "core/graph/interface_names.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/ranges.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <unordered_set>

namespace switchyard {
namespace {

std::vector<VariableUses> findWrittenVariables(const Graph &graph)
{
    return filtered(findVariableUses(graph), [](const VariableUses &variable) { return variable.mayChange; });
}

/// Null if there is none.
Node *findLoopThatWritesInItsCondition(const Graph &graph)
{
    const Effects effects(graph);
    for (const VariableUses &variable : findWrittenVariables(graph)) {
        for (const Node *user : variable.users) {
            for (const Region *region = user->parent; region->owner; region = region->enclosing()) {
                if (region->kind == RegionKind::Condition && canRestateWrite(*user) && !effects.isUnstructured(*user))
                    return region->owner;
            }
        }
    }
    return nullptr;
}

bool asksIfInitialized(const Node *node)
{
    return isTensorFlowOp(*node, "VarIsInitializedOp");
}

/// The saved value, or else the constant that the variable takes on first use, as in a GraphDef that we wrote.
const Tensor *firstValueOf(const VariableUses &variable)
{
    const auto users = filtered(variable.users, [](const Node *user) { return roleOf(*user) != Role::Identity; });
    if (variable.savedValue() || users.size() < 2 || !asksIfInitialized(users[0])
        || std::ranges::count_if(users, asksIfInitialized) > 1 || !isTensorFlowOp(*users[1], "AssignVariableOp"))
        return variable.savedValue();
    const Region &unset = *users[1]->parent;
    const auto doesNoMore = [&](const Node *node) { return node == users[1] || constantOf(*node); };
    const bool initializes = unset.kind == RegionKind::Else && !unset.enclosing()->owner && unset.results.empty()
                             && unset.owner->inputs[0].node == users[0] && unset.owner->regions[0]->nodes.empty()
                             && std::ranges::all_of(unset.nodes, doesNoMore);
    return initializes ? constantOf(*users[1]->inputs[1].node) : nullptr;
}

ValueType typeOf(const VariableUses &variable)
{
    const Node &handle = *variable.nodes[0];
    ValueType type = {handle.attribute<DType>("dtype"), handle.attributeOr("shape", Shape())};
    if (const Tensor *first = firstValueOf(variable); first && !type.shape.hasRank())
        type.shape = Shape::ofRank(first->rank());
    return type;
}

class StateExposer {
public:
    StateExposer(Graph &graph, PassReport &report)
        : m_graph(graph), m_report(report), m_effects(graph), m_races(graph), m_names(graph), m_edit(graph),
          m_isUsed(graph.idLimit())
    {
        for (const Region *region : regionsWithin(graph.root())) {
            for (const Value &result : region->results) {
                m_results.insert(keyOf(result));
                m_isUsed[result.node->id] = true;
            }
            for (const Node *node : region->nodes) {
                for (const Value &input : node->inputs) {
                    if (input)
                        m_isUsed[input.node->id] = true;
                }
            }
        }
    }

    void run()
    {
        // All are judged first, since exposing one adds edges.
        std::vector<std::pair<VariableUses, AccessesByRegion>> accepted;
        for (const VariableUses &variable : findWrittenVariables(m_graph)) {
            AccessesByRegion accesses = accessesTo(variable);
            if (std::optional<Diagnostic> obstacle = findObstacle(variable, accesses)) {
                const Node &node = *variable.nodes[0];
                m_report.refusals.push_back({node.id, node.name, node.op.name(), obstacle->cause, obstacle->remedy});
            } else {
                accepted.emplace_back(variable, std::move(accesses));
            }
        }
        for (const auto &[variable, accesses] : accepted)
            expose(variable, accesses);
        m_edit.commit();
    }

private:
    AccessesByRegion accessesTo(const VariableUses &variable) const
    {
        std::vector<Access> accesses;
        for (Node *user : variable.users) {
            if (roleOf(*user) == Role::Identity)
                continue;
            const bool matters = m_isUsed[user->id] && !asksIfInitialized(user);
            accesses.push_back({user, !readsVariable(*user) ? Access::Writes
                                      : matters             ? Access::Reads
                                                            : Access::Names});
        }
        return groupByRegion(accesses);
    }

    /// Its cause follows "because".
    std::optional<Diagnostic> findObstacle(const VariableUses &variable, const AccessesByRegion &accesses) const
    {
        const Node &node = *variable.nodes[0];
        if (const std::optional<Diagnostic> failure = loadFailureOf(node))
            return Diagnostic{.cause = "loading could not give it its value", .remedy = failure->remedy};
        if (isAnonymousVariable(node))
            return Diagnostic{.cause = "it is made anew in each call, so it holds no state",
                              .remedy = "Use a tensor in its place, and export the model again."};
        for (const Node *user : variable.users) {
            if (std::optional<Diagnostic> obstacle = findObstacleAt(*user, variable))
                return obstacle;
        }
        if (isRef(node.output()))
            return Diagnostic{.cause =
                                  "it is a ref variable, and one of those is written by an op that we cannot restate",
                              .remedy = Remedy("Leave that op out with {}.", Setting::Outputs)};
        if (std::ranges::any_of(variable.aliases, [this](Value alias) { return m_results.contains(keyOf(alias)); }))
            return Diagnostic{.cause = "its handle is given as a result, so we cannot tell what uses it",
                              .remedy = "Choose among the values of variables, and not among their handles."};
        if (const std::optional<Race> race = m_races.find(accesses))
            return Diagnostic{
                .cause = fmt::format("nothing decides whether '{}' {} it before or after '{}' writes it",
                                     race->first.node->name, race->first.kind == Access::Writes ? "writes" : "reads",
                                     race->second.node->name),
                .remedy = "Put the two in order with tf.control_dependencies, and export the model again."};
        return std::nullopt;
    }

    std::optional<Diagnostic> findObstacleAt(const Node &user, const VariableUses &variable) const
    {
        if (m_effects.isUnstructured(user))
            return Diagnostic{.cause =
                                  fmt::format("'{}' uses it in control flow that could not be structured", user.name),
                              .remedy = "The warnings say why."};
        if (isRef(variable.aliases[0]) || roleOf(user) == Role::Identity)
            return std::nullopt;
        const bool isWithinFunction = [&user] {
            const Region *region = user.parent;
            while (region->owner && region->kind != RegionKind::Function)
                region = region->enclosing();
            return region->owner != nullptr;
        }();
        if (isWithinFunction || (!readsVariable(user) && !canRestateWrite(user)))
            return Diagnostic{
                .cause = fmt::format("the {} '{}' uses it in a way that we cannot restate", user.op.name(), user.name),
                .remedy = Remedy("Leave that node out with {}", Setting::Outputs) + Remedy(" or {}.", Setting::Pin)};
        if (asksIfInitialized(&user) && !firstValueOf(variable))
            return Diagnostic{.cause = fmt::format("'{}' asks whether it has a value, and none was saved", user.name),
                              .remedy = "Put the checkpoint beside the model."};
        const Shape declared = typeOf(variable).shape;
        if (isTensorFlowOp(user, "AssignVariableOp") && !meetShapes(declared, user.inputs[1].type().shape))
            return Diagnostic{.cause = fmt::format("it has the shape {}, but '{}' gives it {}", toString(declared),
                                                   user.name, toString(user.inputs[1].type().shape)),
                              .remedy = "Keep its rank, and leave open the sizes that change."};
        return std::nullopt;
    }

    void expose(const VariableUses &variable, const AccessesByRegion &accesses)
    {
        const Node &input = addInput(variable);
        m_rewrite = {.kind = RewriteKind::ExposedState,
                     .subject = variable.nodes[0]->name,
                     .summary = typeText(input.outputs[0].dtype, input.outputs[0].shape),
                     .reason = fmt::format("The model writes it, so each call takes it as '{}' and gives it as '{}'.",
                                           input.name, input.name + nextEnding),
                     .added = {input.id}};
        for (Node *node : variable.nodes)
            replace(*node, makeIdentity(m_graph, node->name, input.output()));
        for (Node *user : variable.users) {
            if (roleOf(*user) == Role::Identity)
                retypeIdentity(m_edit, *user);
        }
        m_graph.outputNames.push_back(input.name + nextEnding);
        for (m_visits = {{&m_graph.root(), input.output(), true}}; !m_visits.empty();) {
            auto [region, value, givesValue] = takeLast(m_visits);
            for (const Access &access : valueOr(accesses, region, {}))
                value =
                    access.node->regions.empty() ? restate(access, value, input) : passThrough(access, value, input);
            if (givesValue)
                region->results.push_back(value);
        }
        m_report.add(std::move(m_rewrite));
    }

    const Node &addInput(const VariableUses &variable)
    {
        const Node &handle = *variable.nodes[0];
        const std::string name = m_names.fresh(handle.name, {nextEnding});
        if (name != handle.name)
            m_report.warnings.push_back({.node = handle.name,
                                         .cause = "An input or an output has the name that its state would take.",
                                         .remedy = fmt::format("Refer to it as '{}'.", name)});
        const Node &anchor = *m_graph.root().nodes.front();
        Node &input = makeInput(m_graph, name, typeOf(variable));
        input.origins = handle.origins;
        if (const Tensor *first = firstValueOf(variable)) {
            Node &saved = makeConstant(m_graph, name + "/saved_value", *first);
            saved.origins = handle.origins;
            setTensorFlowOp(input, "PlaceholderWithDefault");
            input.inputs = {m_edit.insertBefore(anchor, saved).output()};
            // A host feeds back all that it is given, even what the next call only overwrites.
            input.attributes.set(keptInputAttribute, true);
        }
        m_graph.inputs.push_back({name, &input});
        return m_edit.insertBefore(anchor, input);
    }

    /// These two return what the variable holds after the node, given what it held before.
    Value restate(const Access &access, Value value, const Node &input)
    {
        Node &node = *access.node;
        if (access.kind != Access::Writes) {
            replace(node, *restateRead(m_graph, m_edit, node, value));
            return value;
        }
        Node &written = restateWrite(m_graph, m_edit, node, value);
        // Readers knew the variable's shape, so they must not know less of its value.
        const Shape &declared = input.outputs[0].shape;
        if (const Shape &own = written.outputs[0].shape;
            roleOf(written) == Role::Identity && meetShapes(own, declared) != own) {
            setTensorFlowOp(written, "EnsureShape");
            written.attributes.set("shape", declared);
        }
        replace(node, written);
        return written.output();
    }

    Value passThrough(const Access &access, Value value, const Node &input)
    {
        Node &owner = *access.node;
        const bool writes = access.kind == Access::Writes;
        const bool carries = writes && isLoop(owner);
        for (Region *region : owner.regions) {
            Value first = value;
            if (carries) {
                first = m_graph.addParameter(*region, input.name, input.outputs[0]).output();
                first.node->origins = input.origins;
            }
            m_visits.push_back({region, first, writes && region->kind != RegionKind::Condition});
        }
        if (!writes)
            return value;
        if (carries)
            owner.inputs.push_back(value);
        owner.outputs.push_back(input.outputs[0]);
        if (!owner.outputNames.empty())
            owner.outputNames.emplace_back();
        return owner.output(owner.outputCount() - 1);
    }

    void replace(Node &old, Node &with)
    {
        m_edit.replaceNode(old, with);
        m_rewrite.removed.push_back(old.id);
        m_rewrite.added.push_back(with.id);
    }

    /// A region that is yet to be rewritten, with what the variable holds at its start.
    struct Visit {
        Region *region;
        Value value;
        /// Whether what it holds at the end becomes one more result.
        bool givesValue;
    };

    Graph &m_graph;
    PassReport &m_report;
    const Effects m_effects;
    const RaceFinder m_races;
    InterfaceNames m_names;
    GraphEdit m_edit;
    std::vector<bool> m_isUsed;
    std::unordered_set<uint64_t> m_results;
    /// Of the variable in hand.
    Rewrite m_rewrite;
    std::vector<Visit> m_visits;
};

} // namespace

bool exposeState(Graph &graph, PassContext &context)
{
    if (!context.fit.stateAsIo)
        return false;
    if (findWrittenVariables(graph).empty()) {
        context.report.warnings.push_back(
            {.cause = "Nothing that the outputs need writes a variable, so there is no state to expose.",
             .remedy = Remedy("If an update is fetched by itself, name it in {} too.", Setting::Outputs)});
        return false;
    }
    while (Node *loop = findLoopThatWritesInItsCondition(graph))
        rotateLoop(graph, *loop, context.report);
    StateExposer(graph, context.report).run();
    inferTypes(graph);
    simplify(graph, context);
    inferTypesAndSizes(graph);
    return true;
}

} // namespace switchyard
