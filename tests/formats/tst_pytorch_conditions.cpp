// The conditions on its inputs' sizes that a .pt2 archive was exported on.

#include "core/compare/made_inputs.h"
#include "core/dialects/pytorch/file/guards.h"
#include "tests/support/conversions.h"
#include "tests/support/pytorch_archives.h"
#include "tests/support/qtest_support.h"

#include <QTemporaryDir>

#include <fstream>

using namespace switchyard;
using namespace switchyard::test;
using namespace std::string_literals;
using Json = nlohmann::json;

namespace {

constexpr const char *plainSize = "Symbol('s0', positive=True, integer=True)";
constexpr const char *otherSize = "Symbol('s1', positive=True, integer=True)";
constexpr const char *doubledSize = "Mul(Integer(2), Symbol('s0', positive=True, integer=True))";
constexpr const char *oddSize = "Add(Mul(Integer(2), Symbol('s0', positive=True, integer=True)), Integer(1))";

/// It joins the vectors x0 and x1, which have these sizes.
Json joiningProgram(const char *first, const char *second, const Json &ranges, const Json &guards = Json::array())
{
    Json program = programOf(Json::parse(R"({"target": "torch.ops.aten.cat.default",
        "arguments": {"tensors": {"as_tensors": [{"name": "x0"}, {"name": "x1"}]}},
        "feed": [{"dtype": "float32", "shape": [2], "data": [0, 0]}, {"dtype": "float32", "shape": [2], "data": [0, 0]}],
        "expect": [{"dtype": "float32", "shape": [4], "data": [0, 0, 0, 0]}]})"),
                             true);
    Json &values = program["graph_module"]["graph"]["tensor_values"];
    values["x1"] = values["x0"];
    values["x0"]["sizes"][0]["as_expr"]["expr_str"] = first;
    values["x1"]["sizes"][0]["as_expr"]["expr_str"] = second;
    program["range_constraints"] = ranges;
    program["guards_code"] = guards;
    return program;
}

Json between(int lowest, const Json &highest)
{
    return {{"min_val", lowest}, {"max_val", highest}};
}

Json derivedProgram()
{
    return joiningProgram(plainSize, doubledSize, {{"s0", between(3, 9)}, {"2*s0", between(6, 18)}});
}

Json guardedProgram(const Json &guards)
{
    return joiningProgram(plainSize, otherSize, {{"s0", between(2, nullptr)}, {"s1", between(2, nullptr)}}, guards);
}

} // namespace

class TestPyTorchConditions : public QObject {
    Q_OBJECT

private slots:
    void evaluatesAGuard_data()
    {
        QTest::addColumn<std::string>("code");
        QTest::addColumn<int>("holdsOf");
        QTest::addColumn<int>("failsOn");
        const auto row = [](const char *code, int holdsOf, int failsOn) {
            QTest::newRow(code) << QString(code).replace("N", "L['x'].size()[0]").toStdString() << holdsOf << failsOn;
        };
        row("(N % 2) == 0", 8, 7);
        row("(((-1) + N) // 2) != 1", 5, 4);
        row("(-1)*(N // 3) < 0 and (-1)*(N // 3) >= (-1)*N", 3, 2);
        row("N == 1 or not (N < 5) and N < 7", 1, 7);
        row("(max(4, N, 2) / 2) < 4.2", 8, 9);
        row("math.trunc(torch.sym_float(N) ** 0.5) == 3", 15, 16);
        row("min(N, 9) - 2 - 3 == abs(-4)", 12, 8);
        row("-N ** 2 % 5 == 1 and -N // 2 == -1", 2, 1);
        row("math.ceil(1.5e0*N) == round(4.5) + 1", 3, 4);
    }

    void evaluatesAGuard()
    {
        QFETCH(std::string, code);
        QFETCH(int, holdsOf);
        QFETCH(int, failsOn);
        const auto guard = pytorch::parseGuard(code, [](const auto &path) { return path[0]; });
        QVERIFY(guard && guard->sizes.size() == 1);
        QVERIFY(guard->holds({holdsOf}));
        QVERIFY(!guard->holds({failsOn}));
    }

    void stopsTheRunsThatPyTorchStops_data()
    {
        QTest::addColumn<std::string>("program");
        QTest::addColumn<int>("first");
        QTest::addColumn<int>("second");
        QTest::addColumn<std::string>("condition");
        const auto row = [](const Json &program, int first, int second, const char *condition) {
            static int count = 0;
            QTest::addRow("%d %s", ++count, condition) << program.dump() << first << second << std::string(condition);
        };
        row(derivedProgram(), 9, 18, "");
        row(derivedProgram(), 2, 4, "x0.shape[0] >= 3, but x0.shape[0] is 2");
        row(derivedProgram(), 10, 20, "x0.shape[0] <= 9");
        row(derivedProgram(), 4, 6, "x1.shape[0] == 2*x0.shape[0]");
        const Json same = joiningProgram(plainSize, plainSize, {{"s0", between(2, nullptr)}});
        row(same, 1, 1, "");
        row(same, 0, 0, "");
        row(same, 4, 1, "x0.shape[0] == x1.shape[0]");
        const Json hidden = joiningProgram(oddSize, doubledSize, Json::object());
        row(hidden, 7, 6, "");
        row(hidden, 6, 6, "x0.shape[0] % 2 == 1");
        row(hidden, 7, 8, "x1.shape[0] == 2*((x0.shape[0] - 1) // 2)");
        for (const char *guard :
             {"L['x0'].size()[0] > L['X1'].size()[0]", "L['flat_args'][0].size()[0] > L['flat_args'][1].size()[0]"}) {
            row(guardedProgram({guard}), 5, 4, "");
            row(guardedProgram({guard}), 3, 4, "x0.shape[0] > x1.shape[0]");
        }
    }

    void stopsTheRunsThatPyTorchStops()
    {
        QFETCH(std::string, program);
        QFETCH(int, first);
        QFETCH(int, second);
        QFETCH(std::string, condition);
        const auto conversion = converted(Json::parse(program));
        const Feeds feeds = {{"x0", Tensor::zeros(DType::Float32, {first})},
                             {"x1", Tensor::zeros(DType::Float32, {second})}};
        for (const Graph *graph : {&conversion->before(), &conversion->after()}) {
            const std::string error = errorOf([&] { runGraph(*graph, feeds); });
            QCOMPARE(error.empty(), condition.empty());
            VERIFY_CONTAINS(error, condition);
        }
    }

    void refusesOptionsThatBreakACondition()
    {
        const auto errorWith = [this](const ModelOptions &options) {
            return errorOf([&] { converted(derivedProgram(), options); });
        };
        VERIFY_CONTAINS(errorWith({.shapes = {{"x0", Shape(Dims{12})}}}), "x0.shape[0] <= 9");
        VERIFY_CONTAINS(errorWith({.dimensions = {{"s0", {4, 4}}, {"2*s0", {6, 6}}}}), "== 2*x0.shape[0]");
        VERIFY_CONTAINS(errorWith({.dimensions = {{"s0", {20, 30}}}}), "x0.shape[0] <= 9");
        QCOMPARE(errorWith({.dimensions = {{"s0", {1, 30}}}}), ""s);
    }

    void holdsAFeedToAnInputThatWasPinned()
    {
        const auto conversion = converted(derivedProgram(), {.pins = {{"x0", Tensor::zeros(DType::Float32, {4})}}});
        const auto errorOn = [&](int64_t length) {
            return errorOf([&] { runGraph(conversion->after(), {{"x1", Tensor::zeros(DType::Float32, {length})}}); });
        };
        QCOMPARE(errorOn(8), ""s);
        VERIFY_CONTAINS(errorOn(6), "== 2*x0.shape[0]");
    }

    void makesUpInputsThatMeetThem()
    {
        const auto conversion = converted(
            guardedProgram({"(L['x0'].size()[0] % 101) == 0", "L['x1'].size()[0] == 1 + 3*L['x0'].size()[0]"}));
        const Feeds feeds = InputMaker(conversion->before(), {}, 0).make(0);
        QCOMPARE(feeds.at("x0").dim(0) % 101, 0);
        QCOMPARE(feeds.at("x1").dim(0), 1 + 3 * feeds.at("x0").dim(0));
    }

    void warnsOfAGuardThatItCannotRead()
    {
        for (const std::string &guard : {"L['x0'].stride()[0] == 1"s, "__import__('os').getpid() > 0"s,
                                         "L['y'].size()[0] > 2"s, "1 < L['x0'].size()[0] < 5"s, std::string(9999, '(')})
            VERIFY_CONTAINS(converted(guardedProgram({guard}))->warnings.at(0).cause, "cannot read 1 guard");
    }

    void warnsOfWhatOnnxCannotState()
    {
        const auto warningsOf = [this](const Json &program, const ModelOptions &options = {}) {
            return withStage(*converted(program, options), Stage::Onnx)->reportOf(Stage::Onnx).warnings;
        };
        VERIFY_CONTAINS(warningsOf(derivedProgram()).at(0).cause, "'x1.shape[0] == 2*x0.shape[0]'");
        QVERIFY(warningsOf(derivedProgram(), {.dimensions = {{"s0", {4, 4}}, {"2*s0", {8, 8}}}}).empty());
        QVERIFY(warningsOf(joiningProgram(plainSize, plainSize, {{"s0", between(2, nullptr)}})).empty());
    }

    void warnsThatASqueezeKeepsAnOpenAxis()
    {
        const Json row = Json::parse(R"({"target": "torch.ops.aten.squeeze.default",
            "arguments": {"self": {"as_tensor": {"name": "x0"}}},
            "feed": [{"dtype": "float32", "shape": [2, 1], "data": [0, 0]}],
            "expect": [{"dtype": "float32", "shape": [2], "data": [0, 0]}]})");
        VERIFY_CONTAINS(converted(programOf(row, true))->warnings.at(0).cause, "keeps an axis of open size");
        QVERIFY(converted(programOf(row))->warnings.empty());
    }

private:
    std::shared_ptr<const Conversion> converted(const Json &program, const ModelOptions &options = {}) const
    {
        const std::string path = m_folder.filePath("model.pt2").toStdString();
        std::ofstream(path, std::ios::binary) << archiveOf(program);
        return convert(loadModel(path), options);
    }

    QTemporaryDir m_folder;
};

QTEST_GUILESS_MAIN(TestPyTorchConditions)
#include "tst_pytorch_conditions.moc"
