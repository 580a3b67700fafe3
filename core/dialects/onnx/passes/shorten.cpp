#include "core/dialects/onnx/passes/shorten.h"

#include "core/analysis/value_analysis.h"
#include "core/dialects/onnx/passes/rules.h"
#include "core/passes/simplify/simplify.h"

#include <map>

namespace switchyard {
namespace {

using namespace onnx_rules;

bool applyRules(Peephole &at)
{
    // The first that fits is applied.
    static const std::map<std::string_view, std::vector<Peephole::Rule>> rules = {
        {"Add", {dropNeutralOperand, fuseIntoConvolution, fuseIntoGemm}},
        {"And", {dropNeutralOperand}},
        {"BatchNormalization", {fuseIntoConvolution}},
        {"Cast", {dropIdleCast, joinCasts}},
        {"CastLike", {dropIdleCast}},
        {"Concat", {dropSoleOperand, joinConcats, shieldReshapeTarget}},
        {"Conv", {fusePadding}},
        {"Div", {dropNeutralOperand}},
        {"Dropout", {dropIdleDropout}},
        {"Expand", {dropIdleExpand, fixExpandTarget}},
        {"Flatten", {dropIdleReshape, joinReshapes}},
        {"Max", {dropSoleOperand}},
        {"Min", {dropSoleOperand}},
        {"Mul", {dropNeutralOperand, fuseIntoConvolution}},
        {"Neg", {dropSecondNegation}},
        {"Not", {dropSecondNegation}},
        {"Or", {dropNeutralOperand}},
        {"Pad", {dropIdlePad}},
        {"Pow", {dropNeutralOperand}},
        {"Reshape", {dropIdleReshape, joinReshapes, fixReshapeTarget}},
        {"Slice", {dropIdleSlice, endBackwardSliceAtBeginning, joinSlices}},
        {"Split", {dropIdleSplit}},
        {"Squeeze", {joinSqueezes, joinReshapes}},
        {"Sub", {dropNeutralOperand}},
        {"Sum", {dropSoleOperand}},
        {"Tile", {dropIdleTile}},
        {"Transpose", {dropIdleTranspose, joinTransposes}},
        {"Unsqueeze", {joinSqueezes, keepReducedAxes, keepGatheredAxis, joinReshapes}},
        {"Where", {dropDecidedWhere}}};
    const Node &node = at.node();
    const auto found = node.op.domain() == onnxDomain && at.input(0) ? rules.find(node.op.name()) : rules.end();
    // Only a Dropout's second output is thought of.
    return found != rules.end() && (node.outputCount() == 1 || found->first == "Dropout")
           && std::ranges::any_of(found->second, [&at](Peephole::Rule rule) { return rule(at); });
}

bool findSizes(Graph &graph, PassContext &context)
{
    if (context.fold && (hasGivenDimensionNames(graph) || readsShapes(graph)))
        analyzeValues(graph, Evaluation::ForShapes,
                      SizeOptions{.certainty = Certainty::ForRewriting, .believesNames = false});
    return false;
}

} // namespace

bool shortenOnnx(Graph &graph, PassContext &context)
{
    constexpr int maxRounds = 16;
    constexpr Pass shortenings[] = {
        {"find sizes", findSizes},
        {"peepholes", [](Graph &own, PassContext &shared) { return Peephole::sweep(own, shared, applyRules); }},
        {"merge equal sizes", mergeEqualSizes}};
    int round = 0;
    for (; round < maxRounds && runPasses(shortenings, graph, context); ++round)
        simplify(graph, context);
    return round > 0;
}

} // namespace switchyard
