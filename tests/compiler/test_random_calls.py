"""A sample of the fuzzer of library calls. `python -m tools.fuzz.library` runs more."""

from collections import Counter

from seeds import seeds

from tools.fuzz.library import judge


def test_a_random_call_means_what_the_library_means(tmp_path):
    found = [outcome for seed in seeds(60) for outcome in judge(seed, tmp_path)]
    assert [report for _, report in found if report] == []
    assert Counter(kind for kind, _ in found)["derivatives agree"] > len(found) / 3
