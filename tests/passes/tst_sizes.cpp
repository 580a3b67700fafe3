#include "core/analysis/value_analysis.h"
#include "core/compare/made_inputs.h"
#include "core/exec/machine.h"
#include "core/graph/walk.h"
#include "core/pipeline/dimension_conflicts.h"
#include "tests/formats/model_files.h"
#include "tests/formats/onnx_text.h"
#include "tests/support/case_runs.h"
#include "tests/support/conversions.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <random>

using namespace switchyard;
using namespace switchyard::test;

namespace {

Size dimension(const char *name)
{
    return Size(Symbol{Symbol::Kind::NamedDimension, name, {.lowest = 0}});
}

using Numbers = std::array<int64_t, 3>;

/// A size, beside plain arithmetic that gives the same.
struct Twin {
    Size size;
    std::function<int64_t(const Numbers &)> compute;
};

Twin randomTwin(std::mt19937 &random, int depth)
{
    if (const int leaf = static_cast<int>(random() % 5); depth == 0) {
        const int64_t number = static_cast<int64_t>(random() % 13) - 4;
        if (leaf >= 3)
            return {number, [number](const Numbers &) { return number; }};
        return {dimension(std::array{"a", "b", "c"}[leaf]), [leaf](const Numbers &numbers) { return numbers[leaf]; }};
    }
    const Twin x = randomTwin(random, depth - 1);
    const Twin y = randomTwin(random, static_cast<int>(random() % depth));
    const auto both = [&](Size size, int64_t (*combine)(int64_t, int64_t)) {
        return Twin{size, [=](const Numbers &numbers) { return combine(x.compute(numbers), y.compute(numbers)); }};
    };
    switch (random() % 6) {
    case 0:
        return both(x.size + y.size, [](int64_t a, int64_t b) { return a + b; });
    case 1:
        return both(x.size - y.size, [](int64_t a, int64_t b) { return a - b; });
    case 2:
        return both(x.size * y.size, [](int64_t a, int64_t b) { return a * b; });
    case 3:
        return both(smaller(x.size, y.size), [](int64_t a, int64_t b) { return std::min(a, b); });
    case 4:
        return both(larger(x.size, y.size), [](int64_t a, int64_t b) { return std::max(a, b); });
    default:
        return both(floorDivide(x.size, larger(y.size, 1)), [](int64_t a, int64_t b) {
            return static_cast<int64_t>(
                std::floor(static_cast<double>(a) / static_cast<double>(std::max<int64_t>(b, 1))));
        });
    }
}

/// Follows a run, and holds each claim against the tensors. A symbol takes its number where it is made.
class ClaimChecker {
public:
    ClaimChecker(const Graph &graph, const Feeds &feeds)
    {
        for (const GraphInput &input : graph.inputs) {
            if (feeds.contains(input.name))
                check(input.node->output(), feeds.at(input.name));
        }
    }

    void observe(const Machine &machine)
    {
        const Event &event = machine.event();
        for (int index = 0; event.kind == Event::Kind::Evaluated && index < event.node->outputCount(); ++index) {
            if (const Tensor &tensor = machine.value(event.node->output(index)); tensor && !tensor.handle())
                check(event.node->output(index), tensor);
        }
    }

    std::string firstFault;
    int checkedCount = 0;

private:
    void check(Value value, const Tensor &tensor)
    {
        const ValueSizes sizes = sizesOf(value);
        for (size_t axis = 0; axis < std::min(sizes.dims.size(), tensor.dims().size()); ++axis)
            check(value, sizes.dims[axis], tensor.dims()[axis]);
        for (size_t i = 0; i < sizes.elements.size() && std::ssize(sizes.elements) == tensor.size(); ++i)
            check(value, sizes.elements[i], tensor.toInts()[i]);
    }

    void check(Value value, const Size &claim, int64_t real)
    {
        const Symbol *lone = claim.symbol();
        if (lone
            && (roleOf(*value.node) == Role::Input || lone->name.starts_with(std::to_string(value.node->id) + ":")))
            m_numbers[lone->name] = real;
        const Size claimed = claim.substituted([this](const Symbol &symbol) {
            return m_numbers.contains(symbol.name) ? m_numbers.at(symbol.name) : Size();
        });
        checkedCount += claimed.number() && !claim.number() ? 1 : 0;
        if (claimed.number() && claimed != real && firstFault.empty())
            firstFault = value.name() + " has " + std::to_string(real) + " for " + claim.text(Symbol::Kind::Inner);
    }

    std::map<std::string, int64_t> m_numbers;
};

const std::string inputs = "x: float; v: float[?,?,4]; w: float[?,?,4]; zero = 0; one = 1; two = 2; minus = -1;"
                           "shape = Shape v; batch = GatherV2 shape zero zero; seq = GatherV2 shape one zero;";

ModelOptions named(DimensionRanges dimensions = {})
{
    return {.outputs = {"out"},
            .shapes = {{"v", parseNamedShape("batch,seq,4")}, {"w", parseNamedShape("batch,past,4")}},
            .dimensions = std::move(dimensions)};
}

const std::string guard = "; s = Switch x p; t = Neg s:1; f = Exp s; out = Merge f t";

} // namespace

class TestSizes : public QObject {
    Q_OBJECT

private slots:
    void haveOneForm()
    {
        const Size a = dimension("past");
        const Size b = dimension("seq");
        const std::pair<Size, const char *> rows[] = {{b + a, "past + seq"},
                                                      {(a + b) * 2 - a - a, "2*seq"},
                                                      {floorDivide(a * b * 8, b * 4), "2*past"},
                                                      {floorDivide(floorDivide(b + 1, 2) + 1, 2), "(seq + 3)//4"},
                                                      {floorDivide(b + 1, 2) * 3, "3*((seq + 1)//2)"},
                                                      {floorDivide((a + b) * b, a + b), "seq"},
                                                      {smaller(b, 512), "min(seq, 512)"},
                                                      {smaller(b, floorDivide(b, 2)), "seq//2"},
                                                      {larger(b - smaller(b, 3), 0), "seq - min(seq, 3)"},
                                                      {broadcastSize(smaller(b, 512), b), "seq"},
                                                      {broadcastSize(a, b), ""},
                                                      {b * INT64_MAX * 2, ""}};
        for (const auto &[size, text] : rows)
            QCOMPARE(size.text(), text);
    }

    void keepTheirValuesAndRanges()
    {
        std::mt19937 random(1);
        int knownCount = 0;
        for (int round = 0; round < 1500; ++round) {
            const Twin twin = randomTwin(random, 1 + round % 4);
            knownCount += twin.size.isKnown() ? 1 : 0;
            const Interval range = twin.size.range();
            for (int trial = 0; trial < 6 && twin.size.isKnown(); ++trial) {
                Numbers numbers;
                std::ranges::generate(numbers, [&] { return random() % (trial < 3 ? 4 : 20); });
                const int64_t real = twin.compute(numbers);
                const Size claimed =
                    twin.size.substituted([&](const Symbol &symbol) { return Size(numbers[symbol.name[0] - 'a']); });
                QVERIFY2(claimed == real && real >= range.lowest && real <= range.highest, twin.size.text().c_str());
            }
        }
        QVERIFY(knownCount > 1200);
    }

    void followOps_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<QString>("shape");
        const auto add = [](const char *graph, const char *shape) { QTest::newRow(graph) << graph << shape; };
        add("out = Relu v", "[batch,seq,4]");
        add("out = ConcatV2 w v one", "[batch,past + seq,4]");
        add("out = Add v w", "[batch,?,4]");
        add("out = Sum v zero", "[seq,4]");
        add("to = Pack batch minus; out = Reshape v to", "[batch,4*seq]");
        add("to = Pack minus two; out = Reshape v to", "[2*batch*seq,2]");
        add("to = Pack one two one; out = Tile v to", "[batch,2*seq,4]");
        add("out = Range one seq two", "[(max(seq - 1, 0) + 1)//2]");
        add("n = Mul batch seq; to = Pack n; out = Fill to x", "[batch*seq]");
        add("begin = Pack zero one zero; size = Pack minus minus two; out = Slice v begin size", "[batch,seq - 1,2]");
    }

    void followOps()
    {
        QFETCH(QString, graph);
        QFETCH(QString, shape);
        const auto conversion = convertChecked(modelFromShorthand(inputs + graph.toStdString()), named());
        QCOMPARE(shapeTextOf(conversion->before().root().results[0]), shape.toStdString());
        QCOMPARE(shapeTextOf(conversion->after().root().results[0]), shape.toStdString());
    }

    void decideGuards_data()
    {
        QTest::addColumn<QString>("graph");
        QTest::addColumn<bool>("folds");
        const auto add = [](const char *graph, bool folds) { QTest::newRow(graph) << graph << folds; };
        add("other = Shape w; b = GatherV2 other zero zero; p = Equal batch b", true);
        add("other = Shape w; b = GatherV2 other one zero; p = Equal seq b", false);
        add("p = Less seq zero", true);
        add("p = Greater seq zero", false);
        add("j = ConcatV2 w v one; js = Shape j; total = GatherV2 js one zero; p = GreaterEqual total seq", true);
        add("j = ConcatV2 w v one; js = Shape j; total = GatherV2 js one zero; p = Greater total seq", false);
        // A broadcast takes either size, an empty tensor leaves a -1 open, and an integer may wrap.
        add("j = Add v w; js = Shape j; n = GatherV2 js one zero; p = Equal n seq", false);
        add("to = Pack batch minus; r = Reshape v to; rs = Shape r; n = GatherV2 rs one zero; four = 4;"
            "m = Mul seq four; p = Equal n m",
            false);
        add("k: int; more = Add k one; other = Shape v; p = Greater more k", false);
    }

    void decideGuards()
    {
        QFETCH(QString, graph);
        QFETCH(bool, folds);
        const auto conversion = convertChecked(modelFromShorthand(inputs + graph.toStdString() + guard), named());
        QCOMPARE(controlFlowOf(conversion->after()) == "1 If", !folds);
    }

    void aBoundThatFoldsIsChecked()
    {
        const auto model = modelFromShorthand(inputs + "p = Greater seq zero" + guard);
        const auto bounded = convertChecked(model, named({{"seq", {1, 2}}}));
        QCOMPARE(bounded->after().outputNames.back(), "assumptions_hold");
        for (const auto &conversion : {bounded, writtenAndReread(*bounded)}) {
            for (const int64_t seq : {0, 1, 2, 3}) {
                const Feeds feeds = {{"x", Tensor::scalar(2.0F)}, {"v", Tensor::zeros(DType::Float32, {1, seq, 4})}};
                QCOMPARE(outcomeOf(conversion->after(), feeds), seq == 1 || seq == 2 ? "-2; true" : "-2; false");
            }
        }
        QCOMPARE(convertChecked(model, named({{"seq", {0, 2}}}))->after().outputNames.size(), 1);
        QCOMPARE(convertChecked(model, named({{"seq", {3, 3}}}))->after().outputNames.size(), 1);
    }

    void aRunThatBreaksABoundFinishes()
    {
        const auto model =
            modelFromShorthand(inputs + "n = Minimum seq two; to = Pack batch n minus; out = Reshape v to");
        const auto bounded = convertChecked(model, named({{"seq", {2, 9}}}));
        const Feeds feeds = {{"v", Tensor::zeros(DType::Float32, {1, 1, 4})}};
        QCOMPARE(outcomeOf(bounded->after(), feeds), outcomeOf(bounded->before(), feeds));
    }

    /// The shapes are those that TensorFlow 2.19 gives. It leaves the zeros out on both sides.
    void aLoweredReshapeWorksOutTheRestOfNothing()
    {
        const std::tuple<std::string, Dims, Dims> rows[] = {
            {"batch minus", {0, 2, 4}, {0, 8}},        {"batch minus", {0, 0, 4}, {0, 4}},
            {"batch minus", {2, 0, 4}, {2, 0}},        {"batch minus", {3, 2, 4}, {3, 8}},
            {"minus seq", {3, 0, 4}, {12, 0}},         {"batch minus two", {0, 3, 4}, {0, 6, 2}},
            {"batch seq minus", {0, 2, 4}, {0, 2, 4}}, {"twice minus", {0, 3, 4}, {0, 12}},
            {"twice minus", {1, 3, 4}, {2, 6}},        {"twice minus", {1, 0, 4}, {2, 0}}};
        for (const auto &[target, given, wanted] : rows) {
            const auto model =
                modelFromShorthand(inputs + "twice = Mul batch two; to = Pack " + target + "; out = Reshape v to");
            const Graph lowered = loweredCopy(convertChecked(model, named())->after()).graph;
            const Feeds feeds = {{lowered.inputs.at(0).name, Tensor::zeros(DType::Float32, given)}};
            QCOMPARE(runGraph(lowered, feeds).at(0).dims(), wanted);
        }
    }

    void aBoundIsCheckedOnEachInput()
    {
        const auto model =
            modelFromShorthand(inputs + "other = Shape w; n = GatherV2 other zero zero; p = Less n two" + guard);
        const auto bounded = convertChecked(model, named({{"batch", {0, 1}}}));
        const Feeds feeds = {{"x", Tensor::scalar(2.0F)},
                             {"v", Tensor::zeros(DType::Float32, {1, 1, 4})},
                             {"w", Tensor::zeros(DType::Float32, {3, 1, 4})}};
        QCOMPARE(outcomeOf(bounded->after(), feeds), "-2; false");
    }

    /// No dimension has a name, and only the Reshape says how long the mask is.
    void madeInputsMeetAReshape()
    {
        const onnx::ModelProto model =
            parsed("g (float[?,?] ids, float[?,?] past, float[?,?] mask) => (float[?,1,?] y) <int64[1] one = {1}> {"
                   "batch = Shape<end = 1>(ids) seq = Shape<start = 1>(ids) cached = Shape<start = 1>(past)"
                   "total = Add(cached, seq) to = Concat<axis = 0>(batch, one, total) y = Reshape(mask, to) }");
        const auto conversion = convertChecked(loadModel(Scratch().write("model.onnx", model.SerializeAsString())));
        QCOMPARE(errorOf([&] { runGraph(conversion->before(), InputMaker(conversion->before(), {}).make(0)); }), "");
    }

    void holdInRealRuns_data()
    {
        QTest::addColumn<QString>("folder");
        for (const char *folder : {"exported", "rnn", "loop", "onnx", "lowering", "beam", "functional"})
            QTest::newRow(folder) << folder;
    }

    /// On sizes that made-up inputs choose, and on the recorded runs.
    void holdInRealRuns()
    {
        QFETCH(QString, folder);
        int checkedCount = 0;
        for (const std::string &name : casesIn({folder.toUtf8().constData()})) {
            OpenCase opened = openCase(name);
            InputMaker maker(opened.conversion->after(), {});
            for (const int trial : {0, 1, 3, 4})
                opened.feeds.push_back(maker.make(trial));
            for (const Certainty certainty : {Certainty::ForRewriting, Certainty::ForShowing}) {
                Graph graph = opened.conversion->before().clone();
                analyzeValues(graph, Evaluation::ForShapes, SizeOptions{certainty});
                for (const Feeds &feeds : opened.feeds) {
                    // A merged decoder's first step is fed a dummy cache, whose sizes belie their names.
                    if (!findDimensionConflicts(graph, feeds).empty())
                        continue;
                    ClaimChecker checker(graph, feeds);
                    const auto observe = [&checker](const Machine &machine) { checker.observe(machine); };
                    if (!runTrial(graph, feeds, {}, {200'000, 64}, observe).hasFinished())
                        continue;
                    QVERIFY2(checker.firstFault.empty(), (name + ": " + checker.firstFault).c_str());
                    checkedCount += checker.checkedCount;
                }
            }
        }
        QVERIFY(checkedCount > 0);
    }
};

QTEST_APPLESS_MAIN(TestSizes)
#include "tst_sizes.moc"
