#include "core/dialects/tensorflow/file/graph_importer.h"

#include "core/dialects/tensorflow/file/file_details.h"
#include "core/dialects/tensorflow/file/node_checks.h"
#include "core/dialects/tensorflow/file/node_scope.h"
#include "core/dialects/tensorflow/file/origin_notes.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/io/copy_budget.h"
#include "core/io/node_order.h"
#include "core/ops/node_factory.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/failure.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>
#include <utility>

// A node's outputs follow from its functions' signatures, so a region is read without looking inside the regions
// that its nodes own. Those wait in a queue, and nothing recurses on the nesting.

namespace switchyard {
namespace {

using Function = FunctionLibrary::Function;

/// A region that waits for its nodes.
struct Instance {
    Region *region = nullptr;
    const Function *function = nullptr; ///< Null for the root.
    Bindings bindings;
    Values arguments;
};

/// What the regions of one file share.
struct Import {
    ModelFile &model;
    const tf::GraphDef &graphDef;
    TextPlace top;
    FunctionLibrary library;
    AttributeDecoder decoder;
    TensorFlowDetails &details;
    int64_t maxNodes;
    /// How many more outputs and inputs the nodes may have than the file spells out.
    int64_t spareValues = 4 * std::min(maxNodes, INT64_MAX / 8);
    CopyBudget copies{maxNodes};
    std::deque<Instance> queue;
    std::set<std::string> unknownOps;
    /// Each call that lies among Switches or frames, with its arguments.
    std::vector<std::pair<Node *, Values>> calls;
};

/// Attributes that can be stale, or that are ours to set.
bool isDropped(std::string_view attribute)
{
    return attribute == "_class" || attribute == "_output_shapes" || attribute.starts_with("_switchyard");
}

class RegionImporter {
public:
    RegionImporter(Import &import, const Instance &instance)
        : m_import(import), m_graph(import.model.graph), m_instance(instance), m_region(*instance.region),
          m_function(instance.function ? instance.function->definition : nullptr),
          m_defs(m_function ? m_function->node_def() : import.graphDef.node()),
          m_scope(m_defs, import.library, instance.bindings)
    {
    }

    void run()
    {
        try {
            if (m_function)
                m_scope.bindArguments(m_function->signature(), m_instance.arguments);
            makeNodes();
            for (const int index : sortedNodes()) {
                throwIfStopped();
                focus(index);
                Node &node = m_scope.node(index);
                importNode(m_defs[index], node);
                m_region.append(node);
                countValues(node);
                if (m_function)
                    m_import.copies.spendOn(node);
            }
            focus(-1);
            if (m_function)
                importResults();
        } catch (const Error &error) {
            // It may only follow from an earlier fault.
            requireNoFaults(m_import.model.faults);
            throw Error(located(error.diagnostic()));
        }
    }

private:
    void focus(int node, int input = -1)
    {
        m_node = node;
        m_input = input;
    }

    Diagnostic located(Diagnostic diagnostic) const
    {
        TextPlace place = m_import.top;
        if (m_function) {
            place = place.field(tf::GraphDef::kLibraryFieldNumber)
                        .field(tf::FunctionDefLibrary::kFunctionFieldNumber, m_instance.function->index);
            diagnostic.cause = fmt::format("In the function '{}': {}", m_region.sourceName, diagnostic.cause);
        }
        if (m_node >= 0) {
            place = place.field(m_function ? +tf::FunctionDef::kNodeDefFieldNumber : +tf::GraphDef::kNodeFieldNumber,
                                m_node);
            diagnostic.node = m_defs[m_node].name();
        }
        return (m_input < 0 ? place : place.field(tf::NodeDef::kInputFieldNumber, m_input)).locate(diagnostic);
    }

    void addFault(const Node &node, const Diagnostic &fault)
    {
        switchyard::addFault(m_import.model.faults, node, located(fault));
    }

    bool hasFault(const Node &node) const
    {
        return !m_import.model.faults.empty() && m_import.model.faults.back().node == node.id;
    }

    /// Calls `lookUp`. If that finds nothing by the name, blames `user` and gives a stand-in, and otherwise null.
    template <class LookUp>
    Value standInUnlessFound(const std::string &name, const Node &user, LookUp lookUp)
    {
        try {
            lookUp();
            return {};
        } catch (const Error &error) {
            addFault(user, error.diagnostic());
        }
        Value &standIn = m_standIns[name];
        if (!standIn)
            standIn = appendStandIn(m_graph, m_region, name);
        // What an earlier user took it for need not suit this one.
        standIn.node->outputs[0].dtype = DType::Unknown;
        return standIn;
    }

    void appendValues(const std::string &name, const Node &user, SmallVector<Value, 2> &values)
    {
        if (const Value standIn = standInUnlessFound(name, user, [&] { m_scope.appendValues(name, values); }))
            values.push_back(standIn);
    }

    /// `input` starts with a ^. An argument is ready from the start, so it adds nothing.
    void appendControl(const std::string &input, const Node &user, std::vector<Node *> &controls)
    {
        if (const int source = m_scope.findSource(input); source >= 0)
            controls.push_back(&m_scope.node(source));
        else if (const Value standIn = standInUnlessFound(input.substr(1), user, [&] { m_scope.sourceOf(input); }))
            controls.push_back(standIn.node);
    }

    void makeNodes()
    {
        for (int index = 0; index < m_defs.size(); ++index) {
            focus(index);
            const tf::NodeDef &def = m_defs[index];
            if (def.name().empty() || def.op().empty())
                throw Error(fmt::format("Node {} has no {}.", index + 1, def.name().empty() ? "name" : "op"),
                            "Give it one.");
            Node &node = m_graph.makeNode(tensorFlowOp(def.op()), def.name());
            m_scope.add(node);
            node.signature = m_import.library.signatureOf(def.op());
            node.device = def.device();
            node.origins = {node.id};
            if (const Function *callee = m_import.library.find(def.op()))
                setTensorFlowOp(node, callee->definition->signature().is_stateful() ? "StatefulPartitionedCall"
                                                                                    : "PartitionedCall");
            if (roleOf(node) == Role::NextIteration)
                node.outputs.resize(1);
            m_hasDataflowControl = m_hasDataflowControl || isDataflowControl(roleOf(node));
        }
    }

    std::vector<int> sortedNodes()
    {
        Dependencies dependencies;
        for (int index = 0; index < m_defs.size(); ++index) {
            dependencies.addNode();
            for (int input = 0; input < m_defs[index].input_size(); ++input) {
                focus(index, input);
                const int source = m_scope.findSource(m_defs[index].input(input));
                if (source >= 0
                    && (roleOf(m_scope.node(source)) != Role::NextIteration
                        || roleOf(m_scope.node(index)) != Role::Merge))
                    dependencies.addSource(source);
            }
        }
        try {
            return dependencies.sorted([this](int index) { return m_defs[index].name(); },
                                       "Only an edge from a NextIteration to a Merge may close a cycle.");
        } catch (const Error &cycle) {
            focus(static_cast<int>(std::ranges::find(m_defs, cycle.diagnostic().node, &tf::NodeDef::name)
                                   - m_defs.begin()));
            throw;
        }
    }

    /// An attribute can give a node a million outputs, and a few bytes can name them all.
    void countValues(const Node &node)
    {
        constexpr int usual = 4;
        m_import.spareValues -= std::max(0, node.outputCount() - usual);
        m_import.spareValues -= std::max<int64_t>(0, std::ssize(node.inputs) - m_defs[m_node].input_size());
        if (m_import.spareValues < 0)
            throw Error("The nodes have millions of outputs.",
                        Remedy("Raise the limit with {} if the model is sound.", Setting::MaxNodes));
    }

    void importInputs(const tf::NodeDef &def, Node &node)
    {
        for (m_input = 0; m_input < def.input_size(); ++m_input) {
            const std::string &input = def.input(m_input);
            if (input.starts_with('^'))
                appendControl(input, node, node.controlInputs);
            else
                appendValues(input, node, node.inputs);
        }
        m_input = -1;
        if (node.controlInputs.size() > 1) {
            std::set<const Node *> seen;
            std::erase_if(node.controlInputs, [&seen](const Node *control) { return !seen.insert(control).second; });
        }
    }

    void importNode(const tf::NodeDef &def, Node &node)
    {
        importInputs(def, node);
        if (roleOf(node) >= Role::If)
            return importStructured(def, node);
        importAttributes(def, node);
        if (!node.signature)
            return importUnknown(def, node);
        try {
            completeNode(node);
        } catch (const Error &error) {
            return keepFaulty(node, error);
        }
        if (m_import.top) {
            for (const Diagnostic &warning : checkAttributes(node))
                m_import.model.warnings.push_back(located(warning));
        }
        if (isTensorFlowOp(node, "Placeholder") && m_import.details.producer <= lastLegacyScalarProducer
            && node.attribute<Shape>("shape").rank() == 0) {
            node.attributes.set("shape", Shape());
            node.attributes.set(legacyScalarAttribute, true);
        }
    }

    /// For a node that does not fit its signature. Unless only dtypes are amiss, it is shown as an op that we do not
    /// know.
    void keepFaulty(Node &node, const Error &error)
    {
        if (!hasFault(node))
            addFault(node, error.diagnostic());
        if (completeDespiteDTypes(node))
            return;
        // Only these two can close a cycle.
        if (roleOf(node) == Role::Merge || roleOf(node) == Role::NextIteration)
            requireNoFaults(m_import.model.faults);
        forgetDefinition(node);
        node.outputs.assign(1, ValueType());
    }

    void importUnknown(const tf::NodeDef &def, Node &node)
    {
        constexpr size_t maxWarnings = 20;
        const auto shapes = def.attr().find("_output_shapes");
        node.outputs.resize(shapes == def.attr().end() ? 1 : shapes->second.list().shape_size());
        if (m_import.unknownOps.size() < maxWarnings && m_import.unknownOps.insert(def.op()).second)
            m_import.model.warnings.push_back(located(unknownOpWarning(node)));
    }

    void importAttributes(const tf::NodeDef &def, Node &node)
    {
        // Protobuf's maps have no fixed order.
        SmallVector<std::pair<std::string_view, const tf::AttrValue *>, 8> attributes;
        for (const auto &[name, value] : def.attr()) {
            if (!isDropped(name))
                attributes.emplace_back(name, &value);
        }
        std::ranges::sort(attributes);
        for (const auto &[name, given] : attributes) {
            const tf::AttrValue &value = m_instance.bindings.resolve(*given);
            if (addFunctionRegions(node, name, value))
                continue;
            node.attributes.set(name, m_import.decoder.decode(value));
            m_import.library.keepFunctions(value, m_import.decoder, m_import.details.functions);
        }
    }

    /// Returns false unless the signature declares the attribute, and the library has all that it names.
    bool addFunctionRegions(Node &node, std::string_view attribute, const tf::AttrValue &value)
    {
        const std::vector<const tf::NameAttrList *> uses = functionsIn(value);
        if (uses.empty() || !node.signature || roleOf(node) != Role::Plain
            || std::ranges::count(node.signature->attributes, attribute, &AttributeSignature::name) == 0
            || !std::ranges::all_of(uses, [this](const auto *use) { return m_import.library.find(use->name()); }))
            return false;
        for (const tf::NameAttrList *use : uses) {
            addRegion(node, RegionKind::Function, use->name(), use->attr(), {});
            node.regions.back()->attributeName = attribute;
        }
        return true;
    }

    /// Queues the region, and returns the dtypes of its results.
    std::vector<DType> addRegion(Node &node, RegionKind kind, const std::string &name,
                                 const google::protobuf::Map<std::string, tf::AttrValue> &attributes,
                                 const Values &given)
    {
        const Function *function = m_import.library.find(name);
        if (!function)
            throw Error(fmt::format("It needs the function '{}', which the library lacks.", name),
                        suggestion(name, m_import.library.names(), "Export the graph with its function library."));
        const tf::OpDef &signature = function->definition->signature();
        Instance instance{&m_graph.addRegion(node, kind), function,
                          Bindings(*function->definition, attributes, m_instance.bindings), given};
        instance.region->sourceName = name;
        if (kind != RegionKind::Function)
            checkArguments(node, name, given, instance.bindings.dtypesOf(signature.input_arg()));
        if (kind == RegionKind::Function || roleOf(node) == Role::Loop)
            instance.arguments = addParameters(instance);
        return m_import.queue.emplace_back(std::move(instance)).bindings.dtypesOf(signature.output_arg());
    }

    void checkArguments(const Node &node, const std::string &function, const Values &given,
                        const std::vector<DType> &wanted)
    {
        if (given.size() != wanted.size())
            throw Error(fmt::format("The function '{}' takes {}, but is given {}.", function,
                                    counted(std::ssize(wanted), "argument"), given.size()),
                        "Give it one input for each.");
        for (size_t i = 0; i < given.size(); ++i) {
            learnDType(given[i], wanted[i]);
            if (given[i].type().dtype != wanted[i] && !hasFault(node))
                addFault(node,
                         {.cause = fmt::format("Argument {} of the function '{}' is {}, but '{}' is {}.", i, function,
                                               dtypeName(wanted[i]), given[i].name(), dtypeName(given[i].type().dtype)),
                          .remedy = "Make them the same."});
        }
    }

    Values addParameters(const Instance &instance)
    {
        Values parameters;
        for (const tf::OpDef::ArgDef &argument : instance.function->definition->signature().input_arg()) {
            for (const DType dtype : instance.bindings.dtypesOf(argument)) {
                Node &parameter = m_graph.addParameter(*instance.region, argument.name(), {.dtype = dtype});
                parameter.origins = {parameter.id};
                parameters.push_back(parameter.output());
            }
        }
        return parameters;
    }

    /// The regions say all that the node's function and type attributes did, so it keeps none of them.
    void importStructured(const tf::NodeDef &def, Node &node)
    {
        const Role role = roleOf(node);
        if (isConditional(role) && node.inputs.empty())
            throw Error(fmt::format("{} needs an input that chooses the branch.", def.op()), "Give it one.");
        const Values arguments(node.inputs.begin() + isConditional(role), node.inputs.end());
        node.inputs.resize(role == Role::Loop ? arguments.size() : isConditional(role));

        std::vector<DType> dtypes;
        const bool isDirectCall = m_import.library.find(def.op());
        if (isDirectCall)
            dtypes = addRegion(node, RegionKind::Call, def.op(), def.attr(), arguments);
        for (const auto &[owner, kind, attribute] : functionAttributes) {
            if (owner != role || isDirectCall)
                continue;
            const auto uses = functionsIn(m_instance.bindings.resolve(entryOf(def.attr(), attribute)));
            if (uses.empty() || (uses.size() > 1 && kind != RegionKind::Case))
                throw Error(fmt::format("{} needs a function in the attribute '{}'.", def.op(), attribute), "Add it.");
            for (const tf::NameAttrList *use : uses)
                dtypes = addRegion(node, kind, use->name(), use->attr(), arguments);
        }
        for (const DType dtype : dtypes)
            node.outputs.push_back({.dtype = dtype});
        if (isConditional(role))
            learnDType(node.inputs[0], role == Role::If ? DType::Bool : DType::Int32);
        if (const auto found = def.attr().find("parallel_iterations"); found != def.attr().end() && role == Role::Loop)
            node.attributes.set(found->first, found->second.i());
        if (role == Role::Call && m_hasDataflowControl)
            m_import.calls.emplace_back(&node, arguments);
    }

    void importResults()
    {
        for (const tf::OpDef::ArgDef &output : m_function->signature().output_arg()) {
            const auto found = m_function->ret().find(output.name());
            if (found == m_function->ret().end())
                throw Error(fmt::format("Nothing is returned for '{}'.", output.name()), "Add a 'ret' for it.");
            SmallVector<Value, 2> values;
            appendValues(found->second, *m_region.owner, values);
            const std::vector<DType> dtypes = m_instance.bindings.dtypesOf(output);
            for (size_t i = 0; i < std::max(dtypes.size(), values.size()); ++i) {
                if (values.size() == dtypes.size())
                    learnDType(values[i], dtypes[i]);
                if (values.size() != dtypes.size() || values[i].type().dtype != dtypes[i]) {
                    const Diagnostic fault = {
                        .cause = fmt::format("'{}' does not have the type that is declared for the result '{}'.",
                                             found->second, output.name()),
                        .remedy = "Make them the same."};
                    if (values.size() != dtypes.size())
                        throw Error(fault);
                    if (!hasFault(*m_region.owner))
                        addFault(*m_region.owner, fault);
                }
                m_region.results.push_back(values[i]);
            }
        }
        std::set<std::string_view> effects;
        for (const auto &[name, source] : m_function->control_ret())
            effects.insert(source);
        std::set<int> sources;
        for (const std::string_view effect : effects)
            sources.insert(m_scope.sourceOf("^" + std::string(effect)));
        for (const int source : sources) {
            if (source >= 0)
                m_region.controlResults.push_back(&m_scope.node(source));
        }
    }

    Import &m_import;
    Graph &m_graph;
    const Instance &m_instance;
    Region &m_region;
    const tf::FunctionDef *m_function;
    const NodeDefs &m_defs;
    NodeScope m_scope;
    std::map<std::string, Value> m_standIns;

    bool m_hasDataflowControl = false;
    /// What is being read, for messages.
    int m_node = -1;
    int m_input = -1;
};

/// A node that is live exactly when the argument is; null if that is always so.
Node *guardFor(Graph &graph, const Node &call, Value argument)
{
    Node &source = *argument.node;
    const Role role = roleOf(source);
    const bool isAlwaysReady = (role == Role::Input || role == Role::Constant) && source.controlInputs.empty();
    if (source.parent != call.parent || source.isParameter() || isAlwaysReady)
        return nullptr;
    if (role != Role::Switch && role != Role::SwitchN)
        return &source;
    Node &guard = makeIdentity(graph, call.name + "/guard", argument);
    guard.origins = {guard.id};
    guard.parent = call.parent;
    call.parent->nodes.insert(std::ranges::find(call.parent->nodes, &call), &guard);
    return &guard;
}

/// An argument that no function uses may be all that ties a call to its branch or frame, so it is still waited for.
void waitForUnusedArguments(Import &import)
{
    if (import.calls.empty())
        return;
    const Captures captures(import.model.graph.root());
    for (const auto &[call, arguments] : import.calls) {
        std::set<uint64_t> used;
        for (const Value &value : captures.of(*call))
            used.insert(keyOf(value));
        for (const Value &argument : arguments) {
            Node *guard = used.insert(keyOf(argument)).second ? guardFor(import.model.graph, *call, argument) : nullptr;
            if (guard && std::ranges::count(call->controlInputs, guard) == 0)
                call->controlInputs.push_back(guard);
        }
    }
}

} // namespace

ModelFile importGraphDef(const tf::GraphDef &graphDef, const tf::OpList &ops, const MessageParser &parser,
                         const ReadOptions &options)
{
    if (graphDef.node().empty())
        throw Error("The graph has no nodes.", "Export the model again.");
    ModelFile model = {Graph(tensorFlowDialect())};
    const auto details = std::make_shared<TensorFlowDetails>();
    details->producer = graphDef.versions().producer();
    details->minConsumer = graphDef.versions().min_consumer();
    model.graph.fileDetails = details;

    Import import{
        model,    graphDef,        parser.top, FunctionLibrary(graphDef.library()), AttributeDecoder(parser.weights),
        *details, options.maxNodes};
    for (const std::filesystem::path &path : options.opDefinitions) {
        namingFile(path.string(), [&] {
            MessageParser opParser;
            import.library.addOps(opParser.parse<tf::OpList>(decodeContent(FileBytes::open(path))), model.graph);
        });
    }
    import.library.addOps(ops, model.graph);
    import.library.checkExpansion(graphDef.node(), options.maxNodes);

    for (import.queue.push_back({&model.graph.root()}); !import.queue.empty(); import.queue.pop_front()) {
        // Functions passed as attributes of other functions escape checkExpansion().
        if (std::cmp_greater(model.graph.idLimit() - std::min<size_t>(model.graph.idLimit(), graphDef.node_size()),
                             options.maxNodes))
            throw tooManyNodes(options.maxNodes);
        RegionImporter(import, import.queue.front()).run();
    }
    noteNodeOrigins(graphDef, model.graph, *details);
    waitForUnusedArguments(import);
    if (model.faults.empty())
        restateForLoops(model.graph);
    for (Node *node : model.graph.root().nodes) {
        if (roleOf(*node) == Role::Input)
            model.graph.inputs.push_back({.name = node->name, .node = node});
    }
    return model;
}

} // namespace switchyard
