#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/lowering/tensorflow_terms.h"
#include "core/tensor/rearrange.h"

namespace switchyard::lowering {
namespace {

bool isAmong(std::string_view name, std::initializer_list<std::string_view> names)
{
    return std::ranges::count(names, name) > 0;
}

bool isMarked(Term term, std::string_view mark)
{
    return term && term.value().node->attributes.find(mark);
}

template <class T>
const T &attributeOf(const Application &application, std::string_view name)
{
    return std::get<T>(*application.attributes.find(name));
}

Term shortenCast(const Application &application)
{
    const Term x = application.inputs[0];
    if (x.dtype() == dtypeOfOnnxElementType(attributeOf<int64_t>(application, "to")))
        return x;
    if (x.madeBy("Cast") && (isMarked(x, fitsMark) || castsExactly(x.operand(0).dtype(), x.dtype())))
        return op("Cast", {x.operand(0)}, application.attributes);
    return {};
}

Term shortenTranspose(const Application &application)
{
    const Term x = application.inputs[0];
    const Ints &permutation = attributeOf<Ints>(application, "perm");
    if (std::ranges::is_sorted(permutation))
        return x;
    const Node *earlier = x.madeBy("Transpose");
    if (!earlier || earlier->attribute<Ints>("perm").size() != permutation.size())
        return {};
    Dims both;
    for (const int64_t axis : permutation)
        both.push_back(earlier->attribute<Ints>("perm")[axis]);
    return transpose(x.operand(0), both);
}

/// Whether it is a constant, once folding has made what it can of it.
bool isStored(Term x)
{
    while (x.madeBy("Transpose") || x.madeBy("Unsqueeze") || x.madeBy("Cast"))
        x = x.operand(0);
    return x.constant() != nullptr;
}

/// Whether it is a weight that stays in a narrow dtype in the file, and is widened in each run.
bool isWidenedWeight(Term x)
{
    return (x.madeBy("DequantizeLinear") || x.madeBy("Cast")) && isStored(x.operand(0));
}

/// Moves the axes of such a weight before it is widened, where that can be folded.
Term rearrangeStoredWeight(const Application &application)
{
    const Term weight = application.inputs[0];
    if (!isWidenedWeight(weight))
        return {};
    const Node &widening = *weight.value().node;
    Attributes attributes = widening.attributes;
    if (weight.madeBy("DequantizeLinear") && weight.operand(1).shape().rank() != 0) {
        if (application.op != "Transpose")
            return {};
        const Ints &order = attributeOf<Ints>(application, "perm");
        const int axis = math::normalizeAxis(widening.attributeOr<int64_t>("axis", 1), static_cast<int>(order.size()));
        attributes.set("axis", std::ranges::find(order, axis) - order.begin());
    }
    Terms inputs = application.inputs;
    inputs[0] = weight.operand(0);
    inputs = {op(application.op, inputs, application.attributes)};
    for (int index = 1; index < std::ssize(widening.inputs); ++index)
        inputs.push_back(weight.operand(index));
    return op(widening.op.name(), inputs, attributes);
}

Term shortenReshape(const Application &application)
{
    const Term x = application.inputs[0];
    const Term shape = application.inputs[1];
    if (shape.constant() && x.shape().isFullyKnown() && shape.constant()->toInts() == x.shape().dims())
        return x;
    if (shape.madeBy("Shape") && shape.operand(0).isSameAs(x))
        return x;
    if (x.madeBy("Reshape") || x.madeBy("Unsqueeze") || x.madeBy("Squeeze"))
        return op("Reshape", {x.operand(0), shape}, application.attributes);
    return {};
}

/// Finds the scalar that was packed at a constant place of a vector.
Term shortenGather(const Application &application)
{
    Term vector = application.inputs[0];
    const Tensor *place = application.inputs[1].constant();
    if (!place || place->rank() != 0 || vector.shape().rank() != 1)
        return {};
    int64_t index = place->toInt();
    if (const Node *parts = vector.madeBy("Concat")) {
        for (int part = 0; part < std::ssize(parts->inputs); ++part) {
            const int64_t length = vector.operand(part).shape().dim(0);
            if (length == unknownDim || index < 0)
                return {};
            if (index < length)
                return elementOf(vector.operand(part), index);
            index -= length;
        }
    }
    return vector.madeBy("Unsqueeze") && index == 0 ? vector.operand(0) : Term();
}

bool isScalarEqualTo(Term term, double number)
{
    const Tensor *constant = term.constant();
    return constant && constant->rank() == 0 && isInteger(constant->dtype()) && constant->toDouble() == number;
}

/// The lesser of n and max(n, m) is n, which is how TensorFlow 1 bounds an RNN's loop.
Term shortenMin(Term a, Term b)
{
    const auto isAtLeast = [](Term larger, Term n) {
        return larger.madeBy("Max") && isInteger(n.dtype()) && larger.shape().rank() == 0
               && (larger.operand(0).isSameAs(n) || larger.operand(1).isSameAs(n));
    };
    return a.isSameAs(b) || isAtLeast(b, a) ? a : isAtLeast(a, b) ? b : Term();
}

Term shorten(const Application &application)
{
    const std::string_view name = application.op;
    const Terms &inputs = application.inputs;
    if (name == "Cast")
        return shortenCast(application);
    if (const Term weight = name == "Transpose" || name == "Unsqueeze" ? rearrangeStoredWeight(application) : Term())
        return weight;
    if (name == "Transpose")
        return shortenTranspose(application);
    if (name == "Reshape")
        return shortenReshape(application);
    if (name == "Gather")
        return shortenGather(application);
    if (name == "Min")
        return shortenMin(inputs[0], inputs[1]);
    if (name == "Not" && inputs[0].madeBy("Not"))
        return inputs[0].operand(0);
    if (isAmong(name, {"Squeeze", "Unsqueeze"}) && inputs[0].madeBy(name == "Squeeze" ? "Unsqueeze" : "Squeeze")
        && inputs.size() == 2 && inputs[0].value().node->inputs.size() == 2 && inputs[0].operand(1).isSameAs(inputs[1]))
        return inputs[0].operand(0);
    const bool isIdle = (isAmong(name, {"Add", "Sub"}) && isScalarEqualTo(inputs[1], 0))
                        || (isAmong(name, {"Mul", "Div"}) && isScalarEqualTo(inputs[1], 1))
                        || (name == "Max" && inputs[0].isSameAs(inputs[1]));
    return isIdle ? inputs[0] : Term();
}

/// TensorFlow computes shapes in int32, and ONNX in int64.
Terms keepSizesWide(Application application)
{
    const bool takesAll = isAmong(application.op, {"Concat", "Min", "Max"});
    if (!takesAll && !isAmong(application.op, {"Gather", "Slice", "Squeeze", "Unsqueeze", "Reshape", "Split"}))
        return {};
    const std::span<Term> data = std::span(application.inputs).first(takesAll ? application.inputs.size() : 1);
    const auto fits = [](Term term) { return isMarked(term, fitsMark); };
    if (std::ranges::none_of(data, fits))
        return {};
    const DType dtype = data[0].dtype();
    std::ranges::transform(data, data.begin(), asInt64);
    Terms outputs = application.inputs[0].builder().apply(application);
    for (Term &output : outputs)
        output = narrowed(output, dtype);
    return outputs;
}

/// Restates an op on channels-last images as one on channels-first images.
class LayoutChange {
public:
    LayoutChange(Application application, int rank) : m_application(std::move(application)), m_rank(rank) {}

    Terms apply()
    {
        const std::string_view name = m_application.op;
        const bool changed = isElementwise(name)               ? changeOperands()
                             : name.ends_with("uantizeLinear") ? hasOneScale() && changeImage()
                             : name == "Concat"                ? changeOperands() && changeAxis()
                             : name == "Split"                 ? changeImage() && changeAxis()
                             : name == "Slice"                 ? changeImage() && changeAxesInput(3)
                             : name == "Pad"                   ? changeImage() && changePads()
                             : name == "Gather"                ? keepsRank() && changeImage() && changeAxis()
                             : name.starts_with("Reduce")      ? changeImage() && changeReduction()
                                                               : false;
        if (!changed)
            return {};
        Terms outputs = m_application.inputs[0].builder().apply(m_application);
        if (m_dropsImageAxes)
            return outputs;
        for (Term &output : outputs) {
            output.builder().refine(output, Shape::ofRank(m_rank));
            output = channelsLast(output);
        }
        return outputs;
    }

private:
    static bool isElementwise(std::string_view name)
    {
        return isAmong(name, {"Add",  "Sub",  "Mul",       "Div",     "Min",      "Max",      "IsNaN",     "Pow",
                              "Neg",  "Abs",  "Sqrt",      "Exp",     "Log",      "Erf",      "Clip",      "Cast",
                              "Relu", "Elu",  "LeakyRelu", "Sigmoid", "Softplus", "Softsign", "Selu",      "Reciprocal",
                              "Tanh", "Less", "Greater",   "Floor",   "Round",    "Where",    "HardSwish", "PRelu"});
    }

    bool hasOneScale() const { return m_application.inputs[1].shape().rank() == 0; }
    bool keepsRank() const { return m_application.inputs[1].shape().rank() == 1; }

    int64_t movedAxis(int64_t axis) const
    {
        const int given = math::normalizeAxis(axis, m_rank);
        return given == 0 ? 0 : given == m_rank - 1 ? 1 : given + 1;
    }

    bool changeImage()
    {
        Term &image = m_application.inputs[0];
        if (!isMarked(image, layoutMark))
            return false;
        image = image.operand(0);
        return true;
    }

    /// It pays only if every other operand is constant or no image.
    bool changeOperands()
    {
        const auto isCheap = [this](Term input) {
            const int rank = input ? input.shape().rank() : 0;
            return rank >= 0 && rank <= m_rank
                   && (rank <= 1 || input.constant() || isWidenedWeight(input) || isMarked(input, layoutMark));
        };
        if (!std::ranges::all_of(m_application.inputs, isCheap))
            return false;
        for (Term &input : m_application.inputs) {
            if (input && input.rank() > 0)
                input = channelsFirst(unsqueeze(input, math::axisRange(0, m_rank - input.rank())));
        }
        return true;
    }

    bool changeAxis()
    {
        m_application.attributes.set("axis", movedAxis(attributeOf<int64_t>(m_application, "axis")));
        return true;
    }

    /// Batch and channels are in one order in both layouts, and so are the other axes among themselves.
    template <class Axes>
    Axes movedAxes(Axes axes)
    {
        for (int64_t &axis : axes)
            axis = movedAxis(axis);
        const Attribute *keepDims = m_application.attributes.find("keepdims");
        m_dropsImageAxes = keepDims && std::get<int64_t>(*keepDims) == 0;
        m_keepsOrder = std::ranges::count(axes, 1) > 0
                       || std::ranges::count_if(axes, [](int64_t axis) { return axis > 1; }) == m_rank - 2;
        return axes;
    }

    bool changeAxesInput(size_t index)
    {
        Terms &inputs = m_application.inputs;
        if (index >= inputs.size() || !inputs[index].constant())
            return false;
        inputs[index] = inputs[0].ints(movedAxes(inputs[index].constant()->toInts()));
        return true;
    }

    bool changeReduction()
    {
        if (m_application.attributes.find("axes"))
            m_application.attributes.set("axes", movedAxes(attributeOf<Ints>(m_application, "axes")));
        else if (!changeAxesInput(1))
            return false;
        return !m_dropsImageAxes || m_keepsOrder;
    }

    bool changePads()
    {
        Dims order = math::movingAxis(m_rank, -1, 1);
        for (int axis = 0; axis < m_rank; ++axis)
            order.push_back(order[axis] + m_rank);
        Term &pads = m_application.inputs[1];
        pads = gather(pads, pads.ints(order));
        return true;
    }

    Application m_application;
    int m_rank;
    bool m_dropsImageAxes = false;
    bool m_keepsOrder = false;
};

Terms keepChannelsFirst(const Application &application)
{
    const auto image = std::ranges::find_if(application.inputs, [](Term term) { return isMarked(term, layoutMark); });
    if (image == application.inputs.end())
        return {};
    const int rank = image->rank();
    if (application.op == "Shape")
        return {gather(shapeOf(image->operand(0)), image->ints(math::movingAxis(rank, 1, -1)))};
    return LayoutChange(application, rank).apply();
}

} // namespace

Terms takeShortcut(const Application &application)
{
    if (const Term shorter = shorten(application))
        return {shorter};
    Terms outputs = keepSizesWide(application);
    return outputs.empty() ? keepChannelsFirst(application) : outputs;
}

} // namespace switchyard::lowering
