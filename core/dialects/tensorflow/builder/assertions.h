#pragma once

// Checks that a built graph makes when it runs. They are templates so that the installed builder can use them too.

#include <cstdint>
#include <string>
#include <vector>

namespace switchyard {

template <class Builder, class Value>
void addAssert(Builder &builder, const Value &holds, const std::string &message, const std::string &scope)
{
    builder.node("Assert", {holds, builder.constant(message)}, {}, scope + "/Assert");
}

/// Whether at most `limit` of the predicates are true. `counter` is the builder's dtype for int32.
template <class Builder, class Value, class DType>
Value areAtMostTrue(Builder &builder, std::vector<Value> predicates, int32_t limit, DType counter)
{
    for (Value &predicate : predicates)
        predicate = builder.op("Cast", {predicate}, {{"DstT", counter}});
    return builder.op("LessEqual", {builder.op("AddN", predicates), builder.constant(limit)});
}

} // namespace switchyard
