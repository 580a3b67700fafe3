#include "core/tensor/tensor.h"

#include "core/support/context.h"
#include "core/support/inability.h"
#include "core/tensor/limits.h"
#include "core/tensor/tensor_buffer.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

namespace switchyard {
namespace {

constexpr size_t smallestBorrowed = 256;

thread_local size_t scopedLimit = 0;
thread_local size_t textOfLastTensor = 0;

/// Calls `visit` with the elements of an integer or boolean tensor.
template <class Visit>
auto visitIntegers(const Tensor &tensor, Visit visit)
{
    switch (tensor.dtype()) {
    case DType::Int32:
        return visit(tensor.values<int32_t>());
    case DType::Int64:
        return visit(tensor.values<int64_t>());
    case DType::Int16:
        return visit(tensor.values<int16_t>());
    case DType::Int8:
        return visit(tensor.values<int8_t>());
    case DType::UInt8:
        return visit(tensor.values<uint8_t>());
    case DType::UInt16:
        return visit(tensor.values<uint16_t>());
    case DType::UInt32:
        return visit(tensor.values<uint32_t>());
    case DType::UInt64:
        return visit(tensor.values<uint64_t>());
    case DType::Bool:
        return visit(tensor.values<bool>());
    default:
        if (isNarrow(tensor.dtype()) && isInteger(tensor.dtype()))
            return visit(narrowToFloats(tensor).values<float>());
        throw Error(fmt::format("An integer tensor is needed here, not {}.", dtypeName(tensor.dtype())));
    }
}

std::string byteCountText(double bytes)
{
    constexpr std::string_view units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < std::size(units); ++unit)
        bytes /= 1024;
    return fmt::format("{:.4g} {}", bytes, units[unit]);
}

[[noreturn]] void failByteCount(DType dtype, const Dims &dims, size_t given)
{
    throw Error(fmt::format("{} bytes do not make a {}{} tensor.", given, dtypeName(dtype), toString(dims)),
                "The data is damaged; export it again.");
}

void checkByteCount(DType dtype, const Dims &dims, size_t given)
{
    const size_t width = elementSize(dtype);
    if (width == 0 || given % width != 0 || given / width != static_cast<size_t>(elementCount(dims)))
        failByteCount(dtype, dims, given);
}

} // namespace

Tensor::Tensor(DType dtype, Dims dims)
    : m_dims(std::move(dims)), m_size(m_dims.empty() ? 1 : elementCount(m_dims)), m_dtype(dtype)
{
}

Tensor Tensor::uninitialized(DType dtype, Dims dims)
{
    Tensor tensor(dtype, std::move(dims));
    const size_t width = elementSize(dtype);
    if (dtype == DType::String) {
        AllocationLimit::check(tensor.m_size, sizeof(std::string));
        textOfLastTensor = 0;
        tensor.m_buffer = std::make_shared<OwnedBuffer<std::string>>(tensor.m_size);
    } else if (width == 0) {
        throw Inability(fmt::format("An array of {} values is not supported.", dtypeName(dtype)));
    } else if (tensor.m_size > std::ssize(tensor.m_inline) || tensor.m_size * width > sizeof tensor.m_inline) {
        AllocationLimit::check(tensor.m_size, width);
        tensor.m_buffer = std::make_shared<OwnedBuffer<char>>(tensor.m_size * width);
    }
    return tensor;
}

Tensor Tensor::zeros(DType dtype, Dims dims)
{
    Tensor tensor = uninitialized(dtype, std::move(dims));
    std::ranges::fill(tensor.mutableBytes(), 0);
    return tensor;
}

Tensor Tensor::fromBytes(DType dtype, Dims dims, std::string_view bytes)
{
    checkByteCount(dtype, dims, bytes.size());
    Tensor tensor = uninitialized(dtype, std::move(dims));
    if (dtype == DType::Bool) // Any other byte than 0 or 1 in a bool is undefined behaviour.
        std::ranges::transform(bytes, tensor.mutableBytes().begin(), [](char byte) { return byte != 0; });
    else
        std::ranges::copy(bytes, tensor.mutableBytes().begin());
    return tensor;
}

Tensor Tensor::borrowing(DType dtype, Dims dims, std::string_view bytes, std::shared_ptr<const void> owner)
{
    if (bytes.size() < smallestBorrowed || dtype == DType::Bool)
        return fromBytes(dtype, std::move(dims), bytes);
    checkByteCount(dtype, dims, bytes.size());
    Tensor tensor(dtype, std::move(dims));
    tensor.m_buffer = std::make_shared<BorrowedBuffer>(bytes, elementSize(dtype), std::move(owner));
    return tensor;
}

Tensor Tensor::unpacking(DType dtype, Dims dims, std::string_view packed, std::shared_ptr<const void> owner)
{
    Tensor tensor(dtype, std::move(dims));
    if (std::ssize(packed) != packedByteCount(dtype, tensor.size()))
        failByteCount(dtype, tensor.dims(), packed.size());
    if (!owner || packed.size() < smallestBorrowed)
        return unpackBits(dtype, tensor.size(), packed).reshaped(tensor.dims());
    tensor.m_buffer = std::make_shared<PackedBuffer>(dtype, tensor.size(), packed, std::move(owner));
    return tensor;
}

Tensor Tensor::repeatingLast(Dims dims, Tensor head)
{
    constexpr int64_t smallestLazy = 64;
    Tensor tensor(head.dtype(), std::move(dims));
    if (head.size() > tensor.size())
        throw Error(fmt::format("{} values do not fit the shape {}.", head.size(), toString(tensor.dims())));
    if (tensor.size() > INT64_MAX / static_cast<int64_t>(std::max<size_t>(elementSize(head.dtype()), 1)))
        throw Error(fmt::format("The shape {} holds more bytes than can be counted.", toString(tensor.dims())));
    if (head.size() == tensor.size())
        return head.reshaped(tensor.dims());
    if (tensor.size() < smallestLazy)
        return RepeatedBuffer::expand(head, tensor.size()).reshaped(tensor.dims());
    tensor.m_buffer = std::make_shared<RepeatedBuffer>(std::move(head), tensor.size());
    return tensor;
}

Tensor Tensor::holding(DType dtype, std::shared_ptr<const Handle> handle)
{
    SWITCHYARD_ASSERT(isHandle(dtype) && handle);
    Tensor tensor(dtype, {});
    tensor.m_buffer = std::make_shared<HandleBuffer>(std::move(handle));
    return tensor;
}

Tensor Tensor::ofInts(DType dtype, Dims dims, std::span<const int64_t> values)
{
    Tensor tensor = uninitialized(dtype, std::move(dims));
    SWITCHYARD_ASSERT(tensor.size() == std::ssize(values));
    if (dtype == DType::Int64)
        std::ranges::copy(values, tensor.mutableValues<int64_t>().begin());
    else
        std::ranges::copy(values, tensor.mutableValues<int32_t>().begin());
    return tensor;
}

int64_t Tensor::dim(int axis) const
{
    if (axis < -rank() || axis >= rank())
        throw Error(fmt::format("A tensor of shape {} has no axis {}.", toString(m_dims), axis));
    return m_dims[axis < 0 ? axis + rank() : axis];
}

size_t Tensor::byteSize() const
{
    if (m_dtype != DType::String)
        return m_size * elementSize(m_dtype);
    const auto stored = (repeatedHead() ? *repeatedHead() : *this).values<std::string>();
    size_t total = stored.empty() ? 0 : (m_size - stored.size()) * stored.back().size();
    for (const std::string &text : stored)
        total += text.size();
    return total;
}

const void *Tensor::bufferData() const
{
    return m_buffer->data();
}

std::string_view Tensor::bytes() const
{
    return {m_buffer ? static_cast<const char *>(m_buffer->storedData()) : m_inline, m_size * elementSize(m_dtype)};
}

std::span<char> Tensor::mutableBytes()
{
    return {static_cast<char *>(const_cast<void *>(data())), m_size * elementSize(m_dtype)};
}

std::string_view Tensor::borrowedPackedBytes() const
{
    return m_buffer ? m_buffer->packedBytes() : std::string_view();
}

const Tensor *Tensor::repeatedHead() const
{
    return m_buffer ? m_buffer->repeatedHead() : nullptr;
}

const Handle *Tensor::handle() const
{
    return m_buffer ? m_buffer->handle() : nullptr;
}

Dims Tensor::toInts() const
{
    if (constexpr int64_t surelySmall = 1024; m_size > surelySmall)
        AllocationLimit::check(m_size, sizeof(int64_t));
    return visitIntegers(*this, [](auto values) { return Dims(values.begin(), values.end()); });
}

int64_t Tensor::toInt() const
{
    if (m_size != 1)
        throw Error(fmt::format("One integer is needed here, not a tensor of shape {}.", toString(m_dims)));
    return visitIntegers(*this, [](auto values) { return static_cast<int64_t>(values[0]); });
}

double Tensor::toDouble(int64_t index) const
{
    if (index < 0 || index >= m_size)
        throw Error(fmt::format("A tensor of shape {} has no element {}.", toString(m_dims), index));
    switch (m_dtype) {
    case DType::Float32:
        return values<float>()[index];
    case DType::Float64:
        return values<double>()[index];
    case DType::Float16:
        return values<Float16>()[index].toFloat();
    case DType::BFloat16:
        return values<BFloat16>()[index].toFloat();
    default:
        if (isNarrow(m_dtype))
            return narrowValue(m_dtype, static_cast<const uint8_t *>(data())[index]);
        return visitIntegers(*this, [index](auto values) { return static_cast<double>(values[index]); });
    }
}

Tensor Tensor::reshaped(Dims dims) const
{
    if (elementCount(dims) != m_size)
        throw Error(fmt::format("A tensor of shape {} cannot take the shape {}.", toString(m_dims), toString(dims)));
    Tensor tensor = *this;
    tensor.m_dims = std::move(dims);
    return tensor;
}

bool Tensor::operator==(const Tensor &other) const
{
    if (m_dtype != other.m_dtype || m_dims != other.m_dims)
        return false;
    if (m_buffer && m_buffer == other.m_buffer)
        return true;
    if (repeatedHead() && other.repeatedHead() && *repeatedHead() == *other.repeatedHead())
        return true;
    if (!borrowedPackedBytes().empty() && borrowedPackedBytes() == other.borrowedPackedBytes())
        return true;
    if (m_dtype == DType::String)
        return std::ranges::equal(values<std::string>(), other.values<std::string>());
    return isHandle(m_dtype) ? handle() == other.handle() : bytes() == other.bytes();
}

void Tensor::failDType(DType wanted) const
{
    throw Error(fmt::format("A tensor of {} is needed here, not of {}.", dtypeName(wanted), dtypeName(m_dtype)));
}

AllocationLimit::AllocationLimit(size_t bytes) : m_previous(std::exchange(scopedLimit, bytes)) {}

AllocationLimit::~AllocationLimit()
{
    scopedLimit = m_previous;
}

void AllocationLimit::check(int64_t count, size_t itemSize)
{
    const size_t limit = scopedLimit ? scopedLimit : currentContext().maxTensorBytes;
    if (itemSize == 0 || static_cast<size_t>(count) <= limit / itemSize)
        return;
    const std::string cause =
        fmt::format("A tensor of {} would pass the limit of {}.",
                    byteCountText(static_cast<double>(static_cast<size_t>(count)) * static_cast<double>(itemSize)),
                    byteCountText(static_cast<double>(limit)));
    if (scopedLimit)
        throw Error(cause, "Check the shapes that lead to it.");
    throw Inability(cause, Remedy("Check the shapes that lead to it, or raise {}.", Setting::MaxTensorBytes));
}

void countTensorText(size_t bytes)
{
    AllocationLimit::check(static_cast<int64_t>(textOfLastTensor += bytes), 1);
}

void checkWork(double units)
{
    constexpr double unitsPerByte = 100;
    if (scopedLimit && units > unitsPerByte * static_cast<double>(scopedLimit))
        throw Error("It would take too long to compute.", "Check the shapes that lead to it.");
}

} // namespace switchyard
