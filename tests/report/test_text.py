import math
from types import SimpleNamespace

import pytest

from support.pages import Page
from trialflow.report import quarto, wording
from trialflow.report.benchmark import verdict

AWKWARD = [
    "*bold* _x_ `code` [link](x.html) ![](x.png)",
    "<script>alert(1)</script> &amp; <!-- x -->",
    "{{< include absent.qmd >}} {{< env HOME >}} {{ 7 * 7 }}",
    "$x^2$ \\alpha @cite ^[note] a|b",
    "# heading",
    "1. item",
    "::: div",
    "```{python}",
    "--- -- ... 'single' \"double\"",
]


def test_users_text_stays_text_through_quarto(tmp_path):
    template = "---\npagetitle: trialflow report\nformat: {html: {minimal: true}}\n---\n"
    body = "{% for text in texts %}\n{{ text }}\n\n| a |\n|---|\n| {{ text }} |\n\n{% endfor %}"
    (tmp_path / "t.qmd").write_text(template + body)
    source = quarto.fill(tmp_path, "t.qmd", {"texts": AWKWARD})
    page = Page(quarto.render(source, "<b>", {})["html"])
    for text in AWKWARD:
        assert page.text.count(text) == 2, text
    assert not page.tags & {"em", "code", "a", "img", "h1", "ol", "b"}


def test_a_missing_quarto_says_what_to_do(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(quarto.QuartoError, match="install Quarto"):
        quarto.render("", "", {})


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.21349, "0.213"), (-0.002, "−0.00200"), (15_000.0, "15,000"), (0.0, "0"), (None, "n/a")],
)
def test_numbers(value, text):
    assert wording.number(value) == text


@pytest.mark.parametrize(
    ("p_holm", "lower", "upper", "expected"),
    [
        (0.01, 0.1, 0.3, "scored higher"),
        (0.01, -0.3, -0.1, "scored lower"),
        (0.06, 0.1, 0.3, "did not clearly"),
        (0.01, -0.1, 0.3, "did not clearly"),
        (math.nan, math.nan, math.nan, "cannot be compared"),
    ],
)
def test_a_claim_needs_both_the_test_and_the_interval(p_holm, lower, upper, expected):
    row = SimpleNamespace(
        p_holm=p_holm, raw_ci_lower=lower, raw_ci_upper=upper, raw_difference=lower + upper
    )
    assert verdict(row).startswith(expected)
