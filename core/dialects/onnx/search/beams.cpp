#include "core/dialects/onnx/search/beams.h"

#include "core/ops/values/footprint.h"
#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/sorting.h"

#include <array>
#include <cmath>

namespace switchyard::onnx_search {
namespace {

/// All beams begin alike, so all but the first are handicapped, or each would choose the same token.
constexpr float handicap = -1e9F;

Tensor joined(const Tensor &first, const Tensor &second, int axis)
{
    return math::concat(std::array{first, second}, axis);
}

Tensor paddedTo(const Tensor &x, int axis, int64_t size, const Tensor &value = {})
{
    Dims after(x.rank(), 0);
    after[axis] = size - x.dim(axis);
    return math::pad(x, Dims(x.rank(), 0), after, math::PadMode::Constant, value);
}

} // namespace

Beams::Beams(std::shared_ptr<const SearchSettings> settings)
    : m_settings(std::move(settings)), m_sequences(m_settings->forEachBeam(m_settings->prefix))
{
    AllocationLimit::check(m_settings->rowCount(), sizeof(Entry));
    m_entries.resize(m_settings->batchSize());
    for (int64_t row = 0; row < m_settings->rowCount(); ++row)
        m_totals.push_back(row % m_settings->beamCount == 0 ? 0 : handicap);
    const Dims noSteps = {0, m_settings->batchSize(), m_settings->beamCount};
    m_tokens = m_parents = Tensor::zeros(DType::Int32, noSteps);
    m_scores = Tensor::zeros(DType::Float32, noSteps);
}

bool Beams::haveEnded() const
{
    return std::ranges::all_of(m_entries, &Entry::hasEnded);
}

void Beams::advance(const Tensor &tokenScores)
{
    for (Entry &entry : m_entries)
        entry.stepCount += entry.hasEnded ? 0 : 1;
    append(m_settings->isGreedy ? chooseGreedily(tokenScores) : chooseBeams(tokenScores));
}

std::vector<Beams::Choice> Beams::chooseGreedily(const Tensor &scores)
{
    const Dims best = math::topPlaces(scores, 1, 1).toInts();
    std::vector<Choice> choices;
    for (int64_t row = 0; Entry & entry : m_entries) {
        const auto token = entry.hasEnded ? m_settings->endToken : static_cast<int32_t>(best[row]);
        choices.push_back({token, row, entry.hasEnded ? 0 : scores.values<float>()[row * scores.dim(1) + token]});
        entry.hasEnded = token == m_settings->endToken;
        ++row;
    }
    return choices;
}

std::vector<Beams::Choice> Beams::chooseBeams(const Tensor &tokenScores)
{
    const int64_t beamCount = m_settings->beamCount;
    const int64_t width = tokenScores.dim(1);
    if (width < 2)
        math::fail("A beam search needs a vocabulary of at least two tokens.");
    const Tensor totals =
        math::apply(math::Binary::Add, tokenScores, Tensor::of<float>({m_settings->rowCount(), 1}, m_totals));
    if (m_candidateScores)
        m_candidateScores->push_back(totals);
    // Each beam has one candidate that ends, so twice the beams hold enough that do not.
    const int64_t candidateCount = 2 * beamCount;
    const Tensor byEntry = totals.reshaped({m_settings->batchSize(), beamCount * width});
    const Tensor places = math::topPlaces(byEntry, candidateCount, 1);
    const Tensor best = math::gatherElements(byEntry, places, 1);

    std::vector<Choice> choices;
    for (int64_t index = 0; index < std::ssize(m_entries); ++index) {
        Entry &entry = m_entries[index];
        const int64_t firstRow = index * beamCount;
        if (entry.hasEnded) {
            choices.resize(firstRow + beamCount, {.token = m_settings->padToken});
            continue;
        }
        for (int64_t rank = 0; std::ssize(choices) < firstRow + beamCount; ++rank) {
            const int64_t place = places.values<int64_t>()[index * candidateCount + rank];
            const Choice choice = {static_cast<int32_t>(place % width), firstRow + place / width,
                                   best.values<float>()[index * candidateCount + rank]};
            if (choice.token != m_settings->endToken)
                choices.push_back(choice);
            else if (rank < beamCount)
                offer(entry.results, choice.sourceRow, choice.score);
        }
        // This slice starts at the entry's first row rather than at its first candidate, so past entry 0 it reaches
        // into the candidates of earlier entries. ONNX Runtime's does, and it decides which tokens come out.
        const float bound = std::ranges::max(best.values<float>().subspan(firstRow, candidateCount));
        entry.hasEnded = std::ssize(entry.results) == beamCount
                         && (m_settings->stopsEarly || !(entry.results.back().hypothesis.score < penalised(bound)));
    }
    return choices;
}

void Beams::append(const std::vector<Choice> &choices)
{
    std::vector<int32_t> tokens;
    std::vector<int32_t> fed;
    std::vector<int32_t> parents;
    std::vector<int64_t> sourceRows;
    m_totals.clear();
    for (const Choice &choice : choices) {
        tokens.push_back(choice.token);
        fed.push_back(choice.token == m_settings->endToken ? m_settings->padToken : choice.token);
        parents.push_back(static_cast<int32_t>(choice.sourceRow % m_settings->beamCount));
        sourceRows.push_back(choice.sourceRow);
        m_totals.push_back(choice.score);
    }
    m_sourceRows = Tensor::of<int64_t>({m_settings->rowCount()}, sourceRows);
    m_sequences = joined(math::gather(m_sequences, m_sourceRows), Tensor::of({m_settings->rowCount(), 1}, fed), 1);
    const Dims oneStep = {1, m_settings->batchSize(), m_settings->beamCount};
    m_tokens = joined(m_tokens, Tensor::of(oneStep, tokens), 0);
    m_parents = joined(m_parents, Tensor::of(oneStep, parents), 0);
    m_scores = joined(m_scores, Tensor::of(oneStep, m_totals), 0);
}

/// For a sequence of the present length.
float Beams::penalised(float score) const
{
    return score / std::pow(static_cast<float>(m_sequences.dim(1)), m_settings->lengthPenalty);
}

/// Of equals, the older one stays ahead.
void Beams::offer(std::vector<Result> &results, int64_t row, float score) const
{
    const Hypothesis offered = {stepCount(), static_cast<int>(row % m_settings->beamCount), penalised(score)};
    const auto isWorse = [&offered](const Result &result) { return result.hypothesis.score < offered.score; };
    results.insert(std::ranges::find_if(results, isWorse), {offered, math::rowOf(m_sequences, row)});
    if (std::ssize(results) > m_settings->beamCount)
        results.pop_back();
}

std::vector<Beams::Result> Beams::finalResults(int64_t entry) const
{
    std::vector<Result> results = m_entries[entry].results;
    for (int64_t beam = 0; !m_entries[entry].hasEnded && beam < m_settings->beamCount; ++beam) {
        const int64_t row = entry * m_settings->beamCount + beam;
        offer(results, row, m_totals[row]);
    }
    return results;
}

BeamSearch Beams::record() const
{
    BeamSearch record = {
        .tokens = m_tokens, .parents = m_parents, .scores = m_scores, .endToken = m_settings->endToken};
    std::vector<int32_t> lengths;
    for (int64_t entry = 0; entry < std::ssize(m_entries); ++entry) {
        lengths.push_back(m_entries[entry].stepCount);
        if (m_settings->isGreedy)
            continue;
        std::ranges::transform(finalResults(entry), std::back_inserter(record.hypotheses.emplace_back()),
                               &Result::hypothesis);
    }
    record.lengths = Tensor::of({std::ssize(lengths)}, lengths);
    return record;
}

Tensors Beams::outputs(int count) const
{
    const SearchSettings &settings = *m_settings;
    const Tensor padToken = Tensor::scalar(settings.padToken);
    if (settings.isGreedy)
        return Tensors(count, paddedTo(m_sequences, 1, settings.maxLength, padToken));
    Tensors sequences;
    std::vector<float> scores;
    AllocationLimit::check(settings.batchSize() * settings.returnedCount, settings.maxLength * sizeof(int32_t));
    for (int64_t entry = 0; entry < settings.batchSize(); ++entry) {
        const std::vector<Result> results = finalResults(entry);
        for (const Result &result : std::span(results).first(settings.returnedCount)) {
            sequences.push_back(paddedTo(result.sequence, 0, settings.maxLength, padToken));
            scores.push_back(static_cast<float>(result.hypothesis.score));
        }
    }
    Tensors all = {math::stack(sequences).reshaped({settings.batchSize(), settings.returnedCount, settings.maxLength}),
                   Tensor::of({settings.batchSize(), settings.returnedCount}, scores)};
    if (m_candidateScores) {
        const Tensor steps = paddedTo(math::stack(*m_candidateScores), 0, settings.maxLength - settings.prefix.dim(1));
        all.push_back(steps.reshaped({steps.dim(0), settings.batchSize(), settings.beamCount, steps.dim(2)}));
    }
    all.resize(count);
    return all;
}

void Beams::measure(Footprint &footprint) const
{
    for (const Tensor *tensor : {&m_sequences, &m_sourceRows, &m_tokens, &m_parents, &m_scores})
        footprint.add(*tensor);
    for (const Entry &entry : m_entries) {
        for (const Result &result : entry.results)
            footprint.add(result.sequence);
    }
    if (m_candidateScores)
        footprint.add(*m_candidateScores);
}

} // namespace switchyard::onnx_search
