// What loading does to a TensorFlow model, and what a GraphDef that we wrote gives when it is loaded again. The
// values of models that load well are checked against TensorFlow's by tests/cases/format.

#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/ops/op.h"
#include "core/pipeline/save_model.h"
#include "tests/formats/model_files.h"
#include "tests/support/conversions.h"

#include <nlohmann/json.hpp>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

const std::map<std::string, std::string> words = {{"x", R"(["b", "c", "a"])"}};

std::string replaced(std::string text, const std::string &old, const std::string &with)
{
    if (text.find(old) == std::string::npos)
        throw std::logic_error("There is no " + old);
    for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
        text.replace(at, old.size(), with);
    return text;
}

/// A text SavedModel with the outputs "first" and "second", from the assets "words.txt" and "words.txt_1".
fs::path copyModelWithAssets(const Scratch &scratch)
{
    return scratch.copy(casePath("format/saved_model_legacy_assets/saved_model"));
}

/// The text of nodes that are float variables.
std::string variables(std::initializer_list<std::string> names)
{
    std::string text;
    for (const std::string &name : names)
        text += "node { name: '" + name + "' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_FLOAT } } "
                + "attr { key: 'shape' value { shape { } } } }\n";
    return text;
}

/// A MetaGraph with the variables a, b and c, whose main op is the node "init".
std::shared_ptr<const Model> modelWithInitOp(const std::string &shorthand)
{
    const Scratch scratch;
    return loadModel(
        scratch.write("model.meta", "graph_def { " + variables({"a", "b", "c"}) + graphDefText(shorthand)
                                        + " } collection_def { key: 'saved_model_main_op' value { node_list { value: "
                                          "'init' } } }"));
}

std::string outcome(const std::shared_ptr<const Model> &model, const std::string &output,
                    const std::map<std::string, std::string> &feeds = {})
{
    std::string text;
    const std::string error = errorOf([&] { text = answers(convert(model, {.outputs = {output}})->after(), feeds); });
    return text + error;
}

std::string errorOfWriting(const std::shared_ptr<const Model> &model, const std::string &output)
{
    return errorOf([&] { saveModel(*convert(model, {.outputs = {output}}), Scratch() / "written.pb", {}); });
}

std::string warningsOf(const Model &model)
{
    std::string text;
    for (const Diagnostic &warning : model.file.warnings)
        text += warning.text() + "\n";
    return text;
}

std::string outputsOf(const Graph &graph)
{
    std::string text;
    for (size_t i = 0; i < graph.outputNames.size(); ++i)
        text += graph.outputNames[i] + " " + std::string(dtypeName(graph.root().results[i].type().dtype)) + "; ";
    return text;
}

} // namespace

class TestLoading : public QObject {
    Q_OBJECT

private slots:
    void fillsTablesAndCutsInputs()
    {
        const auto model = loadModel(sourcePath("tests/formats/data/lookup"));
        QCOMPARE(answers(model->file.graph, {{"word", R"(["b", "c", "a"])"}}), "[2, -1, 1]");
    }

    void restoresTablesOfTensorFlow2()
    {
        const auto model = loadModel(sourcePath("tests/formats/data/tables"));
        QCOMPARE(answers(model->file.graph, {{"word", R"(["b", "c", "a"])"}}), "[2, -1, 1] [20, 30, 0]");
    }

    void fillsTheTablesOfAFrozenGraph()
    {
        const auto model = modelFromShorthand(
            "table = HashTableV2 key_dtype=DT_INT32 value_dtype=DT_INT32; x: int; key = 3; value = 30; other = 0;"
            "fill = InitializeTableV2 table key value; init_all_tables = NoOp ^fill;"
            "y = LookupTableFindV2 table x other");
        QCOMPARE(outcome(model, "y", {{"x", "3"}}), "30");
        QCOMPARE(answers(writtenAndReread(*convert(model, {}))->before(), {{"x", "3"}}), "30");
    }

    void refusesAMutableTableWithNoCheckpoint()
    {
        const Scratch scratch;
        const fs::path folder = scratch.copy(sourcePath("tests/formats/data/tables"));
        fs::remove_all(folder / "variables");
        const auto model = loadModel(folder);
        VERIFY_CONTAINS(outcome(model, "mutable", {{"word", R"(["b"])"}}), "The checkpoint cannot be read.");
        VERIFY_CONTAINS(errorOfWriting(model, "mutable"), "The checkpoint cannot be read.");
    }

    void refusesOnlyWhatNeedsAnUnfitVocabulary_data()
    {
        QTest::addColumn<std::string>("text");
        QTest::addColumn<std::string>("message");
        QTest::newRow("missing") << "remove"s << "'assets/words.txt', which is missing"s;
        QTest::newRow("a link out") << "link"s << "outside its folder"s;
        QTest::newRow("an empty line") << "a\n\nb\n"s << "Line 2 is empty"s;
        QTest::newRow("an empty file") << ""s << "It has 0 lines"s;
        QTest::newRow("a repeated word") << "a\nb\na\n"s << "two values for the key \"a\""s;
    }

    void refusesOnlyWhatNeedsAnUnfitVocabulary()
    {
        QFETCH(std::string, text);
        QFETCH(std::string, message);
        const Scratch scratch;
        const fs::path folder = copyModelWithAssets(scratch);
        fs::remove(folder / "assets/words.txt");
        if (text == "link")
            fs::create_symlink(scratch.write("elsewhere", "a\nb\n"), folder / "assets/words.txt");
        else if (text != "remove")
            writeFileAtomically(folder / "assets/words.txt", text);
        const auto model = loadModel(folder);
        VERIFY_CONTAINS(warningsOf(*model), message);
        VERIFY_CONTAINS(outcome(model, "first", words), message);
        VERIFY_CONTAINS(errorOfWriting(model, "first"), message);
        QCOMPARE(outcome(model, "second", words), "[0, -1, 2]");
        QCOMPARE(errorOfWriting(model, "second"), "");
    }

    void readsNoAssetOutsideTheFolder()
    {
        const Scratch scratch;
        const fs::path file = copyModelWithAssets(scratch) / "saved_model.pbtxt";
        const std::string text = bytesOf(file);
        const auto outcomeWith = [&](const std::string &name) {
            // Text may hold the message that names an asset as bytes, or spell it out.
            const std::string packed = R"(type_url: "type.googleapis.com/tensorflow.AssetFileDef"
          value: "\n\016\n\014asset_path:0\022\twords.txt")";
            const std::string spelled =
                "[type.googleapis.com/tensorflow.AssetFileDef] { tensor_info { name: 'asset_path:0' } filename: '";
            writeFileAtomically(file, replaced(text, packed, spelled + name + "' }"));
            return outcome(loadModel(file), "first", words);
        };
        QCOMPARE(outcomeWith("words.txt_1"), "[0, -1, 2]");
        VERIFY_CONTAINS(outcomeWith(scratch.write("outside.txt", "c\n")), "outside its folder");
        VERIFY_CONTAINS(outcomeWith("../../outside.txt"), "outside its folder");
    }

    void looksForAVocabularyThatIsNoAssetInTheFolderOnly()
    {
        const Scratch scratch;
        const fs::path file = copyModelWithAssets(scratch) / "saved_model.pbtxt";
        const std::string withNoAssets = replaced(bytesOf(file), "saved_model_assets", "other");
        writeFileAtomically(file, replaced(withNoAssets, "first/words.txt", scratch.write("list.txt", "c\n")));
        VERIFY_CONTAINS(outcome(loadModel(file), "first", words), "Copy it there, as 'list.txt'");
        writeFileAtomically(file.parent_path() / "list.txt", "b\na\n");
        const auto model = loadModel(file);
        QCOMPARE(outcome(model, "first", words), "[0, -1, 1]");
        VERIFY_CONTAINS(warningsOf(*model), "own 'list.txt' is read in its place");
    }

    void spoilsOnlyWhatAFailingInitOpWrites()
    {
        const auto model = modelWithInitOp("two = 2.0; odd = Mystery two; setA = AssignVariableOp a odd dtype=DT_FLOAT;"
                                           "readA = ReadVariableOp a ^setA dtype=DT_FLOAT;"
                                           "setB = AssignVariableOp b readA; setC = AssignVariableOp c two;"
                                           "init = NoOp ^setB ^setC; valueOfB = ReadVariableOp b dtype=DT_FLOAT;"
                                           "valueOfC = ReadVariableOp c dtype=DT_FLOAT");
        VERIFY_CONTAINS(warningsOf(*model), "Loading could not set up 'a' and 'b'");
        VERIFY_CONTAINS(outcome(model, "valueOfB"), "cannot run the op 'Mystery'");
        VERIFY_CONTAINS(errorOfWriting(model, "valueOfB"), "cannot run the op 'Mystery'");
        QCOMPARE(outcome(model, "valueOfC"), "2");
    }

    void refusesStateThatCannotBeKept()
    {
        const auto model = modelWithInitOp("stack = StackV2 size elem_type=DT_FLOAT; size = 3; two = 2.0;"
                                           "init = StackPushV2 stack two; y = StackPopV2 stack elem_type=DT_FLOAT");
        VERIFY_CONTAINS(errorOfWriting(model, "y"), "cannot keep the state of a StackV2");
    }

    void warnsOfARandomInitOp()
    {
        const auto model = modelWithInitOp("two = 2.0; shape = Shape two; noise = RandomUniform shape dtype=DT_FLOAT;"
                                           "init = AssignVariableOp a noise");
        VERIFY_CONTAINS(warningsOf(*model), "draws random numbers");
    }

    void lowersOnlyWritesThatNoOutputSees_data()
    {
        QTest::addColumn<std::string>("lines");
        QTest::addColumn<bool>("lowers");
        const auto row = [](const char *name, const char *lines, bool lowers) {
            QTest::newRow(name) << std::string(lines) << lowers;
        };
        row("a counter", "w = AssignAddVariableOp a x; y = Neg x ^w", true);
        row("a seed that feeds itself", "n = Add ra x; w = AssignVariableOp a n; y = Neg x ^w", true);
        row("a chain that ends nowhere", "v = AssignVariableOp b ra; w = AssignVariableOp a x ^v; y = Neg x ^w", true);
        row("read by the next run", "w = AssignVariableOp a x ^ra; y = Neg ra ^w", false);
        row("read two runs later", "v = AssignVariableOp b ra ^rb; w = AssignVariableOp a x ^v; y = Neg rb ^w", false);
        row("given to an unknown op", "m = Mystery a; w = AssignVariableOp a x ^m; y = Neg x ^w", false);
    }

    void lowersOnlyWritesThatNoOutputSees()
    {
        QFETCH(std::string, lines);
        QFETCH(bool, lowers);
        const auto model = modelWithInitOp("two = 2.0; setA = AssignVariableOp a two; setB = AssignVariableOp b two;"
                                           "init = NoOp ^setA ^setB; x: float; ra = ReadVariableOp a dtype=DT_FLOAT;"
                                           "rb = ReadVariableOp b dtype=DT_FLOAT;"
                                           + lines);
        const auto conversion = convert(model, {.outputs = {"y"}}, {.stages = {Stage::Onnx}, .verifiesPasses = true});
        if (lowers) {
            QCOMPARE(conversion->reportOf(Stage::Onnx).refusals.size(), 0U);
            QCOMPARE(answers(conversion->graph(Stage::Onnx), {{"x", "3"}}), "-3");
        } else {
            QCOMPARE(std::ranges::count(conversion->reportOf(Stage::Onnx).refusals, "w", &Refusal::nodeName), 1);
        }
    }

    void runsAForAsAWhile_data()
    {
        QTest::addColumn<std::string>("range");
        QTest::addColumn<std::string>("expected");
        QTest::newRow("up") << "1 6 2"s << "9"s;
        QTest::newRow("down") << "6 1 -2"s << "12"s;
        QTest::newRow("no trips") << "4 4 0"s << "0"s;
        QTest::newRow("away from the limit") << "6 1 2"s << "The assertion failed"s;
        QTest::newRow("no step") << "1 6 0"s << "The assertion failed"s;
    }

    void runsAForAsAWhile()
    {
        QFETCH(std::string, range);
        QFETCH(std::string, expected);
        const Scratch scratch;
        const auto model = loadModel(scratch.write("model.pbtxt", graphDefText("a: int; b: int; c: int; zero = 0") + R"(
            node { name: 'sum' op: 'For' input: ['a', 'b', 'c', 'zero'] attr { key: 'body' value { func { name: 'f' } } } }
            library { function {
              signature { name: 'f' input_arg { name: 'i' type: DT_INT32 } input_arg { name: 's' type: DT_INT32 }
                          output_arg { name: 'r' type: DT_INT32 } }
              node_def { name: 'n' op: 'AddV2' input: ['i', 's'] } ret { key: 'r' value: 'n:z:0' } } })"));
        QCOMPARE(roleOf(nodeNamed(model->file.graph, "sum")), Role::Loop);
        const QStringList numbers = QString::fromStdString(range).split(' ');
        const std::string got = outcome(
            model, "sum",
            {{"a", numbers[0].toStdString()}, {"b", numbers[1].toStdString()}, {"c", numbers[2].toStdString()}});
        if (expected.starts_with("The"))
            VERIFY_CONTAINS(got, expected);
        else
            QCOMPARE(got, expected);
    }

    void reopensWithTheSameOutputs_data()
    {
        QTest::addColumn<QString>("name");
        std::vector<fs::path> folders;
        for (const auto &entry : fs::recursive_directory_iterator(casePath(""))) {
            const auto has = [&entry](const char *name) { return fs::exists(entry.path().parent_path() / name); };
            if (entry.path().filename() == "case.json" && !has("model.onnx") && !has("model.tflite")
                && !has("model.pt2"))
                folders.push_back(entry.path().parent_path().lexically_relative(casePath("")));
        }
        std::ranges::sort(folders);
        for (const fs::path &folder : folders)
            QTest::newRow(folder.c_str()) << folder.c_str();
    }

    void reopensWithTheSameOutputs()
    {
        QFETCH(QString, name);
        const fs::path folder = casePath(name.toStdString());
        const auto spec = nlohmann::json::parse(bytesOf(folder / "case.json"));
        ModelOptions options = {.outputs = spec.at("outputs").get<std::vector<std::string>>()};
        std::ranges::reverse(options.outputs);
        const nlohmann::json pins = spec.value("set", nlohmann::json::object());
        for (const auto &pin : pins.items())
            options.pins[pin.key()] = Literal{pin.value().dump()};
        const auto conversion = convert(loadModel(folder / spec.at("model").get<std::string>()), options);
        const Scratch scratch;
        for (const char *file : {"model.pb", "model.pbtxt", "model.json"}) {
            saveModel(*conversion, scratch / file, {.partial = true});
            QCOMPARE(outputsOf(loadModel(scratch / file)->file.graph), outputsOf(conversion->after()));
        }
    }

    void reopensARenamedOutputUnderItsNewName()
    {
        Graph graph = modelFromShorthand("x: float; y = Neg x")->file.graph.clone();
        graph.outputNames = {"two words", "x"};
        graph.root().results.assign(2, nodeNamed(graph, "y").output());
        const Scratch scratch;
        saveModel(*convert(modelOf(std::move(graph), "built"), {}), scratch / "model.pb", {});
        QCOMPARE(outputsOf(loadModel(scratch / "model.pb")->file.graph), "two_words float32; x_1 float32; ");
    }

    void lowersAReopenedGraphUnderTheNamesOfItsTensors()
    {
        const Scratch scratch;
        saveModel(*convert(modelFromShorthand("x: float; y = Neg x"), {.outputs = {"y"}}), scratch / "model.pb", {});
        saveModel(*convert(loadModel(scratch / "model.pb"), {}), scratch / "model.onnx", {});
        QCOMPARE(loadModel(scratch / "model.onnx")->file.graph.outputNames, std::vector{"y:0"s});
    }

    void ignoresTheListOfOutputsAfterAnEdit()
    {
        const Scratch scratch;
        const fs::path path = scratch / "model.pbtxt";
        saveModel(*convert(modelFromShorthand("x: float; y = Neg x"), {}), path, {});
        const std::string text = bytesOf(path);
        for (const std::string &edited :
             {text + "node { name: 'z' op: 'Abs' input: 'y' }", replaced(text, "name: \"y\"", "name: \"z\"")}) {
            writeFileAtomically(path, edited);
            QCOMPARE(outputsOf(convert(loadModel(path), {})->after()), "z:0 float32; ");
        }
    }

    /// Release 0.1.0 listed no outputs.
    void findsTheOutputsOfAStatefulGraphWithNoList()
    {
        const auto model = modelWithInitOp("two = 2.0; init = AssignVariableOp a two; x: float;"
                                           "w = AssignAddVariableOp a x; r = ReadVariableOp a ^w dtype=DT_FLOAT;"
                                           "y = Mul r x; state = Neg r");
        const Scratch scratch;
        const fs::path path = scratch / "model.pbtxt";
        saveModel(*convert(model, {.outputs = {"y", "state"}}), path, {});
        writeFileAtomically(path, replaced(bytesOf(path), "_switchyard_outputs", "_other"));
        QCOMPARE(outputsOf(convert(loadModel(path), {})->after()), "y:0 float32; state:0 float32; ");
    }
};

QTEST_APPLESS_MAIN(TestLoading)
#include "tst_loading.moc"
