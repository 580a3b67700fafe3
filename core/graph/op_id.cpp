#include "core/graph/op_id.h"

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

namespace switchyard {

OpId::OpId(std::string_view domain, std::string_view name, int version)
{
    using Key = std::tuple<std::string_view, std::string_view, int>;
    static std::mutex mutex;
    static std::map<Key, std::unique_ptr<Record>> records;

    const std::lock_guard lock(mutex);
    auto found = records.find(Key(name, domain, version));
    if (found == records.end()) {
        auto record = std::make_unique<Record>(std::string(domain), std::string(name), version);
        const Key key(record->name, record->domain, version);
        found = records.emplace(key, std::move(record)).first;
    }
    m_record = found->second.get();
}

OpId OpId::parameter()
{
    static const OpId id(ownDomain, "Parameter");
    return id;
}

} // namespace switchyard
