import re
from datetime import UTC, datetime, timedelta

import pytest

from pipelines.headline_pipeline import compile_pipeline
from tests.pipelines.cluster.kubeflow_server import DROP, WEEKLY, refusal

CREATE = ("schedule", "create", *WEEKLY)
NAME = "nhg-news-registry"


def add_others(kubeflow, count):
    for number in range(count):
        trigger = {"cron_schedule": {"cron": "0 3 * * 1"}}
        kubeflow.add_schedule(display_name=f"other-{number}", trigger=trigger)


def states(kubeflow):
    return [each["status"] for each in kubeflow.schedules.values()]


def test_a_schedule_runs_one_at_a_time_and_never_catches_up(cli, kubeflow):
    result = cli(*CREATE)
    [body] = kubeflow.sent("POST", "recurringruns")
    assert body["trigger"] == {"cron_schedule": {"cron": "0 0 3 * * 1"}}
    assert (body["max_concurrency"], body["no_catchup"], body["mode"]) == (1, True, "ENABLE")
    assert body["runtime_config"]["parameters"]["registry"] == "s3://news/registry"
    assert len(body["description"]) <= 255  # fits a VARCHAR column of the usual size
    assert (result.code, result.err) == (0, "")
    assert result.out.startswith(f"Created: {NAME} ({next(iter(kubeflow.schedules))})")
    days = re.findall(r"Mon (\S+) 03:00 UTC", result.out)
    times = [datetime.fromisoformat(f"{day}T03:00Z") for day in days]
    assert [time - times[0] for time in times] == [timedelta(weeks=n) for n in range(3)]
    assert timedelta(minutes=-1) < times[0] - datetime.now(UTC) <= timedelta(weeks=1)


def test_a_bad_cron_line_is_refused_before_any_request(cli, kubeflow):
    assert "five fields" in cli(*CREATE, "--cron", "0 0 3 * * 1").error
    assert kubeflow.requests == []


def test_the_same_schedule_is_found_on_any_page_and_under_any_name(cli, kubeflow):
    add_others(kubeflow, 5)
    first = cli(*CREATE)
    for again in (cli(*CREATE), cli(*CREATE, "--name", "twin"), cli(*CREATE, "--replace")):
        assert (again.code, again.out) == (0, first.out.replace("Created", "Unchanged"))
    assert len(kubeflow.sent("POST", "recurringruns")) == 1


def test_another_process_finds_the_same_schedule(cli, kubeflow, nhg, monkeypatch):
    cli(*CREATE)
    monkeypatch.setenv("PYTHONHASHSEED", "random")
    again = nhg(*CREATE, "--host", kubeflow.url)
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout.startswith("Unchanged")


def test_two_creations_at_once_leave_one(cli, kubeflow):
    def rival(request):
        if (request.method, request.path) == ("POST", "recurringruns"):
            kubeflow.add_schedule(**request.body)

    kubeflow.intercept = rival
    result = cli(*CREATE)
    [kept] = kubeflow.schedules
    assert kept in result.out


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("--cron", "@daily"), "cron"),
        (("--data", "s3://news/more"), "data"),
        (("--image", "nhg:2"), "image"),
        (("--set", "seed=9"), "settings"),
        (("--experiment", "new", "--out", "s3://news/run"), "out, experiment"),
    ],
)
def test_a_change_is_named_and_needs_replace(cli, kubeflow, change, named):
    cli(*CREATE)
    [old] = kubeflow.schedules
    assert f"differs in: {named}. Add --replace" in cli(*CREATE, *change).error
    assert list(kubeflow.schedules) == [old]
    assert cli(*CREATE, *change, "--replace").out.startswith("Replaced")
    assert states(kubeflow) == ["ENABLED"]
    assert old not in kubeflow.schedules


def test_a_change_of_the_shell_s_mlflow_server_is_named(cli, monkeypatch):
    monkeypatch.setattr("pipelines.headline_pipeline.compile_pipeline", compile_pipeline)  # afresh
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://mlflow.team:5000")
    cli(*CREATE)
    for other in ("http://mlflow.desk:5000", ""):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", other)
        assert "differs in: MLFLOW_TRACKING_URI or another" in cli(*CREATE).err


def test_the_longer_hashes_of_the_first_release_are_no_change(cli, kubeflow):
    cli(*CREATE)
    [old] = kubeflow.schedules.values()
    old["description"] = re.sub(r"=\w+", r"\g<0>00", old["description"])
    assert "differs in: version of nhg or kfp." in cli(*CREATE).error


def test_a_paused_schedule_stays_paused_when_created_again_or_replaced(cli, kubeflow):
    cli(*CREATE)
    cli("schedule", "pause")
    for change in ((), ("--cron", "@daily", "--replace")):
        assert "It is paused" in cli(*CREATE, *change).out
        assert states(kubeflow) == ["DISABLED"]


@pytest.mark.parametrize("method", ["POST", "DELETE"])
@pytest.mark.parametrize("fault", [refusal(500, "the database is down"), DROP])
def test_a_failed_replacement_keeps_the_old_and_is_mended_by_repeating(
    cli, kubeflow, method, fault
):
    cli(*CREATE)
    [old] = kubeflow.schedules
    replace = (*CREATE, "--cron", "@daily", "--replace")
    kubeflow.intercept = lambda request: fault if request.method == method else None
    assert cli(*replace).error
    assert old in kubeflow.schedules
    kubeflow.intercept = lambda request: None
    assert cli(*replace).code == 0
    [kept] = kubeflow.schedules.values()
    assert kept["trigger"]["cron_schedule"]["cron"] == "0 0 0 * * *"


def test_somebody_elses_schedule_is_never_replaced_or_picked(cli, kubeflow):
    add_others(kubeflow, 1)
    assert "not made by nhg" in cli(*CREATE, "--name", "other-0", "--replace").error
    assert "nhg has made no schedule" in cli("schedule", "delete").error
    assert len(kubeflow.schedules) == 1


def test_the_only_schedule_needs_no_name(cli, kubeflow):
    kubeflow.multi_user = True
    where = ("--namespace", "desk")
    kubeflow.add_schedule(display_name="other", namespace="desk")
    cli(*CREATE, *where)
    assert cli("schedule", "pause", *where).out.startswith(f"Paused: {NAME}")
    assert states(kubeflow) == ["ENABLED", "DISABLED"]
    assert cli("schedule", "resume", *where).out.count("03:00 UTC") == 3
    assert states(kubeflow) == ["ENABLED", "ENABLED"]
    assert "no schedule" in cli("schedule", "delete", "--namespace", "elsewhere").error
    assert cli("schedule", "delete", *where).out.startswith(f"Deleted: {NAME}")
    assert [each["display_name"] for each in kubeflow.schedules.values()] == ["other"]


def test_one_of_several_is_picked_by_name_or_id(cli, kubeflow):
    cli(*CREATE)
    cli(*CREATE, "--registry", "s3://news/second")
    first, second = kubeflow.schedules
    assert f"{NAME} ({first})" in cli("schedule", "delete").error
    assert "no schedule typo" in cli("schedule", "delete", "typo").error
    assert "no schedule" in cli("schedule", "delete", "").error  # an unset shell variable
    cli("schedule", "pause", "nhg-news-second")
    assert states(kubeflow) == ["ENABLED", "DISABLED"]
    twin = kubeflow.add_schedule(display_name=NAME)["recurring_run_id"]
    assert "give the id" in cli("schedule", "delete", NAME).error
    cli("schedule", "delete", first)
    assert list(kubeflow.schedules) == [second, twin]


def test_the_list_holds_every_page(cli, kubeflow):
    empty = cli("schedule", "list")
    assert (empty.code, empty.out, empty.err) == (0, "", "nhg: there are no schedules\n")
    add_others(kubeflow, 3)
    kubeflow.add_schedule(
        display_name="tick", trigger={"periodic_schedule": {"interval_second": "9"}}
    )
    cli(*CREATE)
    cli("schedule", "pause", "other-1")
    rows = [re.split(" {2,}", line) for line in cli("schedule", "list").out.splitlines()[1:]]
    assert [row[1] for row in rows] == list(kubeflow.schedules)
    assert rows[1][2:] == ["paused", "Kubeflow's '0 3 * * 1'", "-"]  # hourly in January
    assert rows[3][3] == "Kubeflow's 'every 9 s'"
    assert rows[4][2:4] == ["active", "0 3 * * 1"]
    assert re.fullmatch(r"Mon \S+ 03:00 UTC", rows[4][4])


def test_a_failed_or_repeated_page_creates_nothing(cli, kubeflow):
    add_others(kubeflow, 3)
    for second_page in (refusal(500, "lost"), (200, {"next_page_token": "2"})):
        kubeflow.intercept = lambda r, page=second_page: page if r.query.get("page_token") else None
        assert cli(*CREATE).error
    assert len(kubeflow.schedules) == 3


def test_a_schedule_keeps_its_account_and_cache_switch_and_notices_their_loss(cli, kubeflow):
    sets = ("--test", "s3://news/test")
    options = ("--service-account", "trainer", "--no-cache")
    assert cli("schedule", "create", *WEEKLY, *sets, *options).code == 0
    [body] = kubeflow.sent("POST", "recurringruns")
    assert body["service_account"] == "trainer"
    assert body["runtime_config"]["parameters"]["no_cache"] is True
    assert len(body["description"]) <= 255  # of Kubeflow's column
    assert "differs in: account, cache." in cli("schedule", "create", *WEEKLY, *sets).error


def test_every_schedule_command_takes_a_token_file(cli, kubeflow, tmp_path):
    kubeflow.token = "t0ps3cret"
    (file := tmp_path / "token").write_text("t0ps3cret\n")
    for command in (("create", *WEEKLY), ("list",), ("pause",), ("resume",), ("delete",)):
        assert cli("schedule", *command, "--token-file", str(file)).code == 0
