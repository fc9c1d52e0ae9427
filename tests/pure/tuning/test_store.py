import json
import os
import pickle
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import clsize
from clsize.cli.main import main
from clsize.tuning import analyses, location
from clsize.tuning.entries import (
    Entry,
    NewerFormatError,
    Program,
    StoreError,
    from_export,
    from_record,
    size_class,
    to_export,
    to_record,
)
from clsize.tuning.store import Store, without_host

FORMAT_1 = Path(__file__).parent / "data" / "format1"
WHEN = datetime(2026, 1, 31, 12, tzinfo=timezone.utc)
PROGRAM = Program("A card, 132 units", "A driver 1.0", "ab" * 32, "-D N=3")

# What both files in data/format1 hold. Those files are never written again.
FORMAT_1_ENTRIES = [
    Entry(
        *(PROGRAM, "blur", "1024x1024", (1920, 1080), {"local_size": [32, 8], "includes": ""}),
        *(2e-5, 3e-5, "tune", WHEN),
    ),
    Entry(
        *(PROGRAM, "größe", "524288", (1000003,), {"local_size": "auto", "includes": "cd" * 32}),
        *(0.5, 0.5, "adaptive", WHEN),
    ),
    Entry(
        *(PROGRAM, "scale", "64", (100,), {"local_size": "driver", "includes": ""}),
        *(1e-5, 2e-5, "tune", WHEN),
    ),
    Entry(
        *(PROGRAM._replace(source="clsize", options=""), "ops.reduce", "any", (4194304,)),
        *({"group_size": 128, "vector_bytes": 16, "unroll": 8}, 1e-5, 1.5e-5, "tune", WHEN),
    ),
]


def entry(number, **changes):
    return FORMAT_1_ENTRIES[0]._replace(kernel=f"k{number:04}", **changes)


@pytest.fixture
def store(tmp_path, monkeypatch):
    # Characters that mean something in a URI. Windows allows no "?" in a name.
    folder = tmp_path / ("a folder#%20" if os.name == "nt" else "a folder?#%20")
    monkeypatch.setenv("CLSIZE_CACHE_DIR", str(folder))
    location.invalidate()
    return Store(folder / "tunings.sqlite3")


def test_format_1_store_opens_whole_and_takes_more(store):
    store.path.parent.mkdir()
    shutil.copy(FORMAT_1 / "tunings.sqlite3", store.path)
    assert store.read() == FORMAT_1_ENTRIES
    assert list(location.load(PROGRAM)) == FORMAT_1_ENTRIES[:3]
    store.write([entry(1)])
    assert [held for held in store.read() if held != entry(1)] == FORMAT_1_ENTRIES


def test_format_1_export_opens_whole(store):
    assert main(["cache", "import", str(FORMAT_1 / "tunings.json")]) == 0
    assert store.read() == FORMAT_1_ENTRIES


def test_a_network_folder_gets_a_uri_that_sqlite_takes(store):
    assert without_host("file://server/share/a%20b") == "file:////server/share/a%20b"
    assert without_host("file:///C:/a%20b") == "file:///C:/a%20b"
    store.write([entry(0)])
    if os.name != "nt":  # Here two slashes are the root, so a top folder can stand for a server.
        with closing(
            sqlite3.connect(without_host(store.path.as_uri().replace("///", "//")), uri=True)
        ) as database:
            assert database.execute("SELECT count(*) FROM tunings").fetchone() == (1,)


def test_size_classes_are_those_of_format_1():
    assert size_class((1, 1023, 1024)) == "1x512x1024"


@settings(max_examples=30)
@given(st.text(), st.text(), st.dictionaries(st.text(), st.integers() | st.text()))
def test_any_text_survives_both_forms(kernel, options, choice):
    odd = entry(0)._replace(kernel=kernel, program=PROGRAM._replace(options=options), choice=choice)
    assert from_record(to_record(odd).encode()) == odd
    assert from_record(to_record(odd).encode().replace(b"1920", b"1921")) is None
    assert from_export(to_export([odd]).encode(), "it") == [odd]


def test_a_range_is_replaced_and_its_neighbour_kept(store):
    neighbour, again = entry(0, extents=(1600, 1200)), entry(0, seconds=1e-5)
    store.write([entry(0), neighbour])
    store.write([again])
    assert store.read() == [neighbour, again]
    assert store.read(PROGRAM._replace(driver="A driver 1.1")) == []


def test_reading_makes_no_file(store):
    assert store.read() == []
    assert store.remove(lambda entry: True) == 0
    assert location.load(PROGRAM) == ()
    assert not store.path.parent.exists()


def test_a_newer_store_is_left_as_it_is(store, capsys):
    store.write(map(entry, range(50)))
    with closing(sqlite3.connect(store.path)) as database:
        database.execute("PRAGMA user_version = 2")
    before = store.path.read_bytes()
    for act in (store.read, lambda: store.write([entry(1)]), lambda: store.remove(bool)):
        with pytest.raises(NewerFormatError, match="format 2"):
            act()
    assert location.load(PROGRAM) == ()
    assert "Upgrade" in location.save([entry(1)])
    assert main(["cache", "clear"]) == 1
    assert "format 2" in capsys.readouterr().err
    assert store.path.read_bytes() == before


WRITER = """
import pickle, sys
from clsize.tuning.store import Store

print("ready", flush=True)
for entry in pickle.load(sys.stdin.buffer):
    Store(sys.argv[1]).write([entry])
"""


@pytest.mark.parametrize("damaged", [False, True])
def test_eight_processes_write_at_once(store, damaged):
    expected = list(map(entry, range(96)))
    if damaged:
        store.write([entry(96)])
        store.path.write_bytes(b"junk" * 25 + store.path.read_bytes()[100:])
    command, pipe = [sys.executable, "-c", WRITER, store.path], subprocess.PIPE
    with ExitStack() as stack:
        writers = [
            stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe))
            for _ in range(8)
        ]
        assert [writer.stdout.readline().strip() for writer in writers] == [b"ready"] * 8
        for n, writer in enumerate(writers):
            pickle.dump(expected[12 * n : 12 * n + 12], writer.stdin)
            writer.stdin.flush()
    assert [writer.returncode for writer in writers] == [0] * 8
    assert store.read() == expected


KILLED_IN_MID_WRITE = """
import os, sys
from clsize.tuning import store

def insert_and_die(database, entries, insert=store._insert):
    database.execute("PRAGMA cache_size = 1")  # so that the file itself is half changed
    insert(database, entries)
    os._exit(9)  # as abrupt as a kill, on any system

store._insert = insert_and_die
held = store.Store(sys.argv[1])
held.write(e._replace(seconds=9.0, extents=(n, 1080)) for e in held.read() for n in (1920, 1921))
"""


def test_a_kill_in_mid_write_loses_nothing(store):
    entries = list(map(entry, range(300)))
    store.write(entries)
    before = store.path.read_bytes()
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_MID_WRITE, store.path])
    assert killed.returncode == 9
    assert store.path.read_bytes() != before
    assert list(location.load(PROGRAM)) == entries
    store.write([entry(300)])
    assert store.read() == [*entries, entry(300)]


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_store_is_set_aside_whole(store, seed):
    entries = list(map(entry, range(60)))
    store.write(entries)
    data, rng = bytearray(store.path.read_bytes()), random.Random(seed)
    page = rng.randrange(len(data) // 4096) * 4096
    if seed % 4 == 0:
        del data[rng.randrange(200, len(data) - 4096) :]
    elif seed % 4 == 1:
        data[data.index(b"CREATE TABLE")] = 0xFF
    else:
        at, length = [(0, 100), (page, 4096)][seed % 2]
        data[at : at + length] = rng.randbytes(length)
    store.path.write_bytes(data)

    assert all(each in entries for each in location.load(PROGRAM))
    assert location.save([entry(60)]) is None
    assert location.load(PROGRAM) == (entry(60),)
    assert [kept.read_bytes() for kept in store.path.parent.glob("*.damaged-*")] == [data]


@pytest.mark.parametrize("name", ["tunings.sqlite3", "tunings.lock"])
def test_the_exit_does_not_wait_for_another_writer(store, name, monkeypatch):
    store.write([entry(0)])
    monkeypatch.setattr("clsize.tuning.store._TIMEOUT_SECONDS", 1e6)
    with closing(sqlite3.connect(store.path.with_name(name))) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "locked" in location.save([entry(1)], is_brief=True)
    assert store.read() == [entry(0)]


def test_analyses_are_kept_whole_or_not_at_all_and_are_bounded(store, monkeypatch):
    monkeypatch.setattr(analyses, "_MOST_FILES", 8)
    for number in range(20):
        analyses.write(f"key{number}", f"größe {number}")
    folder = store.path.with_name("analyses")
    assert len(list(folder.iterdir())) <= 8
    analyses.write("last", "text " * 100)
    assert analyses.read("last") == "text " * 100
    (folder / "last").write_bytes((folder / "last").read_bytes()[:-1] + b"?")
    assert analyses.read("last") is None
    assert main(["cache", "clear"]) == 0
    assert not list(folder.iterdir())


def test_a_store_that_stays_unwritable_is_warned_of_once(store, caplog):
    store.path.mkdir(parents=True)
    assert all(location.save([entry(number)]) for number in range(3))
    assert len(caplog.records) == 1


@pytest.mark.parametrize("words", [["--kernel", "k0001", "clear"], ["clear", "--kernel", "k0001"]])
def test_a_kernel_may_be_named_before_or_after_the_action(store, words):
    store.write([entry(0), entry(1)])
    assert main(["cache", *words]) == 0
    assert store.read() == [entry(0)]


def test_rubbish_in_the_lock_file_stops_no_writer(store):
    store.write([entry(0)])
    store.path.with_suffix(".lock").write_bytes(b"rubbish" * 100)
    store.write([entry(1)])
    assert len(store.read()) == 2


def test_a_read_only_store_is_read_and_refuses_changes(store, monkeypatch):
    store.write([entry(0)])
    connect = sqlite3.connect

    # Permissions would not stop root.
    def read_only(path, *args, **options):
        return connect(str(path).replace("mode=rwc", "mode=ro"), *args, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert "readonly" in location.save([entry(1)])
    assert location.load(PROGRAM) == (entry(0),)


def test_a_folder_that_cannot_be_made_is_named(store):
    store.path.parent.write_text("a file")
    with pytest.raises(StoreError, match="a folder") as caught:
        store.write([entry(0)])
    assert isinstance(caught.value, clsize.Error)
    assert location.load(PROGRAM) == ()


def test_a_locked_store_holds_a_launch_up_once_and_briefly(store, monkeypatch):
    monkeypatch.setattr(location, "_LAUNCH_TIMEOUT_SECONDS", 0.01)
    store.write([entry(0)])
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert location.load(PROGRAM) == ()
        assert not location.has_store()
    assert store.read() == [entry(0)]


def test_the_command_lists_exports_clears_and_imports(store, tmp_path, capsys):
    store.write([*FORMAT_1_ENTRIES, entry(0)._replace(kernel="\x1b[2Jx")])
    before, file = store.read(), str(tmp_path / "out.json")
    assert main(["cache"]) == 0
    listing = capsys.readouterr().out
    assert "32 x 8" in listing and "unroll 8" in listing and "\x1b" not in listing
    assert main(["cache", "export", file]) == 0
    assert main(["cache", "export", str(store.path)]) == 2
    assert main(["cache", "clear", "--kernel", "blur"]) == 0
    assert len(store.read()) == 4
    assert main(["cache", "clear"]) == 0
    assert store.read() == []
    assert main(["cache", "import", file]) == 0
    assert store.read() == before


def test_an_import_keeps_a_later_measurement(store, tmp_path):
    later = entry(0, measured_at=WHEN + timedelta(days=1), seconds=1.0)
    store.write([later])
    (tmp_path / "old.json").write_text(to_export([entry(0), entry(1)]))
    main(["cache", "import", str(tmp_path / "old.json")])
    assert store.read() == [later, entry(1)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_is_the_same(encoding):
    document = json.loads(to_export(FORMAT_1_ENTRIES))
    text = json.dumps(document, indent=4, sort_keys=True, ensure_ascii=False).replace("\n", "\r\n")
    text = text.replace("1920", "1920.0")
    assert from_export(text.encode(encoding), "it") == FORMAT_1_ENTRIES


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "format 2"),
        ('"version": 1', '"version": "1"', '"version" must be'),
        ("clsize-tunings", "other", "holds no tunings"),
        ("[100]", "[0]", 'entry 3: "range" must be'),
        ('"seconds": 0.5', '"seconds": NaN', 'entry 2: "seconds" must be'),
        ('"kernel": "scale",', "", 'entry 3: "kernel" is missing'),
        ("T12:00:00+00:00", "", '"measured_at" must be'),
        ("\n]}", "", "is not JSON"),
    ],
)
def test_a_bad_file_imports_nothing_and_names_the_cause(store, tmp_path, capsys, old, new, message):
    (tmp_path / "bad.json").write_text(to_export(FORMAT_1_ENTRIES).replace(old, new))
    assert main(["cache", "import", str(tmp_path / "bad.json")]) != 0
    assert message in capsys.readouterr().err
    assert store.read() == []
