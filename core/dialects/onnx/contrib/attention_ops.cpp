// Attention over heads that each have their own keys and values. Here B is the batch, N the heads, S the queries,
// T all the keys, past and new, and H the size of a head.

#include "core/dialects/onnx/contrib/definition.h"

#include <limits>

namespace switchyard::contrib {
namespace {

/// Each is [B, N, S or T, H], and widened.
struct Heads {
    Term query;
    Term key;
    Term value;
};

/// Which keys each query may see, as [B, 1, S or 1, T]. A mask that is a vector holds where each sequence ends, and
/// then, if it is twice as long as the batch, where each starts. One of 3B + 2 has sums that only a GPU needs.
Term seenKeys(const Call &call, int index, const Heads &heads)
{
    const Term mask = call.input(index);
    const int64_t keyCount = heads.key.shape().dim(2);
    if (mask.rank() == 2)
        return unsqueeze(call.shaped(index, {anySize, keyCount}) > 0, {1, 2});
    if (mask.rank() == 3)
        return unsqueeze(call.shaped(index, {anySize, heads.query.shape().dim(2), keyCount}) > 0, {1});
    if (mask.rank() != 1)
        failUnable("Switchyard cannot run {} with a mask of rank {}.", call.node().op.name(), mask.rank());
    const int64_t given = mask.shape().dim(0);
    if (const int64_t count = heads.query.shape().dim(0);
        given != unknownDim && count != unknownDim && given != count && given != 2 * count && given != 3 * count + 2)
        fail("A mask of {} lengths does not fit a batch of {}.", given, count);
    const Term batch = dimOf(heads.query, 0);
    const Term size = dimOf(mask, 0);
    const auto column = [&](Term first) {
        return reshape(asInt64(slice(mask, 0, first, first + batch)), {batch, 1, 1, 1});
    };
    const Term places = iota(dimOf(heads.key, 2));
    return (places < column(batch.like(0))) & (places >= column(size - batch) * asInt64(equal(size, batch * 2)));
}

/// Gives the result, [B, S, N * H], and the scores before the softmax. A masked key is only made unlikely, so a query
/// that may see none weighs them all. The first query follows `past` keys.
std::pair<Term, Term> attend(const Call &call, const Heads &heads, int maskIndex, int biasIndex, Term past)
{
    Term scores = scaledScores(call, heads.query, heads.key);
    Term offsets = scores.like(0);
    // One element for each sequence moves all of its scores alike.
    if (call[maskIndex] && !(call[maskIndex].rank() == 2 && call[maskIndex].shape().dim(1) == 1))
        offsets = where(seenKeys(call, maskIndex, heads), offsets, floatOr(call.node(), "mask_filter_value", -10'000));
    if (call.flag("unidirectional")) {
        // The last query sees every key, even if there are more new keys than queries.
        const Term queries = unsqueeze(iota(dimOf(heads.query, 2)), {1});
        const Term isAhead = (iota(dimOf(heads.key, 2)) > queries + past) & (queries < dimOf(heads.query, 2) - 1);
        offsets = where(isAhead, std::numeric_limits<float>::lowest(), offsets);
    }
    if (call[biasIndex])
        offsets =
            offsets + widened(call.shaped(biasIndex, {anySize, anySize, scores.shape().dim(2), scores.shape().dim(3)}));
    if (!offsets.isSameAs(scores.like(0)))
        scores = reshape(scores + offsets, {shapeOf(scores)});
    return {mergeHeads(op("MatMul", {op("Softmax", {scores}), heads.value})), scores};
}

/// `projected` has the queries, the keys and the values side by side. The past and the present stack keys on values.
Terms selfAttention(const Call &call, Term projected, int maskIndex, int pastIndex, int biasIndex, DType dtype)
{
    call.refuseFlag("do_rotary");
    call.refuseFlag("past_present_share_buffer");
    const int64_t count = countOf(call.node(), "num_heads");
    const Dims sizes = intsOr(call.node(), "qkv_hidden_sizes", {});
    const Terms parts = sizes.empty() ? split(projected, 2, 3)
                                      : opWithOutputs(3, "Split", {projected, projected.ints(sizes)}, {{"axis", 2}});
    Heads heads = {splitHeads(parts[0], count), splitHeads(parts[1], count), splitHeads(parts[2], count)};
    Term pastLength = projected.integer(0);
    if (call[pastIndex]) {
        const Shape &shape = heads.key.shape();
        const Term past = widened(call.shaped(pastIndex, {2, shape.dim(0), count, anySize, shape.dim(3)}));
        pastLength = dimOf(past, 3);
        heads.key = concat({elementOf(past, 0), heads.key}, 2);
        heads.value = concat({elementOf(past, 1), heads.value}, 2);
    }
    const Term result = cast(attend(call, heads, maskIndex, biasIndex, pastLength).first, dtype);
    // Keys and values of different sizes cannot be stacked.
    if (call.node().outputCount() < 2)
        return {result};
    return {result, cast(stack({heads.key, heads.value}, 0), dtype)};
}

Terms attention(const Call &call)
{
    const Term x = widened(call.shaped(0, Dims(3, anySize)));
    const Term weights = widened(call.shaped(1, {x.shape().dim(2), anySize}));
    return selfAttention(call, call.plus(op("MatMul", {x, weights}), 2), 3, 4, 5, call.input(0).dtype());
}

Terms quantizedAttention(const Call &call)
{
    constexpr int noBias = 9;
    const Term x = call.shaped(0, Dims(3, anySize));
    const Term product = scaledIntegerProduct(x, call[6], call.shaped(1, {x.shape().dim(2), anySize}), call[7],
                                              asScalar(call.wide(3)) * asVector(call.wide(4)));
    return selfAttention(call, product + asVector(call.wide(2)), 5, 8, noBias, call.input(2).dtype());
}

/// [B, S, N, count, H] as `count` of [B, S, N * H].
Terms unpacked(Term packed, int count)
{
    Terms parts = split(packed, 3, count);
    for (Term &part : parts)
        part = reshape(part, {dimsOf(packed, 0, 2), dimOf(packed, 2) * dimOf(packed, 4)});
    return parts;
}

/// From the first three inputs. The query may be packed with the key and the value, or those two with each other. Keys
/// and values that come in heads are a cache, to which the bias has been added already.
Heads givenHeads(const Call &call, int biasIndex)
{
    const int64_t count = countOf(call.node(), "num_heads");
    Terms parts;
    if (!call[1]) {
        parts = call.input(0).rank() == 5 ? unpacked(call.wide(0), 3) : split(call.wide(0), 2, 3);
    } else {
        parts = call[2] ? Terms{call.wide(1), call.wide(2)}
                        : unpacked(widened(call.shaped(1, {anySize, anySize, count, 2, anySize})), 2);
        parts.insert(parts.begin(), widened(call.shaped(0, Dims(3, anySize))));
    }
    Term start = parts[0].integer(0);
    for (Term &part : parts) {
        if (part.rank() == 4)
            continue;
        requireRank(part.shape().dims(), 3, "A query, a key or a value");
        const Term end = start + dimOf(part, 2);
        part = splitHeads(call[biasIndex] ? part + slice(call.wide(biasIndex), 0, start, end) : part, count);
        start = end;
    }
    return {parts[0], parts[1], parts[2]};
}

/// Where the inputs lie that the two ops with separate queries, keys and values share.
struct InputPlaces {
    int bias;
    int mask;
    int attentionBias;
    /// The past values follow, and then how much of both is filled.
    int pastKey;
    int indirection;
};

/// The keys or the values that each beam sees. An earlier step's lie in the cache of the beam that took that step,
/// which `sources` names: [batch, beams, capacity].
Term alongBeams(Term cache, Term sources, Term past)
{
    const Term beams = dimOf(sources, 1);
    const Term rows = unsqueeze(iota(dimOf(cache, 0)), {1});
    const Term named = slice(reshape(asInt64(sources), {dimOf(cache, 0), dimOf(sources, 2)}), 1, 0, dimOf(cache, 2));
    const Term owners = where(iota(dimOf(cache, 2)) < past, rows / beams * beams + named, rows);
    return op("GatherElements", {cache, expand(unsqueeze(owners, {1, 3}), {shapeOf(cache)})});
}

/// A cache either grows, or is a buffer of a fixed capacity into which the new keys and values are written.
Terms separateAttention(const Call &call, const InputPlaces &places, bool isBuffer)
{
    Heads heads = givenHeads(call, places.bias);
    Terms present = {heads.key, heads.value};
    Term past = heads.key.integer(0);
    for (int i = 0; i < 2 && (call[places.pastKey] || call[places.pastKey + 1]); ++i) {
        Term &fresh = i == 0 ? heads.key : heads.value;
        const Term cache = widened(call.shaped(places.pastKey + i, withDim(fresh.shape().dims(), 2, anySize)));
        if (!isBuffer) {
            past = dimOf(cache, 2);
            present[i] = fresh = concat({cache, fresh}, 2);
            continue;
        }
        const bool knowsRoom = cache.shape().dim(2) != unknownDim && fresh.shape().dim(2) != unknownDim;
        call.requireWithin(places.pastKey + 2, 0,
                           knowsRoom ? std::max<int64_t>(cache.shape().dim(2) - fresh.shape().dim(2) + 1, 0) : anySize);
        past = asInt64(asScalar(call.input(places.pastKey + 2)));
        fresh = concat({slice(cache, 2, 0, past), fresh}, 2);
        present[i] = reshape(concat({fresh, slice(cache, 2, dimOf(fresh, 2))}, 2), {shapeOf(cache)});
        if (call[places.indirection])
            fresh = alongBeams(fresh, call.shaped(places.indirection, Dims(3, anySize)), past);
    }
    const auto [result, scores] = attend(call, heads, places.mask, places.attentionBias, past);
    // Only the file says which float the scores are.
    const DType declared = call.node().outputCount() > 3 ? call.node().outputs[3].dtype : DType::Unknown;
    return {call.narrowed(result), call.narrowed(present[0]), call.narrowed(present[1]),
            isFloat(declared) ? cast(scores, declared) : call.narrowed(scores)};
}

Terms multiHeadAttention(const Call &call)
{
    return separateAttention(call, {.bias = 3, .mask = 4, .attentionBias = 5, .pastKey = 6, .indirection = 9},
                             bool(call[8]));
}

Terms decoderMaskedAttention(const Call &call)
{
    call.shaped(0, {anySize, 1, anySize});
    if (call[5] && !call.flag("past_present_share_buffer"))
        fail("A past needs the attribute 'past_present_share_buffer'.");
    return separateAttention(call, {.bias = 10, .mask = 3, .attentionBias = 4, .pastKey = 5, .indirection = 9}, true);
}

} // namespace

Term scaledScores(const Call &call, Term query, Term key)
{
    const float scale = floatOr(call.node(), "scale", 0);
    return op("MatMul", {query, transpose(key, {0, 1, 3, 2})})
           * (scale != 0 ? query.like(scale) : 1 / op("Sqrt", {cast(dimOf(query, 3), query.dtype())}));
}

Definitions attentionOps()
{
    using enum Category;
    return {{"Attention", Network, "input weights bias mask_index past attention_bias past_sequence_length",
             "do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim "
             "scale unidirectional",
             attention},
            {"QAttention", Network,
             "input weight bias input_scale weight_scale mask_index input_zero_point weight_zero_point past",
             "do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional", quantizedAttention,
             2},
            {"MultiHeadAttention", Network,
             "query key value bias key_padding_mask attention_bias past_key past_value past_sequence_length "
             "cache_indirection",
             "mask_filter_value num_heads scale unidirectional", multiHeadAttention},
            {"DecoderMaskedMultiHeadAttention", Network,
             "query key value mask_index attention_bias past_key past_value past_sequence_length beam_width "
             "cache_indirection bias",
             "mask_filter_value num_heads output_qk past_present_share_buffer scale", decoderMaskedAttention}};
}

} // namespace switchyard::contrib
