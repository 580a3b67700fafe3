#include "core/batch/find_models.h"

#include "core/dialects/pytorch_files.h"
#include "core/dialects/readers.h"
#include "core/io/text_file.h"
#include "core/support/folders.h"
#include "core/support/ranges.h"
#include "core/workspace/workspace_file.h"

#include <deque>
#include <set>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

/// To skip one of these in silence would pass for having converted it.
void warnIfForeignModel(const fs::path &file, Diagnostics &warnings)
{
    constexpr std::string_view endings[] = {".h5", ".hdf5", ".keras", ".pt", ".pth", ".ptl", ".pte", ".ort"};
    // Other files have these too, so only their content can tell.
    constexpr std::string_view sharedEndings[] = {".bin",         ".ckpt", ".pkl",    ".ts",
                                                  ".torchscript", ".mlir", ".mlirbc", ".stablehlo"};
    const std::string name = file.filename().string();
    const bool isJs = name == "model.json";
    const auto endsIn = [&name](std::string_view ending) { return hasEnding(name, ending); };
    const bool mayBeOther = std::ranges::any_of(sharedEndings, endsIn);
    if (!isJs && !mayBeOther && std::ranges::none_of(endings, endsIn))
        return;
    try {
        if (mayBeOther && !describeUnreadExport(FileBytes::open(file)->view()))
            return;
        const FileContent content = decodeContent(FileBytes::open(file));
        if (isJs && content.bytes.find("\"modelTopology\"") == std::string_view::npos)
            return;
        throw describeForeign(content);
    } catch (const Error &error) {
        Diagnostic &warning = warnings.emplace_back(error.inFile(file.string()).diagnostic());
        warning.cause += " It is skipped.";
    }
}

/// Sorted. None if the folder cannot be read.
std::vector<fs::path> visibleEntriesOf(const fs::path &folder, std::error_code &failed)
{
    const std::vector<fs::path> entries = entriesOf(folder, failed);
    return filtered(entries,
                    [&](const fs::path &entry) { return !failed && !entry.filename().string().starts_with('.'); });
}

/// A SavedModel's folder is not searched, but its workspace files may well be saved there.
void addWithItsWorkspaces(const fs::path &model, std::vector<fs::path> &found)
{
    found.push_back(model);
    for (std::error_code ignored; const fs::path &file : visibleEntriesOf(model, ignored)) {
        if (isWorkspaceFile(file) && isFile(file))
            found.push_back(file);
    }
}

} // namespace

fs::path identityOf(const fs::path &path)
{
    std::error_code failed;
    fs::path real = fs::weakly_canonical(fs::absolute(path, failed), failed);
    real = failed ? path : real;
    return real.has_filename() ? real : real.parent_path();
}

fs::path graphFileOf(const fs::path &input)
{
    try {
        return mainFileOf(isWorkspaceFile(input) ? loadWorkspace(input).model : input);
    } catch (const Error &) {
        return input;
    }
}

bool isFolderOfModels(const fs::path &path)
{
    return isFolder(path) && !isModel(path);
}

std::vector<fs::path> findModels(const fs::path &folder, const fs::path &outputFolder, Diagnostics &warnings)
{
    // A link to a folder above would bring in all that lies beside this one.
    std::set<fs::path> closed = {identityOf(outputFolder)};
    for (fs::path above = identityOf(folder); above.has_relative_path(); above = above.parent_path())
        closed.insert(above.parent_path());
    closed.erase(identityOf(folder));

    std::vector<fs::path> found;
    for (std::deque<fs::path> waiting = {folder}; !waiting.empty();) {
        const fs::path next = std::move(waiting.front());
        waiting.pop_front();
        if (!closed.insert(identityOf(next)).second)
            continue;
        std::error_code failed;
        const std::vector<fs::path> entries = visibleEntriesOf(next, failed);
        if (failed)
            found.push_back(next);
        for (std::error_code ignored; const fs::path &path : entries) {
            if (fs::is_other(path, ignored))
                continue;
            // Links wait until last, so that a folder is mirrored under its own name if it has one.
            if (isFolderOfModels(path))
                waiting.insert(fs::is_symlink(path, ignored) ? waiting.end() : waiting.begin(), path);
            else if (isWorkspaceFile(path) || isModel(path))
                addWithItsWorkspaces(path, found);
            else
                warnIfForeignModel(path, warnings);
        }
    }
    std::ranges::sort(found);
    return found;
}

} // namespace switchyard
