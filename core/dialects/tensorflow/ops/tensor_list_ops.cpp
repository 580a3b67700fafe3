// TensorFlow 2's TensorList, and the Optional that its gradients use. Both are values, so these ops are pure.

#include "core/dialects/tensorflow/ops/ragged_variants.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

/// A scalar -1 stands for an unknown rank.
Shape shapeIn(const Tensor &spelled)
{
    return spelled.rank() == 0 ? Shape() : Shape(spelled.toInts());
}

TensorList newList(const KernelCall &call, int shapeInput)
{
    TensorList list;
    list.elementDType = call.attribute<DType>("element_dtype");
    list.elementShape = shapeIn(call.input(shapeInput));
    return list;
}

const TensorList &inputList(const KernelCall &call)
{
    const TensorList &list = listOf(call.input(0));
    if (const DType wanted = call.attribute<DType>("element_dtype"); wanted != list.elementDType)
        math::fail("The list holds {} values, not {}.", list.elementDType, wanted);
    return list;
}

void requireIndex(const TensorList &list, int64_t index)
{
    if (index < 0 || index >= list.items.size())
        math::fail("Index {} is outside a list of {}.", index, list.items.size());
}

void setItem(TensorList &list, int64_t index, const Tensor &item)
{
    requireIndex(list, index);
    requireElement(item, list.elementDType, list.elementShape, "list");
    list.noteContent(item);
    list.items.set(index, item);
}

/// An unwritten slot reads as zeros, whose shape the other items may have to tell.
Tensor itemOrZeros(const TensorList &list, int64_t index, const Tensor &spelledShape)
{
    requireIndex(list, index);
    if (list.items[index])
        return list.items[index];
    Shape shape = mergedShape(list.elementShape, shapeIn(spelledShape));
    for (int64_t other = 0; other < list.items.size() && !shape.isFullyKnown(); ++other) {
        if (list.items[other])
            shape = mergedShape(shape, list.items[other].dims());
    }
    return unwrittenElement(list.elementDType, shape);
}

Tensor stackItems(const TensorList &list, Tensors items, const Tensor &spelledShape)
{
    if (list.elementDType == DType::Variant)
        return vectorOfVariants(std::move(items));
    Shape shape = mergedShape(list.elementShape, shapeIn(spelledShape));
    if (items.empty())
        return unwrittenElement(list.elementDType, withLeadingDim(0, shape));
    const auto isWritten = [](const Tensor &item) { return bool(item); };
    if (const auto written = std::ranges::find_if(items, isWritten); written != items.end())
        shape = mergedShape(shape, written->dims());
    if (!std::ranges::all_of(items, isWritten))
        std::ranges::replace_if(items, std::not_fn(isWritten), unwrittenElement(list.elementDType, shape));
    return math::stack(items);
}

Tensor stackList(KernelCall &call)
{
    const TensorList &list = inputList(call);
    const int64_t wanted = call.attribute<int64_t>("num_elements");
    if (wanted >= 0 && wanted != list.items.size())
        math::fail("The list should hold {} elements, but holds {}.", wanted, list.items.size());
    return stackItems(list, list.items.toVector(), call.input(1));
}

Tensor gatherItems(KernelCall &call)
{
    const TensorList &list = inputList(call);
    Tensors items;
    for (const int64_t index : call.input(1).toInts()) {
        requireIndex(list, index);
        items.push_back(list.items[index]);
    }
    return stackItems(list, std::move(items), call.input(2));
}

void concatItems(KernelCall &call)
{
    const TensorList &list = inputList(call);
    const Shape declared = mergedShape(list.elementShape, call.hasInput(1) ? shapeIn(call.input(1))
                                                                           : call.attribute<Shape>("element_shape"));
    Shape rest = withoutLeadingDim(declared);
    Tensors items = list.items.toVector();
    std::optional<int64_t> commonLength;
    for (const Tensor &item : items) {
        if (!item)
            continue;
        rest = mergedShape(rest, withoutLeadingDim(item.dims()));
        commonLength = commonLength.value_or(item.dim(0)) == item.dim(0) ? item.dim(0) : unknownDim;
    }
    const Dims givenLengths = call.hasInput(2) ? call.input(2).toInts() : Dims();
    for (size_t index = 0; index < items.size(); ++index) {
        if (items[index])
            continue;
        int64_t length = declared.dim(0);
        if (length == unknownDim)
            length = index < givenLengths.size() ? givenLengths[index] : commonLength.value_or(unknownDim);
        items[index] = unwrittenElement(list.elementDType, withLeadingDim(length, rest));
    }
    concatElements(call, items, list.elementDType, rest);
}

Tensor withItems(TensorList list, const Tensors &items)
{
    list.items.resize(std::ssize(items));
    for (int64_t index = 0; index < std::ssize(items); ++index)
        setItem(list, index, items[index]);
    return listTensor(std::move(list));
}

Tensor fromTensor(KernelCall &call)
{
    TensorList list = newList(call, 1);
    if (const Tensors *variants = variantsIn(call.input(0)))
        return withItems(std::move(list), *variants);
    const Shape rowShape = withoutLeadingDim(call.input(0).dims());
    mergedShape(list.elementShape, rowShape);
    return withItems(std::move(list), math::unstack(call.input(0)));
}

Tensor scattered(TensorList list, const Tensor &rows, const Tensor &indexTensor)
{
    const Dims indices = indexTensor.toInts();
    if (rows.dim(0) != std::ssize(indices))
        math::fail("There must be one index for each of the {} rows.", rows.dim(0));
    for (int64_t row = 0; row < std::ssize(indices); ++row) {
        list.items.resize(std::max(list.items.size(), indices[row] + 1));
        setItem(list, indices[row], math::rowOf(rows, row));
    }
    return listTensor(std::move(list));
}

Tensor scatterItems(KernelCall &call)
{
    TensorList list = newList(call, 2);
    const int64_t count = call.hasInput(3) ? call.input(3).toInt() : -1;
    list.items.resize(count == -1 ? 0 : count);
    for (const int64_t index : count == -1 ? Dims() : call.input(1).toInts())
        requireIndex(list, index);
    return scattered(std::move(list), call.input(0), call.input(1));
}

Tensor pushBack(KernelCall &call)
{
    TensorList list = inputList(call);
    if (list.items.size() == list.capacity)
        math::fail("The list is full, with {} elements.", list.capacity);
    list.items.append({});
    setItem(list, list.items.size() - 1, call.input(1));
    return listTensor(std::move(list));
}

void popBack(KernelCall &call)
{
    TensorList list = inputList(call);
    if (list.items.size() == 0)
        throw Error("The list is empty.");
    call.setOutput(1, itemOrZeros(list, list.items.size() - 1, call.input(1)));
    list.items.resize(list.items.size() - 1);
    call.setOutput(0, listTensor(std::move(list)));
}

Tensor replaceItem(KernelCall &call)
{
    TensorList list = inputList(call);
    const int64_t index = call.input(1).toInt();
    if (index >= list.items.size() && call.attribute<bool>("resize_if_index_out_of_bounds"))
        list.items.resize(index + 1);
    setItem(list, index, call.input(2));
    return listTensor(std::move(list));
}

Tensor concatLists(KernelCall &call)
{
    TensorList list = inputList(call);
    for (const Tensor &item : listOf(call.input(1)).items.toVector()) {
        list.items.resize(list.items.size() + 1);
        if (item)
            setItem(list, list.items.size() - 1, item);
    }
    return listTensor(std::move(list));
}

Tensor elementShape(KernelCall &call)
{
    const Shape &shape = listOf(call.input(0)).elementShape;
    const DType dtype = call.attribute<DType>("shape_type");
    return shape.hasRank() ? Tensor::ofInts(dtype, {shape.rank()}, shape.dims())
                           : Tensor::ofInts(dtype, {}, std::span(&unknownDim, 1));
}

void inferList(InferCall &call, Shape elementShape)
{
    const DType dtype = call.node().attributeOr("element_dtype", DType::Unknown);
    call.output(0) = {DType::Variant, Shape::scalar(), dtype == DType::Unknown ? call.type(0).elementDType : dtype,
                      std::move(elementShape)};
}

/// TensorFlow's own inference trusts the shape that a reading op is given, and so do we.
Shape itemShape(const InferCall &call, int shapeInput)
{
    return mergedShape(call.type(0).elementShape, call.shapeFromValue(shapeInput));
}

void inferListConcat(InferCall &call)
{
    const Shape element = call.hasInput(1)
                              ? itemShape(call, 1)
                              : mergedShape(call.type(0).elementShape, call.attribute<Shape>("element_shape"));
    call.setShape(0, withLeadingDim(unknownDim, withoutLeadingDim(element)));
    call.setShape(1, Shape::ofRank(1));
}

template <int shapeInput>
void inferNewList(InferCall &call)
{
    inferList(call, call.shapeFromValue(shapeInput));
}

void inferSameList(InferCall &call)
{
    inferList(call, call.type(0).elementShape);
}

} // namespace

Tensor zerosLikeList(const Tensor &list)
{
    TensorList zeros = listOf(list);
    for (int64_t index = 0; index < zeros.items.size(); ++index) {
        if (const Tensor item = zeros.items[index])
            zeros.items.set(index, item.handle() ? zerosLikeList(item) : Tensor::zeros(item.dtype(), item.dims()));
    }
    return listTensor(std::move(zeros));
}

Tensor addLists(const Tensor &first, const Tensor &second)
{
    TensorList sum = listOf(first);
    const TensorList &added = listOf(second);
    if (sum.items.size() != added.items.size())
        math::fail("Lists of {} and {} elements cannot be added.", sum.items.size(), added.items.size());
    sum.elementShape = mergedShape(sum.elementShape, added.elementShape);
    for (int64_t index = 0; index < sum.items.size(); ++index) {
        const Tensor &a = sum.items[index];
        if (const Tensor &b = added.items[index])
            setItem(sum, index, !a ? b : a.handle() ? addLists(a, b) : math::apply(math::Binary::Add, a, b));
    }
    return listTensor(std::move(sum));
}

void addTensorListOps(OpRegistry &ops)
{
    const Family family(ops, Category::Data);
    family.add({"EmptyTensorList"}, inferNewList<0>, [](KernelCall &call) {
        TensorList list = newList(call, 0);
        list.capacity = call.input(1).toInt();
        return listTensor(std::move(list));
    });
    family.add({"TensorListReserve"}, inferNewList<0>, [](KernelCall &call) {
        TensorList list = newList(call, 0);
        list.items.resize(call.input(1).toInt());
        return listTensor(std::move(list));
    });
    family.add({"TensorListFromTensor"}, inferNewList<1>, fromTensor);
    family.add({"TensorListScatter", "TensorListScatterV2"}, inferNewList<2>, scatterItems);
    family.add({"TensorListSplit"}, inferNewList<1>, [](KernelCall &call) {
        return withItems(newList(call, 1), math::split(call.input(0), 0, call.input(2).toInts()));
    });

    family.add({"TensorListPushBack"}, inferSameList, pushBack);
    family.add({"TensorListSetItem"}, inferSameList, replaceItem);
    family.add({"TensorListConcatLists"}, inferSameList, concatLists);
    family.add({"TensorListScatterIntoExistingList"}, inferSameList,
               [](KernelCall &call) { return scattered(inputList(call), call.input(1), call.input(2)); });
    family.add({"TensorListResize"}, inferSameList, [](KernelCall &call) {
        TensorList list = listOf(call.input(0));
        list.items.resize(call.input(1).toInt());
        return listTensor(std::move(list));
    });
    const auto inferPop = [](InferCall &call) {
        inferSameList(call);
        call.setShape(1, itemShape(call, 1));
    };
    family.add({"TensorListPopBack"}, inferPop, popBack);

    const auto inferItem = [](InferCall &call) { return itemShape(call, 2); };
    family.add({"TensorListGetItem"}, inferItem,
               [](KernelCall &call) { return itemOrZeros(inputList(call), call.input(1).toInt(), call.input(2)); });
    const auto inferStack = [](InferCall &call) {
        return withLeadingDim(call.attribute<int64_t>("num_elements"), itemShape(call, 1));
    };
    family.add({"TensorListStack"}, inferStack, stackList);
    const auto inferGather = [](InferCall &call) { return withLeadingDim(call.shape(1).dim(0), itemShape(call, 2)); };
    family.add({"TensorListGather"}, inferGather, gatherItems);
    family.add({"TensorListConcat", "TensorListConcatV2"}, inferListConcat, concatItems);
    family.add({"TensorListElementShape"}, [](InferCall &) {}, elementShape);
    family.add({"TensorListLength"}, inferScalars, [](KernelCall &call) {
        return Tensor::scalar(static_cast<int32_t>(listOf(call.input(0)).items.size()));
    });

    // An Optional is a list of its components, of which it has at least one if it has a value.
    family.add({"OptionalFromValue", "OptionalNone"}, inferScalars,
               [](KernelCall &call) { return withItems({}, inputsOf(call, 0, call.inputCount())); });
    family.add({"OptionalHasValue"}, inferScalars,
               [](KernelCall &call) { return Tensor::scalar(listOf(call.input(0)).items.size() > 0); });
    family.add({"OptionalGetValue"}, inferOutputShapes, [](KernelCall &call) {
        const TensorSlots &items = listOf(call.input(0)).items;
        if (items.size() != call.outputCount())
            math::fail("The optional holds {} values, not {}.", items.size(), call.outputCount());
        setOutputs(call, items.toVector());
    });
}

} // namespace switchyard
