// BeamSearch and GreedySearch as loops. Their values are held to ONNX Runtime's by the cases in tests/cases/search.

#include "core/debug/beam_lattice.h"
#include "core/debug/session.h"
#include "core/pipeline/report.h"
#include "core/support/inability.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"
#include "core/views/debug_beams.h"
#include "core/views/outline.h"
#include "tests/support/case_runs.h"
#include "tests/support/qtest_support.h"

#include <nlohmann/json.hpp>

#include <functional>

using namespace switchyard;
using namespace switchyard::test;

using Damage = std::function<void(Node &)>;
Q_DECLARE_METATYPE(Damage)

namespace {

const std::string settings = " max_length=[6] min_length=[6] num_beams=[2] num_return_sequences=[1] length_penalty=[1]";

struct Debugged {
    Debugged(const std::string &name, const std::string &feeds, DebugOptions options = {})
        : conversion(openCase("search/" + name).conversion),
          session(conversion->stages.at(Stage::After), feedsOf(conversion->before(), feeds + settings), options)
    {
    }

    std::string move(Move move, Direction direction = Direction::Forward)
    {
        session.move(move, direction);
        return stackText(session.stack());
    }

    std::string value(std::string_view expression) const
    {
        return summarize(Expression(expression, session.controlMap()).evaluate(session.machine()));
    }

    std::shared_ptr<const Conversion> conversion;
    DebugSession session;
};

Damage setting(const char *attribute, int64_t value)
{
    return [=](Node &search) { search.attributes.set(attribute, value); };
}

Region &decoderOf(Node &search)
{
    return **std::ranges::find(search.regions, "decoder", &Region::attributeName);
}

} // namespace

class TestSearch : public QObject {
    Q_OBJECT

private slots:
    void isListedAsALoop()
    {
        const auto conversion = openCase("search/t5").conversion;
        const auto listed = infoJson(*conversion)["control_flow"];
        QCOMPARE(listed.size(), 1U);
        QCOMPARE(listed[0]["op"].get<std::string>(), "BeamSearch");
        const Outline outline(conversion->after(), "t5");
        QVERIFY(outline.entries().at(1).color == diagram::Color::Loop);
        QCOMPARE(outline.entries().at(1).children.size(), 2U);
    }

    void stepsByIterationIntoTheDecoder()
    {
        Debugged run("gpt_beams", "prompt=[[0,4,5]]");
        QCOMPARE(run.move(Move::Iteration), "search[0]:decoder");
        QCOMPARE(run.value("position_ids"), "[[0, 0, 1], [0, 0, 1]]");
        QCOMPARE(run.move(Move::Iteration), "search[1]:decoder");
        QCOMPARE(run.value("position_ids"), "[[2], [2]]");
        QCOMPARE(run.value("attention_mask[0]"), "[0, 1, 1, 1]");
        run.move(Move::Into);
        QVERIFY(run.session.currentNode()->name.starts_with("decoder/"));
        QCOMPARE(run.move(Move::Iteration), "search[2]:decoder");
        QCOMPARE(run.move(Move::Iteration), "");
        QCOMPARE(run.session.currentNode()->name, "search");
        QCOMPARE(run.move(Move::Iteration, Direction::Backward), "search[2]:decoder");
        QCOMPARE(run.value("position_ids"), "[[3], [3]]");
    }

    void anEncoderIsAnIterationOnlyIfItChoosesAToken()
    {
        Debugged whole("t5", "prompt=[[4,5]]");
        QCOMPARE(whole.move(Move::Iteration), "search[0]:encoder");
        QCOMPARE(whole.move(Move::Iteration), "search[1]:decoder");
        Debugged cross("t5_cross", "prompt=[[4,5]] prompt_mask=[[1,1]]");
        QCOMPARE(cross.move(Move::Iteration), "search:encoder");
        QCOMPARE(cross.move(Move::Iteration), "search[0]:decoder");
    }

    void stopsAtAnIteration()
    {
        Debugged run("t5", "prompt=[[4,5]]");
        QCOMPARE(run.session.setBreakpoints({{Breakpoint::Kind::Iteration, "search", 3}}).at(0), "");
        QCOMPARE(run.move(Move::Continue), "search[3]:decoder");
    }

    void goesOnAlikeFromEachSnapshot()
    {
        Debugged run("t5", "prompt=[[4,5],[0,7]]", {.snapshotSpacing = 7});
        run.move(Move::Continue);
        const Tensors results = run.session.machine().results();
        for (int64_t step = run.session.step() - 1; step > 0; step -= 29) {
            run.session.goToStep(step);
            Machine copy = run.session.machine();
            while (copy.step()) {
            }
            QVERIFY(copy.results() == results);
        }
    }

    void tabulatesTheInputsOfWhicheverSubgraphRan()
    {
        Debugged run("t5", "prompt=[[4,5]]");
        run.move(Move::Continue);
        const auto table = run.session.iterationTable({.loop = "search"});
        QCOMPARE(table->iterationCount, 5);
        QCOMPARE(table->ending, "the sequences reached their greatest length");
        const auto cell = [&table](size_t row, const char *name) {
            const auto column = std::ranges::find(table->columns, name, &IterationTable::Column::name);
            return table->rows.at(row).cells.at(column - table->columns.begin()).text();
        };
        QCOMPARE(cell(0, "encoder_attention_mask"), "[[1, 1]]");
        QCOMPARE(cell(1, "encoder_attention_mask"), "[[1, 1], [1, 1]]");
        QCOMPARE(cell(0, "decoder_input_ids"), "[[2]]");
        QCOMPARE(cell(1, "decoder_input_ids"), "");
    }

    void aGreedySearchThatEndsEarlyIsPadded()
    {
        const OpenCase opened = openCase("search/gpt_greedy");
        const Graph &graph = opened.conversion->after();
        const Feeds feeds = feedsOf(graph, "prompt=[[4,5]] max_length=[7] min_length=[0] repetition_penalty=[1] "
                                           "vocab_mask=[1,1,1,1,1,1,1,1,1,1,1,1] "
                                           "prefix_vocab_mask=[[0,1,0,0,0,0,0,0,0,0,0,0]]");
        QCOMPARE(summarize(runGraph(graph, feeds)[0], 8), "[[4, 5, 6, 6, 6, 6, 6]]");
        const BeamLattice lattice(runToBeams(graph, feeds, {}, {}).search.value());
        QCOMPARE(lattice.stepCount(), 1);
        QVERIFY(lattice.reordered({0, 0}).state == CellState::Finished);
    }

    void finalBeamsAreTheResults_data()
    {
        QTest::addColumn<QString>("name");
        for (const char *name : {"gpt_beams", "gpt_init_decoder", "t5", "t5_cross", "whisper"})
            QTest::newRow(name) << name;
    }

    void finalBeamsAreTheResults()
    {
        QFETCH(QString, name);
        const OpenCase opened = openCase("search/" + name.toStdString());
        const Graph &graph = opened.conversion->after();
        const int64_t pad = nodeNamed(graph, "search").attribute<int64_t>("pad_token_id");
        for (const Feeds &feeds : opened.feeds) {
            const Tensors results = runGraph(graph, feeds);
            const BeamSearch search = runToBeams(graph, feeds, {}, {}).search.value();
            const Tensor reordered = reorderedTokens(search);
            const int64_t start = name.startsWith("gpt")         ? feeds.at("prompt").dim(1)
                                  : feeds.contains("forced_ids") ? feeds.at("forced_ids").dim(1)
                                                                 : 1;
            for (int64_t entry = 0; entry < results[0].dim(0); ++entry) {
                const BeamLattice lattice(search, entry);
                for (int beam = 0; beam < results[0].dim(1); ++beam) {
                    QCOMPARE(lattice.hypotheses().at(beam).score, math::rowOf(results[1], entry).toDouble(beam));
                    const Dims sequence = math::rowOf(math::rowOf(results[0], entry), beam).toInts();
                    for (int step = 0; step < lattice.stepCount(); ++step) {
                        const SequenceCell &cell = lattice.reordered({step, beam});
                        QCOMPARE(cell.state == CellState::Live ? std::stoi(cell.text) : pad, sequence.at(start + step));
                        QCOMPARE(math::rowOf(math::rowOf(reordered, step), entry).toInts()[beam], std::stoi(cell.text));
                    }
                }
            }
        }
    }

    void refuses_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("feeds");
        QTest::addColumn<Damage>("damage");
        QTest::addColumn<QString>("words");
        QTest::addColumn<bool>("isOurLack");
        const auto row = [](const char *name, const char *feeds, Damage damage, const char *words, bool isOurLack) {
            QTest::newRow(words) << name << feeds << damage << words << isOurLack;
        };
        row("gpt_beams", "prompt=[[1,2,3]] max_length=[3]", {}, "max_length is 3, but must be from 4 to 4096", false);
        row("gpt_beams", "num_beams=[0]", {}, "num_beams is 0", false);
        row("gpt_beams", "num_beams=[2] num_return_sequences=[3]", {}, "from 1 to 2, the number of beams", false);
        row("gpt_beams", "prompt=[[]]", {}, "nothing to start from", false);
        row("gpt_beams", "prompt=[[99]]", {}, "in iteration 0 of 'search'", false);
        row("gpt_greedy", "repetition_penalty=[0]", {}, "must be above 0", false);
        row("gpt_greedy", "", setting("model_type", 1), "only a model with no encoder", false);
        row("gpt_beams", "", setting("model_type", 1), "needs the attribute decoder_start_token_id", false);
        row("t5_cross", "prompt=[[3]] prompt_mask=[[1,1]]", {}, "attention_mask must be int32[1,1]", false);
        row("gpt_beams", "", [](Node &search) { decoderOf(search).results.pop_back(); }, "ONNX Runtime wants", false);
        row(
            "gpt_beams", "num_beams=[4]",
            [](Node &search) { decoderOf(search).parameters[0]->outputs[0].shape = Dims{1, unknownDim}; },
            "declares 'input_ids' as int32[1,?]", false);
        row("gpt_beams", "", setting("vocab_size", 10), "vocab_size is 10", true);
        row(
            "t5", "", [](Node &search) { decoderOf(search).parameters.back()->outputs[0].dtype = DType::Int32; },
            "in one buffer", true);
        row("whisper", "", [](Node &search) { search.inputs[13] = search.inputs[10]; }, "extra_decoding_ids", true);
        row("whisper", "", setting("decoder_output_cross_qk", 1), "cross_qk", true);
    }

    void refuses()
    {
        QFETCH(QString, name);
        QFETCH(QString, feeds);
        QFETCH(Damage, damage);
        QFETCH(QString, words);
        QFETCH(bool, isOurLack);
        const OpenCase opened = openCase("search/" + name.toStdString());
        Graph graph = opened.conversion->before().clone();
        if (damage)
            damage(nodeNamed(graph, "search"));
        Feeds given = feedsOf(graph, feeds.toStdString());
        given.insert(opened.feeds[0].begin(), opened.feeds[0].end());
        try {
            runGraph(graph, given);
            QFAIL("It ran.");
        } catch (const Error &error) {
            QVERIFY2(QString(error.what()).contains(words) && QString(error.what()).contains("search"), error.what());
            QCOMPARE(dynamic_cast<const Inability *>(&error) != nullptr, isOurLack);
        }
    }
};

QTEST_APPLESS_MAIN(TestSearch)
#include "tst_search.moc"
