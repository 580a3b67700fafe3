#include "core/dialects/pytorch/ops/arguments.h"

#include "core/support/ranges.h"
#include "core/tensor/axes.h"
#include "core/tensor/fail.h"

#include <absl/strings/numbers.h>

#include <ranges>

namespace switchyard::pytorch {
namespace {

int kindOf(DType dtype)
{
    return dtype == DType::Unknown ? 0 : dtype == DType::Bool ? 1 : isInteger(dtype) ? 2 : 3;
}

DType outranking(DType higher, DType lower)
{
    return kindOf(lower) > kindOf(higher) ? lower : higher;
}

std::string_view withoutNumberMark(std::string_view argument)
{
    return argument.substr(argument.starts_with(numberMark) ? 1 : 0);
}

} // namespace

std::vector<int> inputsNamed(const Node &node, std::string_view name)
{
    const auto &names = node.attribute<std::vector<std::string>>(argumentsAttribute);
    std::vector<int> found;
    for (int index = 0; index < std::ssize(names); ++index) {
        if (withoutNumberMark(names[index]) == name)
            found.push_back(index);
    }
    return found;
}

std::string_view plainName(OpId op)
{
    const std::string_view name = std::string_view(op.name()).substr(0, op.name().find('.'));
    return name.ends_with('_') && !name.ends_with("__") ? name.substr(0, name.size() - 1) : name;
}

Tensor tensorOfLiteral(const Attribute &literal)
{
    if (const auto *flag = std::get_if<bool>(&literal))
        return Tensor::scalar(*flag);
    if (const auto *number = std::get_if<int64_t>(&literal))
        return Tensor::scalar(*number);
    if (const auto *numbers = std::get_if<Ints>(&literal))
        return Tensor::of({std::ssize(*numbers)}, *numbers);
    return std::holds_alternative<Tensor>(literal) ? std::get<Tensor>(literal) : Tensor();
}

DType promoteTypes(DType a, DType b)
{
    if (a == b || kindOf(a) != kindOf(b))
        return outranking(a, b);
    if (elementSize(a) != elementSize(b))
        return elementSize(a) > elementSize(b) ? a : b;
    return isFloat(a) ? DType::Float32 : elementSize(a) == 1 ? DType::Int16 : DType::Int64;
}

void refuse(std::string_view what, const char *remedy)
{
    throw Inability(fmt::format("Switchyard cannot {}.", what), remedy);
}

Arguments::Arguments(const ExpansionCall &call, std::string_view parameters) : m_call(call), m_parameters(parameters)
{
    for (int index = 0; index < std::ssize(call.node().inputs); ++index)
        m_inputs.push_back(call[index]);
}

Arguments Arguments::withInputs(const std::function<Term(int, Term)> &replacement) const
{
    Arguments changed = *this;
    for (int index = 0; index < inputCount(); ++index)
        changed.m_inputs[index] = m_inputs[index] ? replacement(index, m_inputs[index]) : Term();
    return changed;
}

std::string_view Arguments::nameOf(int input) const
{
    return withoutNumberMark(m_call.node().attribute<std::vector<std::string>>(argumentsAttribute).at(input));
}

DType Arguments::dtype(int output) const
{
    if (output >= outputCount())
        math::fail("The node has too few outputs.");
    return m_call.node().outputs[output].dtype;
}

const Shape &Arguments::shape(int output) const
{
    static const Shape unknown;
    const auto &shapes = m_call.node().attribute<std::vector<Shape>>(shapesAttribute);
    return output < std::ssize(shapes) ? shapes[output] : unknown;
}

Builder &Arguments::builder() const
{
    for (int index = 0; index < std::ssize(m_call.node().inputs); ++index) {
        if (m_call[index])
            return m_call[index].builder();
    }
    math::fail("The node has no inputs.");
}

std::string_view Arguments::defaultOf(std::string_view name) const
{
    for (const auto part : std::views::split(m_parameters, ' ')) {
        const std::string_view word(part.begin(), part.end());
        if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
            return word.substr(name.size() + 1);
    }
    return {};
}

Tensor Arguments::literal(std::string_view name) const
{
    if (const Attribute *given = m_call.node().attributes.find(name)) {
        if (!tensorOfLiteral(*given))
            math::fail("The argument '{}' must hold numbers.", name);
        return tensorOfLiteral(*given);
    }
    const std::string text(defaultOf(name));
    if (int64_t whole = 0; absl::SimpleAtoi(text, &whole))
        return Tensor::scalar(whole);
    if (double real = 0; absl::SimpleAtod(text, &real))
        return Tensor::scalar(real);
    math::fail("The argument '{}' is missing.", name);
}

bool Arguments::isGiven(std::string_view name) const
{
    const auto isThere = [this](int index) { return bool(m_call[index]); };
    return m_call.node().attributes.find(name) || std::ranges::any_of(inputsNamed(m_call.node(), name), isThere)
           || !defaultOf(name).empty();
}

bool Arguments::has(std::string_view name) const
{
    const Attribute *given = m_call.node().attributes.find(name);
    return given ? !isEmptyList(*given) : isGiven(name);
}

bool Arguments::isText(std::string_view name) const
{
    return std::get_if<std::string>(m_call.node().attributes.find(name)) != nullptr;
}

bool Arguments::isNumber(std::string_view name) const
{
    const std::vector<int> inputs = inputsNamed(m_call.node(), name);
    return inputs.empty()
           || m_call.node().attribute<std::vector<std::string>>(argumentsAttribute)[inputs[0]].starts_with(numberMark);
}

bool Arguments::isComplex(std::string_view name) const
{
    return std::ranges::any_of(inputsNamed(m_call.node(), name), [this](int index) { return isComplex(index); });
}

bool Arguments::isComplex(int input) const
{
    const auto *inputs = std::get_if<Ints>(m_call.node().attributes.find(complexAttribute));
    return inputs && std::ranges::count(*inputs, input) > 0;
}

Term Arguments::operator[](std::string_view name) const
{
    const std::vector<int> inputs = inputsNamed(m_call.node(), name);
    return inputs.empty() || !m_call[inputs[0]] ? builder().constant(literal(name)) : m_inputs[inputs[0]];
}

Term Arguments::real(std::string_view name) const
{
    return cast((*this)[name], widenedType(dtype()));
}

Terms Arguments::tensors(std::string_view name) const
{
    Terms given = optionalTensors(name);
    if (given.empty() || std::ranges::any_of(given, [](Term x) { return !x; }))
        math::fail("The argument '{}' is missing.", name);
    return given;
}

Terms Arguments::optionalTensors(std::string_view name) const
{
    return transformed(inputsNamed(m_call.node(), name), [this](int index) { return m_inputs[index]; });
}

Terms Arguments::sizes(std::string_view name) const
{
    Terms given = optionalTensors(name);
    if (std::ranges::any_of(given, [](Term size) { return !size; }))
        math::fail("The argument '{}' is missing.", name);
    if (!given.empty() && given[0].rank() == 0)
        return given;
    return transformed(ints(name), [this](int64_t size) { return builder().constant(Tensor::scalar(size)); });
}

Tensor Arguments::known(std::string_view name) const
{
    const std::vector<int> inputs = inputsNamed(m_call.node(), name);
    return !inputs.empty() ? m_call.known(inputs[0]) : has(name) ? literal(name) : Tensor();
}

Tensors Arguments::constants(std::string_view name) const
{
    const Tensors values = transformed(inputsNamed(m_call.node(), name), [&](int index) {
        if (!m_call.known(index))
            throw Inability(fmt::format("The argument '{}' must be constant.", name), giveShapes);
        return m_call.known(index);
    });
    return values.empty() ? Tensors{literal(name)} : values;
}

int64_t Arguments::integer(std::string_view name) const
{
    return constants(name)[0].toInt();
}

double Arguments::number(std::string_view name) const
{
    const std::vector<double> all = numbers(name);
    if (all.size() != 1)
        math::fail("The argument '{}' must be one number.", name);
    return all[0];
}

std::vector<double> Arguments::numbers(std::string_view name) const
{
    std::vector<double> all;
    for (const Tensor &part : constants(name)) {
        for (int64_t index = 0; index < part.size(); ++index)
            all.push_back(part.toDouble(index));
    }
    return all;
}

Dims Arguments::ints(std::string_view name) const
{
    Dims all;
    for (const Tensor &part : constants(name))
        all = math::joinDims(std::move(all), part.toInts());
    return all;
}

Dims Arguments::ints(std::string_view name, int count) const
{
    const Dims given = ints(name);
    if (count < 0 || (given.size() != 1 && std::ssize(given) != count))
        math::fail("The argument '{}' must have {} numbers, but has {}.", name, count, given.size());
    return given.size() == 1 ? Dims(count, given[0]) : given;
}

int Arguments::axis(std::string_view name, int rank) const
{
    return math::normalizeAxis(integer(name), std::max(rank, 1));
}

Dims Arguments::axes(std::string_view name, int rank) const
{
    Dims given = ints(name);
    for (int64_t &axis : given)
        axis = math::normalizeAxis(axis, std::max(rank, 1));
    return given;
}

std::string Arguments::text(std::string_view name) const
{
    return m_call.node().attributeOr(name, std::string(defaultOf(name)));
}

DType Arguments::promoted(std::initializer_list<std::string_view> names) const
{
    DType ofArrays = DType::Unknown;
    DType ofScalars = DType::Unknown;
    DType ofNumbers = DType::Unknown;
    for (const std::string_view name : names) {
        if (const Term x = optional(name)) {
            DType &group = isNumber(name) ? ofNumbers : x.rank() == 0 ? ofScalars : ofArrays;
            group = promoteTypes(group, x.dtype());
        }
    }
    const DType ofTensors = outranking(ofArrays, ofScalars);
    return outranking(ofTensors, isFloat(ofNumbers) && ofTensors != DType::Unknown ? DType::Float32 : ofNumbers);
}

} // namespace switchyard::pytorch
