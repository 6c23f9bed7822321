"""FTP's rename replaces a file, so sources that share a folder must not choose the same name."""

from concurrent.futures import ThreadPoolExecutor

from tests.remote.support import Source, on
from tests.sidecar.support import put, tree


@on("plain ftp without MLSD")
def test_two_sources_keep_each_others_files(server):
    sources, files = [], {}
    for folder in ("one", "other"):
        files[folder] = {f"{number}.csv": f"{folder} {number}".encode() for number in range(40)}
        put(server.root / folder, files[folder])
        sources.append(Source(server, input=folder, done="done"))
    polls = [source.poll() for source in sources]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Source.archive, sources, polls)) == [[], []]
    contents = [content for each in files.values() for content in each.values()]
    assert sorted(tree(server.root / "done").values()) == sorted(contents)
    assert not list((server.root / "done").glob(".*"))
