#include "tests/api/api_checks.h"
#include "tests/support/paths.h"

#include <QJsonDocument>
#include <QJsonValue>
#include <QTemporaryDir>

#include <fstream>
#include <future>

using namespace switchyard::api;
using switchyard::test::refusalOf;
using switchyard::test::textOf;

namespace {

Model loadSample(const std::string &file)
{
    return loadModel(switchyard::test::sourcePath("samples") / file);
}

QJsonDocument reportOf(const Conversion &conversion)
{
    return QJsonDocument::fromJson(QByteArray::fromStdString(conversion.reportJson()));
}

} // namespace

class TestLibrary : public QObject {
    Q_OBJECT

private slots:
    void tensorsHoldWhatTheyWereGiven()
    {
        const Tensor matrix({2, 2}, {1.F, 2.F, 3.F, 4.F});
        QCOMPARE(matrix.text(), "[[1, 2], [3, 4]]");
        QCOMPARE(matrix.dims(), (Dims{2, 2}));
        QCOMPARE(matrix.values<float>()[3], 4.F);
        QCOMPARE(Tensor::fromBytes(DType::Float32, {2, 2}, matrix.bytes()), matrix);
        QCOMPARE(Tensor({2}, std::vector{true, false}).text(), "[true, false]");
        QCOMPARE(Tensor(std::string("word")).values<std::string>()[0], "word");
        QCOMPARE(Tensor().dtype(), DType::Unknown);
        VERIFY_CONTAINS(refusalOf([] { Tensor({3}, {1, 2}); }), "holds 3 values, but 2");
        VERIFY_CONTAINS(refusalOf([] { Tensor({-1}, {1}); }), "-1");
        VERIFY_CONTAINS(refusalOf([&] { matrix.values<double>(); }), "float32[2,2], not float64");
        VERIFY_CONTAINS(refusalOf([&] { matrix.items(); }), "A list is needed");
        VERIFY_CONTAINS(refusalOf([] { Tensor(std::string()).bytes(); }), "not plain bytes");
    }

    void dtypesAreThoseOfTheirNames()
    {
        const std::map<std::string, DType> dtypes = {{"bool", dtypeOf<bool>},
                                                     {"float16", DType::Float16},
                                                     {"bfloat16", DType::BFloat16},
                                                     {"float32", dtypeOf<float>},
                                                     {"float64", dtypeOf<double>},
                                                     {"complex64", DType::Complex64},
                                                     {"int8", dtypeOf<int8_t>},
                                                     {"int16", dtypeOf<int16_t>},
                                                     {"complex128", DType::Complex128},
                                                     {"int32", dtypeOf<int32_t>},
                                                     {"int64", dtypeOf<int64_t>},
                                                     {"uint8", dtypeOf<uint8_t>},
                                                     {"uint16", dtypeOf<uint16_t>},
                                                     {"uint32", dtypeOf<uint32_t>},
                                                     {"uint64", dtypeOf<uint64_t>},
                                                     {"resource", DType::Resource},
                                                     {"string", dtypeOf<std::string>},
                                                     {"variant", DType::Variant},
                                                     {"float8_e4m3fn", DType::Float8E4M3FN},
                                                     {"float8_e4m3fnuz", DType::Float8E4M3FNUZ},
                                                     {"float8_e5m2", DType::Float8E5M2},
                                                     {"float8_e5m2fnuz", DType::Float8E5M2FNUZ},
                                                     {"float8_e8m0fnu", DType::Float8E8M0},
                                                     {"float4_e2m1fn", DType::Float4E2M1},
                                                     {"int4", DType::Int4},
                                                     {"uint4", DType::UInt4},
                                                     {"int2", DType::Int2},
                                                     {"uint2", DType::UInt2}};
        for (const auto &[name, dtype] : dtypes) {
            GraphBuilder builder;
            const Value input = builder.input("x", dtype, {2});
            VERIFY_CONTAINS(refusalOf([&] { smartConstantValue(builder, input); }), "It is " + name + "[2]");
        }
    }

    void gathersTrees()
    {
        const Tensor steps({3, 1, 2}, {1, 2, 3, 4, 5, 6});
        const Tensor parents({3, 1, 2}, {0, 0, 0, 0, 1, 0});
        QCOMPARE(gatherTree(steps, parents, Tensor({1}, {3}), 9).text(), "[[[1, 1]], [[4, 3]], [[5, 6]]]");
        QCOMPARE(gatherTreeFromArray(steps, parents, Tensor({1, 2}, {3, 3})).text(), "[[[1, 1]], [[4, 3]], [[5, 6]]]");
        VERIFY_CONTAINS(refusalOf([&] { gatherTree(steps, 0, 0, 9); }), "must have the shape of the step ids");
    }

    void pinsFoldASwitchAway()
    {
        const Model model = loadSample("batch_norm.pb");
        QVERIFY(model.signatures().empty());
        const Conversion pinned =
            convert(model, {.outputs = {"y"}, .pins = {{"is_training", false}}, .shapes = {{"x", {1, 4}}}});
        QVERIFY(pinned.warnings().empty());
        QVERIFY(pinned.opCounts(Stage::Before).contains("Switch"));
        QVERIFY(!pinned.opCounts().contains("Switch") && !pinned.opCounts().contains("If"));
        QVERIFY(pinned.opCounts(Stage::Conds).contains("If"));
        QCOMPARE(pinned.inputs().size(), 1U);
        QCOMPARE(pinned.inputs()[0].name, "x");
        QCOMPARE(pinned.outputs().at(0).shape, (Shape{1, 3}));
        QVERIFY(convert(model, {.pins = {{"is_training", false}}, .fold = false}).opCounts().contains("If"));
        const auto report = reportOf(pinned);
        QCOMPARE(report["rewrites"][0]["kind"].toString(), "pinned_input");
    }

    void savesEachFormat()
    {
        const Conversion conversion = convert(loadSample("nested_conds.pb"));
        const QTemporaryDir folder;
        const std::string path = folder.filePath("model").toStdString();
        for (const auto &[format, name] : {std::pair(Format::GraphDef, "GraphDef"),
                                           {Format::GraphDefText, "GraphDef text"},
                                           {Format::GraphDefJson, "GraphDef JSON"},
                                           {Format::Onnx, "ONNX"}}) {
            conversion.save(path, {.format = format, .verify = true});
            const Conversion written = convert(loadModel(path));
            QCOMPARE(reportOf(written)["format"].toString(), name);
            QCOMPARE(textOf(written.run({{"year", 1900}})), "365");
        }
        VERIFY_CONTAINS(refusalOf([&] { conversion.save(path); }), "names no format");
    }

    void drawsStages()
    {
        const Conversion conversion = convert(loadSample("collatz.pbtxt"));
        const std::string svg = conversion.svg({.stages = {Stage::Loops, Stage::Onnx}});
        VERIFY_CONTAINS(svg, ">Loops<");
        VERIFY_CONTAINS(svg, ">ONNX<");
        QVERIFY(conversion.svg({.theme = Theme::Dark}) != conversion.svg());
        VERIFY_CONTAINS(refusalOf([&] { conversion.svg({.region = "nowhere"}); }), "no region 'nowhere'");
        VERIFY_CONTAINS(refusalOf([&] { conversion.svg({.stages = {}}); }), "at least one stage");
    }

    void threadsShareAConversion()
    {
        const Conversion conversion = convert(loadSample("nested_conds.pb"));
        std::vector<std::future<std::string>> runs;
        for (const Stage stage : {Stage::Before, Stage::Loops, Stage::Conds, Stage::After, Stage::Onnx})
            runs.push_back(std::async(std::launch::async, [&conversion, stage] {
                return textOf(conversion.run({{"year:0", int64_t{2000}}}, {.stage = stage}));
            }));
        for (auto &run : runs)
            QCOMPARE(run.get(), "366");
    }

    void aWorkspaceBringsItsFeed()
    {
        const Conversion conversion = convert(loadSample("nested_conds.switchyard.json"));
        QCOMPARE(conversion.run().at("days:0"), Tensor(366));
        QCOMPARE(conversion.run({{"year", 2023}}).at("days:0"), Tensor(365));
    }

    void aWorkspaceIsCheckedAndNeverOverwritten()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("cond.switchyard.json").toStdString();
        std::ofstream(path) << "{\"version\": 1, \"outpts\": [\"y\"], \"model\": "
                            << switchyard::test::sourcePath("samples/cond.pb") << "}";
        const Conversion conversion = convert(loadModel(path));
        QCOMPARE(conversion.warnings().at(0).file, path);
        VERIFY_CONTAINS(conversion.warnings().at(0).message, "outpts");
        VERIFY_CONTAINS(refusalOf([&] { conversion.save(path); }), "would replace the input");
    }

    void tracesToTheFirstNan()
    {
        const Conversion conversion = convert(loadSample("nan_loop.switchyard.json"));
        std::vector<TraceEvent> events;
        const auto record = [&](const TraceEvent &event) { events.push_back(event); };
        QVERIFY(!conversion.trace({}, record, {.stopOnNan = true}));
        QCOMPARE(events.front().kind, TraceEvent::Kind::Iteration);
        QCOMPARE(events.front().names, (std::vector<std::string>{"step", "x"}));
        QCOMPARE(events.front().values.at(1), Tensor(0.4F));
        QCOMPARE(events.back().kind, TraceEvent::Kind::NaN);
        QCOMPARE(events.back().node, "descend/Log");
        QVERIFY(!conversion.trace({{"rate", HUGE_VAL}}, record, {.stopOnInf = true}));
        QCOMPARE(events.back().kind, TraceEvent::Kind::Infinity);
        QCOMPARE(events.back().node, "rate");

        events.clear();
        QVERIFY(conversion.trace({{"rate", 0.1}}, record, {.watches = {"x * 2"}}));
        QVERIFY(std::ranges::count(events, TraceEvent::Kind::Watch, &TraceEvent::kind) > 1);
        QCOMPARE(std::ranges::count(events, TraceEvent::Kind::LoopEnd, &TraceEvent::kind), 1);
        QVERIFY_THROWS_EXCEPTION(std::range_error,
                                 conversion.trace({}, [](const TraceEvent &) { throw std::range_error("mine"); }));
    }

    void cancels()
    {
        const Model model = loadSample("collatz.pbtxt");
        std::stop_source source;
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, convert(model).trace(
                           {{"n", 27}}, [&](const TraceEvent &) { source.request_stop(); }, {}, source.get_token()));
        QVERIFY_THROWS_EXCEPTION(Cancelled, convert(model, {}, source.get_token()));
    }

    void limitsCanBeSetAndRestored()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("days.onnx").toStdString();
        const Conversion nested = convert(loadSample("nested_conds.pb"));
        const std::vector<float> ones(1000, 1);
        setLimits({.maxTensorBytes = 1024});
        VERIFY_CONTAINS(refusalOf([&] { Tensor({1000}, ones); }), "the limit of 1 KiB");
        setLimits({.maxNesting = 1});
        QCOMPARE(Tensor({1000}, ones).dims(), Dims{1000});
        VERIFY_CONTAINS(refusalOf([&] { nested.save(path); }), "nested more than 1 deep");
        setLimits({});
        QCOMPARE(refusalOf([&] { nested.save(path); }), "");
        VERIFY_CONTAINS(refusalOf([] { setLimits({.maxNesting = 1001}); }), "between 0 and 1000");
    }

    void aRemedyNamesFieldsAndTheReportFlags()
    {
        const Conversion collatz = convert(loadSample("collatz.pbtxt"));
        VERIFY_CONTAINS(refusalOf([&] { collatz.run({}); }), R"(Give it with feeds["n"] = VALUE)");
        VERIFY_CONTAINS(refusalOf([&] { collatz.run({{"n", 27}}, {.maxSteps = 5}); }), "raise RunOptions::maxSteps.");
        const Model model = loadSample("batch_norm.pb");
        VERIFY_CONTAINS(refusalOf([&] { convert(model, {.pins = {{"y", 1}}}); }), R"(ConvertOptions::inputs = {"y"})");
        VERIFY_CONTAINS(convert(model).reportJson(), "pin it with --set is_training=false.");
    }

    void aStopReachesOnlyItsOwnCall()
    {
        const Conversion collatz = convert(loadSample("collatz.pbtxt"));
        std::stop_source source;
        bool hasRunInside = false;
        const auto stopAndRun = [&](const TraceEvent &) {
            source.request_stop();
            hasRunInside = !collatz.run({{"n", 6}}).empty();
        };
        QVERIFY_THROWS_EXCEPTION(Cancelled, collatz.trace({{"n", 27}}, stopAndRun, {}, source.get_token()));
        QVERIFY(hasRunInside);
        QVERIFY(!collatz.run({{"n", 6}}).empty());
    }

    void anErrorNamesFileNodeCauseAndRemedy()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("broken.pbtxt").toStdString();
        std::ofstream(path) << "node { name: 'x' op: 'NoOp' }\nnode { name: 'y' op: 'Neg' input: 'z' }\n";
        Diagnostic found;
        try {
            loadModel(path);
        } catch (const Error &error) {
            found = error.diagnostic();
        }
        QCOMPARE(found.file, path);
        QCOMPARE(found.line, 2);
        QCOMPARE(found.node, "y");
        VERIFY_CONTAINS(found.cause, "'z'");
        QVERIFY(!found.remedy.empty() && found.message.ends_with(found.remedy));

        const Conversion conversion = convert(loadSample("collatz.pbtxt"));
        VERIFY_CONTAINS(refusalOf([&] { conversion.run({{"m", 1}}); }), "collatz.pbtxt: The model has no input 'm'");
        VERIFY_CONTAINS(refusalOf([&] { conversion.run({{"n", 1.5}}); }), "node 'n'");
        VERIFY_CONTAINS(refusalOf([&] { conversion.run({{"n", 27}}, {.maxSteps = 5}); }), "steps");
    }

    void fitsAModelToATarget()
    {
        const Model model = loadSample("collatz.pbtxt");
        const QTemporaryDir folder;
        const std::string path = folder.filePath("flat.onnx").toStdString();
        VERIFY_CONTAINS(refusalOf([&] { convert(model, {.target = "flat"}).save(path); }),
                        "ConvertOptions::maxTrips[\"while\"] = N");
        VERIFY_CONTAINS(refusalOf([&] { convert(model, {.maxTrips = {{"while", -1}}}); }), "negative");

        const Conversion flat = convert(model, {.target = "flat", .maxTrips = {{"", 8}}, .fuse = false, .opset = 13});
        QCOMPARE(flat.outputs().size(), 1);
        QCOMPARE(flat.outputsOf(Stage::Fitted).back().name, "assumptions_hold");
        QCOMPARE(flat.opCounts(Stage::Fitted).at("FloorMod"), 8);
        QCOMPARE(textOf(flat.run({{"n", 6}}, {.stage = Stage::Fitted})), "true; 8");
        QCOMPARE(flat.run({{"n", 7}}, {.stage = Stage::Onnx}).at("assumptions_hold").text(), "false");
        QCOMPARE(reportOf(flat)["fit"]["opset"].toInt(), 13);
        QVERIFY(reportOf(flat)["fit"]["no_fuse"].toBool());
        VERIFY_CONTAINS(flat.reportJson(), "\"unrolled\"");
        flat.save(path, {.verify = true});
        QVERIFY(!convert(loadModel(path)).opCounts().contains("Loop"));

        const Conversion halving = convert(model, {.takes = {{"while/cond", "then"}}});
        QCOMPARE(textOf(halving.run({{"n", 8}}, {.stage = Stage::Fitted})), "true; 3");
    }

    void splitsAtALoop()
    {
        const Conversion conversion = convert(loadSample("collatz.pbtxt"));
        const QTemporaryDir scratch;
        const std::filesystem::path folder = scratch.filePath("parts").toStdString();
        VERIFY_CONTAINS(refusalOf([&] { conversion.split(folder, {.loop = "other"}); }), "SplitOptions::loop");
        QVERIFY(!std::filesystem::exists(folder));

        QVERIFY(conversion.split(folder, {.loop = "while", .feeds = {{"n", 6}}}).empty());
        NamedTensors values = {{"n:0", 6}};
        const auto call = [&](const char *file) {
            const Conversion part = convert(loadModel(folder / file));
            NamedTensors feeds;
            for (const TensorInfo &input : part.inputs())
                feeds.emplace(input.name, values.at(input.name));
            return part.run(feeds);
        };
        values.merge(call("start.onnx"));
        while (values.at("continue").text() == "true") {
            for (const auto &[name, value] : call("step.onnx"))
                values.at(name.substr(0, name.rfind("_next"))) = value;
        }
        QCOMPARE(textOf(call("finish.onnx")), "8");
    }

    void feedsTheStateThatItExposed()
    {
        const Model model = loadModel(switchyard::test::casePath("streaming/counter_in_cond") / "saved_model");
        const Conversion conversion = convert(model, {.stateAsIo = true});
        QCOMPARE(conversion.inputsOf(Stage::Fitted).back().name, "streak");
        const Tensor loud({2}, {1.F, 2.F});
        for (const Stage stage : {Stage::Fitted, Stage::Onnx})
            QCOMPARE(conversion.run({{"frame", loud}, {"streak", 40}}, {.stage = stage}).at("streak_next").text(),
                     "41");
    }
};

QTEST_APPLESS_MAIN(TestLibrary)
#include "tst_library.moc"
