#include "core/api/bridge.h"
#include "core/graph/feeds.h"
#include "core/io/tensor_json.h"
#include "core/ops/values/dataset.h"
#include "core/ops/values/tensor_list.h"
#include "core/tensor/gather_tree.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

namespace switchyard::api {

struct Tensor::Impl {
    std::shared_ptr<const void> graph;
    core::Tensor tensor;
    std::optional<std::string> literal = {};
};

namespace {

core::Dims coreDims(const Dims &dims)
{
    return {dims.begin(), dims.end()};
}

std::string typeOf(const core::Tensor &tensor)
{
    return core::typeText(tensor.dtype(), tensor.dims());
}

std::string_view charactersOf(std::span<const std::byte> bytes)
{
    return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

} // namespace

std::string dtypeName(DType dtype)
{
    return core::dtypeName(toCore(dtype));
}

std::optional<DType> dtypeFromName(const std::string &name)
{
    const std::optional<core::DType> found = core::dtypeFromName(name);
    return found ? std::optional(toPublic(*found)) : std::nullopt;
}

core::Shape toCore(const Shape &shape)
{
    return shape.hasRank ? core::Shape(coreDims(shape.dims)) : core::Shape();
}

Shape toPublic(const core::Shape &shape)
{
    return shape.hasRank() ? Shape(Dims(shape.dims().begin(), shape.dims().end())) : Shape::unknownRank();
}

const core::Tensor &toCore(const Tensor &tensor)
{
    if (!Bridge::open(tensor))
        throw Error("A tensor is needed here, but an empty one was given.");
    return Bridge::open(tensor)->tensor;
}

const std::string *literalOf(const Tensor &tensor)
{
    const auto *impl = Bridge::open(tensor);
    return impl && impl->literal ? &*impl->literal : nullptr;
}

core::Tensor toCore(const Tensor &tensor, const core::ValueType &wanted)
{
    if (const std::string *literal = literalOf(tensor))
        return core::parseTensorText(*literal, wanted);
    const auto *list = toCore(tensor).handleAs<core::TensorList>();
    if (!list || wanted.elementDType == core::DType::Unknown || core::isHandle(wanted.elementDType))
        return toCore(tensor);
    core::TensorList fitted = *list;
    fitted.elementDType = wanted.elementDType;
    for (int64_t index = 0; index < list->items.size(); ++index) {
        if (const core::Tensor &item = list->items[index])
            fitted.items.set(index, core::fitTensor(item, {wanted.elementDType, wanted.elementShape}));
    }
    return core::listTensor(std::move(fitted));
}

Tensor toPublic(core::Tensor tensor, std::shared_ptr<const void> graph)
{
    if (!tensor)
        return {};
    if (!tensor.handle())
        graph.reset();
    return Bridge::make<Tensor>(std::move(graph), std::move(tensor));
}

void *Tensor::allocate(DType dtype, const Dims &dims, size_t count)
{
    return guarded([&] {
        const core::Dims sizes = coreDims(dims);
        if (const int64_t wanted = core::elementCount(sizes); wanted != static_cast<int64_t>(count))
            throw core::Error(
                fmt::format("The shape {} holds {} values, but {} were given.", core::toString(sizes), wanted, count));
        *this = toPublic(core::Tensor::uninitialized(toCore(dtype), sizes));
        return const_cast<void *>(m_impl->tensor.data());
    });
}

Tensor Tensor::fromBytes(DType dtype, const Dims &dims, std::span<const std::byte> bytes)
{
    return guarded(
        [&] { return toPublic(core::Tensor::fromBytes(toCore(dtype), coreDims(dims), charactersOf(bytes))); });
}

Tensor Tensor::borrowing(DType dtype, const Dims &dims, std::span<const std::byte> bytes,
                         std::shared_ptr<const void> owner)
{
    return guarded([&] {
        return toPublic(core::Tensor::borrowing(toCore(dtype), coreDims(dims), charactersOf(bytes), std::move(owner)));
    });
}

Tensor Tensor::fromText(const std::string &text, DType dtype)
{
    return guarded([&] { return Bridge::make<Tensor>(nullptr, core::parseTensorText(text, {toCore(dtype)}), text); });
}

Tensor Tensor::fromItems(const std::vector<Tensor> &items)
{
    return guarded([&] {
        core::TensorList list;
        for (const Tensor &given : items) {
            const core::Tensor &item = toCore(given);
            if (item.handle() || given.dtype() != items.front().dtype())
                throw core::Error("The items of a list must be plain tensors of one dtype.", "Cast them to one.");
            list.elementDType = item.dtype();
            list.items.append(item);
        }
        return toPublic(core::listTensor(std::move(list)));
    });
}

DType Tensor::dtype() const
{
    return m_impl ? toPublic(m_impl->tensor.dtype()) : DType::Unknown;
}

Dims Tensor::dims() const
{
    return m_impl ? Dims(m_impl->tensor.dims().begin(), m_impl->tensor.dims().end()) : Dims();
}

size_t Tensor::size() const
{
    return m_impl ? m_impl->tensor.size() : 0;
}

const void *Tensor::elements(DType wanted) const
{
    const core::Tensor &tensor = toCore(*this);
    if (dtype() != wanted)
        throw Error(fmt::format("The tensor is {}, not {}.", typeOf(tensor), core::dtypeName(toCore(wanted))));
    return guarded([&] { return tensor.data(); });
}

std::span<const std::byte> Tensor::bytes() const
{
    const core::Tensor &tensor = toCore(*this);
    if (core::elementSize(tensor.dtype()) == 0)
        throw Error(fmt::format("The tensor is {}, which is not plain bytes.", typeOf(tensor)));
    return std::as_bytes(std::span(guarded([&] { return tensor.bytes(); })));
}

std::vector<Tensor> Tensor::items() const
{
    return guarded([&] {
        const core::Tensor &tensor = toCore(*this);
        const auto *drawn = tensor.handleAs<core::DrawnDataset>();
        return transformed((drawn ? drawn->elements : core::listOf(tensor).items).toVector(),
                           [this](const core::Tensor &item) { return toPublic(item, m_impl->graph); });
    });
}

std::string Tensor::text(int64_t maxElements) const
{
    return m_impl ? guarded([&] { return core::summarize(m_impl->tensor, maxElements); }) : "none";
}

bool Tensor::operator==(const Tensor &other) const
{
    if (!m_impl || !other.m_impl)
        return m_impl == other.m_impl;
    return guarded([&] { return m_impl->tensor == other.m_impl->tensor; });
}

Tensor gatherTree(const Tensor &stepIds, const Tensor &parentIds, const Tensor &maxSequenceLengths, int64_t endToken)
{
    return guarded([&] {
        return toPublic(core::gatherTree(toCore(stepIds), toCore(parentIds), toCore(maxSequenceLengths), endToken));
    });
}

Tensor gatherTreeFromArray(const Tensor &array, const Tensor &parentIds, const Tensor &sequenceLength)
{
    return guarded(
        [&] { return toPublic(core::gatherTreeFromArray(toCore(array), toCore(parentIds), toCore(sequenceLength))); });
}

} // namespace switchyard::api
