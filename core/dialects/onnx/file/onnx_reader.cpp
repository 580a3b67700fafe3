#include "core/dialects/onnx/file/attribute_codec.h"
#include "core/dialects/onnx/file/node_checks.h"
#include "core/dialects/onnx/file/note_reader.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/sparse_constant.h"
#include "core/io/copy_budget.h"
#include "core/ops/control_flow.h"
#include "core/ops/scan_rows.h"
#include "core/support/context.h"
#include "core/support/text.h"

#include <fmt/core.h>
#include <google/protobuf/io/coded_stream.h>

#include <utility>

// A region is read once the region around it is complete, from a stack, so nothing recurses through functions.

namespace switchyard {
namespace {

using onnx::AttributeProto;
using Opsets = std::map<std::string, int, std::less<>>;

std::string_view domainOf(const std::string &domain)
{
    return domain.empty() ? onnxDomain : std::string_view(domain);
}

Opsets opsetsOf(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports)
{
    Opsets opsets;
    for (const onnx::OperatorSetIdProto &import : imports)
        opsets[std::string(domainOf(import.domain()))] =
            static_cast<int>(std::clamp<int64_t>(import.version(), 0, 1 << 20));
    return opsets;
}

/// What tells a local function from others, and from ops.
std::string functionKey(const std::string &domain, const std::string &name, const std::vector<std::string> &overload)
{
    return fmt::format("{}\n{}\n{}", domainOf(domain), name, overload.empty() ? "" : overload[0]);
}

Error tooDeeplyNested()
{
    return Error(fmt::format("Subgraphs are nested more than {} deep.", nestingLimitOr(defaultReadNesting)),
                 Remedy("Raise the limit with {} if the model is sound.", Setting::MaxNesting));
}

struct LocalFunction {
    const onnx::FunctionProto *proto = nullptr;
    Opsets opsets;
    std::deque<AttributeProto> defaults;
};

/// One use of a local function, or the model's own graph.
struct Call {
    const Opsets *opsets = nullptr;
    std::map<std::string_view, const AttributeProto *> attributes;
    size_t depth = 0;
};

/// The names that a region defines.
struct Scope {
    const Scope *outer = nullptr;
    std::unordered_map<std::string_view, Value> values;
};

/// A region that waits for its nodes: a graph, or else a function.
struct Instance {
    Region *region = nullptr;
    const onnx::GraphProto *graph = nullptr;
    const onnx::FunctionProto *function = nullptr;
    const Scope *outer = nullptr;
    std::shared_ptr<const Call> call;
    Values arguments;
};

/// What the regions of one file share.
struct Import {
    Graph &graph;
    OnnxDetails &details;
    NoteReader notes;
    OnnxDecoder decoder;
    CopyBudget copies;
    /// Before IR version 4 every initializer had to be listed as an input, so none is meant as one.
    bool hasDefaults = false;
    std::map<std::string, LocalFunction> functions;
    std::deque<Scope> scopes;
    std::vector<Instance> pending;
    std::vector<Node *> optionalInputs;
};

class RegionReader {
public:
    RegionReader(Import &import, Instance instance)
        : m_import(import), m_instance(std::move(instance)), m_region(*m_instance.region),
          m_scope(import.scopes.emplace_back(Scope{m_instance.outer}))
    {
    }

    void run()
    {
        const onnx::GraphProto *graph = m_instance.graph;
        if (graph) {
            readInitializers(*graph);
            readInputs(*graph);
        }
        for (int i = 0; !graph && i < m_instance.function->input_size(); ++i)
            define(m_instance.function->input(i),
                   i < std::ssize(m_instance.arguments) ? m_instance.arguments[i] : Value());
        const NodeProtos &nodes = graph ? graph->node() : m_instance.function->node();
        for (const int index : sortedNodes(nodes)) {
            throwIfStopped();
            atNode(nameOf(nodes[index]), [&] { readNode(nodes[index]); });
        }
        atNode(m_region.owner ? m_region.owner->name : "", [this] { readResults(); });
        if (graph)
            readNotes(*graph);
    }

private:
    template <class Work>
    static void atNode(const std::string &name, Work work)
    {
        try {
            work();
        } catch (const Error &error) {
            throw error.atNode(name);
        }
    }

    void define(const std::string &name, Value value)
    {
        if (!name.empty() && !m_scope.values.try_emplace(name, value).second)
            throw Error(fmt::format("Two values are named '{}'.", name), "Rename one of them.");
    }

    std::optional<Value> find(const std::string &name) const
    {
        for (const Scope *scope = &m_scope; scope; scope = scope->outer) {
            if (const auto found = scope->values.find(name); found != scope->values.end())
                return found->second;
        }
        return std::nullopt;
    }

    Value lookUp(const std::string &name) const
    {
        if (const std::optional<Value> value = find(name))
            return *value;
        throw Error(fmt::format("'{}' is used, but nothing defines it.", name), exportAgain);
    }

    Node &addNode(OpId op, const std::string &name)
    {
        Node &node = m_import.graph.makeNode(op, name);
        node.origins = {node.id};
        m_region.append(node);
        return node;
    }

    void countCopy(const Node &node)
    {
        if (m_instance.call->depth > 0)
            m_import.copies.spendOn(node);
    }

    void readNotes(const onnx::GraphProto &graph)
    {
        if (m_instance.call->depth > 0) {
            for (const onnx::ValueInfoProto &info : graph.value_info())
                m_import.copies.spend(sizeof(ValueKey) + info.name().size());
            for (const onnx::TensorAnnotation &annotation : graph.quantization_annotation())
                m_import.copies.spend(annotation.SpaceUsedLong());
        }
        m_import.notes.readGraph(graph, m_region,
                                 [this](const std::string &name) { return find(name).value_or(Value()); });
    }

    /// An initializer means the same at every opset.
    Node &addInitializer(const onnx::TensorProto &tensor, const std::string &attribute, Attribute value)
    {
        Node &node = addNode(onnxOp("Constant", std::min(m_import.graph.opset, lastCheckedOpset)), tensor.name());
        node.attributes.set(attribute, std::move(value));
        node.outputs.resize(1);
        countCopy(node);
        completeOnnxNode(node);
        m_import.notes.readInitializer(tensor, node);
        m_scope.values[tensor.name()] = node.output(); // Runtimes take the last of a name.
        return node;
    }

    void readSparseValue(Node &constant, const onnx::SparseTensorProto &sparse)
    {
        const Attribute values = m_import.decoder.decode(sparse.values());
        const Attribute indices = m_import.decoder.decode(sparse.indices());
        checkRank(sparse.dims_size());
        if (std::holds_alternative<Tensor>(values) && std::holds_alternative<Tensor>(indices))
            setSparseValue(constant, std::get<Tensor>(values), std::get<Tensor>(indices),
                           Dims(sparse.dims().begin(), sparse.dims().end()));
    }

    void readInitializers(const onnx::GraphProto &graph)
    {
        for (const onnx::TensorProto &tensor : graph.initializer())
            atNode(tensor.name(), [&] { addInitializer(tensor, "value", m_import.decoder.decode(tensor)); });
        for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer()) {
            AttributeProto attribute;
            attribute.set_type(AttributeProto::SPARSE_TENSOR);
            *attribute.mutable_sparse_tensor() = sparse;
            atNode(sparse.values().name(), [&] {
                readSparseValue(addInitializer(sparse.values(), "sparse_value", m_import.decoder.decode(attribute)),
                                sparse);
            });
        }
    }

    /// Only the op itself knows whether it feeds such an input of its subgraph, so the initializer is no constant.
    bool takeAsDefault(const std::string &name, const Node &initializer)
    {
        const Attribute *value = initializer.attributes.find("value");
        if (m_region.kind != RegionKind::Function || !m_import.hasDefaults || !value)
            return false;
        m_import.details.graphs[fileKeyOf(m_region)].defaults[name] = *value;
        m_scope.values.erase(name);
        return true;
    }

    void readInputs(const onnx::GraphProto &graph)
    {
        const std::unordered_map<std::string_view, Value> initializers = m_scope.values;
        for (const onnx::ValueInfoProto &info : graph.input()) {
            const auto initializer = initializers.find(info.name());
            if (initializer != initializers.end() && (m_region.owner || !m_import.hasDefaults)
                && !takeAsDefault(info.name(), *initializer->second.node))
                continue;
            const ValueType type = decodeOnnxType(info.type());
            if (m_region.owner) {
                Node &parameter = m_import.graph.addParameter(m_region, info.name(), type);
                parameter.origins = {parameter.id};
                define(info.name(), parameter.output());
                continue;
            }
            Node &input = addNode({ownDomain, "Input"}, info.name());
            input.outputs = {type};
            input.attributes.set("shape", type.shape);
            if (initializer != initializers.end() && m_scope.values[info.name()] == initializer->second) {
                input.inputs = {initializer->second};
                initializer->second.node->name += "/default";
                m_scope.values.erase(info.name());
            }
            if (info.type().optional_type().elem_type().has_tensor_type() && input.inputs.empty())
                m_import.optionalInputs.push_back(&input);
            define(info.name(), input.output());
            m_import.graph.inputs.push_back({.name = info.name(), .node = &input});
        }
        if (m_region.kind == RegionKind::Body)
            atNode(m_region.owner->name, [this] { checkBodyInputs(*m_region.owner); });
    }

    /// Where no rule of ours will find a value's type, the file's word for it stands.
    void adoptDeclaredType(const onnx::ValueInfoProto &info)
    {
        const auto found = m_scope.values.find(info.name());
        if (found == m_scope.values.end() || !found->second)
            return;
        Node &node = *found->second.node;
        const bool hasRule = opOf(node).infer || roleOf(node) != Role::Plain;
        if (ValueType &type = node.outputs[found->second.index]; !hasRule && type.dtype == DType::Unknown)
            type = decodeOnnxType(info.type());
    }

    void readResults()
    {
        const auto addResult = [this](const std::string &name) {
            if (!m_region.results.emplace_back(lookUp(name)))
                throw Error(fmt::format("The result '{}' is an input that was left out.", name), exportAgain);
        };
        if (!m_instance.graph) {
            std::ranges::for_each(m_instance.function->output(), addResult);
            return;
        }
        for (const onnx::ValueInfoProto &info : m_instance.graph->output()) {
            addResult(info.name());
            adoptDeclaredType(info);
            if (!m_region.owner)
                m_import.graph.outputNames.push_back(info.name());
        }
        for (const onnx::ValueInfoProto &info : m_instance.graph->value_info())
            adoptDeclaredType(info);
        if (m_region.kind == RegionKind::Body)
            declareRowShapes(*m_region.owner);
    }

    void declareRowShapes(Node &loop)
    {
        const LoopForm form = loopForm(loop);
        for (int i = form.carriedCount; i < loop.outputCount(); ++i)
            declareRowShape(loop, i, decodeOnnxType(m_instance.graph->output(form.firstResult + i).type()).shape);
    }

    /// By name. One that refers to an attribute which the caller left out is left out too.
    std::map<std::string_view, const AttributeProto *> attributesOf(const onnx::NodeProto &proto) const
    {
        std::map<std::string_view, const AttributeProto *> attributes;
        for (const AttributeProto &attribute : proto.attribute()) {
            const auto &bound = m_instance.call->attributes;
            if (attribute.ref_attr_name().empty())
                attributes[attribute.name()] = &attribute;
            else if (const auto found = bound.find(attribute.ref_attr_name()); found != bound.end())
                attributes[attribute.name()] = found->second;
        }
        return attributes;
    }

    OpId opIdOf(const onnx::NodeProto &proto) const
    {
        const std::string_view domain = domainOf(proto.domain());
        const auto opset = m_instance.call->opsets->find(domain);
        if (proto.op_type().empty() || domain == ownDomain)
            throw Error("The node has no op that a file may hold.", exportAgain);
        if (opset == m_instance.call->opsets->end())
            throw Error(fmt::format("{} is an op of '{}', for which the model has no opset.", proto.op_type(), domain),
                        exportAgain);
        // These come from --partial, and must not pass for nodes of a GraphDef.
        return {domain == partialDomain ? keptTensorFlowDomain : domain, proto.op_type(), opset->second};
    }

    void readNode(const onnx::NodeProto &proto)
    {
        constexpr int overloadField = 8;
        const auto function =
            m_import.functions.empty()
                ? m_import.functions.end()
                : m_import.functions.find(
                      functionKey(proto.domain(), proto.op_type(), newerField(proto.unknown_fields(), overloadField)));
        const bool isCall = function != m_import.functions.end();
        Node &node = addNode(isCall ? OpId(ownDomain, "Call") : opIdOf(proto), nameOf(proto));
        for (const std::string &input : proto.input())
            node.inputs.push_back(input.empty() ? Value() : lookUp(input));
        node.outputNames.assign(proto.output().begin(), proto.output().end());
        // An op that we do not know may count even those that are left out.
        while (isKnown(node) && !node.inputs.empty() && !node.inputs.back())
            node.inputs.pop_back();
        while (isKnown(node) && !node.outputNames.empty() && node.outputNames.back().empty())
            node.outputNames.pop_back();
        node.outputs.resize(node.outputNames.size());

        if (isCall)
            addCall(node, function->second, attributesOf(proto));
        else
            readAttributes(node, attributesOf(proto));
        m_import.notes.readNode(proto, node);
        for (int i = 0; i < proto.output_size(); ++i)
            define(proto.output(i), node.output(i));
    }

    /// A node may leave out the last results of its regions.
    static void padOutputs(Node &node, int count)
    {
        if (node.outputCount() > count)
            throw Error(fmt::format("It has {}, but its graph gives {}.", counted(node.outputCount(), "output"), count),
                        exportAgain);
        node.outputs.resize(count);
        node.outputNames.resize(count);
    }

    void addCall(Node &node, const LocalFunction &function,
                 std::map<std::string_view, const AttributeProto *> attributes)
    {
        if (m_instance.call->depth == m_import.functions.size())
            throw Error(
                fmt::format("The function '{}' calls itself, directly or through others.", function.proto->name()),
                "Write the recursion as a Loop.");
        for (const AttributeProto &fallback : function.defaults)
            attributes.try_emplace(fallback.name(), &fallback);
        Region &region = m_import.graph.addRegion(node, RegionKind::Call);
        region.sourceName = function.proto->name();
        m_import.pending.push_back(
            {.region = &region,
             .function = function.proto,
             .call = std::make_shared<Call>(Call{&function.opsets, std::move(attributes), m_instance.call->depth + 1}),
             .arguments = Values(node.inputs.begin(), node.inputs.end())});
        countCopy(node);
        node.inputs.clear();
        padOutputs(node, function.proto->output_size());
    }

    Region &addSubgraph(Node &node, RegionKind kind, const onnx::GraphProto &graph)
    {
        // This also stops a graph that is passed to a function from holding itself.
        int depth = 0;
        for (const Scope *scope = &m_scope; scope; scope = scope->outer) {
            if (++depth > nestingLimitOr(defaultReadNesting))
                throw tooDeeplyNested();
        }
        Region &region = m_import.graph.addRegion(node, kind);
        region.sourceName = graph.name();
        m_import.pending.push_back({.region = &region, .graph = &graph, .outer = &m_scope, .call = m_instance.call});
        return region;
    }

    void readAttributes(Node &node, std::map<std::string_view, const AttributeProto *> attributes)
    {
        const auto takeSubgraph = [&](RegionKind kind, std::string_view name) {
            const auto entry = attributes.extract(name);
            if (!entry || !entry.mapped()->has_g())
                throw Error(fmt::format("{} needs a graph in the attribute '{}'.", node.op.name(), name), exportAgain);
            addSubgraph(node, kind, entry.mapped()->g());
            return entry.mapped()->g().output_size();
        };
        for (const auto &[name, attribute] : attributes)
            m_import.notes.readAttribute(*attribute, name, node);
        const Role role = roleOf(node);
        if (role == Role::If) {
            padOutputs(node, takeSubgraph(RegionKind::Then, "then_branch"));
            takeSubgraph(RegionKind::Else, "else_branch");
        } else if (role == Role::Loop && isOnnxOp(node, "Loop")) {
            padOutputs(node, takeSubgraph(RegionKind::Body, "body") - 1);
            node.inputs.resize(std::max<size_t>(node.inputs.size(), 2));
        } else if (role == Role::Loop && isOnnxOp(node, "Scan")) {
            padOutputs(node, takeSubgraph(RegionKind::Body, "body"));
        }
        const bool isControl = !node.regions.empty();
        for (const auto &[name, attribute] : attributes) {
            const std::vector<const onnx::GraphProto *> graphs = graphsIn(*attribute);
            for (size_t i = 0; i < graphs.size() && !isControl; ++i)
                addSubgraph(node, RegionKind::Function, *graphs[i]).attributeName = name;
            if (graphs.empty() && !name.starts_with("_switchyard"))
                node.attributes.set(name, m_import.decoder.decode(*attribute));
        }
        countCopy(node);
        completeOnnxNode(node);
        if (role == Role::Constant && attributes.contains("sparse_value"))
            readSparseValue(node, attributes.at("sparse_value")->sparse_tensor());
        if (node.op.name().starts_with("Optional") || node.op.name() == "ZipMap")
            m_import.details.hasOptionalsOrMaps = true;
    }

    Import &m_import;
    const Instance m_instance;
    Region &m_region;
    Scope &m_scope;
};

void addFunctions(Import &import, const onnx::ModelProto &model, const Opsets &modelOpsets)
{
    constexpr int defaultsField = 11;
    constexpr int overloadField = 13;
    for (const onnx::FunctionProto &proto : model.functions()) {
        LocalFunction &function = import.functions[functionKey(proto.domain(), proto.name(),
                                                               newerField(proto.unknown_fields(), overloadField))];
        // Its nodes will be written under the model's opsets, and ONNX Runtime reads them so too.
        function = {.proto = &proto, .opsets = modelOpsets};
        function.opsets.emplace(onnxDomain, import.graph.opset);
        function.opsets.merge(opsetsOf(proto.opset_import()));
        for (const std::string &field : newerField(proto.unknown_fields(), defaultsField)) {
            if (!function.defaults.emplace_back().ParseFromString(field))
                throw Error(fmt::format("The function '{}' is damaged.", proto.name()), exportAgain);
        }
    }
}

void parseModel(std::string_view bytes, onnx::ModelProto &model)
{
    constexpr int messagesPerSubgraph = 3;
    constexpr int spareMessages = 100;
    if (bytes.size() > largestMessage)
        throw Error("Even without its weights, the model takes more than the 2 GB that protobuf reads.", exportAgain);
    const int maxMessages = messagesPerSubgraph * nestingLimitOr(defaultReadNesting);
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t *>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    stream.SetRecursionLimit(maxMessages + spareMessages);
    if (model.ParseFromCodedStream(&stream) && stream.ConsumedEntireMessage())
        return;
    if (messageDepth(bytes, onnxWeightSteps(), 0) > maxMessages + messagesPerSubgraph)
        throw tooDeeplyNested();
    throw Error("The file is damaged.", "Copy, download or export it again.");
}

/// A model whose own graph only calls functions need not import the default domain.
int defaultOpset(const onnx::ModelProto &model, Opsets opsets)
{
    constexpr int opsetIfUnused = 17;
    for (const onnx::FunctionProto &function : model.functions())
        opsets.merge(opsetsOf(function.opset_import()));
    const auto found = opsets.find(onnxDomain);
    return found == opsets.end() ? opsetIfUnused : found->second;
}

} // namespace

ModelFile readOnnx(const ReadRequest &request)
{
    DetachedWeights weights{.owner = request.content.owner};
    google::protobuf::Arena arena;
    onnx::ModelProto &proto = *google::protobuf::Arena::CreateMessage<onnx::ModelProto>(&arena);
    const std::string slim = detachWeights(request.content.bytes, onnxWeightSteps(), 0, weights);
    parseModel(slim, proto);
    if (proto.graph().output().empty())
        throw Error("The graph has no outputs.", exportAgain);

    ModelFile model;
    const auto details = std::make_shared<OnnxDetails>();
    const Opsets opsets =
        proto.ir_version() < 3 ? Opsets{{std::string(onnxDomain), 1}} : opsetsOf(proto.opset_import());
    Import import{model.graph,
                  *details,
                  NoteReader(*details),
                  OnnxDecoder(weights, request.folder),
                  CopyBudget(request.options.maxNodes),
                  proto.ir_version() >= 4};
    import.notes.readModel(proto);
    model.graph.dialect = &onnxDialect();
    model.graph.opset = defaultOpset(proto, opsets);
    addFunctions(import, proto, opsets);
    model.graph.fileDetails = details;
    if (model.graph.opset > lastCheckedOpset)
        model.warnings.push_back(
            {.cause = fmt::format("The model has opset {}, and Switchyard knows ONNX's ops up to opset {}. They are "
                                  "kept as they are, but cannot be run or folded.",
                                  model.graph.opset, lastCheckedOpset),
             .remedy = fmt::format("Export the model at opset {} or below.", lastCheckedOpset)});

    import.pending.push_back(
        {.region = &model.graph.root(), .graph = &proto.graph(), .call = std::make_shared<Call>(Call{&opsets})});
    while (!import.pending.empty()) {
        // A node takes several bytes of the file, so only copies of functions can pass this.
        if (std::cmp_greater(model.graph.idLimit() - std::min(model.graph.idLimit(), slim.size() / 4),
                             request.options.maxNodes))
            throw tooManyNodes(request.options.maxNodes);
        Instance instance = std::move(import.pending.back());
        import.pending.pop_back();
        RegionReader(import, std::move(instance)).run();
    }
    import.notes.followCalls(model.graph);
    if (model.graph.opset <= lastCheckedOpset)
        unwrapOptionalInputs(model.graph, std::move(import.optionalInputs));
    return model;
}

} // namespace switchyard
