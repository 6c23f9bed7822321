import shutil

import pytest

from tests.workflow.support import BANK


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    shutil.copy(BANK / "bank-in.conf", tmp_path)
    shutil.copy(BANK.parent / "generic" / "sign.json", tmp_path)
    shutil.copy(BANK.parents[1] / "tests" / "scripts" / "risk.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("UNSET", raising=False)
