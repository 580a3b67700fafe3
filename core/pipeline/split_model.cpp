#include "core/pipeline/split_model.h"

#include "core/analysis/infer_types.h"
#include "core/dialects/onnx/split/copy_sequences.h"
#include "core/graph/refusal_text.h"
#include "core/graph/walk.h"
#include "core/passes/flatten/fit.h"
#include "core/passes/flatten/host_loop.h"
#include "core/passes/simplify/simplify.h"
#include "core/pipeline/full_names.h"
#include "core/pipeline/kept_inputs.h"
#include "core/pipeline/onnx_names.h"
#include "core/pipeline/runtimes.h"
#include "core/support/failure.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

/// The nearest node around it that is no conditional; null if there is none.
const Node *enclosureOf(const Node &node)
{
    const Node *owner = node.parent->owner;
    while (owner && isConditional(roleOf(*owner)))
        owner = owner->parent->owner;
    return owner;
}

std::vector<Node *> outermostLoopsOf(const Graph &graph)
{
    return filtered(nodesWithin(graph.root()), [](const Node *node) { return isLoop(*node) && !enclosureOf(*node); });
}

const Node &chooseLoop(const Graph &graph, const std::string &name)
{
    const std::vector<Node *> loops = outermostLoopsOf(graph);
    if (loops.empty()) {
        const std::vector<Node *> searches =
            filtered(graph.root().nodes, [](const Node *node) { return iterates(*node); });
        throw searches.empty()
            ? Error("The model has no loop to split it at.", "Convert it as a whole.")
            : Error({.node = searches[0]->name,
                     .cause = "Its loop lies inside the op, where it cannot be split.",
                     .remedy = "Export the decoder without the search, and have the host call that."});
    }
    if (name.empty() && loops.size() == 1)
        return *loops[0];
    if (const auto named = std::ranges::find(loops, name, &Node::name); named != loops.end())
        return **named;
    const std::vector<std::string> names = transformed(loops, &Node::name);
    const Remedy remedy =
        Remedy("Choose with {}", Setting::SplitLoop) + " among " + quotedList(names, names.size()) + ".";
    if (name.empty())
        throw Error(fmt::format("The model has {} outermost loops.", loops.size()), remedy);
    for (const Node *node : nodesWithin(graph.root())) {
        if (isLoop(*node) && node->name == name)
            throw Error({.node = name,
                         .cause = fmt::format("It lies inside '{}', and only an outermost loop can be split.",
                                              enclosureOf(*node)->name),
                         .remedy = remedy});
    }
    throw Error(fmt::format("The model has no loop named '{}'.", name), remedy);
}

/// The conversion with the loop marked. What is assumed applies to the whole model, so that one output can tell whether
/// it holds. What the target demands is left to the parts.
Conversion withHostLoop(Conversion conversion, const Node &loop)
{
    FitOptions &fit = conversion.options.fit;
    if (fit.maxTrips.contains(loop.name))
        throw Error({.node = loop.name,
                     .cause = "A loop cannot be both unrolled and split.",
                     .remedy = Remedy("Leave it out of {}.", Setting::MaxTrips)});
    fit.target.clear();
    fit.opset = 0;
    const auto marked = std::make_shared<Graph>(conversion.after().clone());
    marked->find(loop.id)->attributes.set(hostLoopAttribute, true);
    conversion.stages = {{Stage::Before, conversion.stages.at(Stage::Before)}, {Stage::After, marked}};
    conversion.laterReports.clear();
    return conversion;
}

const Node &findHostLoop(const Graph &graph, const std::string &name)
{
    for (const Node *node : outermostLoopsOf(graph)) {
        if (isHostLoop(*node))
            return *node;
    }
    throw Error({.node = name,
                 .cause = "Under these options the ONNX model does not need this loop, so there is nothing to split.",
                 .remedy = "Convert it as a whole."});
}

class Splitter {
public:
    explicit Splitter(const Conversion &conversion)
        : m_conversion(conversion), m_runtime(runtimeFor(conversion.options.fit))
    {
    }

    SplitModel run(const std::string &loopName)
    {
        requireNoFaults(m_conversion.faults());
        const Node &loop = chooseLoop(m_conversion.after(), fullLoopName(m_conversion.after(), loopName));
        Graph whole = lowerAround(loop);
        const NodeId lowered = findHostLoop(whole, loop.name).id;
        LoopParts parts = cutAtLoop(std::move(whole), lowered);
        requireNoListsBetween(parts);
        for (size_t i = 0; i < parts.size(); ++i)
            fit(parts[i], loopPartNames[i]);
        if (m_runtime.name == Runtime().name)
            copySequenceOutputs(parts[1]);
        return {std::move(parts), std::move(m_warnings)};
    }

private:
    PassContext contextFor(const Runtime &runtime) const
    {
        const ModelOptions &options = m_conversion.options;
        return {.fold = options.fold,
                .runtime = &runtime,
                .fit = {.target = options.fit.target, .opset = options.fit.opset},
                .maxNodes = options.maxNodes};
    }

    void warn(const Diagnostics &warnings) { m_warnings.insert(m_warnings.end(), warnings.begin(), warnings.end()); }

    Graph lowerAround(const Node &loop)
    {
        const std::shared_ptr<const Conversion> lowered = withStage(withHostLoop(m_conversion, loop), Stage::Onnx);
        requireNoRefusals(*lowered, Stage::Onnx);
        warn(lowered->reportOf(Stage::Onnx).warnings);
        warn(warnOfDroppedInputs(lowered->before(), lowered->model->file, lowered->graph(Stage::Onnx)));
        Graph graph = withOnnxNames(*lowered, Stage::Onnx, m_warnings);
        // Only while the loop is whole can a list that it appends to become rows.
        const auto isList = [](const ValueType &type) { return type.dtype == DType::Variant; };
        if (!m_runtime.hasLists || std::ranges::any_of(findHostLoop(graph, loop.name).outputs, isList)) {
            const Runtime listless = {.name = m_runtime.name, .hasLists = false};
            PassContext context = contextFor(listless);
            fitToRuntime(graph, context);
        }
        return graph;
    }

    /// Whatever passes between the parts is among the outputs of the first.
    void requireNoListsBetween(const LoopParts &parts) const
    {
        const Values &passed = parts[0].root().results;
        for (size_t i = 0; i < passed.size() && !m_runtime.hasLists; ++i) {
            if (passed[i].type().dtype == DType::Variant)
                throw Error(fmt::format("The parts must pass on the list '{}', and the target '{}' has no lists.",
                                        parts[0].outputNames[i], m_runtime.name),
                            Remedy("Choose a {} that has them, or let the loop do no more than append to it.",
                                   Setting::Target));
        }
    }

    void fit(Graph &part, std::string_view name)
    {
        const std::vector<Shape> known = transformed(part.root().results, [](Value end) { return end.type().shape; });
        PassContext context = contextFor(m_runtime);
        simplify(part, context);
        inferTypesAndSizes(part);
        runPasses(definitionOf(Stage::Fitted).passesFor(*part.dialect), part, context);
        if (!context.report.refusals.empty()) {
            Diagnostic refusal = describeMisfits(context.report.refusals);
            refusal.cause = fmt::format("In the part '{}', {}", name, refusal.cause);
            throw Error(refusal);
        }
        warn(context.report.warnings);
        // Lowering knew shapes that ONNX's own rules do not find again.
        for (size_t i = 0; i < known.size(); ++i) {
            const Value output = part.root().results[i];
            Shape &shape = output.node->outputs[output.index].shape;
            shape = meetShapes(shape, known[i]).value_or(shape);
        }
    }

    const Conversion &m_conversion;
    const Runtime m_runtime;
    Diagnostics m_warnings;
};

} // namespace

SplitModel splitModel(const Conversion &conversion, const std::string &loopName)
{
    return namingFile(conversion.model->path.string(), [&] { return Splitter(conversion).run(loopName); });
}

} // namespace switchyard
