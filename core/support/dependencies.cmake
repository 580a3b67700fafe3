# ICU's headers decode and encode UTF-8 and UTF-16 by themselves, so its large libraries are not linked.
find_path(icu_headers unicode/utf8.h REQUIRED)
target_include_directories(switchyard_core SYSTEM PUBLIC ${icu_headers})
