#include "core/dialects/onnx/onnx_dialect.h"

#include "core/dialects/onnx/contrib/contrib_ops.h"
#include "core/dialects/onnx/idioms/onnx_idioms.h"
#include "core/dialects/onnx/idioms/sequence_map_loops.h"
#include "core/dialects/onnx/ops/arithmetic.h"
#include "core/dialects/onnx/ops/fallback_expansions.h"
#include "core/dialects/onnx/ops/onnx_ops.h"
#include "core/dialects/onnx/opsets/fit_ops.h"
#include "core/dialects/onnx/passes/shorten.h"
#include "core/dialects/onnx/search/search_ops.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

class OnnxDialect : public Dialect {
public:
    OnnxDialect()
        : Dialect(
              {.name = "ONNX", .namesValues = true, .allowsAbsentInputs = true, .lastCheckedVersion = lastCheckedOpset})
    {
    }

    void addOps(OpRegistry &ops) const override
    {
        using namespace onnx_ops;
        for (const auto add : {addControlOps,
                               addElementwiseOps,
                               addReductionOps,
                               addShapeOps,
                               addIndexOps,
                               addWindowOps,
                               addLayerOps,
                               addSignalOps,
                               addRandomOps,
                               addCompositeOps,
                               addFallbackExpansions,
                               onnx_search::addSearchOps,
                               addAttentionOps,
                               addImageOps,
                               addTextOps,
                               addSequenceMap,
                               addMlOps,
                               addMeanings,
                               addFoldingLimits,
                               addContribOps,
                               addArithmeticRules})
            add(ops);
    }

    /// What a pass adds has the meaning that we know, whatever the graph's opset.
    void setOp(const Graph &graph, Node &node, OpKind kind) const override
    {
        static const std::map<OpKind, std::string_view> names = {
            {Role::Constant, "Constant"}, {Role::Identity, "Identity"}, {Role::If, "If"},
            {Meaning::Not, "Not"},        {Meaning::ShapeOf, "Shape"},  {Meaning::Gather, "Gather"},
            {Meaning::Less, "Less"},      {Meaning::And, "And"},        {Meaning::Or, "Or"},
            {Meaning::Equal, "Equal"},    {Meaning::Add, "Add"},        {Meaning::Subtract, "Sub"},
            {Meaning::Multiply, "Mul"}};
        node.op = kind == OpKind(Role::Input) ? OpId(ownDomain, "Input")
                                              : onnxOp(names.at(kind), std::min(graph.opset, lastCheckedOpset));
    }

    std::string argumentName(OpId op, bool isOutput, int index) const override
    {
        return onnxArgumentName(op, isOutput, index);
    }

    bool isTrue(const Tensor &predicate) const override
    {
        if (predicate.size() != 1)
            throw Error("The condition must hold one element, but is " + typeText(predicate.dtype(), predicate.dims())
                        + ".");
        return predicate.toInt() != 0;
    }

    const std::vector<Pass> &passes(PassSlot slot) const override
    {
        static const std::map<PassSlot, std::vector<Pass>> lists = {
            {PassSlot::EachRound, {}},
            {PassSlot::Finishing, {{"shorten", shortenOnnx}}},
            {PassSlot::BeforeFlattening, {{"SequenceMap to Loop", sequenceMapsToLoops}}},
            {PassSlot::AfterFlattening, {{"fit ops", fitOpsToRuntime}}},
            {PassSlot::ToOnnx, {}}};
        return lists.at(slot);
    }

    const Idioms &idioms() const override { return onnxIdioms(); }

    bool lowersToOnnx(OpId) const override { return true; }
};

} // namespace

const Dialect &onnxDialect()
{
    static const OnnxDialect dialect;
    return dialect;
}

} // namespace switchyard
