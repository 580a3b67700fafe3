#include "core/dialects/readers.h"
#include "core/support/folders.h"
#include "core/support/text.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

fs::path withEnding(fs::path path, std::string_view ending)
{
    return path += ending;
}

/// Sorted.
std::vector<std::string> namesEndingIn(const fs::path &folder, std::string_view ending)
{
    std::vector<std::string> names;
    for (std::error_code ignored; const fs::path &entry : entriesOf(folder, ignored)) {
        if (entry.extension() == ending)
            names.push_back(entry.filename().string());
    }
    return names;
}

/// A training run may write its graph once, and then only weights.
fs::path metaGraphOf(const fs::path &prefix)
{
    if (isFile(withEnding(prefix, ".meta")))
        return withEnding(prefix, ".meta");
    const fs::path folder = prefix.parent_path();
    if (prefix.filename() == "variables" && isFile(folder / "../saved_model.pb"))
        return (folder / "../saved_model.pb").lexically_normal();
    const std::vector<std::string> others = namesEndingIn(folder, ".meta");
    throw Error("This checkpoint holds weights, but has no .meta file with their graph.",
                others.empty() ? "Export the model as a SavedModel, and open that."
                               : fmt::format("Open {}, which takes the newest weights.", quotedList(others)));
}

fs::path mainFileIn(const fs::path &folder)
{
    for (const char *name : {"saved_model.pb", "saved_model.pbtxt", "model.json"}) {
        if (isFile(folder / name))
            return folder / name;
    }
    const std::string latest = latestCheckpointIn(folder);
    const std::vector<std::string> metaGraphs = namesEndingIn(folder, ".meta");
    if (!latest.empty() && (metaGraphs.size() != 1 || isFile(folder / (latest + ".meta"))))
        return metaGraphOf(folder / latest);
    if (metaGraphs.size() == 1)
        return folder / metaGraphs[0];
    if (metaGraphs.size() > 1)
        throw Error("This folder holds several checkpoints.", fmt::format("Name one of {}.", quotedList(metaGraphs)));
    if (isFile(folder / "variables/variables.index"))
        throw Error("This SavedModel has its variables, but no saved_model.pb.", "Copy or export it again.");
    if (std::error_code failed; fs::directory_iterator(folder, failed) == fs::directory_iterator() && failed)
        throw Error("This folder cannot be read: " + failed.message() + ".", "Check its permissions.");
    throw Error("This folder holds no SavedModel, checkpoint or TensorFlow.js model.", "Name the model's file.");
}

} // namespace

bool ModelFolder::has(const fs::path &relative) const
{
    return !m_files[0].empty() && isFile(m_files[0].parent_path() / relative);
}

std::shared_ptr<const FileBytes> ModelFolder::open(const fs::path &relative)
{
    if (m_files[0].empty()) // A model in memory has no folder.
        throw Error(fmt::format("The model needs the file '{}', but was given as bytes.", relative.string()),
                    "Load it by its path.");
    const fs::path normal = relative.lexically_normal();
    if (const auto opened = m_opened.find(normal); opened != m_opened.end())
        return opened->second;
    const fs::path path = m_files[0].parent_path() / normal;
    if (normal.empty() || normal.is_absolute() || *normal.begin() == ".."
        || normal.native().find('\0') != std::string::npos || !liesWithFile(path, m_files[0]))
        throw Error(fmt::format("The model names the file '{}', which lies outside its folder.", relative.string()),
                    "Keep a model's files in its folder, and name them relative to it.");
    if (!has(normal))
        throw Error(fmt::format("The model needs the file '{}', which is missing.", relative.string()),
                    "Copy it into the model's folder.");
    std::shared_ptr<const FileBytes> bytes = FileBytes::open(path);
    if (isLfsPointer(bytes->view()))
        throw describeForeign(decodeContent(bytes)).inFile(path.string());
    m_files.push_back(path);
    return m_opened[normal] = std::move(bytes);
}

std::string latestCheckpointIn(const fs::path &folder)
{
    if (!isFile(folder / "checkpoint"))
        return {};
    const FileContent file = decodeContent(FileBytes::open(folder / "checkpoint"));
    const std::string_view line = file.bytes.substr(0, file.bytes.find('\n'));
    const size_t open = line.find('"');
    const size_t close = line.rfind('"');
    if (!line.starts_with("model_checkpoint_path:") || open == close)
        return {};
    // TensorFlow 1 escapes each byte of an accent.
    std::string path(line.substr(open + 1, close - open - 1));
    if (std::string unescaped; absl::CUnescape(path, &unescaped))
        path = std::move(unescaped);
    // The folders are those of the machine that trained it.
    return path.substr(path.find_last_of("/\\") + 1);
}

fs::path mainFileOf(const fs::path &path)
{
    if (isFolder(path))
        return mainFileIn(path);
    if (std::error_code ignored; !fs::exists(path, ignored))
        return isFile(withEnding(path, ".meta")) || isFile(withEnding(path, ".index")) ? metaGraphOf(path) : path;
    const fs::path prefix = fs::path(path).replace_extension();
    const bool isWeights = path.extension() == ".index" || path.extension().string().starts_with(".data-");
    if (isWeights && isFile(withEnding(prefix, ".index")))
        return metaGraphOf(prefix);
    if (path.filename() == "checkpoint" && !latestCheckpointIn(path.parent_path()).empty())
        return mainFileIn(path.parent_path());
    return path;
}

} // namespace switchyard
