#include "tests/api/api_checks.h"
#include "tests/support/paths.h"

#include <QScopeGuard>
#include <QTemporaryDir>

#include <fstream>

using namespace switchyard::api;
using switchyard::test::refusalOf;
using switchyard::test::textOf;

namespace {

std::filesystem::path samplePath(const std::string &file)
{
    return switchyard::test::sourcePath("samples") / file;
}

Conversion convertSample(const std::string &file, const ConvertOptions &options = {})
{
    return convert(loadModel(samplePath(file)), options);
}

Conversion scaling(float factor, const Shape &shape = {2})
{
    GraphBuilder builder;
    const Value x = builder.input("x", DType::Float32, shape);
    return convert(builder.finish(builder.op("Mul", {x, builder.constant(factor, "factor")}, {}, "scale")));
}

} // namespace

/// Bytes and borrowed memory, and the calls that look into a model: walking, comparing and debugging.
class TestInspecting : public QObject {
    Q_OBJECT

private slots:
    void aTensorBorrowsItsBytesWhileItHoldsTheirOwner()
    {
        auto values = std::make_shared<std::vector<float>>(100, 3.F);
        const std::weak_ptr held = values;
        Tensor tensor = Tensor::borrowing(DType::Float32, {100}, std::as_bytes(std::span(*values)), values);
        QCOMPARE(tensor.values<float>().data(), values->data());
        VERIFY_CONTAINS(refusalOf([&] { Tensor::borrowing(DType::Float32, {99}, tensor.bytes(), values); }), "400");
        values.reset();
        QCOMPARE(scaling(2, {100}).run({{"x", tensor}}).at("out").values<float>()[99], 6.F);
        tensor = {};
        QVERIFY(held.expired());
    }

    void textTakesTheDTypeThatIsWanted()
    {
        const Tensor nine = Tensor::fromText("9");
        QCOMPARE(textOf(convertSample("cond.pb").run({{"x", nine}})), "3");
        QCOMPARE(textOf(convertSample("cond.pb", {.pins = {{"x", nine}}}).run()), "3");
        VERIFY_CONTAINS(refusalOf([] { convertSample("cond.pb").run({{"x", 9}}); }), "wants a scalar float32");
        QCOMPARE(dtypeFromName(dtypeName(DType::BFloat16)), DType::BFloat16);
    }

    void bytesGoInAndOutAsFilesDo()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("days.onnx").toStdString();
        const Conversion conversion = convertSample("nested_conds.pb");
        conversion.save(path);
        const std::string bytes = conversion.saveToBytes({.format = Format::Onnx, .verify = true}).bytes;
        std::ifstream file(path, std::ios::binary);
        QCOMPARE(bytes, std::string(std::istreambuf_iterator<char>(file), {}));

        const Conversion again = convert(loadModelFromBytes(bytes));
        const auto workspace = again.saveWorkspace(folder.path().toStdString(), {{"year", 2024}});
        QCOMPARE(textOf(convert(loadModel(workspace)).run()), "366");
        VERIFY_CONTAINS(refusalOf([&] { conversion.saveToBytes({}); }), "name a format");
        VERIFY_CONTAINS(refusalOf([] { loadModelFromBytes(""); }), "<bytes>: The file is empty");
        VERIFY_CONTAINS(refusalOf([&] { scaling(2).saveWorkspace(folder.path().toStdString()); }), "has no file");
    }

    void feedSetsGiveRanksToWhatIsSaved()
    {
        const SaveOptions options = {.format = Format::Onnx, .feedSets = {{{"x", Tensor({1, 1}, {1.F})}}}};
        const Conversion saved =
            convert(loadModelFromBytes(scaling(2, Shape::unknownRank()).saveToBytes(options).bytes));
        QCOMPARE(saved.inputs()[0].shape, Shape({-1, -1}));
    }

    void remediesNameOptionsInTheCallersLanguage()
    {
        const Conversion conversion = convertSample("batch_norm.pb");
        VERIFY_CONTAINS(conversion.problems()[0].remedy, R"(ConvertOptions::pins["is_training"] = false)");
        const auto restore = qScopeGuard([] { spellOptionsFor(Language::Cpp); });
        spellOptionsFor(Language::Python);
        VERIFY_CONTAINS(conversion.problems()[0].remedy, R"(pins={"is_training": False})");
        VERIFY_CONTAINS(refusalOf([&] { conversion.run({}, {.maxSteps = -1}); }), "max_steps");
        VERIFY_CONTAINS(scaling(2, Shape::unknownRank()).saveToBytes({Format::Onnx}).warnings.at(0).remedy,
                        R"(shapes={"NAME": [None, 3]})");
    }

    void viewsLeadToEachOtherAndOutliveTheConversion()
    {
        const RegionView top = graphOf(convertSample("collatz.pbtxt"));
        const std::vector<NodeView> nodes = top.allNodes();
        const NodeView cond = *std::ranges::find(nodes, "If", &NodeView::op);
        const NodeView loop = *cond.parent().owner();
        QCOMPARE(cond.regions()[1].path(), "while:body/while/cond:else");
        QVERIFY(loop.parent() == top && loop.regions()[1] == cond.parent() && !top.owner());
        QVERIFY(cond.outputs()[0].node() == cond);
        QCOMPARE(cond.inputs()[0]->info().dtype, DType::Bool);
        QCOMPARE(cond.parent().parameters().size(), loop.inputs().size());

        const NodeView scale = graphOf(scaling(2)).results()[0].node();
        QCOMPARE(scale.inputs()[1]->constant(), Tensor(2.F));
        QCOMPARE(std::get<DType>(scale.attributes().at("T")), DType::Float32);
    }

    void codeAndSummaryDescribeAStage()
    {
        const Conversion conversion = convertSample("collatz.pbtxt", {.maxTrips = {{"", 2}}});
        VERIFY_CONTAINS(conversion.code(), "    while n != 1:\n");
        QVERIFY(conversion.code({.region = "while:body"}).starts_with("while n != 1:\n"));
        QCOMPARE(conversion.finalStage(), Stage::Fitted);
        VERIFY_CONTAINS(conversion.summary(), "\nfitted ");
    }

    void verifyingComparesStagesModelsAndRecordings()
    {
        const Verdict ofStages = verify(convertSample("cond.pb"), {.stage = Stage::Onnx, .feedSets = {{{"x", 1.F}}}});
        QVERIFY(ofStages.agree);
        QCOMPARE(ofStages.unreached, std::vector<std::string>{"cond:else"});

        const NamedTensors feeds = {{"x", Tensor({2}, {1.F, 100.F})}};
        const Verdict ofModels = verify(scaling(2), scaling(2.01F), {.feedSets = {feeds}, .layers = true});
        QVERIFY(!ofModels.agree && ofModels.problem && ofModels.layers.back().maxAbs > 0.99);
        QCOMPARE(ofModels.difference->feeds, feeds);
        QVERIFY(verify(scaling(2), scaling(2.01F), {.tolerance = 0.01}).agree);

        QVERIFY(verifyAgainst(scaling(2), {{"out", Tensor({2}, {2.F, 200.F})}}, {.feedSets = {feeds}}).agree);
        QVERIFY(!verifyAgainst(scaling(3), {{"out", Tensor({2}, {2.F, 200.F})}}, {.feedSets = {feeds}}).agree);
    }

    void aDiffNamesWhatChanged()
    {
        QVERIFY(diff(scaling(2), scaling(2)).empty());
        const std::vector<ModelChange> changes = diff(scaling(2), scaling(3));
        QCOMPARE(changes.size(), 1U);
        QCOMPARE(changes[0].node, "factor");
    }

    void aDebuggerMovesBothWays()
    {
        using enum Debugger::Move;
        Debugger debugger(convertSample("collatz.pbtxt"), {{"n", 6}});
        debugger.setBreakpoints({{.kind = Breakpoint::Kind::Condition, .condition = "n > 12"}});
        VERIFY_CONTAINS(refusalOf([&] { debugger.setBreakpoints({{.node = "nowhere"}}); }), "nowhere");
        QCOMPARE(debugger.step(Continue).within, Dims{4});
        QCOMPARE(textOf(debugger.variables()), "16; 4");
        QCOMPARE(debugger.back(Iteration).stack, std::vector<std::string>{"while[3]"});
        QCOMPARE(debugger.value("n"), Tensor(5));
        QVERIFY(!debugger.outputs());
        debugger.change("n", 2);
        QCOMPARE(debugger.step(Continue).reason, Position::Reason::Finished);
        QCOMPARE(textOf(*debugger.outputs()), "4");
    }

    void aDebuggerCanBeCancelled()
    {
        Debugger endless(convertSample("collatz.pbtxt"), {{"n", 0}});
        std::stop_source source;
        source.request_stop();
        QCOMPARE(refusalOf([&] { endless.step(Debugger::Move::Continue, source.get_token()); }), "Cancelled.");
        QCOMPARE(endless.goTo(50).step, 50);
    }
};

QTEST_APPLESS_MAIN(TestInspecting)
#include "tst_inspecting.moc"
