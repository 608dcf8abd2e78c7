import hashlib

import pytest
from stub_server import stub

from winnow.errors import WinnowError
from winnow.util import datasets


def test_a_download_is_checked_and_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("WINNOW_CACHE", str(tmp_path))
    right = hashlib.sha256(b"right").hexdigest()
    with stub(lambda path, *_: (200, path)) as url:
        with pytest.raises(WinnowError, match="other bytes"):
            datasets._downloaded("set", f"{url}/wrong", right)
        datasets._downloaded("set", f"{url}/right", right)
    assert datasets._downloaded("set", f"{url}/right", right).read_bytes() == b"right"
