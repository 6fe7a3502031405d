"""SQL in an abkit.toml reaches the log and nothing else."""

import pytest

import abkit.events.load
from tests.support import cli, write

LOG = "timestamp,user_id,event,variant\n2026-01-05,a,impression,a\n2026-01-05,b,impression,b\n2026-01-05,b,click,b\n"
READ = "json_serialize_plan('select * from read_csv(''other.csv'')')"


def config(where):
    return f'[metrics.m]\ntype = "count"\nwhere = "{where}"\n'


@pytest.mark.parametrize("flags", [[], ["--db", "kept.duckdb"]])
def test_settings_cannot_read_or_make_other_files(flags, tmp_path):
    write(tmp_path, other_csv="first_line_of_another_file\n1\n")
    for call in (READ, "json_serialize_plan('export database ''made'' ')"):
        logs = write(tmp_path / "logs", log_csv=LOG, abkit_toml=f'[users]\nexclude_where = "error({call})"\n')
        result = cli("analyze", logs, *flags)
        assert result.exit_code == 2 and "disabled by configuration" in result.output
        assert "first_line" not in result.output and not (tmp_path / "made").exists()


def test_views_kept_in_a_database_stay_confined(tmp_path):
    write(tmp_path, other_csv="first_line_of_another_file\n1\n")
    logs = write(tmp_path / "logs", log_csv=LOG, abkit_toml=config(f"contains({READ}, 'first_line')"))
    assert cli("analyze", logs, "--db", "kept.duckdb").exit_code == 0
    assert cli("sql", "--db", "kept.duckdb", "--query", "SELECT count(custom_0) FROM user_days").stdout.endswith(
        "\n0\n"
    )


def test_log_that_is_read_in_place_can_still_be_read(simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(abkit.events.load, "LINKED_BYTES", 0)
    simulated.to_parquet(write(tmp_path / "logs [1]", abkit_toml=config("position = 1")) / "log.parquet")
    assert cli("analyze", "logs [1]").exit_code == 0
