#include "scheduler/base/text.h"

#include <catch2/catch.hpp>

#include "scheduler/base/symbol.h"

namespace basalt {

TEST_CASE("durations have Go's syntax") {
  CHECK(ParseDuration("600s").value() == absl::Minutes(10));
  CHECK(ParseDuration(" 1h30m ").value() == absl::Minutes(90));
  CHECK(ParseDuration("1.5h").value() == absl::Minutes(90));
  CHECK(ParseDuration("500µs").value() == absl::Microseconds(500));
  CHECK(ParseDuration("0").value() == absl::ZeroDuration());
  for (const char* text : {"", "600", "1d", "inf", "ten minutes"}) {
    CAPTURE(text);
    CHECK_FALSE(ParseDuration(text).ok());
  }
}

TEST_CASE("times are RFC 3339") {
  CHECK(basalt::FormatTime(ParseTime("2026-01-01T14:00:00.75+02:00").value()) == "2026-01-01T12:00:00Z");
  CHECK(basalt::FormatTime(ParseTime(" 2026-01-01T12:00:00Z\n").value()) == "2026-01-01T12:00:00Z");
  for (const char* text : {"", "2026-01-01", "2026-01-01T12:00:00", "infinite-future", "1767268800"}) {
    CAPTURE(text);
    CHECK_FALSE(ParseTime(text).ok());
  }
}

TEST_CASE("users' text is escaped and cut for messages") {
  CHECK(Quote("a\"b\n") == R"("a\"b\n")");
  CHECK(Quote(std::string(10'000, 'x')).size() < 300);
}

TEST_CASE("a symbol's text is freed with its last copy") {
  const size_t before = Symbol::LiveCount();
  {
    const Symbol symbol("only here");
    CHECK(symbol == Symbol("only here"));
    CHECK(symbol < Symbol("only there"));
    CHECK(Symbol::LiveCount() == before + 1);
  }
  CHECK(Symbol::LiveCount() == before);
}

}  // namespace basalt
