#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace switchyard {

struct Op;

/// For what no file format has an op for: Parameter, and the Input of an ONNX graph.
inline constexpr std::string_view ownDomain = "switchyard";

/// A domain, a name and a version, interned so that copying and comparing cost one pointer.
class OpId {
public:
    OpId() : OpId(ownDomain, "") {}
    /// For ONNX, `version` is the opset that the node is to be read under. TensorFlow has none.
    OpId(std::string_view domain, std::string_view name, int version = 0);
    static OpId parameter();

    const std::string &domain() const { return m_record->domain; }
    const std::string &name() const { return m_record->name; }
    int version() const { return m_record->version; }

    /// Where the registry remembers what it looked up.
    std::atomic<const Op *> &definitionCache() const { return m_record->definition; }

    bool operator==(const OpId &) const = default;

private:
    struct Record {
        std::string domain;
        std::string name;
        int version = 0;
        mutable std::atomic<const Op *> definition = nullptr;
    };

    const Record *m_record;
};

} // namespace switchyard
