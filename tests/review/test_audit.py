"""The audit page, in real browsers."""

import contextlib
import shutil
from pathlib import Path

import pytest
from commands import vjpgen
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from vjpgen import generated
from vjpgen.registry.portable import from_portable
from vjpgen.registry.registry import built_in_rules
from vjpgen.review.audit_page import audit_page
from vjpgen.review.cards import Card
from vjpgen.review.dossier import Standing
from vjpgen.review.typesetting import typeset_formulas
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
cancels: {inputs: [x], definition: expm1(x), forward: exp(x) - 1}
quarter: {inputs: [x], definition: half(x) / 2}
""",
}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("audit")):
        for name, text in RULES.items():
            Path("rules", name).parent.mkdir(parents=True, exist_ok=True)
            Path("rules", name).write_text(text)
        result = vjpgen("audit", "rules", "-o", "report.html")
        assert (result.exit_code, result.output) == (1, "Wrote report.html. 4 of 6 rules passed.\n")
        return Path("report.html").resolve()


def unverified(rule, standing, code=""):
    """Layout and navigation need no true verdict, and verifying takes minutes."""
    verdict = Verdict.TESTED if standing is Standing.TESTED else Verdict.PROVED
    report = Report(verdict, detail="It would take too long, since it rests on softmax")
    linked = built_in_rules().keys() - {rule.name}
    return Card(rule, report, standing, typeset_formulas(rule, (), linked), linked, vjp=code)


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    """Enough rules to scroll through."""
    names = "cumsum einsum logsumexp sum tanh exp log mean max sqrt softmax log_softmax layer_norm"
    tested = [built_in_rules()[x] for x in ("scaled_dot_product_attention", "prod")]
    cards = [unverified(built_in_rules()[x], Standing.PROVED) for x in names.split()]
    path = tmp_path_factory.mktemp("audit") / "listing.html"
    path.write_text(audit_page(cards + [unverified(x, Standing.TESTED) for x in tested], "some"))
    return path


@pytest.fixture(scope="module")
def every_rule(tmp_path_factory):
    """A page that frames them all, since no browser's window is as narrow as a phone."""
    long = "a_name_that_is_far_too_long_for_any_line_of_a_phone"
    terms = " + ".join(f"{i} * {long}" for i in range(2, 8))
    formula = f"sqrt({terms}) ** ({terms}) / where(x > 0, conj({long}), sum({terms}, 0))"
    hard = from_portable({long: {"inputs": ["x", long], "definition": formula}}, long)
    code = Path(generated.__file__).with_name("layer_norm.py").read_text()
    cards = [unverified(hard, standing, code) for standing in list(Standing)[:-1]]
    cards += [unverified(rule, Standing.PROVED) for rule in built_in_rules().values()]
    folder = tmp_path_factory.mktemp("audit")
    page = audit_page(cards, "all").replace('<details class="rule"', '<details open class="rule"')
    (folder / "all.html").write_text(page)
    (folder / "frame.html").write_text('<iframe src="all.html" width="390" height="800"></iframe>')
    return folder / "frame.html"


def chromium(driver):
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # so the browser is offline
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox(driver):
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


@pytest.fixture(scope="module", params=["chromedriver", "geckodriver"])
def browser(request):
    driver = shutil.which(request.param)
    if not driver:
        pytest.skip(f"needs {request.param} and its browser")
    with (chromium if request.param == "chromedriver" else firefox)(driver) as opened:
        opened.set_window_size(1280, 700)
        yield opened


def visit(browser, path):
    browser.get("about:blank")  # or else it might only move within the page
    browser.get(path.as_uri())
    yield browser
    if browser.name == "chrome":  # Firefox gives no log
        assert browser.get_log("browser") == []  # no error, and nothing that its policy blocked


@pytest.fixture
def page(browser, report):
    yield from visit(browser, report)


@pytest.fixture
def long_page(browser, listing):
    yield from visit(browser, listing)


def found(page, selector):
    return page.find_elements(By.CSS_SELECTOR, selector)


def shown(page, selector=".rule h2"):
    script = """return [...document.querySelectorAll(arguments[0])]
        .filter((x) => x.checkVisibility()).map((x) => x.innerText.trim())"""
    return page.execute_script(script, selector)


def is_in_view(page, selector):
    """Whether its top and its bottom are on the screen, with nothing over them."""
    script = """const x = document.querySelector(arguments[0]), box = x.getBoundingClientRect();
        return [box.top + 2, box.bottom - 2].every(
            (y) => x.contains(document.elementFromPoint(box.left + 2, y)))"""
    return page.execute_script(script, selector)


def press(page, *keys):
    ActionChains(page).send_keys(*keys).perform()


def choose(page, **choices):
    for name, text in choices.items():
        Select(found(page, f"[name={name}]")[0]).select_by_visible_text(text)


def filters(page):
    return [x.get_property("value") for x in found(page, "#filters [name]")]


def expect_at(page, rule):
    name = f"#rule-{rule}[open] h2"
    WebDriverWait(page, 10, 0.05).until(
        lambda _: page.current_url.endswith(f"#rule-{rule}") and is_in_view(page, name)
    )


def test_the_weakest_come_first(page):
    assert shown(page) == ["wrong", "cancels", "half", "ramp", "quarter", "total"]
    rows = ["sums 1 1 2", 'a "<b> 1', "layers 1"]
    assert [" ".join(x.split()) for x in shown(page, "#summary tbody tr")] == rows
    verdicts = ["refuted", "inaccurate", "proved, with limits", "proved"]
    assert shown(page, "#summary thead .count") == verdicts
    assert "but the derivative is" in shown(page, ".fault")[0]
    assert "calls.py" in shown(page, "#trusted th")


def test_search_and_filters(page):
    (search,) = found(page, "[name=words]")
    search.send_keys("SUM( vector")
    assert (shown(page), shown(page, "output")) == (["total"], ["1 of 6"])
    search.send_keys("?")
    assert (shown(page), shown(page, "#none")) == ([], ["No rule matches."])
    found(page, "button[data-family=sums]")[0].click()
    assert shown(page) == ["wrong", "cancels", "quarter", "total"]
    choose(page, verdict="proved")
    assert shown(page) == ["quarter", "total"]
    found(page, "tfoot button")[0].click()
    choose(page, trait="stated kinks")
    assert shown(page) == ["ramp"]
    found(page, "#clear")[0].click()
    assert (filters(page), shown(page, "output")) == ([""] * 4, ["6 of 6"])


def test_a_link_opens_a_rule_with_its_formulas_beside_its_code(page, report):
    page.get("about:blank")
    page.get(f"{report.as_uri()}#rule-half")
    expect_at(page, "half")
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
    for part in (".about", ".signature", ".lines", ".written", ".generated .more", ".facts"):
        assert MARKUP in found(page, f"#rule-ramp {part}")[0].get_attribute("textContent")
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_card_starts_with_what_falls_short(page):
    found(page, "#unfold")[0].click()
    wrong, cancels, half, ramp, *_ = shown(page, ".body > :first-child")
    assert "but the derivative is" in wrong
    assert cancels.startswith("In float32, at x = ")
    assert half.startswith("Accurate in float32 only where x < 9.")
    assert ramp.startswith("ramp(x")
    assert shown(page, "#rule-wrong .fault pre code")[0].startswith("backward: ")
    limits, stable = shown(page, "#rule-cancels .fault pre code")
    assert (limits[:9], stable[:17]) == ("limits: {", "forward: expm1(x)")
    assert "def pullback" in shown(page, "#rule-cancels .generated")[0]
    assert "g is the gradient of a loss in out" in shown(page, "#rule-half .formulas")[0]


def test_a_rule_in_a_formula_is_a_link(page):
    page.execute_script("location.hash = 'rule-quarter'")
    found(page, "#rule-quarter .lines a")[0].click()
    expect_at(page, "half")


def test_a_rule_that_another_rests_on_is_a_link(long_page):
    found(long_page, "#rule-prod h2")[0].click()
    assert shown(long_page, ".body > :first-child")[0].startswith("Not proved, only tested: It")
    (link,) = found(long_page, "#rule-prod .caveat a")  # although `take` is a rule too
    link.click()
    expect_at(long_page, "softmax")


def test_a_match_comes_into_view(long_page):
    page = long_page
    for narrow, first in (
        (lambda: choose(page, family="reductions"), "prod"),
        (lambda: press(page, "/", "layer_norm"), "layer_norm"),
    ):
        page.execute_script("location.hash = 'rule-softmax'")
        expect_at(page, "softmax")
        page.execute_script("scrollBy(0, 5000)")
        narrow()
        assert shown(page)[0] == first
        assert is_in_view(page, f"#rule-{first} h2")
        page.execute_script("location.hash = 'trusted'")


def test_the_best_match_comes_first(long_page):
    page = long_page
    search = found(page, "[name=words]")[0]

    def matches(words):
        search.send_keys(Keys.CONTROL, "a")
        search.send_keys(words)
        return shown(page)

    everything = shown(page)
    assert matches("sum")[0] == "sum"
    assert set(shown(page)[1:4]) == {"cumsum", "einsum", "logsumexp"}
    assert matches(Keys.BACKSPACE) == everything
    assert set(matches("not proved")) == {"prod", "scaled_dot_product_attention"}
    assert matches("Not proved attention") == ["scaled_dot_product_attention"]
    assert matches("LayerNorm") == ["layer_norm"]
    search.send_keys(Keys.ENTER)
    expect_at(page, "layer_norm")


def test_back_returns_to_the_rule_before_and_to_its_filters(long_page):
    page = long_page
    choose(page, family="nn", verdict="tested")
    page.execute_script("location.hash = 'rule-softmax'")
    expect_at(page, "softmax")
    assert filters(page) == [""] * 4
    press(page, "/", "layer_norm")
    found(page, "#rule-layer_norm h2")[0].click()
    expect_at(page, "layer_norm")
    page.back()
    expect_at(page, "softmax")
    assert (filters(page), len(shown(page))) == ([""] * 4, 15)
    page.back()
    for _ in range(2):
        assert filters(page) == ["", "nn", "tested", ""]
        assert shown(page) == ["scaled_dot_product_attention"]
        page.get("about:blank")
        page.back()


def test_an_unknown_rule_is_said_to_be_so(long_page):
    long_page.execute_script("location.hash = 'rule-%3Cb%3Enöne%'")
    assert shown(long_page, "#unknown") == ["There is no rule named “<b>nöne%” on this page."]
    assert is_in_view(long_page, "#unknown")


def test_the_bar_never_covers_the_focused_row(long_page):
    page = long_page
    page.execute_script("location.hash = 'rule-softmax'")
    expect_at(page, "softmax")
    for _ in range(3):
        ActionChains(page).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        assert is_in_view(page, ".rule > summary:focus")


# What is cut off by its card or the window, spills out of its own box, or is not drawn at all.
CLIPPED = """
const faults = new Set(), page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.add("the page");
for (const part of document.querySelectorAll("table, .lines, .generated > pre")) {
  const room = part.closest(".sides > *, section").getBoundingClientRect();
  const name = part.closest("[id]").id;
  if (part.scrollWidth > part.clientWidth + 1) faults.add(name);
  const inside = part.querySelectorAll("span:not(pre *), :is(mi, mn, mo, mtext):not(:empty)");
  for (const x of [part, ...inside]) {
    const box = x.getBoundingClientRect();
    if (!box.width || box.left < room.left - 3 || box.right > room.right + 1) {
      faults.add(`${name}: ${x.textContent.slice(0, 30)}`);
    }
  }
}
return [document.querySelectorAll(".rule[open] .formulas").length, [...faults]];
"""


def test_nothing_is_clipped_in_any_built_in_rule(browser, every_rule):
    browser.get(every_rule.as_uri())
    (frame,) = found(browser, "iframe")
    for width in (390, 1280):
        browser.execute_script("arguments[0].width = arguments[1]", frame, width)
        browser.switch_to.frame(frame)
        WebDriverWait(browser, 20).until(
            lambda x, w=width: x.execute_script("return innerWidth") == w
        )
        count, clipped = browser.execute_script(CLIPPED)
        browser.switch_to.default_content()
        assert count > len(built_in_rules())
        assert not clipped, "\n".join([f"At {width} px:", *clipped])


def test_every_built_in_rule_has_a_summary():
    assert [x for x, rule in built_in_rules().items() if not rule.declaration.spec.summary] == []


def test_a_file_of_the_users_own_is_not_replaced(here):
    Path("report.html").write_text("Mine.")
    for name, cause in (("report.html", "did not write this"), ("report.py", "end in .html")):
        result = vjpgen("audit", "-o", name)
        assert result.exit_code == 2
        assert cause in result.stderr
    assert Path("report.html").read_text() == "Mine."
