#pragma once

#include "core/dialects/file_kind.h"
#include "core/dialects/tensorflow/file/graph_def_writer.h"
#include "core/io/wire_format.h"

#include <google/protobuf/arena.h>
#include <google/protobuf/text_format.h>
#include <switchyard/graph_def.pb.h>

namespace switchyard {

/// A place in a text file, found by stepping down its fields. It stays at the last field that the text has.
class TextPlace {
public:
    using Tree = google::protobuf::TextFormat::ParseInfoTree;

    TextPlace() = default;
    TextPlace(const Tree *tree, const google::protobuf::Descriptor *message) : m_tree(tree), m_message(message) {}

    /// `index` is -1 for a field that is not repeated.
    TextPlace field(int number, int index = -1) const;
    /// Whether the text is at hand, and short enough to have been typed.
    explicit operator bool() const { return m_message != nullptr; }
    Diagnostic locate(Diagnostic diagnostic) const;

private:
    const Tree *m_tree = nullptr;
    const google::protobuf::Descriptor *m_message = nullptr;
    int m_line = 0;
    int m_column = 0;
};

/// Parses one of TensorFlow's messages, and owns it.
class MessageParser {
public:
    /// Throws Error, with the line and column where it can.
    template <class Message>
    Message &parse(const FileContent &content)
    {
        Message &message = *Message::default_instance().New(&m_arena);
        parseInto(message, content);
        return message;
    }

    /// The large weights of a binary file.
    DetachedWeights weights;
    /// The top of a GraphDef in text.
    TextPlace top;

private:
    void parseInto(google::protobuf::Message &message, const FileContent &content);

    google::protobuf::Arena m_arena;
    TextPlace::Tree m_places;
};

/// The entry of one of protobuf's maps, or an empty message if there is none.
template <class Message>
const Message &entryOf(const google::protobuf::Map<std::string, Message> &map, const std::string &key)
{
    const auto found = map.find(key);
    return found == map.end() ? Message::default_instance() : found->second;
}

/// Parses JSON whose syntax is sound. Throws Error.
void parseJson(std::string_view text, google::protobuf::Message &message, bool skipUnknownFields);

/// The same message always gives the same bytes.
std::string serialised(const google::protobuf::Message &message);

/// Only the binary encoding can have detached weights.
void printGraphDef(const tf::GraphDef &graphDef, const DetachedWeights &weights, Encoding encoding,
                   const ByteSink &sink);

} // namespace switchyard
