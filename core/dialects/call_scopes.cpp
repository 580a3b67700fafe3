#include "core/dialects/call_scopes.h"

namespace switchyard {

std::string withoutCallScopes(std::string_view name)
{
    const auto isCall = [](std::string_view rest) {
        return rest.starts_with("PartitionedCall") || rest.starts_with("StatefulPartitionedCall");
    };
    std::string kept;
    for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
        if (!isCall(name))
            kept += name.substr(0, slash + 1);
        name.remove_prefix(slash + 1);
    }
    return isCall(name) && !kept.empty() ? kept.substr(0, kept.size() - 1) : kept.append(name);
}

} // namespace switchyard
