from abkit.report.paths import without_paths
from abkit.results.analysis import InputFile
from tests.report.results import analysis, experiment


def test_folders_above_the_named_input_are_left_out():
    result = analysis(
        experiment(notices=["/home/ann/logs/a.csv has 3 bad rows."]),
        files=[InputFile("/home/ann/logs/a.csv", 1, 1)],
        command="abkit analyze /home/ann/logs",
    )
    short = without_paths(result)
    assert (short.command, short.files[0].name) == ("abkit analyze logs", "logs/a.csv")
    assert short.experiments[0].notices == ["logs/a.csv has 3 bad rows."]


def test_path_inside_the_working_folder_is_kept():
    result = analysis(files=[InputFile("data/logs/a.csv", 1, 1)], command="abkit analyze data/logs")
    assert without_paths(result) == result
