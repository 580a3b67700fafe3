// What a .pt2 archive may hold besides sound ops, and the files of PyTorch's that are not read.

#include "core/analysis/spelling.h"
#include "core/batch/find_models.h"
#include "core/compare/input_plan.h"
#include "core/graph/file_details.h"
#include "core/graph/walk.h"
#include "core/io/zip_archive.h"
#include "core/pipeline/save_model.h"
#include "core/support/file_bytes.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/pytorch_archives.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <fstream>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;
using Json = nlohmann::json;

namespace {

std::string bytesOfCase(const std::string &name)
{
    return std::string(FileBytes::open(casePath("pytorch/" + name) / "model.pt2")->view());
}

/// The case's archive, with an edit to the JSON in the entry whose name ends in this way.
std::string edited(const std::string &name, const std::function<void(Json &)> &edit,
                   std::string_view ending = "models/model.json")
{
    const std::string bytes = bytesOfCase(name);
    const std::vector<ZipEntry> listed = listZip(bytes).value();
    Entries entries;
    for (const ZipEntry &entry : listed) {
        std::string &content = entries.emplace_back(entry.name, unpack(entry).value()).second;
        if (entry.name.ends_with(ending)) {
            Json json = Json::parse(content);
            edit(json);
            content = json.dump();
        }
    }
    return zipBytes(entries);
}

Json &nodesOf(Json &program)
{
    return program["graph_module"]["graph"]["nodes"];
}

const Node &nodeNamed(const Graph &graph, const std::string &name)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    return *nodes.at(std::ranges::find(nodes, name, &Node::name) - nodes.begin());
}

} // namespace

class TestPyTorchFiles : public QObject {
    Q_OBJECT

private slots:
    void refusesWithAReason_data()
    {
        QTest::addColumn<std::string>("bytes");
        QTest::addColumn<std::string>("message");
        const auto row = [](const std::string &bytes, const char *message) {
            QTest::newRow(message) << bytes << std::string(message);
        };
        const auto withWeight = [](const std::function<void(Json &)> &edit) {
            return edited("shared_storage", [&](Json &json) { edit(json["config"]["turned"]); }, "weights_config.json");
        };
        row(bytesOfCase("mlp").substr(0, 3000), "cut short");
        row(withWeight([](Json &weight) { weight["use_pickle"] = true; }), "'turned' is pickled");
        row(withWeight([](Json &weight) { weight["path_name"] = "../other"; }), "it has no 'data/weights/../other'");
        row(withWeight([](Json &weight) { weight["tensor_meta"]["storage_offset"]["as_int"] = 1; }), "too short");
        row(withWeight([](Json &weight) { weight["tensor_meta"]["strides"][0]["as_int"] = -1; }), "strides");
        row(withWeight([](Json &weight) { weight["tensor_meta"]["dtype"] = 4; }), "not of the type");
        row(edited("mlp", [](Json &program) { program["schema_version"]["major"] = 9; }), "version 9");
        row(edited("mlp", [](Json &program) { nodesOf(program).erase(0); }), "nothing before that gives it");
        row(edited("mlp", [](Json &program) { nodesOf(program)[0].erase("inputs"); }), "not as PyTorch writes it");
        row(edited("mlp",
                   [](Json &program) {
                       program["graph_module"]["signature"]["input_specs"].push_back(
                           {{"custom_obj", {{"custom_obj_name", "queue"}}}});
                   }),
            "'queue' is a pickled object");
        const auto withProgram = [](const std::string &text) {
            return zipBytes({{"m/archive_format", "pt2"}, {"m/models/model.json", text}});
        };
        row(withProgram("{\"graph"), "is not JSON");
        row(withProgram(std::string(100'000, '[')), "nested more than");
        row(zipBytes({{"m/archive_format", "pt2"}, {"m/data/aotinductor/model/a.so", ""}}), "AOTInductor");
        row(zipBytes({{"serialized_exported_program.json", "{}"}}), "early form");
        row(zipBytes({{"m/data.pkl", ""}, {"m/code/__torch__.py", ""}, {"m/constants.pkl", ""}}), "TorchScript");
        row(zipBytes({{"m/data.pkl", ""}, {"m/data/0", ""}}), "pickled PyTorch checkpoint");
        row("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19."s, "torch.export.save");
        row("\x1c\0\0\0ET12eh00"s, "ExecuTorch");
        row("ML\xefR\rStableHLO_v1.9.3\0\1"s, "StableHLO");
        row("module @jit_f {\n  func.func @main() {\n    %0 = stablehlo.add %a, %a\n  }\n}\n", "jax2tf");
    }

    void refusesWithAReason()
    {
        QFETCH(std::string, bytes);
        QFETCH(std::string, message);
        const std::string error = errorOf([&] { loadModel(write("model.pt2", bytes)); });
        VERIFY_CONTAINS(error, message);
        VERIFY_CONTAINS(error, "model.pt2");
    }

    void aBatchWarnsOfWhatItCannotRead()
    {
        std::filesystem::create_directory(m_folder.filePath("batch").toStdString());
        const std::filesystem::path model = write("batch/sound.pt2", bytesOfCase("mlp"));
        write("batch/a.pt", zipBytes({{"m/data.pkl", ""}, {"m/constants.pkl", ""}}));
        write("batch/b.bin", zipBytes({{"m/data.pkl", ""}}));
        write("batch/c.pte", "\x1c\0\0\0ET12eh00"s);
        write("batch/d.mlir", "func.func @main() { stablehlo.return }");
        write("batch/weights.bin", "\1\2\3"s);
        Diagnostics warnings;
        QVERIFY(findModels(model.parent_path(), "out", warnings) == std::vector{model});
        QCOMPARE(warnings.size(), 4U);
        for (size_t index = 0; const char *kind : {"TorchScript", "checkpoint", "ExecuTorch", "StableHLO"})
            VERIFY_CONTAINS(warnings[index++].cause, kind);
    }

    void listsAllThatItLacksInOneMessage()
    {
        const auto conversion = converted(edited("buffer_decomposed", [](Json &program) {
            nodesOf(program)[1]["target"] = "torch.ops.mine.halve.default";
            nodesOf(program)[2]["target"] = "torch.ops.aten.hsplit.int";
            nodesOf(program)[3]["inputs"].push_back({{"name", "gamma"}, {"arg", {{"as_int", 2}}}});
        }));
        QCOMPARE(toString(nodeNamed(conversion->before(), "mul").outputs[0].shape), "[2,3]"s);
        VERIFY_CONTAINS(conversion->warnings.at(0).cause, "'gamma'");
        const std::string error = errorOf([&] { saveModel(*conversion, write("model.onnx", "")); });
        for (const char *op : {"halve", "hsplit.int", "add.Tensor", "run_decompositions()"})
            VERIFY_CONTAINS(error, op);
    }

    /// None of these results is read, so only the write can make the run fail.
    void neverDropsAWriteThatItCannotFollow_data()
    {
        QTest::addColumn<int>("node");
        QTest::addColumn<std::string>("target");
        QTest::addColumn<std::string>("message");
        QTest::newRow("an unknown op in place") << 5 << "torch.ops.aten.mystery_.default"s << "mystery_"s;
        QTest::newRow("a custom op") << 5 << "torch.ops.mine.store.default"s << "store"s;
        QTest::newRow("an unknown view") << 4 << "torch.ops.aten.peek.int"s << "peek"s;
    }

    void neverDropsAWriteThatItCannotFollow()
    {
        QFETCH(int, node);
        QFETCH(std::string, target);
        QFETCH(std::string, message);
        const auto conversion =
            converted(edited("buffer_in_place", [&](Json &program) { nodesOf(program)[node]["target"] = target; }));
        for (const Graph *graph : {&conversion->before(), &conversion->after()})
            VERIFY_CONTAINS(errorOf([&] { runGraph(*graph, {{"x", Tensor::zeros(DType::Float32, {3})}}); }), message);
    }

    void refusesAReadOfWhatMayHaveBeenWritten()
    {
        // The buffer is no longer contiguous, and the row that is written comes from a reshape of it.
        const auto conversion = converted(edited("buffer_in_place", [](Json &program) {
            Json &values = program["graph_module"]["graph"]["tensor_values"];
            values["b_history"]["strides"] = {{{"as_int", 1}}, {{"as_int", 2}}};
            values["select_1"] = values["b_history"];
            Json &node = nodesOf(program)[4];
            node["target"] = "torch.ops.aten.reshape.default";
            node["inputs"] = {node["inputs"][0], {{"name", "shape"}, {"arg", {{"as_ints", {2, 3}}}}}};
        }));
        VERIFY_CONTAINS(conversion->warnings.at(0).cause, "'copy_' writes to a tensor that may share memory");
        QVERIFY(!errorOf([&] { runGraph(conversion->after(), {{"x", Tensor::zeros(DType::Float32, {3})}}); }).empty());
    }

    void knowsTheSourceOfEachNode()
    {
        const auto conversion = converted(bytesOfCase("mlp"));
        const FileDetails &details = *conversion->before().fileDetails;
        const NodeId node = nodeNamed(conversion->before(), "linear").id;
        QCOMPARE(details.modulesOf(node).back(), (SourceModule{"layers.0", "torch.nn.modules.linear.Linear"}));
        VERIFY_CONTAINS(details.tracebackOf(node).back().code, "self.layers(features)");
    }

    void writesTheProgramsOwnNames()
    {
        const std::filesystem::path path = write("model.onnx", "");
        saveModel(*converted(bytesOfCase("mlp")), path);
        const auto written = loadModel(path);
        QCOMPARE(written->file.graph.inputs.at(0).name, "features"s);
        QCOMPARE(written->file.graph.outputNames.at(0), "output_0"s);
    }

    void printsSubscriptsAndNoOverloads()
    {
        const std::string listing = listingOf(converted(bytesOfCase("dynamic_shapes"))->before());
        VERIFY_CONTAINS(listing, "[1:]");
        VERIFY_CONTAINS(listing, "sum(");
    }

    void spellsAReductionInACondition()
    {
        const auto conversion = converted(bytesOfCase("while_halve"));
        VERIFY_CONTAINS(spellPredicate(nodeNamed(conversion->before(), "while_loop"), 60), "max(abs(");
    }

    void plansInputsWithinTheDeclaredRanges()
    {
        const auto conversion = converted(bytesOfCase("dynamic_shapes"));
        QCOMPARE(conversion->before().declaredRanges.at("2*s27"), (DimensionRange{8, 32}));
        const InputPlans plans = InputPlanner(conversion->before(), {}, {}).plan({{{"x", {99, 1, 4}}, {"y", {1}}}});
        QCOMPARE(toString(plans.at("x").dims) + toString(plans.at("y").dims), "[64,4,4][8]"s);
    }

private:
    std::filesystem::path write(const char *name, const std::string &bytes) const
    {
        const std::string path = m_folder.filePath(name).toStdString();
        std::ofstream(path, std::ios::binary) << bytes;
        return path;
    }

    std::shared_ptr<const Conversion> converted(const std::string &bytes) const
    {
        return convert(loadModel(write("model.pt2", bytes)), {}, {.verifiesPasses = true});
    }

    QTemporaryDir m_folder;
};

QTEST_GUILESS_MAIN(TestPyTorchFiles)
#include "tst_pytorch_files.moc"
