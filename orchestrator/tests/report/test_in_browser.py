import pytest
from playwright.sync_api import expect

from browser import DESKTOP, PHONE, check_visit, chromium, draw, visit, words_in_view
from fairlane.model.trial import Step
from fairlane.report import write_report
from fairlane.report.html.charts import chart_specs
from generated import generate_run, scenario_of
from page import HOSTILE, write
from profiled_run import SLOW, profiled_run

pytestmark = pytest.mark.browser
CLIENTS = ("java", "confluent-kafka", "rust-rdkafka")
OVERFLOWING = (
    "[...document.querySelectorAll('.scroll')].filter((box) => box.scrollWidth > box.clientWidth).length"
)
STEPS = (
    Step(rate=2000, achieved=1500, figures={"e2e_p99_ms": 900}, failure="it fell short", limited_by="broker"),
    Step(rate=1000, achieved=1000, figures={"e2e_p99_ms": 9}, is_hold=True),
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Its latencies lie far enough apart for the log axes."""

    def spread_out(trial):
        factor = 100 if trial.client == "rust-rdkafka" else 1
        tail = {name: value * factor for name, value in trial.figures.items() if name == "e2e_p99_ms"}
        if trial.workload.kind == "capacity":
            return trial.model_copy(update={"figures": trial.figures | {"max_rate": 1000}, "steps": STEPS})
        return trial.model_copy(update={"figures": trial.figures | tail})

    scenarios = [
        scenario_of(kind, CLIENTS, kind, {"producer.linger.ms": linger})
        for kind in ("produce", "latency")
        for linger in ("0", "5")
    ] + [scenario_of("search", CLIENTS, "capacity")]
    folder = tmp_path_factory.mktemp("run")
    return write(generate_run(folder, scenarios=scenarios, rounds=3, speeds={}, edit=spread_out))


def chart(seen, kind):
    figure = seen.page.locator(f"figure[data-kind={kind}]").first
    draw(figure)
    return figure


def test_every_kind_of_chart_draws_on_a_dark_phone_with_no_error_or_request(browser, report):
    with visit(browser, report, viewport=PHONE, color_scheme="dark") as seen:
        assert set(check_visit(seen)) == set(chart_specs()) - {"trend", "history"}
        seen.page.evaluate("document.querySelectorAll('details').forEach((part) => part.open = true)")
        assert seen.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert seen.page.evaluate(OVERFLOWING) == 0
        assert not seen.page.locator("a:not([href^='#'])").count()


def test_the_check_notices_a_chart_that_cannot_be_drawn(browser, report, tmp_path):
    broken = tmp_path / "broken.html"
    broken.write_text(
        report.read_text(encoding="utf-8").replace('{"data":{"rows"', '{"data":{"lost"'), "utf-8"
    )
    with visit(browser, broken) as seen, pytest.raises(AssertionError, match="is not drawn"):
        check_visit(seen)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, report, tmp_path):
    tampered = tmp_path / "tampered.html"
    page = report.read_text(encoding="utf-8")
    tampered.write_text(page.replace("<main>", "<main><script>window.ran = true</script>"), "utf-8")
    with visit(browser, tampered) as seen:
        assert seen.page.evaluate("window.ran") is None
        policy = seen.page.locator("meta[http-equiv=Content-Security-Policy]").get_attribute("content")
        assert policy.startswith("default-src 'none';")


def test_charts_wait_until_seen_and_print_leaves_the_evidence_folded(browser, report):
    with visit(browser, report, color_scheme="dark") as seen:
        # Read as printing ends, and before the page's own listener draws for the screen again.
        seen.page.add_init_script(
            """addEventListener("afterprint", () => {
                window.onPaper = [...document.querySelectorAll(".plot svg")]
                    .map((svg) => svg.style.backgroundColor);
            })"""
        )
        seen.page.reload()
        figures = seen.page.locator("figure").count()
        assert seen.page.locator("figure[data-state]").count() < 3 < figures
        seen.page.pdf()
        unfolded = figures - seen.page.locator("details figure").count()
        assert seen.page.evaluate("window.onPaper") == ["rgb(255, 255, 255)"] * unfolded
        assert not seen.errors


def test_the_chart_of_every_ratio_filters_by_kind_client_and_metric(browser, report):
    with visit(browser, report) as seen:
        figure = chart(seen, "ratios")
        points = figure.locator(".mark-symbol.role-mark > path")
        assert points.count() == 10
        figure.locator("[name=kind]").select_option("latency")
        figure.locator("[name=client]").select_option(label="rust-rdkafka")
        figure.locator("[name=metric]").select_option("e2e_p50_ms")
        points.nth(2).wait_for(state="detached")
        figure.get_by_text("latency/5: median end-to-end latency against java").wait_for()
        assert points.count() == 2
        figure.locator("[name=kind]").select_option("produce")
        figure.get_by_text("There are no figures for this choice.").wait_for()
        assert not seen.errors


def test_a_client_keeps_its_colour_when_others_are_left_out(browser, report):
    with visit(browser, report) as seen:
        figure = chart(seen, "rate")
        lines = figure.locator(".mark-line.role-mark > path")
        colours = [line.get_attribute("stroke") for line in lines.all()]
        assert len(set(colours)) == len(CLIENTS)
        figure.locator("[name=client]").select_option(label=CLIENTS[-1])
        lines.nth(1).wait_for(state="detached")
        assert lines.get_attribute("stroke") == colours[-1]


@pytest.mark.parametrize(("extension", "start"), [("svg", b"<svg"), ("png", b"\x89PNG")])
def test_a_chart_saves(browser, report, extension, start):
    with visit(browser, report) as seen:
        figure = chart(seen, "cost")
        with seen.page.expect_download() as download:
            figure.get_by_role("button", name=extension).click()
        assert download.value.suggested_filename == f"produce-0-Throughput-against-its-cost.{extension}"
        assert download.value.path().read_bytes().startswith(start)
        assert not seen.errors


def test_a_link_unfolds_what_it_leads_to(browser, report):
    with visit(browser, report) as seen:
        row = seen.page.locator("#trial-5")
        assert not row.is_visible()
        seen.page.evaluate("location.hash = 'trial-5'")
        row.wait_for()


def test_tables_are_readable_without_scripts(browser, report):
    with visit(browser, report, java_script_enabled=False) as seen:
        assert "msg/s" in seen.page.locator("table.index").inner_text()
        assert seen.page.locator("#answers td").first.is_visible()
        assert not seen.page.locator("figure").first.is_visible()


def test_hostile_names_stay_text_in_charts(browser, tmp_path):
    scenarios = [scenario_of(HOSTILE[1], HOSTILE, "latency", {"$y": value}) for value in HOSTILE[5:7]]
    path = write(generate_run(tmp_path, scenarios=scenarios, clients=HOSTILE, rounds=1, speeds={}))
    with visit(browser, path) as seen:
        check_visit(seen)
        for kind in ("rounds-linear", "percentiles"):
            assert set(HOSTILE) <= set(chart(seen, kind).locator("svg text").all_text_contents())


@pytest.mark.parametrize(("scenarios", "clients"), [(70, 2), (9, 3), (6, 13)])
def test_the_first_screen_has_the_whole_scoreboard(browser, tmp_path, scenarios, clients):
    run = generate_run(
        tmp_path, scenarios=scenarios, clients=clients, rounds=3, series=False, edit=equal_guarantees
    )
    with visit(browser, write(run)) as seen:
        assert len(seen.page.locator("#conclusion").inner_text().split()) < 100
        assert clients > 3 or 50 < words_in_view(seen) < 260
        board = seen.page.locator("#answers table:not(.stacked)").bounding_box()
        assert board["y"] + board["height"] < DESKTOP["height"]


def equal_guarantees(trial):
    return trial.model_copy(update={"workers": ()})


@pytest.mark.parametrize("clients", [2, 3, 13])
def test_no_table_is_wider_than_its_container_on_a_phone_or_on_paper(browser, tmp_path, clients):
    gate = {"msgs_per_s": 0.1} if clients == 3 else None
    run = generate_run(tmp_path, scenarios=8, clients=clients, rounds=3, series=False, flagged=0.2, gate=gate)
    with visit(browser, write(run), viewport=PHONE) as seen:
        seen.page.evaluate("document.querySelectorAll('details').forEach((part) => part.open = true)")
        assert seen.page.evaluate(OVERFLOWING) == 0
        seen.page.set_viewport_size(DESKTOP)
        seen.page.emulate_media(media="print")
        # Drawing every chart would take long, and moves no table.
        seen.page.evaluate("addEventListener('onpaper', (event) => event.stopPropagation(), true)")
        seen.page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert seen.page.evaluate("document.body.scrollWidth") == 680
        assert seen.page.evaluate(OVERFLOWING) == 0


def test_a_reload_keeps_the_place_and_what_was_unfolded(browser, report):
    with visit(browser, report) as seen:
        seen.page.locator("nav").get_by_text("Scenarios").click()
        seen.page.locator("#scenario-3-settings").click()
        seen.page.evaluate("document.getElementById('scenario-3').scrollIntoView(); scrollBy(0, 120)")
        seen.page.reload()
        seen.page.wait_for_function(
            "() => Math.abs(document.getElementById('scenario-3').getBoundingClientRect().top + 120) < 5",
            timeout=5000,
        )
        assert seen.page.locator("#scenario-3 details[open] > #scenario-3-settings").count() == 1


def test_back_returns_to_the_link_that_was_followed(browser, report):
    with visit(browser, report) as seen:
        seen.page.locator("nav").get_by_text("Figures").click()
        link = seen.page.locator("table.index a").first
        link.scroll_into_view_if_needed()
        top = link.bounding_box()["y"]
        link.click()
        chart(seen, "percentiles")
        seen.page.go_back()
        seen.page.wait_for_function(
            "([link, top]) => Math.abs(link.getBoundingClientRect().top - top) < 5",
            arg=[link.element_handle(), top],
        )


def test_long_names_stay_whole_in_charts(browser, tmp_path):
    names = [f"confluent-kafka-with-the-settings-of-the-orders-service-{end}" for end in ("old", "new")]
    run = generate_run(
        tmp_path, scenarios=[scenario_of("s", names, "latency")], clients=names, rounds=1, speeds={}
    )
    with visit(browser, write(run), viewport=PHONE) as seen:
        for kind in ("rounds-linear", "percentiles"):
            assert set(names) <= set(chart(seen, kind).locator("svg text").all_text_contents())


def test_a_link_unfolds_its_part_each_time_and_has_the_focus_after_back(browser, tmp_path):
    run = generate_run(tmp_path, scenarios=1, clients=2, rounds=3, flagged=1, series=False)
    with visit(browser, write(run)) as seen:
        link, row = seen.page.locator("a[href='#scenario-1-trials']").first, seen.page.locator("#trial-1")
        link.press("Enter")  # a click can miss while a chart above it is drawn
        seen.page.locator("#scenario-1-trials").press("Enter")
        seen.page.go_back()
        seen.page.wait_for_function("(link) => document.activeElement === link", arg=link.element_handle())
        for _ in range(2):
            assert not row.is_visible()
            link.press("Enter")
            assert row.is_visible()
            seen.page.locator("#scenario-1-trials").press("Enter")


def test_a_flame_graph_can_be_searched_and_zoomed(browser, tmp_path):
    write_report(profiled_run(tmp_path), tmp_path / "report.html")
    with visit(browser, tmp_path / "report.html", viewport=PHONE) as seen:
        graph = seen.page.locator(".flames[data-state=drawn]")
        frame = graph.get_by_label(SLOW, exact=True)
        frame.scroll_into_view_if_needed()
        half, gained = frame.bounding_box()["width"], frame.get_attribute("fill")
        graph.locator("input").fill("SLOW")
        expect(frame).not_to_have_attribute("fill", gained)
        frame.click()
        expect(graph.get_by_text("send (kafka/a.py)")).to_have_count(0)
        assert frame.bounding_box()["width"] == pytest.approx(2 * half, abs=2)
        assert seen.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert (seen.errors, seen.requests) == ([], [])
