#include "core/dialects/onnx/file/onnx_reader.h"

#include "core/dialects/onnx/file/dimension_names.h"
#include "core/dialects/onnx/file/name_scope.h"
#include "core/dialects/onnx/file/node_checks.h"
#include "core/dialects/onnx/file/note_reader.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/file/type_check.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/sparse_constant.h"
#include "core/io/copy_budget.h"
#include "core/ops/control_flow.h"
#include "core/ops/scan_rows.h"
#include "core/support/context.h"
#include "core/support/text.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>

#include <ranges>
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
std::string functionKey(const std::string &domain, const std::string &name, const std::string &overload)
{
    return fmt::format("{}\n{}\n{}", domainOf(domain), name, overload);
}

Error tooDeeplyNested()
{
    return Error(fmt::format("Subgraphs are nested more than {} deep.", nestingLimitOr(defaultReadNesting)),
                 Remedy("Raise the limit with {} if the model is sound.", Setting::MaxNesting));
}

struct LocalFunction {
    const onnx::FunctionProto *proto = nullptr;
    Opsets opsets;
};

/// One use of a local function, or the model's own graph.
struct Call {
    const Opsets *opsets = nullptr;
    AttributeProtos attributes;
    size_t depth = 0;
};

/// A region that waits for its nodes: a graph, or else a function.
struct Instance {
    Region *region = nullptr;
    const onnx::GraphProto *graph = nullptr;
    const onnx::FunctionProto *function = nullptr;
    const NameScope *outer = nullptr;
    std::shared_ptr<const Call> call;
    Values arguments;
};

/// What the regions of one file share.
struct Import {
    ModelFile &model;
    Graph &graph;
    OnnxDetails &details;
    NoteReader notes;
    OnnxDecoder decoder;
    CopyBudget copies;
    /// Before IR version 4 every initializer had to be listed as an input, so none is meant as one.
    bool hasDefaults = false;
    std::map<std::string, LocalFunction> functions;
    DeclaredTypes declaredTypes;
    std::deque<NameScope> scopes;
    std::vector<Instance> pending;
    std::vector<Node *> optionalInputs;
    bool hasWarnedOfNames = false;
};

class RegionReader {
public:
    RegionReader(Import &import, Instance instance)
        : m_import(import), m_instance(std::move(instance)), m_region(*m_instance.region),
          m_scope(import.scopes.emplace_back(import.graph, m_region, m_instance.outer))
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
            m_scope.defineInput(m_instance.function->input(i),
                                i < std::ssize(m_instance.arguments) ? m_instance.arguments[i] : Value(), m_faults);
        if (m_region.owner)
            blame(*m_region.owner);
        readNodes(graph ? graph->node() : m_instance.function->node());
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

    void addFault(std::string cause, Remedy remedy)
    {
        m_faults.push_back({.cause = std::move(cause), .remedy = std::move(remedy)});
    }

    /// Gives a node the faults that have been found since the last call.
    void blame(const Node &node)
    {
        for (Diagnostic &fault : std::exchange(m_faults, {}))
            switchyard::addFault(m_import.model.faults, node, std::move(fault));
    }

    void readNodes(const NodeProtos &nodes)
    {
        NodeOrder order = m_scope.sort(nodes);
        // ONNX Runtime sorts the model's own graph, but no other.
        if (!m_region.owner && !order.misplaced.empty()) {
            const auto &[index, misplaced] = *order.misplaced.begin();
            m_import.model.warnings.push_back({.node = nameOf(nodes[index]),
                                               .cause = misplaced.cause,
                                               .remedy = "ONNX Runtime accepts that, and converting sorts them."});
            order.misplaced.clear();
        }
        order.cycles.merge(order.misplaced);
        absl::flat_hash_set<std::string_view> names;
        names.reserve(nodes.size());
        for (const int index : order.sorted) {
            throwIfStopped();
            const onnx::NodeProto &proto = nodes[index];
            for (auto [fault, end] = order.cycles.equal_range(index); fault != end; ++fault)
                m_faults.push_back(fault->second);
            if (!proto.name().empty() && !names.insert(proto.name()).second
                && !std::exchange(m_import.hasWarnedOfNames, true))
                m_import.model.warnings.push_back(
                    {.node = proto.name(),
                     .cause = "Another node has the same name, which ONNX Runtime refuses.",
                     .remedy = "Converting makes the names unique."});
            atNode(nameOf(proto), [&] { readNode(proto); });
        }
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
        m_import.notes.readGraph(graph, m_region, [this](const std::string &name) { return m_scope.find(name); });
    }

    /// An initializer means the same at every opset.
    Node &addInitializer(const onnx::TensorProto &tensor, const std::string &attribute, Attribute value)
    {
        Node &node = addNode(onnxOp("Constant", std::min(m_import.graph.opset, lastCheckedOpset)), tensor.name());
        node.attributes.set(attribute, std::move(value));
        node.outputs.resize(1);
        countCopy(node);
        completeConstant(node);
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
        const ByName<Value> initializers = m_scope.values;
        for (const onnx::ValueInfoProto &info : graph.input()) {
            const auto initializer = initializers.find(info.name());
            if (initializer != initializers.end() && (m_region.owner || !m_import.hasDefaults)
                && !takeAsDefault(info.name(), *initializer->second.node))
                continue;
            const ValueType type = decodeOnnxType(info.type());
            if (m_region.owner) {
                Node &parameter = m_import.graph.addParameter(m_region, info.name(), type);
                parameter.origins = {parameter.id};
                defineInput(info, parameter);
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
            if (info.type().value_case() == onnx::TypeProto::VALUE_NOT_SET
                || (info.type().has_tensor_type() && info.type().tensor_type().elem_type() == 0))
                addFault("This input has no type.", "Declare its element type.");
            defineInput(info, input);
            m_import.graph.inputs.push_back(
                {.name = info.name(), .node = &input, .dimensionNames = declaredDimensionNames(info.type())});
        }
    }

    void defineInput(const onnx::ValueInfoProto &info, const Node &input)
    {
        m_scope.defineInput(info.name(), input.output(), m_faults);
        m_import.declaredTypes.declare(input.output(), info.type());
        blame(input);
    }

    void declare(const onnx::ValueInfoProto &info, bool isResult)
    {
        const auto found = m_scope.values.find(info.name());
        if (found == m_scope.values.end() || !found->second)
            return;
        Node &node = *found->second.node;
        // ONNX Runtime passes over what value_info says of a constant.
        if (isResult || roleOf(node) != Role::Constant)
            m_import.declaredTypes.declare(found->second, info.type());
        // Where no rule of ours will find a value's type, the file's word for it stands.
        const bool hasRule = opOf(node).infer || roleOf(node) != Role::Plain;
        if (ValueType &type = node.outputs[found->second.index]; !hasRule && type.dtype == DType::Unknown)
            type = decodeOnnxType(info.type());
    }

    void addResult(const std::string &name)
    {
        Value result = m_scope.use(name, m_faults);
        if (!m_faults.empty())
            m_faults.back().cause = fmt::format("'{}' is an output, but nothing defines it.", name);
        if (!result) {
            addFault(fmt::format("The result '{}' is an input that was left out.", name), exportAgain);
            result = appendStandIn(m_import.graph, m_region, name);
        } else if (m_instance.graph && result.node->parent != &m_region) {
            addFault(fmt::format("One of its subgraphs gives '{}', which is a value from outside.", name),
                     "Pass it through an Identity in the subgraph.");
        }
        m_region.results.push_back(result);
        blame(result.node->parent == &m_region ? *result.node : *m_region.owner);
    }

    void readResults()
    {
        if (!m_instance.graph) {
            for (const std::string &name : m_instance.function->output())
                addResult(name);
            return;
        }
        for (const onnx::ValueInfoProto &info : m_instance.graph->output()) {
            addResult(info.name());
            declare(info, true);
            if (!m_region.owner)
                m_import.graph.outputNames.push_back(info.name());
        }
        // Runtimes take the last of a name.
        for (const onnx::ValueInfoProto &info : m_instance.graph->value_info() | std::views::reverse)
            declare(info, false);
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
    AttributeProtos attributesOf(const onnx::NodeProto &proto) const
    {
        AttributeProtos attributes;
        for (const AttributeProto &attribute : proto.attribute()) {
            const auto &bound = m_instance.call->attributes;
            if (attribute.ref_attr_name().empty())
                attributes[attribute.name()] = &attribute;
            else if (const auto found = bound.find(attribute.ref_attr_name()); found != bound.end())
                attributes[attribute.name()] = found->second;
        }
        return attributes;
    }

    /// Nothing if the file does not say what the op is.
    std::optional<OpId> opIdOf(const onnx::NodeProto &proto)
    {
        const std::string_view domain = domainOf(proto.domain());
        const auto opset = m_instance.call->opsets->find(domain);
        if (proto.op_type().empty() || domain == ownDomain)
            addFault("The node has no op that a file may hold.", exportAgain);
        else if (opset == m_instance.call->opsets->end())
            addFault(fmt::format("{} is an op of '{}', for which the model has no opset.", proto.op_type(), domain),
                     "Add that domain to the model's opset_import.");
        else // Those of the partial domain come from --partial, and must not pass for nodes of a GraphDef.
            return OpId(domain == partialDomain ? keptTensorFlowDomain : domain, proto.op_type(), opset->second);
        return std::nullopt;
    }

    /// Null if the node is no call, or one that does not fit its function.
    const LocalFunction *calleeOf(const onnx::NodeProto &proto)
    {
        const auto found =
            m_import.functions.empty()
                ? m_import.functions.end()
                : m_import.functions.find(functionKey(proto.domain(), proto.op_type(), proto.overload()));
        if (found == m_import.functions.end())
            return nullptr;
        const onnx::FunctionProto &function = *found->second.proto;
        if (proto.input_size() <= function.input_size() && proto.output_size() <= function.output_size())
            return &found->second;
        addFault(fmt::format("The function '{}' has {} and {}, but this call has {} and {}.", function.name(),
                             counted(function.input_size(), "input"), counted(function.output_size(), "output"),
                             proto.input_size(), proto.output_size()),
                 "Remove those that are too many.");
        return nullptr;
    }

    void readNode(const onnx::NodeProto &proto)
    {
        // A stand-in must come before its user.
        SmallVector<Value, 2> inputs;
        for (const std::string &input : proto.input())
            inputs.push_back(input.empty() ? Value() : m_scope.use(input, m_faults));
        const size_t faultsOfNames = m_faults.size();
        const LocalFunction *callee = calleeOf(proto);
        const std::optional<OpId> op = callee ? OpId(ownDomain, "Call") : opIdOf(proto);
        Node &node = addNode(op ? *op : onnxOp(proto.op_type(), lastCheckedOpset + 1), nameOf(proto));
        node.inputs = std::move(inputs);
        node.outputNames.assign(proto.output().begin(), proto.output().end());
        AttributeProtos attributes = attributesOf(proto);
        std::ranges::move(checkNode(node, proto, attributes), std::back_inserter(m_faults));
        if (m_faults.size() > faultsOfNames)
            forgetDefinition(node);
        // An op that we do not know may count even those that are left out, and so does control flow.
        const bool dropsAbsent = isKnown(node) && roleOf(node) < Role::If;
        while (dropsAbsent && !node.inputs.empty() && !node.inputs.back())
            node.inputs.pop_back();
        while (dropsAbsent && !node.outputNames.empty() && node.outputNames.back().empty())
            node.outputNames.pop_back();
        node.outputs.resize(node.outputNames.size());

        if (callee)
            addCall(node, *callee, std::move(attributes));
        else
            readAttributes(node, std::move(attributes));
        m_import.notes.readNode(proto, node);
        for (int i = 0; i < proto.output_size(); ++i)
            m_scope.defineOutput(proto.output(i), node.output(i), m_faults);
        blame(node);
    }

    void addCall(Node &node, const LocalFunction &function, AttributeProtos attributes)
    {
        if (m_instance.call->depth == m_import.functions.size())
            throw Error(
                fmt::format("The function '{}' calls itself, directly or through others.", function.proto->name()),
                "Write the recursion as a Loop.");
        for (const AttributeProto &fallback : function.proto->attribute_proto())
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
        // A call may leave out the last results.
        node.outputs.resize(function.proto->output_size());
        node.outputNames.resize(function.proto->output_size());
    }

    Region &addSubgraph(Node &node, RegionKind kind, const onnx::GraphProto &graph)
    {
        // This also stops a graph that is passed to a function from holding itself.
        if (m_scope.depth() >= nestingLimitOr(defaultReadNesting))
            throw tooDeeplyNested();
        Region &region = m_import.graph.addRegion(node, kind);
        region.sourceName = graph.name();
        m_import.pending.push_back({.region = &region, .graph = &graph, .outer = &m_scope, .call = m_instance.call});
        return region;
    }

    void readAttributes(Node &node, AttributeProtos attributes)
    {
        const auto takeSubgraph = [&](RegionKind kind, std::string_view name) {
            addSubgraph(node, kind, attributes.extract(name).mapped()->g());
        };
        for (const auto &[name, attribute] : attributes)
            m_import.notes.readAttribute(*attribute, name, node);
        const Role role = roleOf(node);
        if (role == Role::If) {
            takeSubgraph(RegionKind::Then, "then_branch");
            takeSubgraph(RegionKind::Else, "else_branch");
        } else if (role == Role::Loop && (isOnnxOp(node, "Loop") || isOnnxOp(node, "Scan"))) {
            takeSubgraph(RegionKind::Body, "body");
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
        if (role == Role::Constant)
            completeConstant(node);
        if (role == Role::Constant && attributes.contains("sparse_value"))
            readSparseValue(node, attributes.at("sparse_value")->sparse_tensor());
        if (node.op.name().starts_with("Optional") || node.op.name() == "ZipMap")
            m_import.details.hasOptionalsOrMaps = true;
    }

    Import &m_import;
    const Instance m_instance;
    Region &m_region;
    NameScope &m_scope;
    /// Those that wait for blame().
    Diagnostics m_faults;
};

void addFunctions(Import &import, const onnx::ModelProto &model, const Opsets &modelOpsets)
{
    for (const onnx::FunctionProto &proto : model.functions()) {
        LocalFunction &function = import.functions[functionKey(proto.domain(), proto.name(), proto.overload())];
        // Its nodes will be written under the model's opsets, and ONNX Runtime reads them so too.
        function = {.proto = &proto, .opsets = modelOpsets};
        function.opsets.emplace(onnxDomain, import.graph.opset);
        function.opsets.merge(opsetsOf(proto.opset_import()));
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

ModelFile importOnnx(const onnx::ModelProto &proto, const DetachedWeights &weights, ModelFolder &folder,
                     int64_t maxNodes)
{
    if (proto.graph().output().empty())
        throw Error("The graph has no outputs.", exportAgain);
    ModelFile model;
    const auto details = std::make_shared<OnnxDetails>();
    const Opsets opsets =
        proto.ir_version() < 3 ? Opsets{{std::string(onnxDomain), 1}} : opsetsOf(proto.opset_import());
    Import import{model,
                  model.graph,
                  *details,
                  NoteReader(*details),
                  OnnxDecoder(weights, folder),
                  CopyBudget(maxNodes),
                  proto.ir_version() >= 4};
    import.notes.readModel(proto);
    model.graph.dialect = &onnxDialect();
    model.graph.opset = details->opset = defaultOpset(proto, opsets);
    addFunctions(import, proto, opsets);
    model.graph.fileDetails = details;

    // A node takes several bytes of the file, so only copies of functions can pass the limit.
    const size_t ownNodes = proto.functions().empty() ? 0 : proto.ByteSizeLong() / 4;
    import.pending.push_back(
        {.region = &model.graph.root(), .graph = &proto.graph(), .call = std::make_shared<Call>(Call{&opsets})});
    while (!import.pending.empty()) {
        if (ownNodes > 0
            && std::cmp_greater(model.graph.idLimit() - std::min(model.graph.idLimit(), ownNodes), maxNodes))
            throw tooManyNodes(maxNodes);
        Instance instance = std::move(import.pending.back());
        import.pending.pop_back();
        RegionReader(import, std::move(instance)).run();
    }
    checkTypes(model.graph, import.declaredTypes, model.faults);
    import.notes.followCalls(model.graph);
    if (model.graph.opset <= lastCheckedOpset)
        unwrapOptionalInputs(model.graph, std::move(import.optionalInputs));
    return model;
}

ModelFile readOnnx(const ReadRequest &request)
{
    DetachedWeights weights{.owner = request.content.owner};
    google::protobuf::Arena arena;
    onnx::ModelProto &proto = *onnx::ModelProto::default_instance().New(&arena);
    parseModel(detachWeights(request.content.bytes, onnxWeightSteps(), 0, weights), proto);
    ModelFile model = importOnnx(proto, weights, request.folder, request.options.maxNodes);
    if (model.graph.opset > lastCheckedOpset)
        model.warnings.push_back(
            {.cause = fmt::format("The model has opset {}, and Switchyard knows ONNX's ops up to opset {}. They are "
                                  "kept as they are, but cannot be checked, run or folded.",
                                  model.graph.opset, lastCheckedOpset),
             .remedy = fmt::format("Export the model at opset {} or below.", lastCheckedOpset)});
    return model;
}

} // namespace switchyard
