"""Which conditions a study's `obvious` patterns name, now and in studies that an earlier release stored."""

from fnmatch import fnmatchcase
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from app.base.database import schema
from app.base.database.migrate import migrate
from app.studies.records import condition_rows, find_study
from app.studies.snapshot import load_snapshot
from app.studies.spec import Study
from app.studies.stimuli.review import review
from harness.servers import make_study
from migrations.versions.r0003_obvious_patterns import equivalent_patterns
from scaling.keys import matches_glob
from tests.lab import step_back

LEVELS = (2, 6, 14, 40)


def obvious(site, name="study"):
    with site.database.read() as connection:
        study = find_study(connection, name)
        chosen = load_snapshot(connection, study.id).obvious
        rows = condition_rows(connection, study.id)
    return {f"{row.content}/{row.condition}" for row in rows if row.id in chosen}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*_40", {"c0/noise_40", "c1/noise_40"}),
        ("c1/noise_40", {"c1/noise_40"}),
        ("photos/c1/*4*", {"c1/noise_14", "c1/noise_40"}),
        ("c0/*", {f"c0/noise_{level}" for level in LEVELS}),
    ],
)
def test_patterns_name_conditions_as_the_reference_option_does(sqlite_lab, tmp_path, pattern, expected):
    study = make_study(sqlite_lab.site, tmp_path / "in", session={"traps": 1, "obvious": [pattern]})
    assert obvious(sqlite_lab.site) == expected
    with sqlite_lab.site.database.read() as connection:
        assert review(connection, study) == []


def test_a_pattern_that_lacks_a_slash_to_take_a_content_is_pointed_out(sqlite_lab, tmp_path):
    study = make_study(sqlite_lab.site, tmp_path / "in", session={"obvious": ["*_40", "*c1*"]})
    assert obvious(sqlite_lab.site) == {"c0/noise_40", "c1/noise_40"}
    with sqlite_lab.site.database.read() as connection:
        (warning,) = review(connection, study)
    assert "*c1* has no slash" in warning
    assert "photos/c1/noise_2" in warning


def test_a_stored_study_keeps_its_obvious_conditions(lab, tmp_path):
    for name, patterns in (("study", ["*_40", "*c1*"]), ("plain", ["*_40", "unused"]), ("none", [])):
        make_study(lab.site, tmp_path / "in", name, session={"obvious": patterns})
    with lab.site.database.write() as connection:
        step_back(connection, "0002")
    migrate(lab.site.database)
    with lab.site.database.read() as connection:
        stored = {row.name: row.settings for row in connection.execute(select(schema.studies))}
    assert obvious(lab.site) == {"c0/noise_40", *(f"c1/noise_{level}" for level in LEVELS)}
    assert {name: settings["session"]["obvious"] for name, settings in stored.items()} == {
        "study": ["*_40", "*c1*/*"],
        "plain": ["*_40", "unused"],
        "none": [],
    }


names = st.sampled_from(["a", "b", "ab", "a[b]"])
globs = st.lists(st.sampled_from(["a", "b", "*", "*", "/", "?", "[b]"]), min_size=1, max_size=5).map("".join)


@given(st.lists(globs, max_size=3), st.lists(st.tuples(names, names, names), unique=True, max_size=20))
def test_rewritten_patterns_name_what_the_first_release_took(patterns, keys):
    rewritten = equivalent_patterns(patterns, keys)
    for key in keys:
        before = any(fnmatchcase(name, glob) for glob in patterns for name in (key[2], "/".join(key)))
        assert any(matches_glob(key, glob) for glob in rewritten) == before


def test_rewritten_patterns_stay_within_the_limits_of_the_setting():
    keys = list(product(["d"], ["short", "long" * 60], ["x", "y"]))
    rewritten = equivalent_patterns(["d?*x", "d?l" + "*" * 197], keys)
    assert Study.model_validate({"name": "s", "session": {"obvious": rewritten}}).session.obvious == rewritten
    assert {key for key in keys if any(matches_glob(key, glob) for glob in rewritten)} == {keys[0], keys[2]}
