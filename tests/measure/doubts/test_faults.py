"""Each fault of benchmarks/faults.py, on one simulated shop with no effect."""

import numpy as np
import pandas as pd
import pytest

import abkit
from benchmarks import faults
from tests.support import analyze, checks, metrics, refusal

FAULTS = {fault.plant.__name__: fault for fault in faults.FAULTS}


def planted(name, size, both=False, **effects):
    rng = np.random.default_rng(1)
    log = faults.a_shop(rng, **effects)
    return FAULTS[name].plant(log, log.treated | both, size, rng).drop(columns=["n", "treated"])


def settings(name, **more):
    plan = {"end": faults.day(faults.DAYS - 1), "primary": FAULTS[name].metric, "guardrails": {}}
    return {"experiment": plan, **more}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
def test_a_large_fault_in_one_variant_gives_no_wrong_verdict(name):
    [experiment] = analyze(planted(name, FAULTS[name].sizes[-1]), config=settings(name))["experiments"]
    assert experiment["decisions"][0]["label"] in ("No verdict", "Invalid", "Inconclusive")


def test_a_fault_that_changes_nothing_is_listed_and_is_no_warning(tmp_path):
    result = abkit.analyze(planted("repeated_impressions", 0.02, both=True, ctr=0.5), config=settings("scrapers"))
    [experiment] = result.experiments
    [doubt] = experiment.doubts
    assert (experiment.decisions[0].label, doubt.name, doubt.matters) == ("Ship", "repeats", False)
    assert all(check.status == "pass" for check in experiment.checks if check.name == "identical_rows")
    result.save(tmp_path / "report.md")
    assert "Checked, and changes nothing" in (tmp_path / "report.md").read_text()


def test_dropped_bots_leave_the_result_of_a_log_without_them_and_are_counted_by_variant():
    log = planted("click_bots", 5)
    bots = log.user_id[log.item_id >= 1000]
    dropped = analyze(log, config=settings("click_bots", doubts={"bots": "drop"}))
    assert metrics(dropped) == metrics(analyze(log[~log.user_id.isin(bots)], config=settings("click_bots")))
    assert "doubts.bots excludes 0 of control, 5 of test." in dropped["experiments"][0]["notices"]
    assert dropped["rows"]["set_aside"] == {"likely bot": log.user_id.isin(bots).sum()}


def test_a_purchase_can_be_passive_and_still_be_a_purchase():
    log = planted("billing", 0.4).replace({"event": {"plan_renewed": "renewal"}})
    events = {"purchase": ["purchase", "renewal"], "passive": ["renewal"]}
    result, without = (metrics(analyze(rows, config={"events": events})) for rows in (log, log[log.event != "renewal"]))
    for name in ("retention_d1", "active_days", "sessions_per_user"):
        assert result[name]["value"] == without[name]["value"]
    assert result["conversion"]["value"] > 2 * without["conversion"]["value"]


def test_lines_that_cannot_be_parsed_may_be_any_event_of_their_file(tmp_path):
    log = planted("lost_users", 0, sales=0.5)
    log[log.event != "purchase"].to_csv(tmp_path / "events.csv", index=False)
    log[log.event == "purchase"].to_csv(tmp_path / "orders.csv", index=False)
    labels = []
    for name in ("events.csv", "orders.csv"):
        with (tmp_path / name).open("a") as file:
            file.write("a,b,c,d,e,f,g,h,i,j,k\n" * 90)
        labels.append(analyze(tmp_path, config=settings("lost_users"))["experiments"][0]["decisions"][0]["label"])
    assert labels == ["Ship", "No verdict"]


def test_a_user_assigned_to_two_variants_at_once_has_no_first_one():
    log = planted("lost_users", 0)
    twice = log[log.event == "assignment"].head(3)
    twice = twice.assign(variant=np.where(twice.variant == "test", "control", "test"))
    result = analyze(pd.concat([log, twice]), config={"doubts": {"crossovers": "keep"}})
    assert result["experiments"][0]["excluded_users"] == {"user in two variants": 3}
    assert checks(result)["crossover"]["status"] != "fail"


def test_an_impression_cannot_be_passive():
    planted("lost_users", 0).to_parquet("log.parquet")
    assert "impressions are visits" in refusal("analyze", "log.parquet", "--set", "events.passive=impression")


def mattering(log, **config):
    [experiment] = analyze(log, config=settings("scrapers") | config)["experiments"]
    return {doubt["name"]: doubt for doubt in experiment["doubts"] if doubt["matters"]}


def test_repeated_rows_that_hold_their_own_click_earn_it_again():
    log = planted("lost_users", 0).query("event in ('assignment', 'impression')")
    log = log.assign(click=np.random.default_rng(0).random(len(log)) < 0.15)
    treated = log.user_id.isin(log.user_id[log.variant == "test"])
    again = log[treated & log.click & (log.event == "impression")].iloc[::2]
    doubt = mattering(pd.concat([log, again]))["repeats"]
    assert doubt["counts"] == {"test": len(again)}
    assert doubt["other_lift"] == pytest.approx(metrics(analyze(log))["ctr"]["reading"]["lift"], abs=0.002)


def test_a_metric_of_your_own_is_weighed_by_the_event_that_it_names():
    log = planted("repeated_orders", 0.4).replace({"event": {"purchase": "share", "impression": "page_view"}})
    shares = {"type": "count", "where": "event_name = 'share'", "good": "up"}
    plan = settings("scrapers")["experiment"] | {"primary": "shares"}
    config = {"experiment": plan, "metrics": {"shares": shares}, "events": {"activity": ["share", "page_view"]}}
    truth = metrics(analyze(log.drop_duplicates(), config=config))["shares"]["reading"]["lift"]
    assert mattering(log, **config)["repeats"]["other_lift"] == pytest.approx(truth, abs=0.005)


def test_an_impression_with_an_id_repeats_whatever_the_time_of_its_export():
    log = planted("lost_users", 0).assign(loaded_at="first")
    log["impression_id"] = log.user_id.where(log.event == "impression") + log.timestamp.astype(str)
    in_control = log.user_id.isin(log.user_id[log.variant == "control"])
    twice = pd.concat([log, log[in_control & (log.event == "impression")].iloc[::2].assign(loaded_at="second")])
    assert "repeats" in mattering(twice)
    assert (
        metrics(analyze(twice, config={"doubts": {"repeats": "drop"}}))["ctr"]["lift"]
        == metrics(analyze(log))["ctr"]["lift"]
    )


def test_many_moderate_scrapers_are_a_doubt():
    log = planted("lost_users", 0)
    entries = log[log.variant == "control"].head(60)
    assert mattering(pd.concat([log, faults.visits(entries, 90)]))["bots"]["counts"]["control"] >= 55


def test_a_few_assignments_with_no_time_do_not_silently_remove_retention():
    log = planted("lost_users", 0, ctr=0.5)
    log = log.assign(timestamp=log.timestamp.mask(log.index < 80))
    [decision] = analyze(log)["experiments"][0]["decisions"]
    assert decision["label"] == "No verdict" and "4% of assignments have no time" in decision["reason"]
    assert "retention_d1" in metrics(analyze(log, config={"experiment": {"start": faults.day(0)}}))
