#include "tests/fuzz/targets.h"

#include "core/compare/made_inputs.h"
#include "core/debug/beam_picture.h"
#include "core/debug/trace.h"
#include "core/diagram/svg_writer.h"
#include "core/dialects/onnx/file/onnx_value_file.h"
#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/io/zip_archive.h"
#include "core/ops/verifier.h"
#include "core/pipeline/report.h"
#include "core/pipeline/save_model.h"
#include "core/support/folders.h"
#include "core/views/debug_settings.h"
#include "core/views/pictures.h"
#include "tests/fuzz/table_file.h"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <fstream>

namespace switchyard::fuzz {
namespace {

namespace fs = std::filesystem;

// Small, so that an input which is merely large does not pass for a hang.
constexpr int64_t nodeLimit = 2000;
constexpr size_t tensorLimit = 256 << 10;
const RunOptions shortRun = {.maxSteps = 500, .maxElements = 10};

/// Returns false if the work is refused.
template <class Work>
bool succeeds(Work work)
{
    try {
        work();
        return true;
    } catch (const Error &) {
        return false;
    }
}

Feeds withMadeUpInputs(Feeds feeds, const Graph &graph, uint64_t seed)
{
    for (const GraphInput &input : graph.inputs)
        succeeds([&] { feeds.try_emplace(input.name, fillInput(input.node->outputs[0], Filler::Random, seed)); });
    return feeds;
}

/// For work that has no right to refuse.
template <class Work>
void mustSucceed(const std::string &complaint, Work work)
{
    try {
        work();
    } catch (const Error &error) {
        throw std::logic_error(complaint + error.what());
    }
}

/// A workspace may name any file, but a fuzzer has no business outside its folder.
bool namesOnlyFilesBeside(const Workspace &workspace, const fs::path &file)
{
    std::vector<fs::path> named = workspace.options.opDefinitions;
    named.insert(named.end(), {workspace.model, workspace.feedFile});
    for (const auto &[input, text] : workspace.feed) {
        if (hasEnding(text, ".npy"))
            named.emplace_back(text);
    }
    return std::ranges::all_of(named, [&](const fs::path &path) { return path.empty() || liesWithFile(path, file); });
}

} // namespace

Targets::Targets(const fs::path &checkout)
    : m_folder(fs::temp_directory_path() / ("switchyard-fuzz-" + std::to_string(::getpid())))
{
    fs::remove_all(m_folder);
    fs::copy(checkout / "samples", m_folder);
    fs::copy(checkout / "tests/formats/data/partitioned", m_folder);
    fs::copy(checkout / "tests/formats/data/tables", m_folder, fs::copy_options::recursive);
    fs::copy(m_folder / "rows.data-00000-of-00002", m_folder / "weights.bin");
    for (const char *ending : {".meta", ".data-00000-of-00002", ".data-00001-of-00002"})
        fs::copy(m_folder / ("rows" + std::string(ending)), m_folder / ("other" + std::string(ending)));
    put("x.npy", npyBytes(Tensor::scalar(2.0F)));
}

Targets::~Targets()
{
    std::error_code ignored;
    fs::remove_all(m_folder, ignored);
}

void Targets::feed(std::string_view target, std::string_view bytes) const
{
    using Target = void (Targets::*)(std::string_view) const;
    static const std::map<std::string_view, Target> targets = {
        {"model", &Targets::model},         {"data", &Targets::data}, {"workspace", &Targets::workspace},
        {"convert", &Targets::convert},     {"run", &Targets::run},   {"pytorch", &Targets::pyTorch},
        {"tflite", &Targets::convertAndRun}};
    const AllocationLimit limit(tensorLimit);
    succeeds([&] { (this->*targets.at(target))(bytes); });
}

fs::path Targets::put(const char *name, std::string_view bytes) const
{
    fs::remove(m_folder / name);
    std::ofstream(m_folder / name, std::ios::binary) << bytes;
    return m_folder / name;
}

void Targets::model(std::string_view bytes) const
{
    // Under this name, a MetaGraph finds a checkpoint.
    const fs::path path = put("rows.meta", bytes);
    std::optional<ModelFile> file;
    if (!succeeds([&] { file = readModelFile(path, {.maxNodes = nodeLimit}); })) {
        isModel(path);
        readModelFile(
            put("custom.pbtxt", "node { name: 'a' op: 'Source' } node { name: 'b' op: 'Mystery' input: 'a' }"),
            {.opDefinitions = {path}});
    } else if (file->graph.dialect == &onnxDialect()) {
        writeOnnx(file->graph, m_folder / "written");
    } else if (file->graph.dialect == &tensorFlowDialect()) {
        writeGraphDef(file->graph, static_cast<Encoding>(bytes.size() % 3), [](std::string_view) {});
    }
}

void Targets::data(std::string_view bytes) const
{
    if (bytes.starts_with("model_checkpoint_path")) {
        fs::remove(m_folder / "other.index");
        put("checkpoint", bytes);
        readModelFile(m_folder / "other.meta");
        return;
    }
    // A fuzzer would never get past an index's checksums, so its input may also be the block that they cover.
    for (const std::string &index : {std::string(bytes), tableHolding(bytes, false), tableHolding(bytes, true)}) {
        if (succeeds([&] { readSortedTable(index); }))
            succeeds([&] { readModelFile(put("other.index", index)); });
    }
    const fs::path path = put("x", bytes);
    static const ModelFile fed = readModelFile(
        put("fed.pbtxt", "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_HALF } } }"
                         "node { name: 'n' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT8 } } }"
                         "node { name: 's' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }"));
    succeeds([&] { readFeedFile(path, fed.graph); });
    succeeds([&] {
        const Tensor tensor = isNpy(bytes) ? parseNpy(bytes) : parseTensorText(bytes);
        tensorJsonText(tensor);
        npzBytes({{"x", tensor}});
    });
    for (const OnnxValueKind kind : {OnnxValueKind::Tensor, OnnxValueKind::Sequence, OnnxValueKind::Optional})
        succeeds([&] { readOnnxValue(path, kind); });
    readVocabulary(path);
    const BeamSearch search = readBeamSearch(path);
    succeeds([&] { reorderedTokens(search); });
    diagram::toSvg(drawBeams(BeamLattice(search)).picture, diagram::Theme::Light);
}

void Targets::workspace(std::string_view bytes) const
{
    const fs::path path = put("w.switchyard.json", bytes);
    Workspace workspace = loadWorkspace(path);
    if (!namesOnlyFilesBeside(workspace, path))
        return;
    const DebugSettings settings = debugSettingsOf(workspace);
    storeDebugSettings(settings, workspace);
    saveWorkspace(workspace, m_folder / "written");

    const auto conversion = switchyard::convert(loadModel(workspace.model, workspace.options), workspace.options);
    const Stage stage = bytes.size() % 2 ? Stage::Before : Stage::After;
    const Feeds feeds = withMadeUpInputs(feedsOf(workspace, conversion->before()), conversion->before(), 0);
    DebugSession session(conversion->stages.at(stage), feeds, {.run = shortRun});
    session.setBreakpoints(settings.breakpoints);
    if (settings.position)
        session.goTo(settings.position->place);
    for (const Direction direction : {Direction::Forward, Direction::Forward, Direction::Backward}) {
        session.move(Move::Continue, direction);
        for (const std::string &watch : settings.watches)
            succeeds([&] { Expression(watch, session.controlMap()).evaluate(session.machine()); });
    }
}

void Targets::convert(std::string_view bytes) const
{
    const auto conversion = switchyard::convert(loadModel(put("rows.meta", bytes), {.maxNodes = nodeLimit}),
                                                {.fold = bytes.size() % 8 != 0});
    mustSucceed("The passes broke the graph: ", [&] { checkWellFormed(conversion->after()); });
    jsonText(infoJson(*conversion));
    // Drawing takes the longest.
    if (bytes.size() % 4 == 1)
        toSvg(std::vector{drawStage(conversion, Stage::Before), drawStage(conversion, Stage::After)},
              diagram::Theme::Light);
    for (const OutputFormat format : {OutputFormat::Binary, OutputFormat::Onnx}) {
        const SaveOptions options = {.format = format, .partial = bytes.size() % 3 == 0};
        if (succeeds([&] { saveModel(*conversion, m_folder / "written", options); }))
            mustSucceed("We cannot read what we wrote: ", [this] { readModelFile(m_folder / "written"); });
    }
}

void Targets::run(std::string_view bytes) const
{
    auto conversion = switchyard::convert(loadModel(put("rows.meta", bytes), {.maxNodes = nodeLimit}), {});
    if (bytes.size() % 4 == 0)
        succeeds([&] { conversion = withStage(*conversion, Stage::Onnx); });
    const Feeds feeds = withMadeUpInputs({}, conversion->before(), bytes.size());
    succeeds([&] {
        traceRun(conversion->before(), feeds, {.run = shortRun}, [](const TraceEvent &event) { traceRow(event); });
    });
    for (const auto &stage : conversion->stages) {
        if (stage.first != Stage::Before)
            succeeds([&] {
                for (const Tensor &result : runGraph(*stage.second, feeds, shortRun))
                    valueJsonText(result);
            });
    }
}

void Targets::convertAndRun(std::string_view bytes) const
{
    succeeds([&] { convert(bytes); });
    run(bytes);
}

void Targets::pyTorch(std::string_view bytes) const
{
    convertAndRun(zipBytes({{"m/archive_format", "pt2"}, {"m/models/model.json", std::string(bytes)}}));
}

} // namespace switchyard::fuzz
