#include "core/dialects/tensorflow/passes/start_model.h"

#include "core/analysis/effects.h"
#include "core/dialects/tensorflow/file/file_details.h"
#include "core/dialects/tensorflow/file/tracing.h"
#include "core/dialects/tensorflow/ops/saved_state.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/exec/run.h"
#include "core/graph/graph_edit.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/prune.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/structure/structure.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>
#include <utility>

namespace switchyard {
namespace {

using Nodes = std::vector<Node *>;

/// Opening a model must end even if its init op does not.
constexpr int64_t maxSteps = 20'000'000;

/// The part of the model that the phase runs. It is structured and has no calls, so its writes lie side by side.
Graph graphOfPhase(const Graph &model, const LoadingPhase &phase)
{
    Graph graph = model.clone();
    graph.root().results.clear();
    graph.outputNames.clear();
    keepEffects(graph);
    graph.root().controlResults.clear();
    for (const NodeId id : phase.ops) {
        if (Node *op = graph.find(id))
            graph.root().controlResults.push_back(op);
    }
    GraphEdit edit(graph);
    for (const NodeId id : phase.skipped)
        edit.replaceControl(*graph.find(id), {});
    for (const auto &[output, value] : phase.given) {
        const Node &reader = *graph.find(output.first);
        edit.replace(reader.output(output.second),
                     edit.insertBefore(reader, makeConstant(graph, reader.name, value)).output());
    }
    edit.commit();
    prune(graph);
    PassContext context;
    framesToWhile(graph, context);
    switchMergeToIf(graph, context);
    keepEffects(graph);
    inlineCalls(graph, context);
    return graph;
}

/// The nodes that make the variables, tables and other resources that a node is given, at any depth.
Nodes resourcesOf(Node &user, const Captures &captures)
{
    Nodes makers;
    std::set<NodeId> seen;
    for (Nodes pending = {&user}; !pending.empty();) {
        Node &node = *pending.back();
        pending.pop_back();
        Values sources = captures.of(node);
        sources.insert(sources.end(), node.inputs.begin(), node.inputs.end());
        std::erase_if(sources, [](Value source) { return source.type().dtype != DType::Resource && !isRef(source); });
        // An array lasts for one run only.
        if (sources.empty() && &node != &user && !node.op.name().starts_with("TensorArray"))
            makers.push_back(&node);
        for (const Value &source : sources) {
            if (seen.insert(source.node->id).second)
                pending.push_back(source.node);
        }
    }
    return makers;
}

/// A node of the phase that may write resources.
struct Step {
    Node *node = nullptr;
    Nodes resources;
};

class PhaseRunner {
public:
    PhaseRunner(ModelFile &model, const LoadingPhase &phase) : m_model(model), m_graph(graphOfPhase(model.graph, phase))
    {
        for (Node *node : nodesWithin(model.graph.root())) {
            if (isKept(*node))
                m_sharers[keyOfResource(*node)].push_back(node);
        }
        const Effects effects(m_graph);
        const Captures captures(m_graph.root());
        for (Node *node : m_graph.root().nodes) {
            Nodes resources = effects.has(*node, Effects::Acts) ? resourcesOf(*node, captures) : Nodes();
            if (!resources.empty())
                m_steps.push_back({node, std::move(resources)});
        }
    }

    /// A step that fails spoils only its own resources, and those of the steps that need them.
    void run()
    {
        while (const std::optional<Diagnostic> failure = attempt(m_steps, true)) {
            if (std::erase_if(m_steps, [this](const Step &step) { return failsAlone(step); }) > 0)
                continue;
            for (const Step &step : std::exchange(m_steps, {}))
                spoil(step, *failure);
        }
        for (const auto &[cause, spoiled] : m_spoiled)
            m_model.warnings.push_back(
                {.cause = fmt::format("Loading could not set up {}. {}",
                                      quotedList(std::vector(spoiled.names.begin(), spoiled.names.end())), cause),
                 .remedy = spoiled.remedy});
        if (m_drawsRandomNumbers)
            m_model.warnings.push_back(
                {.cause = "The init op draws random numbers, so TensorFlow gives other values at each load.",
                 .remedy = "One draw is kept. To keep the checkpoint's values, export the model without that op."});
    }

private:
    static bool isKept(const Node &resource) { return roleOf(resource) == Role::Variable || isTable(resource); }

    static std::string keyOfResource(const Node &resource) { return resource.op.name() + sharedKey(resource); }

    /// The node itself, and each node of the model that names the same resource.
    Nodes namesakesOf(Node &resource)
    {
        Node *original = m_model.graph.find(resource.origins.front());
        Nodes nodes = isKept(*original) ? m_sharers[keyOfResource(*original)] : Nodes{original};
        nodes.push_back(&resource);
        return nodes;
    }

    bool failsAlone(const Step &step)
    {
        const std::optional<Diagnostic> failure = attempt({step}, false);
        if (failure)
            spoil(step, *failure);
        return failure.has_value();
    }

    void spoil(const Step &step, Diagnostic why)
    {
        if (why.remedy.empty())
            why.remedy = Remedy("Choose outputs that do not need it, or cut the graph after its users with {}.",
                                Setting::Inputs);
        for (Node *resource : step.resources) {
            m_spoiled.try_emplace(why.cause, Spoiled{why.remedy}).first->second.names.insert(resource->name);
            for (Node *node : namesakesOf(*resource))
                markLoadFailure(*node, why);
        }
    }

    /// Adds results that give a resource's state once `finished` has run: a variable's value, or a table's entries.
    void readState(Node &resource, Node &finished)
    {
        const Value handle = resource.output();
        const auto add = [&](std::string_view op, Attributes attributes) -> Node & {
            return makeTensorFlowNode(m_graph, op, resource.name, {handle}, std::move(attributes));
        };
        Node *reader = nullptr;
        if (isTable(resource))
            reader = &add(isRef(handle) ? "LookupTableExport" : "LookupTableExportV2",
                          {{"Tkeys", resource.attribute<DType>("key_dtype")},
                           {"Tvalues", resource.attribute<DType>("value_dtype")},
                           {std::string(exportsEntriesAttribute), true}});
        else if (roleOf(resource) != Role::Variable)
            throw Error(fmt::format("Switchyard cannot keep the state of a {}.", resource.op.name()));
        else if (isRef(handle))
            reader = &add("Identity", {});
        else
            reader = &add("ReadVariableOp", {{"dtype", resource.attribute<DType>("dtype")}});
        reader->controlInputs = {&finished};
        m_graph.root().append(*reader);
        for (int index = 0; index < reader->outputCount(); ++index)
            m_graph.root().results.push_back(reader->output(index));
    }

    /// Runs the steps from the state before the phase. Returns why they failed, if they did.
    std::optional<Diagnostic> attempt(const std::vector<Step> &steps, bool keepsState)
    {
        Region &root = m_graph.root();
        Node &finished = makeTensorFlowNode(m_graph, "NoOp", "loaded", {});
        root.append(finished);
        root.results.clear();
        root.controlResults.clear();
        std::map<NodeId, Node *> resources;
        for (const Step &step : steps) {
            finished.controlInputs.push_back(step.node);
            for (Node *resource : step.resources)
                resources[resource->id] = resource;
        }
        const Nodes needed = nodesRunBy(m_graph, {&finished});
        for (const Node *node : needed) {
            if (std::optional<Diagnostic> failure = loadFailureOf(*node))
                return failure;
        }
        try {
            for (const auto &[id, resource] : resources)
                readState(*resource, finished);
            const Tensors state = runGraph(m_graph, {}, {.maxSteps = maxSteps});
            if (keepsState) {
                keep(resources, state);
                m_drawsRandomNumbers = std::ranges::any_of(
                    needed, [](const Node *node) { return opOf(*node).isRandom && isStateful(*node); });
            }
            return std::nullopt;
        } catch (const Error &error) {
            // The remedies for a failed run do not apply to loading.
            const Diagnostic &why = error.diagnostic();
            return Diagnostic{
                .cause = why.node.empty() ? why.cause : fmt::format("Loading failed at '{}': {}", why.node, why.cause)};
        }
    }

    void keep(const std::map<NodeId, Node *> &resources, const Tensors &state)
    {
        auto next = state.begin();
        for (const auto &[id, resource] : resources) {
            for (Node *node : namesakesOf(*resource)) {
                if (isTable(*resource))
                    node->attributes.set(savedEntriesAttribute, Tensors(next, next + 2));
                else
                    node->attributes.set(savedValueAttribute, *next);
            }
            next += isTable(*resource) ? 2 : 1;
        }
    }

    ModelFile &m_model;
    Graph m_graph;
    std::vector<Step> m_steps;
    /// The model's variables and tables, by what they are shared under.
    std::map<std::string, Nodes> m_sharers;
    struct Spoiled {
        Remedy remedy;
        std::set<std::string> names;
    };
    /// By cause, the resources that could not be set up.
    std::map<std::string, Spoiled> m_spoiled;
    bool m_drawsRandomNumbers = false;
};

} // namespace

void startModel(ModelFile &model)
{
    const auto *details = dynamic_cast<const TensorFlowDetails *>(model.graph.fileDetails.get());
    if (!details)
        return;
    const std::string file = model.files.empty() ? "" : model.files.front().string();
    try {
        for (const LoadingPhase &phase : details->loading)
            PhaseRunner(model, phase).run();
    } catch (const Error &error) {
        throw error.inFile(file);
    }
    for (Diagnostic &warning : model.warnings)
        warning.file = file;
}

} // namespace switchyard
