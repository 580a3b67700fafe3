#pragma once

#include "core/dialects/tensorflow/file/attribute_codec.h"

#include <map>

namespace switchyard {

using NodeDefs = google::protobuf::RepeatedPtrField<tf::NodeDef>;

/// The functions that a value names.
std::vector<const tf::NameAttrList *> functionsIn(const tf::AttrValue &value);
/// Every name in a node that may be a function's: its op, and those in its attributes. Sorted.
std::vector<std::string> possibleCallees(const tf::NodeDef &node);

/// The values of a function's own attributes, for one use of it.
class Bindings {
public:
    Bindings() = default;
    /// `given` may name the attributes of `caller`.
    Bindings(const tf::FunctionDef &function, const google::protobuf::Map<std::string, tf::AttrValue> &given,
             const Bindings &caller);

    /// `value`, or what it stands for if it is a placeholder. These throw Error if an attribute has no value.
    const tf::AttrValue &resolve(const tf::AttrValue &value) const;
    /// One for each tensor of the argument, or of all the arguments.
    std::vector<DType> dtypesOf(const tf::OpDef::ArgDef &argument) const;
    std::vector<DType> dtypesOf(const google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef> &arguments) const;

private:
    const tf::AttrValue &at(const std::string &name) const;

    std::map<std::string_view, const tf::AttrValue *> m_values;
};

/// The functions of a GraphDef, and the signatures of the ops that came with it.
class FunctionLibrary {
public:
    struct Function {
        const tf::FunctionDef *definition = nullptr;
        int index = 0;
    };

    /// Throws Error if two functions that differ share a name.
    explicit FunctionLibrary(const tf::FunctionDefLibrary &library);

    void addOps(const tf::OpList &ops, Graph &graph);
    /// TensorFlow's own, else one that was added, else null.
    const OpSignature *signatureOf(const std::string &op);
    const Function *find(std::string_view name) const;
    std::vector<std::string> names() const;

    /// Throws Error if the nodes call a recursive function, or if a region for each call makes too many nodes.
    void checkExpansion(const NodeDefs &nodes, int64_t maxNodes);
    /// Serialises the functions that `value` names, and all that those name, into `kept`.
    void keepFunctions(const tf::AttrValue &value, const AttributeDecoder &decoder,
                       std::map<std::string, std::string> &kept) const;

private:
    std::vector<const Function *> regionFunctions(const NodeDefs &nodes);

    std::unordered_map<std::string_view, Function> m_functions;
    std::unordered_map<std::string, const OpSignature *> m_signatures;
};

} // namespace switchyard
