#include "core/dialects/onnx/file/model_builder.h"

#include "core/dialects/onnx/file/fillers.h"
#include "core/dialects/onnx/file/note_writer.h"
#include "core/dialects/onnx/file/onnx_nesting.h"
#include "core/dialects/onnx/file/optional_inputs.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/sparse_constant.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/failure.h"
#include "core/support/ranges.h"
#include "core/support/unique_names.h"
#include "core/tensor/limits.h"

#include <fmt/format.h>

#include <set>
#include <unordered_set>

namespace switchyard {
namespace {

constexpr int firstOpsetWithSparseConstant = 11;
constexpr int firstOpsetWithSequenceIdentity = 14;

/// The oldest that has the opset, and initializers that are no inputs.
int64_t irVersionFor(int opset)
{
    // The first opset of each IR version from 5 on.
    constexpr int firstOpsets[] = {10, 11, 12, 15, 19, 21, 23, 24, 25};
    return 4 + std::ranges::count_if(firstOpsets, [opset](int first) { return first <= opset; });
}

/// An Identity that only holds control edges, which ONNX does not have.
bool onlyWaits(const Node &node)
{
    return roleOf(node) == Role::Identity && !node.controlInputs.empty();
}

Value writtenValue(Value value)
{
    for (value = throughCalls(value); onlyWaits(*value.node);)
        value = throughCalls(value.node->inputs[value.index]);
    return value;
}

std::vector<const Node *> nodesWithCallsInlined(const Region &region)
{
    std::vector<const Node *> nodes;
    std::vector<const Node *> pending(region.nodes.rbegin(), region.nodes.rend());
    while (!pending.empty()) {
        const Node *node = takeLast(pending);
        if (roleOf(*node) == Role::Call)
            pending.insert(pending.end(), node->regions[0]->nodes.rbegin(), node->regions[0]->nodes.rend());
        else if (!onlyWaits(*node))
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
    const bool takesShape = isOnnxOp(node, "Expand") || isOnnxOp(node, "ConstantOfShape");
    if (!takesShape || node.inputs.empty() || !node.inputs.back())
        return;
    if (const Shape &shape = node.inputs.back().type().shape; shape.rank() == 1 && shape.dim(0) > highestRank)
        throw Error(fmt::format("Its result would have {} dimensions.", shape.dim(0)), exportAgain);
}

/// An op that we do not know may find the inputs and outputs of its subgraphs by name, as BeamSearch does.
bool hasFixedNames(const Region &region)
{
    return region.kind == RegionKind::Function;
}

onnx::ValueInfoProto &addNamed(google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> &infos, const std::string &name)
{
    onnx::ValueInfoProto &info = *infos.Add();
    info.set_name(name);
    return info;
}

class ModelBuilder {
public:
    ModelBuilder(const Graph &graph, onnx::ModelProto &model, DetachedWeights &weights)
        : m_graph(graph), m_details(dynamic_cast<const OnnxDetails *>(graph.fileDetails.get())), m_model(model),
          m_weights(weights), m_notes(graph)
    {
    }

    Diagnostics run()
    {
        survey();
        nameInterface();
        addGraph(m_graph.root(), *m_model.mutable_graph(), 0);
        if (m_details && !m_details->graphName.empty())
            m_model.mutable_graph()->set_name(m_details->graphName);
        addFillers(m_model, m_graph.opset, m_valueNames, m_nodeNames);
        m_notes.addAnnotations([this](const ValueKey &key, const Attribute &value) {
            onnx::TensorProto &tensor = addTensor(*m_model.mutable_graph(), m_valueNames.fresh(key.second), value);
            m_notes.describeInitializer(tensor, key.first);
            return tensor.name();
        });
        addHeader();
        std::ranges::move(m_notes.losses(), std::back_inserter(m_warnings));
        checkInterface(m_model.graph().input(), Setting::Inputs,
                       Remedy("Give its shape with {}", {Setting::Shape, {"NAME"}, "?,3"})
                           + Remedy(", or an example of it with {}.", Setting::Feed));
        checkInterface(
            m_model.graph().output(), Setting::Outputs,
            Remedy("ONNX Runtime accepts it. Pin the inputs' shapes with {} if that decides it.", Setting::Shape));
        return std::move(m_warnings);
    }

private:
    /// What is known while one graph is written.
    struct Scope {
        const Region &region;
        onnx::GraphProto &proto;
        int depth = 0;
        /// Each node whose outputs a result may name directly.
        std::unordered_set<const Node *> computed;
        /// Each value that should have an entry in value_info, unless it is an output.
        Values described;
    };

    void survey()
    {
        for (const Region *region : regionsWithin(m_graph.root())) {
            for (const Node *user : region->nodes) {
                for (const Value &input : user->inputs) {
                    if (input && roleOf(*user) != Role::Input && !onlyWaits(*user))
                        ++m_useCounts[keyOf(writtenValue(input))];
                }
            }
            for (size_t i = 0; region->kind != RegionKind::Call && i < region->results.size(); ++i)
                ++m_useCounts[keyOf(writtenValue(region->results[i]))];
            if (!m_captures && describesCaptures(*region))
                m_captures.emplace(m_graph.root());
            if (!hasFixedNames(*region))
                continue;
            for (const Node *parameter : region->parameters)
                m_fixedNames.insert(parameter->name);
            for (const OnnxResult &result : m_notes.detailsOf(*region).results)
                m_fixedNames.insert(m_notes.nameOf(result));
        }
        for (const GraphInput &input : m_graph.inputs) {
            if (!input.node->inputs.empty() && useCount(input.node->inputs[0]) == 0
                && (isOptionalInput(*input.node) || hasSparseValue(*input.node->inputs[0].node)))
                m_mereDefaults.insert(input.node->inputs[0].node);
        }
    }

    /// Other than as an input's default.
    int useCount(Value value) const { return valueOr(m_useCounts, keyOf(value), 0); }

    /// A runtime does not pass types into the subgraphs of every op of its own.
    bool describesCaptures(const Region &region) const
    {
        return hasFixedNames(region) || !m_notes.detailsOf(region).captures.empty();
    }

    /// Whether a result must be a copy of its value, so that what is declared of it stays its own.
    bool standsApart(const OnnxResult *inFile, Value value) const
    {
        return inFile && useCount(value) > 1 && m_notes.claimsMore(*inFile, value);
    }

    void addHeader()
    {
        if (m_details)
            m_model.MergeFromString(m_details->header);
        const bool keepsOpset = m_details && m_details->opset == m_graph.opset;
        m_model.set_ir_version(keepsOpset ? std::max(m_model.ir_version(), irVersionFor(1))
                                          : irVersionFor(m_graph.opset));
        m_model.set_producer_name("Switchyard");
        m_opsets[""] = m_graph.opset;
        for (const auto &[domain, version] : m_opsets) {
            onnx::OperatorSetIdProto &import = *m_model.add_opset_import();
            import.set_domain(domain);
            import.set_version(version);
        }
    }

    void checkInterface(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> &infos, Setting side,
                        const Remedy &remedy)
    {
        const char *what = side == Setting::Inputs ? "input" : "output";
        for (const onnx::ValueInfoProto &info : infos) {
            if (info.type().value_case() == onnx::TypeProto::VALUE_NOT_SET)
                throw Error(
                    {.node = info.name(),
                     .cause = fmt::format("The type of this {} is unknown, or is one that ONNX does not have.", what),
                     .remedy = Remedy("Choose other tensors with {}.", side)});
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
            m_inputNodes.insert(input.node);
        }
        for (size_t i = 0; i < m_graph.outputNames.size(); ++i) {
            const std::string &name = m_graph.outputNames[i];
            const Value result = writtenValue(m_graph.root().results[i]);
            const auto named = m_names.find(keyOf(result));
            if (!m_valueNames.claim(name) && std::ranges::count(m_graph.inputs, name, &GraphInput::name) > 0
                && (named == m_names.end() || named->second != name))
                throw Error(fmt::format("An input and an output are both named '{}', which ONNX does not allow.", name),
                            Remedy("Name the output's tensor with {}.", Setting::Outputs));
            // A subgraph cannot define a name that is in use around it, so a copy at the very end takes this one.
            const bool mayClash = m_fixedNames.contains(name) && result.name() != name;
            if (roleOf(*result.node) != Role::Constant && !mayClash
                && !standsApart(m_notes.resultInFile(m_graph.root(), i), result))
                m_names.try_emplace(keyOf(result), name);
        }
        for (const std::string &name : m_fixedNames)
            m_valueNames.claim(name);
    }

    void nameAsInFile(const Region &region)
    {
        for (const Node *parameter : region.parameters)
            m_names[keyOf(parameter->output())] = parameter->name;
        for (size_t i = 0; i < region.results.size(); ++i) {
            const Value result = region.results[i];
            const OnnxResult *inFile = m_notes.resultInFile(region, i);
            if (inFile && inFile->value == fileKeyOf(result) && result.node->parent == &region
                && roleOf(*result.node) == Role::Plain)
                m_names.try_emplace(keyOf(result), m_notes.nameOf(*inFile));
        }
    }

    const std::string &nameOf(Value value)
    {
        value = writtenValue(value);
        const auto [entry, isNew] = m_names.try_emplace(keyOf(value));
        if (isNew)
            entry->second = m_valueNames.fresh(value.name().empty() ? "value" : m_notes.wantedName(value));
        return entry->second;
    }

    void addGraph(const Region &region, onnx::GraphProto &proto, int depth)
    {
        if (const int deepest = nestingLimitOr(defaultWrittenNesting); depth > deepest)
            throw Error(fmt::format("Control flow is nested more than {} deep here, and ONNX's own libraries read {}.",
                                    deepest, defaultWrittenNesting),
                        Remedy("Pin inputs with {}", Setting::Pin)
                            + Remedy(" so that some of it folds, write a GraphDef, or raise {}.", Setting::MaxNesting));
        proto.set_name(m_details && !region.sourceName.empty()
                           ? region.sourceName
                           : m_graphNames.fresh(!region.sourceName.empty() ? region.sourceName
                                                : region.owner             ? region.owner->name + "/" + region.label()
                                                                           : "main"));
        m_notes.describeGraph(proto, region);
        if (hasFixedNames(region))
            nameAsInFile(region);
        Scope scope{region, proto, depth};
        addInputs(scope);
        for (const Node *node : nodesWithCallsInlined(region)) {
            namingNode(node->name, [&] {
                if (roleOf(*node) == Role::Input)
                    addDefault(*node, proto);
                else if (fitsInitializer(*node, false))
                    addConstant(*node, scope);
                else if (!m_mereDefaults.contains(node))
                    addNode(*node, scope);
            });
        }
        addValueInfo(scope, addOutputs(scope));
    }

    void addInput(Scope &scope, Value value, const ValueType &type)
    {
        m_notes.describeInput(addNamed(*scope.proto.mutable_input(), nameOf(value)), value, type);
        m_notes.place(fileKeyOf(value), scope.proto, nameOf(value));
    }

    void addInputs(Scope &scope)
    {
        const Region &region = scope.region;
        for (size_t i = 0; !region.owner && i < m_graph.inputs.size(); ++i)
            addInput(scope, m_graph.inputs[i].node->output(), m_graph.inputs[i].node->outputs[0]);
        for (const Node *parameter : region.parameters) {
            ValueType type = parameter->outputs[0];
            // ONNX Runtime needs the ranks of a Loop's count and condition.
            if (const int index = scope.proto.input_size(); isOnnxOp(*region.owner, "Loop") && index < 2)
                type = {.dtype = index == 0 ? DType::Int64 : DType::Bool,
                        .shape = type.shape.hasRank() ? type.shape : Shape::scalar()};
            addInput(scope, parameter->output(), type);
        }
        for (const auto &[name, value] : m_notes.detailsOf(region).defaults)
            addTensor(scope.proto, name, value, false);
    }

    void addDefault(const Node &input, onnx::GraphProto &graph)
    {
        if (!m_inputNodes.contains(&input))
            throw Error("It is an input inside a subgraph, which ONNX does not have.",
                        "Write the model as a GraphDef.");
        if (input.inputs.empty() || isOptionalInput(input))
            return;
        if (!fitsInitializer(*input.inputs[0].node, true))
            throw Error("Its default is computed, and ONNX allows only a constant.",
                        Remedy("Pin it with {}.", Setting::Pin));
        addInitializer(*input.inputs[0].node, graph, nameOf(input.output()));
    }

    /// ONNX's checker lets no op read a sparse initializer, so a sparse value stays a Constant node where it can.
    bool fitsInitializer(const Node &node, bool isDefault) const
    {
        if (roleOf(node) != Role::Constant)
            return false;
        const bool canBeNode = !isDefault && m_graph.opset >= firstOpsetWithSparseConstant;
        return node.attributes.find("value") || (hasSparseValue(node) && !canBeNode);
    }

    /// Unless `mayDetach` is false, `value` must outlive the model.
    onnx::TensorProto &addTensor(onnx::GraphProto &graph, const std::string &name, const Attribute &value,
                                 bool mayDetach = true)
    {
        onnx::TensorProto &tensor = *graph.add_initializer();
        if (const auto *decoded = std::get_if<Tensor>(&value)) {
            encodeOnnxTensor(*decoded, tensor, mayDetach ? &m_weights : nullptr);
        } else {
            onnx::AttributeProto opaque;
            encodeOnnxAttribute("value", value, opaque);
            tensor = std::move(*opaque.mutable_t());
        }
        tensor.set_name(name);
        return tensor;
    }

    void addInitializer(const Node &constant, onnx::GraphProto &graph, const std::string &name)
    {
        const Attribute *value = constant.attributes.find("value");
        m_notes.describeInitializer(value ? addTensor(graph, name, *value)
                                          : addTensor(graph, name, denseValueOf(constant), false),
                                    fileIdOf(constant));
        if (!value)
            m_warnings.push_back({.node = name,
                                  .cause = "This sparse initializer is written as a dense one.",
                                  .remedy = "From opset 11 it stays sparse, unless it is also an input."});
    }

    void addConstant(const Node &constant, Scope &scope)
    {
        if (useCount(constant.output()) == 0)
            return;
        addInitializer(constant, scope.proto, nameOf(constant.output()));
        noteDefined(constant.output(), scope);
    }

    void noteDefined(Value value, Scope &scope)
    {
        // A runtime may not know what an op of another domain yields.
        const DType dtype = value.type().dtype;
        if (m_notes.isDeclared(value) || DimensionNamer::hasNames(value)
            || (value.node->op.domain() != onnxDomain && dtype != DType::Unknown && !isHandle(dtype)))
            scope.described.push_back(value);
        m_notes.place(fileKeyOf(value), scope.proto, nameOf(value));
    }

    onnx::NodeProto &startNode(onnx::GraphProto &graph, const std::string &op, const std::string &name)
    {
        onnx::NodeProto &proto = *graph.add_node();
        proto.set_op_type(op);
        proto.set_name(m_nodeNames.fresh(name));
        return proto;
    }

    /// An op may act on whether an optional output is asked for, so one that the file leaves out stays out.
    bool isLeftOut(Value value) const
    {
        const Node &node = *value.node;
        return m_details && roleOf(node) == Role::Plain && value.index < std::ssize(node.outputNames)
               && node.outputNames[value.index].empty() && useCount(value) == 0;
    }

    void addNode(const Node &node, Scope &scope)
    {
        checkRankFromShape(node);
        scope.computed.insert(&node);
        if (roleOf(node) == Role::Identity && needsCopyOfSequence(node.inputs[0])) {
            addCopy(scope.proto, node.inputs[0], nameOf(node.output()));
            return noteDefined(node.output(), scope);
        }
        const std::vector<std::pair<Value, std::string>> aliases = copyHiddenCaptures(node, scope.proto);
        onnx::NodeProto &proto = startNode(scope.proto, node.op.name(), node.name);
        if (node.op.domain() != onnxDomain) {
            proto.set_domain(std::string(
                node.op.domain() == keptTensorFlowDomain ? partialDomain : std::string_view(node.op.domain())));
            m_opsets[proto.domain()] = std::max({m_opsets[proto.domain()], node.op.version(), 1});
        }
        for (const Value &input : node.inputs)
            proto.add_input(input ? nameOf(input) : "");
        for (int i = 0; i < node.outputCount(); ++i) {
            proto.add_output(isLeftOut(node.output(i)) ? "" : nameOf(node.output(i)));
            if (!proto.output(i).empty())
                noteDefined(node.output(i), scope);
        }
        for (const auto &[name, attribute] : node.attributes) {
            if (!name.starts_with("_switchyard"))
                encodeOnnxAttribute(name, attribute, *proto.add_attribute());
        }
        addSubgraphs(node, proto, aliases, scope.depth + 1);
        m_notes.describeNode(proto, node);
    }

    /// With the Identity `a = x` dropped, a subgraph that captured `a` reads `x`, which may be the name of its own
    /// input. Returns each such value with the name of a copy.
    std::vector<std::pair<Value, std::string>> copyHiddenCaptures(const Node &owner, onnx::GraphProto &graph)
    {
        std::set<std::string> hiding;
        for (const Region *region : owner.regions) {
            for (size_t i = 0; hasFixedNames(*region) && i < region->parameters.size(); ++i)
                hiding.insert(region->parameters[i]->name);
        }
        std::vector<std::pair<Value, std::string>> aliases;
        if (hiding.empty() || !m_captures)
            return aliases;
        for (const Value &captured : m_captures->of(owner)) {
            if (hiding.erase(nameOf(captured)) == 0)
                continue;
            aliases.emplace_back(writtenValue(captured), m_valueNames.fresh(nameOf(captured)));
            addCopy(graph, captured, aliases.back().second);
        }
        return aliases;
    }

    void addSubgraphs(const Node &owner, onnx::NodeProto &proto, std::vector<std::pair<Value, std::string>> aliases,
                      int depth)
    {
        const auto swapNames = [&] {
            for (auto &[value, name] : aliases)
                std::swap(m_names.at(keyOf(value)), name);
        };
        swapNames();
        for (const Region *region : owner.regions)
            addGraph(*region, graphFor(*region, proto), depth);
        swapNames();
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

    std::string nameOfResult(const Scope &scope, size_t index, const std::unordered_set<std::string> &listed)
    {
        const Region &region = scope.region;
        if (!region.owner)
            return m_graph.outputNames[index];
        const OnnxResult *inFile = m_notes.resultInFile(region, index);
        if (inFile && hasFixedNames(region))
            return m_notes.nameOf(*inFile);
        const Value result = writtenValue(region.results[index]);
        const std::string &own = nameOf(result);
        const bool canBeNamed = scope.computed.contains(result.node) && !listed.contains(own);
        return canBeNamed && !standsApart(inFile, result) ? own : m_valueNames.fresh(own + "/result");
    }

    /// Returns the names that need no further description.
    std::unordered_set<std::string> addOutputs(const Scope &scope)
    {
        std::unordered_set<std::string> listed;
        for (size_t i = 0; i < scope.region.results.size(); ++i) {
            const Value result = writtenValue(scope.region.results[i]);
            const std::string name = nameOfResult(scope, i, listed);
            if (listed.insert(name).second && name != nameOf(result))
                addCopy(scope.proto, result, name);
            const OnnxResult *inFile = m_notes.resultInFile(scope.region, i);
            m_notes.describeResult(addNamed(*scope.proto.mutable_output(), name), inFile, result);
            if (inFile)
                m_notes.place(inFile->value, scope.proto, name);
            if (inFile && inFile->value == fileKeyOf(result) && roleOf(*result.node) == Role::Constant
                && result.node->parent == &scope.region)
                listed.insert(nameOf(result));
        }
        return listed;
    }

    /// `listed` has the names that are described already.
    void addValueInfo(const Scope &scope, std::unordered_set<std::string> listed)
    {
        auto &infos = *scope.proto.mutable_value_info();
        for (const Value &value : scope.described) {
            if (!listed.contains(nameOf(value)))
                m_notes.describeValue(addNamed(infos, nameOf(value)), value);
        }
        if (!m_captures || !describesCaptures(scope.region))
            return;
        const auto &declared = m_notes.detailsOf(scope.region).captures;
        for (const Value &value : m_captures->of(scope.region)) {
            if ((!hasFixedNames(scope.region) && !declared.contains(fileKeyOf(value)))
                || !listed.insert(nameOf(value)).second)
                continue;
            m_notes.describeCapture(addNamed(infos, nameOf(value)), scope.region, value);
            if (!infos.rbegin()->has_type())
                infos.RemoveLast();
        }
    }

    onnx::NodeProto &addPlainNode(onnx::GraphProto &graph, const char *op, std::initializer_list<std::string> inputs,
                                  const std::string &output)
    {
        onnx::NodeProto &node = startNode(graph, op, output);
        node.mutable_input()->Add(inputs.begin(), inputs.end());
        node.add_output(output);
        return node;
    }

    bool needsCopyOfSequence(Value value) const
    {
        return value.type().dtype == DType::Variant && m_graph.opset < firstOpsetWithSequenceIdentity;
    }

    void addCopy(onnx::GraphProto &graph, Value value, const std::string &name)
    {
        // ONNX Runtime 1.24 fails to load a model in which it can fold an Identity of more than three strings.
        if (const Tensor *constant = constantOf(*value.node); constant && constant->dtype() == DType::String)
            return encodeOnnxAttribute("value", *constant, *addPlainNode(graph, "Constant", {}, name).add_attribute());
        if (!needsCopyOfSequence(value)) {
            addPlainNode(graph, "Identity", {nameOf(value)}, name);
            return;
        }
        if (value.type().elementDType == DType::Unknown)
            throw Error({.node = value.node->name,
                         .cause = fmt::format("Its sequence must be copied, and before opset {} that needs the type of "
                                              "its items, which is not known.",
                                              firstOpsetWithSequenceIdentity),
                         .remedy = Remedy("Write it with {}.",
                                          {Setting::Opset, {}, std::to_string(firstOpsetWithSequenceIdentity)})});
        const Tensor item = Tensor::zeros(value.type().elementDType, {});
        const std::string filler = addTensor(graph, m_valueNames.fresh(name + "/filler"), item, false).name();
        const std::string longer = m_valueNames.fresh(name + "/longer");
        addPlainNode(graph, "SequenceInsert", {nameOf(value), filler}, longer);
        addPlainNode(graph, "SequenceErase", {longer}, name);
    }

    const Graph &m_graph;
    const OnnxDetails *m_details;
    onnx::ModelProto &m_model;
    DetachedWeights &m_weights;
    NoteWriter m_notes;

    std::unordered_map<uint64_t, int> m_useCounts;
    /// Nodes that are only an input's default, and so are written with that input.
    std::unordered_set<const Node *> m_mereDefaults;
    /// Found only if some subgraph describes what it captures.
    std::optional<Captures> m_captures;
    /// The inputs and outputs of the subgraphs that hasFixedNames().
    std::set<std::string> m_fixedNames;
    std::unordered_set<const Node *> m_inputNodes;
    UniqueNames m_valueNames;
    UniqueNames m_nodeNames;
    UniqueNames m_graphNames;
    std::unordered_map<uint64_t, std::string> m_names;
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
