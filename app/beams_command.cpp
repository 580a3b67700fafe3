#include "app/model_arguments.h"
#include "core/debug/beam_picture.h"
#include "core/diagram/svg_writer.h"
#include "core/diagram/text_metrics.h"
#include "core/io/tensor_json.h"
#include "core/pipeline/input_guard.h"
#include "core/support/atomic_file.h"

#include <fmt/core.h>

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

class BeamsCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"beams", "Put the steps of a beam search in the order of its final beams (gather_tree)",
                "FILE is JSON or .npz. It holds array, parent_ids and sequence_length, or step_ids, parent_ids,\n"
                "max_sequence_lengths and end_token; and if you like, scores and vocabulary. Arrays are\n"
                "[time, batch, beam]. In the table, * marks a finished value and brackets a padded one.\n\n"
                "Example of a file:\n"
                "  {\"step_ids\": [[[1, 2]], [[3, 4]]], \"parent_ids\": [[[0, 0]], [[1, 0]]],\n"
                "   \"max_sequence_lengths\": [2], \"end_token\": 9}"};
    }

    Options options() override
    {
        return {
            {.names = "FILE", .target = &m_file, .help = "What the search recorded", .required = true},
            {"--json", &m_json, "", "Print {\"beams\": TENSOR}, in the shape that the values were given"},
            {"--svg", &m_svg, "FILE", "Draw the lattice; with a bad parent too, which it points at"},
            {"--batch", &m_batch, "N", "The batch entry to tabulate and draw (default: all tables, the first picture)"},
            {"--vocabulary", &m_vocabulary, "FILE", "The word for each token, one on a line"},
            {"--theme", &m_theme, "THEME", "The picture's colours (default: light)", {"light", "dark"}},
            m_tensorLimit.option(),
        };
    }

    ExitStatus run() override
    {
        requireNoInputAt(m_svg, {m_file, m_vocabulary});
        m_tensorLimit.apply();
        BeamSearch search = readBeamSearch(m_file);
        if (!m_vocabulary.empty())
            search.vocabulary = readVocabulary(m_vocabulary);
        try {
            if (!m_svg.empty())
                draw(search);
            const Tensor beams = reorderedTokens(search);
            if (m_json)
                fmt::print("{{\"beams\": {}}}\n", tensorJsonText(beams));
            else
                printTables(search);
        } catch (const Error &error) {
            throw error.inFile(m_file);
        }
        return Done;
    }

private:
    static constexpr int64_t everyEntry = INT64_MIN;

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

    std::string m_file;
    bool m_json = false;
    std::string m_svg;
    int64_t m_batch = everyEntry;
    std::string m_vocabulary;
    std::string m_theme;
    TensorLimitArgument m_tensorLimit;
};

} // namespace

std::unique_ptr<Command> makeBeamsCommand()
{
    return std::make_unique<BeamsCommand>();
}

} // namespace switchyard::app
