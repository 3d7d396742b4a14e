import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import threadpoolctl

from app import api
from recognition.deep.reconstruction import Reconstructor
from recognition.threads import one_thread
from tests.recognition.deep.test_devices import python
from tests.recognition.deep.test_pipeline import shot

HOSTS_THREADS = 3


def thread_counts():
    pools = threadpoolctl.ThreadpoolController().select(user_api="blas").info()
    return {pool["num_threads"] for pool in pools}


@pytest.fixture
def host_with_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with threadpoolctl.threadpool_limits(HOSTS_THREADS, "blas"):
        yield


def test_the_manual_names_all_that_the_api_offers_and_its_imports_work():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    assert set(api.__all__) <= set(re.findall(r"`(\w+)", page))
    for line in re.findall(r"^from .+ import .+$", page, re.MULTILINE):
        exec(line, {})


def test_frames_and_intrinsics_are_also_where_the_first_release_had_them():
    from sensors.frame import DepthFrame
    from sensors.lens import Intrinsics

    assert (DepthFrame, Intrinsics) == (api.DepthFrame, api.Intrinsics)


@pytest.mark.parametrize("options", [{"method": "Deep"}, {"device": "gpu"}, {"method": "hmm", "device": 0}])
def test_an_unknown_method_or_device_is_refused_with_the_choices(options):
    with pytest.raises(api.DepthFaceError, match=r"choose one of (deep, hmm|auto, cpu)") as raised:
        api.load_recognizer(**options)
    assert "--" not in str(raised.value)


def test_neither_the_api_nor_the_command_line_imports_torch_until_it_is_needed():
    code = "import sys, app.cli, app.api, recognition.morphable.pen; print('torch' in sys.modules)"
    assert python(code).strip() == "False"


def test_a_frame_gets_one_thread_and_the_host_keeps_its_own(host_with_threads, monkeypatch):
    during = []
    monkeypatch.setattr(Reconstructor, "search", lambda *_: during.append(thread_counts()) or [])
    api.load_recognizer(device="cpu").analyze(shot().frame)
    assert (during, thread_counts()) == ([{1}], {HOSTS_THREADS})


def test_the_hosts_threads_come_back_after_calls_that_overlap_or_fail(host_with_threads):
    entered, first_left = threading.Event(), threading.Event()

    def second():
        with one_thread():
            entered.set()
            first_left.wait()
        return thread_counts()

    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(ZeroDivisionError), one_thread(), one_thread():
            outcome = pool.submit(second)
            entered.wait()
            raise ZeroDivisionError
        first_left.set()
    assert (outcome.result(), thread_counts()) == ({HOSTS_THREADS}, {HOSTS_THREADS})


def test_our_own_programs_keep_to_one_thread_unless_the_user_chooses(host_with_threads, monkeypatch):
    code = (
        "import threadpoolctl; from app.cli import main; main(['people', 'list'], standalone_mode=False); "
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info() "
        "if pool['user_api'] == 'blas'})"
    )
    assert python(code).strip() == "{1}"
    monkeypatch.setenv("OMP_NUM_THREADS", str(HOSTS_THREADS))
    with one_thread():
        assert thread_counts() == {HOSTS_THREADS}
