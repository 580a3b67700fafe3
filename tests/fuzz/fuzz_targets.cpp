// Each target may give a result or throw Error. Anything else is a finding. Run them from the top of the checkout.

#include "core/exec/run.h"
#include "core/formats/graph_def_writer.h"
#include "core/formats/npy.h"
#include "core/formats/onnx_writer.h"
#include "core/formats/tensor_json.h"
#include "core/workspace/save_model.h"

#include <unistd.h>

#include <fstream>

namespace switchyard::fuzz {

namespace fs = std::filesystem;

/// Holds a checkpoint, and a shard for a TensorFlow.js or ONNX model to name.
struct Folder {
    Folder()
    {
        fs::copy("tests/formats/data/partitioned", path);
        fs::copy(path / "rows.data-00000-of-00002", path / "weights.bin");
    }
    ~Folder() { fs::remove_all(path); }

    fs::path path = fs::temp_directory_path() / ("switchyard-fuzz-" + std::to_string(::getpid()));
};

fs::path put(const char *name, std::string_view bytes)
{
    static const Folder folder;
    std::ofstream(folder.path / name, std::ios::binary) << bytes;
    return folder.path / name;
}

/// Every model reader, then the writer of the same family.
void model(std::string_view bytes)
{
    const ModelFile file = readModelFile(put("rows.meta", bytes), {.maxNodes = 10'000});
    if (file.graph.dialect == Dialect::Onnx)
        writeOnnx(file.graph, put("written", ""));
    else
        writeGraphDef(file.graph, static_cast<GraphDefEncoding>(bytes.size() % 3), [](std::string_view) {});
}

void checkpoint(std::string_view bytes)
{
    readModelFile(put("rows.index", bytes));
}

void feed(std::string_view bytes)
{
    if (isNpz(bytes))
        parseNpz(bytes);
    else
        isNpy(bytes) ? parseNpy(bytes) : parseTensorText(bytes);
}

/// Converts, writes, and runs both stages on zeros.
void run(std::string_view bytes)
{
    const auto conversion =
        convert(loadModel(put("rows.meta", bytes), {.maxNodes = 10'000}), {}, {.verifyPasses = true});
    const bool isOnnx = conversion->after().dialect == Dialect::Onnx;
    saveModel(*conversion, put("written", ""),
              {.format = isOnnx ? OutputFormat::Onnx : OutputFormat::Binary, .partial = true});
    Feeds feeds;
    for (const GraphInput &input : conversion->before().inputs) {
        const ValueType &type = input.node->outputs[0];
        Dims dims = type.shape.dims();
        std::ranges::replace(dims, unknownDim, 2);
        feeds[input.name] = Tensor::zeros(type.dtype, dims);
    }
    for (const Stage stage : {Stage::After, Stage::Before})
        runGraph(conversion->graph(stage), feeds, {.maxSteps = 2000, .maxElements = 20});
}

} // namespace switchyard::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    try {
        const switchyard::AllocationLimit limit(16 << 20);
        switchyard::fuzz::FUZZ_TARGET({data, size});
    } catch (const switchyard::Error &) {
        // A refusal is a right answer to most of these inputs.
    }
    return 0;
}
