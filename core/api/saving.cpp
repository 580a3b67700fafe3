#include "core/api/conversion_impl.h"
#include "core/api/language.h"
#include "core/io/npy.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/input_guard.h"
#include "core/pipeline/save_model.h"
#include "core/pipeline/save_parts.h"
#include "core/support/atomic_file.h"
#include "core/workspace/vocabulary_place.h"

#include <absl/cleanup/cleanup.h>

#include <cstdlib>

namespace switchyard::api {
namespace {

namespace fs = std::filesystem;

std::optional<core::OutputFormat> coreFormat(Format format)
{
    static const std::map<Format, std::optional<core::OutputFormat>> formats = {
        {Format::GraphDef, core::OutputFormat::Binary},
        {Format::GraphDefText, core::OutputFormat::Text},
        {Format::GraphDefJson, core::OutputFormat::Json},
        {Format::Onnx, core::OutputFormat::Onnx}};
    return valueOr(formats, format, std::nullopt);
}

void requireNotRead(const fs::path &output, const Model &model)
{
    core::requireNoInputAt(output, Bridge::open(model)->files);
    core::requireNoInputAt(output, core::sideFilesOf(Bridge::open(model)->workspace));
}

fs::path makeScratchFolder()
{
    std::error_code failed;
    std::string name = fs::temp_directory_path(failed) / "switchyard-XXXXXX";
    if (failed || !::mkdtemp(name.data()))
        throw core::Error("No temporary folder can be made.", "Set TMPDIR to a folder that can be written.");
    return name;
}

} // namespace

std::vector<Diagnostic> Conversion::save(const fs::path &path, const SaveOptions &options,
                                         const std::stop_token &stop) const
{
    requireNotNegative(options.tolerance, "tolerance");
    return m_impl->inFile(stop, [&] {
        requireNotRead(path, m_impl->source);
        const core::Graph &before = m_impl->basic->before();
        const core::Feeds common = options.verify ? m_impl->feedsOver(options.feeds, before) : core::Feeds();
        std::vector<core::Feeds> trials =
            transformed(options.feedSets, [&](const NamedTensors &set) { return fittedFeeds(set, before); });
        const Stages ranked = core::withRanksOf(trials, m_impl->having({}));
        trials.resize(std::max<size_t>(trials.size(), 1));
        for (core::Feeds &trial : trials)
            trial = core::overlaid(common, std::move(trial));
        return toPublic(core::saveModel(
            *ranked, path, {coreFormat(options.format), options.partial, options.verify, trials, options.tolerance}));
    });
}

SavedBytes Conversion::saveToBytes(const SaveOptions &options, const std::stop_token &stop) const
{
    if (options.format == Format::FromEnding)
        throw Error("Bytes have no ending, so the options must name a format.");
    return m_impl->inFile(stop, [&] {
        // The writers stream to a file, and verifying reads that file back.
        const fs::path folder = makeScratchFolder();
        const absl::Cleanup removeFolder = [&folder] {
            std::error_code ignored;
            fs::remove_all(folder, ignored);
        };
        SavedBytes saved = {.warnings = save(folder / "model", options, stop)};
        if (std::distance(fs::directory_iterator(folder), {}) > 1)
            throw core::Error("The model takes more than the 2 GB that one ONNX file holds.",
                              "Save it to a path, where its weights get a file of their own.");
        saved.bytes = core::FileBytes::open(folder / "model")->view();
        return saved;
    });
}

fs::path Conversion::saveWorkspace(const fs::path &folder, const NamedTensors &feeds, const std::stop_token &stop) const
{
    return m_impl->inFile(stop, [&] {
        const std::shared_ptr<const core::FileBytes> &bytes = Bridge::open(m_impl->source)->bytes;
        core::Workspace workspace = m_impl->workspace();
        if (workspace.model.empty() && !bytes)
            throw core::Error("A graph that was built has no file.", "Save it, and load that.");
        const fs::path path = folder / "model.switchyard.json";
        const fs::path feedFile = folder / "feed.npz";
        for (const fs::path &output : {path, feedFile})
            requireNotRead(output, m_impl->source);
        workspace.options = m_impl->basic->options;
        if (!feeds.empty()) {
            const core::Feeds all = m_impl->feedsOver(feeds, m_impl->basic->before());
            core::writeFileAtomically(feedFile, core::npzBytes({all.begin(), all.end()}));
            workspace.feedFile = feedFile;
            workspace.feed.clear();
        }
        if (bytes)
            core::writeFileAtomically(workspace.model = folder / "model_from_bytes", bytes->view());
        if (!core::isVocabularyNearby(workspace, path))
            workspace.vocabulary = core::copyVocabularyBeside(workspace.vocabulary, path);
        core::saveWorkspace(workspace, path);
        return path;
    });
}

std::vector<Diagnostic> Conversion::split(const fs::path &folder, const SplitOptions &options,
                                          const std::stop_token &stop) const
{
    if (folder.empty())
        throw Error("The folder for the parts has no name.");
    return m_impl->inFile(stop, [&] {
        for (const fs::path &file : core::partFilesIn(folder))
            requireNotRead(file, m_impl->source);
        const core::SplitOptions how = {options.loop, {m_impl->feedsOver(options.feeds, m_impl->basic->before())}};
        return toPublic(core::saveParts(*core::withRanksOf(how.trials, m_impl->basic), folder, how));
    });
}

} // namespace switchyard::api
