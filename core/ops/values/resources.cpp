#include "core/ops/values/resources.h"

#include "core/tensor/tensor_text.h"

namespace switchyard {

Tensor Resources::add(std::shared_ptr<Resource> resource, std::string description, bool isRef)
{
    // An inner loop makes new arrays each time that it is entered.
    if (m_entries.size() > 2 * m_countAfterSweep) {
        std::erase_if(m_entries, [](const auto &entry) { return entry.second.handle.expired(); });
        m_countAfterSweep = m_entries.size();
    }
    const auto handle = std::make_shared<ResourceHandle>();
    handle->id = m_nextId++;
    handle->description = std::move(description);
    handle->isRef = isRef;
    m_entries[handle->id] = {std::move(resource), handle};
    return Tensor::holding(DType::Resource, handle);
}

const Tensor *Resources::findShared(const std::string &key) const
{
    const auto found = m_shared.find(key);
    return found == m_shared.end() ? nullptr : &found->second;
}

const Tensor &Resources::share(const std::string &key, Tensor handle)
{
    return m_shared[key] = std::move(handle);
}

const Resource *Resources::find(const Tensor &handle) const
{
    const auto *named = handle.handleAs<ResourceHandle>();
    const auto found = named ? m_entries.find(named->id) : m_entries.end();
    return found == m_entries.end() ? nullptr : found->second.resource.get();
}

Resource &Resources::unshared(const Tensor &handle)
{
    std::shared_ptr<Resource> &resource = m_entries.at(handle.handleAs<ResourceHandle>()->id).resource;
    if (resource.use_count() > 1)
        resource = resource->clone();
    return *resource;
}

void Resources::failKind(const Tensor &handle, const char *kindName)
{
    throw Error(std::string("This needs ") + kindName + ", but was given "
                + (handle.handle() ? handle.handle()->summary() : typeText(handle.dtype(), handle.dims())) + ".");
}

void Resources::measure(Footprint &footprint) const
{
    constexpr size_t entryBytes = 96;
    footprint.add((m_entries.size() + 2 * m_shared.size()) * entryBytes);
    for (const auto &[id, entry] : m_entries) {
        if (footprint.addOnce(entry.resource.get(), 2 * sizeof(Tensor)))
            entry.resource->measure(footprint);
    }
}

} // namespace switchyard
