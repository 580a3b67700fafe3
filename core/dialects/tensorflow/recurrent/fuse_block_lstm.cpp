// A BlockLSTM gives seven tensors for every step, where ONNX gives the hidden states and the last cell. TensorFlow's
// own wrapper reads the last cell in one of two ways:
//
//     cells[-1]
//     gather_nd(concat([first[None], cells]), stack([lengths, range(batch)], axis=1))
//
// With the second, it also multiplies the hidden states by tile(transpose(sequence_mask(lengths))[..., None]).

#include "core/analysis/trip_count.h"
#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/recurrent/layer_writer.h"
#include "core/dialects/tensorflow/recurrent/match_layers.h"
#include "core/dialects/tensorflow/recurrent/step_reader.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/tensor/rearrange.h"

namespace switchyard::recurrent {
namespace {

enum Input { StepCount, X, FirstCell, FirstHidden, Matrix };
enum Output { Cells = 1, Hiddens = 6 };

class BlockLstmFusion {
public:
    BlockLstmFusion(Fusion &fusion, Node &node) : m_fusion(fusion), m_knowledge(fusion.knowledge), m_node(node) {}

    void run()
    {
        const Cell cell = readCell();
        m_fusion.requireInRuntime(cell);
        runTrial(cell);
        const bool runsAll = sizeHeldBy(m_node.inputs[StepCount]) == sizeOfAxis(m_node.inputs[X], 0);
        for (int index = 0; index < Hiddens; ++index)
            require(index == Cells || m_knowledge.usesOf(m_node.output(index)).empty());
        std::vector<Taker> takers;
        for (const lowering::Use &use : m_knowledge.usesOf(m_node.output(Cells))) {
            require(use.node != nullptr);
            takers.push_back(runsAll && takesLastStep(*use.node) ? Taker{use.node}
                                                                 : takerAtLengths(*use.node, runsAll));
        }
        const Value masked = maskedLengths();
        const bool endsAtMask = masked && (runsAll || isLongestOf(m_node.inputs[StepCount], masked));

        LayerWriter writer(m_fusion, m_node);
        const auto given = [this](Input input) {
            return m_knowledge.uniform(m_node.inputs[input]) == 0.0 ? Value() : m_node.inputs[input];
        };
        const auto layerOver = [&](Value lengths) {
            return writer.layer(cell, {m_node.inputs[X], {given(FirstHidden), given(FirstCell)}, lengths});
        };
        const Values main = layerOver(endsAtMask ? masked : runsAll ? Value() : m_node.inputs[StepCount]);
        m_fusion.edit.replace(m_node.output(Hiddens), main[0]);
        // A cell from another step than the one at which the hidden states end takes an op of its own.
        for (const Taker &taker : takers) {
            const bool isShared = endsAtMask ? taker.lengths == masked : !taker.lengths;
            writer.replaceReader(*taker.node, [&] { return (isShared ? main : layerOver(taker.lengths))[2]; });
        }
        writer.finish(m_node.op.name(), "ONNX has the same layer, and the two agreed on made-up values.");
    }

private:
    /// A node that gives each entry's cell after so many steps, or with no lengths after all.
    struct Taker {
        const Node *node = nullptr;
        Value lengths;
    };

    Cell readCell() const
    {
        const Tensor *matrix = m_knowledge.constant(m_node.inputs[Matrix]);
        require(matrix && matrix->dtype() == DType::Float32 && matrix->rank() == 2
                && m_node.inputs[X].type().shape.rank() == 3);
        const int64_t units = matrix->dim(1) / 4;
        require(units > 0 && matrix->dim(0) > units);
        StepReader step(m_knowledge);
        const Form x = step.atoms().given(matrix->dim(0) - units);
        const Form cell = step.atoms().given(units);
        const Form hidden = step.atoms().given(units);
        const auto [nextCell, nextHidden] = step.stepOfBlockLstm(m_node, {x}, cell, hidden);
        return matchLayers(step.atoms(), {x}, {{hidden, nextHidden}, {cell, nextCell}})[0].cell;
    }

    void runTrial(const Cell &cell) const
    {
        Tensors inputs = {Tensor::scalar(trialSteps), madeUp({trialSteps, trialBatch, cell.weights.dim(2)}, 1),
                          madeUp({trialBatch, cell.units()}, 2), madeUp({trialBatch, cell.units()}, 3)};
        for (const Value &input : std::span(m_node.inputs).subspan(Matrix)) {
            const Tensor *constant = m_knowledge.constant(input);
            inputs.push_back(constant ? *constant : Tensor::zeros(DType::Float32, {cell.units()}));
        }
        const Tensors expected = runKernel(m_node, inputs);
        const Tensors outputs = runCell(cell, inputs[X], {inputs[FirstHidden], inputs[FirstCell]}, {});
        require(agree(expected[Hiddens], outputs[0])
                && agree(math::rowOf(expected[Cells], trialSteps - 1), outputs[2]));
    }

    /// The GatherNd that alone reads this concatenation of the cells, and its lengths.
    Taker takerAtLengths(const Node &concat, bool runsAll) const
    {
        require(isTensorFlowOp(concat, "ConcatV2") && concat.inputs.size() == 3 && isConstantInt(concat.inputs[2], 0)
                && concat.inputs[1] == m_node.output(Cells) && isFirstCellAsRow(concat.inputs[0]));
        const std::span<const lowering::Use> uses = m_knowledge.usesOf(concat.output());
        require(uses.size() == 1 && uses[0].node && isTensorFlowOp(*uses[0].node, "GatherNd"));
        const Node &pairs = *uses[0].node->inputs[1].node;
        require(isTensorFlowOp(pairs, "Pack") && pairs.inputs.size() == 2 && pairs.attribute<int64_t>("axis") == 1
                && lowering::countsFromZero(pairs.inputs[1])
                && sizeOfAxis(pairs.inputs[1], 0) == sizeOfAxis(m_node.inputs[X], 1));
        require(runsAll || isLongestOf(m_node.inputs[StepCount], pairs.inputs[0]));
        return {uses[0].node, sourceOf(pairs.inputs[0])};
    }

    /// If the hidden states are only multiplied by a mask that is 0 past some lengths, those; else null.
    Value maskedLengths() const
    {
        const std::span<const lowering::Use> uses = m_knowledge.usesOf(m_node.output(Hiddens));
        if (uses.size() != 1 || !uses[0].node || !isTensorFlowOp(*uses[0].node, "Mul"))
            return {};
        Value mask = uses[0].node->inputs[1 - uses[0].index];
        // Steps back over such an op, if its second input is as given.
        const auto peel = [&](std::string_view op, const Dims &argument = {}) {
            const Node &node = *sourceOf(mask).node;
            const Tensor *given = node.inputs.size() > 1 ? m_knowledge.constant(node.inputs[1]) : nullptr;
            if (!isTensorFlowOp(node, op) || (!argument.empty() && (!given || given->toInts() != argument)))
                return false;
            mask = node.inputs[0];
            return true;
        };
        peel("Tile", {1, 1, m_node.outputs[Hiddens].shape.dim(-1)});
        if (!peel("ExpandDims", {-1}) || !peel("Transpose", {1, 0}) || !peel("Cast"))
            return {};
        const Node &test = *sourceOf(mask).node;
        if (meaningOf(test) != Meaning::Less || !isInteger(test.inputs[0].type().dtype)
            || test.inputs[0].type().shape.rank() != 1 || !lowering::countsFromZero(test.inputs[0])
            || sizeOfAxis(test.inputs[0], 0) != sizeOfAxis(m_node.inputs[X], 0))
            return {};
        mask = test.inputs[1];
        peel("Cast");
        return peel("ExpandDims", {-1}) && mask.type().shape.rank() == 1 && isInteger(mask.type().dtype)
                   ? sourceOf(mask)
                   : Value();
    }

    bool isFirstCellAsRow(Value row) const
    {
        const Value first = m_node.inputs[FirstCell];
        if (isTensorFlowOp(*row.node, "ExpandDims")) {
            const Tensor *axis = m_knowledge.constant(row.node->inputs[1]);
            return sourceOf(row.node->inputs[0]) == sourceOf(first) && axis && axis->toInt() == 0;
        }
        return sizeOfAxis(row, 0) == 1 && m_knowledge.uniform(row)
               && m_knowledge.uniform(row) == m_knowledge.uniform(first);
    }

    static bool isLongestOf(Value count, Value lengths)
    {
        const Node &node = meaningOf(*count.node) == Meaning::Cast ? *count.node->inputs[0].node : *count.node;
        return isTensorFlowOp(node, "Max") && sourceOf(node.inputs[0]) == sourceOf(lengths);
    }

    Fusion &m_fusion;
    const Knowledge &m_knowledge;
    Node &m_node;
};

} // namespace

void fuseBlockLstm(Fusion &fusion, Node &node)
{
    BlockLstmFusion(fusion, node).run();
}

} // namespace switchyard::recurrent
