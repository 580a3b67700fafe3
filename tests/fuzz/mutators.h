#pragma once

#include <functional>
#include <random>
#include <string>
#include <string_view>

// Most changes to single bytes only break a file's syntax. These keep it, so that the input reaches what lies behind
// the parser. `donor` is another input to take parts from. Both return false if `bytes` is not of their kind.

namespace switchyard::fuzz {

struct Mutation {
    std::minstd_rand random;
    /// Changes bytes that have no structure.
    std::function<void(std::string &)> scramble;

    size_t below(size_t limit) { return random() % limit; }
};

/// For any protobuf message; it needs no schema.
bool mutateMessage(std::string &bytes, std::string_view donor, Mutation &mutation);
bool mutateJson(std::string &bytes, std::string_view donor, Mutation &mutation);

} // namespace switchyard::fuzz
