#include "core/formats/model_file.h"

#include "core/formats/readers.h"
#include "core/ops/verifier.h"

#include <fmt/core.h>

namespace switchyard {
namespace {

std::string withEncoding(std::string format, GraphDefEncoding encoding)
{
    if (encoding != GraphDefEncoding::Binary)
        format += encoding == GraphDefEncoding::Text ? " text" : " JSON";
    return format;
}

ModelFile readContent(const ReadRequest &request)
{
    if (kindOf(request.content) != FileKind::GraphDef)
        throw describeForeign(request.content);
    ModelFile model = readGraphDef(request);
    model.format = withEncoding("GraphDef", request.content.encoding);
    return model;
}

} // namespace

Error tooManyNodes(int64_t limit)
{
    return Error(fmt::format("With a copy of each function for each call, the graph has more than {} nodes.", limit),
                 "Raise the limit with --max-nodes if the model is sound.");
}

ModelFile readModelFile(const std::filesystem::path &path, const ReadOptions &options, const std::stop_token &stop)
{
    try {
        ModelFile model = readContent({path, decodeContent(FileBytes::open(path)), options, stop});
        verifyGraph(model.graph);
        for (Diagnostic &warning : model.warnings)
            warning.file = path.string();
        return model;
    } catch (const Error &error) {
        throw error.inFile(path.string());
    }
}

} // namespace switchyard
