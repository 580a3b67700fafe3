#include "core/ops/values/footprint.h"

namespace switchyard {

bool Footprint::addOnce(const void *object, size_t bytes)
{
    constexpr size_t bookkeeping = 96; // The allocator's, the reference counts, and our own entry.
    const bool isNew = m_seen.insert(object).second;
    m_bytes += isNew ? bytes + bookkeeping : 0;
    return isNew;
}

void Footprint::add(const Tensor &tensor)
{
    constexpr size_t handleBytes = 128;
    constexpr size_t inlineBytes = 16;
    if (const Handle *handle = tensor.handle()) {
        const auto *container = dynamic_cast<const Container *>(handle);
        if (addOnce(handle, handleBytes) && container)
            container->measure(*this);
    } else if (tensor.repeatedHead()) {
        addOnce(tensor.repeatedHead(), tensor.byteSize());
    } else if (tensor.dtype() == DType::String) {
        if (addOnce(tensor.data(), tensor.size() * sizeof(std::string)))
            m_bytes += tensor.byteSize();
    } else if (tensor.bytes().size() > inlineBytes) {
        addOnce(tensor.bytes().data(), tensor.bytes().size());
    }
}

void Footprint::add(const Tensors &tensors)
{
    m_bytes += tensors.size() * sizeof(Tensor);
    for (const Tensor &tensor : tensors)
        add(tensor);
}

void Container::noteContent(const Tensor &tensor)
{
    constexpr int deepest = 256;
    const auto *inner = isHandle(tensor.dtype()) ? tensor.handleAs<Container>() : nullptr;
    if (inner && inner->m_depth >= deepest)
        throw Error("Lists or datasets are nested more than " + std::to_string(deepest) + " deep.");
    if (inner)
        m_depth = std::max(m_depth, inner->m_depth + 1);
}

} // namespace switchyard
