#include "core/pipeline/input_guard.h"

#include "core/io/test_data_set.h"

namespace switchyard {

Paths sideFilesOf(const Workspace &workspace)
{
    Paths files = workspace.options.opDefinitions;
    files.insert(files.end(), {workspace.feedFile, workspace.vocabulary});
    std::ranges::move(testDataFiles(workspace.feedFile, "input"), std::back_inserter(files));
    for (const auto &[name, value] : workspace.feed) {
        if (namesValueFile(value))
            files.emplace_back(value);
    }
    std::erase(files, std::filesystem::path());
    return files;
}

Paths filesReadFor(const Conversion &conversion)
{
    Paths files = conversion.model->file.files;
    files.insert(files.end(), conversion.options.opDefinitions.begin(), conversion.options.opDefinitions.end());
    return files;
}

void requireNoInputAt(const std::filesystem::path &output, const Paths &inputs)
{
    for (const std::filesystem::path &input : inputs) {
        if (std::error_code ignored; std::filesystem::equivalent(output, input, ignored))
            throw Error({.file = output.string(),
                         .cause = "Writing there would replace the input '" + input.string() + "'.",
                         .remedy = "Choose another path."});
    }
}

} // namespace switchyard
