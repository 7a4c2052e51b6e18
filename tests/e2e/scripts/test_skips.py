"""scripts/check_skips.py, on what real runs of CTest, pytest and cmocka leave."""

import os
import re
import sys

import pytest

from support.command import ROOT, run

pytestmark = pytest.mark.once
ALLOWED = "needs a machine without hardware counters"
PYTEST_FILE = f"""
import pytest
def test_passes(): print("filler " * 1000)
def test_allowed(): pytest.skip("{ALLOWED}")
def test_refused(): pytest.skip("needs a moon")
@pytest.mark.xfail
def test_fails(): assert False
"""
CMOCKA_FILE = """
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
static void lands_on_mars(void **state) { skip(); }
int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lands_on_mars)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""
PYTEST = f"{sys.executable} -m pytest -q -s -c {ROOT}/setup.cfg sample_test.py -k"
CASES = {
    "needs a moon": f'add_test(it {PYTEST} "passes or refused")',
    "expected to fail": f"add_test(it {PYTEST} fails)",
    "lands_on_mars": "add_test(it ./a.out)",
    "SKIP_RETURN_CODE=1": "add_test(it false)\n"
                          "set_tests_properties(it PROPERTIES SKIP_RETURN_CODE 1)",
    "disabled": "add_test(other true)\nadd_test(it true)\n"
                "set_tests_properties(it PROPERTIES DISABLED ON)",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skips")
    (folder / "sample_test.py").write_text(PYTEST_FILE)
    run(["cc", "-xc", "-", "-lcmocka"], input=CMOCKA_FILE, cwd=folder)
    return folder


def run_ctest(folder, tests):
    """Run the tests with the Makefile's own flags for their results."""
    flags = re.search(r"^RESULTS = (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1]
    (folder / "CTestTestfile.cmake").write_text(tests)
    run(["ctest", *flags.split(), "--test-dir", folder])


def check(folder, ci, status):
    return run([sys.executable, ROOT / "scripts/check_skips.py", folder / "results.xml"],
               env={**os.environ, "CI": ci}, status=status).stdout


@pytest.mark.parametrize("reason", CASES)
def test_a_skip_is_printed_and_fails_only_in_ci(folder, reason):
    run_ctest(folder, CASES[reason])
    assert f"{reason}  (not allowed in CI)" in check(folder, "true", status=1)
    assert reason in check(folder, "", status=0)


def test_a_listed_skip_is_printed_and_passes(folder):
    run_ctest(folder, f"add_test(it {PYTEST} allowed)")
    assert re.search(f"{ALLOWED}\n.*sample_test.py:4", check(folder, "true", status=0))
