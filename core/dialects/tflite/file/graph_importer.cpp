#include "core/dialects/tflite/file/graph_importer.h"

#include "core/dialects/readers.h"
#include "core/dialects/tflite/file/operators.h"
#include "core/dialects/tflite/tflite_dialect.h"
#include "core/io/copy_budget.h"
#include "core/ops/node_factory.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/unique_names.h"
#include "core/tensor/cast.h"
#include "core/tensor/fail.h"

namespace switchyard::tflite {
namespace {

/// An op that calls subgraphs, with the option that names each and the region that it becomes.
struct Caller {
    std::string_view name;
    std::vector<std::pair<std::string_view, RegionKind>> regions;
    /// What the converter adds to the op's name to make that of its first subgraph.
    std::string_view ending;
};

const Caller *callerOf(const OperatorData &op)
{
    using enum RegionKind;
    static const Caller callers[] = {{"IF", {{"then_subgraph", Then}, {"else_subgraph", Else}}, "_true"},
                                     {"WHILE", {{"cond_subgraph", Condition}, {"body_subgraph", Body}}, "_cond"},
                                     {"STABLEHLO_COMPOSITE", {{"decomposition_subgraph", Call}}},
                                     {"CALL_ONCE", {{"init_subgraph", Function}}}};
    const auto *found = std::ranges::find(callers, op.name, &Caller::name);
    return op.isCustom || found == std::end(callers) ? nullptr : found;
}

/// The converter joins the names of the ops that it fused with semicolons, and a colon would spell an output.
std::string shortName(const std::string &name, std::string_view fallback)
{
    std::string first = name.substr(0, name.find(';'));
    std::ranges::replace(first, ':', '_');
    return first.empty() ? std::string(fallback) : first;
}

/// The converter only numbers a loop's variables and its own constants. Spelled as TensorFlow's are, those names are
/// known to say nothing, and so give way to better ones.
std::string parameterName(const std::string &name, size_t index)
{
    const bool isNumbered = name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("arg");
    return shortName(isNumbered ? "" : name, fmt::format("placeholder_{}", index));
}

std::string constantName(const std::string &name)
{
    constexpr std::string_view prefix = "arith.";
    return shortName(name.substr(name.starts_with(prefix) ? prefix.size() : 0), "constant");
}

Tensor firstState(const TensorData &tensor)
{
    const Quantization &quantization = tensor.quantization;
    const double zero = quantization && tensor.type.dtype == DType::Int8 ? quantization.zeroPoint.toDouble() : 0;
    return Tensor::repeatingLast(tensor.firstDims, math::scalarOf(tensor.type.dtype, zero).reshaped({1}));
}

class Importer {
public:
    Importer(const ModelData &data, int64_t maxNodes) : m_data(data), m_maxNodes(maxNodes), m_budget(maxNodes) {}

    ModelFile run(const SignatureData &signature)
    {
        begin({&m_graph.root(), &m_data.subgraphs[signature.subgraph]});
        addInputs(signature);
        addOperators();
        UniqueNames keys;
        for (const auto &[key, tensor] : signature.outputs) {
            m_graph.root().results.push_back(valueOf(tensor, nullptr));
            m_graph.outputNames.push_back(keys.fresh(key.empty() ? "output" : key));
        }
        while (!m_pending.empty())
            fillRegion(takeLast(m_pending));
        return std::move(m_file);
    }

private:
    /// A region that is to hold a copy of a subgraph.
    struct Task {
        Region *region = nullptr;
        const SubgraphData *subgraph = nullptr;
        /// The outer values that the subgraph's inputs stand for, unless they become parameters.
        std::optional<Values> arguments;
        size_t depth = 0;
    };

    void begin(Task task)
    {
        m_task = std::move(task);
        m_values.assign(m_task.subgraph->tensors.size(), {});
        m_budget.spend(m_task.depth > 0 ? m_values.size() : 0);
        m_names = {};
    }

    const TensorData &tensorAt(int index) const { return m_task.subgraph->tensors[index]; }

    Node &append(Node &node)
    {
        node.origins = {node.id};
        m_task.region->append(node);
        return node;
    }

    /// Users also know a tensor by its full name.
    void bind(int tensor, Value value)
    {
        m_values[tensor] = value;
        const std::string &name = tensorAt(tensor).name;
        if (!name.empty() && name != value.name() && name.find(';') == std::string::npos && m_names.claim(name))
            value.node->nameOutput(value.index, name);
    }

    void addInputs(const SignatureData &signature)
    {
        for (const int index : m_task.subgraph->inputs) {
            const TensorData &tensor = tensorAt(index);
            const auto key = std::ranges::find(signature.inputs, index, &SignatureData::Keys::value_type::second);
            const std::string &given = key == signature.inputs.end() ? tensor.name : key->first;
            const std::string name = m_names.fresh(given.empty() ? "input" : given);
            Node &input = append(makeInput(m_graph, name, tensor.type));
            // A value with a name of its own is written under it, with no ":0" added.
            input.nameOutput(0, name);
            tensor.quantization.write(input.attributes, "");
            m_values[index] = input.output();
            m_graph.inputs.push_back({name, &input});
        }
    }

    void fillRegion(Task task)
    {
        if (task.depth > m_data.subgraphs.size())
            throw damaged("its subgraphs call each other in a circle");
        begin(std::move(task));
        Region &region = *m_task.region;
        region.sourceName = shortName(m_task.subgraph->name, "");
        for (size_t i = 0; const int index : m_task.subgraph->inputs) {
            if (m_task.arguments) {
                m_values[index] = (*m_task.arguments)[i++];
                continue;
            }
            const TensorData &tensor = tensorAt(index);
            Node &parameter = m_graph.addParameter(region, m_names.fresh(parameterName(tensor.name, i++)), tensor.type);
            parameter.origins = {parameter.id};
            m_values[index] = parameter.output();
        }
        addOperators();
        for (const int index : m_task.subgraph->outputs)
            region.results.push_back(valueOf(index, region.owner));
        if (std::cmp_greater(m_graph.idLimit() - m_rootNodes, m_maxNodes))
            throw tooManyNodes(m_maxNodes);
    }

    /// A constant becomes a node where it is first used.
    Value valueOf(int index, const Node *user)
    {
        if (index < 0 || m_values[index])
            return index < 0 ? Value() : m_values[index];
        const TensorData &tensor = tensorAt(index);
        const std::string name = m_names.fresh(constantName(tensor.name));
        const bool isEmpty = std::ranges::count(tensor.firstDims, 0) > 0;
        if (isHandle(tensor.type.dtype) || (!tensor.value && !tensor.isVariable && !isEmpty)) {
            const Value standIn = m_values[index] = appendStandIn(m_graph, *m_task.region, name);
            addFault(
                m_file.faults, user ? *user : *standIn.node,
                {.cause = fmt::format("The tensor '{}' has no data, and no op computes it before it is used.", name),
                 .remedy = exportAgain});
            return standIn;
        }
        Node &constant = append(makeConstant(m_graph, name,
                                             tensor.isVariable ? firstState(tensor)
                                             : tensor.value    ? tensor.value
                                                               : Tensor::zeros(tensor.type.dtype, tensor.firstDims)));
        tensor.quantization.write(constant.attributes, "");
        if (tensor.isSparse)
            constant.attributes.set("stored_sparse", true);
        return m_values[index] = constant.output();
    }

    /// Null if the option names no subgraph.
    const SubgraphData *subgraphNamedBy(const OperatorData &op, std::string_view option) const
    {
        const auto *index = std::get_if<int64_t>(op.options.find(option));
        return index && *index >= 0 && *index < std::ssize(m_data.subgraphs) ? &m_data.subgraphs[*index] : nullptr;
    }

    std::string nameOf(const OperatorData &op) const
    {
        if (const Caller *caller = callerOf(op); caller && !caller->ending.empty()) {
            const SubgraphData *first = subgraphNamedBy(op, caller->regions[0].first);
            if (const size_t end = first ? first->name.rfind(caller->ending) : 0; end != 0 && end != std::string::npos)
                return shortName(first->name.substr(0, end), op.name);
        }
        if (const auto *shared = std::get_if<std::string>(op.options.find("shared_name")); shared && !shared->empty())
            return shortName(*shared, op.name);
        if (op.name == "ASSIGN_VARIABLE" && !op.inputs.empty() && op.inputs[0] >= 0 && m_values[op.inputs[0]])
            return m_values[op.inputs[0]].node->name + "/assign";
        return shortName(op.outputs.empty() ? "" : tensorAt(op.outputs[0]).name, op.name);
    }

    void addRegions(Node &node, const OperatorData &op, const Caller &caller)
    {
        node.op = {domain, op.name};
        if (const Attribute *name = op.options.find("name"))
            node.attributes.set("name", *name);
        const size_t ownInputs = roleOf(node) == Role::If ? 1 : 0;
        if (op.hasUnknownOption)
            throw Error("It has an option that is newer than Switchyard.");
        if (node.inputs.size() < ownInputs || std::ranges::count(node.inputs, Value()) > 0)
            throw Error("One of its inputs is missing.");
        const Values arguments(node.inputs.begin() + ownInputs, node.inputs.end());
        for (const auto &[option, kind] : caller.regions) {
            const SubgraphData *subgraph = subgraphNamedBy(op, option);
            if (!subgraph)
                throw Error("It calls a subgraph that the file lacks.");
            if (subgraph->inputs.size() != arguments.size())
                math::fail("It passes {} values to a subgraph that takes {}.", arguments.size(),
                           subgraph->inputs.size());
        }
        for (const auto &[option, kind] : caller.regions) {
            Region &region = m_graph.addRegion(node, kind);
            region.attributeName = kind == RegionKind::Function ? "init" : "";
            m_pending.push_back({&region, subgraphNamedBy(op, option),
                                 isLoop(node) ? std::nullopt : std::optional(arguments), m_task.depth + 1});
        }
        // A branch uses outer values directly.
        if (!isLoop(node))
            node.inputs.resize(ownInputs);
    }

    void addOperators()
    {
        for (const OperatorData &op : m_task.subgraph->operators) {
            throwIfStopped();
            Node &node = m_graph.makeNode({customDomain, op.name}, m_names.fresh(nameOf(op)));
            for (const int index : op.inputs)
                node.inputs.push_back(valueOf(index, &node));
            for (const int index : op.outputs)
                node.outputs.push_back(tensorAt(index).type);
            append(node);
            try {
                if (const Caller *caller = callerOf(op))
                    addRegions(node, op, *caller);
                else
                    defineNode(node, op, *m_task.subgraph);
            } catch (const Error &error) {
                addFault(m_file.faults, node, {.cause = error.diagnostic().cause, .remedy = exportAgain});
                forgetDefinition(node);
            }
            for (int output = 0; const int index : op.outputs)
                bind(index, node.output(output++));
            if (m_task.depth > 0)
                m_budget.spendOn(node);
        }
        m_rootNodes = m_task.depth == 0 ? m_graph.idLimit() : m_rootNodes;
    }

    const ModelData &m_data;
    int64_t m_maxNodes;
    CopyBudget m_budget;
    ModelFile m_file = {Graph(dialect())};
    Graph &m_graph = m_file.graph;
    size_t m_rootNodes = 0;
    std::vector<Task> m_pending;

    /// These three are of the region in hand.
    Task m_task;
    Values m_values;
    UniqueNames m_names;
};

} // namespace

ModelFile importGraph(const ModelData &data, const SignatureData &signature, int64_t maxNodes)
{
    return Importer(data, maxNodes).run(signature);
}

SignatureData plainSignature(const ModelData &data, int subgraph)
{
    SignatureData signature = {.subgraph = subgraph};
    for (const int index : data.subgraphs[subgraph].outputs)
        signature.outputs.emplace_back(data.subgraphs[subgraph].tensors[index].name, index);
    return signature;
}

} // namespace switchyard::tflite
