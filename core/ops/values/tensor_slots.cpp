#include "core/ops/values/tensor_slots.h"

#include "core/ops/values/footprint.h"

#include <array>

namespace switchyard {
namespace {

// Leaves are narrower than branches because a tensor costs more to copy than a pointer.
constexpr int leafBits = 2;
constexpr int branchBits = 4;
using Leaf = std::array<Tensor, 1 << leafBits>;
using Branch = std::array<std::shared_ptr<void>, 1 << branchBits>;

constexpr int bitsUnder(int height)
{
    return leafBits + height * branchBits;
}

size_t childIndex(int64_t index, int height)
{
    return (index >> bitsUnder(height - 1)) % std::tuple_size_v<Branch>;
}

/// The piece itself if nothing shares it, else a copy that takes its place.
template <class Piece>
Piece &unshared(std::shared_ptr<void> &piece)
{
    if (!piece)
        piece = std::make_shared<Piece>();
    else if (piece.use_count() > 1)
        piece = std::make_shared<Piece>(*static_cast<const Piece *>(piece.get()));
    return *static_cast<Piece *>(piece.get());
}

/// Empties the slots from `first` on.
void clearFrom(std::shared_ptr<void> &piece, int height, int64_t first)
{
    first %= int64_t{1} << bitsUnder(height);
    if (!piece || first == 0) {
        piece.reset();
    } else if (height == 0) {
        Leaf &leaf = unshared<Leaf>(piece);
        std::fill(leaf.begin() + first, leaf.end(), Tensor());
    } else {
        Branch &branch = unshared<Branch>(piece);
        std::fill(branch.begin() + childIndex(first, height) + 1, branch.end(), nullptr);
        clearFrom(branch[childIndex(first, height)], height - 1, first);
    }
}

void measurePiece(const void *piece, int height, Footprint &footprint)
{
    if (!piece || !footprint.addOnce(piece, height == 0 ? sizeof(Leaf) : sizeof(Branch)))
        return;
    if (height == 0) {
        for (const Tensor &tensor : *static_cast<const Leaf *>(piece))
            footprint.add(tensor);
        return;
    }
    for (const std::shared_ptr<void> &child : *static_cast<const Branch *>(piece))
        measurePiece(child.get(), height - 1, footprint);
}

} // namespace

TensorSlots::TensorSlots(std::span<const Tensor> tensors)
{
    for (const Tensor &tensor : tensors)
        append(tensor);
}

const Tensor &TensorSlots::operator[](int64_t index) const
{
    static const Tensor unwritten;
    SWITCHYARD_ASSERT(index >= 0 && index < m_size);
    const void *piece = m_root.get();
    for (int height = m_height; piece && height > 0; --height)
        piece = (*static_cast<const Branch *>(piece))[childIndex(index, height)].get();
    return piece ? (*static_cast<const Leaf *>(piece))[index % std::tuple_size_v<Leaf>] : unwritten;
}

Tensors TensorSlots::toVector() const
{
    AllocationLimit::check(m_size, sizeof(Tensor));
    Tensors tensors;
    tensors.reserve(m_size);
    for (int64_t index = 0; index < m_size; ++index)
        tensors.push_back((*this)[index]);
    return tensors;
}

void TensorSlots::set(int64_t index, Tensor value)
{
    SWITCHYARD_ASSERT(index >= 0 && index < m_size);
    std::shared_ptr<void> *piece = &m_root;
    for (int height = m_height; height > 0; --height)
        piece = &unshared<Branch>(*piece)[childIndex(index, height)];
    unshared<Leaf>(*piece)[index % std::tuple_size_v<Leaf>] = std::move(value);
}

void TensorSlots::append(Tensor value)
{
    AllocationLimit::check(m_size + 1, sizeof(Tensor));
    resize(m_size + 1);
    set(m_size - 1, std::move(value));
}

void TensorSlots::resize(int64_t size)
{
    if (size < 0 || size > INT32_MAX)
        throw Error("A list cannot hold " + std::to_string(size) + " elements.");
    if (size < m_size)
        clearFrom(m_root, m_height, size);
    for (; size > int64_t{1} << bitsUnder(m_height); ++m_height) {
        if (m_root)
            m_root = std::make_shared<Branch>(Branch{std::move(m_root)});
    }
    m_size = size;
}

void TensorSlots::measure(Footprint &footprint) const
{
    measurePiece(m_root.get(), m_height, footprint);
}

} // namespace switchyard
