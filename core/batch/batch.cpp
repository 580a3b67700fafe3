#include "core/batch/batch.h"

#include "core/batch/find_models.h"
#include "core/dialects/file_kind.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/boundary/interface.h"
#include "core/support/folders.h"
#include "core/support/name_parts.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <set>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

/// None for a model, or for a damaged workspace file: converting it will say so.
Paths sideFilesOfInput(const fs::path &input)
{
    try {
        return isWorkspaceFile(input) ? sideFilesOf(loadWorkspace(input)) : Paths();
    } catch (const Error &) {
        return {};
    }
}

OutputFormat naturalFormatOf(const fs::path &graphFile)
{
    bool becomesOnnx = formatFromPath(graphFile) == OutputFormat::Onnx;
    try {
        // Reading a pipe here would leave nothing for the conversion.
        if (isFile(graphFile)) {
            const FileContent content = decodeContent(FileBytes::open(graphFile));
            const std::optional<FileKind> kind = content.encoding == Encoding::Binary ? kindOf(content) : std::nullopt;
            becomesOnnx = kind && !holdsGraphDef(*kind);
        }
    } catch (const Error &) {
        // Converting it will say why it cannot be read.
    }
    return becomesOnnx ? OutputFormat::Onnx : OutputFormat::Binary;
}

fs::path folderName(const fs::path &folder)
{
    const fs::path named = folder.has_filename() ? folder : folder.parent_path();
    const bool hasName = named.has_filename() && named.filename() != "." && named.filename() != "..";
    return (hasName ? named : identityOf(folder.empty() ? "." : folder)).filename();
}

/// The output's name less its ending: the same for all the ways to name one model.
fs::path outputStemOf(const fs::path &input)
{
    if (isFolder(input))
        return folderName(input);
    if (isWorkspaceFile(input))
        return input.stem().stem();
    const fs::path graphFile = graphFileOf(input);
    const bool isInSavedModel = graphFile.filename() == "saved_model.pb" || graphFile.filename() == "saved_model.pbtxt";
    return isInSavedModel ? folderName(graphFile.parent_path()) : graphFile.stem();
}

/// Drops the models that workspace files stand in for, and the files that they name for other purposes.
void dropRepresented(Paths &found, Paths represented)
{
    for (const fs::path &input : found) {
        if (isWorkspaceFile(input)) {
            represented.push_back(graphFileOf(input));
            std::ranges::copy(sideFilesOfInput(input), std::back_inserter(represented));
        }
    }
    std::set<fs::path> identities;
    std::ranges::transform(represented, std::inserter(identities, identities.end()), identityOf);
    std::erase_if(found, [&](const fs::path &input) {
        return !isWorkspaceFile(input) && identities.contains(identityOf(graphFileOf(input)));
    });
}

/// A shell's `*` names a checkpoint by each of its files, and a model beside its workspace file.
void dropRepeats(std::vector<BatchJob> &jobs)
{
    std::map<std::pair<fs::path, fs::path>, size_t> places;
    std::vector<BatchJob> kept;
    for (BatchJob &job : jobs) {
        const auto [place, isNew] =
            places.try_emplace({identityOf(graphFileOf(job.input)), job.output.lexically_normal()}, kept.size());
        if (isNew)
            kept.push_back(std::move(job));
        else if (BatchJob &first = kept[place->second]; !isWorkspaceFile(first.input) && isWorkspaceFile(job.input))
            first = std::move(job);
        else if (isWorkspaceFile(job.input) && identityOf(job.input) != identityOf(first.input))
            kept.push_back(std::move(job));
    }
    jobs = std::move(kept);
}

using Inode = std::pair<dev_t, ino_t>;

std::optional<Inode> inodeOf(const fs::path &path)
{
    struct stat status{};
    const bool isOrdinary = ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    return isOrdinary ? std::optional(Inode(status.st_dev, status.st_ino)) : std::nullopt;
}

} // namespace

Paths BatchJob::outputs() const
{
    Paths files = filesWrittenAt(output, format);
    if (!picture.empty())
        files.push_back(picture);
    return files;
}

BatchPlan planBatch(const Paths &inputs, const fs::path &outputFolder, std::optional<OutputFormat> format,
                    const Paths &sideFiles)
{
    BatchPlan plan;
    const auto add = [&](const fs::path &input, const fs::path &subfolder) {
        const OutputFormat chosen = format ? *format : naturalFormatOf(graphFileOf(input));
        fs::path output = outputFolder / subfolder / outputStemOf(input);
        output += fmt::format(".{}", formatName(chosen));
        plan.jobs.push_back({input, output, chosen});
    };
    for (const fs::path &input : inputs) {
        if (!isFolderOfModels(input)) {
            add(input, {});
            continue;
        }
        Diagnostics skipped;
        Paths models = findModels(input, outputFolder, skipped);
        dropRepresented(models, sideFiles);
        if (models.empty() && !skipped.empty())
            throw Error(skipped.front());
        if (models.empty())
            throw Error({.file = input.string(), .cause = "It holds no model.", .remedy = "Check the folder's name."});
        std::ranges::move(skipped, std::back_inserter(plan.warnings));
        for (const fs::path &model : models)
            add(model, model.lexically_relative(input).parent_path());
    }
    dropRepeats(plan.jobs);
    return plan;
}

void requireSeparateFiles(const std::vector<BatchJob> &jobs, const fs::path &report, const Paths &sideFiles)
{
    Paths read = sideFiles;
    for (const BatchJob &job : jobs) {
        read.insert(read.end(), {job.input, graphFileOf(job.input)});
        std::ranges::copy(sideFilesOfInput(job.input), std::back_inserter(read));
    }
    std::map<Inode, fs::path> inputs;
    for (const fs::path &file : read) {
        if (const std::optional<Inode> inode = inodeOf(file))
            inputs.emplace(*inode, file);
    }
    std::map<fs::path, std::string> writers;
    const auto claim = [&](const fs::path &output, const std::string &writer) {
        if (const std::optional<Inode> inode = inodeOf(output); inode && inputs.contains(*inode))
            requireNoInputAt(output, {inputs.at(*inode)});
        if (const auto [first, isNew] = writers.emplace(identityOf(output), writer); !isNew)
            throw Error({.file = output.string(),
                         .cause = fmt::format("{} and {} would both be written here.", first->second, writer),
                         .remedy = "Rename one, or give the folder above them so that its tree is mirrored. Nothing "
                                   "was written."});
    };
    if (!report.empty())
        claim(report, "The report");
    for (const BatchJob &job : jobs) {
        for (const fs::path &output : job.outputs())
            claim(output, "'" + job.input.string() + "'");
    }
}

std::vector<std::string> dropUnknownPins(ModelOptions &options, const ModelOptions &given, const Model &model)
{
    std::vector<std::string> unknown;
    const auto dropFrom = [&](auto &kept, const auto &asked) {
        for (const auto &[name, value] : asked) {
            const auto isCutThere = [&name](const std::string &cut) { return spellSameTensor(cut, name); };
            if (!inputMeant(model.file.graph, name) && std::ranges::none_of(options.inputs, isCutThere))
                kept.erase(unknown.emplace_back(name));
        }
    };
    dropFrom(options.pins, given.pins);
    dropFrom(options.shapes, given.shapes);
    std::vector<std::string> names = openDimensionNames(model.file.graph);
    for (const auto &[input, shape] : options.shapes)
        names.insert(names.end(), shape.names.begin(), shape.names.end());
    for (const auto &[name, range] : given.dimensions) {
        if (std::ranges::count(names, name) == 0)
            options.dimensions.erase(unknown.emplace_back(name));
    }
    return unknown;
}

std::vector<std::string> dropUnknownAssumptions(FitOptions &options, const FitOptions &given, const Graph &after)
{
    std::set<std::string> loops = {""};
    std::set<std::string> conditionals;
    for (const Node *node : nodesWithin(after.root())) {
        if (isLoop(*node) || isConditional(roleOf(*node)))
            (isLoop(*node) ? loops : conditionals).insert(node->name);
    }
    std::vector<std::string> unknown;
    const auto dropFrom = [&unknown](auto &kept, const auto &asked, const std::set<std::string> &names,
                                     const char *kind) {
        for (const auto &[name, value] : asked) {
            if (!names.contains(fullNameAmong(name, std::vector(names.begin(), names.end()), kind)))
                kept.erase(unknown.emplace_back(name));
        }
    };
    dropFrom(options.maxTrips, given.maxTrips, loops, "loop");
    dropFrom(options.takes, given.takes, conditionals, "conditional");
    return unknown;
}

} // namespace switchyard
