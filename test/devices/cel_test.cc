#include <catch2/catch.hpp>

#include "absl/strings/str_cat.h"
#include "plugins/dra/selectors.h"
#include "scheduler/codec/devices.h"
#include "test/nvidia/objects.h"

namespace basalt::test {
namespace {

using Catch::Matchers::Contains;

SliceInfo EightGpus() { return codec::DecodeSlice(nvidia::GpuSlice("n", 8).Dump()).value(); }

// "true", "false", or the error. `A` and `C` are the first GPU's attributes and capacities.
std::string Answer(const std::string& expression) {
  const SliceInfo slice = EightGpus();
  const dra::Match match = dra::Selectors().Test(
      Symbol(absl::StrCat(
          "cel.bind(A, device.attributes['gpu.nvidia.com'], cel.bind(C, device.capacity['gpu.nvidia.com'], ",
          expression, "))")),
      slice.pool.driver, slice.devices.front());
  if (!match.error.empty()) return match.error.str();
  return match.matches ? "true" : "false";
}

}  // namespace

TEST_CASE("CEL expressions that hold") {
  for (const char* expression :
       {"1 + 2 * 3 - 4 / 2 % 3 == 5 && -9223372036854775808 < 0 && 0x1F == 31 && 7u / 2u == 3u && 1.5e1 == "
        "15.0",
        "0 == 0.0 && 0 != '0' && 1u < 2 && 'a' < 'b' && false < true && null == null && !!true && --1 == 1",
        "(true ? 1 : 2) == 1 && (false ? 1 : false ? 2 : 3) == 3",
        R"('\x41\101\u00e9\n' == "AAé\n" && r'\n'.size() == 2 && """a"b""" == 'a"b' && size(b'\xff') == 1)",
        "true // a comment\n && true",
        "2 in [1, 2,] && 'a' in {'a': 1} && {'a': [1]} == {'a': [1.0]} && [1] + [2] == [1, 2] && [[1]][0][0] "
        "== 1",
        "int('-5') == -5 && uint(3.9) == 3u && double('1.5') == 1.5 && string(1.5) == '1.5' && bool('true') "
        "&& string(bytes('a')) == 'a'",
        "[1, 2].all(x, x > 0) && [1, 2].exists(x, x == 2) && ![1, 1].exists_one(x, x == 1) && {'a': "
        "1}.all(k, k == 'a')",
        "[1, 2, 3].filter(x, x > 1).map(x, x * 2) == [4, 6] && [1, 2].map(x, x > 1, -x) == [-2]",
        "{'a': 1}.all(k, v, v == 1) && ['x'].transformList(i, v, i) == [0] && {'a': 1}.transformMap(k, v, v "
        "+ 1) == {'a': 2}",
        "A.missing == 1 || true",
        "!(A.missing == 1 && false)",
        "[0, 1].exists(x, 1 / x == 1)",
        "has(A.type) && !has(A.missing) && 'type' in A && !('other.com' in device.attributes) && "
        "size(device.attributes['other.com']) == 0",
        "A.?missing.orValue('x') == 'x' && A[?'type'].value() == 'gpu' && !A.?missing.more.hasValue() && "
        "[?optional.none(), ?optional.of(1)] == [1]",
        "optional.none().or(optional.of(1)).optMap(x, x + 1) == optional.of(2) && "
        "!optional.ofNonZeroValue('').hasValue()",
        "A.productName.lowerAscii().matches('^.*a100.*$') && A.productName.find('[0-9]+GB') == '40GB' && "
        "'a1b22'.findAll('[0-9]+') == ['1', '22']",
        "'héllo'.charAt(1) == 'é' && 'héllo'.indexOf('l') == 2 && 'héllo'.lastIndexOf('l') == 3 && "
        "'héllo'.substring(1, 3) == 'él'",
        "'a,b,'.split(',') == ['a', 'b', ''] && 'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'ab'.split('') == "
        "['a', 'b'] && ['a', 'b'].join('-') == 'a-b'",
        "'aaa'.replace('a', 'b', 2) == 'bba' && 'ab'.replace('', '-') == '-a-b-' && ' a "
        "'.trim().upperAscii() == 'A' && strings.quote('a\"') == '\"a\\\\\"\"'",
        "'%s %d %.1f %x 100%%'.format(['a', -1, 1.25, 255]) == 'a -1 1.2 ff 100%'",
        "[1, 2].isSorted() && [3, 1].min() == 1 && [3, 1].max() == 3 && [1, 2].sum() == 3 && [1, 2, "
        "1].lastIndexOf(1) == 2",
        "[3, 1, 3].distinct().sort().reverse() == [3, 1] && [[1], [2]].flatten().slice(1, 2) == [2] && "
        "lists.range(3).sortBy(x, -x) == [2, 1, 0]",
        "sets.contains([1, 2], [2]) && sets.equivalent([1, 1], [1]) && !sets.intersects([1], [2])",
        "C.memory == quantity('40960Mi') && C.memory.compareTo(quantity('40G')) > 0 && "
        "C.memory.sub(1).isLessThan(C.memory) && !isQuantity('4 Gi')",
        "quantity('1500m').add(quantity('500m')).asInteger() == 2 && !quantity('1m').isInteger() && "
        "sign(quantity('-1')) == -1",
        "A.driverVersion.isGreaterThan(semver('550.0.0')) && A.driverVersion.minor() == 126 && "
        "semver('v08.0', true) == A.cudaComputeCapability",
        "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && "
        "semver('1.0.0-a').isLessThan(semver('1.0.0+b')) && !isSemver('1.0')",
        "A.driverVersion != '580.126.20' && device.attributes['resource.kubernetes.io'].pcieRoot == "
        "'pci0000:60' && !device.allowMultipleAllocations"}) {
    CAPTURE(expression);
    CHECK(Answer(expression) == "true");
  }
}

TEST_CASE("a CEL error is neither yes nor no, and says what it is") {
  for (const auto& [expression, error] : std::vector<std::pair<std::string, std::string>>{
           {"A.missing == 1", "no such key: \"missing\""},
           {"A.missing == 1 && true", "no such key"},
           {"0 < '0'", "no such overload: <(int, string)"},
           {"A.driverVersion == '580.126.20'", "no such overload: Semver == string"},
           {"A.type", "its result is a string, not a bool"},
           {"9223372036854775807 + 1 > 0", "integer overflow"},
           {"1 % 0 == 0", "division by zero"},
           {"[1][1] == 1", "index out of bounds"},
           {"'a'.matches('(')", "is no regular expression"},
           {"true || url('x').getHost() == ''", "Basalt lacks the function \"url\""},
           {"1 +* 2", "unexpected \"*\" at character"},
           {"'open", "cannot read"},
           {std::string(300, '(') + "1" + std::string(300, ')'), "more than 250 levels"},
           {"'" + std::string(11'000, 'a') + "'", "more than 10240 bytes"},
           {"lists.range(2000).all(x, lists.range(2000).all(y, true))", "more than 1000000 steps"},
           {"lists.range(9223372036854775807) == [] || true", "more than 1000000 steps"}}) {
    CAPTURE(expression);
    CHECK_THAT(Answer(expression), Contains(error));
  }
}

TEST_CASE("a selector is evaluated once for each kind of device") {
  const auto [expression, matches, evaluations] = GENERATE(table<std::string, int, int>(
      {{"device.attributes['gpu.nvidia.com'].type == 'gpu'", 8, 1},
       {"device.attributes['resource.kubernetes.io'].pcieRoot.endsWith('1')", 2, 4},
       {"device.attributes['resource.kubernetes.io'].pcieRoot.endsWith('0') || "
        "device.attributes['gpu.nvidia.com'].uuid.endsWith('7')",
        3, 7},
       {"device.attributes['gpu.nvidia.com'].exists(k, v, v == 'GPU-n-3')", 1, 8}}));
  const SliceInfo slice = EightGpus();
  dra::Selectors selectors;
  CHECK(std::ranges::count_if(slice.devices, [&, text = Symbol(expression)](const Device& device) {
          return selectors.Test(text, slice.pool.driver, device).matches;
        }) == matches);
  CHECK(selectors.evaluations() == evaluations);
}

TEST_CASE("a selector that is slow on every device is given up") {
  const Symbol slow(
      "lists.range(400).all(x, lists.range(400).all(y, true)) && device.attributes['gpu.nvidia.com'].uuid != "
      "''");
  const SliceInfo slice = codec::DecodeSlice(nvidia::GpuSlice("n", 100).Dump()).value();
  dra::Selectors selectors;
  for (const Device& device : slice.devices) selectors.Test(slow, slice.pool.driver, device);
  CHECK(selectors.evaluations() < 25);
  CHECK_THAT(selectors.FaultOf(slow), Contains("too many steps"));
}

}  // namespace basalt::test
