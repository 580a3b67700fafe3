#include "core/debug/beam_search.h"

#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"
#include "core/ops/op.h"
#include "core/support/failure.h"
#include "core/support/file_bytes.h"
#include "core/support/text.h"
#include "core/tensor/gather_tree.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

[[noreturn]] void failToFit(std::string_view what, const Tensor &given, const std::string &wanted)
{
    throw Error(fmt::format("The {} must be {}, but are {}.", what, wanted,
                            given ? typeText(given.dtype(), given.dims()) : "missing"));
}

Tensor splitBatchAndBeam(const Tensor &tokens, const Dims &cube)
{
    const Dims &dims = tokens.dims();
    if (dims.size() >= 3 && std::equal(cube.begin(), cube.end(), dims.begin()))
        return tokens;
    if (dims.size() < 2 || dims[0] != cube[0] || dims[1] != elementCount({cube[1], cube[2]}))
        failToFit("tokens", tokens,
                  fmt::format("of shape [{0},{1},{2},...] or [{0},{3},...], as the parents are", cube[0], cube[1],
                              cube[2], elementCount({cube[1], cube[2]})));
    Dims split = cube;
    split.insert(split.end(), dims.begin() + 2, dims.end());
    return tokens.reshaped(split);
}

Tensor finalLengths(const Tensor &lengths, const Dims &cube, bool hasBatchAxis)
{
    const auto [time, batch, beams] = std::tuple(cube[0], cube[1], cube[2]);
    if (!lengths) {
        AllocationLimit::check(batch, sizeof(int64_t));
        return Tensor::ofInts(DType::Int64, {batch}, Dims(batch, time));
    }
    const Dims &dims = lengths.dims();
    if (isInteger(lengths.dtype())) {
        if (dims == Dims{batch} || dims == Dims{batch, beams})
            return lengths;
        if (batch == 1 && (dims.empty() || dims == Dims{beams}))
            return lengths.reshaped(dims.empty() ? Dims{1} : Dims{1, beams});
        if (time > 0 && (dims == cube || (!hasBatchAxis && dims == Dims{time, beams}))) {
            const Dims all = lengths.toInts();
            return Tensor::ofInts(DType::Int64, {batch, beams}, std::span(all).last(batch * beams));
        }
    }
    failToFit("lengths", lengths, fmt::format("integers of shape [{0}] or [{0},{1}]", batch, beams));
}

int64_t endTokenOf(const Tensor &tensor)
{
    if (!isInteger(tensor.dtype()) || tensor.size() != 1)
        throw Error("The end token must be one integer, but is " + typeText(tensor.dtype(), tensor.dims()) + ".");
    return tensor.toInt();
}

/// Only a search that we ran has hypotheses, so its tensors are sound, and Int32.
Tensor tokensOfHypotheses(const BeamSearch &search)
{
    const int64_t batchSize = search.parents.dim(1);
    const int64_t beamCount = search.parents.dim(2);
    std::vector<int32_t> tokens(search.tokens.size(), static_cast<int32_t>(search.endToken.value()));
    for (int64_t entry = 0; entry < batchSize; ++entry) {
        for (int64_t rank = 0; const Hypothesis &hypothesis : search.hypotheses[entry]) {
            for (int64_t step = hypothesis.length - 1, beam = hypothesis.lastBeam; step >= 0; --step) {
                const int64_t first = (step * batchSize + entry) * beamCount;
                tokens[first + rank] = search.tokens.values<int32_t>()[first + beam];
                beam = search.parents.values<int32_t>()[first + beam];
            }
            ++rank;
        }
    }
    return Tensor::of(search.tokens.dims(), tokens);
}

const std::vector<std::string> knownKeys = {
    "array", "step_ids", "parent_ids", "sequence_length", "max_sequence_lengths", "end_token", "scores", "vocabulary"};

NamedTensors parseJsonTensors(std::string_view bytes)
{
    const auto json = parseJsonFile<nlohmann::json>(bytes);
    if (!json.is_object())
        throw Error("It is neither a JSON object nor an .npz file.",
                    Remedy("Run '{}' for an example.", Setting::BeamsHelp));
    NamedTensors tensors;
    for (const auto &[key, value] : json.items()) {
        try {
            // Other keys are kept only so that a misspelling can be pointed out.
            tensors.emplace_back(key, std::ranges::count(knownKeys, key) > 0 ? tensorFromJson(value) : Tensor());
        } catch (const Error &error) {
            throw Error("In '" + key + "': " + error.diagnostic().cause, error.diagnostic().remedy);
        }
    }
    return tensors;
}

BeamSearch searchOf(const std::map<std::string, Tensor> &tensors)
{
    const auto optional = [&](const std::string &key) { return tensors.contains(key) ? tensors.at(key) : Tensor(); };
    const auto required = [&](const std::string &key) {
        if (tensors.contains(key))
            return tensors.at(key);
        std::vector<std::string> strangers;
        for (const auto &[name, tensor] : tensors) {
            if (std::ranges::count(knownKeys, name) == 0)
                strangers.push_back(name);
        }
        const std::string nearest = nearestName(key, strangers);
        throw Error("There is no '" + key + "'.",
                    nearest.empty() ? "Give array, parent_ids and sequence_length, or step_ids, parent_ids, "
                                      "max_sequence_lengths and end_token."
                                    : "Is '" + nearest + "' meant to be it?");
    };
    const bool isArray = !tensors.contains("step_ids") && !tensors.contains("max_sequence_lengths");
    BeamSearch search{.tokens = required(isArray ? "array" : "step_ids"),
                      .parents = required("parent_ids"),
                      .lengths = required(isArray ? "sequence_length" : "max_sequence_lengths"),
                      .scores = optional("scores")};
    if (const Tensor end = isArray ? optional("end_token") : required("end_token"))
        search.endToken = endTokenOf(end);
    if (const Tensor words = optional("vocabulary")) {
        if (words.dtype() != DType::String)
            failToFit("words of the vocabulary", words, "strings");
        search.vocabulary.assign(words.values<std::string>().begin(), words.values<std::string>().end());
    }
    return search;
}

} // namespace

BeamSearch normalized(BeamSearch search)
{
    const Dims given = search.parents.dims();
    if (!isInteger(search.parents.dtype()) || (given.size() != 2 && given.size() != 3))
        failToFit("parents", search.parents, "integers of shape [time, batch, beam]");
    const Dims cube = given.size() == 3 ? given : Dims{given[0], 1, given[1]};
    search.parents = search.parents.reshaped(cube);
    if (isHandle(search.tokens.dtype()))
        failToFit("tokens", search.tokens, "numbers or strings");
    search.tokens = splitBatchAndBeam(search.tokens, cube);
    search.lengths = finalLengths(search.lengths, cube, given.size() == 3);
    const DType scoreType = search.scores.dtype();
    if (search.scores
        && (search.scores.size() != search.parents.size() || !(isFloat(scoreType) || isInteger(scoreType))))
        failToFit("scores", search.scores, "numbers of shape " + toString(given));
    return search;
}

Tensor reorderedTokens(const BeamSearch &search)
{
    if (!search.hypotheses.empty())
        return tokensOfHypotheses(search);
    const BeamSearch whole = normalized(search);
    const Dims &dims = search.tokens.dims();
    if (whole.lengths.rank() == 2)
        return gatherTreeFromArray(whole.tokens, whole.parents, whole.lengths).reshaped(dims);
    if (whole.endToken) {
        if (!isInteger(whole.tokens.dtype()) || whole.tokens.rank() != 3)
            failToFit("tokens", search.tokens, "integers in the shape of the parents, since there is an end token");
        return gatherTree(whole.tokens, whole.parents, whole.lengths, *whole.endToken).reshaped(dims);
    }
    const Dims perBeam = {whole.parents.dim(1), whole.parents.dim(2)};
    AllocationLimit::check(elementCount(perBeam), sizeof(int64_t));
    Dims lengths;
    for (const int64_t length : whole.lengths.toInts())
        lengths.insert(lengths.end(), perBeam[1], length);
    return gatherTreeFromArray(whole.tokens, whole.parents, Tensor::ofInts(DType::Int64, perBeam, lengths))
        .reshaped(dims);
}

bool isGatherTree(const Node &node)
{
    return meaningOf(node) == Meaning::GatherTree;
}

bool showsBeams(const Node &node)
{
    return isGatherTree(node) || meaningOf(node) == Meaning::Generate;
}

BeamSearch beamSearchOfGatherTree(std::span<const Tensor> inputs)
{
    if (inputs.size() != 4)
        throw Error("GatherTree takes 4 inputs, but has " + std::to_string(inputs.size()) + ".");
    return {.tokens = inputs[0], .parents = inputs[1], .lengths = inputs[2], .endToken = endTokenOf(inputs[3])};
}

BeamSearch readBeamSearch(const std::filesystem::path &path)
{
    return namingFile(path.string(), [&] {
        const std::shared_ptr<const FileBytes> bytes = FileBytes::open(path);
        const NamedTensors tensors = isNpz(bytes->view()) ? parseNpz(bytes->view()) : parseJsonTensors(bytes->view());
        BeamSearch search = searchOf({tensors.begin(), tensors.end()});
        normalized(search);
        return search;
    });
}

} // namespace switchyard
