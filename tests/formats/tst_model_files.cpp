#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/ops/op.h"
#include "tests/formats/model_files.h"
#include "tests/fuzz/table_file.h"

#include <snappy.h>

#include <random>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

fs::path dataPath(const fs::path &name)
{
    return sourcePath("tests/formats/data") / name;
}

std::string utf16(const QString &text, bool isBigEndian)
{
    std::string bytes;
    for (const QChar unit : text)
        bytes += isBigEndian ? std::string{char(unit.row()), char(unit.cell())}
                             : std::string{char(unit.cell()), char(unit.row())};
    return bytes;
}

const Tensor &savedValue(const ModelFile &model, std::string_view variable)
{
    return nodeNamed(model.graph, variable).attribute<Tensor>(savedValueAttribute);
}

template <class T>
std::string rawBytes(std::initializer_list<T> values)
{
    return {reinterpret_cast<const char *>(values.begin()), values.size() * sizeof(T)};
}

/// A TensorFlow.js model whose weights are cut into two shards inside a value.
fs::path writeJsModel(const Scratch &scratch, const std::string &nodes, const std::string &weights,
                      const std::string &bytes, const std::string &more = {})
{
    scratch.write("a.bin", bytes.substr(0, 3));
    scratch.write("b.bin", bytes.substr(3));
    return scratch.write("model.json", R"({"modelTopology": {"node": [)" + nodes
                                           + R"(]}, "signature": {"outputs": {"key": {"name": "y:0"}}},
        "weightsManifest": [{"paths": ["a.bin", "b.bin"], "weights": [)"
                                           + weights + "]}]" + more + "}");
}

std::string jsConstant(const std::string &name, const std::string &dtype = "DT_FLOAT")
{
    return R"({"name": ")" + name + R"(", "op": "Const", "attr": {"dtype": {"type": ")" + dtype + R"("}}})";
}

} // namespace

class TestModelFiles : public QObject {
    Q_OBJECT

private slots:
    void readsTextAsEditorsSaveIt_data()
    {
        QTest::addColumn<std::string>("bytes");
        const QString text = "# A comment.\nnode { name: 'é😀' op: 'NoOp' }\n";
        const QString json =
            R"({"node": [{"name": "é😀", "op": "NoOp", "experimentalDebugInfo": {"original_node_names": ["a"]}}]})";
        for (const auto &[name, clean] : {std::pair("text", text), std::pair("JSON", json)}) {
            QTest::addRow("%s", name) << clean.toStdString();
            QTest::addRow("%s with a byte-order mark", name) << "\xef\xbb\xbf" + clean.toStdString();
            QTest::addRow("%s with CRLF", name) << QString("\n" + clean).replace("\n", "\r\n").toStdString();
            QTest::addRow("%s in UTF-16LE", name) << "\xff\xfe" + utf16(clean, false);
            QTest::addRow("%s in UTF-16BE", name) << "\xfe\xff" + utf16(clean, true);
            QTest::addRow("%s in UTF-16 with no mark", name) << utf16(clean, false);
        }
    }

    void readsTextAsEditorsSaveIt()
    {
        QFETCH(std::string, bytes);
        const Scratch scratch;
        const fs::path path = scratch.write("Modèle 1.ONNX", bytes);
        QCOMPARE(outline(readModelFile(path).graph.root()), "é😀=NoOp()");
    }

    void saysWhatAFileIs_data()
    {
        QTest::addColumn<std::string>("bytes");
        QTest::addColumn<std::string>("message");
        const auto row = [](const std::string &bytes, const char *message) {
            QTest::newRow(message) << bytes << std::string(message);
        };
        row("", "empty");
        row("version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull");
        row("\n\n<!DOCTYPE html>\n<html>", "HTML page");
        row("\x89HDF\r\n\x1a\n\0\0"s, ".h5");
        row("PK\3\4\0\0metadata.json{\"keras_version\""s, ".keras");
        row("PK\3\4\0\0archive/data.pkl"s, "torch.export.save");
        row("PK\3\4\0\0model.pb"s, "zip archive");
        row("\x1f\x8b\x08\0"s, "gzip");
        row("\x1c\0\0\0TFL3"s, "TFLite file is cut short");
        row(R"({"format": "layers-model", "modelTopology": {"model_config": {}}})", "layers model");
        row("```\nnode {}\n```", "Markdown");
        row("item { id: 1 name: 'cat' }", "not a model");
        row("{\"node\": [\n  {\"name\": \"a\",}]}", ":2:16: The JSON is malformed");
        row(R"({"node": [{"name": "a", "op": "NoOp", "inputs": []}]})", "inputs");
        row("{\"node\": " + std::string(100'000, '['), "nested too deeply");
        for (const char *model : {"cond/simple/model.pb", "format/meta_ref/model.meta",
                                  "format/saved_model_v2/saved_model/saved_model.pb"}) {
            const std::string whole = bytesOf(casePath(model));
            QTest::newRow(model) << whole.substr(0, whole.size() / 2) << "cut short"s;
        }
    }

    void saysWhatAFileIs()
    {
        QFETCH(std::string, bytes);
        QFETCH(std::string, message);
        const Scratch scratch;
        const fs::path path = scratch.write("model.pb", bytes);
        const std::string error = errorOf([&] { readModelFile(path); });
        VERIFY_CONTAINS(error, message);
        VERIFY_CONTAINS(error, path.string());
    }

    void tellsModelsFromTheirCompanions()
    {
        const Scratch scratch;
        for (const fs::path &model : {dataPath("lookup"), dataPath("partitioned/columns.meta"),
                                      casePath("format/json/model.json"), scratch.write("broken.ONNX", "?")})
            QVERIFY2(isModel(model), model.c_str());
        for (const fs::path &other :
             {dataPath("partitioned"), dataPath("partitioned/rows.index"), casePath("format/json/case.json"),
              scratch.write("labels.pbtxt", "item { id: 1 }"), scratch.write("fingerprint.pb", "\x08\x01")})
            QVERIFY2(!isModel(other), other.c_str());
    }

    void findsACheckpointByAnyName()
    {
        const Scratch scratch;
        const fs::path folder = scratch.copy(dataPath("partitioned"));
        VERIFY_CONTAINS(errorOf([&] { readModelFile(folder); }), "several checkpoints");
        writeFileAtomically(folder / "checkpoint", "model_checkpoint_path: \"C:\\\\training\\\\rows\"\n");
        for (const char *name : {"rows.meta", "rows", "rows.index", "rows.data-00001-of-00002", "checkpoint", ""}) {
            const ModelFile model = readModelFile(folder / name);
            QCOMPARE(model.format, "MetaGraph");
            QCOMPARE(model.files.size(), 4U);
            QCOMPARE(summarize(savedValue(model, "words")), R"(["", "two words"])");
        }
    }

    void findsTheNewestCheckpointByAnEscapedName()
    {
        const Scratch scratch;
        const fs::path folder = scratch.copy(dataPath("partitioned"));
        for (const std::string ending : {".meta", ".index", ".data-00000-of-00002", ".data-00001-of-00002"})
            fs::rename(folder / ("rows" + ending), folder / ("modèle" + ending));
        writeFileAtomically(folder / "checkpoint", "\ufeffmodel_checkpoint_path: \"/runs/mod\\303\\250le\"\r\n");
        QCOMPARE(readModelFile(folder).files[0].filename().string(), "modèle.meta");
    }

    /// The checkpoint holds the numbers 0 to 599 as two bands of 100 rows of 3.
    void restoresPartitionedVariables()
    {
        const ModelFile rows = readModelFile(dataPath("partitioned/rows"));
        QCOMPARE(toString(savedValue(rows, "table/part_1").dims()), "[100,3]");
        QCOMPARE(savedValue(rows, "table/part_1").toDouble(4), 304.0);

        const Scratch scratch;
        const fs::path folder = scratch.copy(dataPath("partitioned"));
        fs::rename(folder / "columns.meta", folder / "rows.meta");
        const ModelFile columns = readModelFile(folder / "rows");
        QCOMPARE(columns.format, "MetaGraph text");
        const Tensor &last = savedValue(columns, "table/part_2");
        QCOMPARE(toString(last.dims()), "[200,1]");
        for (int row = 0; row < 200; ++row)
            QCOMPARE(last.toDouble(row), 3.0 * row + 2);
    }

    void loadsAGraphWithNoWeights()
    {
        const ModelFile model = readModelFile(dataPath("partitioned/columns.meta"));
        VERIFY_CONTAINS(model.warnings.at(0).text(), "'columns.index' is missing");
        QVERIFY(!nodeNamed(model.graph, "words").findAttribute(savedValueAttribute));
    }

    void refusesADamagedCheckpoint_data()
    {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("damage");
        QTest::addColumn<QString>("message");
        QTest::newRow("numbers") << "rows.data-00000-of-00002" << "flip" << "does not match its checksum";
        QTest::newRow("strings") << "rows.data-00001-of-00002" << "flip" << "'words' does not match its checksum";
        QTest::newRow("a short shard") << "rows.data-00000-of-00002" << "cut" << "past the end";
        QTest::newRow("a missing shard") << "rows.data-00001-of-00002" << "remove"
                                         << "'rows.data-00001-of-00002', which is missing";
        QTest::newRow("the index") << "rows.index" << "flip" << "index is cut short or damaged";
        QTest::newRow("a link out") << "rows.index" << "link" << "outside its folder";
    }

    void refusesADamagedCheckpoint()
    {
        QFETCH(QString, file);
        QFETCH(QString, damage);
        QFETCH(QString, message);
        const Scratch scratch;
        const fs::path path = scratch.copy(dataPath("partitioned")) / file.toStdString();
        std::string bytes = bytesOf(path);
        fs::remove(path);
        if (damage == "link")
            fs::create_symlink(scratch.write("elsewhere", bytes), path);
        bytes[bytes.size() / 2] ^= 1;
        if (damage == "flip" || damage == "cut")
            writeFileAtomically(path, damage == "cut" ? bytes.substr(0, 8) : bytes);
        VERIFY_CONTAINS(errorOf([&] { readModelFile(scratch / "partitioned/rows"); }), message.toStdString());
    }

    void readsACompressedIndex()
    {
        const Scratch scratch;
        const fs::path index = scratch.copy(dataPath("partitioned")) / "rows.index";
        std::string block;
        for (const auto &[key, value] : readSortedTable(bytesOf(index))) {
            for (const size_t size : {size_t{0}, key.size(), value.size()})
                appendVarint(block, size);
            block += key + value;
        }
        block.append(4, 0);
        std::string compressed;
        QVERIFY(snappy::Compress(block.data(), block.size(), &compressed) < block.size());
        writeFileAtomically(index, fuzz::tableHolding(compressed, true));
        QCOMPARE(savedValue(readModelFile(index), "table/part_1").toDouble(4), 304.0);

        for (const std::string &damaged : {compressed.substr(0, 20), "\xff\xff\xff\xff\x0f"s}) {
            writeFileAtomically(index, fuzz::tableHolding(damaged, true));
            VERIFY_CONTAINS(errorOf([&] { readModelFile(index); }), "index is cut short or damaged");
        }
    }

    void choosesASignature()
    {
        const fs::path folder = casePath("format/saved_model_two_signatures/saved_model");
        const ModelFile serving = readModelFile(folder / "saved_model.pb");
        QCOMPARE(serving.signatures, (std::vector<std::string>{"encode", "serving_default"}));
        QCOMPARE(serving.graph.outputNames, (std::vector<std::string>{"result", "total"}));
        QCOMPARE(serving.graph.inputs.at(2).node->name, "serving_default_x");
        QCOMPARE(readModelFile(folder, {.signature = "encode"}).graph.inputs.at(2).node->name, "encode_x");
        VERIFY_CONTAINS(errorOf([&] { readModelFile(folder, {.signature = "decode"}); }),
                        "'encode' and 'serving_default'");
    }

    void decodesJsWeights_data()
    {
        QTest::addColumn<std::string>("dtype");
        QTest::addColumn<std::string>("entry");
        QTest::addColumn<std::string>("bytes");
        QTest::addColumn<std::string>("expected");
        QTest::newRow("int64 as int32") << "DT_INT64"s << R"("int32")"s << rawBytes<int32_t>({-1, 7}) << "[-1, 7]"s;
        QTest::newRow("uint16 steps") << "DT_FLOAT"s
                                      << R"("float32", "quantization": {"dtype": "uint16", "min": -1, "scale": 0.5})"s
                                      << rawBytes<uint16_t>({0, 1000}) << "[-1, 499]"s;
        QTest::newRow("rounded steps") << "DT_INT32"s
                                       << R"("int32", "quantization": {"dtype": "uint16", "min": 0, "scale": 0.9})"s
                                       << rawBytes<uint16_t>({1, 3}) << "[1, 3]"s;
        QTest::newRow("float16") << "DT_FLOAT"s << R"("float32", "quantization": {"dtype": "float16"})"s
                                 << rawBytes<uint16_t>({0x3c00, 0xc000}) << "[1, -2]"s;
        QTest::newRow("strings") << "DT_STRING"s << R"("string")"s << "\2\0\0\0hi\0\0\0\0"s << R"(["hi", ""])"s;
    }

    void decodesJsWeights()
    {
        QFETCH(std::string, dtype);
        QFETCH(std::string, entry);
        QFETCH(std::string, bytes);
        QFETCH(std::string, expected);
        const Scratch scratch;
        const std::string weight = R"({"name": "y", "shape": [2], "dtype": )" + entry + "}";
        QCOMPARE(answers(readModelFile(writeJsModel(scratch, jsConstant("y", dtype), weight, bytes)).graph), expected);
        bytes.pop_back();
        VERIFY_CONTAINS(errorOf([&] { readModelFile(writeJsModel(scratch, jsConstant("y", dtype), weight, bytes)); }),
                        "shorter than the model says");
    }

    void splitsFusedOps()
    {
        const Scratch scratch;
        // The steps are BiasAdd, in base64, and Prelu, as an early converter spelled it.
        const fs::path path = writeJsModel(
            scratch, jsConstant("w") + "," + jsConstant("b") + "," + jsConstant("alpha") + R"(,
              {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}}},
              {"name": "y", "op": "_FusedMatMul", "input": ["x", "w", "b", "alpha"],
               "attr": {"transpose_b": {"b": true}, "fused_ops": {"list": {"s": ["Qmlhc0FkZA==", [80, 114, 101, 108, 117]]}}}})",
            R"({"name": "w", "shape": [2, 1], "dtype": "float32"}, {"name": "b", "shape": [2], "dtype": "float32"},
               {"name": "alpha", "shape": [], "dtype": "float32"})",
            rawBytes<float>({1, -2, 10, 1, 0.5}));
        const ModelFile model = readModelFile(path.parent_path());
        QCOMPARE(model.format, "TensorFlow.js");
        QCOMPARE(answers(model.graph, {{"x", "[[3]]"}}), "[[13, -2.5]]");
    }

    void keepsShardsInsideTheFolder()
    {
        const Scratch scratch;
        const std::string model = bytesOf(writeJsModel(scratch, jsConstant("y"), "", "1234"));
        scratch.write("inner/b.bin", "4");
        fs::create_symlink(scratch / "a.bin", scratch / "inner/link.bin");
        fs::create_directory_symlink(scratch / "", scratch / "inner/up");
        const auto errorWith = [&](const std::string &shard) {
            const std::string changed = std::string(model).replace(model.find("a.bin"), 5, shard);
            return errorOf([&] { readModelFile(scratch.write("inner/model.json", changed)); });
        };
        const std::string absolute = scratch / "a.bin";
        for (const char *shard : {"../a.bin", absolute.c_str(), "link.bin", "up/a.bin", "up/missing.bin"})
            VERIFY_CONTAINS(errorWith(shard), "outside its folder");
        VERIFY_CONTAINS(errorWith("./b.bin"), "listed twice");
    }

    void followsTheLinksOfADownloadCache()
    {
        const Scratch scratch;
        writeJsModel(scratch, jsConstant("y"), R"({"name": "y", "shape": [], "dtype": "float32"})",
                     rawBytes<float>({2}));
        fs::create_directory(scratch / "snapshot");
        for (const char *name : {"model.json", "a.bin", "b.bin"})
            fs::create_symlink(scratch / name, scratch / "snapshot" / name);
        QCOMPARE(answers(readModelFile(scratch / "snapshot").graph), "2");
    }

    void runsAJsInitializer()
    {
        const Scratch scratch;
        const std::string table =
            R"({"name": "table", "op": "HashTableV2", "attr": {"key_dtype": {"type": 3}, "value_dtype": {"type": 3}}})";
        const std::string keys = jsConstant("keys", "DT_INT32") + "," + jsConstant("other", "DT_INT32") + ",";
        const fs::path path = writeJsModel(
            scratch,
            keys + table + R"(, {"name": "y", "op": "LookupTableFindV2", "input": ["table", "keys", "other"]})",
            R"({"name": "keys", "shape": [2], "dtype": "int32"}, {"name": "values", "shape": [2], "dtype": "int32"},
               {"name": "other", "shape": [], "dtype": "int32"})",
            rawBytes<int32_t>({1, 2, 10, 20, -1}),
            R"(, "modelInitializer": {"node": [)" + keys + jsConstant("values", "DT_INT32") + "," + table
                + R"(, {"name": "fill", "op": "LookupTableImportV2", "input": ["table", "keys", "values"]}]})");
        QCOMPARE(answers(readModelFile(path).graph), "[10, 20]");
    }

    /// Newer converters make the table an input of the model, and pair it with the initializer's by a number.
    void findsAJsTableByItsResourceId()
    {
        const Scratch scratch;
        scratch.write("weights.bin", rawBytes<int32_t>({0, 1, 2, 10, 20, -1, 0, 0}));
        const ModelFile model = readModelFile(scratch.copy(sourcePath("tests/fuzz/seeds/model/tensorflow_js.json")));
        QCOMPARE(model.graph.inputs.size(), 1U);
        QCOMPARE(answers(model.graph, {{"x", "[[0, 0]]"}}), "[10, 20] [[0, 0]]");
    }

    void survivesTablesThatFillEachOther()
    {
        const std::string table = "op: 'HashTableOfOurOwn' input: ";
        VERIFY_CONTAINS(errorOf([&] {
                            readBytes(
                                "graph_def { node { name: 'a' " + table + "'b' } node { name: 'b' " + table
                                + "'a' } node { name: 'y' op: 'Identity' input: 'a' } } "
                                  "collection_def { key: 'table_initializer' value { node_list { value: 'a' } } }");
                        }),
                        "cycle");
    }

    void survivesDamage_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"functional/nested/model.pb", "format/constant_types/model.pb",
                                 "format/text_functions/model.pbtxt", "format/json_functions/model.json",
                                 "format/meta_resource/model.meta", "format/saved_model_v2/saved_model/saved_model.pb"})
            QTest::newRow(name) << name;
    }

    /// Anything but a model or an Error ends the test.
    void survivesDamage()
    {
        QFETCH(QString, name);
        const Scratch scratch;
        const fs::path original = casePath(name.toStdString());
        const fs::path path = scratch.copy(original.parent_path()) / original.filename();
        const std::string clean = bytesOf(original);
        std::mt19937 random(1);
        int refused = 0;
        constexpr int trials = 150;
        for (int trial = 0; trial < trials; ++trial) {
            std::string bytes = clean;
            bytes[random() % bytes.size()] ^= static_cast<char>(1 << random() % 7);
            writeFileAtomically(path, bytes);
            refused +=
                !errorOf([&] { writeGraphDef(readModelFile(path).graph, Encoding::Binary, [](auto) {}); }).empty();
        }
        QVERIFY(refused > 0 && refused < trials);
    }
};

QTEST_APPLESS_MAIN(TestModelFiles)
#include "tst_model_files.moc"
