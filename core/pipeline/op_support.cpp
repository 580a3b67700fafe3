#include "core/pipeline/op_support.h"

#include "core/ops/dialect.h"
#include "core/ops/registry.h"
#include "core/support/ranges.h"

#include <map>

namespace switchyard {

std::vector<OpSupport> listOpSupport()
{
    std::map<std::pair<std::string, std::string>, OpSupport> byName;
    for (const Op &op : OpRegistry::instance().all()) {
        if (op.id.domain() != ownDomain)
            byName[{op.id.domain(), op.id.name()}] = {.dialect = op.dialect,
                                                      .domain = op.id.domain(),
                                                      .name = op.id.name(),
                                                      .runs = op.evaluate || op.start || op.role != Role::Plain,
                                                      .lowers = op.dialect->lowersToOnnx(op.id)};
    }
    return transformed(byName, [](const auto &entry) { return entry.second; });
}

} // namespace switchyard
