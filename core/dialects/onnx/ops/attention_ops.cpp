// The ops of a transformer: attention, rotary positions, and the update of a cache.

#include "core/dialects/onnx/ops/attention.h"

#include <cmath>

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;

enum AttentionInput { QueryInput, KeyInput, ValueInput, Mask, PastKey, PastValue, KeyLengths };

/// As [batch, heads, sequence, size].
Term withHeads(Term x, const Node &node, std::string_view headsAttribute)
{
    if (x.rank() == 3)
        return splitHeads(x, node.attribute<int64_t>(headsAttribute));
    requireRank(x.shape().dims(), 4, "An input that has not 3 dimensions");
    return x;
}

/// From opset 24, the keys that a mask is too short for are hidden.
Term paddedMask(const ExpansionCall &call, Term keyCount)
{
    const Term mask = call[Mask];
    if (!mask || call.node().op.version() < 24)
        return mask;
    Pieces after(std::max(mask.rank(), 1), 0);
    after.back() = maximum(keyCount - dimOf(mask, -1), 0);
    return pad(mask, Pieces(after.size(), 0), after, mask.like(mask.dtype() == DType::Bool ? 0 : -INFINITY));
}

/// Which keys each query may see, to broadcast against [batch, heads, queries, keys]. Null if it sees them all.
Term visibleKeys(const ExpansionCall &call, Term mask, Term queryCount, Term keyCount)
{
    Term visible = mask && mask.dtype() == DType::Bool ? mask : Term();
    const auto limitTo = [&visible](Term condition) { visible = visible ? visible & condition : condition; };
    if (intOr(call.node(), "is_causal", 0) != 0) {
        const Term queries = call[PastKey] ? iota(queryCount) + dimOf(call[PastKey], 2) : iota(queryCount);
        limitTo(iota(keyCount) <= unsqueeze(queries, {1}));
    }
    if (call[KeyLengths]) {
        requireDims(call[KeyLengths], {call.input(QueryInput).shape().dim(0)});
        limitTo(iota(keyCount) < unsqueeze(call[KeyLengths], {1, 2, 3}));
    }
    return visible;
}

Term cappedScores(const Node &node, Term scores)
{
    const float cap = floatOr(node, "softcap", 0);
    return cap > 0 ? op("Tanh", {scores / cap}) * cap : scores;
}

/// The scores at each of the four stages that the last output may show. The last stage holds the probabilities.
Terms scoreStages(const ExpansionCall &call, Term query, Term key)
{
    const Node &node = call.node();
    const Term scale = node.findAttribute("scale") ? query.like(node.attribute<float>("scale"))
                                                   : 1 / op("Sqrt", {cast(dimOf(query, 3), query.dtype())});
    const Term products = op("MatMul", {query * scale, transpose(key, {0, 1, 3, 2})});
    const Term mask = paddedMask(call, dimOf(key, 2));
    if (mask && mask.shape().hasRank() && products.shape().hasRank())
        sameDims(broadcastDims(mask.shape().dims(), products.shape().dims()), products.shape().dims());
    const Term biased = mask && mask.dtype() != DType::Bool ? products + cast(mask, products.dtype()) : products;
    const Term visible = visibleKeys(call, mask, dimOf(query, 2), dimOf(key, 2));
    const auto hiddenAs = [&](double filler) { return visible ? where(visible, biased, filler) : biased; };
    // As in ONNX Runtime, a query that sees no key, such as one of padding, takes the mean of the values and not NaN.
    const Term logits = cappedScores(node, hiddenAs(lowestOf(products.dtype(), true).toDouble()));
    const Term probabilities = op("Softmax", {logits}, {{"axis", -1}});
    if (node.outputCount() < 4)
        return {probabilities};
    return {products, hiddenAs(-INFINITY), cappedScores(node, hiddenAs(-INFINITY)), probabilities};
}

Terms attention(const ExpansionCall &call)
{
    const Node &node = call.node();
    if (bool(call[PastKey]) != bool(call[PastValue]))
        fail("The past keys and the past values must be given together.");
    const auto afterPast = [&](AttentionInput past, AttentionInput present) {
        const Term fresh = withHeads(call.input(present), node, "kv_num_heads");
        return call[past] ? concat({call[past], fresh}, 2) : fresh;
    };
    const Term query = withHeads(call.input(QueryInput), node, "q_num_heads");
    const Term key = afterPast(PastKey, KeyInput);
    const Term value = afterPast(PastValue, ValueInput);
    requireDims(key, {query.shape().dim(0), unknownDim, unknownDim, query.shape().dim(3)});
    requireDims(value, {key.shape().dim(0), key.shape().dim(1), key.shape().dim(2), unknownDim});
    if (key.shape().dim(1) != unknownDim)
        divideDim(query.shape().dim(1), key.shape().dim(1));

    const auto forEachQueryHead = [&](Term x) {
        return cast(repeatHeads(x, dimOf(query, 1) / dimOf(key, 1)), computeDType(query.dtype()));
    };
    const Terms stages = scoreStages(call, widened(query), forEachQueryHead(key));
    const Term mixed = reshape(op("MatMul", {stages.back(), forEachQueryHead(value)}),
                               {dimOf(query, 0), dimOf(query, 1), dimOf(query, 2), dimOf(value, 3)});
    Terms outputs = {cast(call.input(QueryInput).rank() == 3 ? mergeHeads(mixed) : mixed, query.dtype()), key, value};
    if (node.outputCount() > 3) {
        const int64_t stage = intOr(node, "qk_matmul_output_mode", 0);
        if (stage < 0 || stage >= std::ssize(stages))
            fail("The qk_matmul_output_mode must be from 0 to 3, but is {}.", stage);
        outputs.push_back(cast(stages[stage], query.dtype()));
    }
    return outputs;
}

Term rotaryEmbedding(const ExpansionCall &call)
{
    const Node &node = call.node();
    const Term x = withHeads(call.input(0), node, "num_heads");
    const int64_t size = x.shape().dim(3);
    const int64_t asked = intOr(node, "rotary_embedding_dim", 0);
    if (asked < 0 || (size != unknownDim && asked > size))
        fail("{} channels of a head cannot be turned.", asked);
    const auto angles = [&](int input) {
        const Term table = call[3] ? gather(call.input(input), call[3]) : call.input(input);
        requireDims(table, {unknownDim, x.shape().dim(2), divideDim(asked > 0 ? asked : size, 2)});
        return unsqueeze(widened(table), {1});
    };
    const Term turned = cast(rotated(widened(x), angles(1), angles(2), intOr(node, "interleaved", 0) != 0), x.dtype());
    return call.input(0).rank() == 3 ? reshape(mergeHeads(turned), {shapeOf(call.input(0))}) : turned;
}

Term tensorScatter(const ExpansionCall &call)
{
    const Term cache = call.input(0);
    const Term update = call.input(1);
    const int axis = normalizeAxis(intOr(call.node(), "axis", -2), cache.rank());
    const std::string mode = textOr(call.node(), "mode", "linear");
    if (axis == 0 || (mode != "linear" && mode != "circular"))
        fail("The axis cannot be the batch's, and the mode must be linear or circular.");
    requireDims(update, withDim(cache.shape().dims(), axis, unknownDim));
    Term places = unsqueeze(iota(dimOf(update, axis)), withoutAxis(axisRange(0, cache.rank()), axis));
    if (call[2]) {
        requireDims(call[2], {cache.shape().dim(0)});
        places = places + unsqueeze(call[2], axisRange(1, cache.rank()));
    }
    if (mode == "circular")
        places = floorMod(places, dimOf(cache, axis));
    return op("ScatterElements", {cache, expand(places, {shapeOf(update)}), update}, {{"axis", axis}});
}

} // namespace

void addAttentionOps(OpRegistry &ops)
{
    ops.add(shapedOp<QueryInput, KeyInput, ValueInput>(onnxOp("Attention", 23), Category::Network,
                                                       [](const ExpansionCall &call) { return attention(call); }));
    ops.add(shapedOp(onnxOp("RotaryEmbedding", 23), Category::Network,
                     [](const ExpansionCall &call) { return rotaryEmbedding(call); }));
    ops.add(shapedOp(onnxOp("TensorScatter", 24), Category::Index,
                     [](const ExpansionCall &call) { return tensorScatter(call); }));
}

} // namespace switchyard::onnx_ops
