// The ops of ai.onnx.ml that prepare features and map labels.

#include "core/dialects/onnx/ops/expansions.h"
#include "core/dialects/onnx/ops/ml_scores.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/sorting.h"

#include <cmath>

namespace switchyard::onnx_ops {
namespace {

using namespace lowering;

/// The vector that one of the attributes PREFIX_tensor, PREFIX_floats, PREFIX_int64s and PREFIX_strings holds.
Tensor listNamed(const Node &node, const std::string &prefix)
{
    for (const char *kind : {"_floats", "_int64s", "_strings"}) {
        if (const Tensor list = listOf(node, prefix + kind))
            return list;
    }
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

/// For each element of `x`, the last place at which the vector `keys` has it, or else their count.
Tensor placesAmong(const Node &node, const Tensor &keys, const Tensor &x)
{
    const Dims classes = classesOf(node, concat(Tensors{keys, x.reshaped({x.size()})}, 0));
    Dims placeOfClass(classes.size() + 1, keys.size());
    for (int64_t key = 0; key < keys.size(); ++key)
        placeOfClass[classes[key]] = key;
    Dims places;
    for (int64_t index = 0; index < x.size(); ++index)
        places.push_back(placeOfClass[classes[keys.size() + index]]);
    return Tensor::ofInts(DType::Int64, x.dims(), places);
}

void mapLabels(KernelCall &call, const Tensor &keys, const Tensor &values)
{
    sameDim(keys.size(), values.size());
    const Tensor labels = concat(Tensors{values, defaultLabel(call.node(), values.dtype()).reshaped({1})}, 0);
    call.setOutput(0, gather(labels, placesAmong(call.node(), keys, call.input(0))));
}

void evaluateLabelEncoder(KernelCall &call)
{
    mapLabels(call, listNamed(call.node(), "keys"), listNamed(call.node(), "values"));
}

/// These turn strings into integers, and integers into strings.
void inferCategoryMapper(InferCall &call)
{
    const DType dtype = call.dtype(0);
    call.output(0) = {dtype == DType::String  ? DType::Int64
                      : dtype == DType::Int64 ? DType::String
                                              : DType::Unknown,
                      call.shape(0)};
}

/// The first LabelEncoder is the same, but numbers its strings from 0.
void evaluateCategoryMapper(KernelCall &call)
{
    const bool isNumbered = call.node().op.name() == "LabelEncoder";
    const auto &given = call.attribute<std::vector<std::string>>(isNumbered ? "classes_strings" : "cats_strings");
    const Tensor words = Tensor::of({std::ssize(given)}, given);
    const Tensor numbers =
        isNumbered ? iota(words.size()) : intVector(DType::Int64, intsOr(call.node(), "cats_int64s", {}));
    const bool takesWords = call.input(0).dtype() == DType::String;
    mapLabels(call, takesWords ? words : numbers, takesWords ? numbers : words);
}

void inferOneHotEncoder(InferCall &call)
{
    call.output(0).dtype = DType::Float32;
    if (haveRanks(call, 1))
        call.setShape(0, joinDims(call.shape(0).dims(), {listNamed(call.node(), "cats").size()}));
}

void evaluateOneHotEncoder(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Tensor categories = listNamed(call.node(), "cats");
    const Tensor places = placesAmong(call.node(), categories, x.dtype() == DType::String ? x : cast(x, DType::Int64));
    if (intOr(call.node(), "zeros", 1) == 0 && std::ranges::count(places.toInts(), categories.size()) > 0)
        fail("The input has a value that is none of the categories, and the attribute 'zeros' is 0.");
    call.setOutput(0, oneHot(places, categories.size(), -1, Tensor::scalar(1.0F), Tensor::scalar(0.0F)));
}

/// An attribute with one number for all the features of `x`, or one for each, shaped to broadcast against it.
Term perFeature(const ExpansionCall &call, std::string_view name, Term x)
{
    const Tensor list = listOf(call.node(), name);
    if (!list)
        fail("The attribute '{}' is missing.", name);
    if (list.size() == 1)
        return x.builder().constant(cast(list.reshaped({}), x.dtype()));
    if (x.shape().rank() > 2)
        failUnable("Switchyard can run {} with a number for each feature only on a vector or a matrix.",
                   call.node().op.name());
    sameDim(x.shape().dim(-1), list.size());
    return x.builder().constant(cast(list, x.dtype()));
}

Term scaled(const ExpansionCall &call)
{
    const Term x = call.input(0).dtype() == DType::Float64 ? call.input(0) : cast(call.input(0), DType::Float32);
    return cast((x - perFeature(call, "offset", x)) * perFeature(call, "scale", x), DType::Float32);
}

Term imputed(const ExpansionCall &call)
{
    const Term x = call.input(0);
    if (!isFloat(x.dtype()))
        return where(equal(x, cast(x.integer(intOr(call.node(), "replaced_value_int64", 0)), x.dtype())),
                     perFeature(call, "imputed_value_int64s", x), x);
    const float missing = floatOr(call.node(), "replaced_value_float", 0);
    return where(std::isnan(missing) ? op("IsNaN", {x}) : equal(x, missing),
                 perFeature(call, "imputed_value_floats", x), x);
}

/// ONNX Runtime's MAX is the highest value of a row, whatever its sign.
Term normalized(const ExpansionCall &call)
{
    const Term x = cast(call.input(0), DType::Float32);
    const std::string norm = textOr(call.node(), "norm", "MAX");
    if (x.shape().rank() > 2 || (norm != "MAX" && norm != "L1" && norm != "L2"))
        fail("The input must be a vector or a matrix, and the norm MAX, L1 or L2.");
    const Term length = norm == "MAX"  ? reduce("ReduceMax", x, {-1}, true)
                        : norm == "L1" ? reduce("ReduceSum", abs(x), {-1}, true)
                                       : op("Sqrt", {reduce("ReduceSum", x * x, {-1}, true)});
    return x / where(equal(length, 0), 1, length);
}

/// Each input is cut, or padded with zeros, to its stated width.
Term vectorized(const ExpansionCall &call)
{
    const Dims widths = settingsOf(call.node(), "inputdimensions", call.node().inputs.size(), unknownDim);
    Terms parts;
    for (int index = 0; index < rankOf(widths); ++index) {
        if (widths[index] < 0 || widths[index] > INT32_MAX)
            fail("The attribute 'inputdimensions' must give the width of each input.");
        const Term x = cast(call.input(index), DType::Float32);
        const Term rows = op("Flatten", {x}, {{"axis", int64_t{x.rank() == 1 ? 0 : 1}}});
        parts.push_back(slice(pad(rows, {0, 0}, {0, widths[index]}), 1, 0, widths[index]));
    }
    return concat(parts, 1);
}

/// An op by expansion that gives float32, even if the dtype or the rank of an input is not known.
template <Term (*definition)(const ExpansionCall &)>
Op floatFeaturesOp(std::string_view name)
{
    Op op = expandedOp({mlDomain, name, 1}, Category::Math, [](const ExpansionCall &call) { return definition(call); });
    op.infer = [](InferCall &call) {
        call.output(0).dtype = DType::Float32;
        const auto isTyped = [](const Value &input) { return input && input.type().dtype != DType::Unknown; };
        if (haveRanks(call, call.inputCount()) && std::ranges::all_of(call.node().inputs, isTyped))
            inferByExpansion(call);
    };
    return op;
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
    for (const char *name : {"CategoryMapper", "LabelEncoder"})
        ops.add({.id = {mlDomain, name, 1},
                 .category = Category::Index,
                 .infer = inferCategoryMapper,
                 .evaluate = evaluateCategoryMapper});
    ops.add({.id = {mlDomain, "OneHotEncoder", 1},
             .category = Category::Index,
             .infer = inferOneHotEncoder,
             .evaluate = evaluateOneHotEncoder});
    ops.add(
        expandedOp({mlDomain, "Imputer", 1}, Category::Math, [](const ExpansionCall &call) { return imputed(call); }));
    ops.add(floatFeaturesOp<scaled>("Scaler"));
    ops.add(floatFeaturesOp<normalized>("Normalizer"));
    ops.add(floatFeaturesOp<vectorized>("FeatureVectorizer"));
    addLinearModels(ops);
    addTreeEnsembles(ops);
}

} // namespace switchyard::onnx_ops
