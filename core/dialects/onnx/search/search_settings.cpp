#include "core/dialects/onnx/search/search_settings.h"

#include "core/tensor/fail.h"
#include "core/tensor/indexing.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_split.h>

namespace switchyard::onnx_search {
namespace {

using math::fail;
using math::failUnable;

// ONNX Runtime's limits.
constexpr int64_t maxBeams = 128;
constexpr int64_t longestBeamSequence = 4096;
constexpr int64_t longestGreedySequence = 16384;

std::string nameOf(Input input)
{
    const std::vector<std::string> names = absl::StrSplit(std::string(inputNames(false)), ' ');
    return names.at(static_cast<size_t>(input));
}

class InputReader {
public:
    explicit InputReader(const KernelCall &call) : m_call(call) {}

    bool has(Input input) const { return m_call.hasInput(indexOf(m_call.node(), input)); }

    const Tensor &required(Input input) const
    {
        if (!has(input))
            fail("The input {} is missing.", nameOf(input));
        return m_call.input(indexOf(m_call.node(), input));
    }

    /// No tensor if it is left out.
    Tensor integers(Input input, const Shape &shape) const
    {
        if (!has(input))
            return {};
        const Tensor &tensor = required(input);
        if (tensor.dtype() != DType::Int32 || !shape.admits(tensor.dims()))
            fail("The input {} must be {}, but is {}.", nameOf(input), typeText(DType::Int32, shape),
                 typeText(tensor.dtype(), tensor.dims()));
        return tensor;
    }

    double number(Input input) const
    {
        const Tensor &tensor = required(input);
        if (tensor.size() != 1 || !(isInteger(tensor.dtype()) || isFloat(tensor.dtype())))
            fail("The input {} must be one number, but is {}.", nameOf(input), typeText(tensor.dtype(), tensor.dims()));
        return tensor.toDouble();
    }

    float factor(Input input) const { return has(input) ? static_cast<float>(number(input)) : 1; }

    /// `bounds` says where the two limits come from.
    int64_t count(Input input, int64_t lowest, int64_t highest, std::string_view bounds) const
    {
        const double value = number(input);
        if (!(value >= static_cast<double>(lowest) && value <= static_cast<double>(highest)))
            fail("The input {} is {}, but must be from {} to {}{}.", nameOf(input), value, lowest, highest, bounds);
        return static_cast<int64_t>(value);
    }

    int64_t countOr0(Input input) const { return has(input) ? count(input, INT32_MIN, INT32_MAX, "") : 0; }

private:
    const KernelCall &m_call;
};

Architecture architectureOf(const Node &search)
{
    const auto type = search.attributeOr<int64_t>("model_type", search.op.name() == "WhisperBeamSearch" ? 2 : 0);
    if (type < 0 || type > 2)
        fail("The attribute model_type is {}, but must be 0, 1 or 2.", type);
    if (type != 0 && isGreedy(search))
        fail("ONNX Runtime's GreedySearch takes only a model with no encoder. BeamSearch with one beam takes any.");
    return static_cast<Architecture>(type);
}

void refuseOtherForms(const Node &search, const InputReader &inputs)
{
    for (const Input input : {Input::CrossAttentionHeads, Input::ExtraTokens}) {
        if (inputs.has(input))
            failUnable("Switchyard cannot run a search that has the input {}.", nameOf(input));
    }
    if (isGreedy(search) && search.outputCount() > 1)
        fail("GreedySearch has one output, not {}.", search.outputCount());
    if (search.outputCount() > 3 || search.attributeOr<int64_t>("decoder_output_cross_qk", 0) != 0)
        failUnable("Switchyard cannot run a search that gives cross_qk or non_speech_probs.");
}

Tensor sourceOf(const InputReader &inputs, Architecture architecture)
{
    const Tensor &source = inputs.required(Input::Source);
    if (architecture != Architecture::Whisper)
        inputs.integers(Input::Source, Shape::ofRank(2));
    else if (source.rank() != 3 || !isFloat(source.dtype()))
        fail("Whisper's features must be floats of rank 3, but are {}.", typeText(source.dtype(), source.dims()));
    return source;
}

/// ONNX Runtime reads decoder_input_ids only for Whisper.
Tensor prefixOf(const Node &search, const InputReader &inputs, const SearchSettings &settings)
{
    if (settings.architecture == Architecture::DecoderOnly)
        return settings.source;
    if (settings.architecture == Architecture::Whisper && inputs.has(Input::ForcedTokens))
        return inputs.integers(Input::ForcedTokens, Dims{settings.batchSize(), unknownDim});
    const auto start = static_cast<int32_t>(search.attributeOr<int64_t>("decoder_start_token_id", -1));
    if (start < 0)
        fail("A model with an encoder needs the attribute decoder_start_token_id.");
    return math::fill({settings.batchSize(), 1}, Tensor::scalar(start));
}

TimestampTokens timestampTokensOf(const Node &search)
{
    const auto token = [&search](std::string_view name) { return search.attributeOr<int64_t>(name, -1); };
    return {
        .first = search.attribute<int64_t>("beginning_timestamp_token_id"),
        .banned = {token("no_timestamps_token_id"), token("start_of_lm_token_id")},
        .bannedLater = {token("decoder_start_token_id"), token("translate_token_id"), token("transcribe_token_id")}};
}

} // namespace

bool isGreedy(const Node &search)
{
    return search.op.name() == "GreedySearch";
}

std::string_view inputNames(bool isGreedy)
{
    return isGreedy ? "input_ids max_length min_length repetition_penalty vocab_mask prefix_vocab_mask attention_mask"
                    : "input_ids max_length min_length num_beams num_return_sequences length_penalty "
                      "repetition_penalty vocab_mask prefix_vocab_mask attention_mask decoder_input_ids "
                      "logits_processor cross_qk_layer_head extra_decoding_ids temperature";
}

int indexOf(const Node &search, Input input)
{
    constexpr int onlyForBeams = 3;
    const int index = static_cast<int>(input);
    if (!isGreedy(search) || input < Input::BeamCount)
        return index;
    return input > Input::LengthPenalty && input <= Input::AttentionMask ? index - onlyForBeams : -1;
}

SearchSettings::SearchSettings(const KernelCall &call)
    : isGreedy(onnx_search::isGreedy(call.node())), architecture(architectureOf(call.node()))
{
    const Node &search = call.node();
    const InputReader inputs(call);
    refuseOtherForms(search, inputs);
    source = sourceOf(inputs, architecture);
    prefix = prefixOf(search, inputs, *this);
    if (source.size() == 0 || prefix.size() == 0)
        fail("The search has nothing to start from: its input is {}.", (prefix.size() == 0 ? prefix : source).dims());
    if (architecture != Architecture::Whisper)
        attentionMask = inputs.integers(Input::AttentionMask, source.dims());

    maxLength =
        inputs.count(Input::MaxLength, prefix.dim(1) + 1, isGreedy ? longestGreedySequence : longestBeamSequence,
                     ", since it counts the tokens that a sequence begins with");
    minLength = inputs.countOr0(Input::MinLength);
    if (!isGreedy) {
        beamCount = inputs.count(Input::BeamCount, 1, maxBeams, "");
        returnedCount = inputs.count(Input::ReturnedCount, 1, beamCount, ", the number of beams");
    }
    endToken = static_cast<int32_t>(search.attribute<int64_t>("eos_token_id"));
    padToken = static_cast<int32_t>(search.attribute<int64_t>("pad_token_id"));
    stopsEarly = search.attributeOr<int64_t>("early_stopping", 0) == 1;
    lengthPenalty = inputs.factor(Input::LengthPenalty);
    repetitionPenalty = inputs.factor(Input::RepetitionPenalty);
    if (!(repetitionPenalty > 0))
        fail("The input repetition_penalty is {}, but must be above 0.", repetitionPenalty);
    temperature = inputs.factor(Input::Temperature);
    ngramSize = search.attributeOr<int64_t>("no_repeat_ngram_size", 0);
    vocabularyMask = inputs.integers(Input::VocabularyMask, Shape::ofRank(1));
    firstStepMask = inputs.integers(Input::FirstStepMask, Dims{batchSize(), unknownDim});
    if (architecture == Architecture::Whisper && inputs.countOr0(Input::LogitsProcessor) == 1)
        timestamps = timestampTokensOf(search);
    vocabularySize = std::max<int64_t>(search.attributeOr<int64_t>("vocab_size", 0), 0);
}

Tensor SearchSettings::forEachBeam(const Tensor &x) const
{
    if (x.dim(0) != batchSize())
        fail("A value of the shape {} should have a row for each of the batch's {} entries.", x.dims(), batchSize());
    Tensor entries = Tensor::uninitialized(DType::Int64, {rowCount()});
    for (int64_t row = 0; int64_t &entry : entries.mutableValues<int64_t>())
        entry = row++ / beamCount;
    return math::gather(x, entries);
}

} // namespace switchyard::onnx_search
