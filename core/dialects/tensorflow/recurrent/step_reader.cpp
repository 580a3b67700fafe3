#include "core/dialects/tensorflow/recurrent/step_reader.h"

#include "core/analysis/value_names.h"
#include "core/dialects/tensorflow/ops/strided_slice.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"

namespace switchyard::recurrent {
namespace {

/// It bounds the recursion. A cell is some fifteen ops deep.
constexpr int maxDepth = 200;

bool isColumnAxis(const Tensor &axis)
{
    return axis.toInt() == 1 || axis.toInt() == -1;
}

/// The width of the values before the one at `index`.
template <class List>
int64_t widthBefore(const List &values, int index)
{
    int64_t width = 0;
    for (int earlier = 0; earlier < index; ++earlier)
        width += widthOf(values(earlier));
    return width;
}

} // namespace

int64_t widthOf(Value value)
{
    const ValueType &type = value.type();
    require(type.dtype == DType::Float32 && type.shape.rank() == 2 && type.shape.dim(1) > 0);
    return type.shape.dim(1);
}

Form StepReader::declare(Value value)
{
    return m_forms[{keyOf(value), 0, widthOf(value)}] = m_atoms.given(widthOf(value));
}

const Tensor &StepReader::constantAt(const Node &node, int index) const
{
    const Tensor *constant = m_knowledge.constant(node.inputs[index]);
    require(constant != nullptr);
    return *constant;
}

Form StepReader::formOf(Value value, Columns columns)
{
    const std::tuple key = {keyOf(value), columns.begin, columns.count};
    if (const auto found = m_forms.find(key); found != m_forms.end())
        return found->second;
    require(++m_depth < maxDepth && columns.begin >= 0 && columns.begin + columns.count <= widthOf(value));
    Form form = compute(value, columns);
    --m_depth;
    return m_forms[key] = std::move(form);
}

/// The row that a value has for every entry of the batch, once it is broadcast to this width.
std::optional<Row> StepReader::repeatedRow(Value value, int64_t width)
{
    const Shape &shape = value.type().shape;
    if (!shape.hasRank() || shape.rank() > 2)
        return std::nullopt;
    Row row;
    if (const std::optional<double> number = m_knowledge.uniform(value)) {
        row.assign(width, *number);
    } else if (const Tensor *constant = m_knowledge.constant(value);
               constant && constant->size() == width && constant->rank() > 0 && constant->dim(-1) == width) {
        row.assign(constant->values<float>().begin(), constant->values<float>().end());
    } else {
        return std::nullopt;
    }
    if (shape.rank() == 2 || !m_knowledge.constant(value))
        m_repeatedRows[keyOf(value)] = shape.rank() == 0 || shape.dim(-1) == 1 ? Row{row[0]} : row;
    return row;
}

Form StepReader::operand(const Node &node, int index, Columns columns)
{
    const int64_t width = widthOf(node.output());
    if (const std::optional<Row> row = repeatedRow(node.inputs[index], width))
        return Form::constant(Row(row->begin() + columns.begin, row->begin() + columns.begin + columns.count));
    require(widthOf(node.inputs[index]) == width);
    return formOf(node.inputs[index], columns);
}

Form StepReader::compute(Value value, Columns columns)
{
    const Node &node = *value.node;
    if (const std::optional<Row> row = repeatedRow(value, widthOf(value)))
        return Form::constant(Row(row->begin() + columns.begin, row->begin() + columns.begin + columns.count));
    if (roleOf(node) == Role::Identity || isTensorFlowOp(node, "StopGradient"))
        return formOf(node.inputs[value.index], columns);
    if (isOneOf(node, {"Add", "AddV2", "AddN", "BiasAdd", "BiasAddV1"})) {
        Form sum = {.width = columns.count};
        for (int index = 0; index < std::ssize(node.inputs); ++index)
            sum = sum + operand(node, index, columns);
        return sum;
    }
    if (isOneOf(node, {"Sub", "Mul"})) {
        const Form left = operand(node, 0, columns);
        return node.op.name() == "Sub" ? left - operand(node, 1, columns) : left * operand(node, 1, columns);
    }
    if (isTensorFlowOp(node, "Neg"))
        return operand(node, 0, columns) * -1;
    if (isOneOf(node, {"RealDiv", "Div"})) {
        const Form divisor = operand(node, 1, columns);
        Row row = divisor.coefficientOf({});
        require(divisor.atoms().empty() && std::ranges::count(row, 0.0) == 0);
        std::ranges::transform(row, row.begin(), [](double number) { return 1 / number; });
        return operand(node, 0, columns) * Form::constant(row);
    }
    if (meaningOf(node) == Meaning::MatMul) {
        const Tensor &matrix = constantAt(node, 1);
        require(matrix.rank() == 2 && !node.attributeOr("transpose_a", false) && !node.attributeOr("adj_x", false));
        const bool isTransposed = node.attributeOr("transpose_b", false) || node.attributeOr("adj_y", false);
        return product(partsOf(node.inputs[0]), isTransposed ? math::moveAxis(matrix, 0, 1) : matrix, columns);
    }
    if (isOneOf(node, {"LSTMBlockCell", "GRUBlockCell"})) {
        require(columns.count == widthOf(value));
        return blockCellOutput(value);
    }
    if (isOneOf(node, {"ClipByValue", "Minimum", "Maximum"}))
        return bounded(node, columns);
    if (std::optional<Form> form = activation(node, columns))
        return *std::move(form);
    return sliced(value, columns);
}

/// ONNX also has Softplus, but ONNX Runtime's overflows.
std::optional<Form> StepReader::activation(const Node &node, Columns columns)
{
    if (isTensorFlowOp(node, "Relu6"))
        return m_atoms.clamped(operand(node, 0, columns), 0, 6);
    const Activation activations[] = {{"Sigmoid"},  {"Tanh"},     {"Relu"},
                                      {"Softsign"}, {"Elu", {1}}, {"LeakyRelu", {node.attributeOr("alpha", 0.0F)}}};
    for (const Activation &known : activations) {
        if (isTensorFlowOp(node, known.name))
            return m_atoms.activated(known, operand(node, 0, columns));
    }
    return std::nullopt;
}

/// A ClipByValue, a Minimum and a Maximum in either order, or a Maximum with 0.
Form StepReader::bounded(const Node &node, Columns columns)
{
    const auto limitAt = [this](const Node &user, int index) {
        const std::optional<double> limit = m_knowledge.uniform(user.inputs[index]);
        require(limit && repeatedRow(user.inputs[index], widthOf(user.output())));
        return limit.value_or(0);
    };
    if (node.op.name() == "ClipByValue")
        return m_atoms.clamped(operand(node, 0, columns), limitAt(node, 1), limitAt(node, 2));
    const auto placeOfData = [this](const Node &user) { return m_knowledge.uniform(user.inputs[1]) ? 0 : 1; };
    const bool isMaximum = node.op.name() == "Maximum";
    const double outerLimit = limitAt(node, 1 - placeOfData(node));
    const Node &inner = *node.inputs[placeOfData(node)].node;
    if (!isTensorFlowOp(inner, isMaximum ? "Minimum" : "Maximum")) {
        require(isMaximum && outerLimit == 0);
        return m_atoms.activated({"Relu"}, operand(node, placeOfData(node), columns));
    }
    require(widthOf(inner.output()) == widthOf(node.output()));
    const double innerLimit = limitAt(inner, 1 - placeOfData(inner));
    return m_atoms.clamped(operand(inner, placeOfData(inner), columns), isMaximum ? outerLimit : innerLimit,
                           isMaximum ? innerLimit : outerLimit);
}

/// The output of an op that only picks or joins columns.
Form StepReader::sliced(Value value, Columns columns)
{
    const Node &node = *value.node;
    const auto from = [&](Value whole, int64_t offset) {
        return formOf(whole, {columns.begin + offset, columns.count});
    };
    if (isOneOf(node, {"Split", "SplitV"})) {
        const bool hasAxisFirst = node.op.name() == "Split";
        require(isColumnAxis(constantAt(node, hasAxisFirst ? 0 : 2)));
        return from(node.inputs[hasAxisFirst ? 1 : 0],
                    widthBefore([&](int index) { return node.output(index); }, value.index));
    }
    if (isTensorFlowOp(node, "Slice")) {
        const Dims begin = constantAt(node, 1).toInts();
        const Dims size = constantAt(node, 2).toInts();
        require(begin.size() == 2 && size.size() == 2 && begin[0] == 0 && size[0] == -1);
        return from(node.inputs[0], begin[1]);
    }
    if (isTensorFlowOp(node, "StridedSlice")) {
        const Dims dims = {openSize, widthOf(node.inputs[0])};
        const Tensor *inputs[] = {nullptr, &constantAt(node, 1), &constantAt(node, 2), &constantAt(node, 3)};
        const StridedSlice slice = stridedSliceOf(KernelCall(node, inputs, {}, nullptr), dims);
        require(slice.resultDims == Dims{dims[0], widthOf(value)} && slice.ranges[0].step == 1
                && slice.ranges[1].step == 1);
        return from(node.inputs[0], slice.ranges[1].start);
    }
    require(isTensorFlowOp(node, "ConcatV2")
            && isColumnAxis(constantAt(node, static_cast<int>(node.inputs.size()) - 1)));
    int64_t offset = 0;
    auto part = node.inputs.begin();
    for (; offset + widthOf(*part) <= columns.begin; ++part)
        offset += widthOf(*part);
    return from(*part, -offset);
}

StepReader::Parts StepReader::partsOf(Value value)
{
    Parts parts;
    for (Values pending = {value}; !pending.empty();) {
        const Value part = pending.back();
        pending.pop_back();
        const Node &node = *sourceOf(part).node;
        require(pending.size() + parts.size() < maxDepth);
        if (isTensorFlowOp(node, "ConcatV2")
            && isColumnAxis(constantAt(node, static_cast<int>(node.inputs.size()) - 1)))
            pending.insert(pending.end(), node.inputs.rbegin() + 1, node.inputs.rend());
        else
            parts.push_back(formOf(part));
    }
    return parts;
}

Form StepReader::product(const Parts &parts, const Tensor &matrix, Columns columns)
{
    require(matrix.rank() == 2 && columns.begin + columns.count <= matrix.dim(1));
    Form sum = {.width = columns.count};
    int64_t row = 0;
    for (const Form &part : parts) {
        require(row + part.width <= matrix.dim(0));
        sum = sum + m_atoms.projected(part, math::slice(matrix, {{row, part.width}, {columns.begin, columns.count}}));
        row += part.width;
    }
    require(row == matrix.dim(0));
    return sum;
}

Form StepReader::vectorAt(const Node &node, int index, Columns columns) const
{
    const std::span<const float> all = constantAt(node, index).values<float>();
    require(columns.begin + columns.count <= std::ssize(all));
    return Form::constant(Row(all.begin() + columns.begin, all.begin() + columns.begin + columns.count));
}

std::pair<Form, Form> StepReader::stepOfBlockLstm(const Node &node, Parts x, const Form &cell, const Form &hidden)
{
    require(node.attribute<float>("cell_clip") <= 0);
    const int weights = static_cast<int>(node.inputs.size()) - 5;
    const int64_t units = cell.width;
    x.push_back(hidden);
    const auto sum = [&](int gate) {
        const Columns columns = {gate * units, units};
        return product(x, constantAt(node, weights), columns) + vectorAt(node, weights + 4, columns);
    };
    const auto gated = [&](const Form &argument, const Form &seen, int peephole) {
        const bool peeps = node.attribute<bool>("use_peephole");
        return m_atoms.activated({"Sigmoid"},
                                 peeps ? argument + seen * vectorAt(node, weights + peephole, {0, units}) : argument);
    };
    const bool forgetsSecond = node.op.name() == "BlockLSTMV2";
    const Form forgetBias = Form::constant(node.attributeOr("forget_bias", 0.0F), units);
    const Form kept = gated(sum(forgetsSecond ? 1 : 2) + forgetBias, cell, 2) * cell;
    const Form input = gated(sum(0), cell, 1);
    const Form next = kept + input * m_atoms.activated({"Tanh"}, sum(forgetsSecond ? 2 : 1));
    const Form output = gated(sum(3), next, 3);
    return {next, output * m_atoms.activated({"Tanh"}, next)};
}

Form StepReader::blockCellOutput(Value value)
{
    const Node &node = *value.node;
    const int64_t units = widthOf(value);
    const Parts x = partsOf(node.inputs[0]);
    if (node.op.name() == "LSTMBlockCell") {
        require(value.index == 1 || value.index == 6);
        const auto [cell, hidden] = stepOfBlockLstm(node, x, formOf(node.inputs[1]), formOf(node.inputs[2]));
        // The two must share their atoms.
        m_forms[{keyOf(node.output(1)), 0, units}] = cell;
        m_forms[{keyOf(node.output(6)), 0, units}] = hidden;
        return value.index == 1 ? cell : hidden;
    }
    require(value.index == 3);
    const Form hidden = formOf(node.inputs[1]);
    const auto applied = [&](std::string_view name, const Form &state, int weights, Columns columns) {
        Parts parts = x;
        parts.push_back(state);
        return m_atoms.activated({name}, product(parts, constantAt(node, weights), columns)
                                             + vectorAt(node, weights + 2, columns));
    };
    const Form update = applied("Sigmoid", hidden, 2, {units, units});
    const Form fresh = applied("Tanh", applied("Sigmoid", hidden, 2, {0, units}) * hidden, 3, {0, units});
    return update * (hidden - fresh) + fresh;
}

} // namespace switchyard::recurrent
