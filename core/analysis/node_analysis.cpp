#include "core/analysis/node_analysis.h"

#include "core/ops/kernel_call.h"
#include "core/ops/op.h"

namespace switchyard {
namespace {

constexpr size_t maxBytesForShapes = size_t{16} << 10;
/// An intermediate value of folding may exceed the constants that it comes from by this many bytes.
constexpr size_t spareBytesForFolding = size_t{4} << 20;
constexpr size_t maxValuesPerConstant = 16;
constexpr int64_t maxPartlyKnownElements = 64;

void forgetShapes(Node &node)
{
    for (ValueType &type : node.outputs)
        type = {.dtype = type.dtype};
}

/// Empty if the node must stay, or if the kernel fails: the node may lie in a branch that never runs.
Tensors tryKernel(const Node &node, const Tensors &inputs, size_t maxBytes)
{
    SmallVector<const Tensor *, 4> given;
    for (const Tensor &input : inputs)
        given.push_back(input ? &input : nullptr);
    Tensors outputs(node.outputCount());
    try {
        if (opOf(node).isLeftToRuntime && opOf(node).isLeftToRuntime(node, inputs))
            return {};
        const AllocationLimit limit(maxBytes);
        KernelCall call(node, given, outputs, nullptr);
        opOf(node).evaluate(call);
    } catch (const Error &) {
        return {};
    }
    const auto isPlain = [](const Tensor &output) { return output && !isHandle(output.dtype()); };
    return std::ranges::all_of(outputs, isPlain) ? outputs : Tensors{};
}

bool isIndexType(DType dtype)
{
    return dtype == DType::Int32 || dtype == DType::Int64;
}

Tensor filledMask(const Dims &dims, bool known)
{
    return Tensor::of<bool>(dims, std::vector<bool>(elementCount(dims), known));
}

class NodeAnalysis {
public:
    NodeAnalysis(Node &node, std::vector<NodeFacts> &facts) : m_node(node), m_facts(facts), m_own(facts[node.id]) {}

    void passInputsOn()
    {
        for (int i = 0; i < std::min<int>(m_node.outputCount(), m_node.inputs.size()); ++i) {
            if (const KnownValue *known = findKnown(m_facts, m_node.inputs[i]))
                set(i, *known);
        }
        m_own.sourceBytes = sourceBytes();
    }

    bool evaluate(Evaluation evaluation, size_t &spareBytes)
    {
        if (!std::ranges::all_of(m_node.inputs, [this](Value input) { return !input || constant(input); }))
            return false;
        const size_t bytes = sourceBytes();
        const size_t limit = evaluation == Evaluation::ForShapes
                                 ? maxBytesForShapes
                                 : std::clamp(spareBytes, maxBytesForShapes, bytes + spareBytesForFolding);
        Tensors inputs;
        for (const Value &input : m_node.inputs) {
            if (inputs.emplace_back(input ? *constant(input) : Tensor()) && inputs.back().byteSize() > limit)
                return true;
        }
        size_t outputBytes = 0;
        const Tensors outputs = tryKernel(m_node, inputs, limit);
        for (int i = 0; i < std::ssize(outputs); ++i) {
            outputBytes += outputs[i].byteSize();
            set(i, {.elements = outputs[i]});
        }
        m_own.sourceBytes = std::min(bytes, outputBytes);
        spareBytes -= std::min(spareBytes, outputBytes);
        return true;
    }

    /// Runs the kernel on the elements that are known, then on the masks that say which those are.
    void evaluatePartly(InputRange copied)
    {
        const int count = static_cast<int>(m_node.inputs.size());
        Tensors elements(count);
        Tensors masks(count);
        bool anyKnown = false;
        for (int i = 0; i < count; ++i) {
            const Value input = m_node.inputs[i];
            if (!input)
                continue;
            if (!copied.holds(m_node, i)) {
                if (!constant(input))
                    return;
                masks[i] = elements[i] = *constant(input);
                continue;
            }
            if (!isSmallIndex(input.type()))
                return;
            const KnownValue *known = findKnown(m_facts, input);
            elements[i] = known ? known->elements : Tensor::zeros(input.type().dtype, input.type().shape.dims());
            masks[i] = known && known->mask ? known->mask : filledMask(elements[i].dims(), known != nullptr);
            anyKnown = anyKnown || known;
        }
        if (!anyKnown)
            return;
        const Tensors outputs = tryKernel(m_node, elements, maxBytesForShapes);
        const Tensors outputMasks = tryKernel(m_node, masks, maxBytesForShapes);
        for (size_t i = 0; i < std::min(outputs.size(), outputMasks.size()); ++i)
            setPartly(static_cast<int>(i), outputs[i], outputMasks[i]);
    }

    void castPartly()
    {
        const KnownValue *known = m_node.inputs.empty() ? nullptr : findKnown(m_facts, m_node.inputs[0]);
        if (!known || !known->mask || !isIndexType(m_node.outputs.at(0).dtype))
            return;
        for (const Tensor &output : tryKernel(m_node, {known->elements}, maxBytesForShapes))
            setPartly(0, output, known->mask);
    }

    /// `false and x` and `true or x` are known whatever a scalar x is.
    void shortCircuit(bool decisive)
    {
        const auto isScalar = [](Value input) { return input && input.type().shape.rank() == 0; };
        if (!std::ranges::all_of(m_node.inputs, isScalar))
            return;
        for (const Value &input : m_node.inputs) {
            if (constant(input) && *constant(input) == Tensor::scalar(decisive))
                set(0, {.elements = *constant(input)});
        }
    }

private:
    static bool isSmallIndex(const ValueType &type)
    {
        const auto isSmall = [](int64_t dim) { return dim <= maxPartlyKnownElements; };
        return isIndexType(type.dtype) && type.shape.isFullyKnown() && type.shape.rank() <= 2
               && std::ranges::all_of(type.shape.dims(), isSmall);
    }

    const Tensor *constant(Value value) const { return m_facts[value.node->id].constant(value.index); }

    size_t sourceBytes() const
    {
        size_t bytes = 0;
        for (auto input = m_node.inputs.begin(); input != m_node.inputs.end(); ++input) {
            if (*input && std::find(m_node.inputs.begin(), input, *input) == input)
                bytes += m_facts[input->node->id].sourceBytes;
        }
        return bytes;
    }

    void set(int index, KnownValue value)
    {
        m_node.outputs[index].dtype = value.elements.dtype();
        m_node.outputs[index].shape = value.elements.dims();
        m_own.values.resize(m_node.outputCount());
        m_own.values[index] = std::move(value);
    }

    void setPartly(int index, const Tensor &elements, const Tensor &mask)
    {
        if (mask.dtype() != DType::Bool || mask.dims() != elements.dims())
            return;
        const auto known = std::ranges::count(mask.values<bool>(), true);
        if (known > 0)
            set(index, {.elements = elements, .mask = known == mask.size() ? Tensor() : mask});
    }

    Node &m_node;
    const std::vector<NodeFacts> &m_facts;
    NodeFacts &m_own;
};

} // namespace

Tensors tryKernel(const Node &node, const Tensors &inputs)
{
    return tryKernel(node, inputs, maxBytesForShapes);
}

const KnownValue *findKnown(const std::vector<NodeFacts> &facts, Value value)
{
    if (!value)
        return nullptr;
    const std::vector<KnownValue> &values = facts[value.node->id].values;
    return value.index < std::ssize(values) && values[value.index].elements ? &values[value.index] : nullptr;
}

bool applyRule(const std::function<void(InferCall &)> &rule, Node &node, std::vector<NodeFacts> &facts)
{
    SmallVector<const KnownValue *, 4> inputs;
    for (const Value &input : node.inputs)
        inputs.push_back(findKnown(facts, input));
    SmallVector<KnownValue, 2> outputs(node.outputCount());
    try {
        InferCall call(node, inputs, outputs);
        rule(call);
    } catch (const Error &) {
        forgetShapes(node);
        return false;
    }
    if (std::ranges::any_of(outputs, [](const KnownValue &output) { return bool(output.elements); }))
        facts[node.id].values.assign(outputs.begin(), outputs.end());
    return true;
}

void analyzeNode(Node &node, std::vector<NodeFacts> &facts, Evaluation evaluation, size_t *spareBytes)
{
    size_t unbounded = SIZE_MAX / 2;
    size_t &spare = spareBytes ? *spareBytes : unbounded;
    const Op &op = opOf(node);
    NodeFacts &own = facts[node.id] = {};
    if (const Tensor *value = constantOf(node)) {
        node.outputs = {{.dtype = value->dtype(), .shape = value->dims()}};
        const Tensor &stored = value->repeatedHead() ? *value->repeatedHead() : *value;
        own = {.values = {{.elements = *value}}, .sourceBytes = stored.byteSize()};
        spare += maxValuesPerConstant * own.sourceBytes;
        return;
    }
    if (op.infer || op.evaluate)
        forgetShapes(node);
    if (op.infer && !applyRule(op.infer, node, facts))
        return;

    NodeAnalysis analysis(node, facts);
    if (op.role == Role::Identity || op.role == Role::Enter)
        return analysis.passInputsOn();
    const auto holdsHandle = [](const ValueType &type) { return isHandle(type.dtype); };
    if (op.role != Role::Plain || !op.evaluate || node.outputs.empty() || !own.values.empty() || isStateful(node)
        || std::ranges::any_of(node.outputs, holdsHandle) || analysis.evaluate(evaluation, spare))
        return;
    if (op.copiesFrom)
        analysis.evaluatePartly(*op.copiesFrom);
    else if (op.meaning == Meaning::Cast)
        analysis.castPartly();
    else if (op.meaning == Meaning::And || op.meaning == Meaning::Or)
        analysis.shortCircuit(op.meaning == Meaning::Or);
}

} // namespace switchyard
