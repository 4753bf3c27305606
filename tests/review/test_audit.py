"""The audit page, in a real browser."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import vjpgen
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from vjpgen.code_checks.examine import Outcome, program_of
from vjpgen.registry.portable import from_portable
from vjpgen.review.curves import curves_of
from vjpgen.review.dossier import Dossier
from vjpgen.review.plots import charts
from vjpgen.verify.verdict import Report, Verdict

MARKUP = "</script></pre><img src=x onerror=document.title=1> &amp; {{ 7 * 7 }}"
RULES = {
    "layers/ramps.yaml": f"""
ramp:
  summary: "{MARKUP}"
  inputs: [x]
  params: {{mode: "{MARKUP}"}}
  definition: |
    # {MARKUP}
    maximum(x, 0) if mode == "{MARKUP}" else x
  backward: g * (x > 0) if mode == "{MARKUP}" else g
  kinks: {{"(x == 0) & (mode == '{MARKUP}')": 0}}
""",
    'a "<b>.yaml': """
half: {inputs: [x], definition: x / 2, limits: {float32: x < 9}}
""",
    "sums.yaml": """
total: {summary: Add up a vector., inputs: {x: n}, definition: sum(x)}
wrong: {inputs: [x], definition: 2 * x, backward: g}
""",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("audit")):
        for name, text in RULES.items():
            Path("rules", name).parent.mkdir(parents=True, exist_ok=True)
            Path("rules", name).write_text(text)
        result = vjpgen("audit", "rules", "-o", "report.html")
        assert (result.exit_code, result.output) == (1, "Wrote report.html. 3 of 4 rules passed.\n")
        return Path("report.html").resolve()


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.skip("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # so the browser is offline
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, report):
    browser.get(report.as_uri())
    yield browser
    assert browser.get_log("browser") == []  # no error, and nothing that its policy blocked


def found(page, selector):
    return page.find_elements(By.CSS_SELECTOR, selector)


def shown(page, selector=".rule h2"):
    return [x.text for x in found(page, selector) if x.is_displayed()]


def test_the_weakest_come_first(page):
    assert shown(page) == ["wrong", "half", "ramp", "total"]
    rows = ["sums 1 1", 'a "<b> 1', "layers 1"]
    assert [" ".join(x.split()) for x in shown(page, "#summary tbody tr")] == rows
    assert shown(page, "#summary thead .count") == ["refuted", "proved, with limits", "proved"]
    assert "but the derivative is" in shown(page, ".fault")[0]
    assert "calls.py" in shown(page, "#trusted th")


def test_search_and_filters(page):
    (search,) = found(page, "[name=words]")
    search.send_keys("SUM( vector")
    assert (shown(page), shown(page, "output")) == (["total"], ["1 of 4"])
    search.send_keys("?")
    assert (shown(page), shown(page, "#none")) == ([], ["No rule matches."])
    found(page, "button[data-family=sums]")[0].click()
    assert shown(page) == ["wrong", "total"]
    Select(found(page, "[name=verdict]")[0]).select_by_visible_text("proved")
    assert shown(page) == ["total"]
    found(page, "tfoot button")[0].click()
    Select(found(page, "[name=trait]")[0]).select_by_visible_text("stated kinks")
    assert shown(page) == ["ramp"]


def test_a_link_opens_a_rule_with_its_formulas_beside_its_code(page, report):
    page.get(f"{report.as_uri()}#rule-half")
    above, below = (x.rect for x in found(page, "#rule-half mfrac > *"))
    assert above["y"] + above["height"] <= below["y"]
    (code,) = found(page, "#rule-half .generated > pre")
    assert "def pullback" in code.text
    assert code.rect["x"] > below["x"] + below["width"]
    widths = [x.rect["width"] for x in found(page, "#rule-half .curve")]
    assert len(widths) == 4
    assert min(widths) > 200
    assert not found(page, "#rule-total svg")


def test_a_rules_text_stays_text(page):
    found(page, "#unfold")[0].click()
    assert page.title == "Gradient audit of rules"
    assert (found(page, "img, b"), len(found(page, "script"))) == ([], 1)
    for part in (".about", ".signature", "math", ".written", ".generated .more", ".facts"):
        assert MARKUP in found(page, f"#rule-ramp {part}")[0].get_attribute("textContent")
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.set_window_size(500, 800)
    found(page, "#unfold")[0].click()
    overflow = page.execute_script("return document.documentElement.scrollWidth - innerWidth")
    page.set_window_size(1280, 900)
    assert overflow <= 0


def test_a_file_of_the_users_own_is_not_replaced(here):
    Path("report.html").write_text("Mine.")
    for name, cause in (("report.html", "did not write this"), ("report.py", "end in .html")):
        result = vjpgen("audit", "-o", name)
        assert result.exit_code == 2
        assert cause in result.stderr
    assert Path("report.html").read_text() == "Mine."


def curves(**keys):
    rule = from_portable({"f": {"inputs": ["x"], **keys}}, "f")
    return curves_of(Dossier(program_of(rule), Outcome(Report(Verdict.PROVED))))


def test_curves_keep_to_the_domain():
    along_x, along_y = curves(inputs=["x", "y"], definition="y * log(x)", domain="x < 3")
    x = np.where((along_x.x > 0) & (along_x.x < 3), along_x.x, np.nan)
    np.testing.assert_allclose(along_x.value, along_x.fixed["y"] * np.log(x))
    np.testing.assert_allclose(along_x.slope, along_x.fixed["y"] / x)
    np.testing.assert_allclose(along_y.slope, np.log(along_y.fixed["x"]))


def test_the_error_shows_a_cancellation():
    (found,) = curves(definition="exp(x) - 1")
    x = found.wide_x.astype(np.float32)[np.abs(found.wide_x) < 1e-3]
    true = np.expm1(x.astype(float))
    errors = found.errors["float32"][np.abs(found.wide_x) < 1e-3]
    np.testing.assert_allclose(errors, np.abs((np.exp(x) - 1) / true - 1), rtol=1e-3, atol=2e-7)
    assert errors.max() > 0.01


def test_a_line_breaks_at_a_jump_and_not_at_a_kink():
    value, slope, _ = charts(*curves(definition="abs(x)"))
    assert (value.paths["value"].count("M"), slope.paths["slope"].count("M")) == (1, 3)
