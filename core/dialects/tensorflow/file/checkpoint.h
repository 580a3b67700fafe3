#pragma once

#include "core/dialects/readers.h"

#include <map>

namespace switchyard {

/// The tensors in PREFIX.index and its PREFIX.data-* shards. Every call throws Error if they are damaged.
class Checkpoint {
public:
    /// `prefix` is relative to the folder.
    Checkpoint(ModelFolder &folder, std::string prefix);

    /// No tensor if there is none of that name. `slice` is "" for all of it, or else as RestoreV2 spells a part:
    /// the whole shape, then "start,length" or "-" for each axis, as in "4 5 0,2:-".
    Tensor read(const std::string &name, std::string_view slice);

private:
    struct Entry;
    struct Box;

    std::optional<Entry> find(const std::string &key) const;
    Tensor load(const std::string &name, const Entry &entry);
    Tensor assemble(const std::string &name, const Entry &whole, const Box &wanted);

    ModelFolder &m_folder;
    std::string m_prefix;
    std::map<std::string, std::string> m_index;
    int m_shardCount = 0;
};

} // namespace switchyard
