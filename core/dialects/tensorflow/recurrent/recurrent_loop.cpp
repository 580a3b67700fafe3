#include "core/dialects/tensorflow/recurrent/recurrent_loop.h"

#include "core/analysis/trip_count.h"
#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/recurrent/step_reader.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"

namespace switchyard::recurrent {
namespace {

using lowering::listOpOf;

/// Enough for a dozen stacked cells. It also bounds the recursion of a trial.
constexpr size_t maxBodyNodes = 1000;
/// TensorFlow 1 nests its limits three deep.
constexpr int maxLimitDepth = 6;

/// A value as `live` for the entries that still have steps, and `ended` for the others.
struct Masked {
    Value live;
    /// Null if the value is not masked.
    Value ended;
};

class LoopReader {
public:
    LoopReader(const Node &loop, const Knowledge &knowledge)
        : m_loop(loop), m_form(loopForm(loop)), m_knowledge(knowledge), m_step(knowledge)
    {
    }

    RecurrentLoop read()
    {
        declareInputs();
        std::vector<int> lists;
        for (int index = 0; index < m_form.carriedCount; ++index) {
            if (isCounter(m_loop, index))
                m_found.counters.push_back(index);
            else
                (listOpOf(*m_form.next(index).node) ? lists : m_states).push_back(index);
        }
        readStates();
        for (const int index : lists)
            readList(index);
        readLimits();
        runTrial();
        return std::move(m_found);
    }

private:
    bool isOutside(Value value) const
    {
        return value.node->parent != m_form.body && value.node->parent != m_form.condition;
    }

    bool isTime(Value value) const
    {
        const Node &node = *sourceOf(value).node;
        return node.isParameter() && node.parent == m_form.body && isIterationNumber(m_loop, parameterIndex(node));
    }

    /// The tensor of which this node reads the row for the step; null if it does something else.
    Value inputReadBy(const Node &node) const
    {
        if (isTensorFlowOp(node, "GatherV2")) {
            const bool takesRow = isTime(node.inputs[1]) && isConstantInt(node.inputs[2], 0);
            return takesRow && isOutside(node.inputs[0]) ? node.inputs[0] : Value();
        }
        if (!isOneOf(node, {"TensorListGetItem", "TensorArrayReadV3"}) || !isTime(node.inputs[1]))
            return {};
        const Node &filler = *sourceOf(node.inputs[listOpOf(node)->list]).node;
        if (!isOutside(filler.output()))
            return {};
        if (isTensorFlowOp(filler, "TensorListFromTensor"))
            return filler.inputs[0];
        if (!isTensorFlowOp(filler, "TensorArrayScatterV3") || !lowering::countsFromZero(filler.inputs[1]))
            return {};
        // A longer array would give zeros past its rows.
        const Node &maker = *sourceOf(filler.inputs[3]).node;
        const bool isFull =
            isTensorFlowOp(maker, "TensorArrayV3") && sizeHeldBy(maker.inputs[0]) == sizeOfAxis(filler.inputs[2], 0);
        return isFull ? filler.inputs[2] : Value();
    }

    void declareInputs()
    {
        for (const Node *node : m_form.body->nodes) {
            if (const Value input = inputReadBy(*node)) {
                require(input.type().shape.rank() == 3);
                m_reads.push_back(node->output());
                m_sources.push_back(m_step.declare(node->output()));
                m_found.inputs.push_back(input);
            }
        }
        require(!m_reads.empty());
        m_steps = sizeOfAxis(m_found.inputs[0], 0);
        for (const Value &other : std::span(m_found.inputs).subspan(1))
            require(sizeOfAxis(other, 0) == m_steps && sizeOfAxis(other, 1) == sizeOfAxis(m_found.inputs[0], 1));
    }

    /// Sees through a choice by `time < lengths`, however that is spelled.
    Masked unmask(Value value)
    {
        const Node &select = *sourceOf(value).node;
        if (meaningOf(select) != Meaning::Select)
            return {value};
        const Node *test = select.inputs[0].node;
        // Select takes a vector as a choice of rows, and SelectV2 a column.
        if (select.op.name() == "SelectV2") {
            require(isTensorFlowOp(*test, "ExpandDims")
                    && (isConstantInt(test->inputs[1], 1) || isConstantInt(test->inputs[1], -1)));
            test = test->inputs[0].node;
        }
        const Meaning meaning = meaningOf(*test);
        const bool hasTimeFirst = meaning == Meaning::Less || meaning == Meaning::GreaterEqual;
        require(hasTimeFirst || meaning == Meaning::Greater || meaning == Meaning::LessEqual);
        const Value lengths = test->inputs[hasTimeFirst ? 1 : 0];
        require(isTime(test->inputs[hasTimeFirst ? 0 : 1]) && lengths.type().shape.rank() <= 1);
        require((isOutside(lengths) || constantOf(*lengths.node)) && (!m_found.lengths || m_found.lengths == lengths));
        m_found.lengths = lengths;
        const bool testsForLive = meaning == Meaning::Less || meaning == Meaning::Greater;
        const Masked masked = {select.inputs[testsForLive ? 1 : 2], select.inputs[testsForLive ? 2 : 1]};
        require(widthOf(masked.live) == widthOf(value));
        return masked;
    }

    void readStates()
    {
        std::vector<StateChange> changes;
        std::vector<Masked> nextValues;
        for (const int index : m_states) {
            require(widthOf(m_form.first(index)) == widthOf(m_form.parameter(index)));
            changes.push_back({m_step.declare(m_form.parameter(index))});
            nextValues.push_back(unmask(m_form.next(index)));
        }
        for (size_t i = 0; i < changes.size(); ++i) {
            const auto [live, ended] = nextValues[i];
            require(!m_found.lengths || (ended && m_step.formOf(ended) == changes[i].now));
            changes[i].next = m_step.formOf(live);
        }
        m_found.layers = matchLayers(m_step.atoms(), m_sources, changes);
        for (Layer &layer : m_found.layers) {
            m_outputs.push_back(changes[layer.states[0]].next);
            for (int &state : layer.states)
                state = m_states[state];
        }
    }

    void readList(int index)
    {
        const Node &write = *m_form.next(index).node;
        const Node &maker = *sourceOf(m_form.first(index)).node;
        require(isOneOf(write, {"TensorListSetItem", "TensorArrayWriteV3"})
                && isOneOf(maker, {"TensorListReserve", "TensorArrayV3"})
                && write.inputs[listOpOf(write)->list] == m_form.parameter(index));
        const Size size = sizeHeldBy(maker.inputs[listOpOf(maker)->size]);
        const bool isMasked = bool(m_found.lengths);
        const bool keepsOnlyLast = !isTime(write.inputs[1]);
        require(keepsOnlyLast ? isConstantInt(write.inputs[1], 0) && size == 1 && !isMasked : size == m_steps);

        const auto [live, ended] = unmask(write.inputs[2]);
        require(bool(ended) == isMasked && (!ended || m_step.formOf(ended).terms.empty()));
        const auto layer = std::ranges::find(m_outputs, m_step.formOf(live));
        require(layer != m_outputs.end());
        for (const lowering::Use &use : m_knowledge.usesOf(m_loop.output(index))) {
            require(
                use.node
                && isOneOf(*use.node, {"TensorListStack", "TensorListGetItem", "TensorListGather", "TensorListLength",
                                       "TensorArrayGatherV3", "TensorArrayReadV3", "TensorArraySizeV3"}));
        }
        m_found.lists.push_back({index, static_cast<int>(layer - m_outputs.begin()), keepsOnlyLast});
    }

    /// Whether no entry has a step left at this limit. TensorFlow 1 gives min(steps, max(1, max(lengths))).
    bool coversAllSteps(Value limit, int depth = 0) const
    {
        const Node &node = *sourceOf(limit).node;
        if (isAtMost(m_steps, sizeHeldBy(limit)))
            return true;
        const auto covers = [&](Value part) { return depth < maxLimitDepth && coversAllSteps(part, depth + 1); };
        if (meaningOf(node) == Meaning::Minimum)
            return std::ranges::all_of(node.inputs, covers);
        if (meaningOf(node) == Meaning::Maximum)
            return std::ranges::any_of(node.inputs, covers);
        return isTensorFlowOp(node, "Max") && m_found.lengths && sourceOf(node.inputs[0]) == sourceOf(m_found.lengths);
    }

    void readLimits()
    {
        const LoopTests tests = findLoopTests(m_loop);
        require(tests.others.empty() && !tests.bounds.empty());
        for (const auto &[counter, limit, inclusive] : tests.bounds) {
            require(!inclusive && isIterationNumber(m_loop, counter) && (isOutside(limit) || constantOf(*limit.node)));
            m_found.limits.push_back(limit);
            m_found.mayEndEarly = m_found.mayEndEarly || !coversAllSteps(limit);
        }
    }

    /// By keyOf(), the values of one step.
    using StepValues = std::map<uint64_t, Tensor>;

    Tensor evaluate(Value value, StepValues &values) const
    {
        if (const auto found = values.find(keyOf(value)); found != values.end())
            return found->second;
        if (const Tensor *constant = m_knowledge.constant(value))
            return *constant;
        const Node &node = *value.node;
        require(!isOutside(value) && !node.isParameter());
        Tensors inputs;
        for (const Value &input : node.inputs)
            inputs.push_back(evaluate(input, values));
        const Tensors outputs = roleOf(node) == Role::Identity ? inputs : runKernel(node, inputs);
        for (int index = 0; index < node.outputCount(); ++index)
            values[keyOf(node.output(index))] = outputs[index];
        return outputs[value.index];
    }

    void runTrial() const
    {
        uint32_t seed = 0;
        Tensors sources;
        for (const Value &read : m_reads)
            sources.push_back(madeUp({trialSteps, trialBatch, widthOf(read)}, ++seed));
        std::map<int, Tensor> states;
        for (const int index : m_states)
            states[index] = madeUp({trialBatch, widthOf(m_form.parameter(index))}, ++seed);
        const Tensor lengths = m_found.lengths ? madeUpLengths(m_found.lengths.type().dtype) : Tensor();

        std::map<int, Tensor> lastStates;
        for (const Layer &layer : m_found.layers) {
            const Tensor x = math::concat(transformed(layer.sources, [&](int source) { return sources[source]; }), 2);
            const Tensors outputs =
                runCell(layer.cell, x, transformed(layer.states, [&](int state) { return states[state]; }), lengths);
            sources.push_back(outputs[0]);
            for (size_t i = 0; i < layer.states.size(); ++i)
                lastStates[layer.states[i]] = outputs[i + 1];
        }

        for (int64_t time = 0; time < trialSteps; ++time) {
            StepValues values = valuesAtStart(time, sources, states, lengths);
            for (auto &[index, state] : states)
                state = evaluate(m_form.next(index), values);
            for (const RecurrentLoop::List &list : m_found.lists) {
                require(agree(evaluate(m_form.next(list.carried).node->inputs[2], values),
                              math::rowOf(sources[m_reads.size() + list.layer], time)));
            }
        }
        for (const auto &[index, state] : states)
            require(agree(state, lastStates[index]));
    }

    StepValues valuesAtStart(int64_t time, const Tensors &sources, const std::map<int, Tensor> &states,
                             const Tensor &lengths) const
    {
        StepValues values;
        for (const auto &[key, row] : m_step.repeatedRows())
            values[key] = math::broadcastTo(tensorOf(row), {trialBatch, std::ssize(row)});
        for (size_t i = 0; i < m_reads.size(); ++i)
            values[keyOf(m_reads[i])] = math::rowOf(sources[i], time);
        for (const auto &[index, state] : states)
            values[keyOf(m_form.parameter(index))] = state;
        for (const int index : m_found.counters) {
            const Value counter = m_form.parameter(index);
            values[keyOf(counter)] = math::scalarOf(counter.type().dtype, static_cast<double>(time));
        }
        if (lengths)
            values[keyOf(m_found.lengths)] = lengths;
        return values;
    }

    const Node &m_loop;
    const LoopForm m_form;
    const Knowledge &m_knowledge;
    StepReader m_step;
    RecurrentLoop m_found;
    /// For each input, its row in the body and that row's form.
    Values m_reads;
    std::vector<Form> m_sources;
    Size m_steps;
    std::vector<int> m_states;
    /// The next hidden state of each layer.
    std::vector<Form> m_outputs;
};

} // namespace

bool mayBeRecurrent(const Node &node)
{
    if (!isLoop(node) || node.regions[1]->nodes.size() > maxBodyNodes)
        return false;
    // An effect would be lost with the loop.
    const auto isPlain = [](const Region *region) {
        return region->controlResults.empty()
               && std::ranges::all_of(region->nodes, [](const Node *inner) { return inner->regions.empty(); });
    };
    const auto multiplies = [](const Node *inner) {
        return meaningOf(*inner) == Meaning::MatMul || isOneOf(*inner, {"LSTMBlockCell", "GRUBlockCell"});
    };
    return std::ranges::all_of(node.regions, isPlain) && std::ranges::any_of(node.regions[1]->nodes, multiplies);
}

RecurrentLoop readRecurrentLoop(const Node &loop, const Knowledge &knowledge)
{
    return LoopReader(loop, knowledge).read();
}

} // namespace switchyard::recurrent
