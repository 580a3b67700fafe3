#include "core/dialects/tensorflow/file/graph_def_writer.h"

#include "core/dialects/model_file.h"
#include "core/dialects/tensorflow/file/file_details.h"
#include "core/dialects/tensorflow/file/function_library.h"
#include "core/dialects/tensorflow/file/graph_names.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <ranges>
#include <set>
#include <unordered_set>

namespace switchyard {
namespace {

/// For a graph that was not read from a file: that of TensorFlow 2.10.
constexpr int defaultProducer = 1205;

DType knownDType(Value value)
{
    if (value.type().dtype == DType::Unknown)
        throw Error({.node = value.node->name,
                     .cause = fmt::format("Nothing says what dtype its output {} has, and TensorFlow needs to know.",
                                          value.index),
                     .remedy = Remedy("Give the signature of its op with {}.", Setting::OpDefinitions)});
    return value.type().dtype;
}

std::vector<DType> knownDTypes(const Values &values)
{
    return transformed(values, knownDType);
}

/// Any machine has these. A graph that names another device runs only where it was trained.
bool isLocalCpu(std::string device)
{
    absl::AsciiStrToLower(&device);
    return device == "/device:cpu:0" || device == "/device:cpu:*" || device == "/cpu:0"
           || device == "/job:localhost/replica:0/task:0/device:cpu:0";
}

std::string structuredOpName(const Node &node, bool hasEffects)
{
    if (roleOf(node) == Role::Call)
        return hasEffects ? "StatefulPartitionedCall" : "PartitionedCall";
    return fmt::format("{}{}", hasEffects ? "" : "Stateless", titleOf(node));
}

bool listsFunctions(const Node &node, const std::string &attribute)
{
    return node.signature && std::ranges::any_of(node.signature->attributes, [&](const AttributeSignature &declared) {
               return declared.name == attribute && declared.type == "list(func)";
           });
}

class GraphDefBuilder {
public:
    GraphDefBuilder(const Graph &graph, Encoding encoding)
        : m_graph(graph), m_details(dynamic_cast<const TensorFlowDetails *>(graph.fileDetails.get())),
          m_captures(graph.root()), m_names(chooseNames(graph, m_captures)), m_encoding(encoding), m_encoder(encoding),
          m_graphDef(*tf::GraphDef::default_instance().New(&m_arena))
    {
    }

    Diagnostics write(const ByteSink &sink)
    {
        m_graphDef.mutable_versions()->set_producer(m_details ? m_details->producer : defaultProducer);
        m_graphDef.mutable_versions()->set_min_consumer(m_details ? m_details->minConsumer : 0);
        const std::vector<Region *> regions = regionsWithin(m_graph.root());
        for (const Region *region : regions | std::views::drop(1) | std::views::reverse)
            addFunction(*region);
        addRoot();
        addKeptFunctions();
        printGraphDef(m_graphDef, m_encoder.weights, m_encoding, sink);
        return warnings();
    }

private:
    void addRoot()
    {
        m_inFunction = false;
        m_spellings.clear();
        std::unordered_map<const Node *, std::vector<const Alias *>> aliases;
        for (const Alias &alias : m_names.aliases)
            aliases[alias.after].push_back(&alias);
        for (const Node *node : m_graph.root().nodes) {
            addNode(*node, *m_graphDef.add_node());
            if (const auto found = aliases.find(node); found != aliases.end()) {
                for (const Alias *alias : found->second)
                    addAlias(*alias);
            }
        }
        for (const Alias *alias : aliases[nullptr])
            addAlias(*alias);
        // Nothing else in a GraphDef says what its outputs are. TensorFlow ignores attributes that start with "_".
        if (!m_names.outputs.empty())
            setAttribute(*m_graphDef.mutable_node()->rbegin(), outputListAttribute, m_names.outputs);
    }

    void addAlias(const Alias &alias)
    {
        tf::NodeDef &def = *m_graphDef.add_node();
        def.set_name(alias.name);
        def.set_op(alias.values.size() == 1 ? "Identity" : "IdentityN");
        for (const Value &value : alias.values)
            def.add_input(spelling(value));
        const std::vector<DType> dtypes = knownDTypes(alias.values);
        setAttribute(def, "T", dtypes.size() == 1 ? Attribute(dtypes[0]) : Attribute(dtypes));
        for (size_t i = 0; alias.after && i < alias.values.size(); ++i)
            m_spellings[keyOf(alias.values[i])] = i == 0 ? alias.name : fmt::format("{}:{}", alias.name, i);
    }

    /// The regions inside it must have been added.
    void addFunction(const Region &region)
    {
        const FunctionNames &names = m_names.functions.at(&region);
        tf::FunctionDef &function = *m_graphDef.mutable_library()->add_function();
        tf::OpDef &signature = *function.mutable_signature();
        signature.set_name(names.name);
        const auto declare = [](tf::OpDef::ArgDef &argument, const std::string &name, Value value) {
            argument.set_name(name);
            argument.set_type(static_cast<tf::DataType>(knownDType(value)));
        };

        m_inFunction = true;
        m_spellings = {};
        const Values &captured = m_captures.of(*region.owner);
        for (size_t i = 0, own = region.parameters.size(); i < names.arguments.size(); ++i) {
            const Value argument = i < own ? region.parameters[i]->output() : captured[i - own];
            declare(*signature.add_input_arg(), names.arguments[i], argument);
            m_spellings[keyOf(argument)] = names.arguments[i];
        }
        for (const Node *node : region.nodes)
            addNode(*node, *function.add_node_def());
        for (size_t i = 0, own = region.results.size(); i < names.results.size(); ++i) {
            const Value result = i < own ? region.results[i] : captured[i - own];
            declare(*signature.add_output_arg(), names.results[i], result);
            (*function.mutable_ret())[names.results[i]] = spelling(result);
        }
        for (const Node *effect : region.controlResults) {
            const std::string &name = m_names.nodes[effect->id];
            if (function.mutable_control_ret()->insert({name, name}).second)
                signature.add_control_output(name);
        }

        const auto hasEffects = [this](const Node *node) {
            return isStateful(*node) || m_ownersWithEffects.contains(node);
        };
        signature.set_is_stateful(!region.controlResults.empty() || std::ranges::any_of(region.nodes, hasEffects));
        if (signature.is_stateful())
            m_ownersWithEffects.insert(region.owner);
    }

    std::string spelling(Value value)
    {
        if (const auto found = m_spellings.find(keyOf(value)); found != m_spellings.end())
            return found->second;
        const Node &node = *value.node;
        const std::string &name = m_names.nodes[node.id];
        if (!node.signature) {
            const auto inFile = node.attributeOr<std::vector<std::string>>(outputSpellingsAttribute, {});
            if (m_inFunction && value.index < std::ssize(inFile))
                return name + ":" + inFile[value.index];
            // A function names an output by its argument, a graph by its number; only a signature relates the two.
            if (m_inFunction || !inFile.empty())
                m_guessedOps.insert(node.op.name());
        }
        if (!m_inFunction)
            return value.index == 0 ? name : fmt::format("{}:{}", name, value.index);
        const ArgumentPlace place = placeOfOutput(node, value.index);
        return place.argument ? fmt::format("{}:{}:{}", name, place.argument->name, place.offset)
                              : fmt::format("{}:output:{}", name, value.index);
    }

    void setAttribute(tf::NodeDef &def, const std::string &name, const Attribute &attribute)
    {
        tf::AttrValue &value = (*def.mutable_attr())[name];
        value.Clear();
        m_encoder.encode(attribute, value);
    }

    void addNode(const Node &node, tf::NodeDef &def)
    {
        try {
            if (!isTensorFlowOp(node))
                throw Error(
                    fmt::format("{} is an op of '{}', which a GraphDef cannot hold.", node.op.name(), node.op.domain()),
                    "Write the model as ONNX.");
            def.set_name(m_names.nodes[node.id]);
            def.set_op(node.op.name());
            if (node.device.empty() || isLocalCpu(node.device))
                def.set_device(node.device);
            else
                m_droppedDevices.insert(node.device);
            for (const Value &input : node.inputs)
                def.add_input(spelling(input));
            addAttributes(node, def);
            if (roleOf(node) >= Role::If)
                addStructure(node, def);
            addFunctionAttributes(node, def);
            for (const Node *control : node.controlInputs)
                def.add_input("^" + m_names.nodes[control->id]);
        } catch (const Error &error) {
            throw error.atNode(node.name);
        }
    }

    void addAttributes(const Node &node, tf::NodeDef &def)
    {
        bool hasOpaque = false;
        for (const auto &[name, attribute] : node.attributes) {
            if (!name.starts_with("_switchyard"))
                setAttribute(def, name, attribute);
            hasOpaque = hasOpaque || std::holds_alternative<OpaqueAttribute>(attribute);
        }
        if (hasOpaque)
            std::ranges::move(possibleCallees(def), std::back_inserter(m_wantedFunctions));
        if (node.attributes.find(legacyScalarAttribute) && !node.attributeOr("shape", Shape()).hasRank()
            && m_graphDef.versions().producer() <= lastLegacyScalarProducer)
            setAttribute(def, "shape", Shape::scalar());
    }

    void addStructure(const Node &node, tf::NodeDef &def)
    {
        const Role role = roleOf(node);
        const Values &captured = m_captures.of(node);
        def.set_op(structuredOpName(node, m_ownersWithEffects.contains(&node) || node.outputs.empty()));
        for (const Value &value : captured)
            def.add_input(spelling(value));

        Values outputs;
        for (int i = 0; i < node.outputCount(); ++i)
            outputs.push_back(node.output(i));
        if (role == Role::Loop) {
            outputs.insert(outputs.end(), captured.begin(), captured.end());
            setAttribute(def, "T", knownDTypes(outputs));
        } else {
            setAttribute(def, "Tin", knownDTypes(captured));
            setAttribute(def, "Tout", knownDTypes(outputs));
        }
        if (role == Role::If)
            setAttribute(def, "Tcond", knownDType(node.inputs[0]));
        if (role == Role::Call)
            return;
        // Without these, TensorFlow takes a loop variable to keep its first shape.
        const auto shapeOf = [](Value output) { return isHandle(output.type().dtype) ? Shape() : output.type().shape; };
        setAttribute(def, "output_shapes", transformed(outputs, shapeOf));
    }

    void addFunctionAttributes(const Node &node, tf::NodeDef &def)
    {
        for (const Region *region : node.regions) {
            const std::string attribute =
                region->kind == RegionKind::Function
                    ? region->attributeName
                    : std::ranges::find(functionAttributes, region->kind, &FunctionAttribute::kind)->name;
            tf::AttrValue &value = (*def.mutable_attr())[attribute];
            tf::NameAttrList &use =
                listsFunctions(node, attribute) ? *value.mutable_list()->add_func() : *value.mutable_func();
            use.set_name(m_names.functions.at(region).name);
        }
    }

    void addKeptFunctions()
    {
        std::set<std::string> added;
        while (m_details && !m_wantedFunctions.empty()) {
            const auto kept = m_details->functions.find(takeLast(m_wantedFunctions));
            if (kept == m_details->functions.end() || !added.insert(kept->first).second)
                continue;
            tf::FunctionDef &function = *m_graphDef.mutable_library()->add_function();
            function.ParseFromString(kept->second);
            for (const tf::NodeDef &node : function.node_def())
                std::ranges::move(possibleCallees(node), std::back_inserter(m_wantedFunctions));
        }
    }

    Diagnostics warnings() const
    {
        const auto listed = [](const std::set<std::string> &names) {
            return quotedList(std::vector(names.begin(), names.end()));
        };
        Diagnostics all = m_names.warnings;
        if (!m_guessedOps.empty())
            all.push_back(
                {.cause = fmt::format("The outputs of {} had to be guessed, in moving into or out of a function.",
                                      listed(m_guessedOps)),
                 .remedy = Remedy("Give the signatures with {}, or TensorFlow may refuse the graph.",
                                  Setting::OpDefinitions)});
        if (!m_droppedDevices.empty())
            all.push_back({.cause = fmt::format("Nodes are no longer pinned to {}.", listed(m_droppedDevices)),
                           .remedy = "TensorFlow will place them on the devices that it has."});
        return all;
    }

    const Graph &m_graph;
    const TensorFlowDetails *m_details;
    const Captures m_captures;
    const GraphNames m_names;
    Encoding m_encoding;
    AttributeEncoder m_encoder;
    google::protobuf::Arena m_arena;
    tf::GraphDef &m_graphDef;

    bool m_inFunction = false;
    /// The values that the region being written reads from an argument or an alias.
    std::unordered_map<uint64_t, std::string> m_spellings;
    std::unordered_set<const Node *> m_ownersWithEffects;
    std::vector<std::string> m_wantedFunctions;
    std::set<std::string> m_guessedOps;
    std::set<std::string> m_droppedDevices;
};

} // namespace

Diagnostics writeGraphDef(const Graph &graph, Encoding encoding, const ByteSink &sink)
{
    if (graph.dialect != &tensorFlowDialect())
        throw Error("An ONNX model cannot be written as a GraphDef.", "Write it as ONNX.");
    return GraphDefBuilder(graph, encoding).write(sink);
}

} // namespace switchyard
