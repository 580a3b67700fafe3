#include "core/dialects/onnx/ops/ml_scores.h"

#include "core/support/text.h"
#include "core/tensor/indexing.h"
#include "core/tensor/reduce.h"
#include "core/tensor/special.h"

namespace switchyard::onnx_ops {
namespace {

int64_t batchOf(const InferCall &call)
{
    return call.shape(0).rank() == 1 ? 1 : call.shape(0).dim(0);
}

/// Other runtimes differ from ONNX Runtime where the specification is silent.
bool always(const Node &, const Tensors &)
{
    return true;
}

} // namespace

Tensor listOf(const Node &node, std::string_view name)
{
    const Attribute *given = node.findAttribute(name);
    if (!given || isEmptyList(*given))
        return {};
    const auto vectorOf = [](const auto &items) { return Tensor::of({std::ssize(items)}, items); };
    if (const auto *numbers = std::get_if<Ints>(given))
        return vectorOf(*numbers);
    if (const auto *words = std::get_if<std::vector<std::string>>(given))
        return vectorOf(*words);
    return vectorOf(node.attribute<std::vector<float>>(name));
}

Tensor floatsOf(const Node &node, std::string_view name, const Dims &dims)
{
    const auto &numbers = node.attribute<std::vector<float>>(name);
    if (elementCount(dims) != std::ssize(numbers))
        fail("The attribute '{}' has {} numbers, which do not make the shape {}.", name, numbers.size(), dims);
    return Tensor::of(dims, numbers);
}

Tensor labelsOf(const Node &node)
{
    for (const char *name : {"classlabels_strings", "classlabels_ints", "classlabels_int64s"}) {
        if (const Tensor labels = listOf(node, name))
            return labels;
    }
    fail("The classifier has no labels.");
}

Tensor featuresOf(const KernelCall &call, DType dtype)
{
    const Tensor &x = call.input(0);
    if (x.rank() != 1)
        requireRank(x.dims(), 2, "The input");
    return cast(x.rank() == 1 ? x.reshaped({1, x.size()}) : x, dtype);
}

Transform transformOf(const Node &node)
{
    const std::string word = textOr(node, "post_transform", "NONE");
    if (word != "NONE" && word != "SOFTMAX" && word != "LOGISTIC")
        failUnable("Switchyard cannot run {} with the post_transform '{}'.", node.op.name(), nameTail(word, 60));
    return word == "NONE" ? Transform::None : word == "SOFTMAX" ? Transform::Softmax : Transform::Logistic;
}

Tensor transformed(const Tensor &scores, Transform transform)
{
    switch (transform) {
    case Transform::None:
        return scores;
    case Transform::Softmax:
        return softmax(scores, 1);
    case Transform::Logistic:
        return apply(Unary::Sigmoid, scores);
    case Transform::SoftmaxOfNonZero:
        return softmax(choose(apply(Binary::Equal, scores, 0), lowestOf(scores.dtype()), scores), 1);
    case Transform::Probit:
        return specialFunction(Special::Ndtri, {&scores, 1});
    }
    fail("The post_transform must be from 0 to 4.");
}

Op regressorOp(std::string_view name, int64_t (*countOf)(const Node &), void (*kernel)(KernelCall &))
{
    const auto infer = [countOf](InferCall &call) {
        call.output(0).dtype = DType::Float32;
        call.setShape(0, Dims{batchOf(call), countOf(call.node())});
    };
    return {.id = {mlDomain, name, 1},
            .category = Category::Network,
            .infer = infer,
            .evaluate = kernel,
            .isLeftToRuntime = always};
}

Op classifierOp(std::string_view name, int64_t (*countOf)(const Node &), void (*kernel)(KernelCall &))
{
    Op op = regressorOp(name, countOf, kernel);
    op.infer = [countOf](InferCall &call) {
        call.output(0).dtype = labelsOf(call.node()).dtype();
        call.output(1).dtype = DType::Float32;
        setShapes(call, {{batchOf(call)}, {batchOf(call), countOf(call.node())}});
    };
    return op;
}

void setClassified(KernelCall &call, const Tensor &classes, const Tensor &scores)
{
    call.setOutput(0, gather(labelsOf(call.node()), cast(classes, DType::Int64).reshaped({classes.size()})));
    call.setOutput(1, cast(scores, DType::Float32));
}

} // namespace switchyard::onnx_ops
