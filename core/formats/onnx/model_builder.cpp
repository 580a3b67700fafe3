#include "core/formats/onnx/model_builder.h"

#include "core/formats/onnx/file_details.h"
#include "core/formats/onnx_nesting.h"
#include "core/formats/unique_names.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/tensor/limits.h"

#include <fmt/core.h>

#include <ranges>
#include <unordered_set>

namespace switchyard {
namespace {

constexpr int firstOpsetWithSequenceIdentity = 14;

/// The oldest that has the opset, and initializers that are no inputs.
int64_t irVersionFor(int opset)
{
    return opset <= 9    ? 4
           : opset == 10 ? 5
           : opset == 11 ? 6
           : opset <= 14 ? 7
           : opset <= 18 ? 8
           : opset <= 20 ? 9
                         : 10;
}

/// ONNX's graphs cannot hold a call, so its nodes stand in its place.
Value throughCalls(Value value)
{
    while (value && roleOf(*value.node) == Role::Call)
        value = value.node->regions[0]->results[value.index];
    return value;
}

std::vector<const Node *> nodesWithCallsInlined(const Region &region)
{
    std::vector<const Node *> nodes;
    std::vector<const Node *> pending(region.nodes.rbegin(), region.nodes.rend());
    while (!pending.empty()) {
        const Node *node = pending.back();
        pending.pop_back();
        if (roleOf(*node) == Role::Call)
            pending.insert(pending.end(), node->regions[0]->nodes.rbegin(), node->regions[0]->nodes.rend());
        else
            nodes.push_back(node);
    }
    return nodes;
}

std::string graphAttribute(const Region &region)
{
    if (region.kind == RegionKind::Function)
        return region.attributeName;
    return region.kind == RegionKind::Then ? "then_branch" : region.kind == RegionKind::Else ? "else_branch" : "body";
}

/// ONNX's inference would spell out every dimension.
void checkRankFromShape(const Node &node)
{
    const bool takesShape = node.op.isOnnx("Expand") || node.op.isOnnx("ConstantOfShape");
    if (!takesShape || node.inputs.empty() || !node.inputs.back())
        return;
    if (const Shape &shape = node.inputs.back().type().shape; shape.rank() == 1 && shape.dim(0) > highestRank)
        throw Error(fmt::format("Its result would have {} dimensions.", shape.dim(0)), exportAgain);
}

/// Takes from the file's type what inference cannot know or did not find.
void completeType(onnx::TypeProto &type, const onnx::TypeProto &declared)
{
    const bool isSameTensor =
        type.has_tensor_type() && type.tensor_type().elem_type() == declared.tensor_type().elem_type();
    if (!isSameTensor || !type.tensor_type().has_shape()) {
        const bool isSequence = type.has_sequence_type() && declared.has_sequence_type();
        if (isSameTensor || (!type.has_tensor_type() && !isSequence))
            type = declared;
        return;
    }
    auto &dims = *type.mutable_tensor_type()->mutable_shape()->mutable_dim();
    const auto &declaredDims = declared.tensor_type().shape().dim();
    for (int axis = 0; dims.size() == declaredDims.size() && axis < dims.size(); ++axis) {
        if (!dims[axis].has_dim_value() && declaredDims[axis].dim_value() >= 0)
            dims[axis] = declaredDims[axis];
    }
}

class ModelBuilder {
public:
    ModelBuilder(const Graph &graph, onnx::ModelProto &model, DetachedWeights &weights)
        : m_graph(graph), m_details(dynamic_cast<const OnnxDetails *>(graph.fileDetails.get())), m_model(model),
          m_weights(weights)
    {
    }

    Diagnostics run()
    {
        nameInterface();
        addGraph(m_graph.root(), *m_model.mutable_graph(), 0);
        if (m_details && !m_details->graphName.empty())
            m_model.mutable_graph()->set_name(m_details->graphName);
        addHeader();
        checkInterface(m_model.graph().input(), "input", "Pin its shape with --shape.");
        checkInterface(m_model.graph().output(), "output",
                       "ONNX Runtime accepts it. Pin the inputs' shapes with --shape if that decides it.");
        return std::move(m_warnings);
    }

private:
    void addHeader()
    {
        if (m_details)
            m_model.MergeFromString(m_details->header);
        m_model.set_ir_version(
            std::max(m_model.ir_version(), m_details ? irVersionFor(1) : irVersionFor(m_graph.opset)));
        m_model.set_producer_name("Switchyard");
        m_model.clear_opset_import();
        m_opsets[""] = m_graph.opset;
        for (const auto &[domain, version] : m_opsets) {
            onnx::OperatorSetIdProto &import = *m_model.add_opset_import();
            import.set_domain(domain);
            import.set_version(version);
        }
    }

    void checkInterface(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> &infos, const char *what,
                        const char *remedy)
    {
        for (const onnx::ValueInfoProto &info : infos) {
            if (info.type().value_case() == onnx::TypeProto::VALUE_NOT_SET)
                throw Error(
                    {.node = info.name(),
                     .cause = fmt::format("The type of this {} is unknown, or is one that ONNX does not have.", what),
                     .remedy = fmt::format("Choose other tensors with --{}s.", what)});
            if (info.type().has_tensor_type() && !info.type().tensor_type().has_shape())
                m_warnings.push_back(
                    {.node = info.name(),
                     .cause = fmt::format("The rank of this {} is not known, and ONNX's checker demands one.", what),
                     .remedy = remedy});
        }
    }

    /// Inputs and outputs get their names before any other value can take them.
    void nameInterface()
    {
        for (const GraphInput &input : m_graph.inputs) {
            if (!m_valueNames.claim(input.name))
                throw Error(fmt::format("Two inputs are named '{}'.", input.name), "Rename one of them.");
            m_names[keyOf(input.node->output())] = input.name;
        }
        for (size_t i = 0; i < m_graph.outputNames.size(); ++i) {
            const std::string &name = m_graph.outputNames[i];
            const Value result = throughCalls(m_graph.root().results[i]);
            const auto named = m_names.find(keyOf(result));
            if (!m_valueNames.claim(name) && std::ranges::count(m_graph.inputs, name, &GraphInput::name) > 0
                && (named == m_names.end() || named->second != name))
                throw Error(fmt::format("An input and an output are both named '{}', which ONNX does not allow.", name),
                            "Name the output's tensor with --outputs.");
            if (!result.node->op.isOnnx("Constant"))
                m_names.try_emplace(keyOf(result), name);
        }
    }

    const std::string &nameOf(Value value)
    {
        value = throughCalls(value);
        const auto [entry, isNew] = m_names.try_emplace(keyOf(value));
        if (isNew)
            entry->second = m_valueNames.fresh(value.name().empty() ? "value" : value.name());
        return entry->second;
    }

    /// `nameInFile` finds the type that the file gave to the value.
    void describe(onnx::ValueInfoProto &info, const std::string &name, const ValueType &type,
                  const std::string &nameInFile)
    {
        info.set_name(name);
        onnx::TypeProto proto;
        const bool mayBeOtherVariant = m_details && m_details->hasOptionalsOrMaps && type.dtype == DType::Variant;
        if (!mayBeOtherVariant)
            encodeOnnxType(type, proto);
        if (m_details) {
            const auto found = m_details->declaredTypes.find(nameInFile);
            if (onnx::TypeProto declared; found != m_details->declaredTypes.end() && !found->second.empty()
                                          && declared.ParseFromString(found->second))
                completeType(proto, declared);
        }
        if (proto.value_case() != onnx::TypeProto::VALUE_NOT_SET)
            *info.mutable_type() = std::move(proto);
    }

    void addGraph(const Region &region, onnx::GraphProto &proto, int depth)
    {
        if (const int deepest = nestingLimitOr(defaultWrittenNesting); depth > deepest)
            throw Error(fmt::format("Control flow is nested more than {} deep here, and ONNX's own libraries read {}.",
                                    deepest, defaultWrittenNesting),
                        "Pin inputs with --set so that some of it folds, write a GraphDef, or raise --max-nesting.");
        proto.set_name(m_graphNames.fresh(!region.sourceName.empty() ? region.sourceName
                                          : region.owner             ? region.owner->name + "/" + region.label()
                                                                     : "main"));
        addInputs(region, proto);
        const std::vector<const Node *> nodes = nodesWithCallsInlined(region);
        // Each node whose outputs a result may name directly.
        std::unordered_set<const Node *> computed;
        for (const Node *node : nodes) {
            try {
                if (roleOf(*node) == Role::Input)
                    addDefault(*node, proto);
                else if (!addInitializer(*node, proto))
                    computed.insert(&addNode(*node, proto, depth));
            } catch (const Error &error) {
                throw error.atNode(node->name);
            }
        }
        addOutputs(region, computed, proto);
    }

    void addInputs(const Region &region, onnx::GraphProto &proto)
    {
        for (size_t i = 0; !region.owner && i < m_graph.inputs.size(); ++i) {
            const GraphInput &input = m_graph.inputs[i];
            describe(*proto.add_input(), input.name, input.node->outputs[0], input.name);
        }
        for (const Node *parameter : region.parameters) {
            ValueType type = parameter->outputs[0];
            // ONNX Runtime needs the ranks of a Loop's count and condition.
            if (region.owner->op.isOnnx("Loop") && proto.input_size() < 2)
                type = {.dtype = proto.input_size() == 0 ? DType::Int64 : DType::Bool,
                        .shape = type.shape.hasRank() ? type.shape : Shape::scalar()};
            describe(*proto.add_input(), nameOf(parameter->output()), type, parameter->name);
        }
    }

    void addDefault(const Node &input, onnx::GraphProto &graph)
    {
        if (std::ranges::count(m_graph.inputs, &input, &GraphInput::node) == 0)
            throw Error("It is an input inside a subgraph, which ONNX does not have.",
                        "Write the model as a GraphDef.");
        if (!input.inputs.empty() && !addInitializer(*input.inputs[0].node, graph, nameOf(input.output())))
            throw Error("Its default is computed, and ONNX allows only a constant.", "Pin it with --set.");
    }

    /// Returns false if the node is no constant that an initializer can hold.
    bool addInitializer(const Node &node, onnx::GraphProto &graph, const std::string &name = {})
    {
        const Attribute *value = node.op.isOnnx("Constant") ? node.attributes.find("value") : nullptr;
        if (!value)
            return false;
        if (name.empty() && !isUsed(node))
            return true;
        onnx::TensorProto &tensor = *graph.add_initializer();
        if (const auto *decoded = std::get_if<Tensor>(value)) {
            encodeOnnxTensor(*decoded, tensor, &m_weights);
        } else {
            onnx::AttributeProto opaque;
            encodeOnnxAttribute("value", *value, opaque);
            tensor = std::move(*opaque.mutable_t());
        }
        tensor.set_name(name.empty() ? nameOf(node.output()) : name);
        return true;
    }

    /// Other than as an input's default.
    bool isUsed(const Node &node)
    {
        if (m_used.empty()) {
            m_used.resize(m_graph.idLimit());
            for (const Region *region : regionsWithin(m_graph.root())) {
                for (const Node *user : region->nodes) {
                    for (const Value &input : user->inputs) {
                        if (input && roleOf(*user) != Role::Input)
                            m_used[input.node->id] = true;
                    }
                }
                for (const Value &result : region->results)
                    m_used[result.node->id] = true;
            }
        }
        return m_used[node.id];
    }

    onnx::NodeProto &startNode(onnx::GraphProto &graph, const std::string &op, const std::string &name)
    {
        onnx::NodeProto &proto = *graph.add_node();
        proto.set_op_type(op);
        proto.set_name(m_nodeNames.fresh(name));
        return proto;
    }

    const Node &addNode(const Node &node, onnx::GraphProto &graph, int depth)
    {
        checkRankFromShape(node);
        onnx::NodeProto &proto = startNode(graph, node.op.name(), node.name);
        if (node.op.domain() != onnxDomain) {
            proto.set_domain(node.op.domain());
            m_opsets[proto.domain()] = std::max({m_opsets[proto.domain()], node.op.version(), 1});
        }
        for (const Value &input : node.inputs)
            proto.add_input(input ? nameOf(input) : "");
        for (int i = 0; i < node.outputCount(); ++i) {
            proto.add_output(nameOf(node.output(i)));
            // A runtime may not know what an op of another domain yields.
            if (proto.has_domain() && node.outputs[i].dtype != DType::Unknown && !isHandle(node.outputs[i].dtype))
                describe(*graph.add_value_info(), proto.output(i), node.outputs[i], "");
        }
        for (const auto &[name, attribute] : node.attributes) {
            if (!name.starts_with("_switchyard"))
                encodeOnnxAttribute(name, attribute, *proto.add_attribute());
        }
        for (const Region *region : node.regions)
            addGraph(*region, graphFor(*region, proto), depth + 1);
        return node;
    }

    /// Regions that share an attribute's name make a list of graphs.
    static onnx::GraphProto &graphFor(const Region &region, onnx::NodeProto &node)
    {
        const std::string name = graphAttribute(region);
        const bool isList =
            std::ranges::count(region.owner->regions, name, [](const Region *other) { return graphAttribute(*other); })
            > 1;
        const bool isStarted = node.attribute_size() > 0 && node.attribute().rbegin()->name() == name;
        onnx::AttributeProto &attribute = isStarted ? *node.mutable_attribute()->rbegin() : *node.add_attribute();
        attribute.set_name(name);
        attribute.set_type(isList ? onnx::AttributeProto::GRAPHS : onnx::AttributeProto::GRAPH);
        return isList ? *attribute.add_graphs() : *attribute.mutable_g();
    }

    void addOutputs(const Region &region, const std::unordered_set<const Node *> &computed, onnx::GraphProto &graph)
    {
        std::unordered_set<std::string> listed;
        for (size_t i = 0; i < region.results.size(); ++i) {
            const Value result = throughCalls(region.results[i]);
            std::string name = region.owner ? nameOf(result) : m_graph.outputNames[i];
            if (region.owner && (!computed.contains(result.node) || listed.contains(name)))
                name = m_valueNames.fresh(name + "/result");
            if (!listed.insert(name).second)
                continue;
            if (name != nameOf(result))
                addCopy(graph, result, name);
            describe(*graph.add_output(), name, result.type(), region.owner ? result.name() : name);
        }
        auto &infos = *graph.mutable_value_info();
        infos.erase(
            std::remove_if(infos.begin(), infos.end(), [&](const auto &info) { return listed.contains(info.name()); }),
            infos.end());
    }

    void addCopy(onnx::GraphProto &graph, Value value, const std::string &name)
    {
        const auto add = [&](const char *op, std::initializer_list<std::string> inputs, const std::string &output) {
            onnx::NodeProto &node = startNode(graph, op, output);
            node.mutable_input()->Add(inputs.begin(), inputs.end());
            node.add_output(output);
        };
        if (value.type().dtype != DType::Variant || m_graph.opset >= firstOpsetWithSequenceIdentity) {
            add("Identity", {nameOf(value)}, name);
            return;
        }
        onnx::TensorProto &filler = *graph.add_initializer();
        encodeOnnxTensor(Tensor::zeros(value.type().elementDType, {}), filler);
        filler.set_name(m_valueNames.fresh(name + "/filler"));
        const std::string longer = m_valueNames.fresh(name + "/longer");
        add("SequenceInsert", {nameOf(value), filler.name()}, longer);
        add("SequenceErase", {longer}, name);
    }

    const Graph &m_graph;
    const OnnxDetails *m_details;
    onnx::ModelProto &m_model;
    DetachedWeights &m_weights;

    UniqueNames m_valueNames;
    UniqueNames m_nodeNames;
    UniqueNames m_graphNames;
    std::unordered_map<uint64_t, std::string> m_names;
    std::vector<bool> m_used;
    std::map<std::string, int> m_opsets;
    Diagnostics m_warnings;
};

} // namespace

Diagnostics buildOnnxModel(const Graph &graph, onnx::ModelProto &model, DetachedWeights &weights)
{
    return ModelBuilder(graph, model, weights).run();
}

std::vector<onnx::GraphProto *> allGraphs(onnx::ModelProto &model)
{
    std::vector<onnx::GraphProto *> graphs = {model.mutable_graph()};
    for (size_t next = 0; next < graphs.size(); ++next) {
        for (onnx::NodeProto &node : *graphs[next]->mutable_node()) {
            for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
                if (attribute.has_g())
                    graphs.push_back(attribute.mutable_g());
                for (onnx::GraphProto &graph : *attribute.mutable_graphs())
                    graphs.push_back(&graph);
            }
        }
    }
    return graphs;
}

} // namespace switchyard
