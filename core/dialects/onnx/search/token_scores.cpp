#include "core/dialects/onnx/search/token_scores.h"

#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/tensor_text.h"

#include <cmath>
#include <limits>
#include <set>

namespace switchyard::onnx_search {
namespace {

using math::fail;
using Scores = std::span<float>;
using Tokens = std::span<const int32_t>;

constexpr float ruledOut = std::numeric_limits<float>::lowest();

/// The tokens from `first` up to, but not including, `end`, as far as the vocabulary has them.
void ruleOut(Scores scores, int64_t first, int64_t end)
{
    for (int64_t token = std::max<int64_t>(first, 0); token < std::min<int64_t>(end, std::ssize(scores)); ++token)
        scores[token] = ruledOut;
}

void ruleOut(Scores scores, int64_t token)
{
    if (token >= 0 && token < std::ssize(scores))
        scores[token] = ruledOut;
}

void penaliseRepeats(Scores scores, Tokens sequence, float penalty)
{
    for (const int32_t token : std::set(sequence.begin(), sequence.end())) {
        if (token >= 0 && token < std::ssize(scores))
            scores[token] = scores[token] < 0 ? scores[token] * penalty : scores[token] / penalty;
    }
}

void banRepeatedNgrams(Scores scores, Tokens sequence, int64_t size)
{
    for (int64_t start = 0; size <= std::ssize(sequence) - start; ++start) {
        if (std::ranges::equal(sequence.subspan(start, size - 1), sequence.last(size - 1)))
            ruleOut(scores, sequence[start + size - 1]);
    }
}

void applyMask(Scores scores, const Tensor &mask, int64_t row, std::string_view name)
{
    if (mask.dim(-1) != std::ssize(scores))
        fail("The input {} covers {} tokens, but the logits have {}.", name, mask.dim(-1), scores.size());
    const Tokens allowed = mask.values<int32_t>().subspan(row * scores.size());
    for (size_t token = 0; token < scores.size(); ++token)
        scores[token] = allowed[token] == 0 ? ruledOut : scores[token];
}

/// Whether all timestamps together are likelier than any one other token.
bool favoursTimestamp(Scores scores, int64_t first)
{
    const float best = std::ranges::max(scores.subspan(first));
    float sum = 0;
    for (const float score : scores.subspan(first))
        sum += score > ruledOut ? std::exp(score - best) : 0;
    return sum > 0 && std::log(sum) + best > std::ranges::max(scores.first(first));
}

/// Whisper brackets its text in timestamps, which never go back: <0.0> Hello <1.2> <1.2> world <2.0>.
void applyTimestampRules(Scores scores, Tokens sequence, const TimestampTokens &timestamps, int64_t endToken)
{
    constexpr int64_t latestStart = 50;
    const int64_t first = timestamps.first;
    if (first < 1 || first >= std::ssize(scores))
        fail("The first timestamp is token {}, but the logits have {} tokens.", first, scores.size());
    const auto isTimestamp = [first](int32_t token) { return token >= first; };
    const bool hasBegun = std::ranges::any_of(sequence.first(sequence.size() - 1), isTimestamp);
    for (const int64_t token : timestamps.banned)
        ruleOut(scores, token);
    for (const int64_t token : hasBegun ? timestamps.bannedLater : Dims())
        ruleOut(scores, token);

    const bool closesText = hasBegun && isTimestamp(sequence.back()) && !isTimestamp(sequence[sequence.size() - 2]);
    if (closesText)
        ruleOut(scores, 0, endToken);
    else if (isTimestamp(sequence.back()))
        ruleOut(scores, first, INT64_MAX);
    if (const auto latest = std::find_if(sequence.rbegin(), sequence.rend(), isTimestamp); latest != sequence.rend())
        ruleOut(scores, first, int64_t{*latest} + (closesText ? 0 : 1));
    if (!hasBegun)
        ruleOut(scores, first + latestStart + 1, INT64_MAX);
    if (favoursTimestamp(scores, first))
        ruleOut(scores, 0, first);
}

/// In ONNX Runtime's order.
void process(const SearchSettings &settings, Scores scores, Tokens sequence, int64_t entry)
{
    if (settings.repetitionPenalty != 1)
        penaliseRepeats(scores, sequence, settings.repetitionPenalty);
    if (settings.ngramSize > 0)
        banRepeatedNgrams(scores, sequence, settings.ngramSize);
    if (settings.vocabularyMask)
        applyMask(scores, settings.vocabularyMask, 0, "vocab_mask");
    if (settings.firstStepMask && std::ssize(sequence) == settings.prefix.dim(1))
        applyMask(scores, settings.firstStepMask, entry, "prefix_vocab_mask");
    if (std::ssize(sequence) < settings.minLength)
        ruleOut(scores, settings.endToken);
    for (float &score : settings.temperature > 0 && settings.temperature != 1 ? scores : Scores())
        score /= settings.temperature;
    if (settings.timestamps)
        applyTimestampRules(scores, sequence, *settings.timestamps, settings.endToken);
}

/// An encoder that takes the first step gives a row for each batch entry, and a decoder one for each beam.
Tensor lastLogits(const SearchSettings &settings, const Tensor &logits)
{
    if (!isFloat(logits.dtype()) || logits.rank() != 3 || logits.size() == 0
        || (logits.dim(0) != settings.rowCount() && logits.dim(0) != settings.batchSize()))
        fail("The logits must be floats of the shape [{}, positions, tokens], but are {}.", settings.rowCount(),
             typeText(logits.dtype(), logits.dims()));
    if (settings.vocabularySize > 0 && settings.vocabularySize != logits.dim(2))
        math::failUnable("The attribute vocab_size is {}, but the logits have {} tokens. Only ONNX Runtime's GPU code "
                         "allows for such padding.",
                         settings.vocabularySize, logits.dim(2));
    const Tensor last = math::sliceAxis(logits, 1, logits.dim(1) - 1, 1).reshaped({logits.dim(0), logits.dim(2)});
    return math::cast(last.dim(0) == settings.rowCount() ? last : settings.forEachBeam(last), DType::Float32);
}

} // namespace

Tensor scoreTokens(const SearchSettings &settings, const Tensor &logits, const Tensor &sequences)
{
    const Tensor last = lastLogits(settings, logits);
    const Tensor raw = settings.isGreedy ? last : math::logSoftmax(last, 1);
    Tensor scores = Tensor::fromBytes(DType::Float32, raw.dims(), raw.bytes());
    const int64_t width = scores.dim(1);
    const int64_t length = sequences.dim(1);
    for (int64_t row = 0; row < settings.rowCount(); ++row)
        process(settings, scores.mutableValues<float>().subspan(row * width, width),
                sequences.values<int32_t>().subspan(row * length, length), row / settings.beamCount);
    return scores;
}

} // namespace switchyard::onnx_search
