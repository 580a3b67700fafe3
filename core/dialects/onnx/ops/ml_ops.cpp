// Ops of the domain ai.onnx.ml.

#include "core/dialects/onnx/ops/expansions.h"
#include "core/dialects/onnx/ops/tree_ensemble.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/sorting.h"

#include <cmath>

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;

constexpr std::string_view mlDomain = "ai.onnx.ml";

/// The vector that one of the attributes PREFIX_tensor, PREFIX_floats, PREFIX_int64s and PREFIX_strings holds.
Tensor listNamed(const Node &node, const std::string &prefix)
{
    const auto vectorOf = [](const auto &items) { return Tensor::of({std::ssize(items)}, items); };
    if (node.findAttribute(prefix + "_floats"))
        return vectorOf(node.attribute<std::vector<float>>(prefix + "_floats"));
    if (node.findAttribute(prefix + "_int64s"))
        return vectorOf(node.attribute<Ints>(prefix + "_int64s"));
    if (node.findAttribute(prefix + "_strings"))
        return vectorOf(node.attribute<std::vector<std::string>>(prefix + "_strings"));
    const auto &tensor = node.attribute<Tensor>(prefix + "_tensor");
    return tensor.reshaped({tensor.size()});
}

Tensor defaultLabel(const Node &node, DType dtype)
{
    if (node.findAttribute("default_tensor"))
        return node.attribute<Tensor>("default_tensor");
    if (dtype == DType::String)
        return Tensor::scalar(textOr(node, "default_string", "_Unused"));
    return cast(isFloat(dtype) ? Tensor::scalar(floatOr(node, "default_float", -0.0F))
                               : Tensor::scalar(intOr(node, "default_int64", -1)),
                dtype);
}

/// For each element of a vector, a number that it shares with its equals. From version 4, NaN equals NaN.
Dims classesOf(const Node &node, const Tensor &all)
{
    Dims classes = distinct(all, 0).inverse;
    for (int64_t index = 0; index < all.size() && isFloat(all.dtype()) && node.op.version() >= 4; ++index)
        classes[index] = std::isnan(all.toDouble(index)) ? all.size() : classes[index];
    return classes;
}

void evaluateLabelEncoder(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor keys = listNamed(call.node(), "keys");
    const Tensor values = listNamed(call.node(), "values");
    const int64_t count = sameDim(keys.size(), values.size());
    const Dims classes = classesOf(call.node(), concat(Tensors{keys, x.reshaped({x.size()})}, 0));
    Dims placeOfClass(classes.size() + 1, count);
    for (int64_t key = 0; key < count; ++key)
        placeOfClass[classes[key]] = key;
    Dims places;
    for (int64_t index = 0; index < x.size(); ++index)
        places.push_back(placeOfClass[classes[count + index]]);
    const Tensor labels = concat(Tensors{values, defaultLabel(call.node(), values.dtype()).reshaped({1})}, 0);
    call.setOutput(0, gather(labels, Tensor::ofInts(DType::Int64, x.dims(), places)));
}

/// Of a key that is listed twice, the specification takes the last value and ONNX Runtime the first.
bool repeatsAKey(const Node &node, const Tensors &inputs)
{
    if (inputs.empty())
        return false;
    Dims classes = classesOf(node, listNamed(node, "keys"));
    std::ranges::sort(classes);
    return std::ranges::adjacent_find(classes) != classes.end();
}

/// ONNX Runtime takes the number of softmax for that of the logistic function, and its probit is rough.
bool transformsScores(const Node &node, const Tensors &inputs)
{
    return !inputs.empty() && intOr(node, "post_transform", 0) != 0;
}

} // namespace

void addMlOps(OpRegistry &ops)
{
    ops.add(shapedOp({mlDomain, "ArrayFeatureExtractor", 1}, Category::Index, [](const ExpansionCall &call) {
        const Term x = call.input(0);
        return gather(x.rank() == 1 ? unsqueeze(x, {0}) : x, flattened(call.input(1)), -1);
    }));
    ops.add(expandedOp({mlDomain, "Binarizer", 1}, Category::Logic, [](const ExpansionCall &call) {
        return cast(widened(call.input(0)) > floatOr(call.node(), "threshold", 0), call.input(0).dtype());
    }));
    ops.add(
        {.id = {mlDomain, "LabelEncoder", 2},
         .category = Category::Index,
         .infer = [](InferCall &call) { call.output(0) = {listNamed(call.node(), "values").dtype(), call.shape(0)}; },
         .evaluate = evaluateLabelEncoder,
         .isLeftToRuntime = repeatsAKey});
    ops.add({.id = {mlDomain, "TreeEnsemble", 5},
             .category = Category::Network,
             .infer = inferTreeEnsemble,
             .evaluate = evaluateTreeEnsemble,
             .isLeftToRuntime = transformsScores});
}

} // namespace switchyard::onnx_ops
