#include "core/listing/mentions.h"

#include "core/listing/tokens.h"

namespace switchyard::listing {
namespace {

/// Where `text` stands in `code` and is no part of a longer name or of a key.
size_t findWhole(std::string_view code, std::string_view text, size_t from)
{
    const auto continuesName = [code](size_t at) {
        return at < code.size() && (isNameCharacter(code[at]) || code[at] == '"');
    };
    size_t at = code.find(text, from);
    while (at != code.npos && (continuesName(at - 1) || continuesName(at + text.size())))
        at = code.find(text, at + 1);
    return at;
}

} // namespace

std::vector<Mention> locatePhrases(std::string_view code, const std::vector<Phrase> &phrases)
{
    struct Room {
        size_t begin;
        size_t end;
        /// Operands mostly stand in the order in which they were spelled, so the search goes on from the last.
        size_t next;
    };
    std::vector<Room> rooms = {{0, code.size(), 0}};
    std::vector<Mention> mentions;
    for (const Phrase &phrase : phrases) {
        rooms.resize(phrase.depth + 1);
        Room &room = rooms.back();
        size_t at = findWhole(code.substr(0, room.end), phrase.text, room.next);
        if (at == code.npos)
            at = findWhole(code.substr(0, room.end), phrase.text, room.begin);
        if (at == code.npos) {
            rooms.push_back({});
            continue;
        }
        room.next = at + phrase.text.size();
        mentions.push_back({phrase.value, at, room.next, phrase.isVariable});
        rooms.push_back({at, room.next, at});
    }
    return mentions;
}

} // namespace switchyard::listing
