#include "core/passes/flatten/flatten.h"

#include "core/analysis/deciding_inputs.h"
#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/analysis/trip_count.h"
#include "core/graph/walk.h"
#include "core/ops/advice.h"
#include "core/ops/dialect.h"
#include "core/passes/flatten/assumptions.h"
#include "core/passes/flatten/failing_branches.h"
#include "core/passes/flatten/host_loop.h"
#include "core/passes/flatten/scalar_conditions.h"
#include "core/passes/flatten/selects.h"
#include "core/passes/flatten/unnamed_control_flow.h"
#include "core/passes/flatten/unroll.h"
#include "core/passes/simplify/assume_bounds.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

using Nodes = std::vector<Node *>;

void requireNamed(const Nodes &nodes, const std::string &name, std::string_view kind, Setting setting)
{
    if (std::ranges::count(nodes, name, &Node::name) > 0)
        return;
    const std::vector<std::string> names = transformed(nodes, &Node::name);
    const std::string cause = fmt::format("No {} is named '{}'.", kind, name);
    if (names.empty())
        throw Error(fmt::format("{} The converted model has none.", cause), Remedy("Leave out {}.", setting));
    constexpr size_t mostNames = 20;
    throw Error(cause, Remedy("With {}, name one of ", setting) + quotedList(names, mostNames) + ".");
}

std::vector<std::string> branchNamesOf(const Node &conditional)
{
    if (roleOf(conditional) == Role::If)
        return {"then", "else"};
    return transformed(conditional.regions, [](const Region *region) { return std::to_string(region->index()); });
}

/// Whether flattening would look at the node at all.
bool isOfConcern(const Graph &graph, const Node &node)
{
    return isLoop(node) || isConditional(roleOf(node)) || graph.dialect->idioms().listAccessOf(node);
}

int countHoldersOfLists(Graph &graph, Flattening &flattening)
{
    const auto holdsList = [&](const Node *node) { return isLoop(*node) && flattening.subjectOf(*node).holdsList; };
    return static_cast<int>(std::ranges::count_if(nodesWithin(graph.root()), holdsList));
}

/// Takes one step: the first of these that has something to do. What needs no assumption comes before what does, and
/// selects come last, so that their guards know all that can be known.
bool advance(Graph &graph, PassContext &context, Flattening &flattening)
{
    const Nodes nodes = nodesWithin(graph.root());
    const bool hasLoops = std::ranges::any_of(nodes, [](const Node *node) { return isLoop(*node); });
    const bool keepsLoops = flattening.runtime.hasLoops;
    const auto isOver = [&flattening] { return flattening.attempt.isAbandoned; };
    if (takeBranches(graph, context, flattening) || dropFailingBranches(graph, context, flattening)
        || (hasLoops && keepsLoops && removePlainLists(graph, context, flattening))
        || unrollLoops(graph, context, flattening, Unrolling::Known) || isOver()
        || (hasLoops && !keepsLoops && removePlainLists(graph, context, flattening))
        || unrollLoops(graph, context, flattening, Unrolling::Assumed) || isOver())
        return true;
    const int holders = countHoldersOfLists(graph, flattening);
    return makeSelects(graph, context, flattening)
           || (!isOver() && countHoldersOfLists(graph, flattening) > holders
               && unrollLoops(graph, context, flattening, Unrolling::Assumed));
}

/// Returns whether it changed the graph. That is of no use if the attempt was abandoned.
bool attempt(Graph &graph, PassContext &context, Flattening &flattening)
{
    flattening.attempt = {};
    bool hasChanged = flattening.runtime.needsScalarConditions && makeConditionsScalar(graph, context);
    while (advance(graph, context, flattening) && !flattening.attempt.isAbandoned) {
        hasChanged = true;
        runPasses({{{"simplify what was flattened", simplify}}}, graph, context);
    }
    if (flattening.attempt.isAbandoned || !hasChanged)
        return false;
    if (flattening.attempt.reliesOnDimensionBounds) {
        checkDimensionBounds(graph, context.report);
        simplify(graph, context);
    }
    runPasses(graph.dialect->passes(Dialect::PassSlot::Finishing), graph, context);
    // Shortening may have taken away what made a condition a scalar.
    if (flattening.runtime.needsScalarConditions)
        makeConditionsScalar(graph, context);
    return true;
}

/// The settings that would make these known, each after a space.
Remedy pinsFor(const Graph &graph, const std::vector<DecidingInput> &deciding)
{
    Remedy pins;
    for (const DecidingInput &one : deciding) {
        const auto input = std::ranges::find(graph.inputs, one.node, &GraphInput::node);
        if (input == graph.inputs.end())
            return {};
        if (!one.dimension.empty())
            pins += Remedy(" {}", {Setting::Dimension, {one.dimension}, "N"});
        else if (one.shapeOnly)
            pins += Remedy(" {}", {Setting::Shape, {input->name}, "DIMS"});
        else if (const ValueType &type = one.node->outputs[0]; !isFloat(type.dtype) && type.shape.rank() <= 1)
            pins += Remedy(" {}", {Setting::Pin, {input->name}, "VALUE"});
        else
            return {};
    }
    return pins;
}

/// The same for what decides a loop's count, if nothing else ends it.
Remedy pinsForCount(const Graph &graph, const Node &loop)
{
    const LoopForm form = loopForm(loop);
    const LoopTests tests = form.condition ? findLoopTests(loop) : LoopTests();
    if (!tests.others.empty() || !isNeverBrokenOff(form))
        return {};
    if (form.scannedCount > 0) {
        const Size length = Emitter::sizeAlong(form.first(form.carriedCount), form.axisOfScanned(0).axis);
        const Symbol *symbol = length.symbol();
        return symbol && symbol->kind <= Symbol::Kind::InputDimension
                   ? Remedy(" {}", {Setting::Dimension, {symbol->name}, "N"})
                   : Remedy();
    }
    Node asker(loop.id, loop.op);
    asker.inputs = {tests.bounds.empty() ? form.tripLimit : tests.bounds.back().limit};
    return asker.inputs[0] ? pinsFor(graph, findDecidingInputs(graph, asker)) : Remedy();
}

Obstacle whyLoopStays(const Graph &graph, const Node &loop, const Subject &subject)
{
    Obstacle obstacle = subject.obstacle.value_or(Obstacle("its number of trips is not known"));
    if (!subject.obstacle && !canReportFrom(*loop.parent))
        obstacle.cause += ", and no check of a bound can leave the function or the condition that it lies in";
    else if (!subject.obstacle && isUnnamed(loop))
        obstacle.remedy = Remedy("Bound all loops with {}.", {Setting::MaxTrips, {}, "N"});
    else if (!subject.obstacle)
        obstacle.remedy = Remedy("Bound it with {}.", {Setting::MaxTrips, {subject.name}, "N"});
    const auto add = [&obstacle](const Remedy &sentence) {
        obstacle.remedy += obstacle.remedy.empty() ? sentence : " " + sentence;
    };
    if (const Remedy pins = pinsForCount(graph, loop); !pins.empty())
        add("To make its count known, use" + pins + ".");
    if (!loop.parent->owner && loop.trips.empty() && !isUnnamed(loop))
        add(Remedy("To have the host drive it, use {}.", Setting::Split));
    return obstacle;
}

Obstacle whyConditionalStays(const Graph &graph, const Node &conditional, const Subject &subject)
{
    if (subject.branch)
        return {"no check of its branch can leave the function or the condition that it lies in"};
    Obstacle obstacle = *subject.obstacle;
    obstacle.remedy += obstacle.remedy.empty() ? "" : " ";
    obstacle.remedy += isUnnamed(conditional)
                           ? Remedy("Fix the shapes that it tests with {}.", Setting::Shape)
                           : Remedy("Assume one of its branches with {}.", {Setting::Take, {subject.name}, "BRANCH"});
    if (const Remedy pins = pinsFor(graph, findDecidingInputs(graph, conditional)); !pins.empty())
        obstacle.remedy += " To decide it, use" + pins + ".";
    return obstacle;
}

std::vector<Refusal> explainWhatStays(Graph &graph, Flattening &flattening)
{
    std::vector<Refusal> refusals;
    const auto isStaying = [&graph](const Node *node) { return isOfConcern(graph, *node); };
    if (std::ranges::none_of(nodesWithin(graph.root()), isStaying))
        return refusals;
    // The remedies name dimensions.
    analyzeValues(graph, Evaluation::ForShapes, SizeOptions());
    const Effects effects(graph);
    for (const Node *node : nodesWithin(graph.root())) {
        if (!isOfConcern(graph, *node) || isHostLoop(*node) || effects.isUnstructured(*node))
            continue;
        const bool isRefused = flattening.isRefused(*node);
        std::optional<Obstacle> obstacle;
        if (isLoop(*node)) {
            const Subject &subject = flattening.subjectOf(*node);
            if (isRefused || subject.obstacle || subject.maxTrips || subject.holdsList)
                obstacle = whyLoopStays(graph, *node, subject);
        } else if (isConditional(roleOf(*node))) {
            if (const Subject &subject = flattening.subjectOf(*node); subject.branch || (isRefused && subject.obstacle))
                obstacle = whyConditionalStays(graph, *node, subject);
        } else if (const auto found = flattening.listObstacles.find(firstOriginOf(*node));
                   isRefused && found != flattening.listObstacles.end()) {
            obstacle = found->second;
        }
        if (!obstacle)
            continue;
        if (obstacle->remedy.empty())
            obstacle->remedy = adviceToCutAfter(*node);
        const std::string objection = objectionTo(*node, flattening.runtime);
        refusals.push_back({node->id, node->name, std::string(titleOf(*node)),
                            objection.empty() ? obstacle->cause : objection + ", and " + obstacle->cause,
                            obstacle->remedy});
    }
    return refusals;
}

void warnIfNeverHolds(const Graph &graph, Diagnostics &warnings)
{
    const size_t index = std::ranges::find(graph.outputNames, assumptionsOutput) - graph.outputNames.begin();
    const Tensor *holds = index < graph.outputNames.size() ? constantOf(*graph.root().results[index].node) : nullptr;
    const Diagnostic warning = {
        .cause = fmt::format("No run keeps what is assumed, so '{}' is always false.", assumptionsOutput),
        .remedy = Remedy("Check what you gave for {}", Setting::MaxTrips) + Remedy(" and {}.", Setting::Take)};
    if (holds && *holds == Tensor::scalar(false) && std::ranges::count(warnings, warning) == 0)
        warnings.push_back(warning);
}

} // namespace

void checkAssumedNames(const Graph &graph, const FitOptions &options)
{
    const Nodes nodes = nodesWithin(graph.root());
    const Nodes loops = filtered(nodes, [](const Node *node) { return isLoop(*node); });
    const Nodes conditionals = filtered(nodes, [](const Node *node) { return isConditional(roleOf(*node)); });
    for (const auto &[name, trips] : options.maxTrips) {
        if (!name.empty())
            requireNamed(loops, name, "loop", Setting::MaxTrips);
        if (trips < 0)
            throw Error(fmt::format("A loop cannot make {} trips.", trips),
                        Remedy("Give {} a number from 0 up.", Setting::MaxTrips));
    }
    for (const auto &[name, branch] : options.takes) {
        requireNamed(conditionals, name, "conditional", Setting::Take);
        for (const Node *node : conditionals) {
            const std::vector<std::string> branches = branchNamesOf(*node);
            if (node->name == name && std::ranges::count(branches, branch) == 0)
                throw Error(
                    {.node = name,
                     .cause = fmt::format("It has no branch '{}'.", branch),
                     .remedy = Remedy("With {}, name one of ", Setting::Take) + quotedList(branches, 20) + "."});
        }
    }
}

Flattened flatten(Graph &graph, PassContext &context, const Runtime &runtime)
{
    const bool assumes = !context.fit.maxTrips.empty() || !context.fit.takes.empty();
    if (std::ranges::none_of(nodesWithin(graph.root()), [&](const Node *node) {
            return isOfConcern(graph, *node) && (assumes || !runtime.hasLists || !objectionTo(*node, runtime).empty());
        }))
        return {};
    Graph marked = graph.clone();
    Flattening flattening(marked, runtime, context);
    while (true) {
        Graph result = marked.clone();
        PassContext own = context;
        own.fold = true;
        const bool hasChanged = attempt(result, own, flattening);
        if (flattening.attempt.isAbandoned)
            continue;
        inferTypesAndSizes(result);
        std::vector<Refusal> refusals = explainWhatStays(result, flattening);
        if (hasChanged) {
            Flattening::removeMarks(result);
            // Lowering knows ranks that inference cannot find again.
            for (size_t i = 0; i < graph.root().results.size(); ++i) {
                const Value output = result.root().results[i];
                const Shape &earlier = graph.root().results[i].type().shape;
                if (Shape &shape = output.node->outputs[output.index].shape; !shape.hasRank() && earlier.hasRank())
                    shape = Shape::ofRank(earlier.rank());
            }
            graph = std::move(result);
            context.report = std::move(own.report);
            warnIfNeverHolds(graph, context.report.warnings);
        }
        return {hasChanged, std::move(refusals)};
    }
}

} // namespace switchyard
