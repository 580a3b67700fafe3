#include "app/progress.h"
#include "app/run_arguments.h"
#include "core/debug/beam_picture.h"
#include "core/diagram/svg_writer.h"
#include "core/diagram/text_metrics.h"
#include "core/dialects/file_kind.h"
#include "core/io/tensor_json.h"
#include "core/pipeline/full_names.h"
#include "core/pipeline/input_guard.h"
#include "core/support/atomic_file.h"
#include "core/views/debug_beams.h"

#include <fmt/format.h>

namespace switchyard::app {
namespace {

/// A row for each final beam. A padded value is in brackets, and a finished one ends in a star.
std::string tableOf(const BeamLattice &lattice)
{
    std::vector<std::vector<std::string>> rows = {{"step"}};
    for (int beam = 0; beam < lattice.beamCount(); ++beam)
        rows.push_back({"beam " + std::to_string(beam)});
    for (int step = 0; step < lattice.stepCount(); ++step) {
        rows[0].push_back(std::to_string(step));
        for (int beam = 0; beam < lattice.beamCount(); ++beam) {
            const SequenceCell &cell = lattice.reordered({step, beam});
            rows[beam + 1].push_back(cell.state == CellState::Padded     ? "(" + cell.text + ")"
                                     : cell.state == CellState::Finished ? cell.text + "*"
                                                                         : cell.text);
        }
    }
    for (size_t beam = 0; beam < lattice.hypotheses().size(); ++beam)
        rows[beam + 1].push_back(fmt::format("{:.6g}", lattice.hypotheses()[beam].score));
    if (!lattice.hypotheses().empty())
        rows[0].emplace_back("score");
    std::vector<size_t> widths(rows[0].size());
    for (const std::vector<std::string> &row : rows) {
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], characterCount(row[column]));
    }
    std::string text;
    for (const std::vector<std::string> &row : rows) {
        for (size_t column = 0; column + 1 < row.size(); ++column)
            text += row[column] + std::string(widths[column] + 2 - characterCount(row[column]), ' ');
        text += row.back() + "\n";
    }
    return text;
}

/// "" unless the search ranked its final beams.
std::string scoresJson(const BeamSearch &search)
{
    std::vector<float> scores;
    for (const std::vector<Hypothesis> &entry : search.hypotheses) {
        for (const Hypothesis &hypothesis : entry)
            scores.push_back(static_cast<float>(hypothesis.score));
    }
    return scores.empty()
               ? ""
               : ", \"scores\": " + tensorJsonText(Tensor::of({search.parents.dim(1), search.parents.dim(2)}, scores));
}

/// Any other file is read as a record, and gets the errors of one.
bool isModel(const std::filesystem::path &path)
{
    std::error_code ignored;
    if (isWorkspaceFile(path) || std::filesystem::is_directory(path, ignored))
        return true;
    return std::filesystem::is_regular_file(path, ignored)
           && namingFile(path.string(), [&path] { return kindOf(decodeContent(FileBytes::open(path))).has_value(); });
}

class BeamsCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"beams", "Show the final beams of a model's beam search, or of a recorded one (gather_tree)",
                "FILE may be a model with a BeamSearch, GreedySearch or GatherTree node, which is then run.\n"
                "Or it is JSON or .npz, and holds array, parent_ids and sequence_length, or step_ids, parent_ids,\n"
                "max_sequence_lengths and end_token; and if you like, scores and vocabulary. Arrays are\n"
                "[time, batch, beam]. In the table, * marks a finished value and brackets a padded one.\n\n"
                "Example with a model:\n"
                "  switchyard beams gpt2_beam_search.onnx --feed inputs.npz --svg lattice.svg\n\n"
                "Example of a file:\n"
                "  {\"step_ids\": [[[1, 2]], [[3, 4]]], \"parent_ids\": [[[0, 0]], [[1, 0]]],\n"
                "   \"max_sequence_lengths\": [2], \"end_token\": 9}"};
    }

    Options options() override
    {
        Options own = {
            {"--json", &m_json, "", "Print {\"beams\": TENSOR}, in the shape that the values were given"},
            {"--svg", &m_svg, "FILE", "Draw the lattice; with a bad parent too, which it points at"},
            {"--batch", &m_batch, "N", "The batch entry to tabulate and draw (default: all tables, the first picture)"},
            {"--vocabulary", &m_vocabulary, "FILE",
             "The word for each token: text with one on a line, vocab.json or tokenizer.json"},
            {"--theme", &m_theme, "THEME", "The picture's colours (default: light)", {"light", "dark"}},
            {"--node", &m_node, "NAME", "The model's node whose beams to show (default: the first to run)"},
        };
        std::ranges::move(m_arguments.stageOptions(), std::back_inserter(own));
        Options all = m_arguments.around(std::move(own));
        all.front().names = "FILE";
        all.front().help = "What a search recorded, a model, or a workspace file";
        return all;
    }

    ExitStatus run() override
    {
        const std::string &file = m_arguments.model();
        requireNoInputAt(m_svg, {file, m_vocabulary});
        BeamSearch search = isModel(file) ? runModel() : readRecord();
        if (!m_vocabulary.empty())
            search.vocabulary = readVocabulary(m_vocabulary);
        try {
            if (!m_svg.empty())
                draw(search);
            const Tensor beams = reorderedTokens(search);
            if (m_json)
                fmt::print("{{\"beams\": {}{}}}\n", tensorJsonText(beams), scoresJson(search));
            else
                printTables(search);
        } catch (const Error &error) {
            throw error.inFile(file);
        }
        return Done;
    }

private:
    static constexpr int64_t everyEntry = INT64_MIN;

    BeamSearch readRecord() const
    {
        m_arguments.modelArguments().parsed(); // It sets the limit on tensors.
        BeamSearch search = readBeamSearch(m_arguments.model());
        if (!m_node.empty() || !m_arguments.feedArguments().empty())
            throw UsageError("--feed and --node are for a model, and '" + m_arguments.model() + "' is none.");
        return search;
    }

    BeamSearch runModel() const
    {
        const std::string &model = m_arguments.model();
        const ModelProgress progress(model);
        const Workspace workspace = m_arguments.modelArguments().resolve(model);
        const Runnable runnable = m_arguments.open(m_svg);
        BeamSearch search = namingFile(model, [&] {
            const BeamChoice choice = m_node.empty() ? debugSettingsOf(workspace).beams
                                                     : BeamChoice{.node = fullNodeName(*runnable.graph, m_node)};
            if (choice == BeamChoice() && !hasBeams(*runnable.graph))
                throw Error("Its outputs need no BeamSearch, GreedySearch or GatherTree node.",
                            "Name the tokens and the parents under \"beams\" in a workspace file.");
            FoundBeams found = runToBeams(*runnable.graph, runnable.feeds, runnable.options, choice);
            if (!found.search)
                throw Error(choice.node.empty() ? "The run ended without reaching the beams."
                                                : "The run reached no beams at a node '" + choice.node + "'.",
                            "Run 'switchyard trace' to see where it went.");
            return std::move(*found.search);
        });
        if (!workspace.vocabulary.empty() && m_vocabulary.empty())
            search.vocabulary = readVocabulary(workspace.vocabulary);
        return search;
    }

    /// The entry asked for, else the first with a bad parent, else the first.
    BeamLattice latticeToDraw(const BeamSearch &search) const
    {
        BeamLattice first(search, m_batch == everyEntry ? 0 : m_batch);
        for (int64_t entry = 1; m_batch == everyEntry && !first.fault() && entry < first.batchCount(); ++entry) {
            if (BeamLattice other(search, entry); other.fault())
                return other;
        }
        return first;
    }

    void draw(const BeamSearch &search) const
    {
        const diagram::Theme theme = m_theme == "dark" ? diagram::Theme::Dark : diagram::Theme::Light;
        writeFileAtomically(m_svg, diagram::toSvg(drawBeams(latticeToDraw(search), {.width = 1000}).picture, theme));
    }

    void printTables(const BeamSearch &search) const
    {
        const BeamSearch whole = normalized(search);
        const int64_t count = whole.parents.dim(1);
        if (m_batch != everyEntry || count == 1) {
            fmt::print("{}", tableOf(BeamLattice(whole, m_batch == everyEntry ? 0 : m_batch)));
            return;
        }
        for (int64_t entry = 0; entry < count; ++entry)
            fmt::print("{}batch entry {}\n{}", entry > 0 ? "\n" : "", entry, tableOf(BeamLattice(whole, entry)));
    }

    RunArguments m_arguments;
    std::string m_node;
    bool m_json = false;
    std::string m_svg;
    int64_t m_batch = everyEntry;
    std::string m_vocabulary;
    std::string m_theme;
};

} // namespace

std::unique_ptr<Command> makeBeamsCommand()
{
    return std::make_unique<BeamsCommand>();
}

} // namespace switchyard::app
