#pragma once

namespace switchyard {

/// How a dialect says what flattening needs, which no single op of each does: selects, stacks, guards and lists.
class Idioms {
public:
    virtual ~Idioms() = default;
};

} // namespace switchyard
