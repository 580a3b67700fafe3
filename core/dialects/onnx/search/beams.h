#pragma once

#include "core/dialects/onnx/search/search_settings.h"
#include "core/ops/beam_record.h"

namespace switchyard {
class Footprint;
}

namespace switchyard::onnx_search {

/// The sequences of a search, which grow by a token in each step. A greedy search has one beam for each batch entry.
///
/// A beam search weighs every token after every beam of a batch entry, and keeps the best that do not end. One that
/// ends among them leaves the beam, and competes for a place among the entry's hypotheses. With two beams:
///
///     candidates, best first:   "a b" -1.0     "a END" -1.2     "c b" -1.5     "c END" -1.9
///     they become:              beam 0         hypothesis "a"   beam 1         nothing
class Beams {
public:
    explicit Beams(std::shared_ptr<const SearchSettings> settings);

    /// Adds a token to each sequence, given what scoreTokens() makes of them. Throws Error.
    void advance(const Tensor &tokenScores);

    int stepCount() const { return static_cast<int>(m_tokens.dim(0)); }
    /// Whether no batch entry has any use for another step.
    bool haveEnded() const;
    /// Int32 [rows, length], with the prefix.
    const Tensor &sequences() const { return m_sequences; }
    /// Int64 [rows]: the row of the step before that each continues.
    const Tensor &sourceRows() const { return m_sourceRows; }

    /// Both take the search as ended here, so the beams that are still open count as hypotheses.
    BeamSearch record() const;
    /// The op's first `count` outputs. Where ONNX Runtime leaves steps that it never took unwritten, they hold the pad
    /// token, or a score of 0.
    Tensors outputs(int count) const;

    /// The scores of all candidates are large, so they are kept only on request. Call it before the first step.
    void keepCandidateScores() { m_candidateScores.emplace(); }
    void measure(Footprint &footprint) const;

private:
    struct Choice {
        int32_t token = 0;
        int64_t sourceRow = 0;
        float score = 0;
    };

    struct Result {
        Hypothesis hypothesis;
        Tensor sequence;
    };

    struct Entry {
        /// Best first, and no more than there are beams.
        std::vector<Result> results;
        int stepCount = 0;
        bool hasEnded = false;
    };

    std::vector<Choice> chooseGreedily(const Tensor &scores);
    std::vector<Choice> chooseBeams(const Tensor &tokenScores);
    void append(const std::vector<Choice> &choices);
    float penalised(float score) const;
    void offer(std::vector<Result> &results, int64_t row, float score) const;
    std::vector<Result> finalResults(int64_t entry) const;

    std::shared_ptr<const SearchSettings> m_settings;
    std::vector<Entry> m_entries;
    Tensor m_sequences;
    Tensor m_sourceRows;
    /// For each row, the sum of its tokens' scores.
    std::vector<float> m_totals;
    /// [steps, batch, beams]
    Tensor m_tokens;
    Tensor m_parents;
    Tensor m_scores;
    /// [rows, vocabulary] for each step.
    std::optional<Tensors> m_candidateScores;
};

} // namespace switchyard::onnx_search
