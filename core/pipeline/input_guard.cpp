#include "core/pipeline/input_guard.h"

#include "core/pipeline/target_file.h"

namespace switchyard {

Paths filesReadFor(const Conversion &conversion)
{
    Paths files = conversion.model->file.files;
    files.insert(files.end(), conversion.options.opDefinitions.begin(), conversion.options.opDefinitions.end());
    if (std::filesystem::path target = targetFileOf(conversion.options.fit); !target.empty())
        files.push_back(std::move(target));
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
