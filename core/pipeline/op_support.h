#pragma once

#include <string>
#include <vector>

namespace switchyard {

class Dialect;

/// What can be done with one op.
struct OpSupport {
    const Dialect *dialect = nullptr;
    std::string domain;
    std::string name;
    bool runs = false;
    /// Whether a model that uses it can be written as ONNX. A lowering rule may still refuse some uses.
    bool lowers = false;
};

/// Every op in the registry, by domain and name.
std::vector<OpSupport> listOpSupport();

} // namespace switchyard
