#pragma once

#include "core/ops/kernel_call.h"

#include <optional>

namespace switchyard::onnx_search {

/// In the order of WhisperBeamSearch's inputs. BeamSearch's are the first twelve, and GreedySearch has some of those.
enum class Input {
    Source, ///< The prompt, or what the encoder takes.
    MaxLength,
    MinLength,
    BeamCount,
    ReturnedCount,
    LengthPenalty,
    RepetitionPenalty,
    VocabularyMask,
    FirstStepMask,
    AttentionMask,
    ForcedTokens,
    LogitsProcessor,
    CrossAttentionHeads,
    ExtraTokens,
    Temperature,
};

bool isGreedy(const Node &search);
/// The names of an op's inputs in ONNX Runtime's schema, with spaces between.
std::string_view inputNames(bool isGreedy);
/// -1 if the op has no such input.
int indexOf(const Node &search, Input input);

/// The values of the attribute model_type.
enum class Architecture { DecoderOnly = 0, EncoderDecoder = 1, Whisper = 2 };

/// The tokens that Whisper's rules for timestamps speak of.
struct TimestampTokens {
    /// It and all later tokens are timestamps.
    int64_t first = 0;
    /// Never chosen.
    Dims banned;
    /// Not chosen once the first timestamp has been followed by anything.
    Dims bannedLater;
};

/// The attributes and inputs of one run of a search.
struct SearchSettings {
    /// Throws Error for what ONNX Runtime refuses too, and Inability for what only we do.
    explicit SearchSettings(const KernelCall &call);

    int64_t batchSize() const { return source.dim(0); }
    /// The decoder has a row for each beam of each batch entry.
    int64_t rowCount() const { return batchSize() * beamCount; }
    /// Gives each beam a copy of its batch entry's part of `x`.
    Tensor forEachBeam(const Tensor &x) const;

    bool isGreedy = false;
    Architecture architecture = Architecture::DecoderOnly;
    Tensor source;
    /// Optional, in the shape of `source`.
    Tensor attentionMask;
    /// Int32 [batch, length]: what the sequences begin with. It counts towards the lengths below.
    Tensor prefix;
    int64_t maxLength = 0;
    int64_t minLength = 0;
    int64_t beamCount = 1;
    int64_t returnedCount = 1;
    int32_t endToken = 0;
    int32_t padToken = 0;
    bool stopsEarly = false;
    float lengthPenalty = 1;
    float repetitionPenalty = 1;
    float temperature = 1;
    /// No n-gram of this size may occur twice. 0 allows all.
    int64_t ngramSize = 0;
    /// Optional Int32 [vocabulary] and [batch, vocabulary], with 0 for a token that may not be chosen.
    Tensor vocabularyMask;
    Tensor firstStepMask;
    std::optional<TimestampTokens> timestamps;
    /// 0 if the logits decide it.
    int64_t vocabularySize = 0;
};

} // namespace switchyard::onnx_search
