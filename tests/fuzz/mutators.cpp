#include "tests/fuzz/mutators.h"

#include "core/io/wire_format.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

namespace switchyard::fuzz {
namespace {

constexpr int deepestMutated = 40;

int64_t awkwardNumber(Mutation &mutation)
{
    constexpr int64_t edges[] = {-1,        -2,        255,       1000,      1 << 16,  INT32_MAX,
                                 INT32_MIN, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN};
    const size_t kind = mutation.below(3);
    return kind == 0 ? edges[mutation.below(std::size(edges))]
                     : static_cast<int64_t>(mutation.below(kind == 1 ? 4 : 24));
}

/// A field at any depth. Fields with the same `kind` were reached through the same field numbers.
struct Place {
    WireField field;
    int parent = -1;
    int depth = 0;
    size_t kind = 0;
    bool isMessage = false;
};

/// Empty unless the bytes are a whole message. A name may parse as one by chance.
std::vector<WireField> fieldsOf(std::string_view bytes)
{
    std::vector<WireField> fields;
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return std::isprint(byte); }))
        return fields;
    WireReader reader(bytes);
    while (const auto field = reader.next())
        fields.push_back(*field);
    return reader.isDamaged() ? std::vector<WireField>() : fields;
}

std::vector<Place> placesIn(std::string_view bytes)
{
    std::vector<Place> places;
    for (const WireField &field : fieldsOf(bytes))
        places.push_back({.field = field, .kind = field.number});
    for (int next = 0; next < std::ssize(places); ++next) {
        const Place outer = places[next];
        if (!outer.field.isBytes || outer.depth == deepestMutated)
            continue;
        for (const WireField &field : fieldsOf(outer.field.payload)) {
            places[next].isMessage = true;
            places.push_back({field, next, outer.depth + 1, outer.kind * 1009 + field.number});
        }
    }
    return places;
}

std::string bytesField(uint32_t number, std::string_view payload)
{
    std::string field;
    appendVarint(field, uint64_t{number} << 3 | 2);
    appendVarint(field, payload.size());
    return field.append(payload);
}

std::string varintField(uint32_t number, int64_t value)
{
    std::string field;
    appendVarint(field, uint64_t{number} << 3);
    appendVarint(field, value);
    return field;
}

/// A field of the same kind from the donor, such as another node's op or input; failing that, the same field.
std::string_view counterpart(const Place &place, std::vector<Place> donors, Mutation &mutation)
{
    std::erase_if(donors, [&place](const Place &donor) { return donor.kind != place.kind; });
    return donors.empty() ? place.field.whole : donors[mutation.below(donors.size())].field.whole;
}

/// For a packed list, or the bytes of a tensor.
std::string withAwkwardNumber(std::string payload, Mutation &mutation)
{
    const int64_t number = awkwardNumber(mutation);
    const size_t width = mutation.below(2) ? 4 : 8;
    if (payload.size() < width || payload.size() % width != 0) {
        payload.resize(mutation.below(payload.size() + 1));
        appendVarint(payload, number);
        return payload;
    }
    return payload.replace(mutation.below(payload.size() / width) * width, width,
                           reinterpret_cast<const char *>(&number), width);
}

/// What is to stand in the place of a field.
std::string changed(const Place &place, std::string_view donor, Mutation &mutation)
{
    const WireField &field = place.field;
    const size_t choice = mutation.below(10);
    if (choice == 0)
        return {};
    if (choice == 1)
        return std::string(field.whole).append(counterpart(place, placesIn(donor), mutation));
    if (choice == 2)
        return std::string(field.whole) + varintField(1 + mutation.below(10), awkwardNumber(mutation));
    if (field.isVarint)
        return varintField(field.number, awkwardNumber(mutation));
    if (choice < 7 || place.isMessage || !field.isBytes)
        return std::string(counterpart(place, placesIn(donor), mutation));
    std::string payload(field.payload);
    if (choice == 7)
        mutation.scramble(payload);
    return bytesField(field.number, choice == 7 ? payload : withAwkwardNumber(payload, mutation));
}

std::string replacedIn(std::string_view whole, std::string_view part, std::string_view replacement)
{
    return std::string(whole).replace(part.data() - whole.data(), part.size(), replacement);
}

using Json = nlohmann::json;

/// Empty unless the text is an object or a list of moderate depth.
std::vector<Json *> valuesIn(std::string_view text, Json &json)
{
    bool isTooDeep = false;
    const auto noteDepth = [&isTooDeep](int depth, Json::parse_event_t, Json &) {
        isTooDeep = isTooDeep || depth > deepestMutated;
        return true;
    };
    json = Json::parse(text, noteDepth, false);
    if (isTooDeep || !json.is_structured())
        return {};
    std::vector<Json *> values = {&json};
    for (size_t next = 0; next < values.size(); ++next) {
        if (Json &outer = *values[next]; outer.is_structured()) {
            for (Json &inner : outer)
                values.push_back(&inner);
        }
    }
    return values;
}

} // namespace

bool mutateMessage(std::string &bytes, std::string_view donor, Mutation &mutation)
{
    const std::vector<Place> places = placesIn(bytes);
    if (places.empty())
        return false;
    const Place *place = &places[mutation.below(places.size())];
    std::string replacement = changed(*place, donor, mutation);
    for (; place->parent >= 0; place = &places[place->parent]) {
        const WireField &outer = places[place->parent].field;
        replacement = bytesField(outer.number, replacedIn(outer.payload, place->field.whole, replacement));
    }
    bytes = replacedIn(bytes, place->field.whole, replacement);
    return true;
}

bool mutateJson(std::string &bytes, std::string_view donor, Mutation &mutation)
{
    Json json;
    Json donorJson;
    const std::vector<Json *> values = valuesIn(bytes, json);
    const std::vector<Json *> donors = valuesIn(donor, donorJson);
    if (values.empty() || donors.empty())
        return false;
    Json &value = *values[mutation.below(values.size())];
    const Json &given = *donors[mutation.below(donors.size())];
    const size_t choice = mutation.below(8);
    if (choice == 0) {
        const Json oddities[] = {nullptr, true, 1e300, -0.5, "", Json::array(), Json::object()};
        value = oddities[mutation.below(std::size(oddities))];
    } else if (choice == 1) {
        value = given;
    } else if (value.is_string()) {
        mutation.scramble(value.get_ref<std::string &>());
    } else if (!value.is_structured()) {
        value = awkwardNumber(mutation);
    } else if (choice < 5 && !value.empty()) {
        value.erase(std::next(value.begin(), static_cast<ptrdiff_t>(mutation.below(value.size()))));
    } else if (value.is_array()) {
        value.push_back(value.empty() || choice == 5 ? given : Json(value.back()));
    } else if (given.is_object()) {
        value.insert(given.begin(), given.end());
    }
    bytes = json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return true;
}

} // namespace switchyard::fuzz
