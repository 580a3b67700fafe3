#pragma once

#include <algorithm>
#include <filesystem>
#include <vector>

namespace switchyard {

// These never throw. A path that cannot be looked at is neither a file nor a folder.

inline bool isFile(const std::filesystem::path &path)
{
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
}

inline bool isFolder(const std::filesystem::path &path)
{
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored);
}

/// Sorted. If the folder cannot be read, `failed` says why.
inline std::vector<std::filesystem::path> entriesOf(const std::filesystem::path &folder, std::error_code &failed)
{
    std::vector<std::filesystem::path> entries;
    for (std::filesystem::directory_iterator entry(folder.empty() ? "." : folder, failed), end; !failed && entry != end;
         entry.increment(failed))
        entries.push_back(entry->path());
    std::ranges::sort(entries);
    return entries;
}

/// With symbolic links followed as far as the path exists. Empty if it cannot be resolved.
inline std::filesystem::path resolvedPath(const std::filesystem::path &path)
{
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path.empty() ? "." : path, ignored), ignored);
}

/// Whether it is the path of a descriptor, of a file that has no name: one that an AtomicFile is still writing.
inline bool isUnnamedFile(const std::filesystem::path &path)
{
    std::error_code ignored;
    return path.parent_path() == "/proc/self/fd" && isFile(path)
           && std::filesystem::hard_link_count(path, ignored) == 0;
}

/// Whether `file` lies in or below the folder of `owner`, wherever symbolic links lead. A download cache links every
/// file into one store, so it may also lie right beside the file that `owner` links to.
inline bool liesWithFile(const std::filesystem::path &file, const std::filesystem::path &owner)
{
    if (isUnnamedFile(owner))
        return isUnnamedFile(file);
    const std::filesystem::path target = resolvedPath(file);
    const std::filesystem::path folder = resolvedPath(owner.parent_path());
    if (target.empty() || folder.empty())
        return false;
    return std::ranges::mismatch(folder, target).in1 == folder.end()
           || target.parent_path() == resolvedPath(owner).parent_path();
}

} // namespace switchyard
