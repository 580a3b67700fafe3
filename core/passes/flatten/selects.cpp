#include "core/passes/flatten/selects.h"

#include "core/analysis/trip_count.h"
#include "core/analysis/trip_range.h"
#include "core/ops/node_factory.h"
#include "core/passes/flatten/assumptions.h"
#include "core/passes/flatten/list_families.h"
#include "core/passes/flatten/lists.h"
#include "core/passes/simplify/splice.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <unordered_set>

namespace switchyard {
namespace {

using Nodes = std::vector<Node *>;
using ListObstacles = std::map<NodeId, Obstacle>;

/// Throws Error if running the node when its branch was not taken could be noticed.
void requireNoEffect(const Node &node, const Idioms &idioms)
{
    const Effect effect = effectOf(node);
    // The only effect of an op with known hazards is to fail, which its guards prevent.
    if (effect == Effect::None || effect == Effect::Reads || meaningOf(node) == Meaning::Assert
        || idioms.hazardsOf(node))
        return;
    const std::string what = fmt::format("the {} '{}'", node.op.name(), node.name);
    if (!isKnown(node))
        throw Error(what + " is an unknown op, which may have effects");
    const bool isOfVariable = !node.inputs.empty() && node.inputs[0] && roleOf(*node.inputs[0].node) == Role::Variable;
    throw Error(what + " has an effect, which must not happen when it is skipped",
                isOfVariable ? Remedy("Make its variable an input and an output with {}.", Setting::StateAsIo) : "");
}

/// One sweep over the graph in program order, which rebuilds each region's list of nodes. It leaves the graph broken if
/// it meets an obstacle.
class Sweep {
public:
    Sweep(Graph &graph, Flattening &flattening, ListObstacles &listObstacles, bool makesSelects)
        : m_graph(graph), m_flattening(flattening), m_listObstacles(listObstacles), m_makesSelects(makesSelects),
          m_emit(graph), m_effects(graph), m_families(graph, m_effects), m_guards(m_emit), m_lists(m_emit, m_guards),
          m_edit(graph)
    {
    }

    /// Returns whether there is anything to do.
    bool plan()
    {
        const Nodes nodes = nodesWithin(m_graph.root());
        for (Node *node : m_makesSelects ? nodes : Nodes()) {
            if (isConditional(roleOf(*node)) && (Flattening::isTrip(*node) || m_flattening.isRefused(*node)))
                dissolve(*node);
        }
        for (ListFamily &family : m_families.all())
            dissolveConditionalsOf(family);
        std::unordered_set<const Node *> speculated = m_dissolving;
        for (const Node *node : nodes) {
            if (speculated.contains(node->parent->owner))
                speculated.insert(node);
        }
        for (ListFamily &family : m_families.all())
            decide(family, speculated);
        return !m_dissolving.empty() || std::ranges::any_of(m_families.all(), &ListFamily::goes);
    }

    /// Returns false if it met an obstacle, and has recorded that.
    bool run(PassReport &report)
    {
        m_stack.emplace_back();
        open(m_graph.root());
        try {
            while (!m_stack.empty()) {
                throwIfStopped();
                m_stack.back().pending.empty() ? closeRegion() : visit(*takeLast(m_stack.back().pending));
            }
        } catch (const Error &error) {
            blame(error);
        }
        if (m_hasFailed)
            return false;
        m_edit.commit();
        placeControlEdges(m_graph);
        for (Rewrite &rewrite : m_rewrites)
            report.add(std::move(rewrite));
        return true;
    }

private:
    /// Where the nodes of a region go, and under which condition their results count.
    struct Place {
        Region *target = nullptr;
        /// Null outside of all conditionals that go. Otherwise `speculator` is the innermost of those.
        Value live;
        Node *speculator = nullptr;
        /// The control inputs of the conditionals that go.
        Nodes waits;
    };

    /// A node with regions, while they are visited.
    struct Visit {
        Node *owner = nullptr;
        bool dissolves = false;
        /// Those still to come, last first, and the present one.
        std::vector<Region *> regions;
        Region *region = nullptr;
        Nodes pending;
        Place place;

        // For a conditional that goes. `conditions` is empty if its branch is decided.
        Values conditions;
        Values lives;
        std::vector<NodeId> firstIds;
        /// What those that waited for it must now wait for.
        Nodes effects;
    };

    void dissolve(const Node &conditional)
    {
        if (!m_effects.isUnstructured(conditional) && !m_flattening.subjectOf(conditional).obstacle)
            m_dissolving.insert(&conditional);
    }

    bool mustGo(const ListFamily &family) const
    {
        const auto isUnwanted = [this](const Node *op) {
            return !m_flattening.runtime.hasLists || m_flattening.isRefused(*op)
                   || m_flattening.attempt.rowLists.contains(op->id);
        };
        return std::ranges::any_of(family.ops, isUnwanted)
               || std::ranges::any_of(family.crossings, [this](auto one) { return m_dissolving.contains(one.first); });
    }

    void dissolveConditionalsOf(ListFamily &family)
    {
        for (const Node *op : family.ops) {
            if (const auto found = m_listObstacles.find(firstOriginOf(*op)); found != m_listObstacles.end())
                family.obstacle = found->second;
        }
        if (!m_makesSelects || family.obstacle || !mustGo(family))
            return;
        for (const auto &[owner, index] : family.crossings) {
            if (!isLoop(*owner))
                dissolve(*owner);
        }
    }

    /// Whether the loop can stack what it appends. Symbols that the loop makes may differ from trip to trip.
    bool canStackRows(const Node &loop, int index, const ListFamily &family) const
    {
        if (!m_flattening.runtime.hasLoops || !m_families.isOnlyAppendedTo(loop, index))
            return false;
        const Value item = m_families.accessOf(*loopForm(loop).next(index).node)->items[0];
        const auto isFixed = [](const Size &dim) { return !dim.text(Symbol::Kind::InputElement).empty(); };
        return family.isStacked || (item.type().shape.hasRank() && std::ranges::all_of(sizesOf(item).dims, isFixed));
    }

    void decide(ListFamily &family, const std::unordered_set<const Node *> &speculated)
    {
        const bool isUnwanted = mustGo(family);
        if (!isUnwanted && std::ranges::none_of(family.ops, [&](const Node *op) {
                return !op->trips.empty() || speculated.contains(op);
            }))
            return;
        for (const Node *op : family.obstacle ? family.ops : decltype(family.ops)())
            m_listObstacles.emplace(firstOriginOf(*op), *family.obstacle);
        for (const auto &[owner, index] : family.obstacle ? decltype(family.crossings)() : family.crossings) {
            if (isLoop(*owner) ? canStackRows(*owner, index, family) : m_dissolving.contains(owner))
                continue;
            Subject &subject = m_flattening.subjectOf(*owner);
            subject.holdsList |= isLoop(*owner) && isUnwanted && m_makesSelects;
            family.obstacle = {fmt::format("its list passes through the {} '{}'", titleOf(*owner), subject.name)};
        }
        family.goes = !family.obstacle;
    }

    /// Records the first obstacle of whoever stays for it. The sweep may go on to find those of others.
    void blame(const Error &error)
    {
        m_hasFailed = true;
        if (m_blamedList) {
            m_listObstacles.insert_or_assign(firstOriginOf(*m_blamedList->ops.front()), Obstacle(error));
        } else if (!m_blamed) {
            throw error;
        } else if (m_flattening.subjectOf(*m_blamed).obstacle) {
            return;
        } else if (Flattening::isTrip(*m_blamed)) {
            m_flattening.abandon(m_flattening.subjectOf(*m_blamed), Obstacle(error));
        } else {
            m_flattening.subjectOf(*m_blamed).obstacle = Obstacle(error);
        }
    }

    /// For a node that could fail.
    Remedy adviceOn(const Node &node)
    {
        if (std::ranges::any_of(node.inputs, [](Value input) { return input && !input.type().shape.hasRank(); }))
            return Remedy("Give the shapes of the model's inputs with {}.", Setting::Shape);
        // The trips before this one could be flattened.
        if (!m_blamed || !Flattening::isTrip(*m_blamed) || m_blamed->trips.back().iteration == 0)
            return {};
        return Remedy("If it never comes that far, bound it with {}.",
                      {Setting::MaxTrips,
                       {m_flattening.subjectOf(*m_blamed).name},
                       std::to_string(m_blamed->trips.back().iteration)});
    }

    /// Says who stays if what comes next fails.
    void workFor(Node *conditional, const ListFamily *family = nullptr)
    {
        m_blamed = conditional;
        m_blamedList = family;
    }

    Rewrite &recordOf(const Node &conditional)
    {
        const Subject &subject = m_flattening.subjectOf(conditional);
        const auto [entry, isNew] = m_records.try_emplace({RewriteKind::MadeSelect, subject.id}, m_rewrites.size());
        if (isNew)
            m_rewrites.push_back(
                {.kind = RewriteKind::MadeSelect,
                 .subject = subject.name,
                 .summary = Flattening::isTrip(conditional)
                                ? "trips after the end change nothing"
                                : counted(std::ssize(conditional.regions), "branch", "branches") + ", "
                                      + counted(conditional.outputCount(), "result"),
                 .reason =
                     "Everything runs, on harmless inputs where it was not chosen, and selects give the results."});
        return m_rewrites[entry->second];
    }

    Rewrite &recordOf(const ListFamily &family)
    {
        const Node &first = *family.ops.front();
        const auto [entry, isNew] = m_records.try_emplace({RewriteKind::ListToTensors, first.id}, m_rewrites.size());
        if (isNew)
            m_rewrites.push_back(
                {.kind = RewriteKind::ListToTensors,
                 .subject = first.name,
                 .summary = counted(std::ssize(family.ops), "op"),
                 .reason = "Its items are known, so ops on tensors took the place of those on the list."});
        return m_rewrites[entry->second];
    }

    void credit(Rewrite &rewrite) { std::ranges::copy(m_emit.takeAdded(), std::back_inserter(rewrite.added)); }

    Value resolved(Value value) { return value ? m_edit.resolve(value) : value; }

    ListFamily *goingFamilyOf(Value value)
    {
        ListFamily *family = m_families.familyOf(value);
        return family && family->goes ? family : nullptr;
    }

    void drop(Node &node, Nodes waits, Rewrite &rewrite)
    {
        rewrite.removed.push_back(node.id);
        m_edit.replaceControl(node, std::move(waits));
        markRemoved(node);
    }

    void visit(Node &node)
    {
        Visit &current = m_stack.back();
        const Place &place = current.place;
        workFor(place.speculator);
        m_emit.moveTo(*place.target, node);
        for (Value &input : node.inputs)
            input = resolved(input);
        if (m_effects.isUnstructured(node)) {
            if (place.live)
                throw Error("it holds control flow that could not be structured");
            return place.target->append(node);
        }
        if (m_effects.has(node, Effects::UsesState) || (!node.regions.empty() && !place.waits.empty()))
            std::ranges::copy(place.waits, std::back_inserter(node.controlInputs));
        if (current.dissolves && m_effects.has(node, Effects::UsesSharedState))
            current.effects.push_back(&node);
        const ListFamily *own = m_families.familyOf(node);
        if (own && own->goes)
            return rewriteListOp(node, *own);
        if (own && place.live)
            throw Error(own->obstacle->cause, own->obstacle->remedy);
        if (const ListFamily *family = roleOf(node) == Role::Identity ? goingFamilyOf(node.inputs[0]) : nullptr) {
            m_values[keyOf(node.output())] = m_values.at(keyOf(node.inputs[0]));
            return drop(node, node.controlInputs, recordOf(*family));
        }
        if (place.live && !isControlFlow(roleOf(node)))
            requireNoEffect(node, m_emit.idioms);
        if (current.dissolves && !m_dissolving.contains(&node))
            recordOf(*current.owner).moved.push_back(node.id);
        if (!node.regions.empty())
            return enter(node);
        const std::string what = place.live ? fmt::format("the {} '{}'", node.op.name(), node.name) : "";
        if (const std::string cause = m_guards.append(node, place.live); !cause.empty())
            blame(Error(fmt::format("{} could fail when it is not meant to run: {}", what, cause), adviceOn(node)));
        if (place.live)
            credit(recordOf(*place.speculator));
    }

    void rewriteListOp(Node &node, const ListFamily &family)
    {
        workFor(nullptr, &family);
        ListAccess access = *m_families.accessOf(node);
        for (Value *operand : {&access.index, &access.size, &access.spelledShape})
            *operand = resolved(*operand);
        for (Value &item : access.items)
            item = resolved(item);
        ListValue list = access.list ? m_values.at(keyOf(access.list)) : ListValue();
        m_lists.prepare(m_stack.back().place.live, family.isStacked);
        const Values outputs =
            m_lists.apply(node, access, list, access.other ? &m_values.at(keyOf(access.other)) : nullptr);
        for (int index = 0; index < node.outputCount(); ++index) {
            if (index < access.listOutputs)
                m_values[keyOf(node.output(index))] = list;
            else
                m_edit.replace(node.output(index), outputs.at(index - access.listOutputs));
        }
        credit(recordOf(family));
        drop(node, node.controlInputs, recordOf(family));
    }

    void enter(Node &owner)
    {
        Visit next = {.owner = &owner,
                      .dissolves = m_dissolving.contains(&owner),
                      .regions = {owner.regions.rbegin(), owner.regions.rend()}};
        const Place &outer = m_stack.back().place;
        if (next.dissolves) {
            workFor(&owner);
            waitForWrites(m_effects, owner);
            next.conditions = branchConditions(m_emit, owner);
            for (size_t branch = 0; branch < next.conditions.size(); ++branch) {
                if (m_emit.knownNumber(next.conditions[branch]) == 1) {
                    next.regions = {owner.regions[branch]};
                    next.conditions.clear();
                }
            }
            credit(recordOf(owner));
        } else if (outer.live && !isControlFlow(roleOf(owner))) {
            throw Error(fmt::format("the {} '{}' could fail when it is not meant to run", owner.op.name(), owner.name));
        }
        const LoopForm form = loopForm(owner);
        for (int index = 0; index < form.carriedCount; ++index) {
            if (goingFamilyOf(form.parameter(index)))
                m_values[keyOf(form.parameter(index))] = {};
        }
        Region &first = *takeLast(next.regions);
        m_stack.push_back(std::move(next));
        open(first);
    }

    void open(Region &region)
    {
        Visit &current = m_stack.back();
        const Place outer = current.owner ? m_stack[m_stack.size() - 2].place : Place();
        current.region = &region;
        current.pending.assign(region.nodes.rbegin(), region.nodes.rend());
        region.nodes.clear();
        current.place = {&region, outer.live, outer.speculator};
        if (!current.dissolves)
            return;
        current.place = outer;
        // visit() has added the outer ones to these.
        current.place.waits = current.owner->controlInputs;
        std::ranges::copy(region.controlResults, std::back_inserter(current.effects));
        if (current.conditions.empty())
            return;
        const Value condition = current.conditions[region.index()];
        m_emit.moveTo(*outer.target, *current.owner);
        current.place.live = current.lives.emplace_back(m_emit.both(outer.live, condition));
        current.place.speculator = current.owner;
        current.firstIds.push_back(static_cast<NodeId>(m_graph.idLimit()));
        credit(recordOf(*current.owner));
    }

    void closeRegion()
    {
        Visit &current = m_stack.back();
        for (Value &result : current.region->results)
            result = resolved(result);
        if (!current.regions.empty())
            return open(*takeLast(current.regions));
        const Visit done = takeLast(m_stack);
        if (!done.owner)
            return;
        m_emit.moveTo(*m_stack.back().place.target, *done.owner);
        done.dissolves ? chooseResults(done) : keep(*done.owner);
    }

    /// A runtime without conditionals wants fixed shapes too, so the user is asked which of two is meant. Where a value
    /// grows from trip to trip there is no such answer.
    static void requireAgreement(const Node &conditional, int index)
    {
        const Region &first = *conditional.regions[0];
        const Shape &shape = first.results[index].type().shape;
        for (const Region *region : conditional.regions) {
            if (const Shape &other = region->results[index].type().shape; !meetShapes(shape, other))
                throw Error(fmt::format("one of its results is {} in {} but {} in {}", toString(shape), first.label(),
                                        toString(other), region->label()));
        }
    }

    void chooseResults(const Visit &done)
    {
        Node &owner = *done.owner;
        Nodes waits = owner.controlInputs;
        std::ranges::copy(done.effects, std::back_inserter(waits));
        // The last region to be visited is the one that is left when no condition holds.
        const int last = done.conditions.empty() ? 0 : static_cast<int>(owner.regions.size()) - 1;
        for (int index = 0; index < owner.outputCount(); ++index) {
            const ListFamily *family = goingFamilyOf(owner.output(index));
            workFor(&owner, family);
            Value chosen = done.region->results[index];
            if (family) {
                m_lists.prepare(m_stack.back().place.live, family->isStacked);
                ListValue list = m_values.at(keyOf(chosen));
                for (int branch = last - 1; branch >= 0; --branch)
                    list = m_lists.choose(done.lives[branch], m_values.at(keyOf(owner.regions[branch]->results[index])),
                                          list, done.firstIds[branch]);
                m_values[keyOf(owner.output(index))] = std::move(list);
                continue;
            }
            if (const ListFamily *staying = last > 0 ? m_families.familyOf(owner.output(index)) : nullptr)
                throw Error(staying->obstacle->cause, staying->obstacle->remedy);
            if (last > 0 && owner.trips.empty())
                requireAgreement(owner, index);
            for (int branch = last - 1; branch >= 0; --branch)
                chosen = m_lists.choose(done.lives[branch], owner.regions[branch]->results[index], chosen,
                                        done.firstIds[branch]);
            if (m_effects.has(owner, Effects::UsesSharedState) || !owner.controlInputs.empty()) {
                chosen = m_emit.add(makeIdentity(m_graph, {}, chosen));
                chosen.node->controlInputs = waits;
            }
            m_edit.replace(owner.output(index), chosen);
        }
        Rewrite &rewrite = recordOf(owner);
        credit(rewrite);
        for (const Region *region : owner.regions) {
            for (const Node *skipped : nodesWithin(*region))
                rewrite.removed.push_back(skipped->id);
        }
        drop(owner, std::move(waits), rewrite);
    }

    /// In a branch that was not taken, a loop might never end, so there it makes no trips.
    void gate(Node &loop, Value live)
    {
        const LoopForm form = loopForm(loop);
        if (form.scannedCount > 0 || tripRangeFromLimits(loop).most)
            return;
        if (form.condition) {
            Region &outer = m_emit.region();
            m_emit.moveTo(*form.condition, loop);
            Value &test = form.condition->results[0];
            test = m_emit.both(live, m_emit.idioms.truthOf(m_emit, test));
            m_emit.moveTo(outer, loop);
        } else {
            const Value limit = form.tripLimit ? m_emit.asIndex(form.tripLimit) : m_emit.number(INT64_MAX);
            loop.inputs[0] = m_emit.select(live, limit, m_emit.number(0));
        }
    }

    /// The list gives way to a value that the loop leaves alone, for pruning to take, and its item becomes a row.
    void stackAppended(Node &loop, std::vector<std::pair<int, ListValue>> &appended)
    {
        const LoopForm form = loopForm(loop);
        for (int index = 0; index < form.carriedCount; ++index) {
            if (!goingFamilyOf(loop.output(index)))
                continue;
            appended.emplace_back(index, m_values.at(keyOf(form.first(index))));
            const Value item = m_values.at(keyOf(form.next(index))).slots[0];
            const Value unused = loop.inputs[form.firstInput + index] = m_emit.truth(false);
            loop.outputs[index] = form.parameter(index).node->outputs[0] = unused.type();
            form.body->results[form.firstResult + index] = form.parameter(index);
            form.body->results.insert(form.body->results.begin() + form.firstResult + loop.outputCount(), item);
            Dims dims = item.type().shape.dims();
            dims.insert(dims.begin(), unknownDim);
            loop.outputs.push_back({item.type().dtype, item.type().shape.hasRank() ? Shape(dims) : Shape()});
            if (!loop.outputNames.empty())
                loop.outputNames.push_back(loop.output(index).name() + "/rows");
            auto sizes =
                std::make_shared<std::vector<ValueSizes>>(loop.sizes ? *loop.sizes : std::vector<ValueSizes>());
            sizes->resize(loop.outputCount());
            (*sizes)[index] = {};
            sizes->back().dims = sizesOf(item).dims;
            if (item.type().shape.hasRank())
                sizes->back().dims.insert(sizes->back().dims.begin(), Size());
            loop.sizes = std::move(sizes);
        }
    }

    void keep(Node &owner)
    {
        const Place &place = m_stack.back().place;
        workFor(place.speculator);
        if (place.live) {
            m_emit.facts()[owner.id] = {};
            if (isLoop(owner))
                gate(owner, place.live);
            credit(recordOf(*place.speculator));
        }
        int rows = owner.outputCount();
        std::vector<std::pair<int, ListValue>> appended;
        stackAppended(owner, appended);
        m_emit.adopt(owner);
        for (auto &[index, list] : appended) {
            const ListFamily &family = *goingFamilyOf(owner.output(index));
            workFor(nullptr, &family);
            m_lists.prepare(place.live, family.isStacked);
            m_lists.appendRows(list, owner.output(rows++));
            m_values[keyOf(owner.output(index))] = std::move(list);
            credit(recordOf(family));
        }
    }

    Graph &m_graph;
    Flattening &m_flattening;
    ListObstacles &m_listObstacles;
    const bool m_makesSelects;
    Emitter m_emit;
    const Effects m_effects;
    ListFamilies m_families;
    BranchGuards m_guards;
    ListRewriter m_lists;
    GraphEdit m_edit;

    std::unordered_set<const Node *> m_dissolving;
    std::vector<Visit> m_stack;
    /// What each version of a list that goes is made of.
    std::unordered_map<uint64_t, ListValue> m_values;
    bool m_hasFailed = false;
    Node *m_blamed = nullptr;
    const ListFamily *m_blamedList = nullptr;
    std::vector<Rewrite> m_rewrites;
    std::map<std::pair<RewriteKind, NodeId>, size_t> m_records;
};

/// A quick look, since a sweep starts by analysing the whole graph.
bool mayHaveWork(const Graph &graph, const Flattening &flattening, bool makesSelects)
{
    const auto isBranching = [](const Node *node) { return isConditional(roleOf(*node)); };
    if (makesSelects && std::ranges::any_of(nodesWithin(graph.root()), isBranching))
        return true;
    const auto mayBeCrossed = [&](const std::pair<Node *, int> &crossing) {
        return isLoop(*crossing.first) && flattening.runtime.hasLoops;
    };
    return std::ranges::any_of(ListFamilies(graph, Effects(graph)).all(), [&](const ListFamily &family) {
        return makesSelects || (!family.obstacle && std::ranges::all_of(family.crossings, mayBeCrossed));
    });
}

bool sweepUntilClear(Graph &graph, PassContext &context, Flattening &flattening, ListObstacles &listObstacles,
                     bool makesSelects)
{
    while (!flattening.attempt.isAbandoned && mayHaveWork(graph, flattening, makesSelects)) {
        Graph copy = graph.clone();
        Sweep sweep(copy, flattening, listObstacles, makesSelects);
        if (!sweep.plan())
            return false;
        if (sweep.run(context.report)) {
            graph = std::move(copy);
            return true;
        }
    }
    return false;
}

} // namespace

bool makeSelects(Graph &graph, PassContext &context, Flattening &flattening)
{
    flattening.listObstacles.clear();
    return sweepUntilClear(graph, context, flattening, flattening.listObstacles, true);
}

bool removePlainLists(Graph &graph, PassContext &context, Flattening &flattening)
{
    ListObstacles forNow;
    return sweepUntilClear(graph, context, flattening, forNow, false);
}

} // namespace switchyard
