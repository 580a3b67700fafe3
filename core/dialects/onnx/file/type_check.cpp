#include "core/dialects/onnx/file/type_check.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace switchyard {
namespace {

TypeCode tensorCode(int64_t elementType)
{
    return elementType > 0 ? std::to_string(elementType) : "";
}

TypeCode tensorCode(DType dtype)
{
    return tensorCode(onnxElementType(dtype));
}

TypeCode wrapped(std::string_view container, const TypeCode &content)
{
    return content.empty() ? "" : fmt::format("{}({})", container, content);
}

/// What the container holds; the type itself if it is not that container.
TypeCode unwrapped(std::string_view container, const TypeCode &type)
{
    return type.starts_with(container) ? type.substr(container.size() + 1, type.size() - container.size() - 2) : type;
}

TypeCode codeOf(const onnx::TypeProto &type)
{
    if (type.has_sequence_type())
        return wrapped("seq", codeOf(type.sequence_type().elem_type()));
    if (type.has_optional_type())
        return wrapped("optional", codeOf(type.optional_type().elem_type()));
    if (!type.has_map_type())
        return tensorCode(type.tensor_type().elem_type());
    const TypeCode values = codeOf(type.map_type().value_type());
    return values.empty() ? "" : fmt::format("map({},{})", type.map_type().key_type(), values);
}

/// For people: "float32", "seq(int64)".
std::string spelled(const TypeCode &type)
{
    std::string text;
    for (const char *next = type.data(), *end = next + type.size(); next != end;) {
        if (!absl::ascii_isdigit(*next)) {
            text += *next++;
            continue;
        }
        int64_t number = 0;
        next = std::from_chars(next, end, number).ptr;
        const DType dtype = dtypeOfOnnxElementType(number);
        text += dtype == DType::Unknown ? fmt::format("of element type {}", number) : dtypeName(dtype);
    }
    return text;
}

std::string spelledChoice(const std::vector<TypeCode> &types)
{
    constexpr size_t mostNamed = 8;
    std::string text = spelled(types[0]);
    for (size_t i = 1; i < std::min(types.size(), mostNamed); ++i)
        text += (i + 1 == types.size() ? " or " : ", ") + spelled(types[i]);
    return types.size() > mostNamed ? text + " and others" : text;
}

bool differ(const TypeCode &a, const TypeCode &b)
{
    return !a.empty() && !b.empty() && a != b;
}

/// A loop may take an optional and carry on what it holds.
bool differInContent(const TypeCode &a, const TypeCode &b)
{
    return differ(unwrapped("optional", a), unwrapped("optional", b));
}

/// The element type that an attribute chooses for an op's first output.
TypeCode chosenByAttribute(const Node &node)
{
    for (const auto &[name, value] : node.attributes) {
        const auto *number = std::get_if<int64_t>(&value);
        if (number && (name == "to" || name == "dtype" || name == "output_dtype" || name == "output_datatype"))
            return tensorCode(*number);
        if (const auto *tensor = std::get_if<Tensor>(&value); tensor && name == "value")
            return tensorCode(tensor->dtype());
    }
    return {};
}

constexpr const char *castOne = "Give both the same type in the model, or put a Cast between them.";

class TypeCheck {
public:
    TypeCheck(const Graph &graph, const DeclaredTypes &declared, Faults &faults)
        : m_graph(graph), m_declared(declared), m_faults(faults), m_types(graph.idLimit())
    {
    }

    void run()
    {
        std::vector<const Node *> openOwners;
        const auto closeUpTo = [&](const Node *owner) {
            for (; !openOwners.empty() && openOwners.back() != owner; openOwners.pop_back())
                leave(*openOwners.back());
        };
        for (const Node *node : nodesWithin(m_graph.root())) {
            closeUpTo(node->parent->owner);
            m_types[node->id].resize(node->outputCount());
            checkCall(*node);
            if (!node->regions.empty())
                enter(*openOwners.emplace_back(node));
        }
        closeUpTo(nullptr);
    }

private:
    /// The first input that has a type variable.
    struct Binding {
        const OnnxArgument *argument;
        Value value;
        bool isDisputed = false;
    };
    using Bindings = SmallVector<Binding, 4>;

    const TypeCode &typeOf(Value value) const
    {
        static const TypeCode unknown;
        return value ? m_types[value.node->id][value.index] : unknown;
    }

    void add(const Node &node, std::string cause, Remedy remedy)
    {
        addFault(m_faults, node, {.cause = std::move(cause), .remedy = std::move(remedy)});
    }

    /// A value at fault gets no type, so that one fault is not found again at each of its users.
    void settle(Value value, const TypeCode &found)
    {
        const TypeCode &declared = m_declared.of(value);
        if (value.node->regions.empty() ? differ(declared, found) : differInContent(declared, found))
            add(*value.node,
                fmt::format("'{}' is declared as {}, but its value is {}.", value.name(), spelled(declared),
                            spelled(found)),
                castOne);
        else
            m_types[value.node->id][value.index] = declared.empty() ? found : declared;
    }

    /// Returns whether the argument may have the type.
    bool checkAllowed(const Node &node, const OnnxArgument &argument, Value value, const TypeCode &type)
    {
        // No runtime holds the first opsets to their short lists of types.
        constexpr int firstStrictOpset = 7;
        if (type.empty() || std::ranges::find(*argument.types, type) != argument.types->end()
            || (node.op.domain() == onnxDomain && node.op.version() < firstStrictOpset))
            return true;
        const bool isOutput = value.node == &node;
        add(node,
            fmt::format("The {} '{}' of {} takes {} in opset {}, but '{}' is {}.", isOutput ? "output" : "input",
                        argument.name, node.op.name(), spelledChoice(*argument.types), node.op.version(), value.name(),
                        spelled(type)),
            isOutput ? "Choose a type that it takes." : "Connect a value of such a type, or put a Cast between them.");
        return false;
    }

    static Binding *bindingOf(Bindings &bindings, const OnnxArgument &argument)
    {
        const auto found = std::ranges::find_if(
            bindings, [&](const Binding &binding) { return binding.argument->typeVariable == argument.typeVariable; });
        return found == bindings.end() ? nullptr : &*found;
    }

    Bindings checkInputs(const Node &node, const OnnxSignature &signature)
    {
        Bindings bindings;
        for (int index = 0; index < std::ssize(node.inputs); ++index) {
            const Value input = node.inputs[index];
            const OnnxArgument &argument = *signature.inputs.at(index);
            if (typeOf(input).empty() || !checkAllowed(node, argument, input, typeOf(input))
                || argument.form == OnnxArgument::Form::MixedList)
                continue;
            Binding *bound = bindingOf(bindings, argument);
            if (!bound) {
                bindings.push_back({&argument, input});
            } else if (typeOf(bound->value) != typeOf(input)) {
                bound->isDisputed = true;
                add(node,
                    fmt::format("{} needs these inputs to have one type, but '{}' is {} and '{}' is {}.",
                                node.op.name(), bound->value.name(), spelled(typeOf(bound->value)), input.name(),
                                spelled(typeOf(input))),
                    "Give both the same type in the model, or put a Cast before one of them.");
            }
        }
        return bindings;
    }

    /// The type of a first output that the signature leaves open.
    TypeCode openOutputType(const Node &node) const
    {
        const std::string &op = node.op.name();
        const TypeCode &first = typeOf(node.inputs.empty() ? Value() : node.inputs[0]);
        if (op == "SequenceAt" || op == "ConcatFromSequence")
            return first.starts_with("seq") ? unwrapped("seq", first) : "";
        if (op == "SequenceConstruct" || op == "SplitToSequence")
            return wrapped("seq", first);
        if (op == "OptionalGetElement")
            return unwrapped("optional", first);
        const TypeCode chosen = chosenByAttribute(node);
        if (op == "DequantizeLinear" && chosen.empty() && node.inputs.size() > 1)
            return typeOf(node.inputs[1]);
        if (op == "QuantizeLinear" && chosen.empty() && (node.inputs.size() < 3 || !node.inputs[2]))
            return tensorCode(DType::UInt8);
        if (op == "SequenceEmpty")
            return wrapped("seq", chosen.empty() ? tensorCode(DType::Float32) : chosen);
        return op == "ConstantOfShape" && node.attributes.empty() ? tensorCode(DType::Float32) : chosen;
    }

    void checkCall(const Node &node)
    {
        const Role role = roleOf(node);
        if (role == Role::Input)
            return settle(node.output(), typeOf(node.inputs.empty() ? Value() : node.inputs[0]));
        if (role == Role::Constant)
            return settle(node.output(), tensorCode(node.outputs[0].dtype));
        const OnnxSignature *signature = findOnnxSignature(node.op);
        const size_t faultCount = m_faults.size();
        Bindings bindings = signature ? checkInputs(node, *signature) : Bindings();
        for (int index = 0; index < node.outputCount() && role < Role::If; ++index) {
            const OnnxArgument *argument = signature ? signature->outputs.at(index) : nullptr;
            const Binding *bound = argument ? bindingOf(bindings, *argument) : nullptr;
            TypeCode type;
            if (argument && argument->types->size() == 1)
                type = argument->types->front();
            else if (bound && argument->form != OnnxArgument::Form::MixedList)
                type = bound->isDisputed ? "" : typeOf(bound->value);
            else if (argument && index == 0 && m_faults.size() == faultCount && node.op.domain() == onnxDomain)
                type = openOutputType(node);
            settle(node.output(index),
                   type.empty() || checkAllowed(node, *argument, node.output(index), type) ? type : "");
        }
    }

    void enter(const Node &owner)
    {
        for (const Region *region : owner.regions) {
            for (const Node *parameter : region->parameters)
                m_types[parameter->id] = {m_declared.of(parameter->output())};
        }
        if (owner.regions[0]->kind != RegionKind::Body)
            return;
        const LoopForm form = loopForm(owner);
        for (const Node *parameter : {form.iterationParameter, form.conditionParameter}) {
            const bool counts = parameter == form.iterationParameter;
            if (parameter)
                pass(*parameter, tensorCode(counts ? DType::Int64 : DType::Bool),
                     counts ? "the iteration's number" : "the condition");
        }
        for (int index = 0; index < form.carriedCount + form.scannedCount; ++index)
            pass(*form.parameter(index).node, typeOf(form.first(index)), "'" + form.first(index).name() + "'");
    }

    /// The body goes on with the type that it is given, which shows all in it that does not fit that.
    void pass(const Node &parameter, const TypeCode &given, const std::string &what)
    {
        TypeCode &type = m_types[parameter.id][0];
        if (differInContent(type, given))
            add(*parameter.parent->owner,
                fmt::format("Its body declares '{}' as {}, but is given {}, which is {}.", parameter.name,
                            spelled(type), what, spelled(given)),
                castOne);
        if (type.empty() || differInContent(type, given))
            type = given;
    }

    void leave(const Node &owner)
    {
        const RegionKind kind = owner.regions[0]->kind;
        if (kind == RegionKind::Body)
            return leaveLoop(owner);
        for (int index = 0; index < owner.outputCount() && kind != RegionKind::Function; ++index) {
            const Value first = owner.regions.front()->results[index];
            const Value last = owner.regions.back()->results[index];
            const bool isDisputed = differInContent(typeOf(first), typeOf(last));
            if (isDisputed)
                add(owner,
                    fmt::format("Its output '{}' is {} in the then branch, but {} in the else branch.",
                                owner.output(index).name(), spelled(typeOf(first)), spelled(typeOf(last))),
                    "Give both the same type in the model, or put a Cast in one of the branches.");
            // Where only one branch gives an optional, the output is one.
            const bool takesLast = typeOf(first).empty() || typeOf(last).starts_with("optional");
            settle(owner.output(index), isDisputed ? "" : typeOf(takesLast ? last : first));
        }
    }

    void leaveLoop(const Node &loop)
    {
        const LoopForm form = loopForm(loop);
        if (const TypeCode &type = typeOf(form.nextCondition); differ(type, tensorCode(DType::Bool)))
            add(loop,
                fmt::format("The condition '{}' that its body gives is {}, not bool.", form.nextCondition.name(),
                            spelled(type)),
                "A body gives its condition first.");
        for (int index = 0; index < loop.outputCount(); ++index) {
            TypeCode type = typeOf(form.next(index));
            const Value parameter = index < form.carriedCount ? form.parameter(index) : Value();
            if (parameter && differInContent(type, typeOf(parameter))) {
                // A body that is at odds only with its first value has that fault already.
                if (type != m_declared.of(parameter))
                    add(loop,
                        fmt::format("Its variable '{}' is {}, but the next value, '{}', is {}.", parameter.name(),
                                    spelled(typeOf(parameter)), form.next(index).name(), spelled(type)),
                        castOne);
                type.clear();
            }
            settle(loop.output(index), type);
        }
    }

    const Graph &m_graph;
    const DeclaredTypes &m_declared;
    Faults &m_faults;
    /// By node id and output.
    std::vector<SmallVector<TypeCode, 1>> m_types;
};

} // namespace

void DeclaredTypes::declare(Value value, const onnx::TypeProto &type)
{
    if (TypeCode code = codeOf(type); !code.empty())
        m_types.try_emplace(keyOf(value), std::move(code));
}

const TypeCode &DeclaredTypes::of(Value value) const
{
    static const TypeCode none;
    const auto found = m_types.find(keyOf(value));
    return found == m_types.end() ? none : found->second;
}

void checkTypes(const Graph &graph, const DeclaredTypes &declared, Faults &faults)
{
    TypeCheck(graph, declared, faults).run();
}

} // namespace switchyard
