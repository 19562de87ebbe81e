"""A signal stops the command, and leaves no partial result."""

import signal
import subprocess
import sys
import time

import pytest

from zoo.cli.exits import guarded


def test_a_reader_that_stops_early_gets_no_complaint():
    with subprocess.Popen(
        [sys.executable, "-m", "zoo", "models"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait() == 5


def test_a_signal_that_is_swallowed_or_disguised_still_interrupts(capsys):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    def swallowed():
        Finalised()
        for _ in range(3000):
            time.sleep(0.01)
        pytest.fail("The command went on.")

    def disguised():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ValueError("compiling failed") from None

    handler = signal.getsignal(signal.SIGTERM)
    assert [guarded(each, traceback=False) for each in (swallowed, disguised)] == [143, 130]
    assert "error" not in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) is handler


ANNOUNCING = """
import sys, nutpie
from zoo.cli import main
from zoo.inference.sweeps import warming

def announcing(function):
    def announced(*arguments, **options):
        result = function(*arguments, **options)
        print("sampling", flush=True)
        return result
    return announced

nutpie.sample, warming.temper_peaked = map(announcing, (nutpie.sample, warming.temper_peaked))
sys.exit(main())
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals")
@pytest.mark.parametrize(
    ("number", "method", "left"),
    [(signal.SIGINT, "nuts", []), (signal.SIGTERM, "sweeps", ["fit.nc.checkpoint"])],
)
def test_a_signal_during_sampling_leaves_no_result(data, tmp_path, number, method, left):
    data.to_csv(tmp_path / "trials.csv", index=False)
    options = "fit td trials.csv --draws 100000 --chains 2 --cores 1 -o fit.nc --report fit.html"
    command = [sys.executable, "-c", ANNOUNCING, *options.split(), "--method", method]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        try:
            assert process.stdout.readline() == "sampling\n"
            time.sleep(0.3)  # so that there are draws, which nutpie could hand back
            process.send_signal(number)
            out, err = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, out) == (128 + number, "")
    assert err == f"zoo: interrupted by {number.name}. No partial result was written.\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == [*left, "trials.csv"]
