#pragma once

#include <array>
#include <cstdint>

namespace switchyard {

/// Folds a number into a key, so that near inputs give unrelated keys. It ends with SplitMix64's finaliser.
inline uint64_t mixKey(uint64_t key, uint64_t number)
{
    key = (key + 0x9E3779B97F4A7C15) * 0xD1342543DE82EF95 + number;
    key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9;
    key = (key ^ (key >> 27)) * 0x94D049BB133111EB;
    return key ^ (key >> 31);
}

/// Philox-4x32-10 (Salmon et al., 2011), the generator that TensorFlow uses, read one word at a time.
class RandomBits {
public:
    explicit RandomBits(uint64_t key, uint64_t counterLow = 0, uint64_t counterHigh = 0)
        : m_key(key), m_low(counterLow), m_high(counterHigh)
    {
    }

    uint32_t next()
    {
        if (m_used == m_words.size())
            refill();
        return m_words[m_used++];
    }

    uint64_t nextWide()
    {
        const uint64_t low = next();
        return low | uint64_t{next()} << 32;
    }

    /// In [0, 1).
    float nextFloat() { return static_cast<float>(next() & 0x7FFFFF) * 0x1p-23F; }
    double nextDouble()
    {
        const uint64_t high = next() & 0xFFFFF;
        return static_cast<double>(high << 32 | next()) * 0x1p-52;
    }

    /// The stream that begins `blocks` of four words after this one's counter.
    RandomBits skipping(uint64_t blocks) const
    {
        return RandomBits(m_key, m_low + blocks, m_high + (m_low + blocks < m_low ? 1 : 0));
    }

private:
    void refill()
    {
        const auto low = [](uint64_t wide) { return static_cast<uint32_t>(wide); };
        std::array<uint32_t, 4> words = {low(m_low), low(m_low >> 32), low(m_high), low(m_high >> 32)};
        std::array<uint32_t, 2> key = {low(m_key), low(m_key >> 32)};
        for (int round = 0; round < 10; ++round) {
            const uint64_t first = uint64_t{0xD2511F53} * words[0];
            const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
            words = {low(second >> 32) ^ words[1] ^ key[0], low(second), low(first >> 32) ^ words[3] ^ key[1],
                     low(first)};
            key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
        }
        *this = skipping(1);
        m_words = words;
        m_used = 0;
    }

    uint64_t m_key;
    uint64_t m_low;
    uint64_t m_high;
    std::array<uint32_t, 4> m_words = {};
    std::size_t m_used = 4;
};

} // namespace switchyard
