#include "core/workspace/batch.h"

#include "core/passes/interface.h"
#include "core/workspace/workspace_file.h"

#include <fmt/core.h>

#include <set>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

fs::path identityOf(const fs::path &path)
{
    std::error_code failed;
    fs::path real = fs::weakly_canonical(fs::absolute(path, failed), failed);
    real = failed ? path : real;
    return real.has_filename() ? real : real.parent_path();
}

/// The file itself if it is no workspace file, or a damaged one: converting it will then say so.
fs::path modelPathOf(const fs::path &input)
{
    try {
        return isWorkspaceFile(input) ? loadWorkspace(input).model : input;
    } catch (const Error &) {
        return input;
    }
}

std::vector<fs::path> findModels(const fs::path &folder, const fs::path &outputFolder)
{
    std::vector<fs::path> found;
    std::set<fs::path> represented;
    std::error_code failed;
    for (fs::recursive_directory_iterator entry(folder, failed), end; !failed && entry != end;
         entry.increment(failed)) {
        const fs::path &path = entry->path();
        std::error_code ignored;
        const bool isFolder = entry->is_directory(ignored);
        if (path.filename().string().starts_with('.') || (isFolder && identityOf(path) == outputFolder)) {
            entry.disable_recursion_pending();
        } else if (!isFolder && isWorkspaceFile(path)) {
            if (const fs::path model = modelPathOf(found.emplace_back(path)); model != path)
                represented.insert(identityOf(model));
        } else if (isModel(path)) {
            found.push_back(path);
            entry.disable_recursion_pending();
        }
    }
    if (failed)
        throw Error({.file = folder.string(),
                     .cause = "It cannot be searched: " + failed.message() + ".",
                     .remedy = "Check the permissions of it and of the folders in it."});
    std::erase_if(found, [&](const fs::path &path) { return represented.contains(identityOf(path)); });
    std::ranges::sort(found);
    return found;
}

BatchJob planJob(const fs::path &input, fs::path output, std::optional<OutputFormat> format)
{
    if (!format)
        format = formatFromPath(modelPathOf(input)) == OutputFormat::Onnx ? OutputFormat::Onnx : OutputFormat::Binary;
    std::error_code ignored;
    if (isWorkspaceFile(input))
        output.replace_extension();
    if (fs::is_regular_file(input, ignored))
        output.replace_extension();
    output += "." + std::string(formatName(*format));
    return {input, output, *format};
}

void requireSeparateFiles(const std::vector<BatchJob> &jobs)
{
    std::set<fs::path> inputs;
    for (const BatchJob &job : jobs)
        inputs.insert({identityOf(job.input), identityOf(modelPathOf(job.input))});
    std::map<fs::path, fs::path> writers;
    for (const BatchJob &job : jobs) {
        const fs::path output = identityOf(job.output);
        if (inputs.contains(output))
            throw Error({.file = job.input.string(),
                         .cause = fmt::format("Its output would replace the input '{}'.", job.output.string()),
                         .remedy = "Choose another folder with -o. Nothing was written."});
        if (const auto [first, isNew] = writers.emplace(output, job.input); !isNew)
            throw Error({.file = job.input.string(),
                         .cause = fmt::format("It and '{}' would both be written to '{}'.", first->second.string(),
                                              job.output.string()),
                         .remedy = "Rename one, or give the folder above them so that its tree is mirrored. Nothing "
                                   "was written."});
    }
}

} // namespace

bool isFolderOfModels(const fs::path &path)
{
    std::error_code ignored;
    return fs::is_directory(path, ignored) && !isModel(path);
}

std::vector<BatchJob> planBatch(const std::vector<fs::path> &inputs, const fs::path &outputFolder,
                                std::optional<OutputFormat> format)
{
    if (std::error_code ignored; fs::exists(outputFolder, ignored) && !fs::is_directory(outputFolder, ignored))
        throw Error({.file = outputFolder.string(),
                     .cause = "With several models, -o must be a folder, but this is a file.",
                     .remedy = "Name a folder; it is made if it is missing."});
    std::vector<BatchJob> jobs;
    std::set<fs::path> seen;
    const auto add = [&](const fs::path &input, const fs::path &relative) {
        if (seen.insert(identityOf(input)).second)
            jobs.push_back(planJob(input, outputFolder / relative, format));
    };
    for (const fs::path &input : inputs) {
        if (!isFolderOfModels(input)) {
            const bool isNamed = input.has_filename() && input.filename() != "." && input.filename() != "..";
            add(input, (isNamed ? input : identityOf(input)).filename());
            continue;
        }
        const std::vector<fs::path> models = findModels(input, identityOf(outputFolder));
        if (models.empty())
            throw Error({.file = input.string(), .cause = "It holds no model.", .remedy = "Check the folder's name."});
        for (const fs::path &model : models)
            add(model, model.lexically_relative(input));
    }
    requireSeparateFiles(jobs);
    return jobs;
}

bool isUpToDate(const BatchJob &job, const Model &model)
{
    std::error_code failed;
    const fs::file_time_type written = fs::last_write_time(job.output, failed);
    const auto isOlder = [&](const fs::path &file) { return fs::last_write_time(file, failed) < written && !failed; };
    return !failed && isOlder(job.input) && std::ranges::all_of(model.file.files, isOlder);
}

std::vector<std::string> dropUnknownPins(ModelOptions &options, const ModelOptions &given, const Model &model)
{
    std::vector<std::string> unknown;
    for (const auto list : {&ModelOptions::pins, &ModelOptions::shapes}) {
        for (const auto &[name, value] : given.*list) {
            const auto isCutThere = [&name](const std::string &cut) { return spellSameTensor(cut, name); };
            if (!inputNamed(model.file.graph, name) && std::ranges::none_of(options.inputs, isCutThere))
                (options.*list).erase(unknown.emplace_back(name));
        }
    }
    return unknown;
}

} // namespace switchyard
