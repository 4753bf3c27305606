"""The examples of the adapters' page, which need both frameworks."""

import doctest

import pytest
from commands import ROOT


def test_the_examples_do_what_the_page_says():
    pytest.importorskip("torch")
    pytest.importorskip("jax")
    failed, tried = doctest.testfile(str(ROOT / "docs/adapters.md"), module_relative=False)
    assert tried and not failed
