// TensorFlow 1's TensorArray, and the stack that its loops' gradients use. Both are resources. An array's ops also
// pass on a float, the "flow", whose only job is to order them.

#include "core/dialects/tensorflow/ops/ragged_variants.h"
#include "core/dialects/tensorflow/ops/state_ops.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/ranges.h"
#include "core/tensor/rearrange.h"

namespace switchyard {
namespace {

struct TensorArray final : CopyableResource<TensorArray> {
    static constexpr const char *kindName = "a TensorArray";

    DType dtype = DType::Unknown;
    Shape elementShape;
    bool grows = false;
    bool readsOnce = false;
    bool hasIdenticalShapes = false;
    /// Then writes to one slot add up, and a slot that has none reads as zeros like the forward array's.
    bool isGradient = false;
    TensorSlots items;
    TensorSlots forwardItems;
    /// Any tensor, for a slot that may not be read again. Its item stays, for the debugger to show.
    TensorSlots spent;
    std::map<std::string, Tensor> gradients;

    void measure(Footprint &footprint) const override
    {
        for (const TensorSlots *slots : {&items, &forwardItems, &spent})
            slots->measure(footprint);
    }

    Tensor content() const override { return plainList(items, dtype); }

    void resize(int64_t size)
    {
        items.resize(size);
        spent.resize(size);
    }

    void requireIndex(int64_t index) const
    {
        if (index < 0 || index >= items.size())
            math::fail("Index {} is outside a TensorArray of size {}.", index, items.size());
    }

    void write(int64_t index, const Tensor &value)
    {
        if (grows && index >= items.size())
            resize(index + 1);
        requireIndex(index);
        requireElement(value, dtype, elementShape, "TensorArray");
        if (hasIdenticalShapes && !elementShape.isFullyKnown())
            elementShape = value.dims();
        const Tensor &old = items[index];
        if (spent[index] || (old && !isGradient))
            math::fail("Slot {} of the TensorArray was {} before, and can be written only once.", index,
                       old ? "written" : "read");
        if (old)
            requireElement(value, dtype, old.dims(), "slot");
        items.set(index, old ? math::apply(math::Binary::Add, old, value) : value);
    }

    Tensor read(int64_t index)
    {
        requireIndex(index);
        if (spent[index])
            throw Error("Slot " + std::to_string(index) + " of the TensorArray was cleared when it was first read.",
                        "Make the array with clear_after_read=False.");
        Tensor item = items[index];
        if (!item) {
            const bool followsForward = isGradient && forwardItems[index];
            item = unwrittenElement(dtype, followsForward ? forwardItems[index].dims() : elementShape);
        }
        if (readsOnce)
            spent.set(index, Tensor::scalar(true));
        return item;
    }
};

TensorArray &arrayOf(const KernelCall &call)
{
    return call.context().resources().write<TensorArray>(call.input(0));
}

void makeArray(KernelCall &call)
{
    const auto array = std::make_shared<TensorArray>();
    array->dtype = call.attribute<DType>("dtype");
    array->elementShape = call.attribute<Shape>("element_shape");
    array->grows = call.attribute<bool>("dynamic_size");
    array->readsOnce = call.attribute<bool>("clear_after_read");
    array->hasIdenticalShapes = call.node().attributeOr("identical_element_shapes", false);
    array->resize(call.input(0).toInt());
    call.setOutput(0, call.context().resources().add(array, "TensorArray '" + call.node().name + "'"));
    call.setOutput(1, Tensor::scalar(0.0F));
}

void openGradient(KernelCall &call)
{
    TensorArray &forward = arrayOf(call);
    Tensor &handle = forward.gradients[call.attribute<std::string>("source")];
    if (!handle) {
        const auto array = std::make_shared<TensorArray>();
        array->dtype = forward.dtype;
        array->elementShape = forward.elementShape;
        array->hasIdenticalShapes = forward.hasIdenticalShapes;
        array->isGradient = true;
        array->forwardItems = forward.items;
        array->resize(forward.items.size());
        forward.grows = false;
        handle = call.context().resources().add(array, "gradient of " + call.input(0).handle()->summary());
    }
    call.setOutput(0, handle);
    call.setOutput(1, call.input(1));
}

Tensor writeItem(KernelCall &call)
{
    arrayOf(call).write(call.input(1).toInt(), call.input(2));
    return call.input(3);
}

Tensor gatherFromArray(KernelCall &call)
{
    TensorArray &array = arrayOf(call);
    array.elementShape = mergedShape(array.elementShape, call.attribute<Shape>("element_shape"));
    math::requireRank(call.input(1).dims(), 1, "The indices");
    const Tensors items = transformed(call.input(1).toInts(), [&](int64_t index) { return array.read(index); });
    if (array.dtype == DType::Variant)
        return vectorOfVariants(items);
    return items.empty() ? unwrittenElement(array.dtype, withLeadingDim(0, array.elementShape)) : math::stack(items);
}

Tensor scatterIntoArray(KernelCall &call)
{
    TensorArray &array = arrayOf(call);
    const Dims indices = call.input(1).toInts();
    const Tensor &rows = call.input(2);
    const Tensors *variants = variantsIn(rows);
    const int64_t count = variants ? std::ssize(*variants) : rows.dim(0);
    if (call.input(1).rank() != 1 || count != std::ssize(indices))
        math::fail("There must be one index for each of the {} rows.", count);
    for (int64_t row = 0; row < count; ++row)
        array.write(indices[row], variants ? (*variants)[row] : math::rowOf(rows, row));
    return call.input(3);
}

void concatArray(KernelCall &call)
{
    TensorArray &array = arrayOf(call);
    AllocationLimit::check(array.items.size(), sizeof(Tensor));
    Tensors items;
    for (int64_t index = 0; index < array.items.size(); ++index)
        items.push_back(array.read(index));
    concatElements(call, items, array.dtype, call.attribute<Shape>("element_shape_except0"));
}

Tensor splitIntoArray(KernelCall &call)
{
    TensorArray &array = arrayOf(call);
    const Tensors parts = math::split(call.input(1), 0, call.input(2).toInts());
    if (std::ssize(parts) < array.items.size())
        math::fail("{} parts do not fill a TensorArray of size {}.", parts.size(), array.items.size());
    for (int64_t index = 0; index < std::ssize(parts); ++index)
        array.write(index, parts[index]);
    return call.input(3);
}

// A flow's `elementShape` is that of all that was written on the way to it, which says more than a handle whose
// array was declared with no shape.

void inferHandle(InferCall &call, DType dtype, Shape elementShape)
{
    call.output(0) = {call.output(0).dtype, Dims{2}, dtype, std::move(elementShape)};
    call.setShape(1, Shape::scalar());
}

void inferArray(InferCall &call)
{
    inferHandle(call, call.attribute<DType>("dtype"), call.attribute<Shape>("element_shape"));
}

void inferFlowAfter(InferCall &call, const Shape &written)
{
    const Value flow = call.node().inputs.back();
    const bool isFirstWrite = isTensorFlowOp(*flow.node, "TensorArrayV3");
    call.setShape(0, Shape::scalar());
    call.output(0).elementShape = isFirstWrite ? written : joinShapes(flow.type().elementShape, written);
}

Shape knownElementShape(const InferCall &call)
{
    return mergedShape(call.type(0).elementShape, call.type(call.inputCount() - 1).elementShape);
}

void inferArrayGather(InferCall &call)
{
    const int64_t count = call.shape(1).dim(0);
    const Shape declared = mergedShape(call.type(0).elementShape, call.attribute<Shape>("element_shape"));
    call.setShape(0, withLeadingDim(count, meetShapes(declared, knownElementShape(call)).value_or(declared)));
}

void inferArrayConcat(InferCall &call)
{
    const Shape rest =
        mergedShape(withoutLeadingDim(knownElementShape(call)), call.attribute<Shape>("element_shape_except0"));
    call.setShape(0, withLeadingDim(unknownDim, rest));
    call.setShape(1, Shape::ofRank(1));
}

struct Stack final : CopyableResource<Stack> {
    static constexpr const char *kindName = "a stack";

    DType dtype = DType::Unknown;
    int64_t capacity = -1;
    TensorSlots items;

    void measure(Footprint &footprint) const override { items.measure(footprint); }
    Tensor content() const override { return plainList(items, dtype); }
};

Tensor makeStack(KernelCall &call)
{
    const auto stack = std::make_shared<Stack>();
    stack->dtype = call.attribute<DType>("elem_type");
    stack->capacity = call.hasInput(0) ? call.input(0).toInt() : -1;
    return call.context().resources().add(stack, "stack '" + call.node().name + "'");
}

Tensor push(KernelCall &call)
{
    Stack &stack = call.context().resources().write<Stack>(call.input(0));
    if (stack.items.size() == stack.capacity)
        math::fail("The stack is full, with {} elements.", stack.capacity);
    stack.items.append(call.input(1));
    return call.input(1);
}

void pop(KernelCall &call)
{
    TensorSlots &items = call.context().resources().write<Stack>(call.input(0)).items;
    if (items.size() == 0)
        throw Error("The stack is empty.");
    call.setOutput(0, items[items.size() - 1]);
    items.resize(items.size() - 1);
}

} // namespace

void addTensorArrayOps(OpRegistry &ops)
{
    const Family arrays(ops, {.category = Category::State, .stateful = true, .effect = Effect::Chained});
    const auto add = [&arrays](const std::string &name, auto infer, auto evaluate) {
        arrays.add({"TensorArray" + name + "V2", "TensorArray" + name + "V3"}, infer, evaluate);
    };
    add("", inferArray, makeArray);
    add(
        "Grad", [](InferCall &call) { inferHandle(call, call.type(0).elementDType, call.type(0).elementShape); },
        openGradient);
    add("Write", [](InferCall &call) { inferFlowAfter(call, call.shape(2)); }, writeItem);
    add("Read", knownElementShape, [](KernelCall &call) { return arrayOf(call).read(call.input(1).toInt()); });
    add("Gather", inferArrayGather, gatherFromArray);
    add("Scatter", [](InferCall &call) { inferFlowAfter(call, withoutLeadingDim(call.shape(2))); }, scatterIntoArray);
    add("Concat", inferArrayConcat, concatArray);
    add(
        "Split",
        [](InferCall &call) { inferFlowAfter(call, withLeadingDim(unknownDim, withoutLeadingDim(call.shape(1)))); },
        splitIntoArray);
    add("Size", inferScalars, [](KernelCall &call) {
        const TensorArray &array = call.context().resources().read<TensorArray>(call.input(0));
        return Tensor::scalar(static_cast<int32_t>(array.items.size()));
    });
    add("Close", inferScalars, [](KernelCall &) {});

    const Family stacks = stateFamily(ops);
    const auto inferStack = [](InferCall &call) {
        call.output(0) = {call.output(0).dtype, Dims{2}, call.attribute<DType>("elem_type")};
    };
    stacks.add({"Stack", "StackV2"}, inferStack, makeStack);
    stacks.add({"StackPush", "StackPushV2"}, [](InferCall &call) { call.output(0) = call.type(1); }, push);
    stacks.add({"StackPop", "StackPopV2"}, {}, pop);
    stacks.add({"StackClose", "StackCloseV2"}, {}, [](KernelCall &) {});
}

} // namespace switchyard
