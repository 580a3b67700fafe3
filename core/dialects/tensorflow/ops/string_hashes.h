#pragma once

#include <cstdint>
#include <string_view>

namespace switchyard::tensorflow_ops {

/// MurmurHash64A with TensorFlow's seed: the hash of StringToHashBucket.
uint64_t murmurHash(std::string_view text);

/// SipHash-2-4: the hash of StringToHashBucketStrong.
uint64_t sipHash(std::string_view text, uint64_t firstKey, uint64_t secondKey);

} // namespace switchyard::tensorflow_ops
