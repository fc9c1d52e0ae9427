import json
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clsize
from clsize.diagnostics.profiles import find_profile, shipped_json, shipped_profiles
from clsize.diagnostics.shuffling import varied_sizes
from clsize.diagnostics.tallies import Tally
from clsize.model import Launch, check_launch

OWN = {"id": "0:0", "name": "Radeon\N{TRADE MARK SIGN}", "max_work_group_size": 256}


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "my device.json"
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        path.write_text(text, encoding=encoding)
        return str(path)

    return save


def test_each_shipped_profile_has_its_id_and_a_source():
    entries = json.loads(shipped_json())
    assert len({entry["id"] for entry in entries}) == len(entries) >= 13
    for entry in entries:
        assert entry["source"].startswith("https://")
        profile = find_profile(entry["id"])
        assert profile.max_work_group_size == entry["max_work_group_size"]
        assert profile.local_mem_size == entry["local_mem_size"]
    assert find_profile("Apple-CPU-i7-8750H").max_work_item_sizes == (1024, 1, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    "content",
    [
        OWN,
        [OWN],
        OWN | {"max_work_group_size": 256.0, "note": ""},
        OWN | {"max_work_group_size": "256", "name": f" {OWN['name']}\0"},
    ],
)
def test_a_users_file(saved, content, encoding):
    profile = find_profile(saved(content, encoding))
    assert (profile.name, profile.max_work_item_sizes) == (OWN["name"], (256, 256, 256))
    assert profile.local_mem_size is None


def test_choosing_among_several(saved):
    other = {"id": "1:0", "max_work_group_size": 64}
    assert find_profile(saved([OWN, other | {"default": True}])).id == "1:0"
    path = saved([OWN, other])
    assert find_profile(f"{path}#0:0").max_work_group_size == 256
    for choice in (path, f"{path}#2:0"):
        with pytest.raises(clsize.Error, match=r"#ID with one of Radeon. \[0:0\], 1:0"):
            find_profile(choice)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("// mine\n{}", "no comments"),
        ('{"max_work_group_size": 256,}', "line 1 column"),
        ('{"max_work_group_size": 1, "max_work_group_size": 2}', "given 2 times"),
        ([], "has 0 devices"),
        ([256], "device 1: expected an object"),
        ({"name": "x"}, "max_work_group_size is missing"),
        (OWN | {"max_work_group_size": "1,024"}, 'a whole number above 0, not "1,024"'),
        (OWN | {"max_work_group_size": True}, "not true"),
        (OWN | {"local_mem_size": 0}, "local_mem_size must be a whole number above 0"),
        (OWN | {"max_work_item_sizes": [256]}, "must list three axes"),
        (OWN | {"local_memory_size": 1}, "did you mean 'local_mem_size'"),
        (OWN | {"default": "false"}, "true or false"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(saved, content, message):
    with pytest.raises(ValueError, match=f"my device.json.*{message}") as caught:
        find_profile(saved(content))
    assert isinstance(caught.value, clsize.Error)


@pytest.mark.parametrize(
    ("choice", "message"),
    [("gone.json", "cannot read the device profile gone.json"), ("amd", "one of nvidia-rtx3050")],
)
def test_an_unknown_choice(choice, message):
    with pytest.raises(clsize.Error, match=message):
        find_profile(choice)


@given(
    st.sampled_from(shipped_profiles()),
    st.lists(st.integers(1, 1500), min_size=1, max_size=3).map(tuple),
    st.text(),
)
def test_shuffled_sizes_are_legal(profile, extents, seed):
    limits = profile.limits()
    sizes = varied_sizes(limits, extents, seed)
    assert 1 <= len(set(sizes)) == len(sizes) <= 6
    for size in sizes:
        check_launch(limits, Launch(extents, size, (0,) * len(extents)))


def test_seeds_reach_small_large_and_uneven_groups():
    limits = find_profile("amd-gcn-gfx90c").limits()
    first = [varied_sizes(limits, (1920, 1080), str(seed))[0] for seed in range(100)]
    assert len(set(first)) > 40
    assert min(map(prod, first)) < 16
    assert max(map(prod, first)) == 256
    assert any(prod(size) % 3 == 0 for size in first)
    assert any(tall > wide for wide, tall in first)


@pytest.mark.parametrize(
    "seconds", [lambda n: 1e-5, lambda n: 1e-4 * (1 + n % 2), lambda n: n * 1e-9]
)
def test_a_sample_of_launches_estimates_their_total_time(seconds):
    tally = Tally("k", seconds.__code__, 1, (1,))
    for number in range(100_000):
        if tally.launches >= tally.untimed_until:
            tally.begin_sample()(seconds(number))
        tally.launches += 1
    assert tally.timed < 2000
    assert tally.seconds == pytest.approx(sum(map(seconds, range(100_000))), rel=0.1)
