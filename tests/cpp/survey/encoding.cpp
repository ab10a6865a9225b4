// Turning a user's scan into a row of readings: MACs, dense rows, fill values and their order.
#include <limits>
#include <string_view>

#include "../check.hpp"
#include "survey/macs.hpp"
#include "survey/scan_builder.hpp"

using namespace vtrs::survey;

namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <class T>
bool equal(const T* items, std::size_t size, const std::vector<T>& expected) {
    return std::vector<T>(items, items + size) == expected;
}

std::int64_t mac_of(std::string_view text) {
    const std::vector<unsigned char> exact(text.begin(), text.end());  // so that ASan sees its end
    return parse_mac(exact.data(), exact.size());
}

void test_macs() {
    for (const char* text : {"02:aB:00:00:0f:ff", "02-ab-00-00-0F-FF", "02ab.0000.0fff",
                             "02ab00-000fff", "02AB00000FFF"})
        CHECK(mac_of(text) == 0x02AB00000FFF);
    for (const char* text : {"", "02:ab:00:00:0f", "02:ab:00:00:0f:fg", "02:ab:00:00 0f:ff"})
        CHECK(mac_of(text) == kNoMac);

    MacColumns columns;
    for (std::int32_t n = 0; n < 1000; ++n) columns.put(std::int64_t{n} << 24, n);
    for (std::int32_t n = 0; n < 1000; ++n) CHECK(columns.get(std::int64_t{n} << 24, -7) == n);
    CHECK(columns.get(1, -7) == -7);
}

void test_dense_rows() {
    std::vector<double> cells(27, kNan);
    std::fill_n(cells.begin() + 8, 8, 100);
    cells[3] = -60;
    cells[26] = -70;
    ScanBuilder scan;
    scan.assign_row(cells.data(), sizeof(double), cells.size(), 100);
    CHECK(equal(scan.aps(), scan.size(), {3, 26}) && equal(scan.rss(), scan.size(), {-60, -70}));
    scan.assign_row(&cells.back(), -std::ptrdiff_t{sizeof(double)}, cells.size(), 100);
    CHECK(equal(scan.aps(), scan.size(), {0, 23}));
    scan.assign_row(cells.data(), sizeof(double), cells.size(), kNan);
    CHECK(scan.size() == 10 && find_invalid(scan.rss(), scan.size()) == 1);
}

// Three repeats of a number make it a fill value.
FillFilter simple_filter() {
    return FillFilter(std::vector<double>(kLevels, 3).data(), std::vector<double>(kLevels).data(),
                      2);
}

void test_fill_values() {
    const std::int64_t offsets[] = {0, 4, 4, 7, 14};
    const double rss[] = {-99,   -50,   -99,   -99,                  // repeated
                          -99.5, -99.5, -99.5,                       // not whole
                          -99,   -99,   -99,   -98, -98, -97, -97};  // among others like it
    CHECK(simple_filter().find_all(offsets, 4, rss) == std::vector<std::int64_t>({0, 2, 3}));
}

void test_a_scan_is_sorted_and_renumbered_with_its_ages() {
    ScanBuilder scan;
    scan.start(8);
    scan.add(4, -40, 1);
    scan.add(kUnknownAp, -50, 2);
    scan.add(kUnknownAp, -55, 30);  // stale, so it does not count
    scan.add(1, -60, 3);
    scan.add(0, -70, 4);
    for (const std::int32_t ap : {2, 3, kUnknownAp}) scan.add(ap, -110, 0);
    CHECK(throws<std::runtime_error>([&] { scan.add(5, -80, 0); }));

    scan.drop_fill_values(simple_filter());
    CHECK(scan.sort_known() == kUnknownAp);
    const std::int32_t columns[] = {0, -1, 1, 2, 3};
    scan.renumber(columns);
    CHECK(equal(scan.aps(), scan.size(), {0, 3}) && equal(scan.rss(), scan.size(), {-70, -40}));
    CHECK(equal(scan.ages(), scan.size(), {4, 1}) && scan.unknown() == 2);
}

void test_a_repeated_ap_is_found() {
    ScanBuilder scan;
    for (const std::int32_t size : {3, 2000}) {
        scan.start(static_cast<std::size_t>(size) + 1);
        for (std::int32_t ap = size; ap > 0; --ap) scan.add(ap, -60, 0);
        scan.add(2, -61, 0);
        CHECK(scan.sort_known() == 2 && std::is_sorted(scan.aps(), scan.aps() + scan.size()));
    }
}

}  // namespace

void test_encoding() {
    test_macs();
    test_dense_rows();
    test_fill_values();
    test_a_scan_is_sorted_and_renumbered_with_its_ages();
    test_a_repeated_ap_is_found();
}
