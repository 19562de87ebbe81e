import shutil
import socket
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

import zoo
from zoo.datasets.fetching import catalogue


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serve(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """Unless a test names a mirror, it meets a closed port, and never the real host."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ZOO_DATA_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("ZOO_DATA_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield


@pytest.fixture
def mirror(real_data):
    with serve(real_data / "upstream") as address:
        yield address


def place(name):
    entry = catalogue()[name]
    (file,) = entry["sha256"]
    return f"{entry['repository']}/{entry['commit']}/{entry['folder']}/{file}"


def test_fontanesi_equals_the_reference_table(mirror, fontanesi):
    data = zoo.datasets.fetch("fontanesi2019", mirror=mirror)
    pd.testing.assert_frame_equal(data, fontanesi, check_exact=True)
    assert "Fontanesi" in data.attrs["citation"]
    assert data.attrs["licence"] == "none stated"


@pytest.mark.parametrize("name", ["rlssm", "hddm_rl", "cavanagh2011"])
def test_a_fetched_table_is_the_file_as_read(name, mirror, real_data):
    data = zoo.datasets.fetch(name, mirror=mirror)
    pd.testing.assert_frame_equal(data, zoo.read(real_data / "upstream" / place(name)))
    counts = f"{data['participant'].nunique()} people, {len(data):,} trials"
    assert counts in catalogue()[name]["description"]
    assert data.attrs["citation"] in data.attrs["notes"][-1]


@pytest.mark.parametrize(
    "name",
    [
        "reversal_reiter2017",
        "pst_turi2017",
        "discount_ds000009",
        "gamble_tom2007",
        "rlwm_collins2012",
    ],
)
def test_a_standard_task_equals_its_reference_table(name, mirror, real_data):
    data = zoo.datasets.fetch(name, mirror=mirror)
    reference = pd.read_csv(real_data / "tasks" / f"{name}.csv")
    # The reference's RTs are rounded to four places.
    pd.testing.assert_frame_equal(data, reference, rtol=0, atol=5.001e-5)
    counts = f"{data['participant'].nunique()} people, {len(data):,} trials"
    assert counts in catalogue()[name]["description"]


def test_the_cache_works_offline_and_is_repaired(mirror, tmp_path):
    first = zoo.datasets.fetch("hddm_rl", mirror=mirror)
    pd.testing.assert_frame_equal(zoo.datasets.fetch("hddm_rl"), first)
    cached = tmp_path / "cache" / place("hddm_rl")
    cached.write_bytes(cached.read_bytes()[:5000])
    with pytest.raises(ConnectionError):
        zoo.datasets.fetch("hddm_rl")
    pd.testing.assert_frame_equal(zoo.datasets.fetch("hddm_rl", mirror=mirror), first)


def test_the_notice_of_a_download_names_no_place(mirror, caplog):
    zoo.datasets.fetch("hddm_rl", mirror=mirror)
    (notice,) = [each for each in caplog.messages if each.startswith("Downloading")]
    assert "1 file of hddm_rl" in notice and "/" not in notice and "\\" not in notice


def test_download_gives_the_authors_files_and_overwrites_none(mirror, real_data, tmp_path):
    folder = tmp_path / "raw" / "new"
    (copy,) = zoo.datasets.download("hddm_rl", folder, mirror=mirror)
    assert copy.read_bytes() == (real_data / "upstream" / place("hddm_rl")).read_bytes()
    assert zoo.datasets.download("hddm_rl", folder) == [copy] == list(folder.iterdir())
    copy.write_text("my own edit")
    with pytest.raises(FileExistsError, match="another folder"):
        zoo.datasets.download("hddm_rl", folder)
    assert copy.read_text() == "my own edit"
    assert len(zoo.datasets.fetch("hddm_rl")) == 5280


def test_files_copied_into_a_cache_need_no_network(real_data, tmp_path):
    copy = tmp_path / "elsewhere" / place("rlssm")
    copy.parent.mkdir(parents=True)
    shutil.copyfile(real_data / "upstream" / place("rlssm"), copy)
    assert len(zoo.datasets.fetch("rlssm", cache=tmp_path / "elsewhere")) == 6464


def test_offline_it_says_what_to_do(tmp_path):
    with pytest.raises(ConnectionError, match=r"no connection.*offline.*copy its cache") as caught:
        zoo.datasets.fetch("fontanesi2019")
    assert str(tmp_path / "cache") in str(caught.value)


def test_a_wrong_or_absent_file_is_refused_and_not_kept(tmp_path):
    wrong = tmp_path / "served" / place("rlssm")
    wrong.parent.mkdir(parents=True)
    wrong.write_text("<html>Please log in</html>")
    with serve(tmp_path / "served") as address:
        with pytest.raises(ConnectionError, match="checksum"):
            zoo.datasets.fetch("rlssm", mirror=address)
        with pytest.raises(ConnectionError, match="404"):
            zoo.datasets.fetch("hddm_rl", mirror=address)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_mirror_that_is_no_web_address_is_not_blamed_on_a_checksum(tmp_path):
    for address in (str(tmp_path), tmp_path.as_uri(), "http://"):
        with pytest.raises(ValueError, match=r"Cannot download from .* web address"):
            zoo.datasets.fetch("rlssm", mirror=address)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match="fontanesi2019, rlssm, hddm_rl, cavanagh2011"):
        zoo.datasets.fetch("fontanesi")


def test_every_data_set_is_pinned_and_credited():
    for entry in catalogue().values():
        assert len(entry["commit"]) == 40
        assert {len(checksum) for checksum in entry["sha256"].values()} == {64}
        assert entry["citation"] and entry["licence"]
