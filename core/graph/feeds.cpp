#include "core/graph/feeds.h"

#include "core/graph/input_index.h"
#include "core/support/ranges.h"
#include "core/tensor/narrow.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace switchyard {
namespace {

std::string_view withoutFirstIndex(std::string_view name)
{
    return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

DType dtypeOfParts(DType complex)
{
    return complex == DType::Complex64 ? DType::Float32 : DType::Float64;
}

Tensor withWidthOf(const Tensor &tensor, const ValueType &wanted)
{
    if (isComplex(wanted.dtype)) {
        const Tensor parts = Tensor::fromBytes(dtypeOfParts(tensor.dtype()), {2 * tensor.size()}, tensor.bytes());
        return Tensor::fromBytes(wanted.dtype, tensor.dims(), withWidthOf(parts, {dtypeOfParts(wanted.dtype)}).bytes());
    }
    Tensor result = Tensor::uninitialized(wanted.dtype, tensor.dims());
    for (int64_t index = 0; index < tensor.size(); ++index) {
        const double value = tensor.toDouble(index);
        bool fits = false;
        if (isFloat(wanted.dtype))
            fits = storeFloat(result, index, value);
        else if (elementSize(tensor.dtype()) == sizeof(uint64_t))
            fits = storeInteger(result, index, static_cast<const uint64_t *>(tensor.data())[index], value < 0);
        else
            fits = storeInteger(result, index, static_cast<int64_t>(value), value < 0);
        if (!fits)
            failToFit(elementText(tensor, index) + ", which is out of its range", wanted);
    }
    return result;
}

} // namespace

const GraphInput *inputNamed(const Graph &graph, std::string_view name)
{
    const auto find = [&graph](auto matches) {
        const auto found = std::ranges::find_if(graph.inputs, matches);
        return found == graph.inputs.end() ? nullptr : &*found;
    };
    if (const GraphInput *exact = find([name](const GraphInput &input) { return input.name == name; }))
        return exact;
    const std::string_view bare = withoutFirstIndex(name);
    if (const GraphInput *near =
            find([bare](const GraphInput &input) { return withoutFirstIndex(input.name) == bare; }))
        return near;
    return find([bare](const GraphInput &input) { return input.node->name == bare; });
}

InputIndex::InputIndex(const Graph &graph)
{
    for (const GraphInput &input : graph.inputs) {
        m_byName.emplace(input.name, &input);
        m_byBareName.emplace(withoutFirstIndex(input.name), &input);
        m_byNodeName.emplace(input.node->name, &input);
    }
}

const GraphInput *InputIndex::withName(std::string_view name) const
{
    return valueOr(m_byName, name, nullptr);
}

const GraphInput *InputIndex::meantBy(std::string_view name) const
{
    const std::string_view bare = withoutFirstIndex(name);
    return valueOr(m_byName, name, valueOr(m_byBareName, bare, valueOr(m_byNodeName, bare, nullptr)));
}

Feeds overlaid(Feeds base, Feeds given)
{
    given.merge(base);
    return given;
}

Tensor fitTensor(const Tensor &tensor, const ValueType &wanted)
{
    const Dims &dims = wanted.shape.dims();
    if (tensor && !tensor.handle() && tensor.rank() == 0 && !dims.empty()
        && std::ranges::count(dims, 1) == std::ssize(dims))
        return fitTensor(tensor.reshaped(dims), wanted);
    const DType given = tensor.dtype();
    const bool keepsDType = wanted.dtype == DType::Unknown || wanted.dtype == given;
    const bool sameKind = (isFloat(given) && isFloat(wanted.dtype)) || (isInteger(given) && isInteger(wanted.dtype))
                          || (isComplex(given) && isComplex(wanted.dtype));
    if (!wanted.shape.admits(tensor.dims()) || !(keepsDType || sameKind))
        failToFit((tensor.rank() == 0 ? "a scalar " : "") + typeText(given, tensor.dims()), wanted);
    return keepsDType ? tensor : withWidthOf(tensor, wanted);
}

void failToFit(const std::string &given, const ValueType &wanted)
{
    const std::string type = wanted.shape.hasRank() ? typeText(wanted.dtype, wanted.shape) : dtypeName(wanted.dtype);
    throw Error(fmt::format("The input wants {}{}, but was given {}.", wanted.shape.rank() == 0 ? "a scalar " : "",
                            type, given));
}

bool storeInteger(Tensor &tensor, int64_t index, uint64_t bits, bool negative)
{
    const size_t width = elementSize(tensor.dtype());
    const bool hasSign = !isUnsigned(tensor.dtype());
    const uint64_t allBits = ~uint64_t{0} >> (64 - bitWidth(tensor.dtype()));
    const uint64_t largest = allBits >> hasSign;
    if (negative ? !hasSign || ~bits > largest : bits > largest)
        return false;
    bits &= allBits;
    std::memcpy(tensor.mutableBytes().data() + index * width, &bits, width);
    return true;
}

bool storeFloat(Tensor &tensor, int64_t index, double value)
{
    if (const DType dtype = tensor.dtype(); isNarrow(dtype)) {
        tensor.mutableBytes()[index] = static_cast<char>(narrowFloatCode(dtype, value));
        const double stored = tensor.toDouble(index);
        if (!std::isfinite(value))
            return std::isnan(value) ? std::isnan(stored) : stored == value;
        return value >= lowestNarrow(dtype) && value <= highestNarrow(dtype);
    }
    if (tensor.dtype() == DType::Float64)
        tensor.mutableValues<double>()[index] = value;
    else if (tensor.dtype() == DType::Float32)
        tensor.mutableValues<float>()[index] = static_cast<float>(value);
    else if (tensor.dtype() == DType::Float16)
        tensor.mutableValues<Float16>()[index] = Float16::from(static_cast<float>(value));
    else
        tensor.mutableValues<BFloat16>()[index] = BFloat16::from(static_cast<float>(value));
    return std::isinf(value) || !std::isinf(tensor.toDouble(index));
}

} // namespace switchyard
