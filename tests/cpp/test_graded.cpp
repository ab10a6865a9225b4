// The default method and the arithmetic of a fix. The folder graded has a file for each subject.
// `.ci/sanitize` runs this under ASan and UBSan. tests/methods compares it with the reference.
#include <cstdio>

void test_matching();
void test_crafted_arrays();
void test_fitting();
void test_fixes();

int main() {
    test_matching();
    test_crafted_arrays();
    test_fitting();
    test_fixes();
    std::puts("the default method passed");
}
