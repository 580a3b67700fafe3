// GroupQueryAttention, in which heads share keys and values, and the rotary embedding that it may hold. Here B is the
// batch, N the heads, S the queries, T all the keys, past and new, and H the size of a head.

#include "core/dialects/onnx/contrib/definition.h"

#include <cmath>

namespace switchyard::contrib {
namespace {

/// Turns [B, N, S, H] by the rows that `positions`, [B or 1, S], picks from the two caches at `cosines` and after it.
Term turned(const Call &call, Term heads, Term positions, int cosines, bool interleaved)
{
    const Term cache = call.shaped(cosines, {anySize, anySize});
    const auto rowsOf = [&](Term table) { return widened(gather(table, unsqueeze(positions, {1}))); };
    const Term result =
        rotated(heads, rowsOf(cache), rowsOf(call.shaped(cosines + 1, cache.shape().dims())), interleaved);
    return reshape(result, {shapeOf(heads)});
}

/// One position alone is that of the first token. Packed batches only lift a check on the length.
Terms rotaryEmbedding(const Call &call)
{
    if (floatOr(call.node(), "scale", 1) != 1)
        failUnable("Switchyard cannot run RotaryEmbedding with a 'scale' other than 1.");
    const Term x = call.wide(0);
    const Term cache = call.shaped(2, {anySize, anySize});
    const int64_t turnedSize = intOr(call.node(), "rotary_embedding_dim", 0);
    Term heads = x;
    if (x.rank() != 4) {
        const Term width = dimOf(call.shaped(0, Dims(3, anySize)), 2);
        const Term size = turnedSize == 0 ? dimOf(cache, 1) * 2 : width / countOf(call.node(), "num_heads");
        heads = transpose(reshape(x, {dimsOf(x, 0, 2), width / size, size}), {0, 2, 1, 3});
    }
    call.shaped(2, {anySize, divideDim(turnedSize == 0 ? heads.shape().dim(3) : turnedSize, 2)});
    call.requireWithin(1, 0, cache.shape().dim(0));
    const Term positions = call.input(1).rank() < 2 ? unsqueeze(asScalar(call.input(1)) + iota(dimOf(heads, 2)), {0})
                                                    : call.shaped(1, {heads.shape().dim(0), heads.shape().dim(2)});
    const Term result = turned(call, heads, positions, 2, call.flag("interleaved"));
    return {call.narrowed(x.rank() == 4 ? result : reshape(transpose(result, {0, 2, 1, 3}), {shapeOf(x)}))};
}

/// The sequences of a batch have lengths of their own, and are padded on the right. In a prompt, which is as long as
/// the total length, all start at place 0. Later, the new tokens are each sequence's last.
class GroupQueryAttention {
public:
    explicit GroupQueryAttention(const Call &call)
        : m_call(call), m_heads(countOf(call.node(), "num_heads")), m_groups(countOf(call.node(), "kv_num_heads"))
    {
        divideDim(m_heads, m_groups);
        splitInputs();
        checkLengths();
        m_count = dimOf(m_query, 2);
        m_total = asInt64(asScalar(call.input(6)));
        m_isPrompt = equal(m_count, m_total);
        m_lengths = reshape(asInt64(call.input(5)), {dimOf(m_query, 0), 1}) + 1;
        m_past = (m_lengths - m_count) * asInt64(~m_isPrompt);
        if (call.flag("do_rotary")) {
            m_query = turned(call, m_query, positions(), 7, call.flag("rotary_interleaved"));
            m_key = turned(call, m_key, positions(), 7, call.flag("rotary_interleaved"));
        }
    }

    Terms outputs() const
    {
        const Term keys = present(3, m_key);
        const Term values = present(4, m_value);
        const Term seen = seenKeys();
        const Term scores = scoresOf(widened(slice(keys, 2, 0, m_total)));
        const Term weights = softmaxOf(where(seen, scores, -INFINITY));
        const Term mixed = op("MatMul", {byGroup(weights), widened(slice(values, 2, 0, m_total))});
        Terms all = {m_call.narrowed(mergeHeads(reshape(mixed, {shapeOf(m_query)}))), keys, values};
        if (const int64_t kind = intOr(m_call.node(), "qk_output", 0); kind == 1 || kind == 2)
            all.push_back(m_call.narrowed(kind == 1 ? where(seen, scores, 0) : weights));
        return all;
    }

private:
    void splitInputs()
    {
        const Term query = widened(m_call.shaped(0, Dims(3, anySize)));
        if (m_call[1] || m_call[2]) {
            m_query = splitHeads(query, m_heads);
            const Dims dims = withDim(query.shape().dims(), 2, multiplyDims(m_groups, m_query.shape().dim(3)));
            m_key = splitHeads(widened(m_call.shaped(1, dims)), m_groups);
            m_value = splitHeads(widened(m_call.shaped(2, dims)), m_groups);
            return;
        }
        const Term all = splitHeads(query, m_heads + 2 * m_groups);
        m_query = slice(all, 1, 0, m_heads);
        m_key = slice(all, 1, m_heads, m_heads + m_groups);
        m_value = slice(all, 1, m_heads + m_groups);
    }

    /// The input `seqlens_k` holds each length less one.
    void checkLengths() const
    {
        m_call.requireWithin(6, 1, anySize);
        const int64_t count = m_query.shape().dim(2);
        const int64_t cached = m_call[3] ? m_call[3].shape().dim(2) : 0;
        if (!m_call.known(6) || count == unknownDim || cached == unknownDim)
            return;
        const int64_t total = m_call.known(6).toInt();
        m_call.requireWithin(5, total == count ? 0 : count - 1, std::min(total, cached + count));
    }

    /// [B or 1, S]. Of the positions given for a prompt, ONNX Runtime reads only the first.
    Term positions() const
    {
        if (!m_call[9])
            return m_past + iota(m_count);
        m_call.requireWithin(9, 0, anySize);
        const Term given = slice(m_call.shaped(9, {m_query.shape().dim(0), anySize}), 1, 0, m_count);
        return where(m_isPrompt, elementOf(flattened(given), 0) + iota(m_count), given);
    }

    /// Each sequence's past, then its new keys or values, then zeros. It is at least as long as the cache was.
    Term present(int index, Term fresh) const
    {
        const Term cache = m_call[index] ? m_call.shaped(index, withDim(fresh.shape().dims(), 2, anySize)) : Term();
        const Term cached = cache ? dimOf(cache, 2) : m_total.like(0);
        const Term padded = pad(m_call.narrowed(fresh), {0, 0, 0, 0}, {0, 0, 1, 0});
        const Term capacity = maximum(m_total, cached);
        const Term places = iota(capacity);
        const Term sources = where(places < m_past, places, cached + minimum(places - m_past, m_count));
        const Term rows = expand(unsqueeze(sources, {1, 3}), {dimsOf(fresh, 0, 2), capacity, 1});
        const Term picked = op("GatherND", {cache ? concat({cache, padded}, 2) : padded, rows}, {{"batch_dims", 2}});
        return reshape(picked, {dimsOf(fresh, 0, 2), capacity, dimOf(fresh, 3)});
    }

    /// [B, 1, S, T]. For a query that is padding ONNX Runtime's result is not defined; here it sees what the last sees.
    Term seenKeys() const
    {
        const Term last = unsqueeze(minimum(m_past + iota(m_count), m_lengths - 1), {1, 3});
        const Term places = iota(m_total);
        if (intOr(m_call.node(), "local_window_size", -1) < 0)
            return places <= last;
        return (places <= last) & (places > last - countOf(m_call.node(), "local_window_size"));
    }

    /// The rows of all the heads that share keys in one matrix, so that the keys need no copies.
    Term byGroup(Term x) const
    {
        const int64_t headsPerGroup = m_heads / m_groups;
        return reshape(x, {dimOf(x, 0), m_groups, m_count * headsPerGroup, dimOf(x, 3)});
    }

    Term scoresOf(Term keys) const
    {
        const Term shape = joined(keys, {dimsOf(m_query, 0, 3), m_total});
        Term scores = reshape(scaledScores(m_call, byGroup(m_query), keys), {shape});
        if (const float cap = floatOr(m_call.node(), "softcap", 0); cap > 0)
            scores = op("Tanh", {scores / cap}) * cap;
        if (!m_call[10])
            return scores;
        const Term bias = m_call.shaped(10, {anySize, anySize, scores.shape().dim(2), scores.shape().dim(3)});
        return reshape(scores + widened(bias), {shape});
    }

    /// A sink is one more score for each head, which takes its share of the weight and has no value.
    Term softmaxOf(Term scores) const
    {
        if (!m_call[11] && intOr(m_call.node(), "smooth_softmax", 0) != 1)
            return op("Softmax", {scores});
        const Term sink = m_call[11] ? unsqueeze(widened(m_call.shaped(11, {m_heads})), {1, 2}) : scores.like(0);
        return slice(op("Softmax", {concat({scores, expand(sink, {dimsOf(scores, 0, 3), 1})}, 3)}), 3, 0, -1);
    }

    const Call &m_call;
    int64_t m_heads;
    int64_t m_groups;
    Term m_query;
    Term m_key;
    Term m_value;
    /// Scalars: S, T, and whether they are equal.
    Term m_count;
    Term m_total;
    Term m_isPrompt;
    /// [B, 1]: how many tokens each sequence has in all, and how many of those are in the cache.
    Term m_lengths;
    Term m_past;
};

} // namespace

Definitions groupQueryOps()
{
    return {{"RotaryEmbedding", Category::Network, "input position_ids cos_cache sin_cache",
             "interleaved is_packed_batching num_heads rotary_embedding_dim scale", rotaryEmbedding},
            {"GroupQueryAttention", Category::Network,
             "query key value past_key past_value seqlens_k total_sequence_length cos_cache sin_cache position_ids "
             "attention_bias head_sink",
             "do_rotary kv_num_heads local_window_size num_heads qk_output rotary_interleaved scale smooth_softmax "
             "softcap",
             [](const Call &call) { return GroupQueryAttention(call).outputs(); }}};
}

} // namespace switchyard::contrib
