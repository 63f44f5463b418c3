import pytest

from semaphone.corpus.roles import find_role
from semaphone.errors import InputError


@pytest.mark.parametrize("name", ["Speaker", "subject", "PARTICIPANT", "Subject ID", "subject_nr"])
def test_usual_names_are_the_speaker(name):
    assert find_role(["word", name, "speaker_age", "subjective", 3], "speaker") == name


def test_the_role_s_own_name_or_the_given_one_comes_first():
    columns = ["subject", "Speaker", "Child", "Session"]
    assert find_role(columns, "speaker") == "Speaker"
    assert find_role(columns, "speaker", "child") == "Child"
    assert find_role(columns, "session") == "Session"
    assert find_role(["word"], "session") is None


def test_rivals_and_absent_columns_are_refused():
    with pytest.raises(InputError, match=r"'subject' and 'participant'.*--speaker"):
        find_role(["subject", "participant"], "speaker")
    with pytest.raises(InputError, match=r"no column 'day'.*--session"):
        find_role(["session"], "session", "day")
